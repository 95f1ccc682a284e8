//! The probe for an index that the shader's compiler has clamped to its array.

use spirkit_ir::{Function, Op, Pure, Value};

use super::super::Result;
use super::super::memory::Pointer;
use super::Translator;
use crate::Kind;
use crate::domains::Conditions;
use crate::probe::{Text, path_text};

/// The operands of the instruction that made a value, if it is this operation.
fn operands(function: &Function, value: Value, op: Op) -> Option<&[Value]> {
    let inst = &function.insts[function.producer(value)?];
    if inst.op == op { Some(&inst.args) } else { None }
}

impl Translator<'_> {
    /// `array` has `count` elements, or as many as are bound.
    pub fn probe_clamp(&mut self, array: &Pointer, count: Option<u32>, index: Value) -> Result<()> {
        let function = self.frame().function;
        let Some(&[wanted, last]) = operands(function, index, Op::Pure(Pure::UMin)) else { return Ok(()) };
        if !self.probing.clamps.cover(array.space) {
            return Ok(());
        }
        let limit = (self.scalar(last)?, self.component(last));
        let is_last_index = match count {
            Some(count) => self.known(limit.0) == u64::from(count).checked_sub(1),
            None => operands(function, last, Op::Pure(Pure::ISub))
                .is_some_and(|difference| operands(function, difference[0], Op::ArrayLength).is_some()),
        };
        if is_last_index {
            let wanted = (self.scalar(wanted)?, self.component(wanted));
            let was_clamped = self.test(Pure::UGreaterThan, &[wanted, limit]);
            let root = array.variable.map_or("", |variable| &self.program.variable(variable).name);
            let message = Text::default().words("index ").value(wanted.0, wanted.1).words(" is out of bounds of `");
            let message = message.then(path_text(root, &array.path.0)).words("`, and was clamped to ");
            let help = "wgpu and Dawn clamp every index, but WGSL does not say which element is then used: check it";
            self.forbid(was_clamped, Kind::ClampedIndex, message.value(limit.0, limit.1), help);
        }
        Ok(())
    }
}
