//! Accesses that aim at what the JIT assumes of an address.
//!
//! An address is an exact sum, which the JIT would like to keep in 32 bits, split into a scalar and constants, and
//! check once for a whole gang. So these indices are huge, negative, about to wrap, or cancel each other, in several
//! terms at once and in only some lanes. A wild store may land anywhere, so every store to `marks` writes the same
//! value, and nothing reads it.

use super::dice::Dice;
use super::expressions::Want;
use super::plan::{Ty, U32};
use super::writer::{Id, Writer};

/// The inner lengths of `grid` and `marks`, whose strides are a power of two and not one.
const PAGE: [u32; 2] = [3, 4];
pub const PAGES: u32 = 5;

pub fn declarations() -> String {
    let [rows, columns] = PAGE;
    format!(
        "OpCapability VariablePointers
         OpDecorate %StorageBuffer_u32 ArrayStride 4
         %Row = OpTypeArray %u32 %u32_{columns}
         OpDecorate %Row ArrayStride 4
         %Page = OpTypeArray %Row %u32_{rows}
         OpDecorate %Page ArrayStride {}
         buffer %grid %Page {page}
         OpDecorate %grid NonWritable
         buffer %marks %Page {page}
         buffer %sparse %u32 4096
         buffer %zeros %u32 4
         %tiny = OpVariable %Private_array2_array2_u32 Private %null_array2_array2_u32
         %tall = OpVariable %Private_array3_array32_u32 Private %null_array3_array32_u32
         %Mixed = OpTypeStruct %array3_u32 %bool %u32
         %mixed = OpVariable %Private_Mixed Private %null_Mixed\n",
        4 * columns,
        page = 4 * rows * columns
    )
}

