//! Lifts a whole module so that it can be written back.
//!
//! The ordinary lifter normalises: it merges types that differ only in layout, turns pointers to images into handles,
//! and splits instructions. None of that could be undone. Here each type of the module stays a type of its own, and an
//! instruction gets an operation of the IR only where the two correspond exactly. All else is [carried](crate::OpaqueOp):
//! images, atomics, barriers, device addresses. Memory is given the packed layout, as nothing runs this shader.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use spirkit_spirv::{
    self as spirv, Decoration, Diagnostic, ExtSet, Glsl, Id, Inst, LinkageType, Module, ShaderDebugInfo, StorageClass,
};

use super::body::Body;
use super::constants::is_constant;
use super::{LiftOptions, Lifter, Specialization, opcodes};
use crate::error::{Locate, Result, unsupported};
use crate::verify::check_computation;
use crate::{EntryPoint, LayoutShape, MemoryAccess, Op, Shader, Space, Type, TypeId, Value};

/// A module as a [`Shader`], with what is needed to [write](Self::lower) it again once passes have changed it.
pub struct WholeModule<'m> {
    pub shader: Shader,
    pub module: &'m Module,
    /// The module's declaration of each type that was lifted.
    pub(crate) type_ids: FxHashMap<TypeId, Id>,
}

impl<'m> WholeModule<'m> {
    /// Lifts every function that can be reached from outside, and verifies the result.
    pub fn lift(module: &'m Module) -> std::result::Result<Self, Diagnostic> {
        module.check_entry_point_count()?;
        let first = module.entry_points().next().ok_or_else(|| *unsupported("a module with no entry point"))?;
        let options = LiftOptions {
            entry: None,
            stage: None,
            specialization: Specialization::Keep,
            carry_unknown: true,
            debug_variables: true,
            debug_results: false,
        };
        let mut lifter = Lifter { whole: Some(Tables::default()), ..Lifter::new(module, first, &options) };
        lifter.lift_whole().map_err(|error| *error)?;
        crate::verify(&lifter.shader)?;
        Ok(Self { shader: lifter.shader, module, type_ids: lifter.whole.unwrap_or_default().type_ids })
    }
}

#[derive(Default)]
pub(super) struct Tables {
    type_ids: FxHashMap<TypeId, Id>,
    exported: FxHashSet<Id>,
}

impl<'m> Lifter<'m> {
    fn lift_whole(&mut self) -> Result {
        let mut entries = Vec::new();
        for declaration in self.module.entry_points() {
            self.shader.entry = EntryPoint::new(declaration.string(2), declaration.value(0));
            self.describe_entry(declaration).at(declaration)?;
            self.shader.entry.function = self.declared_instance(declaration.id(1)).at(declaration)?;
            entries.push(self.shader.entry.clone());
        }
        self.shader.entry = entries.remove(0);
        self.shader.other_entries = entries;
        for function in self.module.instructions().filter(|inst| inst.op() == spirv::Op::Function) {
            if linkage(function).is_some_and(|linkage| linkage != LinkageType::Import) {
                self.export(function)?;
            }
        }
        self.lift_functions()?;
        self.bind_resources();
        Ok(())
    }

    /// A function with the types of parameters that it declares.
    fn declared_instance(&mut self, id: Id) -> Result<crate::FunctionId> {
        let signature = self.def(self.def(id)?.id(1))?;
        let parameters = signature.ids_from(1).map(|ty| Ok((self.ty(ty)?, Default::default())));
        let parameters = parameters.collect::<Result<_>>()?;
        self.instance(id, parameters)
    }

    /// Notes that something which the IR does not follow may call a function.
    pub(super) fn export(&mut self, function: Inst<'m>) -> Result {
        let id = function.result().unwrap_or_default();
        if linkage(function) != Some(LinkageType::Import)
            && self.whole.as_mut().is_some_and(|it| it.exported.insert(id))
        {
            let function = self.declared_instance(id)?;
            self.shader.exports.push(function);
        }
        Ok(())
    }

