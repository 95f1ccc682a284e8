//! Accepting one finding, and no other.

use spirkit_interp::{Acceptance, Baseline, CheckOptions, Kind, Record, Report};

use crate::checking::{check_with, kinds};
use crate::wgsl;

/// Two races and an unset value, on lines 2, 3 and 4 unless something stands before them.
fn check(before: &str, comment: &str, accepted: &[Acceptance]) -> Report {
    let body = format!("{before}\nout[0] = i; {comment}\nout[1] = i;\nout[2 + i] = tile[i];\n");
    let options = CheckOptions { accepted: accepted.into(), ..CheckOptions::default() };
    check_with(&wgsl("var<workgroup> tile: array<u32, 4>;", 4, &body), 1, options)
}

#[test]
fn a_comment_accepts_its_own_kinds_on_its_own_line() {
    assert_eq!(kinds(&check("", "", &[])), [Kind::DataRace, Kind::DataRace, Kind::Uninitialized]);
    let report = check("", "// spirkit: allow hang, data-race (any value will do)", &[]);
    assert_eq!(kinds(&report), [Kind::DataRace, Kind::Uninitialized]);
    assert!(report.summary().ends_with(": 2 errors, with 1 finding accepted"));
    assert_eq!(check("", "// spirkit: allow uninitialized", &[]).findings.len(), 3);
}

#[test]
fn a_line_is_accepted_by_the_end_of_its_path() {
    let remaining = |flag: &str| kinds(&check("", "", &[flag.parse().unwrap()]));
    assert_eq!(remaining("data-race@shaders/test.wgsl:3"), [Kind::DataRace, Kind::Uninitialized]);
    assert_eq!(remaining("uninitialized@test.wgsl:4"), [Kind::DataRace, Kind::DataRace]);
    assert_eq!(remaining("data-race@st.wgsl:3").len(), 3);
    assert!("data-race@test.wgsl".parse::<Acceptance>().is_err());
}

#[test]
fn what_a_run_found_stays_accepted_when_lines_move() {
    let mut record = Record::default();
    record.add(&check("", "", &[]));
    let baseline: Vec<_> = record.baseline.to_json().parse::<Baseline>().unwrap().0.into_iter().collect();
    assert!(check("\n\n", "", &baseline).summary().ends_with(": nothing new, with 3 findings accepted"));
    // A new line that races with an old one is a new finding.
    assert_eq!(kinds(&check("\nif i == 3 { _ = out[1]; }", "", &baseline)), [Kind::DataRace]);
}

#[test]
fn an_accepted_finding_hides_nothing() {
    let module = wgsl("var<workgroup> at: u32;", 4, "\nout[at] = i; // spirkit: allow uninitialized\n");
    assert_eq!(kinds(&check_with(&module, 1, CheckOptions::default())), [Kind::DataRace]);
}
