use std::time::Duration;

use spirkit_interp::{CheckOptions, Checker, Clamps, Kind, Level, Report};
use spirkit_runtime::{Cancel, Dispatch};
use spirkit_spirv::Module;

use crate::{buffers, prepared, wgsl};

pub fn check_with(module: &Module, groups: u32, options: CheckOptions) -> Report {
    let (shader, kernel) = prepared(module, 8);
    let checker = Checker::new(shader, kernel, options).unwrap();
    checker.check(&Dispatch::new([groups, 1, 1], &buffers(64), &Cancel::default())).unwrap()
}

pub fn kinds(report: &Report) -> Vec<Kind> {
    report.findings.iter().map(|finding| finding.kind).collect()
}

/// The messages for two workgroups of 16, which have a `tile` of 16 words.
fn messages(body: &str) -> Vec<String> {
    let report = check_with(&wgsl("var<workgroup> tile: array<u32, 16>;", 16, body), 2, CheckOptions::default());
    report.findings.iter().map(|finding| finding.diagnostic().to_string()).collect()
}

#[track_caller]
fn finds(body: &str, message: &str) {
    let messages = messages(body);
    assert!(messages.len() == 1 && messages[0].contains(message), "{messages:#?}");
}

#[track_caller]
fn passes(body: &str) {
    assert_eq!(messages(body), [""; 0]);
}

#[test]
fn a_fault_is_reported_once_with_its_count() {
    finds(
        "out[group * 16 + i + 40] = i;",
        "write of `out[64]` is out of bounds: `out` has 64 elements in the 256 bytes bound (8 times)",
    );
    finds("var grid: array<array<u32, 2>, 9>; grid[1][i / 4] = 1;", "`grid[1]` has 2 elements (16 times)");
}

#[test]
fn a_missing_barrier_is_a_race_and_nothing_else() {
    finds("tile[i] = i; out[group * 16 + i] = tile[15 - i];", "error[data-race]: read of `tile[15]`");
    passes("tile[i] = i; workgroupBarrier(); out[group * 16 + i] = tile[15 - i];");
}

#[test]
fn a_barrier_orders_only_its_own_memory_and_workgroup() {
    let swap = |barrier| format!("let at = group * 16 + i; let seen = out[at ^ 1]; {barrier}; out[at] = seen + at;");
    finds(&swap("workgroupBarrier()"), "error[data-race]");
    passes(&swap("storageBarrier()"));
    finds("let at = group * 16 + i; out[at] = 1; storageBarrier(); out[32 + at] = out[at ^ 16];", "error[data-race]");
}

#[test]
fn a_write_races_with_any_of_many_readers() {
    for writer in [0, 7, 15] {
        let body = format!(
            "if i == 0 {{ tile[0] = 1; }} workgroupBarrier(); let seen = tile[0]; if i == {writer} {{ tile[0] = seen + 1; }}"
        );
        finds(&body, "races with another invocation's read");
    }
}

#[test]
fn a_subgroup_barrier_reaches_only_the_subgroup() {
    let exchange = |flip| format!("tile[i] = i; subgroupBarrier(); out[group * 16 + i] = tile[i ^ {flip}];");
    passes(&exchange(7));
    finds(&exchange(8), "error[data-race]");
}

#[test]
fn writes_of_one_value_are_only_a_warning() {
    finds("out[0] = 1;", "warning[same-value-race]");
    finds("out[0] = i / 2;", "error[data-race]");
    passes("atomicAdd(&flags[0], i);");
}

#[test]
fn an_undefined_value_counts_only_where_it_decides_something() {
    finds("out[group * 16 + i] = tile[i] + 1;", "`tile[0]` was never set, and a value from it is written to `out[0]`");
    finds("if tile[i] > 3 { return; }", "decides a branch");
    finds("_ = out[tile[i] & 7];", "chooses the address");
    finds(
        "tile[i] = 1u << (i + 17); workgroupBarrier(); out[group * 16 + i] = tile[15 - i];",
        "a shift of a 32-bit integer by 32",
    );
    passes("out[group * 16 + i] = select(tile[i], 5, i < 16);");
    passes(
        "tile[i] = insertBits(tile[i], i, 0, 16); tile[i] = (tile[i] & 0xffff) | (i << 16); out[group * 16 + i] = tile[i];",
    );
    passes("var x = tile[i]; if i > 3 { x = 1; out[group * 16 + i] = subgroupAdd(x); }");
    finds(
        "var x = tile[i]; if i > 0 { x = 1; } let sum = subgroupAdd(x); if i == 7 { out[group] = sum; }",
        "`tile[0]`",
    );
}

