//! Unsigned upper bounds of values. They remove bounds checks, so each must hold in inactive lanes too.

use spirkit_ir::scalar::{Num, Prim};

use super::{Input, Kernel, Node, Op, Region, Tables, Value};

pub const SIGNED_MAX: u32 = i32::MAX as u32;

pub fn bound(kernel: &Kernel, node: &Node) -> u32 {
    let bound = match node.op {
        Op::Const(bits) => Some(bits),
        Op::Input(Input::LocalIndex) => Some(kernel.tables.last_local_index()),
        Op::Input(Input::Group(axis)) => Some(kernel.tables.last_group_along(axis)),
        Op::Size => Some(SIGNED_MAX),
        Op::Prim(Prim::FConvert(Num::F16), _) => Some(0xffff),
        Op::Prim(prim, Num::I32) => of_integer(kernel, prim, &node.args),
        Op::Load(access) => {
            let access = kernel.access(access);
            let is_narrow = access.bytes() < 4 && !matches!(access.region, Region::Private(_));
            is_narrow.then(|| (1 << (8 * access.bytes())) - 1)
        }
        _ => None,
    };
    bound.unwrap_or(u32::MAX)
}

impl Tables {
    /// The largest local index in any lane, counting those that pad a workgroup's last gang. It leaves room for gangs of
    /// eight lanes or one subgroup, and a wider gang is chosen only if it keeps within this.
    pub fn last_local_index(&self) -> u32 {
        let Self { workgroup, subgroup, .. } = *self;
        let is_exact = subgroup >= 8 && workgroup.is_multiple_of(subgroup) || workgroup <= subgroup;
        if is_exact { workgroup - 1 } else { workgroup.next_multiple_of(64) + 7 }
    }
}

fn of_integer(kernel: &Kernel, prim: Prim, args: &[Value]) -> Option<u32> {
    let &[.., left, right] = args else { return None };
    let (a, b, constant) = (kernel.bound(left), kernel.bound(right), kernel.constant(right));
    match prim {
        Prim::Add => a.checked_add(b),
        Prim::Sub => remainder_divisor(kernel, left, right).map(|divisor| a.min(divisor - 1)),
        Prim::Mul => a.checked_mul(b),
        Prim::UMulHigh => Some(((u64::from(a) * u64::from(b)) >> 32) as u32),
        Prim::UDiv => a.checked_div(constant?),
        Prim::And | Prim::UMin => Some(a.min(b)),
        Prim::Or | Prim::Xor => Some(all_bits_up_to(a | b)),
        Prim::Shl => u32::try_from(u64::from(a) << b.min(31)).ok(),
        Prim::UShr => Some(a >> (constant.unwrap_or(0) & 31)),
        Prim::UMax | Prim::Select => Some(a.max(b)),
        Prim::SMax => (a.min(b) <= SIGNED_MAX).then_some(a.max(b).min(SIGNED_MAX)),
        _ => None,
    }
}

pub fn all_bits_up_to(bound: u32) -> u32 {
    u32::MAX.checked_shr(bound.leading_zeros()).unwrap_or(0)
}

/// The constant `d`, if `dividend - product` is `dividend % d`.
pub fn remainder_divisor(kernel: &Kernel, dividend: Value, product: Value) -> Option<u32> {
    let (product, args) = (&kernel.nodes[product], &kernel.nodes[product].args);
    let (&[quotient, by], Op::Prim(multiply, Num::I32)) = (&args[..], product.op) else { return None };
    let (quotient, constant) = (&kernel.nodes[quotient], kernel.constant(by)?);
    let (divide, divisor) = match multiply {
        Prim::Mul => (Prim::UDiv, constant),
        Prim::Shl => (Prim::UShr, 1 << (constant & 31)),
        _ => return None,
    };
    (quotient.op == Op::Prim(divide, Num::I32) && quotient.args[..] == [dividend, by] && divisor != 0)
        .then_some(divisor)
}
