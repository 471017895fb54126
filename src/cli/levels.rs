//! `--rule`, with which the user accepts a finding by name.

use crdsmith_core::apiserver::lint::{RuleId, Setting, Settings};

use crate::config::Project;

#[derive(Debug, Default, clap::Args)]
pub struct Levels {
    /// Set a rule's level to off, info, warning or error; repeats
    #[arg(long, value_name = "ID=LEVEL", value_parser = rule_setting)]
    rule: Vec<(RuleId, Setting)>,
}

impl Levels {
    /// The config's `lint` section, with the flags laid over it.
    pub fn settings(&self, project: Option<&Project>) -> Settings {
        let mut settings = project.map(|found| found.config.lint.clone()).unwrap_or_default();
        settings.rules.extend(self.rule.iter().cloned());
        settings
    }
}

fn rule_setting(text: &str) -> Result<(RuleId, Setting), String> {
    let (id, level) = text.split_once('=').ok_or("write it like `field-is-float=error`")?;
    Ok((RuleId(crate::rules::find(id)?.id.into()), level.parse()?))
}
