//! Invocations and workgroups that wait for each other, under the checker's own schedule.

use spirkit_interp::{CheckOptions, Checker, Schedule};
use spirkit_runtime::{Cancel, Dispatch, Pool};

use crate::{buffers, output, prepared, wgsl};

const CONTRARY: Schedule = Schedule { is_contrary: true, shuffle: None };

/// The findings and the output, which must be the same on one thread and on four.
fn check(size: u32, groups: u32, body: &str, schedule: Schedule) -> (Vec<String>, Vec<u32>) {
    let (shader, kernel) = prepared(&wgsl("var<workgroup> seen: u32;", size, body), 8);
    let checker = Checker::new(shader, kernel, CheckOptions { schedule, ..CheckOptions::default() }).unwrap();
    let [one, four] = [1, 4].map(|threads| {
        let (bindings, cancel, pool) = (buffers(64), Cancel::default(), &Pool::new(threads));
        let report = checker.check(&Dispatch { pool, ..Dispatch::new([groups, 1, 1], &bindings, &cancel) }).unwrap();
        (report.findings.iter().map(|finding| finding.diagnostic().to_string()).collect(), output(&bindings))
    });
    assert_eq!(one, four);
    one
}

#[test]
fn workgroups_that_meet_all_run_and_are_told_so() {
    let by_one = "if i == 0 { atomicAdd(&flags[0], 1); while atomicLoad(&flags[0]) < 5 {} } workgroupBarrier();";
    let by_all = "if i == 0 { atomicAdd(&flags[0], 1); }
        loop { if i == 0 { seen = atomicLoad(&flags[0]); } if workgroupUniformLoad(&seen) == 5 { break; } }";
    for meeting in [by_one, by_all] {
        let body = format!("{meeting} let lanes = subgroupAdd(1u); if i == 0 {{ out[group] = lanes; }}");
        let (findings, out) = check(72, 5, &body, Schedule::default());
        assert_eq!(
            findings,
            ["error[forward-progress]: this loop waits for a workgroup that has not started (4 times)"]
        );
        assert_eq!(out[..6], [8, 8, 8, 8, 8, 0]);
    }
}

#[test]
fn a_lock_within_a_subgroup_is_passed_on_and_its_race_is_seen() {
    let body = "while atomicExchange(&flags[0], 1) != 0 {} out[0] += 5; atomicStore(&flags[0], 0);";
    let (findings, out) = check(4, 3, body, Schedule::default());
    assert_eq!(out[0], 60);
    assert_eq!(findings.len(), 2, "{findings:?}");
    assert!(findings[0].starts_with("error[data-race]") && findings[1].contains("of its own subgroup"), "{findings:?}");
}

#[test]
fn waiting_for_a_lower_id_needs_progress_but_waiting_for_a_lower_ticket_does_not() {
    let chain = |me| {
        format!("let me = {me}; if me > 0 {{ while atomicLoad(&flags[me]) == 0 {{}} }} atomicStore(&flags[me + 1], 1);")
    };
    assert_eq!(check(1, 9, &chain("group"), Schedule::default()).0, [""; 0]);
    assert!(check(1, 9, &chain("group"), CONTRARY).0[0].starts_with("error[forward-progress]"));
    for schedule in [CONTRARY, Schedule { is_contrary: true, shuffle: Some(1) }] {
        assert_eq!(check(1, 9, &chain("atomicAdd(&flags[0], 1)"), schedule).0, [""; 0]);
    }
}

#[test]
fn a_loop_that_comes_back_to_its_state_is_a_hang_at_once() {
    for body in ["while atomicLoad(&flags[0]) == 0 {}", "var at = i; while out[at] == 0 { at = (at + 1) % 48; }"] {
        assert_eq!(check(4, 3, body, Schedule::default()).0, ["error[hang]: this loop never ends"]);
    }
    // One that gives up by itself is none.
    let body = "for (var tries = 0; tries < 2000 && atomicLoad(&flags[0]) == 0; tries++) {}";
    assert_eq!(check(4, 3, body, Schedule::default()).0, [""; 0]);
}

#[test]
fn a_contrary_schedule_runs_the_other_arm_first() {
    let body = "if i == 0 { if atomicLoad(&flags[0]) == 1 { out[1] = out[0]; } } else { out[0] = 42; atomicStore(&flags[0], 1); }";
    assert_eq!(check(2, 1, body, Schedule::default()).0, [""; 0]);
    assert!(check(2, 1, body, CONTRARY).0[0].starts_with("error[data-race]"));
}

#[test]
fn a_shuffled_schedule_switches_workgroups_between_atomics() {
    let body = "atomicAdd(&flags[0], 1); out[group] = atomicSub(&flags[0], 1);";
    assert_eq!(check(1, 16, body, Schedule::default()).1[..16], [1; 16]);
    assert!(check(1, 16, body, Schedule { is_contrary: false, shuffle: Some(0) }).1.iter().any(|&inside| inside > 1));
}
