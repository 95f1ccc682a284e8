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
    // Nothing uses the value, so it is no error.
    assert!(String::from_utf8_lossy(&check("0.0=zeros:0").stderr).contains("warning[discarded-read]"));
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
        let path = own(file);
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

fn own(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/peers/checker").join(name)
}

/// Each file under `verdicts` has lines of `CHECK: FLAGS => FINDINGS`, and may have one of `SAYS: TEXT` for all of them.
#[test]
fn each_shader_gets_its_verdict() {
    for path in std::fs::read_dir(own("verdicts")).unwrap().map(|entry| entry.unwrap().path()) {
        let text = std::fs::read_to_string(&path).unwrap();
        let directives =
            |word: &'static str| text.lines().filter_map(move |line| Some(line.split_once(word)?.1.trim()));
        assert_ne!(directives("CHECK:").count(), 0, "{}", path.display());
        for (flags, expected) in directives("CHECK:").map(|line| line.split_once("=>").unwrap()) {
            let output = spirkit("check", &path, &flags.split_whitespace().chain(["--json"]).collect::<Vec<_>>());
            let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
            let json: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
            let heading =
                |it: &Value| format!("{}[{}]", it["severity"].as_str().unwrap(), it["code"].as_str().unwrap_or(""));
            let found: Vec<String> = json["findings"].as_array().unwrap().iter().map(heading).collect();
            let what = format!("{} {flags}: {said}", path.display());
            assert_eq!(found.join(" "), expected.trim(), "{what}");
            assert_eq!(output.status.success(), !expected.contains("error"), "{what}");
            assert!(json["checked"]["complete"] == true && directives("SAYS:").all(|it| said.contains(it)), "{what}");
        }
    }
}

#[test]
fn an_image_must_have_its_declared_format() {
    let output = spirkit("test", &own("image-format.amber"), &["--check"]);
    let message = "`canvas` is declared as rgba32f, but its view has the format R8G8B8A8_UNORM";
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(message), "{output:?}");
}

#[test]
fn coverage_is_written_for_scripts_and_for_programs() {
    let (script, program) = (own("image-format.amber"), env!("CARGO_BIN_EXE_spirkit"));
    let through_driver = ["exec", "--check", "--coverage", "-", "--", program, "test", "--device", "vulkan"];
    for args in [&["test", "--check", "--coverage", "-"][..], &through_driver] {
        let output = Command::new(program).args(args).arg(&script).output().unwrap();
        assert!(
            String::from_utf8_lossy(&output.stdout).contains("image-format.amber\nDA:7,1\nLF:1\nLH:1\n"),
            "{output:?}"
        );
    }
}

/// On one thread, since the order of racing workgroups decides which of them a finding names.
#[test]
fn the_screen_changes_no_finding_in_any_corpus() {
    // A hang would only wait for its limit twice. `interp`'s tests have a screened one.
    let bugs = std::fs::read_dir(shared("bugs")).unwrap().map(|entry| entry.unwrap().path());
    let is_hang = |name: &str| name.starts_with("hang-") && name.ends_with(".bug.amber");
    let ends = |name: &str| name.ends_with(".amber") && !is_hang(name);
    let bugs: BTreeSet<PathBuf> = bugs.filter(|path| ends(&path.file_name().unwrap().to_string_lossy())).collect();
    let [interpreted, screened] = ["never", "deep"].map(|choice| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_spirkit"));
        command
            .arg("test")
            .arg(shared("amber"))
            .args(&bugs)
            .args(["screened-resources.amber", "screened-draw.amber"].map(own));
        let command = command.args(["--check", "--threads", "1", "--sarif", "-"]).env("SPIRKIT_SCREEN", choice);
        let output = command.output().unwrap();
        let sarif: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
        // Replaying only some workgroups changes the counts, and which invocations are named.
        let fault = |result: &Value| format!("{} {}", result["ruleId"], result["locations"][0]["physicalLocation"]);
        let results = sarif["runs"][0]["results"].as_array().unwrap();
        // What a racy shader computes depends on the engine.
        let file = |result: &Value| result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].clone();
        let racy: Vec<Value> = results.iter().filter(|result| result["ruleId"] == "data-race").map(file).collect();
        let is_finding = |result: &Value| result["ruleId"].as_str().is_some_and(|rule| rule != "expectation");
        let is_defined = |result: &&Value| is_finding(result) || !racy.contains(&file(result));
        results.iter().filter(is_defined).map(fault).collect::<BTreeSet<_>>()
    });
    assert!(interpreted.len() > 40);
    assert_eq!(screened.symmetric_difference(&interpreted).next(), None);
}
