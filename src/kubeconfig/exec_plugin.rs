//! Runs a kubeconfig's credential plugin as kubectl does: once, and again when its answer expires.
//!
//! kube would run it three times for each client, and tell it that it may prompt in any case.

use std::io::IsTerminal;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct ExecCredential {
    status: Credentials,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Credentials {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<String>,
}

/// Replaces the user's plugin, if there is one, by its credentials, and says when they expire.
pub fn log_in(user: &mut AuthInfo) -> Result<Option<Timestamp>> {
    let Some(plugin) = user.exec.take() else { return Ok(None) };
    let program = plugin.command.as_deref().context("the kubeconfig's `exec` has no `command`")?;
    let failed = || format!("the kubeconfig's credential plugin `{program}` failed");
    let credentials = run(program, &plugin).with_context(failed)?;
    let set = |text: Option<String>| text.filter(|text| !text.is_empty());
    user.token = set(credentials.token).map(Into::into);
    match (set(credentials.client_certificate_data), set(credentials.client_key_data)) {
        (Some(certificate), Some(key)) => {
            user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
            user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
        }
        (None, None) if user.token.is_some() => {}
        _ => bail!("{}: it must give a token, or a certificate with its key", failed()),
    }
    credentials.expiration_timestamp.map(|time| time.parse()).transpose().with_context(failed)
}

fn run(program: &str, plugin: &ExecConfig) -> Result<Credentials> {
    let is_interactive = match (&plugin.interactive_mode, std::io::stdin().is_terminal()) {
        (Some(ExecInteractiveMode::Never), _) => false,
        (Some(ExecInteractiveMode::Always), false) => bail!("it needs a terminal; run this in one"),
        (_, has_terminal) => has_terminal,
    };
    let mut request = json!({
        "apiVersion": plugin.api_version, "kind": "ExecCredential",
        "spec": {"interactive": is_interactive},
    });
    if let Some(cluster) = &plugin.cluster {
        request["spec"]["cluster"] = serde_json::to_value(cluster)?;
    }
    let variables = plugin.env.iter().flatten();
    let hint = || plugin.install_hint.clone().unwrap_or_else(|| "cannot start it".into());
    // On Windows, `Command` alone would not find a `.cmd` file.
    let output = Command::new(which::which(program).with_context(hint)?)
        .args(plugin.args.iter().flatten())
        .envs(variables.filter_map(|variable| variable.get("name").zip(variable.get("value"))))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() })
        .stderr(Stdio::inherit())
        .output()
        .with_context(hint)?;
    ensure!(output.status.success(), "it ended with {}; log in again", output.status);
    // A parser's error could quote the token.
    let documents = crdsmith_core::yaml::read(&String::from_utf8_lossy(&output.stdout)).ok();
    let answer = documents.and_then(|all| ExecCredential::deserialize(&all.first()?.value).ok());
    Ok(answer.context("it printed no ExecCredential")?.status)
}
