//! Repairs to the SPIR-V that naga writes.

use std::collections::HashMap;

use spirkit_spirv::edit::Editor;
use spirkit_spirv::{Capability, Id, ImageFormat, Inst, Module, Op, binary, layout};

/// The words of `module`, valid where it uses storage images: `textureNumLayers` asks for a level that they do not
/// have, and reading `bgra8unorm`, which SPIR-V has no format for, needs a capability.
pub fn mend_storage_images(module: &Module) -> Vec<u32> {
    let image_type = |inst: Inst<'_>| module.def(module.type_of(inst.id(0))?);
    let reads_without_format = |inst: Inst<'_>| {
        inst.op() == Op::ImageRead
            && image_type(inst).is_some_and(|ty| ty.value::<ImageFormat>(6) == ImageFormat::Unknown)
    };
    let mut words = module.words()[..binary::HEADER_WORDS].to_vec();
    if module.instructions().any(reads_without_format) {
        binary::push_instruction(&mut words, Op::Capability, &[Capability::StorageImageReadWithoutFormat.0]);
    }
    for inst in module.instructions() {
        if inst.op() == Op::ImageQuerySizeLod && image_type(inst).is_some_and(|ty| ty.literal(5) == STORAGE) {
            binary::push_instruction(&mut words, Op::ImageQuerySize, &inst.words()[1..4]);
        } else {
            words.extend(inst.words());
        }
    }
    words
}

/// The words of `module`, with one type where naga has declared the same twice. It does so for an `alias` of an array,
/// and then stores a value of one in a variable of the other.
pub fn merge_aliased_types(module: &Module) -> Vec<u32> {
    let (mut first, mut merged) = (HashMap::new(), HashMap::new());
    let renamed = |inst: Inst<'_>, merged: &HashMap<Id, Id>| -> Vec<u32> {
        let id = |id: Id| merged.get(&id).unwrap_or(&id).0;
        let operands = inst.operands().flat_map(|it| it.words.iter().map(move |&word| it.id().map_or(word, id)));
        inst.result_type().map(id).into_iter().chain(inst.result().map(id)).chain(operands).collect()
    };
    for inst in module.globals().filter(|inst| inst.op().is_type() && inst.op() != Op::TypeStruct) {
        let Some(id) = inst.result() else { continue };
        let key = (inst.op(), renamed(inst, &merged).split_off(1), layout::array_stride(module, id));
        let same = *first.entry(key).or_insert(id);
        if same != id {
            merged.insert(id, same);
        }
    }
    if merged.is_empty() {
        return module.words().to_vec();
    }
    let mut words = module.words()[..binary::HEADER_WORDS].to_vec();
    for inst in module.instructions() {
        let subject = if matches!(inst.op(), Op::Name | Op::Decorate) { Some(inst.id(0)) } else { inst.result() };
        if subject.is_none_or(|id| !merged.contains_key(&id)) {
            binary::push_instruction(&mut words, inst.op(), &renamed(inst, &merged));
        }
    }
    words
}

/// The `Sampled` operand of an image type that is used without a sampler.
const STORAGE: u32 = 2;

/// The words of `module`, with every shift count that is not a constant masked. WGSL takes a count modulo the width;
/// in SPIR-V a larger one gives an undefined result.
pub fn mask_shift_counts(module: &Module) -> Vec<u32> {
    let mut editor = Editor::new(module);
    let mut masks = HashMap::new();
    for inst in module.instructions() {
        if matches!(inst.op(), Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic)
            && module.constant_bits(inst.id(1)).is_none()
            && let Some(count_type) = module.type_of(inst.id(1))
            && let Some(shifted) = inst.result_type().and_then(|ty| module.def(components(module, ty).0))
        {
            let bits = shifted.literal(0).saturating_sub(1);
            let mask = *masks.entry((count_type, bits)).or_insert_with(|| match components(module, count_type) {
                (_, 1) => editor.global(Op::Constant, Some(count_type), &[bits]),
                (scalar, count) => {
                    let component = editor.global(Op::Constant, Some(scalar), &[bits]);
                    editor.global(Op::ConstantComposite, Some(count_type), &vec![component.0; count])
                }
            });
            let count = editor.before(inst, Op::BitwiseAnd, count_type, &[inst.id(1).0, mask.0]);
            editor.replace_argument(inst, 1, count);
        }
    }
    editor.finish()
}

/// The scalar type in a scalar or vector type, and how many there are.
fn components(module: &Module, ty: Id) -> (Id, usize) {
    let vector = module.def(ty).filter(|ty| ty.op() == Op::TypeVector);
    vector.map_or((ty, 1), |vector| (vector.id(0), vector.literal(1) as usize))
}
