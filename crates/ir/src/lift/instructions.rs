//! The instructions inside a block, and those among them that compute.

use spirkit_spirv::{self as spirv, DebugPrintf, Decoration, ExtSet, FPRoundingMode, Glsl, Inst, InstIndex};

use super::body::{Body, Values};
use super::entry::allows_contraction;
use super::graph::Node;
use super::opcodes;
use crate::error::{Locate, Result, malformed, unsupported};
use crate::{Member, MemoryAccess, Op, Promise, Pure, Scalar, ScalarKind, Type, Value};

impl<'m> Body<'_, 'm> {
    pub fn lift_instructions(&mut self, node: &Node<'m>) -> Result {
        let module = self.lifter.module;
        self.origin.line = node.line.and_then(|inst| self.lifter.line(inst)).flatten();
        for inst in node.contents.clone().map(|index| module.inst(InstIndex(index))) {
            self.origin.instruction = inst.index().0;
            if let Some(line) = self.lifter.line(inst) {
                self.origin.line = line;
                continue;
            }
            let first_new = self.function.values.next_handle();
            let Some(value) = self.lift_or_carry(inst).at(inst)? else { continue };
            self.define(inst, value);
            // A copy has no value of its own, and its decorations do not hold for its operand.
            if value >= first_new && (inst.op() != spirv::Op::CopyObject || self.lifter.whole.is_some()) {
                self.decorate(inst, value);
            }
            if self.lifter.is_decorated(inst.result().unwrap_or_default(), Decoration::NonUniform) {
                self.mark_non_uniform(value);
            }
        }
        Ok(())
    }

    fn lift_or_carry(&mut self, inst: Inst<'m>) -> Result<Option<Value>> {
        if self.lifter.whole.is_some() {
            return self.lift_exactly(inst);
        }
        if self.lifter.carry_unknown && self.computes_with_opaque(inst) {
            return self.carry_instruction(inst);
        }
        match self.instruction(inst) {
            Err(error) if self.lifter.carries(&error) => self.carry_instruction(inst),
            outcome => outcome,
        }
    }

    fn instruction(&mut self, inst: Inst<'m>) -> Result<Option<Value>> {
        use spirv::Op as S;
        let value = match inst.op() {
            S::Nop | S::Phi | S::SelectionMerge | S::LoopMerge | S::Undef => return Ok(None),
            S::LifetimeStart | S::LifetimeStop => return Ok(None),
            S::Variable if self.lifter.points_to_void(inst) => return Ok(None),
            S::Store => return self.lift_store(inst).map(|()| None),
            S::CopyMemory => return self.lift_copy(inst).map(|()| None),
            S::ControlBarrier | S::MemoryBarrier => return self.lift_barrier(inst).map(|()| None),
            S::CooperativeMatrixStoreKHR => return self.lift_cooperative_store(inst).map(|()| None),
            S::AssumeTrueKHR => return self.plain(inst, Op::Assume(Promise::Stated), 0),
            S::FunctionCall => return self.lift_call(inst),
            S::ExtInst | S::ExtInstWithForwardRefsKHR => return self.lift_extended(inst),

            S::Variable => self.lift_variable(inst)?,
            S::Load => self.lift_load(inst)?,
            S::AccessChain | S::InBoundsAccessChain | S::PtrAccessChain | S::InBoundsPtrAccessChain => {
                self.lift_access_chain(inst)?
            }
            S::ArrayLength => self.lift_array_length(inst)?,
            S::PtrEqual | S::PtrNotEqual | S::PtrDiff => self.lift_pointer_comparison(inst)?,
            S::Bitcast | S::ConvertPtrToU | S::ConvertUToPtr => self.lift_cast(inst)?,
            S::CopyObject | S::ExpectKHR => self.operand(inst, 0)?,
            S::CopyLogical => {
                let (value, ty) = (self.operand(inst, 0)?, self.lifter.value_type(inst)?);
                self.coerce(value, ty)
            }
            S::CompositeConstruct => return self.plain(inst, Op::Construct, 0),
            S::CompositeConstructReplicateEXT => {
                let (part, ty) = (self.operand(inst, 0)?, self.lifter.value_type(inst)?);
                let parts = vec![part; self.lifter.replica_count(ty)?];
                self.emit(Op::Construct, &parts, ty)
            }
            S::VectorExtractDynamic => return self.plain(inst, Op::ExtractDynamic, 0),
            S::VectorInsertDynamic => return self.plain(inst, Op::InsertDynamic, 0),
            S::Select => self.lift_select(inst)?,
            S::CompositeInsert => {
                let args = [self.operand(inst, 1)?, self.operand(inst, 0)?];
                self.emit_for(inst, opcodes::computation(inst.op(), inst, 0)?, &args)?
            }
            S::CompositeExtract | S::VectorShuffle => {
                return self.plain(inst, opcodes::computation(inst.op(), inst, 0)?, 0);
            }
            S::ReadClockKHR => self.lift_clock(inst)?,
            S::CooperativeMatrixLoadKHR => self.lift_cooperative_load(inst)?,
            S::CooperativeMatrixMulAddKHR => self.lift_cooperative_multiply(inst)?,
            S::CooperativeMatrixLengthKHR => self.cooperative_length(inst, inst.id(0))?,
            op => {
                if let Some(op) = opcodes::core(op) {
                    self.lift_pure(inst, op, 0)?
                } else if let Some(op) = opcodes::atomic(op) {
                    return self.lift_atomic(inst, op);
                } else if let Some(op) = opcodes::graphics(op) {
                    return self.plain(inst, Op::Graphics(op), 0);
                } else if op.class() == spirv::Class::Image || op == S::ImageTexelPointer {
                    return self.lift_image(inst);
                } else {
                    return self.lift_subgroup(inst);
                }
            }
        };
        Ok(Some(value))
    }

    /// An instruction that takes the ids from operand `first` on, and gives what `inst` declares.
    pub fn plain(&mut self, inst: Inst<'m>, op: Op, first: usize) -> Result<Option<Value>> {
        let args = self.operands(inst, first)?;
        self.declared(inst, op, &args)
    }

    pub fn declared(&mut self, inst: Inst<'m>, op: Op, args: &[Value]) -> Result<Option<Value>> {
        let ty = self.lifter.result_type(inst)?;
        let emitted = self.effect(op, args);
        Ok(ty.map(|ty| self.function.add_result(emitted, ty)))
    }

    fn lift_pure(&mut self, inst: Inst<'m>, mut op: Pure, first: usize) -> Result<Value> {
        let mut args = self.operands(inst, first)?;
        if let Some(signed) = dot_signedness(op) {
            args.iter_mut().zip(signed).for_each(|(arg, signed)| *arg = self.unpack_bytes(*arg, signed));
        }
        let mut precise = self.lifter.always_precise || inst.op() == spirv::Op::FmaKHR;
        for decorated in self.lifter.module.decorations(inst.result().unwrap_or_default()) {
            match decorated.decoration {
                Decoration::NoContraction => precise = true,
                Decoration::FPFastMathMode => precise |= !allows_contraction(decorated.value()),
                Decoration::FPRoundingMode if op == Pure::FConvert => op = rounded_conversion(decorated.value()),
                _ => {}
            }
        }
        let ty = self.lifter.value_type(inst)?;
        let emitted = self.effect(Op::Pure(op), &args);
        self.function.insts[emitted].precise = precise;
        Ok(self.function.add_result(emitted, ty))
    }

    /// The vector that a dot product's packed operand stands for.
    fn unpack_bytes(&mut self, value: Value, signed: bool) -> Value {
        if !matches!(self.type_of(value), Type::Scalar(_)) {
            return value;
        }
        let kind = if signed { ScalarKind::Signed } else { ScalarKind::Unsigned };
        self.build().compute(Pure::Bitcast, Type::Vector { scalar: Scalar { kind, bits: 8 }, size: 4 }, &[value])
    }

    fn lift_select(&mut self, inst: Inst<'m>) -> Result<Value> {
        let mut args = self.operands(inst, 0)?;
        let pointer = args[1..]
            .iter()
            .copied()
            .find(|&arg| matches!(self.type_of(arg), Type::Pointer { .. }) && self.function.as_constant(arg).is_none());
        let ty =
            pointer.map_or_else(|| self.lifter.value_type(inst), |pointer| Ok(self.function.values[pointer].ty))?;
        args[1..].iter_mut().for_each(|arg| *arg = self.coerce(*arg, ty));
        let result = self.emit(Op::Select, &args, ty);
        args[1..].iter().for_each(|&arg| self.inherit_qualifiers(result, arg));
        Ok(result)
    }

    fn lift_clock(&mut self, inst: Inst<'m>) -> Result<Value> {
        let (scope, ty) = (self.lifter.scope(inst.id(0))?, self.lifter.value_type(inst)?);
        let count = self.intern(Type::Scalar(Scalar::U64));
        let time = self.emit(Op::Clock(scope), &[], count);
        Ok(if ty == count { time } else { self.emit(Op::Pure(Pure::Bitcast), &[time], ty) })
    }

    fn lift_call(&mut self, inst: Inst<'m>) -> Result<Option<Value>> {
        let args = self.operands(inst, 1)?;
        let arguments = args.iter().map(|&arg| (self.type_id(arg), self.qualifiers_of(arg))).collect();
        let callee = self.lifter.instance(inst.id(0), arguments)?;
        self.declared(inst, Op::Call(callee), &args)
    }

    fn lift_extended(&mut self, inst: Inst<'m>) -> Result<Option<Value>> {
        let Some((set, number)) = inst.ext_inst() else { return Ok(None) };
        match (set, Glsl(number)) {
            (ExtSet::Glsl, Glsl::Modf) => self.lift_split(inst, Pure::Modf).map(Some),
            (ExtSet::Glsl, Glsl::Frexp) => self.lift_split(inst, Pure::Frexp).map(Some),
            (ExtSet::Glsl, op) => match (opcodes::extended(op), opcodes::interpolation(op)) {
                (Some(op), _) => self.lift_pure(inst, op, 2).map(Some),
                (_, Some(op)) => self.plain(inst, Op::Graphics(op), 2),
                _ => Err(unsupported(op)),
            },
            (ExtSet::DebugPrintf, _) if DebugPrintf(number) == DebugPrintf::DebugPrintf => {
                let format = self.lifter.module.string(inst.id(2));
                let format = format.ok_or_else(|| malformed("the format of DebugPrintf is not a string"))?;
                self.lifter.spend(format.len() / 16)?;
                let args = self.operands(inst, 3)?;
                self.effect(Op::Print(format), &args);
                Ok(None)
            }
            (ExtSet::ShaderDebugInfo, _) => {
                self.lift_debug_binding(inst);
                Ok(None)
            }
            (ExtSet::DebugInfo | ExtSet::OpenClDebugInfo, _) => Ok(None),
            _ if set.is_non_semantic() => Ok(None),
            _ => {
                let name = set.instruction(number).map_or("an instruction", |info| info.name());
                Err(unsupported(format_args!("{name} of {}", set.name())))
            }
        }
    }

    /// The forms of `Modf` and `Frexp` that store their second result through a pointer.
    fn lift_split(&mut self, inst: Inst<'m>, op: Pure) -> Result<Value> {
        let args: Values = self.operands(inst, 2)?;
        let (_, layout) = self.pointee(args[1])?;
        let types = [self.lifter.value_type(inst)?, self.lifter.shader.layouts[layout].ty];
        let members = types.iter().map(|&ty| Member { name: None, ty }).collect();
        let pair = self.build().compute(op, Type::Struct { name: None, members }, &args[..1]);
        let [first, second] = [0, 1].map(|index| self.emit(Op::Extract(vec![index]), &[pair], types[index as usize]));
        self.store(args[1], second, MemoryAccess::default())?;
        Ok(first)
    }
}

/// For a dot product of integers: whether each of its two vectors is signed.
pub(super) fn dot_signedness(op: Pure) -> Option<[bool; 2]> {
    match op {
        Pure::SDot | Pure::SDotAccSat => Some([true, true]),
        Pure::UDot | Pure::UDotAccSat => Some([false, false]),
        Pure::SUDot | Pure::SUDotAccSat => Some([true, false]),
        _ => None,
    }
}

fn rounded_conversion(mode: FPRoundingMode) -> Pure {
    match mode {
        FPRoundingMode::RTZ => Pure::FConvertTowardZero,
        FPRoundingMode::RTP => Pure::FConvertUp,
        FPRoundingMode::RTN => Pure::FConvertDown,
        _ => Pure::FConvertToNearest,
    }
}
