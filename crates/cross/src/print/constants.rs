//! Constants, specialisation constants among them.

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{ConstantId, ConstantValue, Op, Pure, Scalar, ScalarKind, Shader, Symbol, Type, TypeId};
use spirkit_spirv::limits::MAX_VALUE_SCALARS;

use super::code::{Code, joined};
use super::wrap::wrapped;
use super::{Frame, Writer};
use crate::SetBy;
use crate::tree::inline::Inlining;

/// The longest computation on specialisation constants that is written at each use, and not given a name of ours.
const LONGEST_IN_PLACE: usize = 48;

/// An integer in decimal, or in hexadecimal where it looks like a mask or a hash.
pub fn digits(scalar: Scalar, bits: u64) -> String {
    let unused = 64 - scalar.bits;
    match scalar.kind {
        ScalarKind::Signed => ((bits << unused) as i64 >> unused).to_string(),
        _ if bits >= 0xffff && bits.wrapping_add(1).is_power_of_two()
            || bits > 0xf_ffff && !bits.is_multiple_of(1000) =>
        {
            format!("{bits:#x}")
        }
        _ => bits.to_string(),
    }
}

/// Whether a signed integer has no positive counterpart, and so no literal.
pub fn is_least(scalar: Scalar, bits: u64) -> bool {
    scalar.kind == ScalarKind::Signed && bits == 1 << (scalar.bits - 1)
}

/// The shortest decimal of a float that every compiler reads back exactly, if there is one.
pub fn decimal(scalar: Scalar, bits: u64) -> Option<String> {
    let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
    match scalar.bits {
        16 => {
            Some(half::f16::from_bits(bits as u16)).filter(|it| it.is_finite()).map(|it| format!("{:?}", it.to_f32()))
        }
        // Its shortest form lies above it, which WGSL takes for an overflow.
        32 if single.abs() == f32::MAX => Some(format!("{:?}", f64::from(single))),
        32 if single.is_normal() || single == 0.0 => Some(format!("{single:?}")),
        64 if double.is_normal() || double == 0.0 => Some(format!("{double:?}")),
        _ => None,
    }
}

/// The `f32` with the value of an `f16`.
pub fn widened(bits: u64) -> u64 {
    half::f16::from_bits(bits as u16).to_f32().to_bits().into()
}

/// The specialisation constants that cannot be written at each use.
pub(super) fn always_named(shader: &Shader) -> FxHashSet<ConstantId> {
    // Arrays have one type only if their lengths have one name.
    let length = |ty: &Type| match *ty {
        Type::Array { symbolic, .. } | Type::Descriptors { symbolic, .. } => symbolic,
        _ => None,
    };
    let sizes = shader.types.values().map(length).chain(shader.entry.symbolic_workgroup_size).flatten();
    // glslang makes a branch of `&&` or `||` before more than one operation, even in a constant, which is invalid.
    let computation = |constant: ConstantId| match &shader.constants[constant].symbol {
        Some(Symbol::Computed { op, args }) => Some((op, &args[..])),
        _ => None,
    };
    let long_operand = |constant| match computation(constant)? {
        (Op::Pure(Pure::LogicalAnd | Pure::LogicalOr), &[_, second]) => {
            let (op, args) = computation(second)?;
            let is_logical = matches!(op, Op::Select | Op::Pure(Pure::LogicalAnd | Pure::LogicalOr));
            (is_logical || args.iter().any(|&arg| computation(arg).is_some())).then_some(second)
        }
        _ => None,
    };
    sizes.chain(shader.constants.handles().filter_map(long_operand)).collect()
}

pub fn macro_name(id: u32) -> String {
    format!("SPEC_CONSTANT_{id}")
}