    pub(super) fn distinct_type(&mut self, inst: Inst<'m>, id: Id) -> Result<TypeId> {
        use spirv::Op as S;
        let opaque = Type::Opaque { op: inst.op(), id };
        let ty = match inst.op() {
            S::TypeArray | S::TypeRuntimeArray | S::TypeStruct => self.aggregate(inst, id)?,
            S::TypePointer => match space_of(inst.value(0)) {
                Some(space) => Type::Pointer { space, layout: self.packed_layout_of(inst.id(1))? },
                None => opaque,
            },
            S::TypeVector if inst.literal(1) > 4 => opaque,
            S::TypeBool | S::TypeInt | S::TypeFloat | S::TypeVector | S::TypeMatrix => {
                self.simple_type(inst).unwrap_or(opaque)
            }
            _ => opaque,
        };
        // Packing a matrix's layout may have made its column's type before its declaration was met.
        let handle =
            if ty.scalar().is_some() { self.shader.types.intern(ty) } else { self.shader.types.push_distinct(ty) };
        self.whole.get_or_insert_default().type_ids.insert(handle, id);
        Ok(handle)
    }
}

fn linkage(function: Inst<'_>) -> Option<LinkageType> {
    let linkage = function.module().decoration(function.result()?, Decoration::LinkageAttributes)?;
    Some(LinkageType(linkage.parameters().last()?.word()))
}

const SPACES: [(StorageClass, Space); 7] = [
    (StorageClass::Function, Space::Function),
    (StorageClass::Private, Space::Private),
    (StorageClass::Input, Space::Input),
    (StorageClass::Output, Space::Output),
    (StorageClass::Workgroup, Space::Workgroup),
    (StorageClass::StorageBuffer, Space::Storage),
    (StorageClass::PushConstant, Space::PushConstant),
];

/// `None` for device addresses, whose types may be recursive. `Uniform` holds buffers of both kinds, so it is `Other`.
fn space_of(class: StorageClass) -> Option<Space> {
    let known = SPACES.iter().find(|row| row.0 == class).map(|row| row.1);
    (class != StorageClass::PhysicalStorageBuffer).then(|| known.unwrap_or(Space::Other(class)))
}

/// The storage class of a pointer in a whole module.
pub(crate) fn class_of(space: Space) -> Option<StorageClass> {
    match space {
        Space::Other(class) => Some(class),
        _ => SPACES.iter().find(|row| row.1 == space).map(|row| row.0),
    }
}

/// Whether it is `DebugScope`, `DebugLine` or the end of one. Those are written again from each instruction's origin.
pub(crate) fn is_position(inst: Inst<'_>) -> bool {
    inst.changes_line() || is_scope(inst)
}

/// The two sets of debug instructions give these the same numbers.
pub(crate) fn is_scope(inst: Inst<'_>) -> bool {
    matches!(inst.ext_inst(), Some((ExtSet::ShaderDebugInfo | ExtSet::OpenClDebugInfo, number))
        if matches!(ShaderDebugInfo(number), ShaderDebugInfo::DebugScope | ShaderDebugInfo::DebugNoScope))
}

