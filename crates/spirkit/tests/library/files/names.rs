//! Names from a module stay text wherever they are written.

use super::Desk;

/// A formula, markup, a link, a new line, and what a terminal obeys: ESC, its 8-bit form, and a turn of direction.
const NAME: &str = "=cmd|<b>&]]>[a](b)\nforged\u{1b}[2J\u{9b}2J\u{202e}";

/// Two invocations race to write a member with that name.
fn shader() -> String {
    format!(
        r#"OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "{NAME}" %index %data
        OpExecutionMode %main LocalSize 2 1 1
        %file = OpString "{NAME}"
        OpName %data "data"
        OpName %Data "{NAME}"
        OpMemberName %Data 0 "{NAME}"
        OpMemberName %Data 1 "plain"
        OpDecorate %index BuiltIn LocalInvocationIndex
        OpDecorate %Data Block
        OpMemberDecorate %Data 0 Offset 0
        OpMemberDecorate %Data 1 Offset 4
        OpDecorate %data DescriptorSet 0
        OpDecorate %data Binding 0
        %void = OpTypeVoid
        %entry = OpTypeFunction %void
        %uint = OpTypeInt 32 0
        %zero = OpConstant %uint 0
        %Data = OpTypeStruct %uint %uint
        %to_data = OpTypePointer StorageBuffer %Data
        %to_member = OpTypePointer StorageBuffer %uint
        %to_index = OpTypePointer Input %uint
        %data = OpVariable %to_data StorageBuffer
        %index = OpVariable %to_index Input
        %main = OpFunction %void None %entry
        %start = OpLabel
        OpLine %file 1 1
        %own = OpLoad %uint %index
        %member = OpAccessChain %to_member %data %zero
        OpStore %member %own
        OpReturn
        OpFunctionEnd
        "#
    )
}

fn desk() -> Desk {
    let rest = "BUFFER b DATA_TYPE uint32 SIZE 2 FILL 0\nPIPELINE compute p\nATTACH s\n\
        BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\nRUN p 1 1 1\n";
    let script = format!("#!amber\nSHADER compute s SPIRV-ASM\n{}END\n{rest}", shader());
    Desk::new().with("a.spvasm", shader()).with("a.amber", script)
}

#[track_caller]
fn assert_inert(text: &str) {
    assert!(text.contains("=cmd|"), "the name is not shown: {text}");
    assert!(!text.contains(['\u{1b}', '\u{9b}', '\u{202e}']), "{text:?}");
    assert!(!text.lines().any(|line| line.starts_with("forged")), "{text}");
}

#[test]
fn on_a_terminal() {
    let desk = desk();
    for command in [
        "run a.spvasm",
        "run a.spvasm --trace 0",
        "run a.spvasm --emit ir",
        "run a.spvasm --in data.none=1",
        "run a.spvasm --entry none",
        "check a.spvasm",
        "test a.amber --check",
        "reflect a.spvasm --table",
    ] {
        let ran = desk.run(command);
        assert_inert(&(ran.out + &ran.err));
    }
}

#[test]
fn in_json_and_sarif() {
    let desk = desk();
    let printed = desk.run("check a.spvasm --json --sarif a.sarif").out;
    desk.run("run a.spvasm --out data=a.json");
    let [report, sarif, saved] = [printed, desk.text("a.sarif"), desk.text("a.json")].map(|text| {
        assert_inert(&text);
        serde_json::from_str::<serde_json::Value>(&text).unwrap()
    });
    assert!(report["entry"] == NAME && report["results"]["data"][NAME].is_u64() && saved[NAME].is_u64());
    let message = sarif["runs"][0]["results"][0]["message"]["text"].as_str().unwrap();
    assert!(message.contains("[a] (b)"), "{message}");
}

#[test]
fn in_junit_xml() {
    let xml = desk().run("test a.amber --check --junit -").out;
    assert_inert(&xml);
    assert!(xml.contains("&lt;b&gt;&amp;]]&gt;") && !xml.contains("<b>"), "{xml}");
}

#[test]
fn in_a_sheet() {
    let desk = desk();
    desk.run("run a.spvasm --in data=[5,6] --threads 1 --out data=a.csv");
    let sheet = desk.text("a.csv");
    assert_inert(&sheet);
    assert!(sheet.starts_with("'=cmd|"), "{sheet}");
    let ran = desk.run("check a.spvasm --in data=@a.csv --json");
    assert!(ran.out.contains(r#""plain":6"#), "{ran:?}");
}
