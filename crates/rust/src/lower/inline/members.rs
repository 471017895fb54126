//! Finds the declarations behind the properties of one object.

use super::declarations::{Content, Declaration, Enum, LONGEST_TRAIL, Owner, Trail, is_skipped};
use crate::lower::doc::Doc;
use crate::lower::marker::Effect;
use crate::lower::tree::{FieldSource, Role};
use crate::syntax::{Attributes, Field, Index, Type};

/// The declarations behind one object, with flattened ones spread out.
#[derive(Default)]
pub struct Members<'a> {
    pub fields: Vec<(&'a Field, Trail<'a>, FieldSource)>,
    /// Flattened enums.
    pub enums: Vec<Enum<'a>>,
    /// Flattened types of other crates, by their last name.
    pub foreign: Vec<String>,
    /// The values of a flattened map.
    pub rest: Option<Trail<'a>>,
    /// Those whose markers count, but which are no node of their own.
    pub silent: Vec<Declaration<'a>>,
    /// schemars may have given the object the doc comment of a flattened type.
    pub lends_description: bool,
}

impl<'a> Members<'a> {
    pub fn of(trail: &Trail<'a>, index: &'a Index) -> Self {
        Self::at_depth(trail, index, false, 0)
    }

    fn at_depth(trail: &Trail<'a>, index: &'a Index, optional: bool, depth: usize) -> Self {
        let mut members = Self::default();
        match &trail.content {
            Content::Fields(owner, fields) => members.add(owner, fields, index, optional, depth),
            Content::Variants(owner, variants) => members.enums.push((owner.clone(), variants)),
            _ => {}
        }
        members.add_proxy(trail, 0, index, optional, depth);
        members
    }

    /// Adds what `#[serde(from)]` reads in place of `trail`, whose enums start at `first_enum`.
    /// A field or variant of both keeps its own markers, but is read by the proxy's names.
    fn add_proxy(
        &mut self,
        trail: &Trail<'a>,
        first_enum: usize,
        index: &'a Index,
        optional: bool,
        depth: usize,
    ) {
        let Some(content) = trail.read_as.clone().filter(|_| depth < LONGEST_TRAIL) else { return };
        let mut proxy = Trail { content, ..Trail::default() };
        proxy.unfold(index, |_| true);
        let proxy = Self::at_depth(&proxy, index, optional, depth + 1);
        // A proxy may have a proxy of its own, and only the last is read.
        let read = proxy.enums.iter().filter(|(owner, _)| owner.proxies.is_empty());
        for (owner, _) in &mut self.enums[first_enum..] {
            owner.proxies = read.clone().cloned().collect();
        }
        self.enums.extend(proxy.enums);
        for (field, trail, source) in proxy.fields {
            match self.fields.iter_mut().find(|(own, ..)| own.key == field.key) {
                Some((.., own)) => own.aliases = source.aliases,
                None => self.fields.push((field, trail, source)),
            }
        }
    }

    fn add(
        &mut self,
        owner: &Owner<'a>,
        fields: &'a [Field],
        index: &'a Index,
        optional: bool,
        depth: usize,
    ) {
        self.silent.push(owner.module());
        let module = Doc::from_source(&owner.item.module_docs);
        let optional_by_default = module.has(Effect::Presence { required: false, rank: 0 });
        for field in fields {
            let mut trail = owner.field(field);
            if is_skipped(field) {
                let skipped = |it| Declaration { role: Role::Skipped, describes: false, ..it };
                self.silent.extend(trail.declarations.into_iter().map(skipped));
            } else if !field.attributes.has("flatten") {
                let source = FieldSource { optional_by_default, ..source(field, optional) };
                self.fields.push((field, trail, source));
            } else if depth < LONGEST_TRAIL {
                self.lends_description |= owner.item.kube.is_none();
                trail.unfold(index, |_| true);
                let (optional, first_enum) = (optional || trail.options > 0, self.enums.len());
                match &trail.content {
                    Content::Fields(owner, fields) => {
                        self.add(owner, fields, index, optional, depth + 1);
                    }
                    Content::Variants(owner, variants) => {
                        self.enums.push((owner.clone(), variants))
                    }
                    Content::Type(Type::Foreign(name, arguments)) if arguments.is_empty() => {
                        self.foreign.push(name.clone());
                    }
                    _ => self.rest = Some(trail.argument(1)),
                }
                self.add_proxy(&trail, first_enum, index, optional, depth);
                // The spec of a `no_spec` derive is the kind, and describes it.
                let describes = owner.item.kube.as_ref().is_some_and(|kube| !kube.has("doc"));
                let declarations = trail.declarations.into_iter().rev();
                self.silent.extend(declarations.map(|it| Declaration { describes, ..it }));
            }
        }
    }
}

/// The other names of the field or variant that is called `key`.
pub fn aliases(attributes: &Attributes, key: &str) -> Vec<String> {
    attributes.serde.values("alias").filter(|alias| *alias != key).map(String::from).collect()
}

/// `in_option` is set inside a flattened `Option`, where schemars calls every field optional.
fn source(field: &Field, in_option: bool) -> FieldSource {
    let serde = &field.attributes.serde;
    let skips = serde.has("skip_serializing_if");
    let inside_option = |ty: &'_ Type| match ty {
        Type::Foreign(name, arguments) if name == "Option" => arguments.first().cloned(),
        _ => None,
    };
    let option = inside_option(&field.ty);
    let is_zero =
        |function: &str| ["default", "new"].contains(&function.rsplit(':').next().unwrap_or(""));
    FieldSource {
        is_local: true,
        aliases: aliases(&field.attributes, &field.key),
        may_be_skipped: (skips && option.is_none()) || serde.has("skip_serializing"),
        skips_none: skips && option.is_some(),
        skips_zero: skips_zero(field),
        keeps_null: (in_option && !skips) || option.as_ref().and_then(inside_option).is_some(),
        custom_default: skips
            && option.is_none()
            && serde.value("default").is_some_and(|it| !is_zero(it)),
        optional_by_default: false,
    }
}

/// The function's body is out of sight, so its name has to tell.
fn skips_zero(field: &Field) -> bool {
    let serde = &field.attributes.serde;
    let Some(test) = serde.value("skip_serializing_if") else { return false };
    match test.rsplit(':').next().unwrap_or(test) {
        "not" => true,
        // A function or a type of the user's can have any default.
        "is_default" => serde.value("default").is_none() && matches!(field.ty, Type::Foreign(..)),
        name => {
            let mut words = name.split('_').skip_while(|word| ["is", "skip", "if"].contains(word));
            words.next().is_some_and(|word| ["false", "zero", "empty"].contains(&word))
        }
    }
}
