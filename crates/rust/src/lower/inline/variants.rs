//! Reads enums, and adds what schemars hides: written order, aliases and `#[serde(other)]`.

use serde_json::{Value, json};

use super::Reader;
use super::declarations::{Content, Enum, Owner, Trail};
use super::members::aliases;
use crate::lower::Improvement::{Aliases, Descriptions, StructuralEnums};
use crate::lower::marker::strings;
use crate::lower::tree::{Keywords, Layer, Node, Role, Shape, Site, StatedNull, Union, Variant};
use crate::syntax;

/// How an enum shows which variant a value is.
#[derive(Clone, Copy)]
enum Tagging<'a> {
    External,
    Internal { tag: &'a str },
    Adjacent { tag: &'a str, content: &'a str },
    Untagged,
}

impl<'a> Tagging<'a> {
    fn of(item: &'a syntax::Item, variant: &syntax::Variant) -> Self {
        let attributes = &item.attributes;
        match (attributes.value("tag"), attributes.value("content")) {
            _ if attributes.has("untagged") || variant.attributes.has("untagged") => Self::Untagged,
            (Some(tag), Some(content)) => Self::Adjacent { tag, content },
            (Some(tag), None) => Self::Internal { tag },
            (None, _) => Self::External,
        }
    }

    /// The variant name that a branch holds.
    fn name_in(self, branch: &Value) -> Option<&str> {
        match self {
            Self::External => branch["const"].as_str().or(branch["required"][0].as_str()),
            Self::Internal { tag } | Self::Adjacent { tag, .. } => {
                branch["properties"][tag]["const"].as_str()
            }
            Self::Untagged => None,
        }
    }

    /// The branch under each name that serde reads the variant by.
    fn spellings(self, branch: Value, read: Option<&syntax::Variant>) -> Vec<Value> {
        match read {
            Some(read) if read.attributes.serde.has("other") => vec![self.renamed(&branch, None)],
            Some(read) if !matches!(self, Self::Untagged) => {
                let aliases = aliases(&read.attributes, &read.key);
                let others = aliases.iter().map(|alias| self.renamed(&branch, Some(alias)));
                std::iter::once(branch.clone()).chain(others).collect()
            }
            _ => vec![branch],
        }
    }

    /// The branch under another name, or under any name.
    fn renamed(self, branch: &Value, name: Option<&str>) -> Value {
        let mut branch = branch.clone();
        let constant = match self {
            Self::Internal { tag } | Self::Adjacent { tag, .. } => &mut branch["properties"][tag],
            _ if branch.get("const").is_some() => &mut branch,
            _ => {
                let old = self.name_in(&branch).map(|old| branch["properties"][old].clone());
                if let (Some(data), Some(name)) = (old, name) {
                    branch["properties"] = json!({name: data});
                    branch["required"] = json!([name]);
                }
                return branch;
            }
        };
        *constant = name.map_or(json!({"type": "string"}), unit);
        branch
    }
}

fn unit(name: &str) -> Value {
    json!({"type": "string", "const": name})
}

/// The position among `variants` of each branch, if they all have one.
fn positions(
    owner: &Owner,
    variants: &[syntax::Variant],
    branches: &[Value],
) -> Option<Vec<usize>> {
    let tagging = |at: usize| Tagging::of(owner.item, &variants[at]);
    let is_live = |at: &usize| {
        !["skip", "skip_deserializing"].iter().any(|skip| variants[*at].attributes.has(skip))
    };
    let all = || 0..variants.len();
    let mut untagged = all().filter(|at| matches!(tagging(*at), Tagging::Untagged)).filter(is_live);
    let position = |branch: &Value| {
        let named = all().find(|at| tagging(*at).name_in(branch) == Some(&variants[*at].key));
        named.or_else(|| untagged.next())
    };
    let positions = branches.iter().map(position).collect::<Option<_>>()?;
    untagged.next().is_none().then_some(positions)
}

