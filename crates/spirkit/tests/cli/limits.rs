//! Small inputs that pass a limit. Each must be refused by name, with little memory and time to do it in.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use libtest_mimic::{Failed, Trial};
use spirkit_spirv::limits;

/// In KiB and CPU seconds. Honouring any of these inputs would take far more.
const CAPS: &str = "ulimit -d 524288 && ulimit -t 20";

/// A name, a command, the text of its file, and part of the refusal.
type Case = (&'static str, &'static str, fn() -> String, &'static str);

const CASES: &[Case] = &[
    (
        "id-bound",
        "val",
        || {
            "// Module Version 10000\n// Id's are bound by 4294967295\nCapability Shader\nMemoryModel Logical GLSL450"
                .into()
        },
        "the limit is 4194303",
    ),
    ("instruction", "dis", || format!("%a = OpString \"{}\"", "a".repeat(1 << 18)), "the limit is 65535"),
    ("nesting-for-val", "val", || selections(limits::MAX_CONTROL_FLOW_DEPTH + 1), "more than 1023 deep"),
    ("nesting", "run", || selections(20_000), "nested over 2048 deep"),
    ("nesting-for-cross", "cross --to wgsl", || selections(20_000), "nested over 2048 deep"),
    ("types", "run", || variable(&nested_types(20_000)), "nests over 255 deep"),
    ("inlining", "run", || doubling_calls(60), "with its calls inlined"),
    ("inlining-for-check", "check", || doubling_calls(60), "with its calls inlined"),
    (
        "variable",
        "run",
        || variable("%n = OpConstant %uint 500000000\n%T = OpTypeArray %uint %n"),
        "a variable of over",
    ),
    ("vector", "run", || variable("%T = OpTypeVector %uint 4000000000"), "4000000000"),
    ("workgroup", "run", || shader("", "", "").replace("LocalSize 1 1 1", "LocalSize 4096 4096 4096"), "65536"),
    ("inputs", "run --in data=zeros:4000000000", || wgsl("array<u32>", "data[0] = 1;"), "under 2 GiB"),
    ("generated-inputs", "run --groups 65535,65535,65535", || wgsl("array<u32>", "data[0] = 1;"), "under 2 GiB"),
    ("wgsl-chain", "run", || wgsl("u32", &format!("data = data{};", " + data".repeat(100_000))), "16384"),
    ("script-buffer", "test", || "#!amber\nBUFFER b DATA_TYPE uint32 SIZE 4000000000 FILL 1".into(), "1024 MiB"),
    ("script-structures", "test", doubling_structures, "65536"),
];

pub fn trials() -> impl Iterator<Item = Trial> {
    let trial = |&(name, command, text, refusal): &Case| {
        Trial::test(format!("limits/{name}"), move || check(command, |path| fs::write(path, text()), refusal))
    };
    // A file with a hole takes no room.
    let too_large = |path: &Path| File::create(path)?.set_len(limits::MAX_INPUT_BYTES as u64 + 1);
    CASES.iter().map(trial).chain([Trial::test("limits/file", move || check("dis", too_large, "limit of 1 GiB"))])
}

fn check(command: &str, write: impl Fn(&Path) -> std::io::Result<()>, refusal: &str) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("input");
    write(&file)?;
    let mut capped = Command::new("sh");
    capped.args(["-c", &format!("{CAPS} && exec \"$@\" 2>&1"), "sh", env!("CARGO_BIN_EXE_spirkit")]);
    let done = capped.args(command.split(' ')).arg(file).output()?;
    let said = String::from_utf8_lossy(&done.stdout);
    if matches!(done.status.code(), Some(1 | 2)) && said.contains(refusal) {
        return Ok(());
    }
    Err(format!("{}, and `{refusal}` was expected in:\n{said:.2000}", done.status).into())
}

fn each(count: usize, line: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| line(index, index + 1) + "\n").collect()
}

fn shader(declarations: &str, body: &str, functions: &str) -> String {
    format!(
        "OpCapability Shader\nOpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1\n%void = OpTypeVoid\n%action = OpTypeFunction %void
        %uint = OpTypeInt 32 0\n{declarations}\n{}{functions}",
        function("main", body)
    )
}

fn function(name: &str, body: &str) -> String {
    format!("%{name} = OpFunction %void None %action\n%in_{name} = OpLabel\n{body}\nOpReturn\nOpFunctionEnd\n")
}

/// A shader with a variable of the type `%T`.
fn variable(types: &str) -> String {
    shader(&format!("{types}\n%pointer = OpTypePointer Function %T"), "%v = OpVariable %pointer Function", "")
}

fn nested_types(depth: usize) -> String {
    let nest = each(depth, |at, next| format!("%t{next} = OpTypeStruct %t{at}"));
    format!("%t0 = OpTypeStruct %uint\n{nest}%T = OpTypeStruct %t{depth}")
}

fn selections(depth: usize) -> String {
    let inward = each(depth, |at, _| {
        format!("OpSelectionMerge %m{at} None\nOpBranchConditional %c %b{at} %m{at}\n%b{at} = OpLabel")
    });
    let outward = each(depth, |_, next| format!("OpBranch %m{0}\n%m{0} = OpLabel", depth - next));
    shader("%bool = OpTypeBool\n%c = OpConstantTrue %bool", &(inward + &outward), "")
}

fn doubling_calls(depth: usize) -> String {
    let calls = |to| format!("%a{to} = OpFunctionCall %void %f{to}\n%b{to} = OpFunctionCall %void %f{to}");
    let functions = each(depth, |at, next| function(&format!("f{at}"), &calls(next)));
    shader("", &calls(0), &(functions + &function(&format!("f{depth}"), "")))
}

fn wgsl(ty: &str, body: &str) -> String {
    format!(
        "@group(0) @binding(0) var<storage, read_write> data: {ty};\n@compute @workgroup_size(64) fn main() {{ {body} }}"
    )
}

fn doubling_structures() -> String {
    "#!amber\nSTRUCT s0\nuint32 x\nEND\n".to_owned()
        + &each(60, |at, next| format!("STRUCT s{next}\ns{at} a\ns{at} b\nEND"))
}
