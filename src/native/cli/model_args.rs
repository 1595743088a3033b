//! The flags that name a model, for tests with `ask`.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use super::connection::Connection;
use super::failure::Failure;
use crate::audit::baseline::snapshot::Snapshot;
use crate::audit::testing::ask::{Asker, Baseline, MOST_RUNS};
use crate::model::{Api, Endpoint, Model};
use crate::native::host;
use crate::secrets::Sharer;

const KEY: &str = "LOUPE_MODEL_KEY";

#[derive(clap::Args)]
#[command(next_help_heading = "Model", about = None, long_about = None)]
pub struct ModelArgs {
    /// Where tests with "ask" go, as in http://127.0.0.1:11434/v1. The API key is in LOUPE_MODEL_KEY
    #[arg(long, value_name = "URL", requires = "model")]
    model_url: Option<String>,
    /// The model's name at that endpoint
    #[arg(long, value_name = "NAME", requires = "model_url")]
    model: Option<String>,
    /// The API that it speaks [default: openai, or anthropic at Anthropic's URL]
    #[arg(long, value_name = "API", requires = "model_url")]
    model_api: Option<Api>,
    /// How often each question is asked [default: 1]
    #[arg(long, value_name = "N", requires = "model_url")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=MOST_RUNS as i64))]
    repeat: Option<u16>,
}

pub struct ModelPlan {
    endpoint: Endpoint,
    repeat: usize,
    baseline: Option<(PathBuf, Baseline)>,
    timeout: Option<Duration>,
}

impl ModelArgs {
    pub fn is_given(&self) -> bool {
        self.model_url.is_some()
    }

    pub fn plan(
        &self,
        baseline: Option<(&Path, &Snapshot)>,
        timeout: Option<Duration>,
    ) -> Result<Option<ModelPlan>, Failure> {
        let (Some(url), Some(model)) = (&self.model_url, &self.model) else { return Ok(None) };
        let key = std::env::var_os(KEY).unwrap_or_default();
        let api = self.model_api.unwrap_or(Api::usual_at(url));
        Ok(Some(ModelPlan {
            endpoint: Endpoint::new(api, url, model, &key.to_string_lossy())?,
            repeat: self.repeat.unwrap_or(1).into(),
            baseline: baseline.map(|(path, snapshot)| (path.to_owned(), Baseline::of(snapshot))),
            timeout,
        }))
    }
}

impl ModelPlan {
    pub fn asker(&self, connection: &Connection) -> Asker {
        let log = connection.client.log();
        let mut model = Model::new(self.endpoint.clone(), host::runtime(), Rc::new(host::io), log);
        model.silence = self.timeout.unwrap_or(model.silence);
        Asker::new(model, self.repeat, self.baseline.clone().map(|(_, it)| it))
    }

    /// The flags that ask the same model again.
    pub fn words(&self, sharer: &mut Sharer) -> Vec<String> {
        let mut words = self.endpoint.flags(self.repeat).words(sharer);
        words
            .extend(self.baseline.iter().map(|(path, _)| format!("--baseline={}", path.display())));
        words
    }
}
