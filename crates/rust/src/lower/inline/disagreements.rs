//! Finds the attributes and types about which serde and schemars disagree.

use super::declarations::{Content, Declaration, Member, Trail};
use crate::lower::report::Fault;
use crate::lower::rules::{FIELD_PRUNED, NAME_DIFFERS, SERIALIZER_UNDESCRIBED, TYPE_UNCHECKED};
use crate::lower::tree::{Cure, Disagreement, Keywords, Role, Site};
use crate::syntax::{Attributes, Field, Index, Item, Misnamed, Type};

pub fn of(declaration: &Declaration, index: &Index) -> Vec<Disagreement> {
    let Some((item, member)) = declaration.member else { return Vec::new() };
    if states_schema(&item.attributes) || item.attributes.has("into") {
        return Vec::new();
    }
    let serde = &declaration.attributes.serde;
    let is_written = !serde.has("skip") && !serde.has("skip_serializing");
    let found = match member {
        Member::Field(field) if declaration.role == Role::Skipped => {
            [pruned(field).filter(|_| is_written), None]
        }
        _ => [serializer(declaration, index).filter(|_| is_written), name(item, member)],
    };
    let at_site = |(fault, cure)| Disagreement { site: declaration.site.clone(), fault, cure };
    found.into_iter().flatten().map(at_site).collect()
}

/// kube's `Duration` calls itself any string.
pub fn duration(trail: &Trail, keywords: &Keywords, site: &Site) -> Option<Disagreement> {
    const PATTERN: &str = r"^[-+]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h))+)$";
    let is_duration =
        matches!(&trail.content, Content::Type(Type::Foreign(name, _)) if name == "Duration");
    (is_duration && keywords.get("type")? == "string").then(|| {
        let message = "the server stores any text as a `Duration`, also `1d`, which serde refuses";
        let help = format!("add +kubebuilder:validation:Pattern=`{PATTERN}`");
        let fault = Fault::new(&TYPE_UNCHECKED, message).help(help);
        Disagreement { site: site.clone(), fault, cure: Cure::Checked }
    })
}

fn states_schema(attributes: &Attributes) -> bool {
    attributes.schemars.has("with") || attributes.schemars.has("schema_with")
}

fn pruned(field: &Field) -> Option<(Fault, Cure)> {
    let is_flattened = field.attributes.has("flatten");
    // A kind has `apiVersion` and `kind` in its schema whatever it declares.
    if is_flattened && field.type_text.contains("TypeMeta") {
        return None;
    }
    let message = "serde writes this field, but `#[schemars(skip)]` has the server prune it";
    let help = "remove `#[schemars(skip)]`, or write `#[serde(skip)]` if it is not to be stored";
    let key = (!is_flattened).then(|| field.key.clone());
    Some((Fault::new(&FIELD_PRUNED, message).help(help), Cure::Kept(key)))
}

fn serializer(declaration: &Declaration, index: &Index) -> Option<(Fault, Cure)> {
    let serde = &declaration.attributes.serde;
    let attribute = ["serialize_with", "with"].into_iter().find(|name| serde.has(name))?;
    // schemars takes the schema from the type that `with` names. That is the right one for a
    // remote derive, and where it was written by hand.
    let is_described = match declaration.member {
        Some((_, Member::Field(Field { ty: Type::Item(id, _), .. }))) if attribute == "with" => {
            index[*id].attributes.serde.has("remote") || !index[*id].derives_schema
        }
        _ => false,
    };
    if is_described || states_schema(declaration.attributes) {
        return None;
    }
    let message =
        format!("`#[serde({attribute})]` decides what is written, and the schema cannot see it");
    let help = "name the type that is written, as in `#[schemars(with = \"String\")]`";
    Some((Fault::new(&SERIALIZER_UNDESCRIBED, message).help(help), Cure::StatedType))
}

fn name(item: &Item, member: Member) -> Option<(Fault, Cure)> {
    let (misnamed, is_nameless) = match member {
        Member::Field(it) => {
            (&it.misnamed, it.attributes.has("flatten") || item.attributes.has("transparent"))
        }
        Member::Variant(it) => {
            (&it.misnamed, it.attributes.has("untagged") || item.attributes.has("untagged"))
        }
    };
    let Misnamed { schema, serde } = misnamed.as_ref().filter(|_| !is_nameless)?;
    let message = format!("the schema calls this `{schema}`, but serde calls it `{serde}`");
    let help = "move `rename` or `rename_all` from `#[schemars]` to `#[serde]`, which both follow";
    Some((Fault::new(&NAME_DIFFERS, message).help(help), Cure::Nothing))
}