impl Writer<'_> {
    /// The same word, of which a compiler knows nothing but perhaps that it is uniform.
    fn hidden(&mut self, dice: &mut Dice, word: &str) -> Id {
        let index = if dice.one_in(2) { "0".into() } else { self.invocation.clone() };
        let zero = self.op("Load", U32, format_args!("%zeros[{index}]"));
        self.op(dice.word("IAdd BitwiseXor BitwiseXor"), U32, format_args!("{word} {zero}"))
    }

    fn extreme(&mut self, dice: &mut Dice) -> Id {
        let power = 1u32 << (20 + dice.below(12));
        let size = dice.pick(&[power, power, 1 << 31, 1 << 30, 1_000_000_000, u32::MAX / 48 + 1, u32::MAX / 12 + 1]);
        let word = if dice.one_in(3) { size.wrapping_neg() } else { size };
        let word = format!("%u32_{}", word.wrapping_sub(dice.pick(&[0, 0, 0, 1, 3])));
        if dice.one_in(4) { word } else { self.hidden(dice, &word) }
    }

    /// An index that is in bounds, out of bounds in some or all lanes, or in bounds only after a long way round.
    fn wild_index(&mut self, dice: &mut Dice, length: u32, want: Want) -> Id {
        let plain = if dice.one_in(3) { self.position(dice, false) } else { self.below(dice, length, want) };
        match dice.below(6) {
            0 => plain,
            1 | 2 => {
                let bias = dice.pick(&[1, 5, 1_000_000, (1 << 20) - 1, 1 << 24, 1 << 31]);
                let [there, back] = dice.pick(&[["IAdd", "ISub"], ["ISub", "IAdd"]]);
                let biased = self.with(there, &plain, bias);
                let biased = self.hidden(dice, &biased);
                self.with(back, &biased, bias)
            }
            3 => {
                let (condition, far) = (self.expression(dice, Ty::Bool, want), self.extreme(dice));
                self.op("Select", U32, format_args!("{condition} {far} {plain}"))
            }
            _ => {
                let far = self.extreme(dice);
                let sum = self.op("IAdd", U32, format_args!("{far} {plain}"));
                self.with("IAdd", &sum, dice.pick(&[0, 0, 1, u32::MAX]))
            }
        }
    }

    /// One index for each of the nested arrays of these lengths.
    fn wild_indices(&mut self, dice: &mut Dice, lengths: &[u32], want: Want) -> Vec<Id> {
        let mut indices: Vec<Id> = lengths.iter().map(|&length| self.wild_index(dice, length, want)).collect();
        if lengths.len() > 1 && dice.one_in(3) {
            // Far along one array and as far back along the next, which cancels unless the inner index wraps.
            let outer = dice.below(lengths.len() as u32 - 1) as usize;
            let rows = ((1u32 << 31) / lengths[outer + 1]) >> dice.pick(&[0, 0, 1, 6]);
            let rows = if dice.one_in(2) { rows.wrapping_neg() } else { rows };
            for (at, step) in [(outer, rows), (outer + 1, rows.wrapping_mul(lengths[outer + 1]).wrapping_neg())] {
                let (step, near) = (self.hidden(dice, &format!("%u32_{step}")), self.position(dice, false));
                let near = if at == outer { self.below(dice, lengths[at], want) } else { near };
                let sum = self.op("IAdd", U32, format_args!("{step} {near}"));
                indices[at] = self.with("ISub", &sum, dice.below(3));
            }
        }
        indices
    }

    /// The same, some of them as 64 bits that may not fit in 32.
    fn wide_indices(&mut self, dice: &mut Dice, lengths: &[u32], want: Want) -> String {
        let mut indices = self.wild_indices(dice, lengths, want);
        for index in &mut indices {
            if self.plan.types.contains(&Ty::Int(64)) && dice.one_in(4) {
                let wide = self.op(dice.word("UConvert SConvert"), "u64", &index);
                *index =
                    self.op("IAdd", "u64", format_args!("{wide} %u64_{}", dice.pick(&[0u64, 0, 1 << 31, 1 << 32])));
            }
        }
        indices.join(" ")
    }

    /// A pointer into `buffer`, perhaps one that was chosen at run time and then moved.
    fn wild_pointer(&mut self, dice: &mut Dice, buffer: &str, other: &str, want: Want) -> Id {
        let lengths = [PAGES, PAGE[0], PAGE[1]];
        if dice.one_in(2) {
            let indices = self.wide_indices(dice, &lengths, want);
            return self.op("AccessChain", "StorageBuffer_u32", format_args!("{buffer} %u32_0 {indices}"));
        }
        let [first, second] = [buffer, other].map(|buffer| {
            let lengths = if buffer == "%input0" { &lengths[..1] } else { &lengths };
            let indices = self.wild_indices(dice, lengths, want).join(" ");
            self.op("AccessChain", "StorageBuffer_u32", format_args!("{buffer} %u32_0 {indices}"))
        });
        let condition = self.expression(dice, Ty::Bool, want);
        let chosen = self.op("Select", "StorageBuffer_u32", format_args!("{condition} {first} {second}"));
        if dice.one_in(2) {
            return chosen;
        }
        let step = self.below(dice, 9, want);
        let step = self.with("ISub", &step, 4);
        self.op("PtrAccessChain", "StorageBuffer_u32", format_args!("{chosen} {step}"))
    }

    /// In an array that becomes registers, or in one that stays in memory.
    fn wild_private(&mut self, dice: &mut Dice, want: Want) -> Id {
        let (variable, lengths) = dice.pick(&[("%tiny", [2, 2]), ("%tall", [3, 32])]);
        let indices = self.wide_indices(dice, &lengths, want);
        self.op("AccessChain", "Private_u32", format_args!("{variable} {indices}"))
    }

    /// Makes a wild access, and gives a word that depends on where it went.
    pub fn wild_access(&mut self, dice: &mut Dice, want: Want) -> Id {
        let pointer = match dice.below(6) {
            0 => {
                let pointer = self.wild_pointer(dice, "%marks", "%marks", want);
                match dice.one_in(3) {
                    true => _ = self.op("AtomicExchange", U32, format_args!("{pointer} %u32_1 %u32_0 %u32_7")),
                    false => self.line(format_args!("OpStore {pointer} %u32_7")),
                }
                return "%u32_0".into();
            }
            1 | 2 => {
                for _ in 0..1 + dice.below(3) {
                    let (pointer, value) = (self.wild_private(dice, want), self.expression(dice, U32, want));
                    let value = self.with("BitwiseOr", &value, 1);
                    self.line(format_args!("OpStore {pointer} {value}"));
                }
                self.wild_private(dice, want)
            }
            3 if dice.one_in(2) => {
                // Past the end of the array lies the bool.
                let flag = self.op("AccessChain", "Private_bool", "%mixed %u32_1");
                let (condition, index) = (self.expression(dice, Ty::Bool, want), self.below(dice, 6, want));
                self.line(format_args!("OpStore {flag} {condition}"));
                self.op("AccessChain", "Private_u32", format_args!("%mixed %u32_0 {index}"))
            }
            4 => format!("%sparse[{}]", self.wild_index(dice, PAGES, want)),
            _ => self.wild_pointer(dice, "%grid", "%input0", want),
        };
        self.op("Load", U32, pointer)
    }
}
