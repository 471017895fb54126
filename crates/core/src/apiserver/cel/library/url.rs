//! `url()` and its parts.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::conversions::{not_a, parsing};
use super::{Function, define, function};
use crate::apiserver::cel::cost::{Meter, Price};
use crate::apiserver::cel::value::Val::{self, Bool, Str};
use crate::apiserver::cel::value::{Entries, Fault, Outcome, unknown};
use crate::apiserver::go::url::Url as Request;

pub static FUNCTIONS: &[Function] = &[
    define!("isURL(string) bool", Price::Unit, |meter| {
        [Str(text)] => Bool(Request::parse_request(parsing(text, meter)?).is_some())
    }),
    define!("url(string) URL", Price::Rewrite, {
        [Str(text)] => match Url::parse(text) {
            Some(url) => Val::Url(Arc::new(url)),
            None => not_a(text, "an absolute URL or path")?,
        }
    }),
    function("(URL) getScheme() string", Price::Unit, |args, meter| {
        part(args, meter, |url| &url.scheme)
    }),
    function("(URL) getHost() string", Price::Unit, |args, meter| {
        part(args, meter, |url| &url.host)
    }),
    function("(URL) getHostname() string", Price::Unit, |args, meter| {
        part(args, meter, |url| url.host_and_port().0)
    }),
    function("(URL) getPort() string", Price::Unit, |args, meter| {
        part(args, meter, |url| url.host_and_port().1)
    }),
    function("(URL) getEscapedPath() string", Price::Unit, |args, meter| {
        part(args, meter, |url| &url.path)
    }),
    define!("(URL) getQuery() map<string,list<string>>", Price::Unit, |meter| {
        [Val::Url(url)] => url.query(meter)?
    }),
];

#[derive(Debug)]
pub struct Url {
    scheme: String,
    host: String,
    /// Escaped.
    path: String,
    query: String,
    /// The text with the scheme and the path in their canonical form.
    whole: String,
    pub length: usize,
}

impl Url {
    /// The text must pass as a request, and is then taken apart as a reference, with a fragment.
    fn parse(text: &str) -> Option<Self> {
        Request::parse_request(text)?;
        let (reference, fragment) = text.split_once('#').unwrap_or((text, ""));
        let has_bare_host = reference.starts_with("//") && !reference.starts_with("///");
        let with_scheme =
            if has_bare_host { format!("x:{reference}") } else { reference.to_owned() };
        let parts = Request::parse_request(&with_scheme)?;
        let scheme = if has_bare_host { String::new() } else { parts.scheme.to_ascii_lowercase() };
        let path = escaped(parts.path)?;
        let rest = with_scheme[parts.scheme.len()..].replacen(parts.path, &path, 1);
        Some(Self {
            whole: format!("{scheme}{rest}#{}", String::from_utf8_lossy(&decoded(fragment)?)),
            scheme,
            host: String::from_utf8_lossy(&decoded(parts.host)?).into_owned(),
            path,
            query: parts.query.to_owned(),
            length: text.len(),
        })
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.whole == other.whole
    }

    fn host_and_port(&self) -> (&str, &str) {
        let split =
            self.host.rsplit_once(':').filter(|(_, port)| port.bytes().all(|b| b.is_ascii_digit()));
        let (host, port) = split.unwrap_or((&self.host, ""));
        (host.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).unwrap_or(host), port)
    }

    fn query<'a>(&self, meter: &Meter) -> Outcome<'a> {
        let text = |bytes: Vec<u8>| {
            String::from_utf8(bytes).or_else(|_| unknown("a URL's query is not UTF-8"))
        };
        meter.parse_bytes(self.query.len())?;
        let mut values = BTreeMap::<_, Vec<_>>::new();
        for pair in self
            .query
            .replace('+', " ")
            .split('&')
            .filter(|pair| !pair.is_empty() && !pair.contains(';'))
        {
            meter.hold_bytes(200 + pair.len())?;
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            if let Some((key, value)) = decoded(key).zip(decoded(value)) {
                values.entry(text(key)?).or_default().push(Val::text(text(value)?));
            }
        }
        let mut entries = Entries::default();
        for (key, values) in values {
            entries.insert(Val::text(key), Val::list(values))?;
        }
        Ok(entries.into_value())
    }
}

fn part<'a>(args: &[Val], meter: &Meter, part: fn(&Url) -> &str) -> Outcome<'a> {
    let [Val::Url(url)] = args else { return Err(Fault::NoOverload) };
    meter.hold_bytes(part(url).len())?;
    Ok(Val::text(part(url)))
}

fn decoded(text: &str) -> Option<Vec<u8>> {
    let mut parts = text.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (digits, rest) =
            part.split_at_checked(2).filter(|(digits, _)| !digits.starts_with('+'))?;
        bytes.push(u8::from_str_radix(digits, 16).ok()?);
        bytes.extend(rest.bytes());
    }
    Some(bytes)
}

/// A path stays as it was written if it is escaped well enough, and is escaped afresh otherwise.
fn escaped(path: &str) -> Option<String> {
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~$&+,/:;=@".contains(&byte);
    if path.bytes().all(|byte| is_safe(byte) || b"!'()*[]%".contains(&byte)) {
        return Some(path.to_owned());
    }
    let escape =
        |byte| if is_safe(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") };
    Some(decoded(path)?.into_iter().map(escape).collect())
}
