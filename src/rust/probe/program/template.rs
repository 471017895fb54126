// The fixed part of the probe. crdsmith appends a `kube!` line for each kube-core that the package
// links, and `TYPES`. Each type takes two steps: its schemas, then its CRD. The argument is the step
// to start at, so that crdsmith can go on after one that ends the process.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema, SchemaGenerator};

type MakeSchema = Option<fn(&mut SchemaGenerator) -> Schema>;

/// An inherent constant hides the trait's where its bounds hold, which tells what a type
/// implements without requiring anything of it.
trait Absent {
    const SCHEMA: MakeSchema = None;
    const SPEC: MakeSchema = None;
    const STATUS: MakeSchema = None;
    const CRD: Option<fn()> = None;
}

impl<T> Absent for T {}

struct Of<T>(T);

impl<T: JsonSchema> Of<T> {
    const SCHEMA: MakeSchema = Some(SchemaGenerator::subschema_for::<T>);
}

struct Kube {
    spec: MakeSchema,
    status: MakeSchema,
    crd: Option<fn()>,
}

macro_rules! kube {
    ($core:ident) => {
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
                pub const CRD: Option<fn()> = Some(|| {
                    say("plural", &T::api_resource().plural);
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
        let (schema, kubes) = TYPES[step / 2];
        let kube = kubes.iter().find(|kube| kube.crd.is_some());
        if step % 2 == 0 {
            let parts: &[_] = match kube {
                Some(kube) if schema.is_none() => &[("spec", kube.spec), ("status", kube.status)],
                _ => &[("root", schema)],
            };
            say_schemas("deserialize", SchemaSettings::draft2020_12().for_deserialize(), parts);
            say_schemas("serialize", SchemaSettings::draft2020_12().for_serialize(), parts);
        } else if let Some(Kube { crd: Some(say_crd), .. }) = kube {
            say_crd();
        }
    }
    say("end", &"");
}
