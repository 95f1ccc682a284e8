//! The screen must flag whatever the interpreter reports, and the workgroups that it picks must explain that.
//!
//! `SPIRKIT_SEEDS=0..5000` tries more random programs.

use std::collections::BTreeSet;
use std::sync::Arc;

use spirkit_interp::{CheckOptions, Checker, Eagerness, Kind, Level, Report, Screening};
use spirkit_ir::Shader;
use spirkit_jit::Jit;
use spirkit_runtime::{Cancel, Dispatch, Kernel, KernelOptions, Pool};
use spirkit_spirv::{Diagnostic, Module};

use crate::{buffers, output, prepared, wgsl};

const DECLARATIONS: &str = "var<workgroup> tile: array<u32, SIZE>; var<workgroup> rows: array<vec4u, SIZE>;
    var<workgroup> bins: array<atomic<u32>, 4>; var<private> kept: array<u32, 4>;
    fn twice(value: ptr<function, u32>, by: u32) -> u32 { if by % 3 == 0 { return *value; } *value *= 2; return by; }";

fn compile(shader: Arc<Shader>, options: KernelOptions) -> Result<Box<dyn Kernel>, Diagnostic> {
    if spirkit_jit::is_supported() {
        Ok(Box::new(Jit::new(shader, options)?))
    } else {
        Ok(Box::new(spirkit_interp::Interpreter::new(shader, options)?))
    }
}

fn options(screening: Option<Eagerness>) -> CheckOptions {
    let screening = screening.map(|eagerness| Screening { compile, eagerness });
    let mut options = CheckOptions { footprints: true, coverage: true, screening, ..CheckOptions::default() };
    options.levels.set(Kind::UnwrittenOutput, Level::Warning);
    options
}

/// On one thread, since the order of racing workgroups decides what they compute.
fn check(checker: &Checker, groups: u32) -> (Report, Vec<u32>) {
    let (bindings, cancel, pool) = (buffers(1024), Cancel::default(), Pool::new(1));
    let dispatch = Dispatch { pool: &pool, ..Dispatch::new([groups, 1, 1], &bindings, &cancel) };
    (checker.check(&dispatch).unwrap(), output(&bindings))
}

fn faults(report: &Report) -> BTreeSet<String> {
    report.findings.iter().map(|finding| format!("{:?}", finding.acceptance)).collect()
}

/// Checks with and without the screen, which must come to the same. Gives the report of the former. `level` is that of
/// the kinds which are errors by default: a warning hides none of its consequences, and settles no verdict.
fn compare(module: &Module, groups: u32, subgroup_size: u32, level: Level, what: &str) -> Report {
    let [(plain, expected), (screened, actual)] = [None, Some(Eagerness::Deep)].map(|eagerness| {
        let (mut options, (shader, kernel)) = (options(eagerness), prepared(module, subgroup_size));
        for &kind in Kind::ALL {
            if options.levels.get(kind) == Level::Error {
                options.levels.set(kind, level);
            }
        }
        check(&Checker::new(shader, kernel, options).unwrap(), groups)
    });
    assert_eq!(plain.has_errors(), screened.has_errors(), "{what}");
    let has = |kinds: &[Kind]| plain.findings.iter().any(|finding| kinds.contains(&finding.kind));
    // What follows from these depends on the order in which an engine runs invocations.
    let disorder = [Kind::DataRace, Kind::AtomicReset, Kind::DivergentBarrier, Kind::Hang];
    if has(&disorder) {
        assert!(screened.findings.iter().any(|finding| disorder.contains(&finding.kind)), "{what}");
        return screened;
    }
    assert_eq!(faults(&plain), faults(&screened), "{what}");
    if has(&[Kind::OutOfBounds]) {
        return screened;
    }
    let footprints = |report: &Report| {
        let mut all: Vec<_> =
            report.footprints.iter().map(|it| format!("{:?} {:?}", it.read.ranges(), it.written.ranges())).collect();
        all.sort();
        all
    };
    assert_eq!((expected, footprints(&plain)), (actual, footprints(&screened)), "{what}");
    assert_eq!((plain.summary(), &plain.coverage), (screened.summary(), &screened.coverage), "{what}");
    screened
}

