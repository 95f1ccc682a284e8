//! Folding of arithmetic: operations on constants, and the identities that hold for every operand, bit for bit.

use smallvec::SmallVec;

use super::{Facts, composites};
use crate::scalar::{Bits, Operand, expand, float_bits};
use crate::{ConstantId, ConstantValue, Editor, FloatModes, Inst, InstId, Op, Pure, Shader, Type, TypeId, Value};

pub(super) enum Folded {
    Unchanged,
    /// The instruction has been given another operation or other operands.
    Rewritten,
    /// This stands for its result.
    Value(Value),
}

pub(super) fn fold(editor: &mut Editor, facts: &Facts<'_>, id: InstId) -> Folded {
    let inst = &editor.function.insts[id];
    let is_foldable = inst.op.only_computes() || matches!(inst.op, Op::Insert(_) | Op::InsertDynamic | Op::Access);
    let (true, &[result]) = (is_foldable, &inst.results[..]) else { return Folded::Unchanged };
    let (inst, ty) = (inst.clone(), editor.ty(result));
    let mut site = Site { editor, facts, id, inst, ty };
    let folded = match site.inst.op {
        Op::Pure(op) => site.constant(op).or_else(|| site.identity(op)),
        Op::Select => site.select(),
        _ => composites::fold(&mut site),
    };
    match folded {
        // An integer operand may differ from the result in signedness.
        Some(Folded::Value(value)) if site.editor.ty(value) != ty => match site.editor.type_of(value).components() {
            Some(_) if site.inst.op != Op::Pure(Pure::Bitcast) || site.inst.args[0] != value => {
                site.rewrite(Op::Pure(Pure::Bitcast), &[value])
            }
            _ => Folded::Unchanged,
        },
        folded => folded.unwrap_or(Folded::Unchanged),
    }
}

/// An instruction that is being folded.
pub(super) struct Site<'s, 'e> {
    pub editor: &'s mut Editor<'e>,
    pub facts: &'s Facts<'s>,
    id: InstId,
    pub inst: Inst,
    pub ty: TypeId,
}

/// The result of an operation on constants, unless it is undefined or not known until the shader runs.
pub(super) fn evaluate(
    shader: &mut Shader,
    facts: &Facts<'_>,
    op: Pure,
    args: &[ConstantId],
    ty: TypeId,
) -> Option<ConstantId> {
    let types = args.iter().map(|&arg| &shader.types[shader.constants[arg].ty]);
    let has_float =
        types.clone().chain([&shader.types[ty]]).any(|ty| ty.scalar().is_some_and(|it| it.num().is_float()));
    if (has_float && !facts.has_default_floats) || !may_declare(shader, facts, ty) {
        return None;
    }
    let scalars = args.iter().map(|&arg| scalars_of(shader, arg)).collect::<Option<SmallVec<[_; 4]>>>()?;
    let width = u64::from(shader.types[ty].scalar()?.bits);
    let is_undefined = match op {
        Pure::UDiv | Pure::SDiv | Pure::UMod | Pure::SRem | Pure::SMod => scalars[1].contains(&0),
        Pure::ShiftLeftLogical | Pure::ShiftRightLogical | Pure::ShiftRightArithmetic => {
            scalars[1].iter().any(|&count| count >= width)
        }
        _ => false,
    };
    if is_undefined {
        return None;
    }
    let operands: Vec<_> = types.zip(&scalars).map(|(ty, scalars)| Operand { ty, scalars }).collect();
    let results = expand(&mut Bits, op, &operands, &shader.types[ty], FloatModes::default());
    Some(constant_of(shader, ty, &results))
}

/// Whether SPIR-V has constants of a scalar, vector or matrix type.
pub(super) fn may_declare(shader: &Shader, facts: &Facts<'_>, ty: TypeId) -> bool {
    let ty = &shader.types[ty];
    !matches!(ty, Type::CooperativeMatrix { .. })
        && ty.scalar().is_some_and(|scalar| !facts.constraints.storage_only.contains(&scalar))
}

/// The bits of a scalar, or of the components of a vector or a matrix.
fn scalars_of(shader: &Shader, constant: ConstantId) -> Option<SmallVec<[u64; 4]>> {
    let count = match shader.types[shader.constants[constant].ty] {
        Type::Scalar(_) => 1,
        Type::Vector { size, .. } => size,
        Type::Matrix { columns, rows, .. } => columns * rows,
        _ => return None,
    };
    match &shader.constants[constant].value {
        ConstantValue::Composite(parts) if shader.constants[constant].symbol.is_none() => parts
            .iter()
            .try_fold(SmallVec::new(), |all, &part| Some(all.into_iter().chain(scalars_of(shader, part)?).collect())),
        _ => Some(SmallVec::from_elem(shader.fixed_bits(constant)?, count.into())),
    }
}