#[test]
fn undefined_behaviour_counts_where_it_happens() {
    finds("_ = 7 / i;", "integer division of 7 by zero (2 times)");
    passes("if i > 0 { _ = 7 / i; }");
}

#[test]
fn a_barrier_must_be_reached_by_all_in_the_same_iteration() {
    finds("if i == 5 { return; } workgroupBarrier(); workgroupBarrier();", "only 15 of the 16 invocations");
    let alternating = wgsl("", 128, "for (var k = 0u; k < 2; k++) { if k == i / 64 { workgroupBarrier(); } }");
    assert_eq!(kinds(&check_with(&alternating, 1, CheckOptions::default())), [Kind::DivergentBarrier]);
}

#[test]
fn a_workgroup_has_a_time_limit() {
    let options = CheckOptions { workgroup_time_limit: Some(Duration::from_millis(1)), ..CheckOptions::default() };
    let report = check_with(&wgsl("", 1, "var n = 1u; while out[0] != n { n += 2; }"), 1000, options);
    assert!(report.stopped && report.has_errors());
    assert_eq!(kinds(&report), [Kind::Hang]);
}

#[test]
fn levels_choose_what_is_looked_for() {
    let module = wgsl("", 4, "out[0] = bitcast<u32>(tanh(f32(i) * 20) / f32(i) + 1);");
    let mut options = CheckOptions::default();
    assert_eq!(kinds(&check_with(&module, 1, options.clone())), [Kind::DataRace]);
    for (kind, level) in
        [(Kind::DataRace, Level::Off), (Kind::NonFinite, Level::Warning), (Kind::Imprecise, Level::Warning)]
    {
        options.levels.set(kind, level);
    }
    let report = check_with(&module, 1, options);
    assert_eq!(kinds(&report), [Kind::Imprecise, Kind::NonFinite]);
    assert!(report.findings[1].diagnostic().message.contains("`FDiv` of 0.0, 0.0 gives NaN"));
    assert!(!report.has_errors() && report.summary().ends_with("non-finite, imprecise: 2 warnings"));
}

/// The errors of two workgroups of 16, with one kind turned down to each lesser level.
#[track_caller]
fn errors_despite(lesser: Kind, body: &str, expected: Kind) {
    let module = wgsl("var<workgroup> tile: array<u32, 16>;", 16, body);
    for level in [Level::Warning, Level::Off] {
        let mut options = CheckOptions::default();
        options.levels.set(lesser, level);
        let report = check_with(&module, 2, options);
        let errors: Vec<_> = report.findings.iter().filter(|it| it.is_error()).map(|it| it.kind).collect();
        assert_eq!(errors, [expected], "{level:?}");
    }
}

#[test]
fn nothing_less_than_an_error_hides_a_finding() {
    use Kind::*;
    errors_despite(Uninitialized, "out[tile[i]] = i;", DataRace);
    errors_despite(Uninitialized, "out[0] = tile[i] + i;", DataRace);
    errors_despite(Uninitialized, "out[tile[i] + 64] = i;", OutOfBounds);
    errors_despite(Uninitialized, "_ = 7 / tile[i];", UndefinedResult);
    errors_despite(Uninitialized, "out[group * 16 + i] = 1u << (tile[i] + 32);", UndefinedResult);
    errors_despite(Uninitialized, "out[group * 16 + i] = tile[i] + (1u << (i + 32));", UndefinedResult);
    errors_despite(UndefinedResult, "out[group * 16 + i] = (1u << (i + 32)) + tile[i];", Uninitialized);
    errors_despite(OutOfBounds, "var grid: array<array<u32, 2>, 9>; out[0] = i + grid[0][i];", DataRace);
    errors_despite(SameValueRace, "tile[0] = 1; if i == 15 { tile[0] = 2; }", DataRace);
    let diverging = "tile[i] = i; if i < 8 { workgroupBarrier(); out[group * 16 + i] = tile[15 - i]; }";
    errors_despite(DivergentBarrier, diverging, DataRace);
}

