//! Random index arithmetic, against the same arithmetic in Rust: it reaches each way in which the vectoriser turns an
//! index into vector loads, and each way back to gathers.

use std::fmt::Write;
use std::sync::Arc;

use spirkit_runtime::Memory;

use crate::{Dice, case_count, compile, run};

const SOURCE_BYTES: u32 = 3001;
const GROUPS: u32 = 5;
const CONSTANTS: [u32; 18] = [0, 1, 2, 3, 4, 5, 7, 8, 15, 16, 31, 32, 56, 100, 641, 0x7fff_ffff, 0x8000_0000, !2];

type Operation = (&'static str, fn(u32, u32) -> u32);

const OPERATIONS: [Operation; 15] = [
    ("IAdd", u32::wrapping_add),
    ("IAdd", u32::wrapping_add),
    ("ISub", u32::wrapping_sub),
    ("IMul", u32::wrapping_mul),
    ("UDiv", |a, b| a.checked_div(b).unwrap_or(!0)),
    ("UMod", |a, b| a.checked_rem(b).unwrap_or(a)),
    ("SDiv", |a, b| if b == 0 { (!a as i32 >> 31 | 1) as u32 } else { (a as i32).wrapping_div(b as i32) as u32 }),
    ("ShiftLeftLogical", u32::wrapping_shl),
    ("ShiftRightLogical", u32::wrapping_shr),
    ("BitwiseAnd", |a, b| a & b),
    ("BitwiseXor", |a, b| a ^ b),
    ("BitwiseOr", |a, b| a | b),
    ("UMin", u32::min),
    ("SMin", |a, b| (a as i32).min(b as i32) as u32),
    ("SMax", |a, b| (a as i32).max(b as i32) as u32),
];

/// Each invocation sums the elements at `steps` indices in a row, the first of which is a random expression.
struct Case {
    size: u32,
    element_bytes: u32,
    stride: u32,
    steps: u32,
    uniform: u32,
    /// Each takes the one before, and a constant or an earlier value.
    operations: Vec<(Operation, Result<u32, usize>)>,
}

/// The values that come before the operations' results. The last is where they start.
const GIVEN: usize = 3;

impl Case {
    fn new(dice: &mut Dice) -> Self {
        let element_bytes = dice.pick(&[1, 2, 4, 4]);
        let operation = |dice: &mut Dice, at: usize| {
            let operand =
                [Ok(dice.pick(&CONSTANTS)), Ok(dice.pick(&CONSTANTS[..10])), Err(0), Err(dice.pick(&[1, at + 1]))];
            (dice.pick(&OPERATIONS), dice.pick(&operand))
        };
        Self {
            size: dice.pick(&[1, 3, 8, 20, 32, 64, 96]),
            element_bytes,
            stride: element_bytes * dice.pick(&[1, 1, 1, 2, 3, 9]),
            steps: dice.pick(&[1, 1, 2, 7]),
            uniform: dice.pick(&CONSTANTS),
            operations: (0..dice.pick(&[1, 2, 3, 5])).map(|at| operation(dice, at)).collect(),
        }
    }

    fn text(&self) -> String {
        let Self { size, stride, element_bytes, .. } = self;
        let (element, mut operations) = (format!("u{}", 8 * self.element_bytes), String::new());
        for (at, ((name, _), operand)) in (GIVEN..).zip(&self.operations) {
            let operand = operand.map_or_else(|earlier| format!("%v{earlier}"), |constant| format!("{constant}:u32"));
            writeln!(operations, "%v{at}: u32 = {name}(%v{}, {operand})", at - 1).unwrap();
        }
        let index = format!("%v{}", GIVEN + self.operations.len() - 1);
        let widen = if self.element_bytes == 4 { "Bitcast" } else { "UConvert" };
        format!(
            "ir 1
            layout &elements: array<{element}> of {element} [explicit, stride={stride}, alignment={element_bytes}]
            struct $From {{ array<{element}> }}
            layout &From: $From {{ 0: &elements }} [explicit, Block, alignment={element_bytes}]
            layout &words: array<u32> of u32 [explicit, stride=4]
            struct $Words {{ array<u32> }}
            layout &Words: $Words {{ 0: &words }} [explicit, Block]
            global @from: ptr<Storage, &From> [binding=0.0]
            global @to: ptr<Storage, &Words> [binding=0.1]
            global @given: ptr<Storage, &Words> [binding=0.2]
            global @local: ptr<Input, u32> [built_in=LocalInvocationIndex]
            global @global: ptr<Input, vec3<u32>> [built_in=GlobalInvocationId]
            function @main() {{
              %uniform: ptr<Storage, u32> = Access(@given, 0:u32, 0:u32)
              %count: ptr<Storage, u32> = Access(@given, 0:u32, 1:u32)
              %id: ptr<Input, u32> = Access(@global, 0:u32)
              %steps: u32 = Load(%count)
              %v0: u32 = Load(%uniform)
              %v1: u32 = Load(@local)
              %v2: u32 = Load(%id)
              {operations}
              %total: u32 = Loop ^0(0:u32, {index}) (%step: u32, %sum: u32) {{
                %more: bool = ULessThan(%step, %steps)
                If ^1(%more) {{ continue ^0() }} else {{ exit ^0(%sum) }}
                unreachable
              }} continuing {{
                %at: u32 = IAdd({index}, %step)
                %pointer: ptr<Storage, {element}> = Access(@from, 0:u32, %at)
                %element: {element} = Load(%pointer)
                %word: u32 = {widen}(%element)
                %added: u32 = IAdd(%sum, %word)
                %next: u32 = IAdd(%step, 1:u32)
                repeat ^0(%next, %added)
              }}
              %out: ptr<Storage, u32> = Access(@to, 0:u32, %v2)
              Store(%out, %total)
              return()
            }}
            entry @main \"main\" [size={size}.1.1]"
        )
    }

    fn expected(&self, source: &Memory, id: u32) -> u32 {
        let mut values = vec![self.uniform, id % self.size, id];
        for ((_, apply), operand) in &self.operations {
            values.push(apply(values[values.len() - 1], operand.unwrap_or_else(|earlier| values[earlier])));
        }
        let index = values[values.len() - 1];
        let element = |step: u32| {
            let offset = i64::from(index.wrapping_add(step) as i32) * i64::from(self.stride);
            source.span().load(offset as u64, self.element_bytes as usize).unwrap_or(0) as u32
        };
        (0..self.steps).map(element).fold(index, u32::wrapping_add)
    }
}

#[test]
fn loads_find_what_their_indices_name() {
    let bytes: Vec<u8> = (0..SOURCE_BYTES).map(|at| (at.wrapping_mul(0x9e37_79b1) >> 24) as u8).collect();
    let source = Arc::new(Memory::from_bytes(&bytes).unwrap());
    for seed in 0..case_count() {
        let case = Case::new(&mut Dice(seed));
        let text = case.text();
        let results = Arc::new(Memory::new((4 * GROUPS * case.size).into()).unwrap());
        let given =
            Arc::new(Memory::from_bytes([case.uniform, case.steps].map(u32::to_le_bytes).as_flattened()).unwrap());
        run(&compile(&text, seed), &[&source, &results, &given], GROUPS);
        for id in 0..GROUPS * case.size {
            let found = results.span().load((4 * id).into(), 4).unwrap() as u32;
            assert_eq!(
                found,
                case.expected(&source, id),
                "seed {seed}, uniform {}, invocation {id}:\n{text}",
                case.uniform
            );
        }
    }
}
