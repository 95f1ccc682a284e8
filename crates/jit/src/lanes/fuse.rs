//! Joins bitwise operations into rotations and truth tables, on machines that have them.
//!
//! Any expression of three vectors is one truth table, which is found by evaluating it on the table's three columns:
//! `(a & b) ^ c` is `(0xf0 & 0xcc) ^ 0xaa`. The operations that it replaces stay only if something else uses them, so
//! the code never grows.

use smallvec::SmallVec;

use super::{Builder, Class, LogicOp, Op, Reg, Shift};

const COLUMNS: [u8; 3] = [0xf0, 0xcc, 0xaa];

/// The vectors that an expression is made of.
type Leaves = SmallVec<[Reg; 3]>;

impl Builder {
    pub(super) fn fuse(&mut self, op: LogicOp, a: Reg, b: Reg) -> Option<Reg> {
        if let Some((value, count)) = self.rotation(op, a, b).or_else(|| self.rotation(op, b, a)) {
            return Some(self.pure(Op::ShiftBy(Shift::RotateLeft, count), &[value]));
        }
        for opened in [[true, true], [true, false], [false, true]] {
            let mut leaves = Leaves::new();
            let mut column = |reg, is_opened| match is_opened {
                true => self.table_of(reg, &mut leaves),
                false => self.column_of(reg, &mut leaves),
            };
            if let (Some(x), Some(y)) = (column(a, opened[0]), column(b, opened[1]))
                && let Some(&first) = leaves.first()
            {
                leaves.resize(3, first);
                return Some(self.pure(Op::TruthTable(op.apply(x.into(), y.into()) as u8), &leaves));
            }
        }
        None
    }

    /// The value and the count, if this joins the value shifted left and what that shifts out.
    fn rotation(&self, op: LogicOp, left: Reg, right: Reg) -> Option<(Reg, u8)> {
        let (left, right) = (self.definition(left)?, self.definition(right)?);
        let (Op::ShiftBy(Shift::Left, up), Op::ShiftBy(Shift::Right, down)) = (left.op, right.op) else { return None };
        let rotates = matches!(op, LogicOp::Or | LogicOp::Xor) && left.args == right.args && up + down == 32;
        rotates.then_some((left.args[0], up))
    }

    /// `None` if it would be a fourth leaf.
    fn column_of(&self, reg: Reg, leaves: &mut Leaves) -> Option<u8> {
        if let Some(fill @ (0 | u32::MAX)) = self.known_fill(reg) {
            return Some(fill as u8);
        }
        if !leaves.contains(&reg) {
            leaves.push(reg);
        }
        COLUMNS.get(leaves.iter().position(|&leaf| leaf == reg)?).copied()
    }

    /// `None` unless it is a bitwise operation that is computed as often as what is being built.
    fn table_of(&self, reg: Reg, leaves: &mut Leaves) -> Option<u8> {
        if self.is_invariant(reg) {
            return None;
        }
        let inst = self.definition(reg)?;
        let mut operand = |at: usize| self.column_of(inst.args[at], leaves);
        match inst.op {
            Op::Logic(op, Class::Vector) => Some(op.apply(operand(0)?.into(), operand(1)?.into()) as u8),
            Op::TruthTable(table) => {
                let columns = [operand(0)?, operand(1)?, operand(2)?];
                let row = |bit: u8| columns.iter().fold(0, |row, column| row << 1 | column >> bit & 1);
                Some((0..8).fold(0, |result, bit| result | (table >> row(bit) & 1) << bit))
            }
            _ => None,
        }
    }
}
