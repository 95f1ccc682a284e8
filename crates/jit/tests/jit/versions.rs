//! One shader, dispatched again and again with other sizes and parameters, against the same in Rust.

use std::sync::Arc;

use spirkit_ir::Binding;
use spirkit_runtime::{Bindings, BufferRange, Cancel, Descriptor, Dispatch, Kernel, Memory};

use crate::{Dice, WORDS, case_count, compile, memory_of, words_of};

const DISPATCHES: usize = 3;

/// An operation's name in the IR, and what it does.
type Comparison = (&'static str, fn(u32, u32) -> bool);

/// Each binding is only the first words of its memory, so that an access beyond it shows.
fn bind(buffers: &[(&Arc<Memory>, u32)]) -> Bindings {
    let mut bindings = Bindings::default();
    for (&(memory, words), binding) in buffers.iter().zip(0..) {
        let range = BufferRange::from(memory.clone()).slice(0, (4 * words).into());
        bindings.insert(Binding { set: 0, binding }, Descriptor::Buffer(range));
    }
    bindings
}

/// Each invocation of a grid walks `source` from a start of its own up to a limit that is a parameter.
struct Walk {
    size: [u32; 2],
    start_mask: u32,
    step: u32,
    test: Comparison,
    /// Whether it reads before the loop's test, and so once more.
    reads_first: bool,
    /// What each cell adds to its indices.
    spread: u32,
    rounds: u32,
}

impl Walk {
    fn shader(&self) -> String {
        let Self { size: [x, y], start_mask, step, test: (test, _), reads_first, spread, rounds } = *self;
        let read = format!(
            "%moved: u32 = IAdd(%i, %round)
             %index: u32 = IAdd(%moved, {})
             %at: ptr<Storage, u32> = Access(@source, 0:u32, %index)
             %word: u32 = Load(%at)
             %added: u32 = IAdd(%sum, %word)",
            if spread == 0 { "0:u32" } else { "%offset" }
        );
        let (before, result, after) = if reads_first { (&*read, "%added", "") } else { ("", "%sum", &*read) };
        format!(
            "{WORDS}
            global @parameters: ptr<Storage, &Words> [binding=0.0, NonWritable]
            global @source: ptr<Storage, &Words> [binding=0.1, NonWritable]
            global @sums: ptr<Storage, &Words> [binding=0.2]
            global @global: ptr<Input, vec3<u32>> [built_in=GlobalInvocationId]
            global @local: ptr<Input, u32> [built_in=LocalInvocationIndex]
            function @main() {{
              %first: ptr<Storage, u32> = Access(@parameters, 0:u32, 0:u32)
              %second: ptr<Storage, u32> = Access(@parameters, 0:u32, 1:u32)
              %width: u32 = Load(%first)
              %limit: u32 = Load(%second)
              %x_at: ptr<Input, u32> = Access(@global, 0:u32)
              %y_at: ptr<Input, u32> = Access(@global, 1:u32)
              %x: u32 = Load(%x_at)
              %y: u32 = Load(%y_at)
              %row: u32 = IMul(%y, %width)
              %cell: u32 = IAdd(%row, %x)
              %offset: u32 = IMul(%cell, {spread}:u32)
              %lane: u32 = Load(@local)
              %start: u32 = BitwiseAnd(%lane, {start_mask}:u32)
              %total: u32 = Loop ^0(0:u32, 1:u32) (%round: u32, %earlier: u32) {{
                %again: bool = ULessThan(%round, {rounds}:u32)
                If ^1(%again) {{ continue ^0() }} else {{ exit ^0(%earlier) }}
                unreachable
              }} continuing {{
                %later: u32 = Loop ^2(%start, %earlier) (%i: u32, %sum: u32) {{
                  {before}
                  %more: bool = {test}(%i, %limit)
                  If ^3(%more) {{ exit ^3() }} else {{ exit ^2({result}) }}
                  {after}
                  continue ^2(%added)
                }} continuing (%kept: u32) {{
                  %next: u32 = IAdd(%i, {step}:u32)
                  repeat ^2(%next, %kept)
                }}
                %next_round: u32 = IAdd(%round, 1:u32)
                repeat ^0(%next_round, %later)
              }}
              %own: ptr<Storage, u32> = Access(@sums, 0:u32, %cell)
              Store(%own, %total)
              return()
            }}
            entry @main \"main\" [size={x}.{y}.1]"
        )
    }

    fn sum(&self, source: &[u32], limit: u32, lane: u32, cell: u32) -> u32 {
        let mut sum = 1u32;
        for round in 0..self.rounds {
            for i in (lane & self.start_mask..).step_by(self.step as usize) {
                let goes_on = (self.test.1)(i, limit);
                if goes_on || self.reads_first {
                    sum = sum.wrapping_add(*source.get((i + round + cell * self.spread) as usize).unwrap_or(&0));
                }
                if !goes_on {
                    break;
                }
            }
        }
        sum
    }
}

#[test]
fn each_dispatch_gets_code_that_fits_it() {
    for seed in 0..case_count() / 5 {
        let dice = &mut Dice(seed);
        let tests: [Comparison; 3] =
            [("ULessThan", |a, b| a < b), ("SLessThan", |a, b| a < b), ("ULessThanEqual", |a, b| a <= b)];
        let walk = Walk {
            size: dice.pick(&[[1, 1], [3, 1], [4, 4], [8, 1], [8, 8], [2, 16], [5, 3], [32, 1]]),
            start_mask: dice.pick(&[0, 0, 3, 63]),
            step: dice.pick(&[1, 1, 4, 7, 64]),
            test: dice.pick(&tests),
            reads_first: dice.pick(&[true, false]),
            spread: dice.pick(&[0, 0, 1, 5]),
            rounds: dice.pick(&[1, 1, 2]),
        };
        let (text, [size_x, size_y]) = (walk.shader(), walk.size);
        let (jit, source) = (compile(&text, seed), (0..1024).map(|_| dice.bits()).collect::<Vec<_>>());
        for _ in 0..DISPATCHES {
            let groups = [dice.pick(&[1, 1, 2, 5, 8]), dice.pick(&[1, 2, 3]), 1];
            let base_group = [dice.pick(&[0, 0, 1]), dice.pick(&[0, 0, 1]), 0];
            let [width, height] = [0, 1].map(|axis| (base_group[axis] + groups[axis]) * walk.size[axis]);
            let limit = dice.pick(&[0, 5, 64, 300, 300]);
            let readable = limit + dice.pick(&[0, 0, 1, 2, 64, 700]);
            let writable = width * height - dice.pick(&[0, 0, 1]);

            let mut expected = vec![0; (width * height + 64) as usize];
            let sums = memory_of(&expected);
            let bindings =
                bind(&[(&memory_of(&[width, limit]), 2), (&memory_of(&source), readable), (&sums, writable)]);
            jit.dispatch(&Dispatch { base_group, ..Dispatch::new(groups, &bindings, &Cancel::default()) }).unwrap();
            for cell in 0..writable {
                let (x, y) = (cell % width, cell / width);
                if x >= base_group[0] * size_x && y >= base_group[1] * size_y {
                    let lane = y % size_y * size_x + x % size_x;
                    expected[cell as usize] = walk.sum(&source[..readable as usize], limit, lane, cell);
                }
            }
            assert_eq!(words_of(&sums), expected, "seed {seed}, {groups:?} from {base_group:?} to {limit}:\n{text}");
        }
    }
}

#[test]
fn tallies_reach_their_buffers() {
    type Operation = (&'static str, fn(u32, u32) -> u32);
    const OPERATIONS: [Operation; 9] = [
        ("Add", u32::wrapping_add),
        ("Sub", u32::wrapping_sub),
        ("And", |a, b| a & b),
        ("Or", |a, b| a | b),
        ("Xor", |a, b| a ^ b),
        ("UMin", u32::min),
        ("UMax", u32::max),
        ("SMin", |a, b| (a as i32).min(b as i32) as u32),
        ("SMax", |a, b| (a as i32).max(b as i32) as u32),
    ];
    const SIZE: u32 = 32;
    for (seed, (name, update)) in (0..case_count() / 8).zip(OPERATIONS.into_iter().cycle()) {
        let dice = &mut Dice(seed);
        let mask = dice.pick(&[0, 7, 31]);
        let text = format!(
            "{WORDS}
            global @source: ptr<Storage, &Words> [binding=0.0, NonWritable]
            global @bins: ptr<Storage, &Words> [binding=0.1]
            global @global: ptr<Input, vec3<u32>> [built_in=GlobalInvocationId]
            function @main() {{
              %x_at: ptr<Input, u32> = Access(@global, 0:u32)
              %x: u32 = Load(%x_at)
              %at: ptr<Storage, u32> = Access(@source, 0:u32, %x)
              %word: u32 = Load(%at)
              %number: u32 = BitwiseAnd(%word, {mask}:u32)
              %bin: ptr<Storage, u32> = Access(@bins, 0:u32, %number)
              %old: u32 = Atomic{name}(%bin, %word)
              return()
            }}
            entry @main \"main\" [size={SIZE}.1.1]"
        );
        let (jit, mut expected) = (compile(&text, seed), (0..40).map(|_| dice.bits()).collect::<Vec<_>>());
        let bins = memory_of(&expected);
        for _ in 0..DISPATCHES {
            let (groups, count) = (dice.pick(&[1, 4, 50]), dice.pick(&[1, 7, 32]));
            let source: Vec<u32> = (0..groups * SIZE).map(|_| dice.bits()).collect();
            crate::run_with(&jit, &bind(&[(&memory_of(&source), groups * SIZE), (&bins, count)]), groups);
            for word in source.into_iter().filter(|word| word & mask < count) {
                let bin = &mut expected[(word & mask) as usize];
                *bin = update(*bin, word);
            }
            assert_eq!(words_of(&bins), expected, "seed {seed}:\n{text}");
        }
    }
}
