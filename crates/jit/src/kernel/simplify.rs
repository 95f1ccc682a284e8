//! Algebraic identities, applied to each instruction as it is built. All are exact, for floats too.

use smallvec::smallvec;
use spirkit_ir::scalar::{self, Num, Prim};

use super::range::{all_bits_up_to, remainder_divisor};
use super::{Access, AccessId, Builder, Input, Kernel, Node, Op, Region, Value};
use crate::resources::Slot;

impl Kernel {
    /// The operands of `value`, if it is this integer operation.
    pub fn operands_of(&self, value: Value, prim: Prim) -> Option<(Value, Value)> {
        let node = &self.nodes[value];
        (node.op == Op::Prim(prim, Num::I32)).then(|| (node.args[0], node.args[1]))
    }

    /// The same, where the second operand is a constant.
    pub fn with_constant(&self, value: Value, prim: Prim) -> Option<(Value, u32)> {
        let (a, b) = self.operands_of(value, prim)?;
        Some((a, self.constant(b)?))
    }

    pub fn negated(&self, value: Value) -> Option<Value> {
        self.with_constant(value, Prim::Xor).filter(|&(_, bits)| bits == !0).map(|(inner, _)| inner)
    }

    /// Whether `dividend - product` subtracts a multiple of a quotient of `dividend`.
    fn is_remainder(&self, dividend: Value, product: Value) -> bool {
        let is_quotient = |value: Value| {
            let mut divisions = [Prim::UDiv, Prim::SDiv, Prim::UShr].into_iter();
            divisions.any(|prim| self.operands_of(value, prim).is_some_and(|(divided, _)| divided == dividend))
        };
        let factors = self.operands_of(product, Prim::Mul).or_else(|| self.operands_of(product, Prim::Shl));
        factors.is_some_and(|(a, b)| is_quotient(a) || is_quotient(b))
    }

    pub fn is_non_negative(&self, value: Value) -> bool {
        self.bound(value) <= i32::MAX as u32
    }
}

/// A primitive on words, whose bools are all ones. `None` where an `f64` is involved.
pub fn evaluate(prim: Prim, ty: Num, args: &[u32]) -> Option<u32> {
    if ty == Num::F64 || matches!(prim, Prim::FConvert(Num::F64) | Prim::IntToFloat(Num::F64)) {
        return None;
    }
    if prim == Prim::Select {
        return Some(if args[0] != 0 { args[1] } else { args[2] });
    }
    let args: smallvec::SmallVec<[u64; 3]> = args.iter().map(|&bits| u64::from(bits) & ty.mask()).collect();
    let bits = scalar::evaluate(prim, ty, &args) as u32;
    Some(if is_comparison(prim) { bits.wrapping_neg() } else { bits })
}

pub fn is_comparison(prim: Prim) -> bool {
    matches!(prim, Prim::Eq | Prim::ULt | Prim::SLt | Prim::FEq | Prim::FLt | Prim::FLe)
}

fn commutes(prim: Prim) -> bool {
    use Prim::*;
    matches!(prim, Add | Mul | UMulHigh | And | Or | Xor | UMin | UMax | SMin | SMax | Eq | FAdd | FMul | FEq)
}

impl Builder {
    /// Gives a value that does what `node` does, or else puts `node` in its canonical form.
    pub(super) fn simplify(&mut self, node: &mut Node) -> Option<Value> {
        match node.op {
            Op::Prim(prim, ty) => self.simplify_prim(prim, ty, &mut node.args),
            Op::Input(Input::LocalIndex) => (self.kernel.tables.workgroup == 1).then(|| self.word(0)),
            Op::Word(word) => {
                let whole = &self.kernel.nodes[node.args[0]];
                match whole.op {
                    Op::Pack => Some(whole.args[usize::from(word)]),
                    _ => None,
                }
            }
            Op::Pack => {
                let [low, high] = [0, 1].map(|at| &self.kernel.nodes[node.args[at]]);
                let whole = *low.args.first()?;
                let splits = low.op == Op::Word(0) && high.op == Op::Word(1) && low.args == high.args;
                (splits && matches!(self.kernel.nodes[whole].op, Op::Prim(..))).then_some(whole)
            }
            Op::Input(Input::Group(axis)) => (self.kernel.tables.last_group_along(axis) == 0).then(|| self.word(0)),
            Op::Input(Input::GroupCount(_)) | Op::Size => self.assumed(node).map(|bits| self.word(bits)),
            Op::Load(access) => {
                let access = self.fold_indices(access, &mut node.args);
                node.op = Op::Load(access);
                self.table_entry(access, node.args[0]).or_else(|| self.assumed(node)).map(|bits| self.word(bits))
            }
            Op::Store(access) => {
                node.op = Op::Store(self.fold_indices(access, &mut node.args));
                None
            }
            Op::Atomic(access, op) => {
                node.op = Op::Atomic(self.fold_indices(access, &mut node.args), op);
                None
            }
            _ => None,
        }
    }

