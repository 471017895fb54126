//! The functions and constants that `impl`s give a type.

use std::collections::HashMap;
use std::rc::Rc;

use proc_macro2::{Delimiter, Group, TokenStream};

use super::{External, Library, Named, Namespace, names_of};
use crate::evaluate::Reader;
use crate::evaluate::decline::{EvalResult, Explain, certain, decline};
use crate::evaluate::ty::{Scope, Ty};
use crate::syntax::tree::{DeclarationId, Syntax};
use crate::syntax::{Unparsed, parse_tokens};

#[derive(Default)]
pub struct Impls {
    /// How many of a crate's `impl`s with a member of this name are in `by_type`.
    sorted: HashMap<(usize, String), usize>,
    by_type: HashMap<(DeclarationId, String), Vec<Rc<Impl>>>,
    members: HashMap<*const Unparsed, Rc<[Rc<Unparsed>]>>,
}

struct Impl {
    item: Rc<Unparsed>,
    /// With an empty body.
    header: syn::ItemImpl,
    /// It may be for another type of the same name.
    uncertainty: EvalResult<()>,
}

pub struct Member {
    pub item: Rc<Unparsed>,
    /// With `Self` and the parameters of the `impl`.
    pub scope: Scope,
    /// All the members of that `impl`.
    pub siblings: Rc<[Rc<Unparsed>]>,
}

impl Reader<'_> {
    /// The member of the type's own `impl`s, if it certainly has one or certainly has none.
    pub fn inherent(&mut self, ty: &Ty, name: &str) -> EvalResult<Option<Member>> {
        let found = self.member(ty, name, None)?;
        if found.is_none() {
            self.no_macro_adds(ty, name)?;
        }
        Ok(found)
    }

    /// Whether any `impl` for the type, of whatever trait, has a member of this name.
    pub fn has_member(&mut self, ty: &Ty, name: &str) -> EvalResult<bool> {
        let Ty::Named(id, _) = ty else { return Ok(false) };
        self.no_macro_adds(ty, name)?;
        Ok(!self.impls_with(*id, name)?.is_empty())
    }

    fn no_macro_adds(&mut self, ty: &Ty, name: &str) -> EvalResult<()> {
        let Ty::Named(id, _) = ty else { return Ok(()) };
        let declaration = self.tree.declarations[*id].clone();
        let in_crate = self.tree.modules[declaration.module].in_crate;
        self.no_block_implements(in_crate, &declaration.name, name)?;
        self.no_macro_implements(in_crate, &declaration.name, name)
    }

    /// The text of a constant that k8s-openapi gives a resource, such as `KIND`.
    pub fn resource_constant(
        &mut self,
        id: DeclarationId,
        name: &str,
    ) -> EvalResult<Option<String>> {
        let impls = self.impls_with(id, name)?;
        let mut members = impls.iter().flat_map(|it| self.tree.members(&it.item));
        let constant = members.find(|it| it.head.name == name);
        let literal = constant.and_then(|it| it.tokens.iter().nth_back(1).cloned());
        Ok(parse_tokens::<syn::LitStr>(literal).map(|it| it.value()))
    }

    /// The member of an `impl` that is written out, of this trait or of none.
    pub fn member(
        &mut self,
        ty: &Ty,
        name: &str,
        of_trait: Option<(Library, &str)>,
    ) -> EvalResult<Option<Member>> {
        let Ty::Named(id, arguments) = ty else { return Ok(None) };
        for found in self.impls_with(*id, name)? {
            let Impl { item, header, uncertainty } = &*found;
            let is_wanted = match (&header.trait_, of_trait) {
                (None, None) => true,
                (Some((path, _)), Some((library, wanted))) => {
                    let named = self.resolve(item.module, &names_of(path), Namespace::Type);
                    let is_it = |it: &External| it.is(library, wanted);
                    matches!(named.at(&item.file, item.head.line)?, Named::External(it) if is_it(&it))
                }
                _ => false,
            };
            if !is_wanted {
                continue;
            }
            let all = self.names.impls.members.entry(Rc::as_ptr(item));
            let siblings = all.or_insert_with(|| self.tree.members(item).into()).clone();
            let Some(member) = siblings.iter().find(|it| it.head.name == name).cloned() else {
                continue;
            };
            let mut scope = Scope::new(item.module, &item.file);
            scope.bind_written(header, arguments);
            let site = |outcome: EvalResult<()>| outcome.at(&item.file, item.head.line);
            site(
                uncertainty
                    .clone()
                    .and(certain(&item.uncertainty))
                    .and(certain(&member.uncertainty)),
            )?;
            site(
                self.attributes(&scope, &header.attrs)
                    .and_then(|all| self.no_macro_among(&scope, &all.unwrap_or_default())),
            )?;
            if !arguments.is_empty() && self.ty(&scope, &header.self_ty) != *ty {
                site(decline("this `impl` may be for other type arguments"))?;
            }
            scope.own = Some(ty.clone());
            return Ok(Some(Member { item: member, scope, siblings }));
        }
        Ok(None)
    }

    fn impls_with(&mut self, id: DeclarationId, member: &str) -> EvalResult<Vec<Rc<Impl>>> {
        let in_crate = self.tree.modules[self.tree.declarations[id].module].in_crate;
        loop {
            let position = self.names.impls.sorted.entry((in_crate, member.into())).or_default();
            let all = self.tree.items.get(&in_crate).and_then(|items| items.impls.get(member));
            let Some(item) = all.and_then(|all| all.get(*position)).cloned() else { break };
            *position += 1;
            self.sort(in_crate, item, member)?;
        }
        Ok(self.names.impls.by_type.get(&(id, member.into())).cloned().unwrap_or_default())
    }

    fn sort(&mut self, in_crate: usize, item: Rc<Unparsed>, member: &str) -> EvalResult<()> {
        let head = item.tokens.split_last().map(|(_, head)| head).unwrap_or_default();
        let empty = Group::new(Delimiter::Brace, TokenStream::new()).into();
        let Some(header) = parse_tokens::<syn::ItemImpl>(head.iter().cloned().chain([empty]))
        else {
            return decline("this `impl` cannot be parsed").at(&item.file, item.head.line);
        };
        let syn::Type::Path(written) = &*header.self_ty else { return Ok(()) };
        let names = names_of(&written.path);
        let (types, uncertainty) = match self.find(item.module, &names, Namespace::Type) {
            Ok(Some(Named::Declaration(id)))
                if matches!(self.tree.declarations[id].syntax, Syntax::Alias(_)) =>
            {
                match self.ty(&Scope::new(item.module, &item.file), &header.self_ty) {
                    Ty::Named(id, _) => (vec![id], Ok(())),
                    _ => return Ok(()),
                }
            }
            Ok(Some(Named::Declaration(id))) => (vec![id], Ok(())),
            Ok(_) => return Ok(()),
            Err(decline) => {
                let all = self.tree.declarations.iter().enumerate();
                let alike = all.filter(|(_, it)| {
                    Some(&it.name) == names.last()
                        && self.tree.modules[it.module].in_crate == in_crate
                });
                (alike.map(|(id, _)| id).collect(), Err(decline))
            }
        };
        let found = Rc::new(Impl { item, header, uncertainty });
        for id in types {
            self.names.impls.by_type.entry((id, member.into())).or_default().push(found.clone());
        }
        Ok(())
    }
}
