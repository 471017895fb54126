//! `migrate cluster`, `migrate contract` and `migrate restore`.

mod backups;
pub mod fleet;
mod interruptions;
mod moves;
mod refusals;
mod restore;
mod scale;
mod shapes;

use crate::support::{files_under, repository};

#[test]
fn every_rule_is_provoked_by_a_test() {
    let read = |path| std::fs::read_to_string(path).unwrap();
    let tests: String =
        files_under(&repository("tests/e2e/cluster")).into_iter().map(read).collect();
    let records = read(repository("src/migrate/cluster_rules.rs"));
    let ids: Vec<_> =
        records.lines().filter_map(|line| line.split_once(": \"")?.1.split_once("\", ")).collect();
    assert!(ids.len() > 10);
    for (id, _) in ids {
        assert!(tests.contains(&format!(".reports(\"{id}\"")), "no test provokes {id}");
    }
}