impl<'m> Body<'_, 'm> {
    pub fn lift_exactly(&mut self, inst: Inst<'m>) -> Result<Option<Value>> {
        use spirv::Op as S;
        let exact = match inst.op() {
            S::Nop | S::Phi | S::SelectionMerge | S::LoopMerge | S::Undef => return Ok(None),
            S::Variable => return self.lift_variable(inst).map(Some),
            S::UntypedVariableKHR => return Err(unsupported("an untyped variable in a function")),
            S::CopyObject if self.lifter.module.decorations(inst.result().unwrap_or_default()).next().is_none() => {
                return self.operand(inst, 0).map(Some);
            }
            S::ExtInst if is_position(inst) || self.lift_debug_binding(inst).is_some() => return Ok(None),
            S::FunctionCall if linkage(self.lifter.def(inst.id(0))?) != Some(LinkageType::Import) => {
                let callee = self.lifter.declared_instance(inst.id(0))?;
                return self.plain(inst, Op::Call(callee), 1);
            }
            S::Store if self.is_plain_access(inst, 0, 2)? => return self.lift_store(inst).map(|()| None),
            S::Load if self.is_plain_access(inst, 0, 1)? => {
                let pointer = self.operand(inst, 0)?;
                return self.load(pointer, MemoryAccess::default()).map(Some);
            }
            S::CopyMemory if self.is_local_copy(inst)? => return self.lift_copy(inst).map(|()| None),
            S::AccessChain | S::InBoundsAccessChain => self.exact_access(inst)?,
            _ => self.exact_computation(inst)?,
        };
        match exact {
            Some(value) => Ok(Some(value)),
            None => self.carry_instruction(inst),
        }
    }

    /// Whether an access through operand `pointer` has no memory operands, from `mask` on, that matter.
    fn is_plain_access(&mut self, inst: Inst<'m>, pointer: usize, mask: usize) -> Result<bool> {
        let pointer = self.operand(inst, pointer)?;
        let Ok((space, _)) = self.pointee(pointer) else { return Ok(false) };
        Ok(match inst.value(mask) {
            spirv::MemoryAccess::None => space != Space::Other(StorageClass::Image),
            spirv::MemoryAccess::Aligned => matches!(space, Space::Function | Space::Private),
            _ => false,
        })
    }

    /// Whether an `OpCopyMemory` has a function's variable on one side, and so is worth taking apart.
    fn is_local_copy(&mut self, inst: Inst<'m>) -> Result<bool> {
        let sides = [self.operand(inst, 0)?, self.operand(inst, 1)?].map(|side| self.pointee(side).ok());
        let [Some(target), Some(source)] = sides else { return Ok(false) };
        Ok(inst.operand_count() == 2 && target.1 == source.1 && [target.0, source.0].contains(&Space::Function))
    }

    fn exact_access(&mut self, inst: Inst<'m>) -> Result<Option<Value>> {
        let (args, ty) = (self.operands(inst, 0)?, self.lifter.value_type(inst)?);
        let Ok((space, mut layout)) = self.pointee(args[0]) else { return Ok(None) };
        let mut qualifiers = self.qualifiers_of(args[0]);
        for &index in &args[1..] {
            // The components of a type that is only carried.
            if self.lifter.shader.layouts[layout].shape == LayoutShape::Leaf {
                return Ok(None);
            }
            (layout, qualifiers) = self.step(layout, qualifiers, index)?;
        }
        if self.lifter.shader.pointee(ty) != Some((space, layout)) {
            return Ok(None);
        }
        let pointer = self.emit(Op::Access, &args, ty);
        self.qualify(pointer, qualifiers);
        Ok(Some(pointer))
    }

    fn exact_computation(&mut self, inst: Inst<'m>) -> Result<Option<Value>> {
        use spirv::Op as S;
        let id = inst.result().unwrap_or_default();
        let has_literal = inst.operands().any(|operand| operand.id().is_none());
        let (op, first) = match (inst.op(), inst.ext_inst()) {
            (_, Some((ExtSet::Glsl, number))) => (opcodes::extended(Glsl(number)).map(Op::Pure), 2),
            (S::CompositeConstruct, _) => (Some(Op::Construct), 0),
            (S::VectorExtractDynamic, _) => (Some(Op::ExtractDynamic), 0),
            (S::VectorInsertDynamic, _) => (Some(Op::InsertDynamic), 0),
            (op @ (S::Select | S::CompositeExtract | S::CompositeInsert | S::VectorShuffle), _) => {
                (opcodes::computation(op, inst, 0).ok(), 0)
            }
            // `OpFmaKHR` must fuse where the IR's `Fma` only may, and a literal is a dot product's packed format.
            (op, _) if op == S::FmaKHR || has_literal => (None, 0),
            (op, _) => (opcodes::core(op).map(Op::Pure), 0),
        };
        let Some(op) = op else { return Ok(None) };
        let (mut args, ty) = (self.operands(inst, first)?, self.lifter.value_type(inst)?);
        if let Op::Insert(_) = op {
            args.reverse();
        }
        let types: SmallVec<[_; 4]> = args.iter().map(|&arg| self.type_id(arg)).collect();
        if self.lifter.is_decorated(id, Decoration::FPRoundingMode)
            || check_computation(&self.lifter.shader, &op, &types, ty).is_err()
        {
            return Ok(None);
        }
        let emitted = self.effect(op, &args);
        self.function.insts[emitted].precise = self.lifter.is_decorated(id, Decoration::NoContraction);
        Ok(Some(self.function.add_result(emitted, ty)))
    }
}

/// Whether a definition at module scope is a value that a whole module only carries.
pub(super) fn is_carried_constant(op: spirv::Op) -> bool {
    use spirv::Op as S;
    let is_plain = matches!(
        op,
        S::Constant | S::ConstantTrue | S::ConstantFalse | S::ConstantComposite | S::ConstantNull | S::Undef
    );
    (is_constant(op) && !is_plain) || matches!(op, S::UntypedVariableKHR | S::ConstantSizeOfEXT | S::PoisonKHR)
}
