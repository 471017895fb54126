//! The small program that is linked against the user's library: writing, compiling and running it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use cargo_metadata::Artifact;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};

use super::artifact;
use super::build::Build;
use super::cache;
use super::cargo::{Cargo, unavailable};
use super::plan::Plan;
use super::request::Request;

const TEMPLATE: &str = include_str!("template.rs");

/// After the user's flags, so that these hold.
const FLAGS: [&str; 9] = [
    "--edition=2021",
    "--crate-name=crdsmith_probe",
    "--error-format=json",
    "--cap-lints=allow",
    "-Copt-level=0",
    "-Cdebuginfo=0",
    "-Cstrip=symbols",
    "-Cprefer-dynamic=no",
    // Links against libraries of either strategy.
    "-Cpanic=abort",
];

pub struct Program<'a> {
    cargo: &'a Cargo,
    plan: &'a Plan,
    build: &'a Build,
    directory: PathBuf,
    compiler: Option<Child>,
    /// The line of the first type in the program's source. Each has a line of its own.
    first_type_line: usize,
    type_count: usize,
}

/// An error of rustc's.
#[derive(Debug)]
pub struct Refusal {
    /// The position of the type that it is about.
    pub listed: Option<usize>,
    pub code: String,
    pub message: String,
    pub rendered: String,
}

/// What one step printed, by key. One that ended the process has `panic`.
pub type Step = BTreeMap<String, String>;

/// The two steps of one type.
pub struct Reply {
    pub schemas: Step,
    pub crd: Step,
}

impl<'a> Program<'a> {
    /// Starts the compiler and returns. The caller holds the package's lock.
    pub fn compile(
        request: &'a Request,
        plan: &'a Plan,
        build: &'a Build,
        schemars: &Artifact,
    ) -> Result<Self> {
        let Request { cargo, types, .. } = request;
        let directory = cache::place(request, &plan.target_directory);
        let kubes: Vec<_> = (build.linked("kube_core")?.into_iter().zip(0..))
            .map(|(artifact, number)| (format!("kube_core_{number}"), artifact))
            .collect();
        let (text, first_type_line) = source(types, &kubes);
        let main = directory.join("main.rs");
        crate::write::replace(&main, text.as_bytes())?;

        let toolchain = &plan.toolchain;
        let mut rustc = cargo.tool(&toolchain.rustc);
        rustc.args(toolchain.linker.iter().map(|linker| joined("-Clinker=", linker)));
        rustc.args(&toolchain.rustflags).args(FLAGS).arg(main);
        rustc.arg("--out-dir").arg(&directory);
        if request.cargo_config.build.incremental != Some(false) {
            rustc.arg(joined("-Cincremental=", &directory.join("incremental")));
        }
        rustc.args(toolchain.target.iter().map(|target| format!("--target={target}")));
        let externs = [("package", &build.library), ("schemars", schemars)].into_iter();
        for (name, artifact) in externs.chain(kubes.iter().map(|(name, it)| (name.as_str(), *it))) {
            let files = artifact::extern_files(artifact);
            rustc.args(files.iter().map(|file| joined(&format!("--extern={name}="), file)));
        }
        let libraries = build.artifacts.iter().filter(|it| !it.target.is_custom_build());
        let directories: BTreeSet<_> =
            libraries.filter_map(|it| artifact::metadata_file(it).parent()).collect();
        rustc.args(directories.iter().map(|directory| joined("-Ldependency=", directory)));
        rustc.args(link_paths(build).map(|path| format!("-L{path}")));
        let compiler = rustc.stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
        let compiler = Some(compiler.map_err(unavailable("rustc"))?);
        Ok(Self {
            cargo,
            plan,
            build,
            directory,
            compiler,
            first_type_line,
            type_count: types.len(),
        })
    }

