//! `spirkit-spirv`, tested from assembly.

use spirkit_spirv::layout::{Layouts, MatrixLayout, Rules};
use spirkit_spirv::{Decoration, Id, InstIndex, Location, Module, Op};

use crate::{SAMPLE, module, read};

#[test]
fn either_byte_order_is_read() {
    let module = module(SAMPLE);
    let big_endian: Vec<u8> = module.words().iter().flat_map(|word| word.to_be_bytes()).collect();
    assert_eq!(Module::from_bytes(&big_endian).unwrap().to_bytes(), module.to_bytes());
}

#[test]
fn malformed_instructions_are_refused_where_they_stand() {
    let cases = [
        ("!0", "word count of 0"),
        ("!0x30011 1", "ends 2 words into a 3-word OpCapability"),
        ("!0x30011 1 1", "has 3 words, but its operands take 2"),
        ("!0x10011", "lacks its Capability operand"),
        ("!0x20013 0", "id 0"),
        ("!0x30005 1 0x61616161", "no terminator"),
        ("OpStore %a %b !0x8000", "unknown MemoryAccess 32768"),
        ("%a = OpExtInst %t %t !1", "not an earlier OpExtInstImport"),
    ];
    for (text, message) in cases {
        let error = Module::from_words(read(format!("OpNop {text}")).unwrap()).unwrap_err();
        assert!(error.message.contains(message), "{text}: {error}");
        assert_eq!(error.location, Location::Word(6));
    }
}

#[test]
fn a_huge_id_costs_no_memory() {
    let module = module("!0x20013 4000000000");
    assert_eq!(module.def(Id(4_000_000_000)).map(|inst| inst.op()), Some(Op::TypeVoid));
}

#[test]
fn decorations_come_through_groups() {
    let module = module(
        "OpDecorate %group Offset 8  OpDecorate %a Flat  OpMemberName %a 1 \"m\"
        OpGroupDecorate %group %a  OpGroupMemberDecorate %group %a 1",
    );
    let own: Vec<_> = module.decorations(Id(2)).map(|it| it.decoration).collect();
    assert_eq!(own, [Decoration::Flat, Decoration::Offset]);
    assert_eq!(module.member_decoration(Id(2), 1, Decoration::Offset).map(|it| it.literal()), Some(8));
    assert_eq!(module.member_decorations(Id(2), 0).count(), 0);
    assert_eq!((module.name(Id(2)), module.member_name(Id(2), 1)), (None, Some("m".into())));
}

#[test]
fn layouts_follow_each_set_of_rules() {
    let module = module(
        "%float = OpTypeFloat 32  %vec3 = OpTypeVector %float 3  %mat2x3 = OpTypeMatrix %vec3 2
        %uint = OpTypeInt 32 0  %five = OpConstant %uint 5  %array = OpTypeArray %float %five
        %struct = OpTypeStruct %array %float
        OpDecorate %array ArrayStride 16  OpMemberDecorate %struct 0 Offset 4  OpMemberDecorate %struct 1 Offset 0",
    );
    let layouts = Layouts::new(&module);
    let measure = |ty, row_major| {
        let matrix = MatrixLayout { stride: Some(16), row_major };
        let alignments = [Rules::Std140, Rules::Std430, Rules::Scalar].map(|it| layouts.alignment(Id(ty), matrix, it));
        (alignments, layouts.size(Id(ty), matrix))
    };
    assert_eq!(measure(2, false), ([16, 16, 4], 12));
    assert_eq!(measure(3, false), ([16, 16, 4], 28));
    assert_eq!(measure(3, true), ([16, 8, 4], 40));
    assert_eq!(measure(6, false), ([16, 4, 4], 68));
    assert_eq!(measure(7, false), ([16, 4, 4], 72));
}

#[test]
fn a_source_line_lasts_to_the_end_of_its_block() {
    let module = module(
        r#"%file = OpString "a.comp"  OpSource GLSL 450 %file "one "  OpSourceContinued "two"
        OpLine %file 7 1  OpNop  OpReturn  OpNop"#,
    );
    let lines = [2, 4, 5, 6].map(|index| module.source_line(InstIndex(index)).map(|it| it.line));
    assert_eq!(lines, [None, Some(7), Some(7), None]);
    assert_eq!(module.source_text("a.comp").as_deref(), Some("one two"));
}
