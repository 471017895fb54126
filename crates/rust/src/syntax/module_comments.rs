//! Finds the comments about modules that do not reach the types which their author had in mind.

use std::collections::BTreeSet;

use super::tree::{DeclarationId, ModuleId, Syntax, Tree};
use super::{ModuleComment, Reach};

impl Tree {
    /// Those around any type that has a schema.
    pub fn module_comments(&self) -> Vec<ModuleComment> {
        let all = 0..self.declarations.len();
        let used: Vec<_> =
            all.filter(|id| self.declarations[*id].annotations.derives_schema()).collect();
        self.module_comments_around(&used, &BTreeSet::new())
    }

    /// Those around the `used` types. The `listed` ones are kinds, whatever they look like.
    pub(super) fn module_comments_around(
        &self,
        used: &[DeclarationId],
        listed: &BTreeSet<DeclarationId>,
    ) -> Vec<ModuleComment> {
        let module_of = |id: DeclarationId| self.declarations[id].module;
        let and_above = |id: &DeclarationId| self.ancestors(Some(module_of(*id)));
        let is_kind = |id: &DeclarationId| listed.contains(id) || self.looks_like_kind(*id);
        let all = || 0..self.declarations.len();
        let with_kind: BTreeSet<_> = all().filter(is_kind).map(module_of).collect();
        let with_fields: BTreeSet<_> =
            all().filter(|id| self.has_fields(*id)).map(module_of).collect();
        let above_kind: BTreeSet<_> =
            used.iter().filter(|id| is_kind(id)).flat_map(and_above).collect();

        let mut comments = Vec::new();
        for id in used.iter().flat_map(and_above).collect::<BTreeSet<ModuleId>>() {
            let module = &self.modules[id];
            let reach = match with_fields.contains(&id) {
                _ if with_kind.contains(&id) => None,
                true => above_kind.contains(&id).then_some(Reach::NoKind),
                false => Some(Reach::NoType),
            };
            let own = reach.map(|reach| (&module.file, &module.docs, reach));
            let unread = module.unread.iter().map(|(file, docs)| (file, docs, Reach::Unread));
            comments.extend(unread.chain(own).map(|(file, docs, reach)| ModuleComment {
                module: module.path.clone(),
                file: file.clone(),
                docs: docs.clone(),
                reach,
            }));
        }
        comments.retain(|comment| !comment.docs.lines.is_empty() || !comment.docs.plain.is_empty());
        comments
    }

    fn has_fields(&self, id: DeclarationId) -> bool {
        let declaration = &self.declarations[id];
        declaration.annotations.derives_schema()
            && matches!(declaration.syntax, Syntax::Struct(syn::Fields::Named(_)) | Syntax::Enum(_))
    }

    fn looks_like_kind(&self, id: DeclarationId) -> bool {
        let declaration = &self.declarations[id];
        let Syntax::Struct(fields) = &declaration.syntax else { return false };
        let annotations = &declaration.annotations;
        annotations.kube_root().is_some()
            || ["+groupName", "+kubebuilder:object:root"]
                .iter()
                .any(|it| annotations.docs.has_marker(it))
            || fields.iter().filter_map(|field| field.ident.as_ref()).any(|name| name == "metadata")
    }
}