    /// Waits for the compiler. There is at least one refusal if it failed.
    pub fn refusals(&mut self) -> Result<Vec<Refusal>> {
        let Some(compiler) = self.compiler.take() else { return Ok(Vec::new()) };
        let output = compiler.wait_with_output().context("cannot wait for rustc")?;
        if output.status.success() {
            return Ok(Vec::new());
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        let mut refusals: Vec<_> = stderr.lines().filter_map(|line| self.refusal(line)).collect();
        if refusals.is_empty() {
            let (message, rendered) = (output.status.to_string(), stderr.into_owned());
            refusals.push(Refusal { listed: None, code: String::new(), message, rendered });
        }
        Ok(refusals)
    }

    fn refusal(&self, line: &str) -> Option<Refusal> {
        let Diagnostic { message, code, level, spans, rendered, .. } =
            serde_json::from_str(line).ok()?;
        let lines = spans.iter().filter(|span| span.is_primary).map(|span| span.line_start);
        let mut positions = lines.filter_map(|line| line.checked_sub(self.first_type_line));
        let listed = positions.find(|position| *position < self.type_count);
        let (code, rendered) =
            (code.map(|it| it.code).unwrap_or_default(), rendered.unwrap_or_default());
        (level == DiagnosticLevel::Error && !message.starts_with("aborting due to"))
            .then_some(Refusal { listed, code, message, rendered })
    }

    /// One reply for each type. After a step that ends the process, it starts again at the next.
    pub fn run(&self) -> Result<Vec<Reply>> {
        let mut steps: Vec<Step> = Vec::new();
        while steps.len() < self.type_count * 2 {
            let done = steps.len();
            let output = self.run_from(done)?;
            let stdout = String::from_utf8_lossy(&output.stdout);
            let mut ended = false;
            for line in stdout.lines().filter_map(|line| line.strip_prefix("@crdsmith ")) {
                match (line.split_once(' '), steps.last_mut()) {
                    (Some(("step", _)), _) => steps.push(Step::new()),
                    (Some(("end", _)), _) => ended = true,
                    (Some((key, value)), Some(step)) => drop(step.insert(key.into(), value.into())),
                    _ => {}
                }
            }
            let stderr = String::from_utf8_lossy(&output.stderr);
            let cause = stderr.lines().rfind(|line| !line.trim().is_empty());
            let cause = cause.map_or_else(|| output.status.to_string(), String::from);
            match steps[done..].last_mut() {
                None => bail!("{}: {cause}", self.cannot_run()),
                Some(step) if !ended => drop(step.entry("panic".into()).or_insert(cause)),
                Some(_) => {}
            }
        }
        let mut steps = steps.into_iter();
        Ok(std::iter::from_fn(|| Some(Reply { schemas: steps.next()?, crd: steps.next()? }))
            .collect())
    }

    fn run_from(&self, step: usize) -> Result<std::process::Output> {
        let program = self.executable();
        let words: Vec<_> = self.plan.toolchain.runner.iter().chain([&program]).collect();
        let mut command = self.cargo.tool(words[0]);
        command.args(&words[1..]).arg(step.to_string());
        if let Some(package) = self.plan.package.manifest_path.parent() {
            command.current_dir(package);
        }
        // Shared libraries that build scripts made are found as under `cargo run`.
        let variable = match env::consts::OS {
            "windows" => "PATH",
            "macos" => "DYLD_FALLBACK_LIBRARY_PATH",
            _ => "LD_LIBRARY_PATH",
        };
        let built = link_paths(self.build)
            .map(|path| PathBuf::from(path.split_once('=').map_or(path, |(_, path)| path)))
            .filter(|path| path.starts_with(&self.plan.target_directory));
        let inherited = env::var_os(variable);
        if let Ok(paths) = env::join_paths(built.chain(inherited.iter().flat_map(env::split_paths)))
            && !paths.is_empty()
        {
            command.env(variable, paths);
        }
        command.output().with_context(|| self.cannot_run())
    }

    fn executable(&self) -> PathBuf {
        self.directory.join(format!("crdsmith_probe{}", env::consts::EXE_SUFFIX))
    }

    fn cannot_run(&self) -> String {
        format!(
            "cannot run a program built for {}; if this machine is another target, name that in the source's `target`",
            self.plan.toolchain.triple
        )
    }
}

impl Drop for Program<'_> {
    /// The executable is large, and of no use after the next edit.
    fn drop(&mut self) {
        let _ = fs::remove_file(self.executable());
    }
}

/// The program's text, and the line of its first type.
fn source(types: &[String], kubes: &[(String, &Artifact)]) -> (String, usize) {
    let mut text = TEMPLATE.to_owned();
    for (name, artifact) in kubes {
        let release = artifact::version(artifact);
        text.push_str(&format!("kube!({name}, {release:?});\n"));
    }
    text.push_str("const TYPES: &[(MakeSchema, MakeRoot, &[Kube])] = &[\n");
    let first_type_line = text.lines().count() + 1;
    let kubes: String = kubes.iter().map(|(name, _)| format!(", {name}")).collect();
    for path in types {
        text.push_str(&format!("probe!(::package::r#{}{kubes}),\n", path.replace("::", "::r#")));
    }
    (text + "];\n", first_type_line)
}

fn link_paths(build: &Build) -> impl Iterator<Item = &str> {
    build.scripts.iter().flat_map(|script| &script.linked_paths).map(|path| path.as_str())
}

fn joined(option: &str, path: &Path) -> OsString {
    let mut joined = OsString::from(option);
    joined.push(path);
    joined
}
