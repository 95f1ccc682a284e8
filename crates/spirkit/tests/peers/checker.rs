//! The checker on real shaders: it finds the faults that they have, and no others.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

/// Each script of the conformance suite with an error under the checker, by the end of its path.
const FAULTY: &[(&str, &[&str])] = &[
    // It reads the payload whether or not it has seen the flag.
    ("data-race", &["permuted_index/release_acquire_atomic_payload"]),
    // Fifteen workgroups index arrays of four.
    ("out-of-bounds", &["signed_op/uint_umulextended"]),
    // They write to samples that do not exist, on purpose.
    (
        "out-of-bounds",
        &[
            "invalidsampleindex/sample_count_4",
            "invalidsampleindex/sample_count_8",
            "invalidsampleindex/sample_count_16",
            "invalidsampleindex/sample_count_32",
            "invalidsampleindex/sample_count_64",
        ],
    ),
];

fn shared(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared").join(path)
}

fn spirkit(command: &str, input: &Path, flags: &[&str]) -> Output {
    Command::new(env!("CARGO_BIN_EXE_spirkit")).arg(command).arg(input).args(flags).output().unwrap()
}

/// The kind and the file of each error that the checker finds in some scripts.
fn errors(scripts: &Path) -> BTreeSet<(String, String)> {
    let output = spirkit("test", scripts, &["--check", "--sarif", "-"]);
    let sarif: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let results = sarif["runs"][0]["results"].as_array().unwrap().iter();
    let errors = results.filter(|result| result["level"] == "error" && result["ruleId"] != "expectation");
    let error = |result: &Value| {
        let file = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].as_str().unwrap();
        let parts: Vec<&str> = file.trim_end_matches(".amber").rsplit('/').collect();
        (result["ruleId"].as_str().unwrap_or("none").to_owned(), format!("{}/{}", parts[1], parts[0]))
    };
    errors.map(error).collect()
}

#[test]
fn every_error_in_the_conformance_suite_is_a_known_fault() {
    let known =
        FAULTY.iter().flat_map(|(kind, scripts)| scripts.iter().map(|script| (kind.to_string(), script.to_string())));
    assert_eq!(errors(&shared("amber")), known.collect());
}

#[test]
fn a_clamped_load_from_an_empty_buffer_is_out_of_bounds() {
    let check = |input| spirkit("check", &shared("samples/clamped-load.txt"), &["--in", input]);
    assert!(check("0.0=zeros:1").status.success());
    assert!(String::from_utf8_lossy(&check("0.0=zeros:0").stderr).contains("error[out-of-bounds]"));
}

/// Kernels of ours in GLSL, which have their fault only where `BUG` is defined.
#[test]
fn each_pair_differs_by_one_kind_of_finding() {
    let pairs = [
        ("last-block.comp", "data-race", "--groups 6 --in values=iota:192 --in partial=zeros:6 --in tickets=0"),
        ("look-back.comp", "data-race", "--groups 40 --in tiles=zeros:40 --in result=zeros:1280 --in next=0"),
        ("locked.comp", "data-race", "--groups 9 --in lock=0"),
        ("image-flip.comp", "data-race", "--in picture=random:8x8"),
        ("staged-tile.comp", "data-race", "--in source=random:256 --in product=zeros:256"),
    ];
    for (file, kind, flags) in pairs {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/peers/checker").join(file);
        let kinds = |define| {
            let flags: Vec<&str> = flags.split(' ').chain(["--json", "-D", define]).collect();
            let output = spirkit("check", &path, &flags);
            let json: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
            let findings = json["findings"].as_array().unwrap().iter().filter(|finding| finding["severity"] != "note");
            findings.map(|finding| finding["code"].as_str().unwrap().to_owned()).collect::<BTreeSet<_>>()
        };
        assert_eq!([kinds("FIXED"), kinds("BUG")], [BTreeSet::new(), [kind.to_owned()].into()], "{file}");
    }
}
