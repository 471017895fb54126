//! Whether the roles that charts render grant what the code's markers and crdsmith-operator ask for.

use anyhow::Result;
use crdsmith_core::finding::{Finding, Level};
use crdsmith_core::model::Crd;

use super::rules::CHART_ROLE_LACKS_RIGHT;
use super::workload::Manifest;
use crate::config::Project;
use crate::generate::from_markers;

/// `manifests` are those of all charts, which may share the roles out.
pub fn check(project: &Project, crds: &[Crd], manifests: &[&Manifest]) -> Result<Vec<Finding>> {
    let of_kinds = |kinds: [&str; 2]| -> Vec<&Manifest> {
        manifests.iter().copied().filter(|it| kinds.contains(&it.kind())).collect()
    };
    let (roles, bindings) =
        (of_kinds(["ClusterRole", "Role"]), of_kinds(["ClusterRoleBinding", "RoleBinding"]));
    if roles.is_empty() {
        return Ok(Vec::new());
    }
    let binds = |binding: &Manifest, role: &Manifest| {
        let bound = &binding.value["roleRef"];
        bound["kind"] == role.kind() && bound["name"] == role.name()
    };
    // The rules of an aggregated role are those of the roles that it selects.
    let is_aggregating = roles.iter().any(|role| role.value["aggregationRule"].is_object());
    // A role that nothing binds is for the operator's users, such as an editor's.
    let counts = |role: &&&Manifest| {
        bindings.is_empty() || is_aggregating || bindings.iter().any(|it| binds(it, role))
    };
    let rules = roles.iter().filter(counts).filter_map(|role| role.value["rules"].as_array());
    let rules: Vec<_> = rules.flatten().collect();
    let foreign = bindings.iter().find(|binding| !roles.iter().any(|role| binds(binding, role)));
    let finding = |missing: from_markers::Ungranted| {
        let message = format!("no role that the charts render grants {}", missing.right);
        let help = "add the rule to the chart's role, and bind that; if a value switches it on, set that in the \
                    chart's `values` in the config";
        let finding = Finding::new(&CHART_ROLE_LACKS_RIGHT, message).help(help);
        let finding = finding.file(missing.file).line(missing.line);
        match foreign {
            Some(binding) => finding
                .level(Level::Warning)
                .detail(format!("{binding} binds a role from elsewhere, which may grant it")),
            None => finding,
        }
    };
    Ok(from_markers::ungranted(project, crds, &rules)?.into_iter().map(finding).collect())
}
