//! The licences of the code by others that is compiled into a release.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use serde_json::Value;

use super::Entry;
use crate::{Result, cargo};

const PREFACE: &str = "spirkit's binaries hold code by others, under the licences below. They also hold Rust's standard
library, which is copyright The Rust Project Developers, under MIT or Apache-2.0.
";

/// How the names of the files with a crate's terms start.
const FILE_NAMES: [&str; 5] = ["LICENSE", "LICENCE", "COPYING", "COPYRIGHT", "NOTICE"];

/// Each text once, under the names of all that it covers.
pub fn text() -> Result<String> {
    let mut covered = BTreeMap::from([(grammar_notice()?, vec!["Khronos's SPIR-V grammar (MIT)".to_owned()])]);
    for package in linked_packages()? {
        let [name, version, license] = ["name", "version", "license"].map(|key| package[key].as_str().unwrap_or("?"));
        for terms in terms(&package)? {
            covered.entry(terms).or_default().push(format!("{name} {version} ({license})"));
        }
    }
    let mut sections: Vec<_> = covered.into_iter().map(|(terms, names)| (names.join("\n"), terms)).collect();
    sections.sort();
    let rule = "=".repeat(80);
    let sections = sections.iter().map(|(names, terms)| format!("\n{rule}\n{names}\n{rule}\n\n{terms}\n"));
    Ok(PREFACE.to_owned() + &sections.collect::<String>())
}

/// The comment at the top of the generated tables, after the line that says how they are made.
fn grammar_notice() -> Result<String> {
    let tables = fs::read_to_string(crate::root().join(crate::grammar::OUTPUT))?;
    let comment = tables.lines().map_while(|line| line.strip_prefix("//")).skip(1);
    Ok(comment.map(str::trim).collect::<Vec<_>>().join("\n").trim().into())
}

/// The metadata of the crates from a registry whose code is in the command or the Python module.
fn linked_packages() -> Result<Vec<Value>> {
    let tree = cargo(&["tree", "--package=spirkit-python", "--edges=normal,no-proc-macro", "--prefix=none"])?;
    let linked: BTreeSet<_> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    let is_linked = |package: &&Value| {
        let [name, version] = ["name", "version"].map(|key| package[key].as_str().unwrap_or_default());
        linked.contains(format!("{name} v{version}").as_str())
    };
    let metadata: Value =
        serde_json::from_str(&cargo(&["metadata", "--format-version=1", "--filter-platform=host-tuple"])?)?;
    Ok(metadata["packages"].as_array().ok_or("Cargo lists no packages")?.iter().filter(is_linked).cloned().collect())
}

/// A crate's own files, or for one that ships none, what its manifest says.
fn terms(package: &Value) -> Result<Vec<String>> {
    let manifest = Path::new(package["manifest_path"].as_str().ok_or("a package has no manifest")?);
    let mut files = Entry::files_in(manifest.parent().unwrap_or(manifest))?;
    files.retain(|file| FILE_NAMES.iter().any(|start| file.path.to_uppercase().starts_with(start)));
    if !files.is_empty() {
        return Ok(files.iter().map(|file| String::from_utf8_lossy(&file.bytes).trim_end().into()).collect());
    }
    let license = package["license"].as_str().ok_or_else(|| format!("{} states no licence", package["name"]))?;
    let authors = package["authors"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let credits: String = authors.map(|author| format!("\nAuthor: {author}")).collect();
    Ok(vec![format!(
        "The crate has no licence file. Its manifest gives {license}, whose text is in this file.{credits}"
    )])
}