fn kernel(size: u32, body: &str) -> Module {
    let body = format!("let me = group * SIZE + i; var x = me * 2654435761u;\n{body}\nout[me] += x;");
    let sized = |text: &str| text.replace("SIZE", &format!("{size}u"));
    wgsl(&sized(DECLARATIONS), size, &sized(&body))
}

#[test]
fn common_patterns_need_no_interpreter() {
    for body in [
        "tile[i] = x; workgroupBarrier();
         for (var s = SIZE / 2; s > 0; s /= 2) { if i < s { tile[i] += tile[i + s]; } workgroupBarrier(); } x = tile[0];",
        "for (var k = 0u; k < 3; k++) { rows[i] = vec4(x); workgroupBarrier(); x += rows[k].y; workgroupBarrier(); }",
        "if i < 4 { atomicStore(&bins[i], 0); } workgroupBarrier(); atomicAdd(&bins[x % 4], 1); workgroupBarrier();
         if i < 4 { atomicAdd(&flags[i], atomicLoad(&bins[i])); }",
        "if i == 0 { tile = array<u32, SIZE>(); } workgroupBarrier(); x += tile[x % SIZE];",
        "let up = subgroupShuffleUp(x, 1u); if i % 8 > 0 { x += up; } x += select(1u << (i + 30), 0, i > 1);",
        "x += out[1000] + out[me];",
        "out[512 + me] = x; storageBarrier(); x += out[512 + (me ^ 33)];",
        "tile[i] = x; subgroupBarrier(); x += tile[i ^ 1] + tile[i & ~7u]; subgroupBarrier(); tile[i] = 0;",
        "tile[i] = 1u << (i + 31); workgroupBarrier(); x += tile[0];",
        "out[512 + atomicAdd(&flags[0], 1)] = 1;",
        "while i == 0 { let old = atomicLoad(&flags[0]);
         if atomicCompareExchangeWeak(&flags[0], old, old + 1).exchanged { break; } }",
    ] {
        let totals = compare(&kernel(64, body), 3, 8, Level::Error, body).totals;
        assert_eq!((totals.screened, totals.replayed), (1, 0), "{body}: {:?}", totals.unscreened);
    }
}

#[test]
fn only_the_first_workgroup_with_each_fault_is_replayed() {
    // Which workgroup is seen as a rival depends on how many of them the JIT runs side by side.
    for (body, replayed, kinds) in [
        ("x += kept[i];", 1..=1, &[Kind::OutOfBounds][..]),
        ("x += 1 / i;\nif group == 9 { tile[0] = x; }", 2..=2, &[Kind::UndefinedResult, Kind::DataRace]),
        ("tile[i] = out[1020 + i]; workgroupBarrier(); x += tile[i % 4];", 1..=1, &[Kind::DiscardedRead]),
        ("tile[i] = out[1020 + i]; workgroupBarrier(); x += tile[group / 3];", 2..=2, &[Kind::OutOfBounds]),
        ("if i == 0 { out[900] = 1; }", 2..=3, &[Kind::SameValueRace]),
        ("if i == 0 { out[900] = group / 15; }", 3..=6, &[Kind::DataRace]),
        ("if me == 70 { x += out[3]; }", 2..=2, &[Kind::DataRace]),
    ] {
        let report = compare(&kernel(8, body), 16, 8, Level::Error, body);
        let found: Vec<Kind> = report.findings.iter().map(|finding| finding.kind).collect();
        assert_eq!((report.totals.screened, &*found), (1, kinds), "{body}");
        assert!(replayed.contains(&report.totals.replayed), "{body}: {}", report.totals.replayed);
    }
}

#[test]
fn a_finding_that_is_recalled_hides_no_other() {
    let (shader, kernel) = prepared(&kernel(8, "x += kept[i];\nx += 1 / (20 - group);"), 8);
    let options = CheckOptions { recalls_findings: true, ..options(Some(Eagerness::Deep)) };
    let checker = Checker::new(shader, kernel, options).unwrap();
    let seen = [16, 16, 21].map(|groups| check(&checker, groups).0).map(|it| (it.findings.len(), it.totals.replayed));
    assert_eq!(seen, [(1, 1), (1, 0), (2, 2)]);
}

#[test]
fn a_hang_is_left_to_the_interpreter() {
    let report = compare(&kernel(4, "while atomicLoad(&flags[0]) == 0 {}"), 2, 8, Level::Error, "a hang");
    assert_eq!(report.findings[0].diagnostic().message, "this loop never ends");
}

