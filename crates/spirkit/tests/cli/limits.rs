//! Small inputs that pass a limit. Each must be refused or cut short by name, with little memory and time to do it in.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use libtest_mimic::{Failed, Trial};
use spirkit_spirv::limits;

/// In KiB and CPU seconds. Honouring any of these inputs would take far more.
const CAPS: &str = "ulimit -d 524288 && ulimit -t 20";

/// A name, a command, the text of its file, and part of what it must say. The file is `$1`, or else comes last.
type Case = (&'static str, &'static str, fn() -> String, &'static str);

const REFUSED: &[Case] = &[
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
    ("script-grid", "test", || drawing("", "DRAW_GRID POS 0 0 SIZE 1 1 CELLS 65536 65536"), "1048576 cells"),
    ("script-picture", "test", || drawing("FRAMEBUFFER_SIZE 16385 1", "DRAW_RECT POS 0 0 SIZE 1 1"), "1 to 16384"),
    ("picture-side", "run --size 16385x1", || fragment("@location(0) vec4f"), "1 to 16384"),
    ("picture", "run --size 16384x16384", || fragment("@location(0) vec4f"), "under 2 GiB"),
    ("attachments", "run", || fragment("@location(8) vec4f"), "8 colour attachments"),
    ("samples", "test", sixteen_samples, "format or the samples"),
    ("clip-distances", "run", || include_str!("cross/limits/distances.spvasm").into(), "ClipDistance"),
    ("varyings", "run", many_inputs, "over 320 scalars"),
    ("vertices", "run --vertices 4000000000", || VERTEX.into(), "under 2 GiB"),
    ("compared-members", "diff --interface $1 $1", || block(&laid_out_types(27, 2)), "over 262144 members"),
    ("compared-entry-points", "diff --interface $1 $1", many_entry_points, "over 2048 entry points"),
    ("laid-out-entry-points", "reflect --emit c", many_entry_points, "over 2048 entry points"),
    ("host-structures", "reflect --emit c", || block(&laid_out_types(64, 1)), "nests too deep"),
    ("expression", "run $1 --watch 1:$(cat $1)", || "-".repeat(100_000), "up to 256 tokens"),
];

/// These end with status 0.
const CUT_SHORT: &[Case] = &[
    ("inlining-for-opt", "opt -O -o $1.spv $1", || doubling_calls(60), "is not optimised"),
    ("request", "debug < $1", || "Content-Length: 99999999999\r\n\r\n".into(), "limit of 16 MiB"),
    ("breakpoints", "debug < $1", many_breakpoints, "up to 1024 breakpoints"),
];

const VERTEX: &str = "@vertex fn main() -> @builtin(position) vec4f { return vec4f(); }";

pub fn trials() -> impl Iterator<Item = Trial> {
    let trial = |&(name, command, text, said): &Case, statuses: &'static [i32]| {
        Trial::test(format!("limits/{name}"), move || check(command, |path| fs::write(path, text()), said, statuses))
    };
    // A file with a hole takes no room.
    let too_large = |path: &Path| File::create(path)?.set_len(limits::MAX_INPUT_BYTES as u64 + 1);
    let file = Trial::test("limits/file", move || check("dis", too_large, "limit of 1 GiB", &[1]));
    let refused = REFUSED.iter().map(move |case| trial(case, &[1, 2]));
    refused.chain(CUT_SHORT.iter().map(move |case| trial(case, &[0]))).chain([file])
}

fn check(
    command: &str,
    write: impl Fn(&Path) -> std::io::Result<()>,
    expected: &str,
    statuses: &[i32],
) -> Result<(), Failed> {
    let folder = tempfile::tempdir()?;
    write(&folder.path().join("input"))?;
    let last = if command.contains("$1") { "" } else { "$1" };
    let script = format!("{CAPS} && exec \"$0\" {command} {last} 2>&1");
    let mut capped = Command::new("sh");
    let done = capped.args(["-c", &script, env!("CARGO_BIN_EXE_spirkit"), "input"]).current_dir(&folder).output()?;
    let said = String::from_utf8_lossy(&done.stdout);
    if done.status.code().is_some_and(|status| statuses.contains(&status)) && said.contains(expected) {
        return Ok(());
    }
    Err(format!("{}, and `{expected}` was expected in:\n{said:.2000}", done.status).into())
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

fn many_entry_points() -> String {
    let entry_points = each(2048, |at, _| format!("OpEntryPoint GLCompute %main \"e{at}\""));
    shader("", "", "").replace("OpExecutionMode", &(entry_points + "OpExecutionMode"))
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

fn fragment(output: &str) -> String {
    format!("@fragment fn main() -> {output} {{ return vec4f(); }}")
}

fn many_inputs() -> String {
    let inputs = each(100, |at, _| format!("@location({at}) in{at}: vec4f,"));
    format!("@fragment fn main({inputs}) {{}}")
}

fn drawing(option: &str, draw: &str) -> String {
    let shaders = format!("SHADER vertex v WGSL\n{VERTEX}\nEND\nSHADER fragment f WGSL\n@fragment fn main() {{}}\nEND");
    format!("#!amber\n{shaders}\nPIPELINE graphics p\nATTACH v\nATTACH f\n{option}\nEND\nRUN p {draw}")
}

fn sixteen_samples() -> String {
    let script = drawing("FRAMEBUFFER_SIZE 1 1\nBIND BUFFER many AS color LOCATION 0", "DRAW_RECT POS 0 0 SIZE 1 1");
    script.replace("PIPELINE", "IMAGE many FORMAT R8G8B8A8_UNORM DIM_2D WIDTH 1 HEIGHT 1 SAMPLES 16\nPIPELINE")
}

/// Structures up to `%T`, each of which holds the one before several times.
fn laid_out_types(depth: usize, members: usize) -> String {
    let nest = each(depth, |at, next| {
        let offsets =
            each(members, |nth, _| format!("OpMemberDecorate %t{next} {nth} Offset {}", nth << (at + 2).min(31)));
        format!("{offsets}%t{next} = OpTypeStruct{}", format!(" %t{at}").repeat(members))
    });
    format!("%t0 = OpTypeFloat 32\n{nest}OpMemberDecorate %T 0 Offset 0\n%T = OpTypeStruct %t{depth}")
}

/// A shader that uses a storage buffer of the type `%T`.
fn block(types: &str) -> String {
    let buffer =
        "OpDecorate %T Block\n%pointer = OpTypePointer StorageBuffer %T\n%v = OpVariable %pointer StorageBuffer";
    shader(&format!("{types}\n{buffer}"), "%copy = OpCopyObject %pointer %v", "").replace("\"main\"", "\"main\" %v")
}

fn many_breakpoints() -> String {
    let arguments = serde_json::json!({ "source": { "path": "a.wgsl" }, "lines": Vec::from_iter(0..200_000) });
    let request =
        serde_json::json!({ "seq": 1, "type": "request", "command": "setBreakpoints", "arguments": arguments });
    format!("Content-Length: {}\r\n\r\n{request}", request.to_string().len()).repeat(2)
}
