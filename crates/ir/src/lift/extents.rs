//! Lengths and sizes, and why one is wrong.

use rustc_hash::FxHashSet;
use spirkit_spirv::limits::MAX_TYPE_DEPTH;
use spirkit_spirv::{Diagnostic, Id, Inst, NumberType, Op, constants};

use super::Lifter;
use crate::ConstantId;
use crate::error::{Result, malformed};

/// The most specialisation constants that one message lists.
const LISTED: usize = 8;

impl<'m> Lifter<'m> {
    /// Operand `n` of the type `ty`, which is a length or a size, and the specialisation constant behind it.
    pub(super) fn extent(&mut self, ty: Inst<'m>, n: usize) -> Result<(u32, Option<ConstantId>)> {
        let (value, constant) = self.integer(ty.id(n))?;
        let symbolic = self.shader.constants[constant].symbol.is_some().then_some(constant);
        match u32::try_from(value) {
            Ok(extent @ 1..) => Ok((extent, symbolic)),
            _ if symbolic.is_some() => Ok((1, symbolic)),
            _ => {
                let (kind, measure) = match ty.op() {
                    Op::TypeArray => ("array", "length"),
                    Op::TypeCooperativeMatrixKHR => ("cooperative matrix", "side"),
                    _ => ("vector", "length"),
                };
                let mut error = match self.holder(ty) {
                    Some((name, place)) => {
                        Box::new(malformed(format_args!("the {kind} `{name}` has a {measure} of {value}")).at(place))
                    }
                    None => malformed(format_args!("this {kind} has a {measure} of {value}")),
                };
                self.blame_constants(&mut error, [ty.id(n)]);
                Err(error)
            }
        }
    }

    /// The first variable or member that has a name and is a `ty`, or arrays of it.
    fn holder(&self, ty: Inst<'m>) -> Option<(String, Inst<'m>)> {
        let module = self.module;
        let holds = |outer: Id| {
            let element = |array: &Inst<'m>| match array.op() {
                Op::TypeArray | Op::TypeRuntimeArray => module.def(array.id(0)),
                _ => None,
            };
            std::iter::successors(module.def(outer), element).take(MAX_TYPE_DEPTH).any(|it| it.index() == ty.index())
        };
        module.instructions().find_map(|inst| {
            let name = match inst.op() {
                Op::Variable if holds(inst.held_type()?) => self.name(inst.result()?),
                Op::TypeStruct => module.member_name(inst.result()?, inst.ids_from(0).position(holds)? as u32),
                _ => None,
            };
            Some((name?, inst))
        })
    }

    /// Adds to an error the specialisation constants from which `wrong` are computed, with their values.
    pub(super) fn blame_constants(&self, error: &mut Diagnostic, wrong: impl IntoIterator<Item = Id>) {
        let (mut pending, mut seen, mut causes) = (Vec::from_iter(wrong), FxHashSet::default(), Vec::new());
        while let Some(id) = pending.pop() {
            let Some(constant) = self.module.def(id) else { continue };
            if !seen.insert(id) {
                continue;
            }
            pending.extend(constant.ids_from(0));
            if let Some(spec_id) = constant.spec_id() {
                let name = self.name(id).unwrap_or_else(|| format!("specialisation constant {spec_id}"));
                causes.push((spec_id, format!("{name} = {}", self.shown(constant, id))));
            }
        }
        causes.sort();
        let causes: Vec<_> = causes.into_iter().take(LISTED).map(|(_, cause)| cause).collect();
        let Some((last, others)) = causes.split_last() else { return };
        if others.is_empty() {
            error.message += &format!(", because {last}");
            error.help = Some("give that specialisation constant another value".into());
        } else {
            error.message += &format!(", because {} and {last}", others.join(", "));
            error.help = Some("give one of those specialisation constants another value".into());
        }
    }

    fn shown(&self, constant: Inst<'m>, id: Id) -> String {
        let bits = self.evaluated().bits(id).unwrap_or(0);
        match constant.literal_type() {
            None => (bits != 0).to_string(),
            Some(NumberType::Int { width, signed: true }) => constants::sign_extended(bits, width).to_string(),
            Some(NumberType::Int { .. }) => bits.to_string(),
            Some(NumberType::Float { width, .. }) => {
                crate::scalar::float_value(crate::scalar::Num::float(width), bits).to_string()
            }
        }
    }
}
