//! Specialisation constants.

use spirkit_spirv::constants::sign_extended;
use spirkit_spirv::{Decoration, Id, Inst, NumberType, Op};

use crate::types::Types;

/// A constant that a pipeline can set.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SpecConstant {
    /// Its result id.
    pub id: Id,
    /// The number by which a pipeline sets it.
    pub spec_id: u32,
    /// Empty if it has none.
    pub name: String,
    /// Its type, as GLSL spells it.
    pub type_name: String,
    /// `None` for a boolean.
    pub number_type: Option<NumberType>,
    /// The bits of its default.
    pub default_bits: u64,
}

impl SpecConstant {
    /// `None` for a float of a width or an encoding that Rust does not have.
    pub(crate) fn default_value(&self) -> Option<serde_json::Value> {
        let bits = self.default_bits;
        let float = |value: f64| if value.is_finite() { value.into() } else { value.to_string().into() };
        Some(match self.number_type {
            None => (bits != 0).into(),
            Some(NumberType::Int { width, signed: true }) => sign_extended(bits, width).into(),
            Some(NumberType::Int { .. }) => bits.into(),
            Some(NumberType::Float { width: 16, encoding: None }) => float(half::f16::from_bits(bits as u16).into()),
            Some(NumberType::Float { width: 32, .. }) => float(f32::from_bits(bits as u32).into()),
            Some(NumberType::Float { width: 64, .. }) => float(f64::from_bits(bits)),
            Some(NumberType::Float { .. }) => return None,
        })
    }
}

pub fn spec_constants(types: &Types<'_>) -> Vec<SpecConstant> {
    let module = types.module;
    let describe = |inst: Inst<'_>| {
        let id = inst.result()?;
        Some(SpecConstant {
            id,
            spec_id: module.decoration(id, Decoration::SpecId)?.literal(),
            name: module.name(id).unwrap_or_default(),
            type_name: types.glsl_name(inst.result_type()?),
            number_type: inst.literal_type(),
            default_bits: types.value(id)?,
        })
    };
    module.globals().filter(|&inst| is_settable(inst)).filter_map(describe).collect()
}

fn is_settable(inst: Inst<'_>) -> bool {
    matches!(inst.op(), Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse)
}
