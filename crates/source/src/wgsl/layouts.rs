//! Keeps offsets and strides to the types of buffers, as Vulkan demands (VUID-StandaloneSpirv-None-10684).
//!
//! naga gives them to every array and structure, a workgroup variable's too. Such a type loses them here. If a buffer
//! holds it as well, the buffer gets a *twin* that keeps them, and a value is converted as it is loaded or stored.

use std::collections::{HashMap, HashSet};

use spirkit_spirv::{Decoration, Diagnostic, Id, Inst, Module, Op, StorageClass, Version, binary, layout, limits};

const LAYOUT: [Decoration; 4] =
    [Decoration::Offset, Decoration::ArrayStride, Decoration::MatrixStride, Decoration::ColMajor];
const BUFFERS: [StorageClass; 3] = [StorageClass::Uniform, StorageClass::StorageBuffer, StorageClass::PushConstant];

pub fn confine_to_buffers(module: Module) -> Result<Module, Diagnostic> {
    let mut plain = types_in(&module, &[StorageClass::Workgroup]);
    if module.version() > Version::V1_4 {
        plain.extend(types_in(&module, &[StorageClass::Function, StorageClass::Private]));
    }
    if plain.is_empty() {
        return Ok(module);
    }
    let mut writer = Writer { module: &module, twins: HashMap::new(), bound: module.bound(), words: Vec::new() };
    let laid_out = types_in(&module, &BUFFERS);
    for inst in module.globals() {
        let Some(ty) = inst.result().filter(|ty| laid_out.contains(ty)) else { continue };
        let needs_twin = plain.contains(&ty) || inst.ids_from(0).any(|part| writer.twins.contains_key(&part));
        if needs_twin && !is_never_a_value(&module, inst) {
            let twin = writer.id();
            writer.twins.insert(ty, twin);
            plain.insert(ty);
        }
    }
    writer.words.extend(&module.words()[..binary::HEADER_WORDS]);
    module.instructions().try_for_each(|inst| writer.copy(inst, &plain))?;
    writer.words[binary::BOUND_WORD] = writer.bound;
    Module::from_words(writer.words)
}

/// The arrays and structures that pointers of these classes lead to, at any depth.
fn types_in(module: &Module, classes: &[StorageClass]) -> HashSet<Id> {
    let pointers = module.globals().filter(|inst| inst.op() == Op::TypePointer && classes.contains(&inst.value(0)));
    let mut pending: Vec<Id> = pointers.map(|pointer| pointer.id(1)).collect();
    let mut found = HashSet::new();
    while let Some(ty) = pending.pop() {
        if let Some(inst) = module.def(ty).filter(|inst| is_aggregate(inst.op()))
            && found.insert(ty)
        {
            pending.extend(inst.ids_from(0));
        }
    }
    found
}

fn is_aggregate(op: Op) -> bool {
    matches!(op, Op::TypeStruct | Op::TypeArray | Op::TypeRuntimeArray)
}

/// Such a type stays one, and holds the twins of its parts.
fn is_never_a_value(module: &Module, ty: Inst<'_>) -> bool {
    ty.op() == Op::TypeRuntimeArray || ty.result().is_some_and(|id| module.decoration(id, Decoration::Block).is_some())
}

struct Writer<'m> {
    module: &'m Module,
    twins: HashMap<Id, Id>,
    bound: u32,
    words: Vec<u32>,
}

