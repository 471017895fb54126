// The fixed part of the probe. crdsmith appends a `kube!` line for each kube-core that the package
// links, and `TYPES`. Each type takes two steps: its schemas, then its CRD. The argument is the step
// to start at, so that crdsmith can go on after one that ends the process.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};

type MakeSchema = Option<fn(&mut SchemaGenerator) -> Schema>;
type MakeRoot = Option<fn(SchemaGenerator) -> Schema>;

/// An inherent constant hides the trait's where its bounds hold, which tells what a type
/// implements without requiring anything of it.
trait Absent {
    const SCHEMA: MakeSchema = None;
    const ROOT: MakeRoot = None;
    const SPEC: MakeSchema = None;
    const STATUS: MakeSchema = None;
    const CRD: Option<fn(MakeRoot)> = None;
}

impl<T> Absent for T {}

struct Of<T>(T);

impl<T: JsonSchema> Of<T> {
    const SCHEMA: MakeSchema = Some(SchemaGenerator::subschema_for::<T>);
    const ROOT: MakeRoot = Some(SchemaGenerator::into_root_schema_for::<T>);
}

struct Kube {
    spec: MakeSchema,
    status: MakeSchema,
    crd: Option<fn(MakeRoot)>,
}

macro_rules! kube {
    ($core:ident, $release:literal) => {
        mod $core {
            use super::*;
            use ::$core::CustomResourceExt;
            use ::$core::object::{HasSpec, HasStatus};

            pub struct Of<T>(T);

            impl<T: HasSpec> Of<T>
            where
                T::Spec: JsonSchema,
            {
                pub const SPEC: MakeSchema = Some(SchemaGenerator::subschema_for::<T::Spec>);
            }

            impl<T: HasStatus> Of<T>
            where
                T::Status: JsonSchema,
            {
                pub const STATUS: MakeSchema = Some(SchemaGenerator::subschema_for::<Option<T::Status>>);
            }

            impl<T: CustomResourceExt> Of<T> {
                pub const CRD: Option<fn(MakeRoot)> = Some(|root| {
                    say("kube", &$release);
                    say("plural", &T::api_resource().plural);
                    if let Some(root) = root {
                        let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
                        say("inlined", root(settings.into_generator()).as_value());
                    }
                    let mut crd = T::crd();
                    for version in &mut crd.spec.versions {
                        version.schema = None;
                    }
                    say("crd", &schemars::json_schema!({ "crd": crd }).as_value()["crd"]);
                });
            }
        }
    };
}

macro_rules! probe {
    ($type:ty $(, $core:ident)*) => {
        (
            Of::<$type>::SCHEMA,
            Of::<$type>::ROOT,
            &[$(Kube {
                spec: $core::Of::<$type>::SPEC,
                status: $core::Of::<$type>::STATUS,
                crd: $core::Of::<$type>::CRD,
            }),*],
        )
    };
}

/// The types' own code may print too, so these lines are marked.
fn say(key: &str, value: &dyn std::fmt::Display) {
    println!("\n@crdsmith {key} {value}");
}

fn say_schemas(contract: &str, settings: SchemaSettings, parts: &[(&str, MakeSchema)]) {
    let mut generator = settings.into_generator();
    for (part, make) in parts {
        if let Some(make) = make {
            say(&format!("{contract}.{part}"), make(&mut generator).as_value());
        }
    }
    let definitions = Schema::from(generator.take_definitions(false));
    say(&format!("{contract}.definitions"), definitions.as_value());
    // Nothing else shows which type stands behind each definition's name.
    say(&format!("{contract}.generator"), &format_args!("{generator:?}"));
}

fn main() {
    std::panic::set_hook(Box::new(|panic| {
        say("panic", &panic.to_string().replace('\n', " "));
        std::process::exit(1);
    }));
    let first = std::env::args().nth(1).unwrap().parse().unwrap();
    for step in first..TYPES.len() * 2 {
        say("step", &step);
        let (schema, root, kubes) = TYPES[step / 2];
        let kube = kubes.iter().find(|kube| kube.crd.is_some());
        if step % 2 == 0 {
            let parts: &[_] = match kube {
                Some(kube) if schema.is_none() => &[("spec", kube.spec), ("status", kube.status)],
                _ => &[("root", schema)],
            };
            say_schemas("deserialize", SchemaSettings::draft2020_12().for_deserialize(), parts);
            say_schemas("serialize", SchemaSettings::draft2020_12().for_serialize(), parts);
        } else if let Some(Kube { crd: Some(say_crd), .. }) = kube {
            say_crd(root);
        }
    }
    say("end", &"");
}
