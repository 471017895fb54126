//! URLs as Go's `net/url` takes them apart.

use std::net::Ipv6Addr;

/// The parts of a URL, still percent-encoded. An absent part is empty.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Url<'a> {
    pub scheme: &'a str,
    pub user: Option<&'a str>,
    /// With its port.
    pub host: &'a str,
    pub path: &'a str,
    pub query: &'a str,
}

impl<'a> Url<'a> {
    /// An absolute URL or an absolute path. A `#` has no special meaning, as in an HTTP request.
    pub fn parse_request(text: &'a str) -> Option<Self> {
        if text.contains(|c: char| c.is_ascii_control()) {
            return None;
        }
        if text == "*" {
            return Some(Self { path: text, ..Self::default() });
        }
        let (scheme, rest) =
            text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url = Self { scheme, query, ..Self::default() };
        if !rest.starts_with('/') {
            return (!scheme.is_empty()).then_some(url);
        }
        url.path = rest;
        if let Some(rest) = rest.strip_prefix("//").filter(|_| !scheme.is_empty()) {
            (url.host, url.path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            if let Some((user, host)) = url.host.rsplit_once('@') {
                (url.user, url.host) = (Some(user), host);
            }
        }
        let escapes_are_whole = escapes(url.path).all(|byte| byte.is_some());
        (escapes_are_whole && url.user.is_none_or(is_user) && is_host(url.host)).then_some(url)
    }
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
}

/// The byte that each `%` introduces, or nothing where two hex digits do not follow.
fn escapes(text: &str) -> impl Iterator<Item = Option<u8>> {
    text.split('%').skip(1).map(|rest| {
        u8::from_str_radix(rest.get(..2).filter(|digits| !digits.starts_with('+'))?, 16).ok()
    })
}

fn is_user(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "-._:~!$&'()*+,;=%@".contains(c))
        && escapes(text).all(|byte| byte.is_some())
}

fn is_host(text: &str) -> bool {
    let is_port = |port: &str| port.bytes().all(|byte| byte.is_ascii_digit());
    if let Some((_, literal)) = text.rsplit_once('[') {
        return literal.rsplit_once(']').is_some_and(|(address, port)| {
            let address = address.split_once("%25").map_or(address, |(address, _zone)| address);
            address.parse::<Ipv6Addr>().is_ok()
                && (port.is_empty() || port.strip_prefix(':').is_some_and(is_port))
        });
    }
    let allowed =
        |c: char| !c.is_ascii() || c.is_alphanumeric() || "-_.~!$&'()*+,;=:]<>\"%".contains(c);
    text.rsplit_once(':').is_none_or(|(_, port)| is_port(port))
        && text.chars().all(allowed)
        && escapes(text).all(|byte| byte.is_some_and(|byte| byte == b'%' || !byte.is_ascii()))
}