fn constant_of(shader: &mut Shader, ty: TypeId, scalars: &[u64]) -> ConstantId {
    if let &[bits] = scalars {
        return shader.plain_constant(ty, ConstantValue::Scalar(bits));
    }
    let (part, each) = (shader.part(ty, 0), scalars.len() / shader.part_count(ty) as usize);
    let parts = scalars.chunks(each).map(|scalars| constant_of(shader, part, scalars)).collect();
    shader.plain_constant(ty, ConstantValue::Composite(parts))
}

impl Site<'_, '_> {
    pub fn rewrite(&mut self, op: Op, args: &[Value]) -> Folded {
        let inst = &mut self.editor.function.insts[self.id];
        if inst.op == op && inst.args[..] == *args {
            return Folded::Unchanged;
        }
        (inst.op, inst.args) = (op, args.into());
        Folded::Rewritten
    }

    /// Whether a value has decorations that are about its own operation, or about who may compute it.
    pub fn is_decorated(&self, value: Value) -> bool {
        let decorations = &self.editor.function.values[value].decorations;
        decorations.0.iter().any(|(decoration, _)| *decoration != spirkit_spirv::Decoration::RelaxedPrecision)
    }

    /// The operands of the instruction that gives `value`, if that does `op`.
    fn operands_of(&self, value: Value, op: Pure) -> Option<SmallVec<[Value; 3]>> {
        let inst = self.editor.function.source(value).filter(|inst| inst.op == Op::Pure(op))?;
        Some(inst.args.clone())
    }

    /// The bits that every component of a constant has.
    fn uniform_bits(&self, value: Value) -> Option<u64> {
        let scalars = scalars_of(self.editor.shader, self.editor.function.as_constant(value)?)?;
        scalars.iter().all(|&bits| bits == scalars[0]).then(|| scalars[0])
    }

    fn constant(&mut self, op: Pure) -> Option<Folded> {
        let args = self
            .inst
            .args
            .iter()
            .map(|&arg| self.editor.function.as_constant(arg))
            .collect::<Option<SmallVec<[_; 4]>>>()?;
        let constant = evaluate(self.editor.shader, self.facts, op, &args, self.ty)?;
        Some(Folded::Value(self.editor.constant(constant)))
    }

    fn identity(&mut self, op: Pure) -> Option<Folded> {
        if !may_declare(self.editor.shader, self.facts, self.ty) {
            return None;
        }
        match self.inst.args[..] {
            [only] => self.unary(op, only),
            // With the constant on the right, each rule is stated once, and `1 + x` is shared with `x + 1`.
            [a, b]
                if commutes(op)
                    && self.editor.function.as_constant(a).is_some()
                    && self.editor.function.as_constant(b).is_none() =>
            {
                Some(self.rewrite(Op::Pure(op), &[b, a]))
            }
            [a, b] => self
                .with_neutral(op, a, b)
                .or_else(|| self.reassociate(op, a, b))
                .or_else(|| self.test_of_select(op, a, b)),
            _ => None,
        }
    }

    fn unary(&mut self, op: Pure, value: Value) -> Option<Folded> {
        use Pure::*;
        if op == Bitcast && self.editor.ty(value) == self.ty {
            return Some(Folded::Value(value));
        }
        let inner = self.editor.function.source(value)?.clone();
        let Op::Pure(first) = inner.op else { return None };
        match (op, first) {
            (Bitcast, Bitcast) if !self.facts.constraints.storage_only.contains(&self.editor.scalar(inner.args[0])) => {
                Some(self.rewrite(Op::Pure(Bitcast), &inner.args))
            }
            (LogicalNot, LogicalNot) | (Not, Not) | (SNegate, SNegate) | (Transpose, Transpose) => {
                Some(Folded::Value(inner.args[0]))
            }
            (FNegate, FNegate) if self.facts.has_default_floats => Some(Folded::Value(inner.args[0])),
            (LogicalNot, comparison) => Some(self.rewrite(Op::Pure(opposite(comparison)?), &inner.args)),
            _ => None,
        }
    }

    /// `x + 0`, `x * 1`, `x & x` and their kin.
    fn with_neutral(&mut self, op: Pure, a: Value, b: Value) -> Option<Folded> {
        use Pure::*;
        let num = self.editor.scalar(b).num();
        let (ones, is_float) = (num.mask(), num.is_float());
        if is_float && !self.facts.has_default_floats {
            return None;
        }
        let filled = match (op, self.uniform_bits(b)) {
            (IAdd | ISub | BitwiseOr | BitwiseXor | LogicalOr | LogicalNotEqual | FSub, Some(0)) => None,
            (ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic | UMax, Some(0))
            | (IMul | UDiv | SDiv, Some(1)) => None,
            (BitwiseAnd | LogicalAnd | LogicalEqual | UMin, Some(bits)) if bits == ones => None,
            (FMul | FDiv | VectorTimesScalar | MatrixTimesScalar, Some(bits))
                if is_float && bits == float_bits(num, 1.0) =>
            {
                None
            }
            // Adding +0 would turn -0 into +0.
            (FAdd, Some(bits)) if bits == float_bits(num, -0.0) => None,
            (BitwiseAnd | BitwiseOr | LogicalAnd | LogicalOr | UMin | UMax | SMin | SMax, _) if a == b => None,
            (IMul | BitwiseAnd | LogicalAnd | UMin | ULessThan, Some(0)) | (UMod | SMod | SRem, Some(1)) => Some(0),
            (BitwiseOr | LogicalOr, Some(bits)) if bits == ones => Some(ones),
            (UGreaterThanEqual, Some(0)) => Some(1),
            (
                ISub | BitwiseXor | INotEqual | LogicalNotEqual | ULessThan | SLessThan | UGreaterThan | SGreaterThan,
                _,
            ) if a == b => Some(0),
            (IEqual | LogicalEqual | ULessThanEqual | SLessThanEqual | UGreaterThanEqual | SGreaterThanEqual, _)
                if a == b =>
            {
                Some(1)
            }
            _ => return None,
        };
        Some(Folded::Value(filled.map_or(a, |bits| self.editor.splat(self.ty, bits))))
    }

