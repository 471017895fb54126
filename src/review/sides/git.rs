//! Commits and their files, through the `git` program.

use std::io::{BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use crdsmith_core::limits;

use crate::input::output_of;

const UNSHALLOW: &str = "this is a shallow clone: run `git fetch --unshallow origin \
                         '+refs/heads/*:refs/remotes/origin/*' --tags`, or set `fetch-depth: 0` on \
                         actions/checkout";

/// Where CI systems name the branch that a pull request is for.
const BASE_VARIABLES: [&str; 2] = ["GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"];

pub struct Repository {
    top: PathBuf,
    /// The directory that was asked about, from the top.
    pub prefix: PathBuf,
}

pub struct Commit<'a> {
    pub repository: &'a Repository,
    /// How the user knows it.
    pub label: String,
    id: String,
}

fn git(directory: &Path) -> Command {
    let mut command = Command::new("git");
    command.current_dir(directory).arg("--literal-pathspecs").stdin(Stdio::null());
    command
}

/// Standard output, or else standard error.
fn run(command: &mut Command) -> Result<Result<String, String>> {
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

    fn ask(&self, args: &[&str]) -> Result<Option<String>> {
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

    fn is_shallow(&self) -> Result<bool> {
        Ok(self.ask(&["rev-parse", "--is-shallow-repository"])?.as_deref() == Some("true"))
    }

    pub fn commit(&self, reference: &str) -> Result<Commit<'_>> {
        if let Some(id) = self.resolve(reference)? {
            return Ok(Commit { repository: self, label: format!("git:{reference}"), id });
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
    pub fn merge_base(&self) -> Result<Commit<'_>> {
        let name_it = "name OLD, as in `crdsmith diff git:REF`";
        ensure!(self.resolve("HEAD")?.is_some(), "this branch has no commit yet; {name_it}");
        let branches = self.default_branches()?;
        for branch in &branches {
            let Some(tip) = self.resolve(branch)? else { continue };
            let Some(id) = self.ask(&["merge-base", "HEAD", &tip])? else {
                let advice = if self.is_shallow()? { UNSHALLOW } else { name_it };
                bail!("HEAD and {branch} have no commit in common here; {advice}");
            };
            let label = format!("the merge base with {branch} ({})", &id[..id.len().min(7)]);
            return Ok(Commit { repository: self, label, id });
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

impl Commit<'_> {
    /// The files at or below `path`. All paths are from the top.
    pub fn files(&self, path: &Path) -> Result<Vec<PathBuf>> {
        let mut command = git(&self.repository.top);
        command.args(["ls-tree", "-r", "-z", "--name-only", &self.id, "--"]);
        command.arg(if path.as_os_str().is_empty() { Path::new(".") } else { path });
        match run(&mut command)? {
            Ok(names) => Ok(names.split_terminator('\0').map(PathBuf::from).collect()),
            Err(problem) => bail!("cannot list {} at {}: {problem}", path.display(), self.label),
        }
    }

    /// The content of each file, through symbolic links.
    pub fn read(&self, files: &[PathBuf]) -> Result<Vec<Vec<u8>>> {
        let mut requests = String::new();
        for file in files {
            let name = file.to_string_lossy();
            ensure!(
                !name.contains(['\n', '\r']),
                "cannot read {file:?} from git: its name has a line break"
            );
            requests += &format!("{}:{name}\n", self.id);
        }
        let mut command = git(&self.repository.top);
        command.args(["cat-file", "--batch", "--follow-symlinks"]);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot run `git`")?;
        let (mut input, output) =
            child.stdin.take().zip(child.stdout.take()).context("git has no pipes")?;
        let contents = std::thread::scope(|scope| {
            scope.spawn(move || input.write_all(requests.as_bytes()));
            let mut output = std::io::BufReader::new(output);
            let read = |file: &PathBuf| {
                next_blob(&mut output)
                    .with_context(|| format!("cannot read {} at {}", file.display(), self.label))
            };
            files.iter().map(read).collect()
        });
        child.wait()?;
        contents
    }
}

fn next_blob(output: &mut impl BufRead) -> Result<Vec<u8>> {
    let mut header = String::new();
    output.read_line(&mut header)?;
    let [_, "blob", size] = header.split_whitespace().collect::<Vec<_>>()[..] else {
        bail!("it is not a file in the repository (git says `{}`)", header.trim_end());
    };
    let size: u64 = size.parse()?;
    ensure!(size <= limits::FILE_BYTES, "it is over the limit of {} MiB", limits::FILE_BYTES >> 20);
    let mut content = Vec::new();
    output.by_ref().take(size + 1).read_to_end(&mut content)?;
    ensure!(content.pop().is_some() && content.len() as u64 == size, "git stopped early");
    Ok(content)
}
