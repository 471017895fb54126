//! Which of a user's credentials are sent, as kubectl chooses.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use kube::config::AuthInfo;
use secrecy::ExposeSecret;

use super::exec_plugin;

/// The kubelet replaces a pod's token file from time to time.
const TOKEN_FILE_LIFE: Duration = Duration::from_secs(60);

/// The user as the server is to meet them. kubectl sends no credentials without TLS, which is how
/// `kubectl proxy` is reached.
pub fn chosen(mut user: AuthInfo, has_tls: bool) -> Result<AuthInfo> {
    if !has_tls {
        return Ok(AuthInfo {
            impersonate: user.impersonate,
            impersonate_uid: user.impersonate_uid,
            impersonate_groups: user.impersonate_groups,
            impersonate_user_extra: user.impersonate_user_extra,
            ..AuthInfo::default()
        });
    }
    if user.client_certificate.is_none() && user.client_certificate_data.is_none() {
        (user.client_key, user.client_key_data) = (None, None);
    }
    let texts =
        [&user.token_file, &user.username, &user.client_certificate, &user.client_certificate_data];
    if user.token.is_some() || texts.iter().any(|text| text.is_some()) {
        user.exec = None;
    } else {
        ensure!(
            user.exec.is_some() || user.auth_provider.is_some(),
            "it has no credentials; give its user a token, a client certificate or an `exec` plugin"
        );
    }
    Ok(user)
}

/// Whether logging in again may give other credentials.
pub fn can_be_renewed(user: &AuthInfo) -> bool {
    user.exec.is_some() || user.token_file.is_some()
}

/// Replaces a plugin or a token file by what it gives, and says when that expires.
pub fn log_in(user: &mut AuthInfo) -> Result<Option<Timestamp>> {
    let mut expires = exec_plugin::log_in(user)?;
    if let Some(file) = user.token_file.take() {
        match std::fs::read_to_string(&file) {
            Ok(token) if !token.trim().is_empty() => user.token = Some(token.into()),
            _ if user.token.is_some() => {}
            read => {
                read.with_context(|| format!("cannot read the token file {file}"))?;
                bail!("the token file {file} is empty; log in again");
            }
        }
        expires = Some(Timestamp::now() + TOKEN_FILE_LIFE);
    }
    if let Some(token) = &mut user.token {
        let text = token.expose_secret().trim().to_owned();
        ensure!(
            !text.is_empty() && !text.contains(char::is_control),
            "the token is blank, or has a line break in it; log in again"
        );
        *token = text.into();
    }
    Ok(expires)
}
