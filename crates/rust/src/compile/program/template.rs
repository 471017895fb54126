// The fixed part of the probe. crdsmith appends a `kube!` line for each kube-core that the package
// links, `TYPES` and `FUNCTIONS`. Each type takes two steps: its schemas, then its CRD. Each function
// takes one. The argument is the step to start at, so that crdsmith can go on after one that ends
// the process. This may be compiled as a module of the user's crate, in its edition.

#[cfg(crdsmith_schemas)]
use crdsmith_schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings};

#[cfg(not(crdsmith_schemas))]
use std::convert::{Infallible as Schema, Infallible as SchemaGenerator};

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

#[cfg(crdsmith_schemas)]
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
            #[cfg(crdsmith_schemas)]
            use ::$core::object::{HasSpec, HasStatus};

            pub struct Of<T>(T);

            #[cfg(crdsmith_schemas)]
            impl<T: HasSpec> Of<T>
            where
                T::Spec: JsonSchema,
            {
                pub const SPEC: MakeSchema = Some(SchemaGenerator::subschema_for::<T::Spec>);
            }

            #[cfg(crdsmith_schemas)]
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
                    #[cfg(crdsmith_schemas)]
                    if let Some(root) = root {
                        let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true);
                        say("inlined", root(settings.into_generator()).as_value());
                    }
                    let mut crd = T::crd();
                    #[cfg(crdsmith_old_schemars)]
                    say_json("whole", crdsmith_json::to_string(&crd));
                    for version in &mut crd.spec.versions {
                        version.schema = None;
                    }
                    say_json("crd", crdsmith_json::to_string(&crd));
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

fn say_json(key: &str, text: crdsmith_json::Result<String>) {
    say(key, &text.unwrap());
}

/// What a function returned. As above, the inherent method hides the trait's.
struct Returned<T>(T);

impl<T, E: std::fmt::Debug> Returned<std::result::Result<T, E>> {
    fn crds(self) -> T {
        self.0.unwrap_or_else(|error| fail(&format!("{:?}", error)))
    }
}

trait Infallibly<T> {
    fn crds(self) -> T;
}

impl<T> Infallibly<T> for Returned<T> {
    fn crds(self) -> T {
        self.0
    }
}

fn fail(cause: &str) -> ! {
    say("panic", &cause.replace('\n', " "));
    std::process::exit(1)
}

#[cfg(crdsmith_schemas)]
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

pub fn main() {
    std::panic::set_hook(Box::new(|panic| fail(&panic.to_string())));
    let first = std::env::args().nth(1).unwrap().parse().unwrap();
    for step in first..TYPES.len() * 2 + FUNCTIONS.len() {
        say("step", &step);
        if step >= TYPES.len() * 2 {
            FUNCTIONS[step - TYPES.len() * 2]();
            continue;
        }
        let (schema, root, kubes) = TYPES[step / 2];
        let kube = kubes.iter().find(|kube| kube.crd.is_some());
        #[cfg(crdsmith_schemas)]
        // A run starts at a type's CRD only if its schemas failed. They may rely on kube's inlining.
        if step % 2 == 0 || (step == first && kube.is_some()) {
            let parts: &[_] = match kube {
                Some(kube) if schema.is_none() => &[("spec", kube.spec), ("status", kube.status)],
                _ => &[("root", schema)],
            };
            let settings = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = step % 2 == 1);
            say_schemas("deserialize", settings.clone().for_deserialize(), parts);
            say_schemas("serialize", settings.for_serialize(), parts);
        }
        if let (1, Some(Kube { crd: Some(say_crd), .. })) = (step % 2, kube) {
            say_crd(root);
        }
    }
    say("end", &"");
}
