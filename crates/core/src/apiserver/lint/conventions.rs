//! Opt-in API conventions: those that a schema alone can decide.

use heck::ToSnakeCase;

use super::pitfalls::is_conditions;
use super::{Settings, given, rules};
use crate::apiserver::validate::is_resource_key;
use crate::finding::{Finding, Rule};
use crate::model::{Schema, SchemaType, Version};
use crate::path::{FieldPath, Segment};

/// A schema node, and what surrounds it.
struct Site<'a> {
    path: &'a FieldPath,
    node: &'a Schema,
    root: &'a Schema,
    has_status_subresource: bool,
}

impl Site<'_> {
    fn is_required(&self) -> bool {
        let parent = self.path.parent().and_then(|parent| self.root.at(&parent));
        parent.zip(self.path.last_key()).is_some_and(|(parent, key)| parent.requires(key))
    }

    fn name(&self) -> &str {
        self.path.last_key().unwrap_or_default()
    }

    fn name_has(&self, words: &[&str]) -> bool {
        self.name().to_snake_case().split('_').any(|word| words.contains(&word))
    }

    fn has_format(&self, names: &[&str]) -> bool {
        given(&self.node.format).is_some_and(|format| names.contains(&format))
    }

    fn is_struct_without_required_fields(&self) -> bool {
        !self.node.properties.is_empty()
            && self.node.required.is_empty()
            && self.node.one_of.is_empty()
    }

    /// Whether a string, list or map lacks the one of these three bounds that is its own.
    fn lacks_bound(
        &self,
        length: Option<i64>,
        items: Option<i64>,
        properties: Option<i64>,
    ) -> bool {
        let is_fixed = !self.node.enum_values.is_empty()
            || self.has_format(&["date", "date-time", "duration"]);
        match self.node.schema_type {
            Some(SchemaType::String) => length.is_none() && !is_fixed,
            Some(SchemaType::Array) => items.is_none(),
            _ => self.node.value_schema().is_some() && properties.is_none(),
        }
    }
}

struct Convention {
    rule: &'static Rule,
    is_broken: fn(&Site) -> bool,
    message: &'static str,
    help: &'static str,
}

