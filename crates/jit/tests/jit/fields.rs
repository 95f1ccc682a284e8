//! Chains of shifts and masks, which the JIT shortens where they only move a field of bits.

use std::fmt::Write;

use crate::{Dice, WORDS, case_count, compile, memory_of, run, words_of};

const SIZE: u32 = 16;

/// An operation's name in the IR, its second operand, and what it does.
type Step = (&'static str, u32, fn(u32, u32) -> u32);

#[test]
fn fields_keep_their_bits() {
    for seed in 0..case_count() {
        let dice = &mut Dice(seed);
        let mut expected: Vec<u32> = (0..SIZE).map(|_| dice.bits()).collect();
        let (words, steps, mut chain) = (memory_of(&expected), dice.pick(&[2, 2, 3, 4, 6, 9]), String::new());
        for step in 0..steps {
            let count = dice.pick(&[1, 4, 8, 8, 15, 16, 16, 20, 24, 28, 31]);
            let mask = dice.pick(&[u32::MAX >> count, u32::MAX >> count, u32::MAX << count, 0x0f0f_0f0f]);
            let operations: [Step; 4] = [
                ("ShiftLeftLogical", count, |a, b| a << b),
                ("ShiftRightLogical", count, |a, b| a >> b),
                ("ShiftRightArithmetic", count, |a, b| (a as i32 >> b) as u32),
                ("BitwiseAnd", mask, |a, b| a & b),
            ];
            let (name, operand, apply) = dice.pick(&operations);
            writeln!(chain, "%v{}: u32 = {name}(%v{step}, {operand}:u32)", step + 1).unwrap();
            expected.iter_mut().for_each(|word| *word = apply(*word, operand));
        }
        // Half of them end as a float less a constant, which has a way of its own.
        let (name, sign) = dice.pick(&[("FSub", -1.0), ("FAdd", 1.0)]);
        let bias = dice.pick(&[8.0, 0.0, -0.0, 0.5, -127.0, 0.1, 1e-30, 1e30, 16_777_216.0f32]);
        let is_float = seed % 2 == 0;
        if is_float {
            expected.iter_mut().for_each(|word| *word = (*word as i32 as f32 + sign * bias).to_bits());
        }
        let (bias, last) = (bias.to_bits(), if is_float { "bits".to_owned() } else { format!("v{steps}") });
        let text = format!(
            "{WORDS}
            global @words: ptr<Storage, &Words> [binding=0.0]
            global @local: ptr<Input, u32> [built_in=LocalInvocationIndex]
            function @main() {{
              %lane: u32 = Load(@local)
              %at: ptr<Storage, u32> = Access(@words, 0:u32, %lane)
              %v0: u32 = Load(%at)
              {chain}
              %float: f32 = ConvertSToF(%v{steps})
              %bias: f32 = Bitcast({bias}:u32)
              %biased: f32 = {name}(%float, %bias)
              %bits: u32 = Bitcast(%biased)
              Store(%at, %{last})
              return()
            }}
            entry @main \"main\" [size={SIZE}.1.1]"
        );
        run(&compile(&text, seed), &[&words], 1);
        assert_eq!(words_of(&words), expected, "seed {seed}:\n{text}");
    }
}
