//! The entry point's execution modes and workgroup size.

use spirkit_spirv::{
    AddressingModel, BuiltIn, Decoration, ExecutionMode, ExecutionModel, FPFastMathMode, Inst, MemoryModel, Op,
};

use super::Lifter;
use super::constants::is_constant;
use crate::error::{Locate, Result, malformed, unsupported};
use crate::scalar::Num;
use crate::{ConstantId, Symbol};

impl<'m> Lifter<'m> {
    pub(super) fn describe_entry(&mut self, entry: Inst<'m>) -> Result {
        let stage = self.shader.entry.stage;
        let is_known = matches!(stage, ExecutionModel::GLCompute | ExecutionModel::Vertex | ExecutionModel::Fragment);
        if stage == ExecutionModel::Kernel || !(is_known || self.carry_unknown) {
            return Err(unsupported(format_args!("the {stage} stage")));
        }
        let (mut size_built_in, mut size_constants) = (None, Vec::new());
        for inst in self.module.globals() {
            match inst.op() {
                Op::MemoryModel => self.memory_model(inst).at(inst)?,
                Op::ExecutionMode | Op::ExecutionModeId if inst.id(0) == entry.id(1) => {
                    self.mode(inst).at(inst)?;
                    if inst.value::<ExecutionMode>(1) == ExecutionMode::LocalSizeId {
                        size_constants = inst.ids_from(2).collect();
                    }
                }
                Op::Decorate
                    if (inst.value(1), inst.value(2)) == (Decoration::BuiltIn, BuiltIn::WorkgroupSize)
                        && self.module.def(inst.id(0)).is_some_and(|target| is_constant(target.op())) =>
                {
                    size_built_in = Some(inst);
                }
                _ => {}
            }
        }
        // The built-in overrides either execution mode.
        if let Some(inst) = size_built_in
            && has_workgroups(stage)
        {
            size_constants = vec![inst.id(0)];
            let vector = self.constant(inst.id(0)).at(inst)?;
            for axis in 0..3 {
                let is_carried = matches!(self.shader.constants[vector].symbol, Some(Symbol::Opaque(_)));
                let size = if is_carried { Some(vector) } else { self.shader.constant_part(vector, axis as u32) };
                let size = size.ok_or_else(|| malformed("the workgroup size must have three components")).at(inst)?;
                self.set_workgroup_size(axis, size);
            }
        }
        if self.shader.entry.workgroup_size.contains(&0) {
            let mut error = malformed(format_args!("the workgroup size is {:?}", self.shader.entry.workgroup_size));
            self.blame_constants(&mut error, size_constants);
            return Err(error);
        }
        Ok(())
    }

    fn memory_model(&mut self, inst: Inst<'m>) -> Result {
        self.shader.entry.vulkan_memory_model = inst.value::<MemoryModel>(1) == MemoryModel::Vulkan;
        match inst.value(0) {
            AddressingModel::Logical | AddressingModel::PhysicalStorageBuffer64 => Ok(()),
            model => Err(unsupported(format_args!("the addressing model {model}"))),
        }
    }

    fn mode(&mut self, inst: Inst<'m>) -> Result {
        let entry = &mut self.shader.entry;
        let width = Num::float(inst.literal(2));
        match inst.value(1) {
            ExecutionMode::LocalSize => entry.workgroup_size = [2, 3, 4].map(|operand| inst.literal(operand)),
            ExecutionMode::LocalSizeId => {
                for axis in 0..3 {
                    let size = self.constant(inst.id(2 + axis))?;
                    self.set_workgroup_size(axis, size);
                }
            }
            ExecutionMode::DenormFlushToZero => entry.float_modes.of_mut(width).flush_denormals = true,
            ExecutionMode::RoundingModeRTZ => entry.float_modes.of_mut(width).round_toward_zero = true,
            ExecutionMode::FPFastMathDefault => {
                self.always_precise |= !allows_contraction(FPFastMathMode(self.word(inst.id(3))?));
            }
            mode => {
                self.has_feedback |= mode == ExecutionMode::Xfb;
                let operands = inst.operands().skip(2);
                let values = operands.map(|operand| operand.id().map_or(Ok(operand.word()), |id| self.word(id)));
                let values = values.collect::<Result<_>>()?;
                self.shader.entry.modes.push((mode, values));
            }
        }
        Ok(())
    }

    fn set_workgroup_size(&mut self, axis: usize, size: ConstantId) {
        let is_symbolic = self.shader.constants[size].symbol.is_some();
        let value = self.shader.constant_bits(size).map_or(0, |bits| u32::try_from(bits).unwrap_or(u32::MAX));
        self.shader.entry.workgroup_size[axis] = value.max(is_symbolic.into());
        self.shader.entry.symbolic_workgroup_size[axis] = is_symbolic.then_some(size);
    }
}

fn has_workgroups(stage: ExecutionModel) -> bool {
    use ExecutionModel as Model;
    matches!(stage, Model::GLCompute | Model::TaskEXT | Model::MeshEXT | Model::TaskNV | Model::MeshNV)
}

pub(super) fn allows_contraction(mode: FPFastMathMode) -> bool {
    mode.intersects(FPFastMathMode::AllowContract | FPFastMathMode::Fast)
}
