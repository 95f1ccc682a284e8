//! Rounds of exchanges through workgroup memory, against the same in Rust. Their guards and indices depend on the
//! local index alone, so the JIT knows which lanes are on, and turns the accesses into whole vectors and shuffles.

use std::fmt::Write;
use std::sync::Arc;

use spirkit_runtime::Memory;

use crate::{Dice, WORDS, case_count, compile, run};

/// `(i ^ flip) * stride + offset`, which no two invocations share.
#[derive(Clone, Copy)]
struct Index {
    flip: u32,
    stride: u32,
    offset: u32,
}

impl Index {
    fn new(dice: &mut Dice) -> Self {
        let offset = dice.pick(&[0, 0, 1, 3, 8, 16, 33]);
        Self {
            flip: dice.pick(&[0, 0, 0, 1, 4, 7, 16]),
            stride: dice.pick(&[1, 1, 1, 2, 3, 4, u32::MAX]),
            offset: if dice.pick(&[true, false]) { offset } else { u32::wrapping_neg(offset) },
        }
    }

    fn at(self, invocation: u32) -> usize {
        (invocation ^ self.flip).wrapping_mul(self.stride).wrapping_add(self.offset) as usize
    }

    fn pointer(self, name: &str, variable: &str) -> String {
        let (Self { flip, stride, offset }, (space, variable)) = (self, variable.split_once(' ').unwrap());
        format!(
            "%{name}_flipped: u32 = BitwiseXor(%id, {flip}:u32)
             %{name}_scaled: u32 = IMul(%{name}_flipped, {stride}:u32)
             %{name}_index: u32 = IAdd(%{name}_scaled, {offset}:u32)
             %{name}: ptr<{space}, u32> = Access({variable}, %{name}_index)"
        )
    }
}

/// The invocations from `first` up to `end` add a word to their sums. After a barrier they write those, unless
/// `only_odd` and theirs is even.
struct Round {
    first: u32,
    end: u32,
    from: Index,
    to: Index,
    only_odd: bool,
}

fn shader(size: u32, length: u32, rounds: &[Round]) -> String {
    const BARRIER: &str = "Barrier[execution=Workgroup, scope=Workgroup, semantics=AcquireRelease|WorkgroupMemory]()";
    let mut body = String::new();
    for (n, Round { first, end, from, to, only_odd }) in rounds.iter().enumerate() {
        let from = from.pointer(&format!("from{n}"), "Workgroup @shared");
        // The last round goes to the buffer, where no lane that is off may write.
        let memory = if n + 1 == rounds.len() { "Storage @out, 0:u32" } else { "Workgroup @shared" };
        let (to, writes) = (to.pointer(&format!("to{n}"), memory), if *only_odd { "odd" } else { "inside" });
        let (sum, count) = (if n == 0 { "%seed".into() } else { format!("%sum{}", n - 1) }, end - first);
        writeln!(
            body,
            "%past{n}: u32 = ISub(%id, {first}:u32)
             %inside{n}: bool = ULessThan(%past{n}, {count}:u32)
             %sum{n}: u32 = If ^{n}(%inside{n}) {{
               {from}
               %word{n}: u32 = Load(%from{n})
               %added{n}: u32 = IAdd({sum}, %word{n})
               exit ^{n}(%added{n})
             }} else {{ exit ^{n}({sum}) }}
             {BARRIER}
             %bit{n}: u32 = BitwiseAnd(%sum{n}, 1:u32)
             %set{n}: bool = IEqual(%bit{n}, 1:u32)
             %odd{n}: bool = LogicalAnd(%inside{n}, %set{n})
             If ^1{n}(%{writes}{n}) {{
               {to}
               Store(%to{n}, %sum{n})
               exit ^1{n}()
             }} else {{ exit ^1{n}() }}
             {BARRIER}"
        )
        .unwrap();
    }
    format!(
        "{WORDS}
        global @out: ptr<Storage, &Words> [binding=0.0]
        global @shared: ptr<Workgroup, array<u32, {length}>>
        global @local: ptr<Input, u32> [built_in=LocalInvocationIndex]
        function @main() {{
          %id: u32 = Load(@local)
          %square: u32 = IMul(%id, %id)
          %seed: u32 = IAdd(%square, 7:u32)
          %own: ptr<Workgroup, u32> = Access(@shared, %id)
          Store(%own, %square)
          {BARRIER}
          {body}
          return()
        }}
        entry @main \"main\" [size={size}.1.1]"
    )
}

#[test]
fn exchanges_move_the_words_that_they_name() {
    for seed in 0..case_count() / 3 {
        let dice = &mut Dice(seed);
        let size = dice.pick(&[16, 32, 64, 128, 256, 512]);
        let length = size * dice.pick(&[1, 1, 2, 4]);
        let round = |_| {
            let first = dice.pick(&[0, 0, 1, 3, 8]);
            let end = dice.pick(&[size, size, size / 2 + 1, first + 1, first + 4]);
            Round { first, end, from: Index::new(dice), to: Index::new(dice), only_odd: dice.pick(&[false, true]) }
        };
        let rounds: Vec<Round> = (0..3).map(round).collect();
        let (text, out) = (shader(size, length, &rounds), Arc::new(Memory::new((4 * length).into()).unwrap()));
        run(&compile(&text, seed), &[&out], 1);

        let mut sums: Vec<u32> = (0..size).map(|id| id * id + 7).collect();
        let mut words: Vec<u32> = (0..length).map(|id| if id < size { id * id } else { 0 }).collect();
        for (n, round) in rounds.iter().enumerate() {
            for id in round.first..round.end {
                sums[id as usize] += words.get(round.from.at(id)).unwrap_or(&0);
            }
            if n + 1 == rounds.len() {
                words.fill(0);
            }
            for id in (round.first..round.end).filter(|&id| !round.only_odd || sums[id as usize] % 2 == 1) {
                if let Some(word) = words.get_mut(round.to.at(id)) {
                    *word = sums[id as usize];
                }
            }
        }
        let expected: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        assert_eq!(out.span().to_vec(), expected, "seed {seed}:\n{text}");
    }
}