/// Writes statements that are mostly right, and now and then wrong by a little.
struct Writer {
    state: u64,
    /// One choice in this many is the wrong one.
    rarity: u64,
}

impl Writer {
    fn below(&mut self, count: u64) -> u64 {
        self.state = self.state.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(0x1405_7b7e_f767_814f);
        (self.state >> 33) % count
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.below(choices.len() as u64) as usize]
    }

    fn mostly(&mut self, right: &[&'static str], wrong: &[&'static str]) -> &'static str {
        if self.below(self.rarity) == 0 { self.pick(wrong) } else { self.pick(right) }
    }

    fn own(&mut self) -> &'static str {
        self.mostly(&["i"], &["i / 2", "0", "i + 1", "SIZE - 1 - i", "min(i, SIZE - 2)", "x % SIZE"])
    }

    fn any(&mut self) -> &'static str {
        self.mostly(&["i", "0", "SIZE - 1 - i", "x % SIZE", "i / 2", "SIZE - 1"], &["i - 1", "i + 1", "x % (SIZE + 1)"])
    }

    fn barrier(&mut self) -> &'static str {
        let wrong = ["", "storageBarrier();", "subgroupBarrier();", "if i > 0 { workgroupBarrier(); }"];
        self.mostly(&["workgroupBarrier();"], &wrong)
    }

    fn guard(&mut self) -> &'static str {
        self.mostly(&[""], &["if i > 0", "if i == SIZE - 1", "if group > 0"])
    }

    fn condition(&mut self) -> &'static str {
        self.pick(&["i % 2 == 0", "x % 3 == 0", "i == SIZE - 1", "i < 3", "group == 1", "me == 5"])
    }

    /// One with no barrier, which may stand anywhere.
    fn simple(&mut self) -> String {
        match self.below(14) {
            0 => {
                format!("out[{}] += x;", self.mostly(&["me", "me + 256"], &["me / 2", "i", "me + 1", "me + 1020", "0"]))
            }
            1 => format!(
                "x += out[{}];",
                self.mostly(&["me", "600", "600 + x % 99"], &["me ^ 1", "0", "me + SIZE", "1024"])
            ),
            2 => format!("out[{}] = 7;", self.mostly(&["me"], &["900", "900 + group", "900 + i"])),
            3 => format!("x += 7 / {};", self.mostly(&["(x | 1)", "(i + 1)"], &["i", "(me - 5)"])),
            4 => format!("x ^= 1u << {};", self.mostly(&["(x % 32)", "(i % 32)"], &["(x % 33)", "(i + 31)"])),
            5 => format!("x += u32(sqrt(f32(i) - {}));", self.mostly(&["0"], &["0.5", "-3e30"])),
            6 => format!("kept[{}] = x; x += kept[x % 4];", self.mostly(&["i % 4", "2"], &["i % 5", "i"])),
            7 => format!("x += twice(&x, {});", self.mostly(&["i", "me"], &["(1u << (i + 31))"])),
            8 => format!(
                "x += select(0, subgroupShuffleUp(x, 0u), i > 0) + subgroupAdd({});",
                self.mostly(&["x"], &["subgroupShuffleXor(x, 1u)"])
            ),
            9 => self
                .mostly(&["atomicAdd(&flags[x % 4], 1);"], &["atomicStore(&flags[0], 0); atomicAdd(&flags[0], 1);"])
                .into(),
            10 => format!("x = vec2(x, 1u << (i + 31))[{}];", self.mostly(&["0"], &["1", "i % 2", "i % 3"])),
            11 => {
                format!("x += select(0, out[1018 + i % 8], {});", self.mostly(&["i % 8 < 6"], &["i < 7", "me == 14"]))
            }
            12 => format!("x += 1 / {};", self.mostly(&["(group + 1)"], &["(group - 2)", "(group - 1)"])),
            _ => format!("x += {};", self.mostly(&["1"], &["tile[i]", "rows[i].w", "atomicAdd(&bins[1], 0)"])),
        }
    }

    fn statement(&mut self, depth: u32) -> String {
        let (guard, own, first, any, second) = (self.guard(), self.own(), self.barrier(), self.any(), self.barrier());
        match self.below(if depth == 0 { 10 } else { 12 }) {
            0 => format!("{guard} {{ tile[{own}] = x; }} {first} x += tile[{any}]; {second}"),
            1 => format!("{guard} {{ rows[{own}] = vec4(x); }} {first} x += rows[{any}][x % 4]; {second}"),
            2 => {
                let reader = self.mostly(&["i"], &["SIZE - 1", "0", "i | 1"]);
                let writer = self.condition();
                format!("tile[i] = x; {first} x += tile[{reader}]; if {writer} {{ tile[{own}] += 1; }} {second}")
            }
            3 => {
                let third = self.barrier();
                let count = format!("atomicAdd(&bins[x % 4], 1); {second} x += min(atomicLoad(&bins[0]), 0); {third}");
                format!("{guard} {{ if i < 4 {{ atomicStore(&bins[i], 0); }} }} {first} {count}")
            }
            4 => self.simple(),
            5 => format!("if {} {{ {} }} else {{ {} }}", self.condition(), self.simple(), self.simple()),
            6 => {
                format!("for (var k = 0u; k < i % 3; k++) {{ {} if {} {{ break; }} }}", self.simple(), self.condition())
            }
            7 => {
                let wrong = ["", "workgroupBarrier();", "subgroupBarrier();"];
                let [first, second] = [(); 2].map(|()| self.mostly(&["storageBarrier();"], &wrong));
                let base = self.mostly(&["me - i"], &["0", "me - i + 1"]);
                format!("out[700 + me - i + {own}] = x; {first} x += out[700 + {base} + {any}]; {second}")
            }
            8 => {
                let [first, second] =
                    [(); 2].map(|()| self.mostly(&["subgroupBarrier();"], &["", "storageBarrier();"]));
                let other = self.mostly(&["i ^ 1", "i & ~3u", "i"], &["0", "SIZE - 1 - i", "(i ^ 4) % SIZE"]);
                format!("tile[i] = x; {first} x += tile[{other}]; {second} tile[{own}] = x; workgroupBarrier();")
            }
            9 => {
                let read = self.mostly(&["i % 2"], &["i % 4", "group"]);
                format!("tile[i] = out[1022 + i % 4]; {first} x += tile[{read}]; {second}")
            }
            10 => {
                let count = self.mostly(&["2", "group"], &["1 + i / (SIZE - 1)"]);
                format!("for (var k = 0u; k < {count}; k++) {{\n{}\n}}", self.statements(depth - 1))
            }
            _ => {
                let leave = self.mostly(&["", "if group == 2 { return; }"], &["if i == 1 { return; }"]);
                format!("if group != 1 {{ {leave}\n{}\n}}", self.statements(depth - 1))
            }
        }
    }

    fn statements(&mut self, depth: u32) -> String {
        (0..=self.below(3)).map(|_| self.statement(depth)).collect::<Vec<_>>().join("\n")
    }
}

