//! `make bench`: the release binary beside the real peers, on the same work, in one run.
//!
//! Arguments name the parts to run; without any, all run.

mod cluster;
mod diff;
mod generate;
mod list;
mod measure;
mod migrate;
mod operator;
mod peer;
mod rehearse;
#[path = "../../tests/e2e/server.rs"]
mod server;
#[path = "../../tests/support/mod.rs"]
mod support;
mod validate;
mod webhook;

fn main() {
    if let Ok(task) = std::env::var(operator::TASK) {
        return operator::act(&task);
    }
    let parts: [(&str, fn()); _] = [
        ("generate", generate::run),
        ("diff", diff::run),
        ("validate", validate::run),
        ("migrate", migrate::run),
        ("list", list::run),
        ("cluster", cluster::run),
        ("operator", operator::run),
        ("rehearse", rehearse::run),
        ("webhook", webhook::run),
    ];
    let chosen: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    for name in &chosen {
        assert!(parts.iter().any(|(part, _)| part == name), "there is no part `{name}`");
    }
    measure::print_heading();
    for (name, run) in parts {
        if chosen.is_empty() || chosen.iter().any(|chosen| chosen == name) {
            run();
        }
    }
}
