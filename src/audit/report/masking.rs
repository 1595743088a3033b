//! Takes the secrets out of a record before it is written.

use super::Record;
use crate::audit::baseline::change::Comparison;
use crate::audit::finding::{CheckOutcome, Subject};
use crate::audit::host::Standing;
use crate::secrets::{MaskLevel, Secrets, Sharer};

impl Record {
    /// Also writes its commands. `sharer` wrote `server`, the words that name the server in one.
    pub fn masked(mut self, sharer: &Sharer, server: &[String]) -> Self {
        let secrets = sharer.secrets;
        let prose = |text: &mut String| *text = secrets.mask_excerpt(text);
        let name = |text: &mut String| *text = secrets.mask(text, MaskLevel::Distinctive);
        let subject = |subject: &mut Subject| {
            if let Subject::Method(key) | Subject::Item(_, key) = subject {
                name(key);
            }
        };
        name(&mut self.address);
        self.comparison.iter_mut().for_each(|it| it.mask(secrets));
        let Ok(report) = self.report.as_mut().map_err(prose) else { return self };
        report.server_name.iter_mut().chain(&mut report.server_version).for_each(name);
        report
            .called
            .iter_mut()
            .chain(report.costs.iter_mut().map(|it| &mut it.name))
            .for_each(name);
        report.incomplete.iter_mut().chain(&mut report.left_out).for_each(prose);
        for row in &mut report.tried {
            row.command = row.write_command(&mut sharer.clone(), server);
            subject(&mut row.subject);
            prose(&mut row.detail);
            let mut params = row.params.to_value();
            secrets.mask_arguments("", &mut params);
            row.params = params.into();
        }
        for checked in report.hosts.iter_mut().flat_map(|host| &mut host.checked) {
            if let Standing::Broken(text) | Standing::Unknown(text) | Standing::NotChecked(text) =
                &mut checked.standing
            {
                prose(text);
            }
        }
        if let Some(recorded) = &mut report.recorded {
            let tools = recorded.tools.iter_mut().map(|it| &mut it.name);
            recorded.hosts.iter_mut().chain(tools).for_each(name);
        }
        for check in &mut report.checks {
            if let CheckOutcome::NotApplicable(why) | CheckOutcome::NotChecked(why) =
                &mut check.outcome
            {
                prose(why);
            }
        }
        let mistakes = report.recorded.iter_mut().flat_map(|it| &mut it.mistakes);
        for finding in report.checks.iter_mut().flat_map(|it| &mut it.findings).chain(mistakes) {
            subject(&mut finding.subject);
            prose(&mut finding.message);
            finding.pointer.iter_mut().for_each(name);
        }
        self
    }
}

impl Comparison {
    /// Its new side has the server's names and schemas as they are, with any secret in them.
    pub fn mask(&mut self, secrets: &Secrets) {
        let changes = self.changes.iter_mut().flat_map(|it| {
            [&mut it.subject, &mut it.message]
                .into_iter()
                .chain(&mut it.before)
                .chain(&mut it.after)
        });
        let sentences = self.incomplete.iter_mut().chain(&mut self.not_compared);
        for text in changes.chain(sentences).chain([&mut self.old_server, &mut self.new_server]) {
            *text = secrets.mask(text, MaskLevel::Distinctive);
        }
    }
}