#[test]
fn a_dispatch_that_was_stopped_never_passes() {
    let mut options = CheckOptions { workgroup_time_limit: Some(Duration::from_millis(20)), ..CheckOptions::default() };
    options.levels.set(Kind::Hang, Level::Warning);
    let report = check_with(&wgsl("", 1, "while out[0] == 0 {}"), 1, options);
    assert!(report.has_errors() && report.summary().ends_with("the run was stopped before its end"));
}

#[test]
fn an_empty_dispatch_is_not_called_clean() {
    let report = check_with(&wgsl("", 1, "out[0] = 1;"), 0, CheckOptions::default());
    assert!(report.summary().ends_with(": nothing ran, so nothing was checked"));
}

#[test]
fn an_index_that_the_compiler_clamped_is_seen() {
    let messages = |index: &str, clamps| {
        let body = format!("tile[i] = i; workgroupBarrier(); out[i] = tile[{index}];");
        let module = wgsl("var<workgroup> tile: array<u32, 4>;", 4, &body);
        assert_eq!(Clamps::of(&module), Clamps::Variables);
        let report = check_with(&module, 1, CheckOptions { clamps, ..CheckOptions::default() });
        report.findings.iter().map(|finding| finding.diagnostic().to_string()).collect::<Vec<_>>()
    };
    let clamped = "warning[clamped-index]: index 4294967295 is out of bounds of `tile`, and was clamped to 3";
    assert_eq!(messages("min(i - 1, 3)", Clamps::Variables), [clamped]);
    assert_eq!(messages("min(min(i - 1, 3), 3)", Clamps::Variables), [""; 0]);
    assert_eq!(messages("min(i - 1, 3)", Clamps::None), [""; 0]);
}

#[test]
fn a_read_out_of_bounds_is_an_error_only_if_something_comes_of_it() {
    finds("out[group * 16 + i] = select(0, out[63 + i], i == 0);", "warning[discarded-read]: read of `out[64]`");
    finds("var a = array(1u, 2); tile[i] = a[i];", "warning[discarded-read]");
    finds("out[group * 16 + i] = out[63 + i];", "error[out-of-bounds]: read of `out[64]`");
    finds("tile[i] = out[63 + i]; workgroupBarrier(); if tile[1] > 0 { return; }", "error[out-of-bounds]");
    finds("out[64 + i] += 1;", "error[out-of-bounds]");
    finds("_ = atomicLoad(&flags[64]);", "error[out-of-bounds]");
}

#[test]
fn what_follows_a_divergent_barrier_is_left_out() {
    let body = "if i < 8 { workgroupBarrier(); } tile[i] = i; workgroupBarrier(); let far = tile[15 - i];
        workgroupBarrier(); tile[i] = far; workgroupBarrier(); out[group * 16 + i] = tile[15 - i];";
    finds(body, "error[divergent-barrier]");
}

#[test]
fn a_storage_barrier_leaves_workgroup_memory_out() {
    finds("tile[i] = i; storageBarrier(); out[group * 16 + i] = tile[15 - i];", "error[data-race]");
}

#[test]
fn an_atomic_reset_needs_a_barrier_or_word_from_the_others() {
    let count =
        |between| format!("if i == 0 {{ atomicStore(&flags[group], 0); }} {between} atomicAdd(&flags[group], 1);");
    finds(&count(""), "error[atomic-reset]: the atomic store to `flags[0]`");
    passes(&count("storageBarrier();"));
    finds(
        "if i + group == 0 { atomicStore(&flags[0], 0); } storageBarrier(); atomicMax(&flags[0], i);",
        "atomic-reset",
    );
    // The last to arrive knows that it is.
    passes("if atomicAdd(&flags[0], 1) == 31 { atomicStore(&flags[0], 0); }");
    passes("if i == 0 { atomicStore(&flags[0], 1); } else { out[group * 16 + i] = atomicOr(&flags[0], 0); }");
}

