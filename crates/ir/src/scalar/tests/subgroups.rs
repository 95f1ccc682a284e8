use super::shaped;
use crate::scalar::{Alu, Num, Operand, Prim, SubgroupAlu, evaluate, expand_subgroup};
use crate::{FloatModes, Reduction, Scan, SubgroupOp};

/// One subgroup, in which every third lane is inactive, the first among them.
struct Lanes(u32);

fn is_active(lane: usize) -> bool {
    !lane.is_multiple_of(3)
}

impl Alu for Lanes {
    type Value = [u64; 64];

    fn constant(&mut self, _: Num, bits: u64) -> [u64; 64] {
        [bits; 64]
    }

    fn apply(&mut self, op: Prim, ty: Num, args: &[[u64; 64]]) -> [u64; 64] {
        std::array::from_fn(|lane| evaluate(op, ty, &args.iter().map(|arg| arg[lane]).collect::<Vec<_>>()))
    }
}

impl SubgroupAlu for Lanes {
    fn subgroup_size(&self) -> u32 {
        self.0
    }

    fn lane(&mut self) -> [u64; 64] {
        std::array::from_fn(|lane| lane as u64)
    }

    fn active(&mut self) -> [u64; 64] {
        std::array::from_fn(|lane| is_active(lane).into())
    }

    fn ballot(&mut self, condition: [u64; 64]) -> [u64; 64] {
        [(0..self.0 as usize).filter(|&lane| is_active(lane)).map(|lane| condition[lane] << lane).sum(); 64]
    }

    fn shuffle(&mut self, _: Num, value: [u64; 64], source: [u64; 64]) -> [u64; 64] {
        source.map(|lane| value[(lane % u64::from(self.0)) as usize])
    }

    fn permute(&mut self, _: Num, value: [u64; 64], source: &dyn Fn(u32) -> u32) -> [u64; 64] {
        std::array::from_fn(|lane| value[source(lane as u32 % self.0) as usize])
    }
}

#[test]
fn inactive_lanes_take_no_part() {
    use SubgroupOp::*;
    let (word, words, bool) = (shaped(Num::I32, 1), shaped(Num::I32, 4), shaped(Num::Bool, 1));
    let values = [std::array::from_fn(|lane| 100 + lane as u64)];
    let (value, two) = (Operand { ty: &word, scalars: &values }, Operand { ty: &word, scalars: &[[2; 64]] });
    for size in [4, 8, 32, 64] {
        let run =
            |op, args: &[_], result| expand_subgroup(&mut Lanes(size as u32), op, args, result, FloatModes::default());
        let check = |op, args: &[_], expected: &dyn Fn(usize) -> u64| {
            let got = run(op, args, &word)[0];
            (0..size).filter(|&lane| is_active(lane)).for_each(|lane| assert_eq!(got[lane], expected(lane), "{op:?}"));
        };
        let seen = |lane: usize| if lane < size && is_active(lane) { values[0][lane] } else { 0 };
        check(Elect, &[], &|lane| (lane == 1).into());
        check(BroadcastFirst, &[value], &|_| 101);
        check(AllEqual, &[value], &|_| 0);
        check(AllEqual, &[two], &|_| 1);
        check(ShuffleDown, &[value, two], &|lane| seen(lane + 2));
        check(ShuffleUp, &[value, two], &|lane| seen(lane.wrapping_sub(2)));
        check(Rotate { cluster: Some(4) }, &[value, two], &|lane| seen(lane ^ 2));
        check(QuadSwap(3), &[value], &|lane| seen(lane ^ 3));
        check(Arithmetic(Reduction::IAdd, Scan::Reduce), &[value], &|_| (0..size).map(seen).sum());
        check(Arithmetic(Reduction::IAdd, Scan::Exclusive), &[value], &|lane| (0..lane).map(seen).sum());
        check(Arithmetic(Reduction::UMax, Scan::Exclusive), &[value], &|lane| (0..lane).map(seen).fold(0, u64::max));
        check(Arithmetic(Reduction::SMin, Scan::Inclusive), &[value], &|_| 101);
        check(Arithmetic(Reduction::Xor, Scan::Clustered(2)), &[value], &|lane| seen(lane) ^ seen(lane ^ 1));

        let ballot = run(Ballot, &[Operand { ty: &bool, scalars: &[[1; 64]] }], &words);
        let ballot = Operand { ty: &words, scalars: &ballot };
        let active_below = |end| (0..end).filter(|&lane| is_active(lane));
        check(BallotBitCount(Scan::Inclusive), &[ballot], &|lane| active_below(lane + 1).count() as u64);
        check(BallotFindMsb, &[ballot], &|_| active_below(size).fold(0, usize::max) as u64);
        check(InverseBallot, &[ballot], &|_| 1);
    }
}
