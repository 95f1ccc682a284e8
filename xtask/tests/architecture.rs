//! The table of crates in `ARCHITECTURE.md` is the rule: no crate depends, even through others, on one that its
//! "Must not know" names. A crate's tests may use anything.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::Command;

use serde_json::Value;

/// For each crate, some others. Names have no `spirkit-` before them.
type Relation = BTreeMap<String, BTreeSet<String>>;

const ARCHITECTURE: &str = include_str!("../../ARCHITECTURE.md");

#[test]
fn the_table_names_exactly_the_crates_that_exist() {
    let (forbidden, dependencies) = (forbidden(), dependencies());
    assert_eq!(forbidden.keys().collect::<Vec<_>>(), dependencies.keys().collect::<Vec<_>>());
    for name in forbidden.values().flatten() {
        assert!(dependencies.contains_key(name), "`{name}` is no crate");
    }
}

#[test]
fn no_crate_depends_on_one_that_it_must_not_know() {
    let dependencies = dependencies();
    for (name, forbidden) in forbidden() {
        let known = reachable(&dependencies, &name);
        let wrong: Vec<_> = known.intersection(&forbidden).collect();
        assert!(wrong.is_empty(), "`{name}` must not know {wrong:?}");
    }
}

/// From rows such as ``| `jit` | its job | Vulkan (`driver`, `gpu`) |``.
fn forbidden() -> Relation {
    let quoted = |cell: &str| cell.split('`').skip(1).step_by(2).map(String::from).collect();
    let table = ARCHITECTURE.lines().skip_while(|line| !line.starts_with("| Crate |")).skip(2);
    let mut forbidden = Relation::new();
    for row in table.take_while(|line| line.starts_with('|')) {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        forbidden.insert(cells[1].trim_matches('`').into(), quoted(cells[3]));
    }
    forbidden
}

/// The direct dependencies of each package under `crates` on the others, optional ones included.
fn dependencies() -> Relation {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let output = Command::new(env!("CARGO")).args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let folder = Path::new(metadata["workspace_root"].as_str().unwrap()).join("crates");
    let is_ours = |path: &Value| path.as_str().is_some_and(|path| Path::new(path).starts_with(&folder));
    let name = |package: &Value| package["name"].as_str().unwrap().trim_start_matches("spirkit-").to_string();

    let mut dependencies = Relation::new();
    for package in metadata["packages"].as_array().unwrap() {
        if is_ours(&package["manifest_path"]) {
            let all = package["dependencies"].as_array().unwrap().iter();
            let ours = all.filter(|dependency| is_ours(&dependency["path"]) && dependency["kind"] != "dev");
            dependencies.insert(name(package), ours.map(name).collect());
        }
    }
    dependencies
}

fn reachable(dependencies: &Relation, from: &str) -> BTreeSet<String> {
    let mut reached = BTreeSet::new();
    let mut pending: Vec<_> = dependencies[from].iter().collect();
    while let Some(name) = pending.pop() {
        if reached.insert(name.clone()) {
            pending.extend(&dependencies[name]);
        }
    }
    reached
}
