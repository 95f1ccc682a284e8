//! Instructions that are carried as they are.

use spirkit_spirv::{self as spirv, Inst, OperandKind};

use super::body::{Body, Values};
use crate::error::Result;
use crate::{Op, OpaqueOp, OpaqueOperand, Type, Value};

impl<'m> Body<'_, 'm> {
    pub fn carry_instruction(&mut self, inst: Inst<'m>) -> Result<Option<Value>> {
        let (mut operands, mut args) = (Vec::new(), Values::new());
        for operand in inst.operands() {
            match operand.id() {
                Some(id) if is_value(self.lifter.def(id)?) => {
                    args.push(self.value(id)?);
                    operands.push(OpaqueOperand::Value);
                }
                Some(id) => {
                    let definition = self.lifter.def(id)?;
                    if definition.op() == spirv::Op::Function && inst.debug_info().is_none() {
                        self.lifter.export(definition)?;
                    }
                    operands.push(OpaqueOperand::Id(id));
                }
                None => operands.extend(operand.words.iter().copied().map(OpaqueOperand::Word)),
            }
        }
        let op = OpaqueOp { op: inst.op(), set: inst.ext_inst().map(|(set, _)| set), operands };
        self.declared(inst, Op::Opaque(Box::new(op)), &args)
    }

    /// Whether it computes with a type that the IR only carries, such as bfloat16.
    pub fn computes_with_opaque(&mut self, inst: Inst<'m>) -> bool {
        use spirv::Class::{Arithmetic, Bit, Composite, Conversion, Extension, NonUniform, RelationalAndLogical};
        if ![Arithmetic, Bit, Composite, Conversion, Extension, NonUniform, RelationalAndLogical]
            .contains(&inst.op().class())
            || inst.ext_inst().is_some_and(|(set, _)| set != spirv::ExtSet::Glsl)
        {
            return false;
        }
        let module = self.lifter.module;
        let values = inst.operands().filter(|operand| operand.kind == OperandKind::IdRef);
        let mut types = values.filter_map(|operand| module.type_of(operand.id()?)).chain(inst.result_type());
        types.any(|ty| self.lifter.ty(ty).is_ok_and(|ty| matches!(self.lifter.shader.types[ty], Type::Opaque { .. })))
    }
}

fn is_value(definition: Inst<'_>) -> bool {
    let ty = definition.result_type().and_then(|ty| definition.module().def(ty));
    definition.op() != spirv::Op::Function && ty.is_some_and(|ty| ty.op() != spirv::Op::TypeVoid)
}
