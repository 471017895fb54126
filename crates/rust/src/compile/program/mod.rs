//! The small program that asks the user's crate: compiling and running it.

mod inside;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use cargo_metadata::Artifact;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};

use self::inside::Mirror;
use super::artifact;
use super::build::Build;
use super::plan::Plan;
use crate::workspace::cargo::unavailable;
use crate::workspace::{Request, cache};

/// After the user's flags, so that these hold.
const FLAGS: [&str; 6] = [
    "--error-format=json",
    "--cap-lints=allow",
    "-Copt-level=0",
    "-Cdebuginfo=0",
    "-Cstrip=symbols",
    "-Cprefer-dynamic=no",
];

const SOURCE_FILE: &str = "crdsmith_probe.rs";
const DEP_INFO_FILE: &str = "crdsmith_probe.d";

pub struct Program<'a> {
    request: &'a Request<'a>,
    plan: &'a Plan,
    build: &'a Build,
    directory: PathBuf,
    mirror: Option<Mirror>,
    compiler: Option<Child>,
    /// The line of the first type in the program's source. Each type, then each function, has one.
    first_listed_line: usize,
}

/// The crates that the program uses beside the user's.
pub struct Libraries<'a> {
    pub json: &'a Artifact,
    /// From 1.0 on.
    pub schemars: Option<&'a Artifact>,
    pub kubes: Vec<&'a Artifact>,
}

/// An error of rustc's.
#[derive(Debug)]
pub struct Refusal {
    /// The position of what it is about, among the types and then the functions.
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

impl Reply {
    /// For a type whose schemas failed: those with every subschema inlined, if `crd()` works.
    pub fn inlined(&self) -> Option<Self> {
        let works = ["deserialize.root", "crd"].iter().all(|key| self.crd.contains_key(*key));
        works.then(|| Self { schemas: self.crd.clone(), crd: self.crd.clone() })
    }
}

impl<'a> Program<'a> {
    /// Starts the compiler and returns. The caller holds the package's lock.
    pub fn compile(
        request: &'a Request,
        plan: &'a Plan,
        build: &'a Build,
        libraries: &Libraries,
    ) -> Result<Self> {
        let directory = cache::place(request, &plan.target_directory);
        let (text, first_listed_line) = text::of(request, &libraries.kubes, plan.probes_inside);
        let source = directory.join(SOURCE_FILE);
        request.host.write(&source, text.as_bytes())?;
        let mut program = Self {
            request,
            plan,
            build,
            directory,
            mirror: None,
            compiler: None,
            first_listed_line,
        };

        let mut rustc = match &build.invocation {
            Some(invocation) => {
                let mirror = Mirror::new(program.directory.join("mirror"), plan, &source)?;
                let mut rustc = program.mirror.insert(mirror).rustc(invocation, plan, build)?;
                rustc.arg(joined("--emit=dep-info=", &program.directory.join(DEP_INFO_FILE)));
                rustc
            }
            None => program.rustc_outside(&source),
        };
        rustc.args(FLAGS).arg(joined("--emit=link=", &program.executable()));
        rustc.arg("--out-dir").arg(&program.directory);
        if request.cargo_config.build.incremental != Some(false) {
            rustc.arg(joined("-Cincremental=", &program.directory.join("incremental")));
        }
        add_extern(&mut rustc, "crdsmith_json", libraries.json);
        if let Some(schemars) = libraries.schemars {
            add_extern(rustc.arg("--cfg=crdsmith_schemas"), "crdsmith_schemars", schemars);
        }
        rustc.args(plan.old_schemars.iter().map(|_| "--cfg=crdsmith_old_schemars"));
        for (number, kube) in libraries.kubes.iter().enumerate() {
            add_extern(&mut rustc, &text::kube_name(number), kube);
        }
        let compiler =
            rustc.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn();
        program.compiler = Some(compiler.map_err(unavailable("rustc"))?);
        Ok(program)
    }

    /// For a crate of its own that links the user's library.
    fn rustc_outside(&self, source: &Path) -> Command {
        let Self { request, plan, build, .. } = self;
        let toolchain = &plan.toolchain;
        let mut rustc = request.cargo.tool(&toolchain.rustc);
        rustc.args(toolchain.linker.iter().map(|linker| joined("-Clinker=", linker)));
        // With `abort` it links against libraries of either strategy.
        rustc.args(&toolchain.rustflags).args(["--edition=2021", "-Cpanic=abort"]).arg(source);
        rustc.args(toolchain.target.iter().map(|target| format!("--target={target}")));
        add_extern(&mut rustc, "package", &build.own);
        let libraries = build.artifacts.iter().filter(|it| !it.target.is_custom_build());
        let directories: BTreeSet<_> =
            libraries.filter_map(|it| artifact::metadata_file(it).parent()).collect();
        rustc.args(directories.iter().map(|directory| joined("-Ldependency=", directory)));
        rustc.args(link_paths(build).map(|path| format!("-L{path}")));
        rustc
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
        let own = spans.iter().filter(|it| it.is_primary && it.file_name.ends_with(SOURCE_FILE));
        let mut positions = own.filter_map(|it| it.line_start.checked_sub(self.first_listed_line));
        let listed =
            positions.find(|it| *it < self.request.types.len() + self.request.functions.len());
        let (code, rendered) =
            (code.map(|it| it.code).unwrap_or_default(), rendered.unwrap_or_default());
        (level == DiagnosticLevel::Error && !message.starts_with("aborting due to"))
            .then_some(Refusal { listed, code, message, rendered })
    }

    /// What the compiler read, if it compiled the user's crate too. Empty where that is not known.
    pub fn dep_info(&self) -> Option<String> {
        let mirror = self.mirror.as_ref()?;
        Some(mirror.unmirrored(
            &fs::read_to_string(self.directory.join(DEP_INFO_FILE)).unwrap_or_default(),
        ))
    }

    /// A reply for each type and a step for each function. After a step that ends the process, it
    /// starts again at the next.
    pub fn run(&self) -> Result<(Vec<Reply>, Vec<Step>)> {
        let Request { types, functions, .. } = self.request;
        let mut steps: Vec<Step> = Vec::new();
        while steps.len() < types.len() * 2 + functions.len() {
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
        let of_functions = steps.split_off(types.len() * 2);
        let mut steps = steps.into_iter();
        let replies =
            std::iter::from_fn(|| Some(Reply { schemas: steps.next()?, crd: steps.next()? }));
        Ok((replies.collect(), of_functions))
    }

    fn run_from(&self, step: usize) -> Result<std::process::Output> {
        let program = self.executable();
        let words: Vec<_> = self.plan.toolchain.runner.iter().chain([&program]).collect();
        let mut command = self.request.cargo.tool(words[0]);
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

fn add_extern(rustc: &mut Command, name: &str, library: &Artifact) {
    let files = artifact::extern_files(library);
    rustc.args(files.iter().map(|file| joined(&format!("--extern={name}="), file)));
}

fn link_paths(build: &Build) -> impl Iterator<Item = &str> {
    build.scripts.iter().flat_map(|script| &script.linked_paths).map(|path| path.as_str())
}

fn joined(option: &str, path: &Path) -> OsString {
    let mut joined = OsString::from(option);
    joined.push(path);
    joined
}