/// The enum that `branches` come from, and the position of each among its variants.
///
/// Nothing but their fields and their order tells untagged enums apart, so the one that is found
/// moves to the end of `enums`.
fn find_enum<'a>(enums: &mut [Enum<'a>], branches: &[Value]) -> Option<(Enum<'a>, Vec<usize>)> {
    let fitting = enums.iter().enumerate().filter_map(|(at, (owner, variants))| {
        let positions = positions(owner, variants, branches)?;
        let is_guess = |(at, branch): &(&usize, &Value)| {
            let variant = &variants[**at];
            matches!(Tagging::of(owner.item, variant), Tagging::Untagged)
                && variant.fields.iter().all(|field| branch["properties"].get(&field.key).is_none())
        };
        Some((positions.iter().zip(branches).filter(is_guess).count(), at, positions))
    });
    let (_, at, positions) = fitting.min()?;
    let found = enums[at].clone();
    enums[at..].rotate_left(1);
    Some((found, positions))
}

impl<'a> Reader<'a> {
    /// `flattened` variants are spread over an object that has other fields too.
    pub(super) fn union(
        &mut self,
        mut branches: Vec<Value>,
        exclusive: bool,
        enums: &mut [Enum<'a>],
        flattened: bool,
        site: &Site,
    ) -> Node {
        let is_structural = self.options.has(StructuralEnums);
        if exclusive || is_structural || self.options.has(Aliases) {
            branches = branches.into_iter().flat_map(split_units).collect();
        }
        // This is how schemars says that a flattened enum is optional.
        let optional =
            flattened && is_structural && branches.pop_if(|last| *last == json!({})).is_some();
        let mut union = Union { exclusive, ..Union::default() };
        let wrapped = match branches.as_slice() {
            [only] if optional => only["oneOf"].as_array().cloned(),
            _ => None,
        };
        if let Some(inner) = wrapped {
            let mut node = self.union(inner, true, enums, true, site);
            node.layers.push(Layer::new(Role::Type, site.clone()));
            union.variants.push(Variant { name: "Some".to_owned(), node });
        } else if let Some(((owner, variants), positions)) = find_enum(enums, &branches) {
            let mut ordered: Vec<_> = positions.into_iter().zip(&branches).collect();
            if is_structural {
                ordered.sort_by_key(|(at, _)| *at);
            }
            for (at, branch) in ordered {
                self.declared_variant(&owner, &variants[at], branch, flattened, site, &mut union);
            }
        } else {
            for (at, branch) in branches.iter().enumerate() {
                let name = undeclared_name(branch).unwrap_or_else(|| format!("#{}", at + 1));
                let node = self.variant(branch, Trail::default(), flattened, site);
                union.variants.push(Variant { name, node });
            }
        }
        if optional {
            let node = self.variant(&json!({"type": "null"}), Trail::default(), true, site);
            union.variants.push(Variant { name: "None".to_owned(), node });
        }
        let reads_null = !flattened && union.variants.iter().any(|it| it.node.reads_null);
        let null = StatedNull { in_type: reads_null && is_structural, in_enum: false };
        Node { reads_null, null, ..Node::of(Shape::Union(union)) }
    }

    fn declared_variant(
        &mut self,
        owner: &Owner<'a>,
        variant: &'a syntax::Variant,
        branch: &Value,
        flattened: bool,
        site: &Site,
        union: &mut Union,
    ) {
        let tagging = Tagging::of(owner.item, variant);
        union.internally_tagged |= matches!(tagging, Tagging::Internal { .. });
        let mut branch = branch.clone();
        let read = owner.read_variant(variant);
        if let Tagging::Adjacent { content, .. } = tagging
            && self.options.has(StructuralEnums)
            && read.is_some_and(|(owner, read)| self.reads_without_content(owner, read))
            && let Some(Value::Array(required)) = branch.get_mut("required")
        {
            required.retain(|key| key != content);
        }
        let read = read.map(|(_, read)| read).filter(|_| self.options.has(Aliases));
        let has_aliases = |it: &syntax::Attributes| it.serde.has("alias") || it.serde.has("other");
        union.has_aliases |= read.is_some_and(|read| has_aliases(&read.attributes));
        for mut branch in tagging.spellings(branch, read) {
            let mut trail = owner.variant(variant);
            let key = match tagging {
                Tagging::External if branch.get("required").is_some() => tagging.name_in(&branch),
                Tagging::Adjacent { content, .. } if !variant.fields.is_empty() => Some(content),
                _ => None,
            };
            if let Some(key) = key.map(str::to_owned) {
                // The variant's doc comment is about its data, which is a field of the schema.
                let goes_to_data = union.exclusive && matches!(tagging, Tagging::External);
                match &mut branch {
                    Value::Object(keywords) if self.options.has(Descriptions) => {
                        keywords
                            .retain(|keyword, _| keyword != "description" && keyword != "title");
                    }
                    Value::Object(keywords) if goes_to_data => move_description(keywords, &key),
                    _ => {}
                }
                trail =
                    Trail { content: Content::Wrapper(key, Box::new(trail)), ..Trail::default() };
            }
            let node = self.variant(&branch, trail, flattened, site);
            union.variants.push(Variant { name: variant.name.clone(), node });
        }
    }

    /// serde takes an absent content for `None`, and a merge patch makes the written null absent.
    fn reads_without_content(&self, owner: &Owner<'a>, variant: &'a syntax::Variant) -> bool {
        let mut trail = owner.variant(variant);
        trail.unfold(self.index, |id| {
            let item = &self.index[id];
            matches!(item.body, syntax::Body::Alias(_)) || item.attributes.has("transparent")
        });
        let is_custom = |it: &syntax::Attributes| {
            ["with", "deserialize_with", "schema_with", "required"].iter().any(|name| it.has(name))
        };
        trail.options > 0 && !trail.declarations.iter().any(|it| is_custom(it.attributes))
    }

    fn variant(&mut self, branch: &Value, trail: Trail<'a>, flattened: bool, site: &Site) -> Node {
        let as_object = match branch["const"].as_str() {
            _ if !flattened || !self.options.has(StructuralEnums) => None,
            Some(name) => Some(json!({
                "type": "object",
                "properties": {name: {"type": "null"}},
                "required": [name],
            })),
            None if branch.get("required").is_some() && branch.get("type").is_none() => {
                let mut typed = branch.clone();
                typed["type"] = "object".into();
                Some(typed)
            }
            None => (branch["type"] == "null").then(|| json!({"type": "object"})),
        };
        self.node(as_object.as_ref().unwrap_or(branch), trail, site, Role::Type)
    }
}

fn move_description(branch: &mut Keywords, key: &str) {
    let Some(description) = branch.remove("description") else { return };
    match branch.get_mut("properties").and_then(|properties| properties.get_mut(key)) {
        Some(Value::Object(data)) => drop(data.insert("description".to_owned(), description)),
        Some(data) => *data = json!({"description": description}),
        None => {}
    }
}

/// schemars gathers the unit variants that have no attributes in one branch.
fn split_units(branch: Value) -> Vec<Value> {
    let is_group = branch.as_object().is_some_and(|keywords| keywords.len() == 2)
        && branch["type"] == "string"
        && branch["enum"].is_array();
    if is_group { strings(&branch["enum"]).map(unit).collect() } else { vec![branch] }
}

fn undeclared_name(branch: &Value) -> Option<String> {
    let properties = branch["properties"].as_object().into_iter().flat_map(|it| it.values());
    let constant = std::iter::once(branch).chain(properties).find_map(|it| it["const"].as_str());
    constant.or(branch["required"][0].as_str()).map(str::to_owned)
}
