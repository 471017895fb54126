//! A repository and its commits, through the `git` program.

use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

use super::commit::Commit;
use super::tags;
use crate::input::output_of;

pub(super) const UNSHALLOW: &str = "this is a shallow clone: run `git fetch --unshallow origin \
                         '+refs/heads/*:refs/remotes/origin/*' --tags`, or set `fetch-depth: 0` on \
                         actions/checkout";

/// Where CI systems name the branch that a pull request is for.
const BASE_VARIABLES: [&str; 2] = ["GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"];

/// What git sets for its hooks. They would make it take any directory for the top.
const HOOK_VARIABLES: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX"];

/// In place of a ref, the newest release tag that HEAD contains.
pub(super) const LATEST_TAG: &str = "latest-tag";

#[derive(Clone, Debug)]
pub struct Repository {
    top: PathBuf,
    /// The directory that was asked about, from the top.
    pub prefix: PathBuf,
}

pub(super) fn git(directory: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(directory).stdin(Stdio::null());
    for name in HOOK_VARIABLES {
        command.env_remove(name);
    }
    command
}

/// Standard output, or else standard error.
pub(super) fn run(command: &mut Command) -> Result<Result<String, String>> {
    let output =
        output_of(command).context("cannot run `git`; install it, or give paths as the sides")?;
    let trimmed = |text: String| text.trim_end_matches('\n').to_owned();
    Ok(output.map(trimmed).map_err(trimmed))
}

impl Repository {
    pub fn around(directory: &Path) -> Result<Self> {
        match run(git(directory).args(["rev-parse", "--show-toplevel", "--show-prefix"]))? {
            Ok(lines) => {
                let (top, prefix) = lines.split_once('\n').unwrap_or((&lines, ""));
                Ok(Self { top: top.into(), prefix: prefix.into() })
            }
            Err(problem) => bail!(
                "cannot read earlier CRDs from git ({}); give OLD as a file, a directory or `cluster:`",
                problem.trim_start_matches("fatal: ")
            ),
        }
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// `path` from the top, without `.` and `..`, unless it leaves the repository.
    pub fn inside(&self, path: &Path) -> Option<PathBuf> {
        let mut tidy = PathBuf::new();
        for part in path.strip_prefix(&self.top).unwrap_or(path).components() {
            match part {
                Component::Normal(name) => tidy.push(name),
                Component::CurDir => {}
                Component::ParentDir => tidy.pop().then_some(())?,
                Component::RootDir | Component::Prefix(_) => return None,
            }
        }
        Some(tidy)
    }

    /// Whether git would leave a new file at `path` out of a commit.
    pub fn ignores(&self, path: &Path) -> Result<bool> {
        Ok(run(git(&self.top).args(["check-ignore", "--quiet", "--"]).arg(path))?.is_ok())
    }

    pub(super) fn ask(&self, args: &[&str]) -> Result<Option<String>> {
        Ok(run(git(&self.top).args(args))?.ok())
    }

    /// Only the id that this gives is ever passed on, so a ref cannot become an option.
    fn resolve(&self, reference: &str) -> Result<Option<String>> {
        self.ask(&[
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            &format!("{reference}^{{commit}}"),
        ])
    }

    pub(super) fn is_shallow(&self) -> Result<bool> {
        Ok(self.ask(&["rev-parse", "--is-shallow-repository"])?.as_deref() == Some("true"))
    }

    pub fn commit(&self, reference: &str) -> Result<Commit> {
        if reference == LATEST_TAG {
            let tag = tags::latest(self)?;
            let commit = self.commit(&format!("refs/tags/{tag}"))?;
            return Ok(Commit { label: format!("git:{tag}"), ..commit });
        }
        if let Some(id) = self.resolve(reference)? {
            return Ok(Commit { repository: self.clone(), label: format!("git:{reference}"), id });
        }
        let advice = if self.resolve(&format!("origin/{reference}"))?.is_some() {
            format!("did you mean `git:origin/{reference}`?")
        } else if self.is_shallow()? {
            UNSHALLOW.into()
        } else {
            "check its spelling, or run `git fetch`".into()
        };
        bail!("git has no commit `{reference}`; {advice}")
    }

    /// Where this branch left the one that it is for.
    pub fn merge_base(&self) -> Result<Commit> {
        let name_it = "name OLD, as in `git:REF`";
        ensure!(self.resolve("HEAD")?.is_some(), "this branch has no commit yet; {name_it}");
        let branches = self.default_branches()?;
        for branch in &branches {
            let Some(tip) = self.resolve(branch)? else { continue };
            let Some(id) = self.ask(&["merge-base", "HEAD", &tip])? else {
                let advice = if self.is_shallow()? { UNSHALLOW } else { name_it };
                bail!("HEAD and {branch} have no commit in common here; {advice}");
            };
            let label = format!("the merge base with {branch} ({})", &id[..id.len().min(7)]);
            return Ok(Commit { repository: self.clone(), label, id });
        }
        let advice =
            if self.is_shallow()? { UNSHALLOW.into() } else { format!("fetch it, or {name_it}") };
        bail!("cannot find the default branch (tried {}); {advice}", branches.join(", "))
    }

    fn default_branches(&self) -> Result<Vec<String>> {
        let from_ci = BASE_VARIABLES.iter().filter_map(|name| std::env::var(name).ok());
        if let Some(base) = from_ci.into_iter().find(|base| !base.is_empty()) {
            return Ok(vec![format!("origin/{base}"), base]);
        }
        // A clone of one branch calls that branch the remote's HEAD, whichever it is.
        let fetched = self.ask(&["config", "--get-all", "remote.origin.fetch"])?;
        let has_all_branches = fetched.is_some_and(|refspecs| refspecs.contains('*'));
        let remote_head =
            self.ask(&["symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD"])?;
        let usual = ["origin/main", "origin/master", "main", "master", "trunk"].map(String::from);
        Ok(remote_head.filter(|_| has_all_branches).into_iter().chain(usual).collect())
    }
}