static CONVENTIONS: [Convention; 18] = [
    Convention {
        rule: &rules::FIELD_IS_FLOAT,
        is_broken: |site| site.node.is(SchemaType::Number),
        message: "the field is a float",
        help: "use an integer in a smaller unit, or allow this path in `lint.overrides`",
    },
    Convention {
        rule: &rules::FIELD_IS_BOOLEAN,
        is_broken: |site| site.node.is(SchemaType::Boolean),
        message: "the field is a boolean",
        help: "use a string enum that names the choices",
    },
    Convention {
        rule: &rules::FIELD_IS_MAP,
        is_broken: |site| {
            site.node.value_schema().is_some_and(|values| !values.is(SchemaType::String))
        },
        message: "the field is a map of something other than strings",
        help: "use a map list with a `name` key",
    },
    Convention {
        rule: &rules::FIELD_IS_NULLABLE,
        is_broken: |site| site.node.nullable,
        message: "the field is nullable",
        help: "leave it out when it is unset; in Rust, with `skip_serializing_if`",
    },
    Convention {
        rule: &rules::FIELD_IS_DURATION,
        is_broken: |site| site.has_format(&["duration"]),
        message: "the field is a duration string",
        help: "use an integer with a name like `timeoutSeconds`",
    },
    Convention {
        rule: &rules::FIELD_REQUIRED_WITH_DEFAULT,
        is_broken: |site| site.node.default.is_some() && site.is_required(),
        message: "the field is required and has a default",
        help: "make it optional, or remove the default",
    },
    Convention {
        rule: &rules::FIELD_NAME_NOT_CAMEL_CASE,
        is_broken: |site| {
            site.name().starts_with(|c: char| !c.is_ascii_lowercase())
                || site.name().contains(|c: char| !c.is_ascii_alphanumeric())
        },
        message: "the field's name is not in lower camel case",
        help: "rename it; in Rust, with `#[serde(rename_all = \"camelCase\")]`",
    },
    Convention {
        rule: &rules::FIELD_NAME_PHASE,
        is_broken: |site| site.name_has(&["phase"]),
        message: "the field is a phase",
        help: "report the state in conditions",
    },
    Convention {
        rule: &rules::FIELD_NAME_REFERENCE,
        is_broken: |site| site.name_has(&["reference", "references"]),
        message: "the field's name spells out `Reference`",
        help: "write `Ref` or `Refs`",
    },
    Convention {
        rule: &rules::FIELD_NAME_TIMESTAMP,
        is_broken: |site| site.name_has(&["timestamp", "stamp"]),
        message: "the field's name says `Timestamp`",
        help: "write `Time`",
    },
    Convention {
        rule: &rules::INTEGER_SIZE_UNCLEAR,
        is_broken: |site| {
            site.node.is(SchemaType::Integer) && !site.has_format(&["int32", "int64"])
        },
        message: "the integer is neither int32 nor int64",
        help: "set one of these formats; in Rust, use `i32` or `i64`",
    },
    Convention {
        rule: &rules::SIZE_MAXIMUM_MISSING,
        is_broken: |site @ Site { node, .. }| {
            site.lacks_bound(node.max_length, node.max_items, node.max_properties)
        },
        message: "the field has no maximum size",
        help: "set `maxLength`, `maxItems` or `maxProperties`",
    },
    Convention {
        rule: &rules::SIZE_MINIMUM_MISSING,
        is_broken: |site @ Site { node, .. }| {
            let is_loose =
                site.is_struct_without_required_fields() && node.min_properties.is_none();
            site.lacks_bound(node.min_length, node.min_items, node.min_properties)
                || (is_loose && !site.path.is_root())
        },
        message: "the field has no minimum size",
        help: "set `minLength`, `minItems` or `minProperties`, to 0 if empty has a meaning",
    },
    Convention {
        rule: &rules::LIST_TYPE_MISSING,
        is_broken: |site| site.node.is(SchemaType::Array) && site.node.list_type.is_none(),
        message: "the list has no list type",
        help: "set `x-kubernetes-list-type` to atomic, set or map",
    },
    Convention {
        rule: &rules::LIST_ITEM_ALL_OPTIONAL,
        is_broken: |site| {
            site.path.segments().last() == Some(&Segment::Items)
                && site.is_struct_without_required_fields()
        },
        message: "the list's items have no required field",
        help: "require the field that identifies an item",
    },
    Convention {
        rule: &rules::CONDITIONS_NONSTANDARD,
        is_broken: |site| {
            let fields = ["type", "status", "reason", "message", "lastTransitionTime"];
            let is_standard = |items: &Schema| fields.iter().all(|name| items.requires(name));
            is_conditions(site.path, site.node) && !site.node.item_schema().is_some_and(is_standard)
        },
        message: "the conditions are not shaped like metav1.Condition",
        help: "require type, status, reason, message and lastTransitionTime",
    },
    Convention {
        rule: &rules::STATUS_FIELD_REQUIRED,
        is_broken: |site| {
            let steps = site.path.segments();
            steps.len() <= 2 && steps.first() == Some(&Segment::key("status")) && site.is_required()
        },
        message: "the status, or a field of it, is required",
        help: "make it optional",
    },
    Convention {
        rule: &rules::STATUS_SUBRESOURCE_MISMATCH,
        is_broken: |site| {
            let has_status = site.node.properties.contains_key("status");
            let may_have_status = has_status || site.node.preserves_unknown_fields();
            site.path.is_root()
                && if site.has_status_subresource { !may_have_status } else { has_status }
        },
        message: "the version has only one of a `status` field and the status subresource",
        help: "add the other",
    },
];

pub fn is_convention(rule: &Rule) -> bool {
    CONVENTIONS.iter().any(|convention| convention.rule.id == rule.id)
}

pub fn check(version: &Version, root: &Schema, settings: &Settings) -> Vec<Finding> {
    let wanted: Vec<_> = CONVENTIONS.iter().filter(|one| settings.may_report(one.rule)).collect();
    let mut found = Vec::new();
    if wanted.is_empty() && settings.forbidden_names.is_empty() {
        return found;
    }
    root.walk(&mut |path, node| {
        // Kubernetes shaped these, not the CRD's author.
        if matches!(path.segments(), [Segment::Key(top), ..] if is_resource_key(top)) {
            return;
        }
        let site =
            Site { path, node, root, has_status_subresource: version.has_status_subresource() };
        for Convention { rule, message, help, .. } in
            wanted.iter().filter(|one| (one.is_broken)(&site))
        {
            found.push(Finding::new(rule, *message).path(path.clone()).help(*help));
        }
        let Some(name) = path.last_key() else { return };
        for entry in settings.forbidden_names.iter().filter(|entry| entry.pattern.is_match(name)) {
            let message = format!("the name `{name}` matches the forbidden `{}`", entry.pattern);
            let finding = Finding::new(&rules::FIELD_NAME_FORBIDDEN, message).path(path.clone());
            found.push(finding.help(entry.help.as_deref().unwrap_or("rename the field")));
        }
    });
    found
}
