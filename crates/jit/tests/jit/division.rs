//! Quotients of 64-bit integers, which are estimated in doubles: of every size, and next to multiples of the divisor.

use std::sync::Arc;

use spirkit_runtime::Memory;

use crate::{Dice, case_count, compile, run};

const WORKGROUP: u64 = 256;

/// `index` and `divisor` are operands, which choose whether the divisor is varying, uniform or constant.
fn shader(index: &str, divisor: &str) -> String {
    format!(
        "ir 1
        layout &longs: array<u64> of u64 [explicit, stride=8, alignment=8]
        struct $Longs {{ array<u64> }}
        layout &Longs: $Longs {{ 0: &longs }} [explicit, Block, alignment=8]
        global @numbers: ptr<Storage, &Longs> [binding=0.0]
        global @divisors: ptr<Storage, &Longs> [binding=0.1]
        global @global: ptr<Input, vec3<u32>> [built_in=GlobalInvocationId]
        function @main() {{
          %x: ptr<Input, u32> = Access(@global, 0:u32)
          %id: u32 = Load(%x)
          %number: ptr<Storage, u64> = Access(@numbers, 0:u32, %id)
          %place: ptr<Storage, u64> = Access(@divisors, 0:u32, {index})
          %dividend: u64 = Load(%number)
          %loaded: u64 = Load(%place)
          %quotient: u64 = UDiv(%dividend, {divisor})
          Store(%number, %quotient)
          return()
        }}
        entry @main \"main\" [size={WORKGROUP}.1.1]"
    )
}

fn number(dice: &mut Dice) -> u64 {
    let random = u64::from(dice.bits()) << 32 | u64::from(dice.bits());
    let shaped = dice.pick(&[random, random, random, u64::MAX, 1 << 63]) >> (dice.bits() % 64);
    shaped.wrapping_add_signed(dice.pick(&[0, 0, 1, -1]))
}

fn check(text: &str, dice: &mut Dice, divisors: &[u64]) {
    let dividend = |&divisor: &u64| {
        let random = number(dice);
        let multiple = random - random.checked_rem(divisor).unwrap_or(0);
        dice.pick(&[random, multiple, multiple.wrapping_sub(1)])
    };
    let dividends: Vec<u64> = divisors.iter().map(dividend).collect();
    let [numbers, given] = [&dividends, divisors].map(|longs| {
        Arc::new(Memory::from_bytes(&longs.iter().flat_map(|long| long.to_le_bytes()).collect::<Vec<_>>()).unwrap())
    });
    run(&compile(text, dice.bits().into()), &[&numbers, &given], (divisors.len() as u64 / WORKGROUP) as u32);
    for ((dividend, &divisor), at) in dividends.iter().zip(divisors).zip((0..).step_by(8)) {
        let expected = dividend.checked_div(divisor).unwrap_or(u64::MAX);
        assert_eq!(numbers.span().load(at, 8), Some(expected), "{dividend} / {divisor}");
    }
}

#[test]
fn long_quotients_are_exact() {
    let dice = &mut Dice(1);
    let divisors: Vec<u64> = (0..case_count() * WORKGROUP).map(|_| number(dice)).collect();
    check(&shader("%id", "%loaded"), dice, &divisors);
    for divisor in [0, 1, 3, 1_000_000_007, (1 << 61) - 1, u64::MAX] {
        for text in [shader("0:u32", "%loaded"), shader("0:u32", &format!("{divisor}:u64"))] {
            check(&text, dice, &[divisor; WORKGROUP as usize]);
        }
    }
}
