//! A side of a diff as the user names it.

use std::path::PathBuf;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Path(PathBuf),
    /// Without a path, the configured outputs.
    Git {
        reference: String,
        path: Option<PathBuf>,
    },
    /// Without a context, the current one.
    Cluster(Option<String>),
}

impl FromStr for Source {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some(context) = text.strip_prefix("cluster:") {
            return Ok(Self::Cluster((!context.is_empty()).then(|| context.to_owned())));
        }
        let Some(rest) = text.strip_prefix("git:") else { return Ok(Self::Path(text.into())) };
        // A ref has a colon only inside braces, as in `main@{12:00}`.
        let braces_end = rest.find("@{").filter(|at| !rest[..*at].contains(':'));
        let braces_end = braces_end.and_then(|at| Some(at + rest[at..].find('}')?)).unwrap_or(0);
        let (reference, path) = match rest[braces_end..].find(':') {
            Some(at) => (&rest[..braces_end + at], Some(&rest[braces_end + at + 1..])),
            None => (rest, None),
        };
        if reference.is_empty() || reference.starts_with(['-', '/']) || path == Some("") {
            return Err("write `git:REF` or `git:REF:PATH`, where REF is a branch, tag or commit \
                        and does not start with `-`"
                .into());
        }
        Ok(Self::Git { reference: reference.to_owned(), path: path.map(PathBuf::from) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_git_side_splits_at_the_first_colon_after_the_ref() {
        for (text, reference, path) in [
            ("git:origin/main", "origin/main", None),
            ("git:HEAD~1:a:b@{c}", "HEAD~1", Some("a:b@{c}")),
            ("git:main@{12:00}:crds", "main@{12:00}", Some("crds")),
        ] {
            let expected = Source::Git { reference: reference.into(), path: path.map(Into::into) };
            assert_eq!(text.parse(), Ok(expected));
        }
    }
}
