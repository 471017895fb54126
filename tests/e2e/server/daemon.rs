//! Processes and directories that cannot outlive the test process.
//!
//! Each has a shell that waits on a pipe from this process. The pipe closes on drop, on exit and
//! on a kill alike, and the shell then cleans up.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use super::binary;

const SUPERVISE: &str = r#"
exec 3<&0
"$@" 3<&- & program=$!
(read -r _ <&3; kill -9 "$program") & watcher=$!
wait "$program"
kill "$watcher"
"#;

/// The pause lets killed programs stop writing.
const REMOVE: &str = r#"read -r _; rm -rf "$1" || { sleep 1; rm -rf "$1"; }"#;

struct Shell(Child);

impl Shell {
    fn spawn(script: &str, prepare: impl FnOnce(&mut Command) -> &mut Command) -> Self {
        let mut command = Command::new("sh");
        // In a group of its own, the shell survives the Ctrl-C that ends the tests.
        command.args(["-c", script, "sh"]).process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Self(prepare(&mut command).spawn().unwrap())
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        let _ = self.0.wait();
    }
}

pub struct Daemon {
    shell: Shell,
    log: PathBuf,
}

impl Daemon {
    pub fn start(program: &str, arguments: &str, directory: &Path) -> Self {
        let log = directory.join(format!("{program}.log"));
        let shell = Shell::spawn(SUPERVISE, |command| {
            command.arg(binary(program)).args(arguments.split_whitespace());
            command.current_dir(directory).stderr(File::create(&log).unwrap())
        });
        Self { shell, log }
    }

    pub fn has_ended(&mut self) -> bool {
        self.shell.0.try_wait().unwrap().is_some()
    }

    pub fn log_tail(&self) -> String {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        format!("{}:\n{}\n", self.log.display(), lines[lines.len().saturating_sub(15)..].join("\n"))
    }
}

pub struct Directory {
    path: PathBuf,
    _remover: Shell,
}

impl Directory {
    pub fn new() -> Self {
        let path = tempfile::Builder::new().prefix("crdsmith-server-").tempdir().unwrap().keep();
        Self { _remover: Shell::spawn(REMOVE, |command| command.arg(&path)), path }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}