    fn assumed(&self, node: &Node) -> Option<u32> {
        self.kernel.tables.assumed.get(&self.kernel.parameter(node)?).copied()
    }

    fn table_entry(&self, access: AccessId, selector: Value) -> Option<u32> {
        let access @ Access { region: Region::Slots, .. } = self.kernel.access(access) else { return None };
        let Slot::Table(table) = self.kernel.tables.slots.get(self.kernel.constant(selector)?)? else { return None };
        if !access.strides.is_empty() || access.bytes() > 4 {
            return None;
        }
        Some(table.span().load(access.offset as u64, access.bytes() as usize)? as u32)
    }

    fn simplify_prim(&mut self, prim: Prim, ty: Num, args: &mut [Value]) -> Option<Value> {
        let constants: Option<smallvec::SmallVec<[u32; 3]>> =
            args.iter().map(|&arg| self.kernel.constant(arg)).collect();
        if let Some(bits) = constants.and_then(|constants| evaluate(prim, ty, &constants)) {
            return Some(self.word(bits));
        }
        if commutes(prim) {
            args.sort_by_key(|&arg| (self.kernel.constant(arg).is_some(), arg));
        }
        match (ty, &*args) {
            (Num::I32, &[condition, a, b]) if prim == Prim::Select => self.simplify_select(condition, a, b),
            (Num::I32, &[a, b]) => {
                let simpler = self.kernel.constant(b).and_then(|constant| self.simplify_by_constant(prim, a, constant));
                simpler.or_else(|| self.simplify_integer(prim, a, b))
            }
            (Num::F32, &[high, scale, low]) if prim == Prim::Fma => self.simplify_unsigned_conversion(high, scale, low),
            (Num::F32, &[a, b]) => {
                let constant = f32::from_bits(self.kernel.constant(b)?);
                let is_power_of_two = constant.is_normal() && constant.to_bits() << 9 == 0;
                match prim {
                    Prim::FMul => (constant == 1.0).then_some(a),
                    Prim::FDiv if is_power_of_two && constant.recip().is_normal() => {
                        let reciprocal = self.word(constant.recip().to_bits());
                        Some(self.emit(Op::Prim(Prim::FMul, Num::F32), smallvec![a, reciprocal]))
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// An unsigned integer becomes a float as `high * 65536 + low`. One known to be small enough converts directly.
    fn simplify_unsigned_conversion(&mut self, high: Value, scale: Value, low: Value) -> Option<Value> {
        let (kernel, convert) = (&self.kernel, Op::Prim(Prim::IntToFloat(Num::F32), Num::I32));
        let converted = |float: Value| (kernel.nodes[float].op == convert).then(|| kernel.nodes[float].args[0]);
        if kernel.constant(scale) != Some(65536f32.to_bits()) {
            return None;
        }
        let low_half = converted(low)?;
        if kernel.constant(high) == Some(0) {
            return Some(low);
        }
        let (whole, shift) = kernel.with_constant(converted(high)?, Prim::UShr)?;
        let splits = shift == 16 && kernel.with_constant(low_half, Prim::And) == Some((whole, 0xffff));
        (splits && kernel.is_non_negative(whole)).then(|| self.emit(convert, smallvec![whole]))
    }

    fn simplify_select(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        if let Some(bits) = self.kernel.constant(condition) {
            return Some(if bits != 0 { a } else { b });
        }
        if let Some(inner) = self.kernel.negated(condition) {
            return Some(self.select(inner, b, a));
        }
        match (self.kernel.constant(a), self.kernel.constant(b)) {
            _ if a == b => Some(a),
            (Some(u32::MAX), Some(0)) => Some(condition),
            (Some(0), Some(u32::MAX)) => Some(self.not(condition)),
            (Some(0), _) if self.kernel.with_constant(condition, Prim::Eq) == Some((b, 0)) => Some(b),
            _ if b == condition => Some(self.int(Prim::And, condition, a)),
            _ if self.kernel.negated(b) == Some(condition) => Some(self.int(Prim::Or, b, a)),
            _ if self.kernel.negated(a) == Some(condition) => Some(self.int(Prim::And, a, b)),
            _ if a == condition => Some(self.int(Prim::Or, condition, b)),
            _ => None,
        }
    }

    fn simplify_by_constant(&mut self, prim: Prim, a: Value, c: u32) -> Option<Value> {
        use Prim::*;
        let bound = self.kernel.bound(a);
        Some(match prim {
            Add | Or | Xor | Shl | UShr | SShr | UMax if c == 0 => a,
            Mul | And | UMulHigh | UMin | ULt if c == 0 => self.word(0),
            Shl | UShr | SShr if c > 31 => self.int_by(prim, a, c & 31),
            Sub => self.int_by(Add, a, c.wrapping_neg()),
            Mul if c.is_power_of_two() => self.int_by(Shl, a, c.ilog2()),
            UDiv if c.is_power_of_two() => self.int_by(UShr, a, c.ilog2()),
            SDiv if c == 1 => a,
            UDiv if bound < c => self.word(0),
            UShr if bound >> c == 0 => self.word(0),
            And if all_bits_up_to(bound) & !c == 0 => a,
            And if all_bits_up_to(bound) & c == 0 => self.word(0),
            Or if c == !0 => self.word(c),
            UMin if bound <= c => a,
            ULt if bound < c => self.word(!0),
            // The bound of a sum that may wrap is all ones.
            ULt if bound < u32::MAX && self.kernel.with_constant(a, Add).is_some_and(|(_, addend)| addend >= c) => {
                self.word(0)
            }
            Eq if bound < c => self.word(0),
            Eq => {
                let node = &self.kernel.nodes[a];
                let (&[condition, x, y], Op::Prim(Select, _)) = (&node.args[..], node.op) else { return None };
                let [x, y] = [self.kernel.constant(x)?, self.kernel.constant(y)?]
                    .map(|arm| self.word(if arm == c { !0 } else { 0 }));
                self.select(condition, x, y)
            }
            And if let Some((inner, addend)) = self.kernel.with_constant(a, Add)
                && addend & all_bits_up_to(c) == 0 =>
            {
                self.int_by(And, inner, c)
            }
            Add | And | Or | Xor => {
                let (inner, first) = self.kernel.with_constant(a, prim)?;
                self.int_by(prim, inner, evaluate(prim, Num::I32, &[first, c])?)
            }
            // Constants move outwards, to end up in the offsets of accesses.
            Mul | Shl => {
                let (inner, addend) = self.kernel.with_constant(a, Add)?;
                let scaled = self.int_by(prim, inner, c);
                self.int_by(Add, scaled, evaluate(prim, Num::I32, &[addend, c])?)
            }
            UShr if bound < u32::MAX => {
                let (inner, addend) =
                    self.kernel.with_constant(a, Add).filter(|(_, addend)| addend.trailing_zeros() >= c)?;
                let shifted = self.int_by(UShr, inner, c);
                self.int_by(Add, shifted, addend >> c)
            }
            _ => return None,
        })
    }

    fn simplify_integer(&mut self, prim: Prim, a: Value, b: Value) -> Option<Value> {
        use Prim::*;
        let kernel = &self.kernel;
        let non_negative = kernel.is_non_negative(a) && kernel.is_non_negative(b);
        Some(match prim {
            And | Or | UMin | UMax | SMin | SMax if a == b => a,
            Sub | Xor | ULt | SLt if a == b => self.word(0),
            And | Or if let (Some(a), Some(b)) = (kernel.negated(a), kernel.negated(b)) => {
                let dual = self.int(if prim == And { Or } else { And }, a, b);
                self.not(dual)
            }
            Eq if a == b => self.word(!0),
            Shl | UShr | SShr if kernel.constant(a) == Some(0) => a,
            SShr if kernel.is_non_negative(a) => self.int(UShr, a, b),
            SDiv if non_negative => self.int(UDiv, a, b),
            SMin if non_negative => self.int(UMin, a, b),
            SMax if non_negative => self.int(UMax, a, b),
            SLt if non_negative => self.int(ULt, a, b),
            ULt if kernel.constant(a).is_some_and(|a| a >= kernel.bound(b)) => self.word(0),
            Sub if let Some(divisor) = remainder_divisor(kernel, a, b).filter(|divisor| divisor.is_power_of_two()) => {
                self.int_by(And, a, divisor - 1)
            }
            // A remainder keeps its form, which gives it a bound once its operands are known well enough.
            Sub if kernel.is_remainder(a, b) => return None,
            Add | Sub if kernel.constant(b).is_none() => {
                let (rest, constant) = match (kernel.with_constant(a, Add), kernel.with_constant(b, Add)) {
                    (Some((a, constant)), _) => (self.int(prim, a, b), constant),
                    (_, Some((b, constant))) => (self.int(prim, a, b), evaluate(prim, Num::I32, &[0, constant])?),
                    _ => return None,
                };
                self.int_by(Add, rest, constant)
            }
            _ => return None,
        })
    }
}
