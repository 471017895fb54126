//! The proxy for a server, chosen as Go's `httpproxy` package chooses it for kubectl.

use std::net::IpAddr;

use anyhow::{Context, Result};
use http::Uri;
use ipnet::IpNet;

/// `configured` is the kubeconfig's `proxy-url`, which no variable overrides.
pub fn proxy_for(server: &Uri, configured: Option<&str>) -> Result<Option<Uri>> {
    let variable = |name: &str| {
        let set = |name: String| std::env::var(name).ok().filter(|text| !text.is_empty());
        set(name.to_owned()).or_else(|| set(name.to_lowercase()))
    };
    let is_plain = server.scheme_str() == Some("http");
    let from_environment = || {
        let port = server.port_u16().unwrap_or(if is_plain { 80 } else { 443 });
        let exempt = variable("NO_PROXY").unwrap_or_default();
        variable(if is_plain { "HTTP_PROXY" } else { "HTTPS_PROXY" })
            .filter(|_| !is_direct(server.host().unwrap_or_default(), port, &exempt))
    };
    let proxy = configured.filter(|text| !text.is_empty()).map(str::to_owned);
    let parse = |text: String| {
        let url = if text.contains("://") { text } else { format!("http://{text}") };
        // The text may hold a password, so it stays out of the message.
        url.parse().context("the proxy's address is no URL; correct `proxy-url` or HTTPS_PROXY")
    };
    proxy.or_else(from_environment).map(parse).transpose()
}

fn is_direct(host: &str, port: u16, no_proxy: &str) -> bool {
    let host = host.trim_matches(['[', ']']).to_lowercase();
    let address = host.parse::<IpAddr>().ok().map(|address| address.to_canonical());
    let matches = |entry: &str| {
        if let Ok(network) = entry.parse::<IpNet>() {
            return address.is_some_and(|address| network.contains(&address));
        }
        let with_port = entry.rsplit_once(':').filter(|_| entry.parse::<IpAddr>().is_err());
        let (name, wanted_port) = with_port.unwrap_or((entry, ""));
        let name = name.trim_matches(['[', ']']);
        let domain = name.strip_prefix('*').filter(|rest| rest.starts_with('.')).unwrap_or(name);
        let is_host = match address {
            Some(address) => name.parse() == Ok(address),
            None if domain.starts_with('.') => host.ends_with(domain),
            None => host == domain || (!domain.is_empty() && host.ends_with(&format!(".{domain}"))),
        };
        entry == "*" || (is_host && (wanted_port.is_empty() || wanted_port == port.to_string()))
    };
    host == "localhost"
        || address.is_some_and(|address| address.is_loopback())
        || no_proxy.to_lowercase().split(',').map(str::trim).any(matches)
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_proxy_is_read_as_go_reads_it() {
        for (host, no_proxy, is_direct) in [
            ("localhost", "", true),
            ("127.0.0.2", "", true),
            ("[::1]", "", true),
            ("api.example.com", "", false),
            ("api.example.com", ",", false),
            ("api.example.com", "other, Example.com,", true),
            ("api.example.com", "ample.com", false),
            ("api.example.com", "*.example.com", true),
            ("example.com", ".example.com", false),
            ("example.com", "example.com:6443", true),
            ("example.com", "example.com:443", false),
            ("example.com", "a,*", true),
            ("192.0.2.7", "192.0.2.0/24", true),
            ("192.0.2.7", "192.0.2.7:6443", true),
            ("192.0.2.7", "2.7", false),
            ("[2001:db8::1]", "2001:db8::1", true),
            ("[2001:db8::1]", "[2001:db8::1]:443", false),
        ] {
            assert_eq!(super::is_direct(host, 6443, no_proxy), is_direct, "{host} {no_proxy}");
        }
    }
}
