//! The program's source.

use cargo_metadata::Artifact;

use crate::compile::artifact;
use crate::workspace::Request;

const TEMPLATE: &str = include_str!("template.rs");

pub fn kube_name(number: usize) -> String {
    format!("crdsmith_kube_{number}")
}

/// The text, and the line of its first type. Each type, then each function, has a line.
pub fn of(request: &Request, kubes: &[&Artifact], is_inside: bool) -> (String, usize) {
    let (mut text, mut names) = (TEMPLATE.to_owned(), String::new());
    for (number, kube) in kubes.iter().enumerate() {
        text += &format!("kube!({}, {:?});\n", kube_name(number), artifact::version(kube));
        names += &format!(", {}", kube_name(number));
    }
    text += "const TYPES: &[(MakeSchema, MakeRoot, &[Kube])] = &[\n";
    let first_line = text.lines().count() + 1;
    let root = if is_inside { "crate" } else { "::package" };
    let full = |path: &String| format!("{root}::r#{}", path.replace("::", "::r#"));
    text.extend(request.types.iter().map(|path| format!("probe!({}{names}),\n", full(path))));
    text += "]; const FUNCTIONS: &[fn()] = &[";
    for path in request.functions.iter().map(full) {
        text += &format!(
            "|| say_json(\"whole\", crdsmith_json::to_string(&Returned({path}()).crds())),\n"
        );
    }
    (text + "];\n", first_line)
}
