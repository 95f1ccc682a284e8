//! Properties of the readers and writers of modules, the validator and reflection.

use spirkit_report::locate::InputBody;
use spirkit_spirv::{Module, TargetEnv, binary};
use spirkit_text::{AssembleOptions, DisassembleOptions, Disassembler, assemble, write_listing};

use super::{check_json, check_report, choices, read_module};

/// Any module can be written in every style, and a valid one reads back from its assembly and its listing.
pub fn binary(input: &[u8]) -> Option<()> {
    let module = binary::words_from_bytes(input).and_then(Module::from_words_keeping_unknown).ok();
    let module = module.or_else(|| read_module(input))?;
    let (mut styled, mut dice) = (DisassembleOptions::default(), choices(input));
    let DisassembleOptions { comments, offsets, color, nested_indent, reorder_blocks, .. } = &mut styled;
    for flag in [comments, offsets, color, nested_indent, reorder_blocks] {
        *flag = dice.one_in(2);
    }
    disassembly(&module, &styled);
    let mut listing = Vec::new();
    let has_listing = write_listing(&module, &mut listing).is_ok();

    let is_known = !module.instructions().any(|inst| inst.is_unknown());
    if is_known && spirkit_validate::validate(&module, &Default::default()).is_empty() {
        check_assembly_reads_back(&module);
        if has_listing {
            let again = spirkit_text::read(&listing, &Default::default()).and_then(|it| it.assembled.into_module());
            let again = again.expect("a listing reads back");
            assert!(again.instructions().map(|it| it.op()).eq(module.instructions().map(|it| it.op())));
        }
    }
    Some(())
}

fn disassembly(module: &Module, options: &DisassembleOptions) -> Vec<u8> {
    let mut text = Vec::new();
    Disassembler::new(module, options).write_to(&mut text).expect("memory takes any text");
    text
}

/// Texts are compared, since what follows a string's terminator, or overflows a narrow literal, has no spelling.
fn check_assembly_reads_back(module: &Module) {
    let (mut raw, mut preserving) = (DisassembleOptions::default(), AssembleOptions::default());
    (raw.friendly_names, raw.header, preserving.preserve_numeric_ids) = (false, false, true);
    let text = disassembly(module, &raw);
    let again = assemble(&text, &preserving).and_then(|it| it.into_module()).expect("a disassembly assembles");
    assert_eq!(String::from_utf8_lossy(&disassembly(&again, &raw)), String::from_utf8_lossy(&text));

    let named = assemble(disassembly(module, &Default::default()), &Default::default()).and_then(|it| it.into_module());
    assert_eq!(named.expect("friendly names assemble").words().len(), again.words().len());
}

/// An error is inside the text.
pub fn assembly(input: &[u8]) -> Option<()> {
    let mut options = AssembleOptions::default();
    options.preserve_numeric_ids = choices(input).one_in(2);
    let module = assemble(input, &options).and_then(|assembled| assembled.into_module());
    let module = module.map_err(|error| check_report(error, InputBody::Text(input.into()), None)).ok()?;
    disassembly(&module, &Default::default());
    Some(())
}

/// An error, and the place of each instruction, is inside the text as it was given.
pub fn text(input: &[u8]) -> Option<()> {
    let decoded = spirkit_text::decode(input.into());
    let module = spirkit_text::read(input, &Default::default()).and_then(|read| read.assembled.into_module());
    let module = module.map_err(|error| check_report(error, InputBody::Text(decoded.clone()), None)).ok()?;
    for place in module.instructions().filter_map(|inst| inst.place()) {
        assert!(decoded.get(place.span.range()).is_some(), "{place:?}");
    }
    Some(())
}

/// Every error can be shown.
pub fn validate(input: &[u8]) -> Option<()> {
    let (module, mut dice) = (read_module(input)?, choices(input));
    let suitable = TargetEnv::ALL.iter().filter(|env| env.spirv_version() >= module.version());
    let mut options = spirkit_validate::Options::new(*dice.pick(suitable)?);
    options.block_layout.scalar = dice.one_in(4);
    options.relax_struct_store = dice.one_in(4);
    options.before_hlsl_legalization = dice.one_in(8);
    if let Some(error) = dice.pick(spirkit_validate::validate(&module, &options)) {
        check_report(error, InputBody::Binary, Some(&module));
    }
    Some(())
}

/// The JSON is JSON.
pub fn reflect(input: &[u8]) -> Option<()> {
    let module = read_module(input)?;
    let interface = spirkit_reflect::reflect(&module, None).ok()?;
    check_json(&interface.to_json());
    interface.to_table();
    Some(())
}
