//! Processes and directories that cannot outlive this process.
//!
//! Each has a shell that waits on a pipe from this process. The pipe closes on drop, on exit and
//! on a kill alike, and the shell then cleans up.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

/// Writes the exit code to the file `$0`. The last `kill` ends what the program has started.
const SUPERVISE: &str = r#"
exec 3<&0
"$@" >&2 3<&- & program=$!
(read -r _ <&3; kill -9 "$program") &
wait "$program"
echo $? > "$0"
kill -9 0
"#;

/// The pause lets killed programs stop writing.
const REMOVE: &str = r#"read -r _; rm -rf "$0" || { sleep 1; rm -rf "$0"; }"#;

struct Shell(Child);

impl Shell {
    fn spawn(script: &str, prepare: impl FnOnce(&mut Command)) -> Result<Self> {
        anyhow::ensure!(cfg!(unix), "a throwaway API server needs Linux or macOS");
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]);
        // In a group of its own, the shell survives a Ctrl-C, and `kill 0` reaches only its own.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        prepare(&mut command);
        Ok(Self(command.spawn().context("cannot run /bin/sh")?))
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        let _ = self.0.wait();
    }
}

/// A program that is killed on drop, with all that it has started.
pub struct Daemon {
    _shell: Shell,
    log: PathBuf,
}

impl Daemon {
    /// Takes the program, arguments, environment and directory of `command`. It prints to `log`.
    pub fn start(command: &Command, log: PathBuf) -> Result<Self> {
        let (output, exit_file) = (File::create(&log)?, log.with_extension("exit"));
        fs::write(&exit_file, "")?;
        let shell = Shell::spawn(SUPERVISE, |shell| {
            shell.arg(exit_file).arg(command.get_program()).args(command.get_args()).stderr(output);
            for (name, value) in command.get_envs() {
                match value {
                    Some(value) => shell.env(name, value),
                    None => shell.env_remove(name),
                };
            }
            if let Some(directory) = command.get_current_dir() {
                shell.current_dir(directory);
            }
        })?;
        Ok(Self { _shell: shell, log })
    }

    /// Nothing while it runs.
    pub fn exit_code(&self) -> Option<u8> {
        fs::read_to_string(self.log.with_extension("exit")).ok()?.strip_suffix('\n')?.parse().ok()
    }

    pub fn log_tail(&self) -> String {
        let log = fs::read(&self.log).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(15)..].join("\n")
    }
}

pub struct Directory {
    path: PathBuf,
    _remover: Shell,
}

impl Directory {
    /// Only its owner may read it, since it holds keys.
    pub fn new() -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let made = builder.prefix("crdsmith-server-").tempdir();
        let path = made.context("cannot make a temporary directory")?.keep();
        let remover = Shell::spawn(REMOVE, |shell| {
            shell.arg(&path);
        });
        Ok(Self { _remover: remover?, path })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}
