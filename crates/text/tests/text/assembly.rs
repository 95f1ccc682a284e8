//! The expected words and text are those of SPIRV-Tools 2026.2.

use spirkit_spirv::{Module, Version};
use spirkit_text::{AssembleOptions, DisassembleOptions, Disassembler, assemble, disassemble};

use crate::{SAMPLE, check_refused, module, read};

fn bare(module: &Module) -> String {
    let mut options = DisassembleOptions::default();
    (options.header, options.indent) = (false, false);
    disassemble(module, &options)
}

#[test]
fn a_disassembly_reads_back_as_itself() {
    assert_eq!(disassemble(&module(SAMPLE), &Default::default()), SAMPLE);
}

#[test]
fn integers_follow_c() {
    let cases: [(&str, &str, &[u32]); 7] = [
        ("32 0", "010", &[8]),
        ("32 0", "+0X1f", &[31]),
        ("32 1", "0xffffffff", &[!0]),
        ("32 1", "-0x80000000", &[1 << 31]),
        ("16 1", "0xffff", &[!0]),
        ("16 0", "0xffff", &[0xffff]),
        ("48 1", "-1", &[!0, !0]),
    ];
    for (ty, literal, words) in cases {
        assert_eq!(&read(format!("%t = OpTypeInt {ty} %c = OpConstant %t {literal}")).unwrap()[12..], words);
    }
    for (ty, literal) in [("32 0", "-0"), ("32 0", "08"), ("32 1", "2147483648"), ("16 1", "0x10000"), ("128 0", "1")] {
        check_refused(&format!("%t = OpTypeInt {ty} %c = OpConstant %t {literal}"), "integer", literal);
    }
}

#[test]
fn raw_words_switch_the_grammar_off() {
    let cases: [(&str, &[u32]); 5] = [
        ("!0x10000 1 -1 1.5 \"a\" %a OpNop", &[0x10000, 1, !0, 0x3fc0_0000, 0x61, 1, 0x10000]),
        ("%a = OpConstant !7 2 3", &[0x5002b, 7, 1, 2, 3]),
        ("%a = OpVariable %t !1 %b 4", &[0x6003b, 1, 2, 1, 3, 4]),
        ("OpUnknown(9999, 3) 1 %a", &[0x3270f, 1, 1]),
        ("OpName %a \"\\\"\\\\\\n\"", &[0x30005, 1, 0x6e_5c22]),
    ];
    for (text, words) in cases {
        assert_eq!(&read(text).unwrap()[5..], words, "{text}");
    }
}

#[test]
fn errors_point_at_their_cause() {
    check_refused("OpStore %a %b Volatile|Alined 4", "unknown MemoryAccess", "Alined");
    check_refused("OpDecorate %a Location OpNop", "lacks its Location operand", "OpDecorate %a Location");
    check_refused("OpName %a.b \"x\"", "not a legal id", "%a.b");
    check_refused("OpName %a \"x", "closing quote", "\"x");
    check_refused("OpReturn 5", "takes no more operands", "5");
    check_refused("%a = OpNop", "no result", "%a");
    check_refused("OpTypeVoid", "needs a result id", "OpTypeVoid");
    check_refused("%c = OpConstant %t 1", "not an earlier scalar", "1");
    check_refused("%a = OpSpecConstantOp %t Load %b", "cannot perform", "Load");
    check_refused("%f = OpTypeFloat 32 BFloat16KHR", "no 32-bit form", "%f = OpTypeFloat 32 BFloat16KHR");
    check_refused("OpUnknown(17, 3) 1 OpNop", "states 3 words but has 2", "OpUnknown(17, 3) 1");
    let long = format!("%s = OpString \"{}\"", "a".repeat(1 << 18));
    check_refused(&long, "the limit is 65535", &long);
}

#[test]
fn options_set_the_version_and_the_ids() {
    let text = "; Version: 1.2\nOpName %a \"\" OpName %1 \"\" OpName %0x20 \"\"";
    assert_eq!(module(text).version(), Version::V1_2);
    let mut options = AssembleOptions::default();
    (options.target_env, options.preserve_numeric_ids) = ("vulkan1.2".parse().ok(), true);
    let module = assemble(text, &options).unwrap().into_module().unwrap();
    assert_eq!((module.version(), module.bound()), (Version::V1_5, 33));
    assert_eq!(module.instructions().map(|inst| inst.literal(0)).collect::<Vec<_>>(), [2, 1, 32]);
}

#[test]
fn friendly_names_are_unique() {
    let text = r#"OpName %a "2" %b = OpLabel OpName %c "x" OpName %c "y" OpName %d "x_0" OpName %e "x" %f = OpLabel OpName %g "6""#;
    let names: Vec<_> =
        bare(&module(text)).split_whitespace().filter(|it| it.starts_with('%')).map(String::from).collect();
    assert_eq!(names, ["%2", "%2_0", "%x", "%x", "%x_0", "%x_1", "%6", "%6_0"]);
}

#[test]
fn derived_names_do_not_double_for_ever() {
    let arrays: String = (0..200).map(|n| format!("%{} = OpTypeArray %{n} %{n}\n", n + 1)).collect();
    assert!(bare(&module(&format!("%0 = OpTypeBool\n{arrays}"))).len() < 1 << 20);
}

#[test]
fn what_has_no_notation_is_not_lost() {
    let wide =
        module("%t = OpTypeInt 128 0 %c = OpConstant %t !1 !2 !3 !4 OpDecorate %c FPMaxErrorDecorationINTEL 2.5");
    assert_eq!(read(bare(&wide)).unwrap(), wide.words());

    let words = read("OpUnknown(9999, 3) 1 2 OpCapability !77777 OpNop").unwrap();
    assert!(Module::from_words(words.clone()).is_err());
    assert_eq!(read(bare(&Module::from_words_keeping_unknown(words.clone()).unwrap())).unwrap(), words);
}

#[test]
fn strings_keep_their_bytes_but_not_on_a_terminal() {
    let text = b"%1 = OpString \"caf\xe9\x1b[2J\"\n";
    let module = Module::from_words(read(text).unwrap()).unwrap();
    let (mut options, mut out) = (DisassembleOptions::default(), Vec::new());
    Disassembler::new(&module, &options).write_to(&mut out).unwrap();
    assert!(out.ends_with(text));
    options.harmless_strings = true;
    assert!(disassemble(&module, &options).ends_with("\"caf\u{fffd}␛[2J\"\n"));
}
