//! The files of a directory that a command does not read by default.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::process::Command;

use crdsmith_core::finding::Finding;
use crdsmith_core::migration::rules::FILE_PASSED_OVER;

use super::output_of;
use super::walk::walker;

/// What is below `paths` beside `taken`: files that are hidden, behind a link, of another
/// extension, or tracked though .gitignore excludes them.
pub fn others(paths: &[PathBuf], taken: &[PathBuf]) -> Vec<PathBuf> {
    let listed: HashSet<_> = taken.iter().collect();
    let all = paths.iter().filter(|path| path.is_dir()).flat_map(|path| all_files(path));
    let others: BTreeSet<_> = all.filter(|file| !listed.contains(file) && file.is_file()).collect();
    others.into_iter().collect()
}

/// All that is below the directory, unless .gitignore excludes it and git does not track it.
pub fn all_files(directory: &Path) -> Vec<PathBuf> {
    let mut walker = walker(directory);
    walker.hidden(false).follow_links(true).filter_entry(|entry| entry.file_name() != ".git");
    // What cannot be listed here is a broken link, or one that leads back up.
    let walked = walker.build().flatten().map(ignore::DirEntry::into_path);
    walked.chain(tracked_but_ignored(directory)).collect()
}

fn tracked_but_ignored(directory: &Path) -> Vec<PathBuf> {
    let mut git = Command::new("git");
    git.current_dir(directory).args([
        "ls-files",
        "-z",
        "--cached",
        "--ignored",
        "--exclude-standard",
    ]);
    let names = output_of(&mut git).ok().and_then(Result::ok).unwrap_or_default();
    names.split_terminator('\0').map(|name| directory.join(name)).collect()
}

/// Without the findings about a file that was taken under another name, through a link.
pub fn not_among(mut findings: Vec<Finding>, taken: &[PathBuf]) -> Vec<Finding> {
    if !findings.is_empty() {
        let real: HashSet<_> = taken.iter().filter_map(|file| file.canonicalize().ok()).collect();
        let is_taken =
            |file: &String| Path::new(file).canonicalize().is_ok_and(|it| real.contains(&it));
        findings.retain(|finding| !finding.file.as_ref().is_some_and(is_taken));
    }
    findings
}

pub fn finding(file: &Path, line: usize, what: &str) -> Finding {
    let message = format!("this file was passed over, though it has {what}");
    let help = "name it as a PATH to take it, or pass --exclude to leave it out";
    Finding::new(&FILE_PASSED_OVER, message).file(file).line(line).help(help)
}

/// Each line that says `key: word`, in YAML or JSON, as its number and the word.
pub fn settings<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = (usize, &'a str)> {
    (1..).zip(text.lines()).flat_map(move |(number, line)| {
        line.match_indices(key).filter_map(move |(at, _)| {
            let rest = line[at + key.len()..].trim_start_matches(['"', '\'']).strip_prefix(':')?;
            let mut words = rest.split([' ', '\t', '"', '\'', ',', '}', ']']);
            Some((number, words.find(|word| !word.is_empty())?))
        })
    })
}