impl Writer<'_> {
    fn id(&mut self) -> Id {
        self.bound += 1;
        Id(self.bound - 1)
    }

    fn twin(&self, ty: Id) -> Id {
        self.twins.get(&ty).copied().unwrap_or(ty)
    }

    /// The words of `inst`, with the twin of each type.
    fn push_twinned(&mut self, inst: Inst<'_>) {
        let ids = inst.words()[1..].iter().map(|&word| self.twin(Id(word)).0);
        self.words.extend([inst.words()[0]].into_iter().chain(ids).collect::<Vec<_>>());
    }

    /// The pointee of a pointer into a buffer, if it has a twin.
    fn twinned_pointee(&self, pointer: Id) -> Option<Id> {
        let ty = self.module.def(self.module.type_of(pointer)?)?;
        Some(ty.id(1)).filter(|pointee| BUFFERS.contains(&ty.value(0)) && self.twins.contains_key(pointee))
    }

    fn copy(&mut self, inst: Inst<'_>, plain: &HashSet<Id>) -> Result<(), Diagnostic> {
        match (inst.op(), inst.result()) {
            (Op::Name | Op::MemberName | Op::Decorate | Op::MemberDecorate, _) if plain.contains(&inst.id(0)) => {
                let is_layout = match inst.op() {
                    Op::Decorate => LAYOUT.contains(&inst.value(1)),
                    op => op == Op::MemberDecorate && LAYOUT.contains(&inst.value(2)),
                };
                if !is_layout {
                    self.words.extend(inst.words());
                }
                if let Some(twin) = self.twins.get(&inst.id(0)) {
                    self.words.extend([&[inst.words()[0], twin.0], &inst.words()[2..]].concat());
                }
            }
            (op, Some(ty)) if is_aggregate(op) && self.twins.contains_key(&ty) => {
                self.words.extend(inst.words());
                self.push_twinned(inst);
            }
            (op, _) if is_aggregate(op) && is_never_a_value(self.module, inst) => self.push_twinned(inst),
            (Op::TypePointer, Some(id)) if BUFFERS.contains(&inst.value(0)) => {
                self.words.extend([inst.words()[0], id.0, inst.args()[0], self.twin(inst.id(1)).0]);
            }
            (Op::Load, Some(result)) if let Some(ty) = self.twinned_pointee(inst.id(0)) => {
                let (twin, loaded) = (self.twin(ty), self.id());
                binary::push_instruction(&mut self.words, Op::Load, &[&[twin.0, loaded.0], inst.args()].concat());
                self.convert(loaded, ty, false, result)?;
            }
            (Op::Store, _) if let Some(ty) = self.twinned_pointee(inst.id(0)) => {
                let converted = self.id();
                self.convert(inst.id(1), ty, true, converted)?;
                self.words.extend([&inst.words()[..2], &[converted.0], &inst.words()[3..]].concat());
            }
            _ => self.words.extend(inst.words()),
        }
        Ok(())
    }

    /// Defines `result` as `value`, turned from `ty` to its twin or back.
    fn convert(&mut self, value: Id, ty: Id, to_twin: bool, result: Id) -> Result<(), Diagnostic> {
        let mut operands = vec![if to_twin { self.twin(ty).0 } else { ty.0 }, result.0];
        if self.module.version() >= Version::V1_4 {
            operands.push(value.0);
            binary::push_instruction(&mut self.words, Op::CopyLogical, &operands);
            return Ok(());
        }
        let parts: Vec<Id> = match (layout::array_length(self.module, ty), self.module.def(ty)) {
            (Some(length), Some(array)) => vec![array.id(0); length.min(limits::MAX_INSTRUCTION_WORDS as u64) as usize],
            _ => layout::members(self.module, ty).map(|member| member.ty).collect(),
        };
        if parts.len() + 3 > limits::MAX_INSTRUCTION_WORDS || self.bound > limits::MAX_ID_BOUND {
            let error = Diagnostic::error("an array is too long to be copied from or to a buffer in this SPIR-V");
            return Err(error.with_help("add `--target-env vulkan1.2`"));
        }
        for (index, part_type) in (0..).zip(parts) {
            let extracted_type = if to_twin { part_type } else { self.twin(part_type) };
            let mut part = self.id();
            binary::push_instruction(
                &mut self.words,
                Op::CompositeExtract,
                &[extracted_type.0, part.0, value.0, index],
            );
            if self.twins.contains_key(&part_type) {
                let converted = self.id();
                self.convert(part, part_type, to_twin, converted)?;
                part = converted;
            }
            operands.push(part.0);
        }
        binary::push_instruction(&mut self.words, Op::CompositeConstruct, &operands);
        Ok(())
    }
}
