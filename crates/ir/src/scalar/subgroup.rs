//! Every [`SubgroupOp`] as primitives and moves between lanes.
//!
//! A reduction combines neighbours, then neighbouring pairs, and so on; a scan doubles its reach in the same way.
//! Inactive lanes take part as the identity.

use std::cell::RefCell;

use smallvec::smallvec;

use super::term::{Numbered, Term, Terms, component, with_terms};
use super::{Num, Operand, Prim, Scalars, SubgroupAlu, convert, float, integer};
use crate::{FloatModes, Reduction, Scan, SubgroupOp, Type};

/// The scalars of `op`'s result. The operands must have the types that the verifier demands.
pub fn expand_subgroup<A: SubgroupAlu + ?Sized>(
    alu: &mut A,
    op: SubgroupOp,
    args: &[Operand<A::Value>],
    result: &Type,
    modes: FloatModes,
) -> Scalars<A::Value> {
    with_terms(alu, args, modes, |alu, args| Subgroup::new(alu, modes).expand(op, args, result))
}

impl<A: SubgroupAlu + ?Sized> SubgroupAlu for Numbered<'_, A> {
    fn subgroup_size(&self) -> u32 {
        self.alu.subgroup_size()
    }

    fn lane(&mut self) -> usize {
        let lane = self.alu.lane();
        self.number(lane)
    }

    fn active(&mut self) -> usize {
        let active = self.alu.active();
        self.number(active)
    }

    fn ballot(&mut self, condition: usize) -> usize {
        let ballot = self.alu.ballot(self.values[condition]);
        self.number(ballot)
    }

    fn shuffle(&mut self, ty: Num, value: usize, source: usize) -> usize {
        let moved = self.alu.shuffle(ty, self.values[value], self.values[source]);
        self.number(moved)
    }

    fn permute(&mut self, ty: Num, value: usize, source: &dyn Fn(u32) -> u32) -> usize {
        let moved = self.alu.permute(ty, self.values[value], source);
        self.number(moved)
    }
}

struct Subgroup<'a> {
    alu: &'a RefCell<dyn SubgroupAlu<Value = usize> + 'a>,
    size: u32,
    /// The narrowest type with a bit for each lane.
    mask_type: Num,
    lane: Term<'a>,
    active: Term<'a>,
}

impl<'a> Subgroup<'a> {
    fn new(alu: &'a RefCell<dyn SubgroupAlu<Value = usize> + 'a>, modes: FloatModes) -> Self {
        let size = alu.borrow().subgroup_size();
        let lane = Term { alu, id: alu.borrow_mut().lane(), ty: Num::I32, modes };
        let active = Term { id: alu.borrow_mut().active(), ty: Num::Bool, ..lane };
        Self { alu, size, mask_type: Num::int(size.max(32)), lane, active }
    }

