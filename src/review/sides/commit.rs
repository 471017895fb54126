//! The files of a commit, through symbolic links and submodules.

use std::io::{BufRead, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use crdsmith_core::limits;

use super::git::{Repository, git, run};

/// How many links one path may lead through, as on Linux.
const MOST_LINKS: usize = 40;

#[derive(Clone, Debug)]
pub struct Commit {
    pub repository: Repository,
    /// How the user knows it.
    pub label: String,
    pub(super) id: String,
}

/// A file of a commit, or of one of its submodules.
#[derive(Clone)]
pub struct TreeFile {
    /// The path from the top that led to it.
    pub path: PathBuf,
    /// The top of the repository that has it, and what `git cat-file` calls it there.
    top: PathBuf,
    object: String,
}

/// A line of `git ls-tree`.
pub struct TreeEntry {
    pub path: PathBuf,
    kind: Mode,
    id: String,
}

#[derive(PartialEq)]
enum Mode {
    Link,
    Submodule,
    Other,
}

impl Commit {
    /// The files at or below `path`. All paths are from the top.
    pub fn files(&self, path: &Path) -> Result<Vec<TreeFile>> {
        self.files_as(path, path, 0)
    }

    /// The files at or below `path`, which the caller knows as `name`.
    fn files_as(&self, path: &Path, name: &Path, links: usize) -> Result<Vec<TreeFile>> {
        let entries = self.entries(path, true)?;
        if entries.is_empty() {
            for above in path.ancestors().skip(1).filter(|above| above.file_name().is_some()) {
                if let Some(entry) = self.entries(above, false)?.pop() {
                    return self.through(&entry, path.strip_prefix(above)?, name, links);
                }
            }
        }
        let mut files = Vec::new();
        for entry in entries {
            let name: PathBuf = name.iter().chain(entry.path.strip_prefix(path)?).collect();
            match entry.kind {
                Mode::Link if entry.path == path => {
                    return self.through(&entry, Path::new(""), &name, links);
                }
                Mode::Submodule => {
                    files.extend(self.through(&entry, Path::new(""), &name, links)?)
                }
                _ => files.push(TreeFile { path: name, ..self.file(&entry.path) }),
            }
        }
        Ok(files)
    }

    /// The files at `rest` beyond a link or a submodule.
    fn through(
        &self,
        entry: &TreeEntry,
        rest: &Path,
        name: &Path,
        links: usize,
    ) -> Result<Vec<TreeFile>> {
        let (path, label) = (entry.path.display(), &self.label);
        match entry.kind {
            Mode::Other => Ok(Vec::new()),
            Mode::Link => {
                ensure!(links < MOST_LINKS, "the link {path} at {label} leads in a circle");
                let target = self.repository.ask(&["cat-file", "blob", &entry.id])?;
                let target =
                    target.with_context(|| format!("cannot read the link {path} at {label}"))?;
                let whole = entry.path.with_file_name(&target).join(rest);
                let inside = self.repository.inside(&whole).with_context(|| {
                    format!(
                        "{path} at {label} is a link to {target}, outside the repository, so git \
                         cannot say which CRDs were there; give them as a file or a directory"
                    )
                })?;
                self.files_as(&inside, name, links + 1)
            }
            Mode::Submodule => {
                let directory = self.repository.top().join(&entry.path);
                let own = Repository::around(&directory)
                    .ok()
                    .filter(|it| it.prefix.as_os_str().is_empty());
                let commit = own.and_then(|own| own.commit(&entry.id).ok()).with_context(|| {
                    format!(
                        "the submodule {path} lacks commit {}, which {label} has; run `git submodule \
                         update --init`, and `git fetch` in it",
                        entry.id
                    )
                })?;
                Self { label: label.clone(), ..commit }.files_as(rest, name, links)
            }
        }
    }

    /// What the commit itself has at `path`, and with `is_deep` all below it.
    pub fn entries(&self, path: &Path, is_deep: bool) -> Result<Vec<TreeEntry>> {
        let mut command = git(self.repository.top());
        command.args(["--literal-pathspecs", "ls-tree", "-z"]).args(is_deep.then_some("-r"));
        command.args([&self.id, "--"]);
        command.arg(if path.as_os_str().is_empty() { Path::new(".") } else { path });
        let lines = match run(&mut command)? {
            Ok(lines) => lines,
            Err(problem) => bail!("cannot list {} at {}: {problem}", path.display(), self.label),
        };
        let entry = |line: &str| {
            let (head, path) = line.split_once('\t')?;
            let [mode, _, id] = head.split(' ').collect::<Vec<_>>()[..] else { return None };
            let kind = match mode {
                "120000" => Mode::Link,
                "160000" => Mode::Submodule,
                _ => Mode::Other,
            };
            Some(TreeEntry { path: path.into(), kind, id: id.to_owned() })
        };
        Ok(lines.split_terminator('\0').filter_map(entry).collect())
    }

    /// The commit's own files that have one of `texts`, among those that match one of `patterns`.
    pub fn grep(&self, texts: &[String], patterns: &[&str]) -> Result<Vec<TreeFile>> {
        let mut command = git(self.repository.top());
        command.args(["grep", "--no-color", "--no-recurse-submodules", "-lzF"]);
        command
            .args(texts.iter().flat_map(|text| ["-e", text]))
            .args([&self.id, "--"])
            .args(patterns);
        let names = match run(&mut command)? {
            Ok(names) => names,
            Err(problem) if problem.is_empty() => String::new(),
            Err(problem) => bail!("cannot search {}: {problem}", self.label),
        };
        let paths = names.split_terminator('\0').filter_map(|name| name.split_once(':'));
        Ok(paths.map(|(_, path)| self.file(path.as_ref())).collect())
    }

    fn file(&self, path: &Path) -> TreeFile {
        let object = format!("{}:{}", self.id, path.display());
        TreeFile { path: path.to_owned(), top: self.repository.top().to_owned(), object }
    }

    /// The commit's own regular files among `entries`, and links that may lead to one.
    pub fn files_of(&self, entries: impl Iterator<Item = TreeEntry>) -> Vec<TreeFile> {
        let files = entries.filter(|entry| entry.kind != Mode::Submodule);
        files.map(|entry| self.file(&entry.path)).collect()
    }

    /// The content of each file, or why it is no file that can be read.
    pub fn read_each(&self, files: &[TreeFile]) -> Result<Vec<Result<Vec<u8>>>> {
        let mut contents = Vec::new();
        for files in files.chunk_by(|a, b| a.top == b.top) {
            contents.extend(self.read_from_one_repository(files)?);
        }
        Ok(contents)
    }

    pub fn read(&self, files: &[TreeFile]) -> Result<Vec<Vec<u8>>> {
        self.read_each(files)?.into_iter().collect()
    }

    fn read_from_one_repository(&self, files: &[TreeFile]) -> Result<Vec<Result<Vec<u8>>>> {
        let mut requests = String::new();
        for TreeFile { path, object, .. } in files {
            ensure!(
                !object.contains(['\n', '\r']),
                "cannot read {path:?} from git: its name has a line break"
            );
            requests += &format!("{object}\n");
        }
        let mut command = git(&files[0].top);
        command.args(["cat-file", "--batch", "--follow-symlinks"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().context("cannot run `git`")?;
        let (mut input, output) =
            child.stdin.take().zip(child.stdout.take()).context("git has no pipes")?;
        let contents = std::thread::scope(|scope| {
            scope.spawn(move || input.write_all(requests.as_bytes()));
            let mut output = std::io::BufReader::new(output);
            let read = |file: &TreeFile| {
                next_blob(&mut output).with_context(|| {
                    format!("cannot read {} at {}", file.path.display(), self.label)
                })
            };
            files.iter().map(read).collect()
        });
        child.wait()?;
        Ok(contents)
    }
}

/// Reads one whole answer, also one that is no file.
fn next_blob(output: &mut impl BufRead) -> Result<Vec<u8>> {
    let mut header = String::new();
    output.read_line(&mut header)?;
    let header = header.trim_end();
    let no_file = || format!("it is not a file in the repository (git says `{header}`)");
    let (kind, size) = header.rsplit_once(' ').with_context(no_file)?;
    let size: u64 = size.parse().with_context(no_file)?;
    let mut answer = output.by_ref().take(size + 1);
    if !kind.ends_with(" blob") || size > limits::FILE_BYTES {
        std::io::copy(&mut answer, &mut std::io::sink())?;
        ensure!(kind.ends_with(" blob"), no_file());
        bail!("it is over the limit of {} MiB", limits::FILE_BYTES >> 20);
    }
    let mut content = Vec::new();
    answer.read_to_end(&mut content)?;
    ensure!(content.pop().is_some() && content.len() as u64 == size, "git stopped early");
    Ok(content)
}