#[test]
fn wgsl_defines_a_falling_smoothstep() {
    passes("out[group * 16 + i] = u32(100 * smoothstep(f32(i + 1), 0, 0.25));");
    finds("out[group * 16 + i] = bitcast<u32>(smoothstep(f32(i), 0, 0.25));", "whose edges are both 0.0");
}

#[test]
fn coverage_names_the_lines_that_no_invocation_ran() {
    let body = "\nif i == 3 {\nout[0] = 1;\n}\nif i == 4 {\nout[1] = 1;\nout[2] = 1;\n}\nout[4 + i] = 1;";
    let report = check_with(&wgsl("", 4, body), 1, CheckOptions { coverage: true, ..CheckOptions::default() });
    assert!(report.coverage.describe().unwrap().ends_with("but not 6-7"), "{:?}", report.coverage);
    assert!(report.coverage.lcov().contains("DA:3,1\nDA:5,1\nDA:6,0\nDA:7,0\nDA:9,1\n"), "{:?}", report.coverage);
}

#[test]
fn footprints_are_exact() {
    let options = CheckOptions { footprints: true, ..CheckOptions::default() };
    let report = check_with(&wgsl("", 2, "out[group * 20 + i * 2] = out[15 + i];"), 2, options);
    let [footprint] = &report.footprints[..] else { panic!("{:?}", report.footprints) };
    assert_eq!(footprint.read.ranges().first(), Some(&(60..68)));
    assert_eq!(footprint.written.ranges(), [0..4, 8..12, 80..84, 88..92]);
    assert_eq!((report.totals.invocations, report.totals.accesses), (4, 8));
}

#[test]
fn a_broadcast_needs_one_source() {
    let findings = |lane: &str| {
        let text = format!(
            "OpEntryPoint GLCompute %main \"main\" %index
             OpExecutionMode %main LocalSize 16 1 1
             OpDecorate %index BuiltIn LocalInvocationIndex
             %void = OpTypeVoid
             %fn = OpTypeFunction %void
             %u32 = OpTypeInt 32 0
             %input = OpTypePointer Input %u32
             %index = OpVariable %input Input
             %three = OpConstant %u32 3
             %main = OpFunction %void None %fn
             %entry = OpLabel
             %i = OpLoad %u32 %index
             %lane = {lane} %u32 %i %three
             %taken = OpGroupNonUniformBroadcast %u32 %three %i %lane
             OpReturn
             OpFunctionEnd"
        );
        let module = spirkit_text::assemble(&text, &Default::default()).unwrap().into_module().unwrap();
        kinds(&check_with(&module, 1, CheckOptions::default()))
    };
    assert_eq!(findings("OpBitwiseAnd"), [Kind::UndefinedResult]);
    assert_eq!(findings("OpShiftRightLogical"), []);
}

#[test]
fn a_read_only_buffer_may_not_be_written() {
    let text = "OpEntryPoint GLCompute %main \"main\"
        OpName %table \"table\"
        OpDecorate %Table Block
        OpMemberDecorate %Table 0 Offset 0
        OpDecorate %table DescriptorSet 0
        OpDecorate %table Binding 0
        OpDecorate %table NonWritable
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %u32 = OpTypeInt 32 0
        %Table = OpTypeStruct %u32
        %pointer = OpTypePointer StorageBuffer %Table
        %table = OpVariable %pointer StorageBuffer
        %zeros = OpConstantNull %Table
        %main = OpFunction %void None %fn
        %entry = OpLabel
        OpStore %table %zeros
        OpReturn
        OpFunctionEnd";
    let module = spirkit_text::assemble(text, &Default::default()).unwrap().into_module().unwrap();
    let report = check_with(&module, 1, CheckOptions::default());
    assert_eq!(kinds(&report), [Kind::UndefinedResult]);
    assert_eq!(report.findings[0].diagnostic().message, "`table` is written, but is declared read-only");
}