    fn expand(&self, op: SubgroupOp, args: &[Terms<'a>], result: &Type) -> Terms<'a> {
        let each = |apply: &dyn Fn(Term<'a>) -> Term<'a>| args[0].iter().map(|&value| apply(value)).collect();
        let from = |source: Term<'a>| each(&|value| self.read(value, source));
        let index = || args[1][0].resize(Num::I32);
        let (lane, to) = (self.lane, component(result));
        match op {
            SubgroupOp::Elect => smallvec![lane.eq(self.first())],
            SubgroupOp::All => smallvec![self.ballot(!args[0][0]).eq(0)],
            SubgroupOp::Any => smallvec![!self.ballot(args[0][0]).eq(0)],
            SubgroupOp::AllEqual => {
                let first = self.first();
                let equal = args[0].iter().fold(self.active, |all, &value| all & value.eq(self.shuffle(value, first)));
                smallvec![self.ballot(!equal).eq(0)]
            }
            SubgroupOp::QuadAll => smallvec![self.scan(Reduction::And, Scan::Clustered(4), args[0][0])],
            SubgroupOp::QuadAny => smallvec![self.scan(Reduction::Or, Scan::Clustered(4), args[0][0])],
            SubgroupOp::Arithmetic(reduction, scan) => each(&|value| self.scan(reduction, scan, value)),

            SubgroupOp::Partitioned(reduction, scan) => {
                let members = self.lanes_up_to(scan, self.mask(&args[1]) & self.ballot(self.active));
                each(&|value| self.reduce_members(reduction, members, value))
            }

            SubgroupOp::Ballot => self.words(self.ballot(args[0][0]), result),
            SubgroupOp::Partition => self.words(self.equals(&args[0]), result),
            SubgroupOp::InverseBallot => smallvec![bit(self.mask(&args[0]), lane)],
            SubgroupOp::BallotBitExtract => smallvec![bit(self.mask(&args[0]), index()) & self.exists(index())],
            SubgroupOp::BallotBitCount(scan) => {
                smallvec![integer::count_bits(self.lanes_up_to(scan, self.mask(&args[0]))).resize(to)]
            }
            SubgroupOp::BallotFindLsb => smallvec![integer::lowest_bit(self.mask(&args[0])).extend(to, true)],
            SubgroupOp::BallotFindMsb => smallvec![integer::highest_bit(self.mask(&args[0])).extend(to, true)],

            SubgroupOp::BroadcastFirst => {
                let first = self.first();
                each(&|value| self.shuffle(value, first))
            }
            SubgroupOp::Broadcast | SubgroupOp::Shuffle => from(index()),
            SubgroupOp::ShuffleXor => from(lane ^ index()),
            SubgroupOp::ShuffleUp => from(lane - index()),
            SubgroupOp::ShuffleDown => from(lane + index()),
            SubgroupOp::Rotate { cluster } => {
                let within = i64::from(self.cluster(cluster.unwrap_or(self.size)) - 1);
                from(((lane + index()) & within) | (lane & !within))
            }
            SubgroupOp::QuadBroadcast => from(index().below(4).select((lane & !3) | index(), -1)),
            SubgroupOp::QuadSwap(flip) => {
                each(&|value| self.permute(self.active.select(value, 0), &|lane| lane ^ u32::from(flip & 3)))
            }
        }
    }

    fn ballot(&self, condition: Term<'a>) -> Term<'a> {
        let id = self.alu.borrow_mut().ballot(condition.id);
        Term { id, ty: Num::I64, ..condition }.resize(self.mask_type)
    }

    fn shuffle(&self, value: Term<'a>, source: Term<'a>) -> Term<'a> {
        Term { id: self.alu.borrow_mut().shuffle(value.ty, value.id, source.id), ..value }
    }

    fn permute(&self, value: Term<'a>, source: &dyn Fn(u32) -> u32) -> Term<'a> {
        Term { id: self.alu.borrow_mut().permute(value.ty, value.id, source), ..value }
    }

    /// The lowest active lane.
    fn first(&self) -> Term<'a> {
        integer::lowest_bit(self.ballot(self.active))
    }

    fn exists(&self, lane: Term<'a>) -> Term<'a> {
        lane.below(i64::from(self.size))
    }

    /// `value` from another lane, or zero if that is inactive or missing.
    fn read(&self, value: Term<'a>, source: Term<'a>) -> Term<'a> {
        self.exists(source).select(self.shuffle(self.active.select(value, 0), source), 0)
    }

    /// The bits of a ballot's words that stand for lanes.
    fn mask(&self, words: &[Term<'a>]) -> Term<'a> {
        let bits = if words[0].width() < self.size.into() { convert::bitcast(words, Num::I64)[0] } else { words[0] };
        bits.resize(self.mask_type) & (u64::MAX >> (64 - self.size)) as i64
    }

    /// The inverse of [`mask`](Self::mask).
    fn words(&self, mask: Term<'a>, result: &Type) -> Terms<'a> {
        let to = component(result);
        let mut words = convert::bitcast(&[mask.resize(self.mask_type.max(to))], to);
        words.resize(result.part_count().unwrap_or(1) as usize, mask.constant(to, 0));
        words
    }

    /// The lanes of `mask` that take part in this lane's result.
    fn lanes_up_to(&self, scan: Scan, mask: Term<'a>) -> Term<'a> {
        match scan {
            Scan::Inclusive => mask & integer::low_mask(self.mask_type, self.lane + 1),
            Scan::Exclusive => mask & integer::low_mask(self.mask_type, self.lane),
            Scan::Reduce | Scan::Clustered(_) => mask,
        }
    }

    /// The active lanes whose scalars all equal this lane's. A NaN leaves a lane by itself.
    fn equals(&self, scalars: &[Term<'a>]) -> Term<'a> {
        let found = (0..self.size).fold(self.lane.constant(self.mask_type, 0), |found, other| {
            let same = scalars.iter().fold(self.active, |all, &own| all & own.eq(self.permute(own, &|_| other)));
            (found | 1_i64 << other).unless(!(same | self.lane.eq(i64::from(other))), found)
        });
        found & self.ballot(self.active)
    }

    /// Combines the values of the lanes in `members`, from the lowest up.
    fn reduce_members(&self, reduction: Reduction, members: Term<'a>, value: Term<'a>) -> Term<'a> {
        (0..self.size).fold(identity(reduction, value), |sum, other| {
            let is_member = bit(members, self.lane.literal(i64::from(other)));
            is_member.select(combine(reduction, sum, self.permute(value, &|_| other)), sum)
        })
    }

    fn cluster(&self, size: u32) -> u32 {
        size.clamp(1, self.size).next_power_of_two()
    }

    fn scan(&self, reduction: Reduction, scan: Scan, value: Term<'a>) -> Term<'a> {
        let identity = identity(reduction, value);
        let value = self.active.select(value, identity);
        let distances = |size: u32| (0..size.ilog2()).map(|level| 1 << level);
        let reduce = |size| {
            distances(size).fold(value, |sum, far| combine(reduction, sum, self.permute(sum, &|lane| lane ^ far)))
        };
        let earlier = |value, far: u32| {
            self.permute(value, &|lane| lane.saturating_sub(far)).unless(self.lane.lt(i64::from(far)), identity)
        };
        let inclusive = || distances(self.size).fold(value, |sum, far| combine(reduction, earlier(sum, far), sum));
        match scan {
            Scan::Reduce => reduce(self.size),
            Scan::Clustered(size) => reduce(self.cluster(size)),
            Scan::Inclusive => inclusive(),
            Scan::Exclusive if reduction == Reduction::IAdd => inclusive() - value,
            Scan::Exclusive => earlier(inclusive(), 1),
        }
    }
}

fn bit<'a>(mask: Term<'a>, index: Term<'a>) -> Term<'a> {
    (mask.shift(Prim::UShr, index).resize(Num::I32) & 1).eq(1)
}

fn identity(reduction: Reduction, like: Term) -> Term {
    let greatest = (like.ty.mask() >> 1) as i64;
    match reduction {
        Reduction::IAdd | Reduction::FAdd | Reduction::UMax | Reduction::Or | Reduction::Xor => like.literal(0),
        Reduction::UMin | Reduction::And => like.literal(-1),
        Reduction::IMul => like.literal(1),
        Reduction::SMin => like.literal(greatest),
        Reduction::SMax => like.literal(!greatest),
        Reduction::FMul => like.literal(1.0),
        Reduction::FMin => like.literal(f64::INFINITY),
        Reduction::FMax => like.literal(f64::NEG_INFINITY),
    }
}

/// Commutative even for zeros of either sign, so that every lane of a reduction gets the same bits.
fn combine<'a>(reduction: Reduction, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    match reduction {
        Reduction::IAdd | Reduction::FAdd => a + b,
        Reduction::IMul | Reduction::FMul => a * b,
        Reduction::SMin => a.min(b),
        Reduction::SMax => a.max(b),
        Reduction::UMin => a.binary(Prim::UMin, b),
        Reduction::UMax => a.binary(Prim::UMax, b),
        Reduction::FMin => float::min_number(a, b).unless(a.eq(b), (a.bits() | b.bits()).cast(a.ty)),
        Reduction::FMax => float::max_number(a, b).unless(a.eq(b), (a.bits() & b.bits()).cast(a.ty)),
        Reduction::And => a & b,
        Reduction::Or => a | b,
        Reduction::Xor => a ^ b,
    }
}
