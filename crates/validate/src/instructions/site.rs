//! An instruction under examination.

use std::fmt::Display;

use spirkit_spirv::grammar::{InstructionInfo, Quantifier};
use spirkit_spirv::{Capability, Enumeration, Id, Inst, Op};

use crate::model::{Context, Pattern, Reach, Stages, Ty, is_constant};
use crate::report::{Check, Fault};

/// An instruction, or the operation inside an `OpSpecConstantOp` or `OpExtInst`, whose operands then count from zero.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub cx: &'a Context<'a>,
    pub inst: Inst<'a>,
    pub op: Op,
    pub result: Ty<'a>,
    /// The function that holds it.
    pub function: Option<usize>,
    pub reach: Reach,
    info: &'static InstructionInfo,
    skipped: usize,
}

impl<'a> Site<'a> {
    #[inline]
    pub fn new(cx: &'a Context<'a>, inst: Inst<'a>, function: Option<usize>, reach: Reach) -> Option<Self> {
        Some(Self {
            cx,
            inst,
            op: inst.op(),
            result: cx.result_of(inst),
            function,
            reach,
            info: inst.info()?,
            skipped: 0,
        })
    }

    /// The operation of an `OpSpecConstantOp`.
    pub fn operation(&self) -> Option<Self> {
        let op = Op(self.literal(0) as u16);
        Some(Self { op, info: op.info()?, skipped: 1, ..*self })
    }

    /// The operation of an `OpExtInst`.
    pub fn extended(&self, info: &'static InstructionInfo) -> Self {
        Self { info, skipped: 2, ..*self }
    }

    pub fn name(&self) -> &'static str {
        self.info.name()
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.inst.operand_count() - self.skipped
    }

    #[inline]
    pub fn literal(&self, n: usize) -> u32 {
        self.inst.literal(n + self.skipped)
    }

    #[inline]
    pub fn id(&self, n: usize) -> Id {
        Id(self.literal(n))
    }

    #[inline]
    pub fn value<E: Enumeration>(&self, n: usize) -> E {
        E::from_word(self.literal(n))
    }

    /// The definition of operand `n`.
    #[inline]
    pub fn def(&self, n: usize) -> Option<Inst<'a>> {
        self.cx.module.def(self.id(n))
    }

    /// The opcode that defines operand `n`.
    #[inline]
    pub fn op_of(&self, n: usize) -> Op {
        self.cx.op_of(self.id(n))
    }

    /// The type of the value that is operand `n`.
    #[inline]
    pub fn ty(&self, n: usize) -> Ty<'a> {
        self.cx.type_of(self.id(n))
    }

    /// The type that is operand `n`.
    #[inline]
    pub fn as_type(&self, n: usize) -> Ty<'a> {
        self.cx.ty(self.id(n))
    }

    /// The value of operand `n`, if it is a fixed integer constant.
    #[inline]
    pub fn int_value(&self, n: usize) -> Option<u64> {
        self.cx.int_value(self.id(n))
    }

    /// How many operands the grammar describes; a non-semantic instruction may have more.
    pub fn specified_operands(&self) -> usize {
        let specs = self.info.arguments();
        if specs.last().is_some_and(|spec| spec.quantifier == Quantifier::Any) { usize::MAX } else { specs.len() }
    }

    /// The grammar's name for operand `n`, if it has one.
    pub fn operand_name(&self, n: usize) -> Option<&'static str> {
        let specs = self.info.arguments();
        let spec = specs.get(n).or(specs.last()).filter(|spec| spec.kind.is_id())?;
        Some(spec.title())
    }

    /// Such as "the Pointer of OpLoad".
    #[cold]
    pub fn title(&self, n: usize) -> String {
        let specs = self.info.arguments();
        let repeats = n + 1 >= specs.len() && self.count() > specs.len();
        match self.operand_name(n).filter(|name| !repeats && !name.contains(',') && !name.starts_with("Id")) {
            Some(name) if name.starts_with("Operand") => format!("operand {} of {}", n + 1, self.name()),
            Some(name) => format!("the {name} operand of {}", self.name()),
            None => format!("operand {} of {}", n + 1, self.name()),
        }
    }

    /// A fault in operand `n`: "the Pointer operand of OpLoad must `demand`".
    #[cold]
    pub fn must(&self, n: usize, demand: impl Display) -> Fault {
        let ty = self.ty(n);
        let label = if ty.exists() { format!("defined here, with type {ty}") } else { "defined here".into() };
        fault!("{} must {demand}", self.title(n); see(self.def(n), label))
    }

    /// A fault in the type of operand `n`.
    #[cold]
    pub fn wrong(&self, n: usize, expected: impl Display) -> Fault {
        let found = if self.ty(n).exists() { self.ty(n) } else { self.as_type(n) };
        let found = if found.exists() { found.to_string() } else { format!("an {}", self.op_of(n)) };
        fault!("{} must be {expected}, but is {found}", self.title(n); see(self.def(n), "defined here"))
    }

    #[cold]
    pub fn wrong_result(&self, expected: impl Display) -> Fault {
        fault!("the result type of {} must be {expected}, but is {}", self.name(), self.result;
            see(self.result.def(), "the result type"))
    }

    #[inline]
    pub fn expect(&self, n: usize, holds: bool, expected: impl Display) -> Check {
        if holds { Ok(()) } else { Err(self.wrong(n, expected)) }
    }

    #[inline]
    pub fn demand(&self, n: usize, holds: bool, demand: impl Display) -> Check {
        if holds { Ok(()) } else { Err(self.must(n, demand)) }
    }

    #[inline]
    pub fn expect_result(&self, holds: bool, expected: impl Display) -> Check {
        if holds { Ok(()) } else { Err(self.wrong_result(expected)) }
    }

    #[inline]
    pub fn is(&self, n: usize, pattern: Pattern) -> Check {
        self.expect(n, self.ty(n).is(pattern), pattern)
    }

    #[inline]
    pub fn result_is(&self, pattern: Pattern) -> Check {
        self.expect_result(self.result.is(pattern), pattern)
    }

    #[inline]
    pub fn is_constant(&self, n: usize) -> Check {
        self.demand(n, is_constant(self.op_of(n)), "be a constant")
    }

    /// Demands that operand `n` has the type `ty`, which is `role`.
    #[inline]
    pub fn has_type(&self, n: usize, ty: Ty<'_>, role: &str) -> Check {
        let found = self.ty(n);
        if found == ty { Ok(()) } else { Err(told_apart(self.wrong(n, format_args!("{role}, {ty}")), ty, found)) }
    }

    /// Demands that the result type is `ty`, which is `role`.
    #[inline]
    pub fn result_has_type(&self, ty: Ty<'_>, role: &str) -> Check {
        if self.result == ty {
            Ok(())
        } else {
            Err(told_apart(self.wrong_result(format_args!("{role}, {ty}")), ty, self.result))
        }
    }

    #[inline]
    pub fn require(&self, capabilities: &[Capability], what: &str) -> Check {
        self.cx.require(capabilities, what)
    }

    #[inline]
    pub fn only_in(&self, stages: Stages) -> Check {
        self.reach.only_in(self.cx, stages, self.name())
    }
}

#[cold]
fn told_apart(fault: Fault, expected: Ty<'_>, found: Ty<'_>) -> Fault {
    if expected.to_string() != found.to_string() {
        return fault;
    }
    fault
        .see(expected.def(), "the type expected")
        .see(found.def(), "the type found")
        .help("types are the same only if they have the same id")
}