    /// `(x + 1) + 2` is `x + 3`, for integers.
    fn reassociate(&mut self, op: Pure, a: Value, b: Value) -> Option<Folded> {
        use Pure::*;
        let (first, inner) =
            [op, IAdd, ISub].into_iter().find_map(|first| Some((first, self.operands_of(a, first)?)))?;
        let combine = match (first, op) {
            (IAdd, IAdd) | (ISub, ISub) => IAdd,
            (IAdd, ISub) | (ISub, IAdd) => ISub,
            (IMul | BitwiseAnd | BitwiseOr | BitwiseXor, _) => op,
            _ => return None,
        };
        if self.is_decorated(a) || self.is_decorated(self.inst.results[0]) {
            return None;
        }
        let constants = [self.editor.function.as_constant(inner[1])?, self.editor.function.as_constant(b)?];
        let constant = evaluate(self.editor.shader, self.facts, combine, &constants, self.ty)?;
        let constant = self.editor.constant(constant);
        Some(self.rewrite(Op::Pure(first), &[inner[0], constant]))
    }

    /// `(c ? 1 : 0) != 0` is `c`. Bools go through memory that way.
    fn test_of_select(&mut self, op: Pure, a: Value, b: Value) -> Option<Folded> {
        let select = self.editor.function.source(a).filter(|inst| inst.op == Op::Select)?;
        let (condition, against) = (select.args[0], self.uniform_bits(b)?);
        let is_equal = [self.uniform_bits(select.args[1])? == against, self.uniform_bits(select.args[2])? == against];
        match (op, is_equal) {
            _ if self.editor.ty(condition) != self.ty => None,
            (Pure::IEqual, [true, false]) | (Pure::INotEqual, [false, true]) => Some(Folded::Value(condition)),
            (Pure::IEqual, [false, true]) | (Pure::INotEqual, [true, false]) => {
                Some(self.rewrite(Op::Pure(Pure::LogicalNot), &[condition]))
            }
            _ => None,
        }
    }

    fn select(&mut self) -> Option<Folded> {
        let [condition, then, otherwise] = self.inst.args[..] else { return None };
        if let Some(bits) = self.uniform_bits(condition) {
            return Some(Folded::Value(if bits != 0 { then } else { otherwise }));
        }
        if then == otherwise {
            return Some(Folded::Value(then));
        }
        if let Some(negated) = self.operands_of(condition, Pure::LogicalNot) {
            return Some(self.rewrite(Op::Select, &[negated[0], otherwise, then]));
        }
        if self.editor.ty(condition) != self.ty {
            return composites::select_by_constants(self);
        }
        match (self.uniform_bits(then), self.uniform_bits(otherwise)) {
            (Some(0), Some(1)) => Some(self.rewrite(Op::Pure(Pure::LogicalNot), &[condition])),
            (bits, _) if bits == Some(1) || then == condition => {
                Some(self.rewrite(Op::Pure(Pure::LogicalOr), &[condition, otherwise]))
            }
            (_, bits) if bits == Some(0) || otherwise == condition => {
                Some(self.rewrite(Op::Pure(Pure::LogicalAnd), &[condition, then]))
            }
            _ => None,
        }
    }
}

/// Floats are left out: which of two NaNs comes through depends on their order.
fn commutes(op: Pure) -> bool {
    use Pure::*;
    matches!(op, IAdd | IMul | BitwiseAnd | BitwiseOr | BitwiseXor | IEqual | INotEqual | UMin | UMax | SMin | SMax)
        || matches!(op, LogicalAnd | LogicalOr | LogicalEqual | LogicalNotEqual)
}

/// The comparison that holds wherever this one does not.
fn opposite(comparison: Pure) -> Option<Pure> {
    use Pure::*;
    let pairs = [
        (IEqual, INotEqual),
        (LogicalEqual, LogicalNotEqual),
        (ULessThan, UGreaterThanEqual),
        (UGreaterThan, ULessThanEqual),
        (SLessThan, SGreaterThanEqual),
        (SGreaterThan, SLessThanEqual),
        (FOrdEqual, FUnordNotEqual),
    ];
    pairs.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]).find(|pair| pair.0 == comparison).map(|pair| pair.1)
}
