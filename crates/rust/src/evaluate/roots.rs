//! The schemas of the types that a source lists.

use std::collections::BTreeMap;

use cargo_metadata::semver::Version;
use serde_json::Value as Json;

use super::Reader;
use super::cargo::{Graph, Target};
use super::decline::{EvalResult, Explain, certain, decline};
use super::meta::{Meta, arguments};
use super::names::{Library, Named, Namespace, Settings};
use super::schema::{Generator, Known, object};
use super::ty::Ty;
use crate::raw::{Definitions, drop_repeats};
use crate::syntax::Tree;
use crate::syntax::tree::{Cause, DeclarationId, Syntax, Uncertainty};

pub struct Root {
    pub deserialize: Schemas,
    pub serialize: Schemas,
    /// For a kube derive: its release.
    pub kube: Option<Version>,
    /// For a kube derive with a schema: the root under `inline_subschemas`.
    pub inlined: Option<Json>,
}

/// What one generator makes.
pub struct Schemas {
    /// `root`, or else the `spec` and `status` of a kube derive that has no schema.
    pub parts: Vec<(&'static str, Json)>,
    pub definitions: Definitions,
    /// The name of each definition, by its `schema_id`.
    pub names: BTreeMap<String, String>,
}

/// The types at these paths in a target of the graph's root, and the source that was read for them.
pub fn read(
    graph: &mut Graph,
    target: &Target,
    settings: &Settings,
    known: &mut Known,
    paths: &[String],
) -> EvalResult<(Vec<Root>, Tree)> {
    let mut reader = Reader::new(graph, settings, known)?;
    let types = reader.listed(target, paths)?;
    let roots = types.iter().map(|ty| reader.root(ty)).collect::<EvalResult<_>>()?;
    reader.all_files_parse()?;
    Ok((roots, reader.tree))
}

impl<'a> Reader<'a> {
    fn new(graph: &'a mut Graph, settings: &'a Settings, known: &'a mut Known) -> EvalResult<Self> {
        let mut reader = Self {
            graph,
            settings,
            known,
            schemars: Version::new(0, 0, 0),
            tree: Tree::default(),
            names: Default::default(),
            applied: Default::default(),
            shapes: Default::default(),
            implementations: Default::default(),
            code: Default::default(),
            generator: Generator::default(),
            steps: 0,
            depth: 0,
        };
        let packages = &reader.graph.packages;
        let copies =
            reader.graph.reachable().into_iter().filter(|id| packages[*id].name == "schemars");
        let newest = copies.max_by_key(|id| &packages[*id].version);
        reader.schemars = reader.tested_release(Library::Schemars, newest)?;
        Ok(reader)
    }

    fn listed(&mut self, target: &Target, paths: &[String]) -> EvalResult<Vec<Ty>> {
        self.add_local_crates(target)?;
        let root = self.tree.root_module(0);
        self.all_files_parse()?;
        let each = |path: &String| {
            let names: Vec<_> =
                ["crate"].into_iter().chain(path.split("::")).map(String::from).collect();
            let Some(Named::Declaration(id)) = self.find(root, &names, Namespace::Type)? else {
                return decline(format!("no type `{path}` is written in the source"))
                    .help("correct the path under `types`, or write out what a macro makes");
            };
            let ty = self.declared_ty(id, Vec::new())?.known()?;
            if let Ty::Named(_, arguments) = &ty {
                arguments.iter().try_for_each(|it| it.clone().known().map(drop))?;
            }
            Ok(ty)
        };
        paths.iter().map(each).collect()
    }

    /// A file that does not parse may hide an `impl`.
    fn all_files_parse(&self) -> EvalResult<()> {
        let skipped = self.tree.skipped.first();
        certain(&skipped.map(|it| Uncertainty {
            cause: Cause::Unreadable,
            file: it.file.as_path().into(),
            line: it.line.unwrap_or(1),
        }))
    }

    fn root(&mut self, ty: &Ty) -> EvalResult<Root> {
        let Ty::Named(id, _) = *ty else { return self.plain_root(ty) };
        let declaration = self.tree.declarations[id].clone();
        let root = match declaration.syntax {
            Syntax::KubeRoot(spec) => self.derived_root(ty, spec),
            _ => self.is_no_custom_resource(id, ty).and_then(|()| self.plain_root(ty)),
        };
        root.at(&declaration.file, declaration.line).item(|| declaration.name.clone())
    }

    fn is_no_custom_resource(&mut self, id: DeclarationId, ty: &Ty) -> EvalResult<()> {
        if self.has_member(ty, "api_resource")? {
            return decline("`CustomResourceExt` is implemented by hand");
        }
        let module = self.tree.declarations[id].module;
        for derive in arguments(&self.own_attributes(id)?, "derive") {
            let named = self.resolve(module, &derive.path(), Namespace::Macro)?;
            if !matches!(named, Named::External(it) if it.library != Library::Macros) {
                return decline(format!(
                    "the derive `{}` may implement `CustomResourceExt`",
                    derive.name
                ));
            }
        }
        Ok(())
    }

    fn plain_root(&mut self, ty: &Ty) -> EvalResult<Root> {
        self.root_of(&[("root", ty.clone())])
    }

    fn root_of(&mut self, parts: &[(&'static str, Ty)]) -> EvalResult<Root> {
        let (deserialize, mut serialize) =
            (self.schemas(false, parts)?, self.schemas(true, parts)?);
        drop_repeats(&mut serialize.definitions, &deserialize.definitions);
        Ok(Root { deserialize, serialize, kube: None, inlined: None })
    }

    fn derived_root(&mut self, ty: &Ty, spec: DeclarationId) -> EvalResult<Root> {
        let (release, kube) = self.custom_resource(spec)?;
        let says = |name, text: &str| {
            kube.iter()
                .any(|it: &Meta| it.name == name && it.text().is_some_and(|it| it.contains(text)))
        };
        let root = if says("schema", "disabled")
            && !says("derive", "Schema")
            && !self.has_member(ty, "json_schema")?
        {
            let scope = self.scope(spec, &[].into());
            let mut parts = vec![("spec", Ty::Named(spec, [].into()))];
            if let Some(status) = kube.iter().find(|it| it.name == "status") {
                parts.push((
                    "status",
                    Ty::Option(self.path_ty(&scope, &status.parse_unquoted()?)?.into()),
                ));
            }
            self.root_of(&parts)?
        } else {
            Root { inlined: Some(self.inlined(ty)?), ..self.plain_root(ty)? }
        };
        Ok(Root { kube: Some(release), ..root })
    }

    fn schemas(&mut self, is_writing: bool, parts: &[(&'static str, Ty)]) -> EvalResult<Schemas> {
        (self.generator, self.steps) = (Generator::new(is_writing, None), 0);
        let parts = parts
            .iter()
            .map(|(name, ty)| Ok((*name, self.subschema(ty)?)))
            .collect::<EvalResult<_>>()?;
        let Generator { definitions, names, .. } = std::mem::take(&mut self.generator);
        Ok(Schemas { parts, definitions, names })
    }

    /// `into_root_schema_for`, without the definitions of types that contain themselves.
    fn inlined(&mut self, ty: &Ty) -> EvalResult<Json> {
        self.steps = 0;
        self.generator = Generator::new(false, Some(self.schema_name(ty, true)?));
        let (mut schema, title) = (self.schema(ty)?, self.schema_name(ty, false)?);
        object(&mut schema).entry("title").or_insert(title.into());
        object(&mut schema).retain(|keyword, _| keyword != "$schema" && keyword != "$defs");
        Ok(schema)
    }
}
