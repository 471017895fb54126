//! Checks the expressions of `convert` steps, alone and against a CRD's schemas.

use super::format::Convert;
use super::rules::MIGRATION_INVALID;
use super::{Effect, Migration, Step, step_path};
use crate::apiserver::cel::Schemas;
use crate::finding::Finding;
use crate::model::{Crd, Schema, SchemaType};
use crate::path::FieldPath;

impl Convert {
    /// The setting whose expression cannot work, and why. `before` has the schemas of the value
    /// and its parent before the step, and `after` those after it.
    pub(super) fn problem(
        &self,
        before: [Option<&Schema>; 2],
        after: [Option<&Schema>; 2],
    ) -> Option<(&'static str, String)> {
        let boolean = Schema::of_type(SchemaType::Boolean);
        let settings = [
            ("when", self.when.as_ref(), before, Some(&boolean)),
            ("value", Some(&self.value), before, after[0]),
            ("reverse", self.reverse.as_ref(), after, before[0]),
        ];
        settings.into_iter().find_map(|(key, expression, [own, parent], result)| {
            let why = expression?.check(Schemas { own, parent, result }).err()?;
            Some((key, format!("`{key}` cannot work: {why}")))
        })
    }
}

impl Migration {
    /// Checks each expression against the schemas that this CRD has for its input and its result.
    pub fn check_expressions(&self, crd: &Crd) -> Result<(), Box<Finding>> {
        if !self.target.names(crd) {
            return Ok(());
        }
        let root = |version: &Option<String>| match version {
            Some(name) => crd.version(name)?.root(),
            None => crd.storage_version()?.root(),
        };
        // Within one version the CRD describes the result, and the input only as a wider form of it.
        let (old, new) = match &self.target.to_version {
            Some(_) => (root(&self.target.version), root(&self.target.to_version)),
            None => (None, root(&self.target.version)),
        };
        for (index, step) in self.steps.iter().enumerate() {
            let Effect::Computes(convert) = step.effect() else { continue };
            let earlier = self.steps[..index].iter().rev();
            let before = schemas(old, &convert.from, earlier, false);
            let after = schemas(new, convert.to(), self.steps[index + 1..].iter(), true);
            if let Some((key, message)) = convert.problem(before, after) {
                let line = self.layout.line_of(&step_path(index).key(step.name()).key(key));
                let finding = Finding::new(&MIGRATION_INVALID, message).crd(crd.name());
                return Err(finding.file(&self.file).line(line).into());
            }
        }
        Ok(())
    }
}

/// The schemas of a value and its parent, where `steps` lie between them and `root`.
fn schemas<'a, 's>(
    root: Option<&'a Schema>,
    path: &FieldPath,
    steps: impl Iterator<Item = &'s Step> + Clone,
    forward: bool,
) -> [Option<&'a Schema>; 2] {
    [Some(path.clone()), path.parent()].map(|path| {
        let mut path = path?;
        for step in steps.clone() {
            let ends = step.destination().map(|to| (step.path(), to));
            match ends.map(|(from, to)| if forward { (from, to) } else { (to, from) }) {
                Some((near, far)) if path.starts_with(near) && step.relocates_scalars() => {
                    path = far.join(&path.segments()[near.segments().len()..]);
                }
                _ if step.paths().any(|end| end.covers(&path) || path.covers(end)) => return None,
                _ => {}
            }
        }
        root?.at(&path)
    })
}
