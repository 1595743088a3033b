//! From the flags that choose tests to what is run. Every mistake shows before a server starts.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::connection::Connection;
use super::failure::Failure;
use super::model_args::ModelPlan;
use super::visit;
use crate::audit::phrases::nearest_name;
use crate::audit::testing::run::Writes;
use crate::audit::testing::variables::Variables;
use crate::audit::testing::{Test, file, inputs, with_dependencies};
use crate::native::files;
use crate::secrets::Sharer;

const ACKNOWLEDGING: Duration = Duration::from_secs(3);

#[derive(clap::Args)]
#[command(next_help_heading = "Tests", about = None, long_about = None)]
pub struct TestsArgs {
    /// Only the tests with this in their name or subject, and those that capture what they use
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// The same, for the test that begins on this line of the file
    #[arg(long, value_name = "N")]
    test_line: Option<usize>,
    /// The value of ${NAME} [default: the environment variable of that name]
    // Parsed later because clap would echo a bad value, which may be a secret.
    #[arg(long = "var", value_name = "NAME=VALUE")]
    variables: Vec<String>,
    /// Also run the tests that are not known to only read
    #[arg(long)]
    allow_writes: bool,
}

pub struct TestsFile {
    pub path: PathBuf,
    pub tests: Vec<Test>,
    /// Indices into `tests`, in order.
    pub chosen: Vec<usize>,
    pub variables: Variables,
    pub writes: Writes,
    pub model: Option<ModelPlan>,
}

impl TestsArgs {
    pub fn read(&self, path: &Path) -> Result<TestsFile, Failure> {
        let about = |cause: String| Failure::about(path, cause);
        let text = files::read_text(path).map_err(about)?;
        let text = text.ok_or_else(|| about("there is no such tests file".to_owned()))?;
        let tests = file::read(&text).map_err(about)?;
        let variables = self.variables(&tests)?;
        let filter = self.filter.as_deref().unwrap_or_default().to_lowercase();
        let is_chosen = |_, test: &Test| {
            self.test_line.is_none_or(|line| line == test.line) && matches(test, &filter)
        };
        let chosen = with_dependencies(&tests, is_chosen, |name| variables.has(name));
        if chosen.is_empty() && (self.filter.is_some() || self.test_line.is_some()) {
            let line = self.test_line.map(|line| format!("begins on line {line}"));
            let text = self.filter.as_ref().map(|it| format!("has {it:?} in its name or subject"));
            let wanted = Vec::from_iter(line.into_iter().chain(text));
            return Err(about(format!("no test {}", wanted.join(" and "))));
        }
        let writes = match self.allow_writes {
            true => Writes::Allowed,
            false => Writes::Withheld("Add --allow-writes to run it."),
        };
        Ok(TestsFile { path: path.to_owned(), tests, chosen, variables, writes, model: None })
    }

    /// The flags that another command needs to run one of the tests in the same way.
    pub fn words(&self, sharer: &mut Sharer) -> Vec<String> {
        let mut words = Vec::from_iter(self.allow_writes.then(|| "--allow-writes".to_owned()));
        for (name, value) in self.variables.iter().filter_map(|pair| pair.split_once('=')) {
            words.extend(["--var".to_owned(), format!("{name}={}", sharer.argument(name, value))]);
        }
        words
    }

    pub fn is_given(&self) -> bool {
        let chooses = self.filter.is_some() || self.test_line.is_some();
        chooses || self.allow_writes || !self.variables.is_empty()
    }

    fn variables(&self, tests: &[Test]) -> Result<Variables, Failure> {
        let used: BTreeSet<_> =
            tests.iter().flat_map(|test| &test.variables).map(|it| it.0.as_str()).collect();
        let mut variables = Variables::default();
        for pair in &self.variables {
            let (name, value) = pair.split_once('=').ok_or("write --var as NAME=VALUE")?;
            if !used.contains(name) {
                let nearest = nearest_name(name, &used);
                return Err(format!("--var: no test uses ${{{name}}}{nearest}").into());
            }
            variables.given.insert(name.to_owned(), value.to_owned());
        }
        for name in inputs(tests) {
            if let Ok(value) = std::env::var(&name) {
                variables.given.entry(name).or_insert(value);
            }
        }
        Ok(variables)
    }
}

/// `filter` is in lower case.
fn matches(test: &Test, filter: &str) -> bool {
    let has_it = |text: &str| text.to_lowercase().contains(filter);
    filter.is_empty() || has_it(&test.name) || has_it(&test.request.subject())
}

impl TestsFile {
    pub fn name(&self) -> String {
        self.path.display().to_string()
    }

    pub fn chosen_tests(&self) -> impl Iterator<Item = &Test> {
        self.chosen.iter().map(|index| &self.tests[*index])
    }

    /// Call it once connected. A 2026-07-28 server tells only those who listen that a tool is no
    /// longer read-only.
    pub async fn hear_of_changes(&self, connection: &Connection) {
        let calls_tools = self.chosen_tests().any(|test| test.request.tool().is_some());
        if calls_tools && self.writes != Writes::Allowed {
            // A server that refuses this, or is silent, can still be tested.
            _ = tokio::time::timeout(ACKNOWLEDGING, connection.client.listen()).await;
        }
    }

    /// Call it before connecting.
    pub fn prepare(&self, connection: &Connection) {
        visit::declare_as_the_page(&connection.client);
        let log = connection.client.log();
        let secrets = &mut log.borrow_mut().secrets;
        self.variables.given.iter().for_each(|(name, value)| secrets.add_given(name, value));
    }
}