#[test]
fn whatever_the_interpreter_reports_the_screen_flags() {
    let seeds = std::env::var("SPIRKIT_SEEDS").unwrap_or("0..80".into());
    let [first, end] = <[&str; 2]>::from(seeds.split_once("..").unwrap()).map(|it| it.parse::<u64>().unwrap());
    let (mut screened, mut faulty, mut needlessly_interpreted) = (0, 0, 0);
    for seed in first..end {
        let mut writer = Writer { state: seed, rarity: 12 };
        writer.below(2);
        let (size, subgroup_size) = ([4, 8, 24, 64][writer.below(4) as usize], 4 << writer.below(4));
        let body = writer.statements(2);
        let what = format!("seed {seed}, with {size} invocations in subgroups of {subgroup_size}:\n{body}");
        let level = if seed % 3 == 0 { Level::Warning } else { Level::Error };
        let Report { findings, totals, .. } = compare(&kernel(size, &body), 3, subgroup_size, level, &what);
        screened += totals.screened;
        faulty += u64::from(!findings.is_empty());
        needlessly_interpreted += u64::from(findings.is_empty() && (totals.screened == 0 || totals.replayed > 0));
    }
    println!("{screened} screened, {faulty} with findings, {needlessly_interpreted} interpreted for nothing");
    assert!(2 * screened > end - first && 8 * faulty > end - first && 8 * needlessly_interpreted < screened);
}
