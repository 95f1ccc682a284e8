//! Bindings that name the same memory, though the shader declares one of them read-only.

use std::fmt::Write;
use std::sync::Arc;

use spirkit_ir::Binding;
use spirkit_runtime::{Bindings, BufferRange, Descriptor, DescriptorArray, Memory};

use crate::{Dice, WORDS, case_count, compile, run, run_with};

const INVOCATIONS: u32 = 8;
/// Each invocation keeps to a row of this many words, of which a binding may skip the first few.
const ROW: u32 = 8;
const TRIPS: u32 = 3;

/// `to[written] = from[read] + addend`
struct Step {
    read: u32,
    written: u32,
    addend: u32,
}

/// `from` is the last of `count` descriptors.
fn shader(space: &str, count: u32, steps: &[Step]) -> String {
    let (from, element) = match count {
        1 => (format!("ptr<{space}, &Words>"), "@from"),
        _ => (format!("descriptors<ptr<{space}, &Words>, {count}>"), "%last"),
    };
    let mut body = String::new();
    if count > 1 {
        writeln!(body, "%last: ptr<{space}, &Words> = Descriptor(@from, {}:u32)", count - 1).unwrap();
    }
    for (at, Step { read, written, addend }) in steps.iter().enumerate() {
        writeln!(
            body,
            "%read{at}: u32 = IAdd(%row, {read}:u32)
             %source{at}: ptr<{space}, u32> = Access({element}, 0:u32, %read{at})
             %old{at}: u32 = Load(%source{at})
             %new{at}: u32 = IAdd(%old{at}, {addend}:u32)
             %written{at}: u32 = IAdd(%row, {written}:u32)
             %target{at}: ptr<Storage, u32> = Access(@to, 0:u32, %written{at})
             Store(%target{at}, %new{at})"
        )
        .unwrap();
    }
    format!(
        "{WORDS}
        global @from: {from} [binding=0.0, NonWritable]
        global @to: ptr<Storage, &Words> [binding=0.1]
        global @local: ptr<Input, u32> [built_in=LocalInvocationIndex]
        function @main() {{
          %id: u32 = Load(@local)
          %row: u32 = IMul(%id, {ROW}:u32)
          Loop ^0(0:u32) (%trip: u32) {{
            %more: bool = ULessThan(%trip, {TRIPS}:u32)
            If ^1(%more) {{ continue ^0() }} else {{ exit ^0() }}
            unreachable
          }} continuing {{
            {body}
            %next: u32 = IAdd(%trip, 1:u32)
            repeat ^0(%next)
          }}
          return()
        }}
        entry @main \"main\" [size={INVOCATIONS}.1.1]"
    )
}

#[test]
fn reads_see_what_another_binding_wrote() {
    for seed in 0..case_count() / 10 {
        let dice = &mut Dice(seed);
        let (space, count) = dice.pick(&[("Storage", 1), ("Storage", 1), ("Storage", 3), ("Uniform", 1)]);
        let [from, to] = [(); 2].map(|()| dice.bits() % 3);
        let step = |_| Step { read: dice.bits() % 5, written: dice.bits() % 5, addend: dice.bits() % 100 };
        let steps: Vec<Step> = (0..4).map(step).collect();

        let memory = Arc::new(Memory::new((4 * ROW * INVOCATIONS).into()).unwrap());
        let skipping = |words: u32| Descriptor::Buffer(BufferRange::from(memory.clone()).slice((4 * words).into(), !0));
        let (mut bindings, mut sources) = (Bindings::default(), DescriptorArray::nulls(count as usize));
        sources.set(count as usize - 1, skipping(from));
        bindings.insert_array(Binding { set: 0, binding: 0 }, sources);
        bindings.insert(Binding { set: 0, binding: 1 }, skipping(to));
        let text = shader(space, count, &steps);
        run_with(&compile(&text, seed), &bindings, 1);

        let mut row = [0; ROW as usize];
        for step in (0..TRIPS).flat_map(|_| &steps) {
            row[(to + step.written) as usize] = row[(from + step.read) as usize] + step.addend;
        }
        let expected = row.map(u32::to_le_bytes).as_flattened().repeat(INVOCATIONS as usize);
        assert_eq!(memory.span().to_vec(), expected, "seed {seed}, skipping {from} and {to}:\n{text}");
    }
}

/// Loads move up and stores move down to be joined, and must not pass each other where they name the same word.
#[test]
fn accesses_to_a_row_keep_their_order() {
    for seed in 0..case_count() {
        let dice = &mut Dice(seed);
        let (mut body, mut row, mut sum) = (String::new(), [0u32; ROW as usize], 1u32);
        let steps = 4 + dice.bits() % 6;
        for step in 0..steps {
            let (word, next) = (dice.bits() % 4, step + 1);
            let access = if dice.pick(&[true, false]) {
                row[word as usize] = sum;
                format!("Store(%at{step}, %sum{step})\n%added{step}: u32 = IAdd(%sum{step}, 1:u32)")
            } else {
                sum = sum.wrapping_add(row[word as usize]).wrapping_sub(1);
                format!("%word{step}: u32 = Load(%at{step})\n%added{step}: u32 = IAdd(%sum{step}, %word{step})")
            };
            sum = sum.wrapping_add(1).wrapping_mul(3);
            writeln!(
                body,
                "%index{step}: u32 = IAdd(%row, {word}:u32)
                 %at{step}: ptr<Storage, u32> = Access(@rows, 0:u32, %index{step})
                 {access}
                 %sum{next}: u32 = IMul(%added{step}, 3:u32)"
            )
            .unwrap();
        }
        row[7] = sum;
        let text = format!(
            "{WORDS}
            global @rows: ptr<Storage, &Words> [binding=0.0]
            global @local: ptr<Input, u32> [built_in=LocalInvocationIndex]
            function @main() {{
              %id: u32 = Load(@local)
              %row: u32 = IMul(%id, {ROW}:u32)
              %sum0: u32 = IAdd(0:u32, 1:u32)
              {body}
              %last: u32 = IAdd(%row, 7:u32)
              %result: ptr<Storage, u32> = Access(@rows, 0:u32, %last)
              Store(%result, %sum{steps})
              return()
            }}
            entry @main \"main\" [size={INVOCATIONS}.1.1]"
        );
        let memory = Arc::new(Memory::new((4 * ROW * INVOCATIONS).into()).unwrap());
        run(&compile(&text, seed), &[&memory], 1);
        let expected = row.map(u32::to_le_bytes).as_flattened().repeat(INVOCATIONS as usize);
        assert_eq!(memory.span().to_vec(), expected, "seed {seed}:\n{text}");
    }
}