impl Writer<'_> {
    pub fn literal(&mut self, scalar: Scalar, bits: u64) -> Code {
        if scalar == Scalar::BOOL { (bits != 0).to_string().into() } else { self.dialect.literal(self, scalar, bits) }
    }

    /// The specialisation constants that array lengths depend on.
    fn lengths(&self) -> FxHashSet<ConstantId> {
        let shader = self.shader;
        let lengths = shader
            .types
            .iter()
            .filter_map(|(_, ty)| if let Type::Array { symbolic, .. } = ty { *symbolic } else { None });
        let (mut pending, mut found) = (lengths.collect::<Vec<_>>(), FxHashSet::default());
        while let Some(constant) = pending.pop() {
            match (&shader.constants[constant].symbol, &shader.constants[constant].value) {
                _ if !found.insert(constant) => {}
                (Some(Symbol::Computed { args, .. }), _) | (None, ConstantValue::Composite(args)) => {
                    pending.extend(args)
                }
                _ => {}
            }
        }
        found
    }

    /// Declares every constant that a pipeline can set, used or not.
    pub fn declare_parameters(&mut self) {
        let (constants, lengths) = (&self.shader.constants, self.lengths());
        let id_of = |constant: ConstantId| {
            if let Some(Symbol::Parameter(id)) = constants[constant].symbol { Some(id) } else { None }
        };
        let sizing: FxHashSet<_> = lengths.iter().filter_map(|&constant| id_of(constant)).collect();
        let mut firsts = FxHashMap::default();
        let mut parameters: Vec<_> =
            constants.handles().filter_map(|constant| Some((constant, id_of(constant)?))).collect();
        parameters.sort_by_key(|&(constant, id)| (id, constants[constant].name.is_none()));
        for (constant, id) in parameters {
            let set_by = self.dialect.set_by(sizing.contains(&id));
            let code = match *firsts.entry(id).or_insert(constant) {
                first if first == constant => self.declare_parameter(constant, id, set_by),
                first => self.repeat_parameter(constant, first, id),
            };
            self.constants.insert(constant, code);
            if set_by == SetBy::Pipeline {
                self.pipeline_constants.insert(constant);
            }
        }
        self.spread_pipeline_constants();
    }

    fn declare_parameter(&mut self, constant: ConstantId, id: u32, set_by: SetBy) -> Code {
        let info = &self.shader.constants[constant];
        let name = self.names.global(&info.name.clone().unwrap_or_else(|| format!("constant_{id}")));
        let (default, key) = (self.plain_constant(constant).text, macro_name(id));
        let declaration = match set_by {
            SetBy::Pipeline => self.dialect.pipeline_constant(self, id, info.ty, &name, &default),
            SetBy::Editing => {
                let declaration = self.constant_declaration(info.ty, &name, &default, false);
                format!("{declaration} // Specialisation constant {id}, which sizes an array.")
            }
            SetBy::Macro => {
                let declaration = self.constant_declaration(info.ty, &name, &key, false);
                format!("#ifndef {key}\n#define {key} {default}\n#endif\n{declaration}")
            }
        };
        self.declarations.push(declaration);
        self.parameters.push(crate::Constant { id, name: name.clone(), set_by });
        name.into()
    }

    /// A constant with the id of an earlier one. glslang gives the workgroup size its own, beside the source's.
    fn repeat_parameter(&mut self, constant: ConstantId, first: ConstantId, id: u32) -> Code {
        let shader = self.shader;
        let (info, earlier) = (&shader.constants[constant], &shader.constants[first]);
        let is_word = |ty| matches!(shader.types[ty], Type::Scalar(Scalar::I32 | Scalar::U32));
        let is_workgroup_size = shader.entry.symbolic_workgroup_size.contains(&Some(constant));
        if (earlier.ty, &earlier.value) == (info.ty, &info.value) {
            return self.constants[&first].clone();
        }
        if let Some(code) = self.dialect.second_constant(self, constant) {
            return code;
        }
        if !(is_word(earlier.ty) && is_word(info.ty) && (earlier.value == info.value || is_workgroup_size)) {
            return self.refuse(format!("two specialisation constants with the id {id} and different defaults"));
        }
        let first = self.constants[&first].clone();
        if earlier.ty == info.ty { first } else { Code::call(self.type_name(info.ty), &[first]) }
    }

    fn constant_declaration(&mut self, ty: TypeId, name: &str, value: &str, is_from_pipeline: bool) -> String {
        let head = self.dialect.constant_head(self, ty, name, is_from_pipeline);
        wrapped("", &joined([&head, " = ", value, ";"]))
    }

    pub fn constant(&mut self, constant: ConstantId) -> Code {
        if let Some(code) = self.constants.get(&constant) {
            return code.clone();
        }
        let info = &self.shader.constants[constant];
        let is_listed = matches!(info.value, ConstantValue::Composite(_));
        // A table reads better under a name.
        let is_table = is_listed && matches!(self.type_at(info.ty), Type::Array { .. })
            || self.shader.is_aggregate(info.ty) && self.dialect.syntax().lists_only_in_declarations;
        if info.symbol.is_none() && !is_table {
            let code = self.plain_constant(constant);
            self.constants.insert(constant, code.clone());
            return code;
        }
        let was_constant = std::mem::replace(&mut self.frame.is_constant, true);
        let value = if info.symbol.is_some() { self.computation(constant) } else { self.plain_constant(constant) };
        self.frame.is_constant = was_constant;
        let is_from_pipeline = self.pipeline_constants.contains(&constant);
        let code = if self.needs_no_name(constant, &value) {
            value
        } else if is_from_pipeline && !self.dialect.names_pipeline_constants(self.type_at(info.ty)) {
            // What cannot be declared is written at each use.
            if value.text.len() > MAX_VALUE_SCALARS as usize { self.refuse("a constant this long") } else { value }
        } else {
            let name = self.names.global(info.name.as_deref().unwrap_or(match info.symbol {
                Some(_) => "derived",
                None if is_listed => "table",
                None => "zeros",
            }));
            let declaration = self.constant_declaration(info.ty, &name, &value.text, is_from_pipeline);
            self.declarations.push(declaration);
            name.into()
        };
        self.constants.insert(constant, code.clone());
        code
    }

    /// `size / 2` reads better than a name that the source never had.
    fn needs_no_name(&self, constant: ConstantId, value: &Code) -> bool {
        let info = &self.shader.constants[constant];
        matches!(self.type_at(info.ty), Type::Scalar(_))
            && info.name.is_none()
            && value.text.len() <= LONGEST_IN_PLACE
            && !self.always_named.contains(&constant)
    }

    /// Notes each constant that is made from one which the pipeline sets. Its parts come before it.
    fn spread_pipeline_constants(&mut self) {
        for (constant, info) in self.shader.constants.iter() {
            if let (Some(Symbol::Computed { args, .. }), _) | (None, ConstantValue::Composite(args)) =
                (&info.symbol, &info.value)
                && args.iter().any(|arg| self.pipeline_constants.contains(arg))
            {
                self.pipeline_constants.insert(constant);
            }
        }
    }

    fn computation(&mut self, constant: ConstantId) -> Code {
        let Some(&id) = self.computations.get(&constant) else { return self.refuse("this specialisation constant") };
        let function = &self.shader.functions[id];
        // What it is computed from is declared first and in turn, since the chain may be longer than the stack.
        let mut needed = vec![constant];
        let mut at = 0;
        let mut seen = FxHashSet::default();
        while let Some(&next) = needed.get(at) {
            if let Some(Symbol::Computed { args, .. }) = &self.shader.constants[next].symbol {
                let is_new =
                    |arg: &&ConstantId| self.computations.contains_key(arg) && !self.constants.contains_key(arg);
                needed.extend(args.iter().filter(is_new).filter(|&&arg| seen.insert(arg)));
            }
            at += 1;
        }
        needed[1..].sort();
        needed[1..].iter().for_each(|&arg| drop(self.constant(arg)));

        let frame = Frame::new(self.shader, id, Inlining::EVERYTHING, true);
        let outer = std::mem::replace(&mut self.frame, frame);
        let code = match function.blocks[function.body].terminator.values() {
            &[value] if function.locals.is_empty() => self.initializer(value),
            _ => self.refuse("this operation on specialisation constants"),
        };
        self.frame = outer;
        code
    }

    /// A constant's value written out, as it may stand in a declaration.
    pub fn plain_constant(&mut self, constant: ConstantId) -> Code {
        let info = &self.shader.constants[constant];
        match (&info.value, self.type_at(info.ty)) {
            (&ConstantValue::Scalar(bits), &Type::Scalar(scalar)) => self.literal(scalar, bits),
            (ConstantValue::Composite(parts), _) => {
                let write = |&part: &ConstantId| match self.shader.constants[part].symbol {
                    None if self.shader.is_aggregate(self.shader.constants[part].ty) => self.plain_constant(part),
                    _ => self.constant(part),
                };
                let parts = parts.iter().map(write).collect();
                self.construct(info.ty, parts)
            }
            _ => self.zero(info.ty),
        }
    }

    pub fn zero(&mut self, ty: TypeId) -> Code {
        if let &Type::Scalar(scalar) = self.type_at(ty) {
            return self.literal(scalar, 0);
        }
        if let Some(code) = self.dialect.zero(self, ty) {
            return code;
        }
        let parts = match self.type_at(ty) {
            &Type::Vector { scalar, size } => vec![self.literal(scalar, 0); size.into()],
            &Type::Array { element, length, symbolic: None } if u64::from(length) <= MAX_VALUE_SCALARS => {
                vec![self.zero(element); length as usize]
            }
            &Type::Matrix { scalar, columns, rows } => vec![self.literal(scalar, 0); usize::from(columns * rows)],
            Type::Struct { members, .. } => members.iter().map(|member| self.zero(member.ty)).collect(),
            _ => return self.refuse("a zero of this type"),
        };
        self.construct(ty, parts)
    }

    /// A vector of one repeated scalar is written with it once.
    pub fn construct(&mut self, ty: TypeId, mut parts: Vec<Code>) -> Code {
        let is_listed = matches!(*self.type_at(ty), Type::Vector { size, .. } if usize::from(size) == parts.len());
        if is_listed && parts.iter().all(|part| *part == parts[0]) {
            parts.truncate(1);
        }
        if parts.is_empty() {
            parts.push("0".into());
        }
        self.dialect.construct(self, ty, parts)
    }
}
