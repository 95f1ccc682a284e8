//! Random accesses to memory, none of which race.
//!
//! Inputs are only read. In an output an invocation keeps to its own slots. Shared counters take one commutative
//! atomic each, whose results are dropped. In workgroup memory an invocation keeps to its own word, except between two
//! barriers where all only read.

use super::dice::Dice;
use super::expressions::Want;
use super::plan::{Buffer, SLOTS, Sharing, Ty, U32};
use super::statements::Phase;
use super::writer::{Id, Writer};

pub const ARRAY_LENGTH: u32 = 5;
pub const FAR_LENGTH: u32 = 37;
pub const COUNTER_ATOMICS: [&str; 7] = ["IAdd", "UMin", "UMax", "SMax", "And", "Or", "Xor"];
pub const COUNTERS_EACH: u32 = 3;

/// The members of `params` that are addresses: of an input, and of an output that is shared out like `output0`.
const FAR: u32 = 2;
const OWN: u32 = 3;

/// The scope and the semantics of a relaxed atomic.
const RELAXED: &str = "%u32_1 %u32_0";

impl Writer<'_> {
    /// A value from somewhere, and its type.
    pub fn load(&mut self, dice: &mut Dice, want: Want) -> (Id, Ty) {
        let (plan, varying) = (self.plan, !want.uniform);
        let pointer = match dice.below(8) {
            0 | 1 if plan.arrays && varying => self.array_element(dice, want),
            2 | 3 if varying && want.context.phase != Phase::Closed => return (self.load_shared(dice, want), U32),
            4 if plan.addresses => {
                let (member, index) = match varying && dice.one_in(3) {
                    true => (OWN, self.own_index(dice, &plan.buffers[1], want)),
                    false => (FAR, self.index(dice, FAR_LENGTH, want)),
                };
                format!("{} Aligned 4", self.addressed_word(member, &index))
            }
            5 if plan.images.is_some() => return (self.load_texel(dice, want), U32),
            _ => {
                let buffer = &plan.buffers[(dice.below(3) * 2 + u32::from(varying && dice.one_in(4))) as usize];
                return (self.load_element(dice, buffer, want), buffer.scalar);
            }
        };
        (self.op("Load", U32, pointer), U32)
    }

    pub fn addressed_word(&mut self, member: u32, index: &str) -> Id {
        let address = self.op("AccessChain", "PushConstant_far", format_args!("%params %u32_{member}"));
        let address = self.op("Load", "far", address);
        self.op("AccessChain", "PhysicalStorageBuffer_u32", format_args!("{address} %u32_0 {index}"))
    }

    fn load_element(&mut self, dice: &mut Dice, buffer: &Buffer, want: Want) -> Id {
        let index = if buffer.sharing.is_some() {
            self.own_index(dice, buffer, want)
        } else {
            self.index(dice, buffer.length, want)
        };
        // Neighbouring elements and whole vectors are what the JIT turns into fewer, wider accesses.
        let has_neighbours = buffer.sharing.is_none() && !self.plan.portable && dice.one_in(3);
        let (is_whole, mut parts) = (dice.one_in(2), Vec::new());
        for step in 0..if has_neighbours { 2 + dice.below(3) } else { 1 } {
            let mut index = if step == 0 { index.clone() } else { self.with("IAdd", &index, step) };
            if self.plan.types.contains(&Ty::Int(64)) && dice.one_in(4) {
                index = self.op(dice.word("UConvert SConvert"), "u64", index);
            }
            let element = self.op("Load", buffer.element(), format_args!("%{}[{index}]", buffer.name));
            for component in if is_whole { 0 } else { dice.below(buffer.components) }..buffer.components {
                parts.push(match buffer.components {
                    1 => element.clone(),
                    _ => self.op("CompositeExtract", buffer.scalar, format_args!("{element} {component}")),
                });
            }
        }
        let opcode = if let Ty::Float(_) = buffer.scalar { "FSub" } else { "ISub" };
        parts.into_iter().reduce(|all, part| self.op(opcode, buffer.scalar, format_args!("{part} {all}"))).unwrap()
    }

    /// An index that is affine, clamped, wrapped or wild. Only a portable program keeps it below `length`.
    pub fn index(&mut self, dice: &mut Dice, length: u32, want: Want) -> Id {
        let mut index =
            if dice.one_in(4) { self.expression(dice, U32, want) } else { self.position(dice, want.uniform) };
        for _ in 0..dice.pick(&[0, 0, 1, 2]) {
            let opcode =
                dice.word("ShiftRightLogical ShiftLeftLogical BitwiseAnd BitwiseOr BitwiseXor UDiv UMod IAdd ISub");
            index = self.with(opcode, &index, dice.pick(&[1, 1, 2, 3, 4, 7, 8, 15, 16, 24, 31]));
        }
        if dice.one_in(3) {
            index = self.with("IMul", &index, dice.pick(&[2, 3, 4, 5, 16, u32::MAX]));
        }
        if dice.one_in(2) {
            let uniform = want.uniform || dice.one_in(2);
            let offset = self.expression(dice, U32, Want { depth: 0, uniform, ..want });
            index = self.op(dice.word("IAdd IAdd ISub"), U32, format_args!("{index} {offset}"));
        }
        match dice.below(if self.plan.portable { 3 } else { 7 }) {
            0 => self.glsl("UMin", U32, format_args!("{index} %u32_{}", length - 1)),
            1 => self.glsl("SClamp", U32, format_args!("{index} %u32_0 %u32_{}", length - 1)),
            2 => self.with("UMod", &index, length),
            _ => index,
        }
    }

    fn own_index(&mut self, dice: &mut Dice, buffer: &Buffer, want: Want) -> Id {
        let slot = self.below(dice, SLOTS, want);
        self.slot_index(buffer, slot)
    }

    fn slot_index(&mut self, buffer: &Buffer, slot: Id) -> Id {
        let (count, own) = (self.plan.invocations(), self.invocation.clone());
        let (major, stride, minor) = match buffer.sharing {
            Some(Sharing::Strided) => (own, SLOTS, slot),
            Some(Sharing::Reversed) => (slot, count, self.op("ISub", U32, format_args!("%u32_{} {own}", count - 1))),
            Some(Sharing::Scattered) => {
                let mixed = self.with("IMul", &own, 0x9e37_79b1);
                (slot, count.next_power_of_two(), self.with("BitwiseAnd", &mixed, count.next_power_of_two() - 1))
            }
            _ => (slot, count, own),
        };
        let start = self.with("IMul", &major, stride);
        let index = self.op("IAdd", U32, format_args!("{start} {minor}"));
        if buffer.shift == 0 { index } else { self.with("ISub", &index, buffer.shift) }
    }

    fn array_element(&mut self, dice: &mut Dice, want: Want) -> Id {
        let overrun = if !self.plan.portable && dice.one_in(6) { 3 } else { 0 };
        let index = self.below(dice, ARRAY_LENGTH + overrun, want);
        match dice.one_in(3) {
            true => self.op("AccessChain", "Private_u32", format_args!("%private {index}")),
            false => self.op("AccessChain", "Function_u32", format_args!("{} {index}", self.array.clone())),
        }
    }

    fn shared_word(&mut self, dice: &mut Dice, want: Want) -> Id {
        let index = match want.context.phase {
            Phase::Reading if dice.one_in(4) => return "%tally".into(),
            Phase::Reading => self.index(dice, self.plan.workgroup_invocations(), want),
            _ => self.op("Load", U32, "%LocalInvocationIndex"),
        };
        self.op("AccessChain", "Workgroup_u32", format_args!("%shared {index}"))
    }

    pub fn load_shared(&mut self, dice: &mut Dice, want: Want) -> Id {
        let pointer = self.shared_word(dice, want);
        self.op("Load", U32, pointer)
    }

    fn own_word(&mut self, dice: &mut Dice, want: Want) -> Id {
        let index = self.own_index(dice, &self.plan.buffers[1], want);
        self.op("AccessChain", "StorageBuffer_u32", format_args!("%output0 %u32_0 {index}"))
    }

    pub fn store(&mut self, dice: &mut Dice, want: Want) {
        let (plan, shallow) = (self.plan, Want { depth: 1, ..want });
        let pointer = match dice.below(10) {
            8 if plan.images.is_some() => return self.store_texel(dice, want),
            9 if plan.addresses => {
                let index = self.own_index(dice, &plan.buffers[1], shallow);
                let (pointer, value) = (self.addressed_word(OWN, &index), self.expression(dice, U32, want));
                return self.line(format_args!("OpStore {pointer} {value} Aligned 4"));
            }
            0 | 1 if plan.arrays => self.array_element(dice, shallow),
            2 | 3 if want.context.phase == Phase::Writing => self.shared_word(dice, shallow),
            4 => self.own_word(dice, shallow),
            5 => self.cursor.clone().unwrap_or("%sink".into()),
            _ => {
                let buffer = &plan.buffers[dice.below(3) as usize * 2 + 1];
                if dice.one_in(4) {
                    let (first, plain) = (dice.below(2), Want { depth: 0, ..want });
                    return (first..SLOTS)
                        .for_each(|slot| self.store_element(dice, buffer, format!("%u32_{slot}"), plain));
                }
                let slot = self.below(dice, SLOTS, shallow);
                return self.store_element(dice, buffer, slot, want);
            }
        };
        let value = self.expression(dice, U32, want);
        self.line(format_args!("OpStore {pointer} {value}"));
    }

    pub fn move_cursor(&mut self, dice: &mut Dice, want: Want) {
        self.cursor = Some(self.own_word(dice, Want { depth: 1, ..want }));
    }

    fn store_element(&mut self, dice: &mut Dice, buffer: &Buffer, slot: Id, want: Want) {
        let mut parts = Vec::new();
        for depth in [want.depth, 0, 0, 1].into_iter().take(buffer.components as usize) {
            let part = self.expression(dice, buffer.scalar, Want { depth, ..want });
            parts.push(self.without_nan(part, buffer.scalar));
        }
        let value = if parts.len() == 1 {
            parts.concat()
        } else {
            self.op("CompositeConstruct", buffer.element(), parts.join(" "))
        };
        let index = self.slot_index(buffer, slot);
        self.line(format_args!("OpStore %{}[{index}] {value}", buffer.name));
    }

    /// Returns the old value, where that does not depend on the schedule.
    pub fn atomic(&mut self, dice: &mut Dice, want: Want) -> Option<Id> {
        let (value, shallow) = (self.expression(dice, U32, want), Want { depth: 1, ..want });
        match dice.below(5) {
            0 if want.context.phase == Phase::Writing => {
                _ = self.op("AtomicIAdd", U32, format_args!("%tally %u32_2 %u32_0 {value}"))
            }
            1 => {
                let pointer = self.own_word(dice, shallow);
                let name = dice.word("AtomicExchange AtomicISub AtomicSMin AtomicIAdd AtomicXor");
                return Some(self.op(name, U32, format_args!("{pointer} {RELAXED} {value}")));
            }
            2 => {
                let (pointer, guess) = (self.own_word(dice, shallow), self.expression(dice, U32, shallow));
                return Some(self.op(
                    "AtomicCompareExchange",
                    U32,
                    format_args!("{pointer} {RELAXED} %u32_0 {value} {guess}"),
                ));
            }
            _ => {
                let (kind, cell) = (dice.below(COUNTER_ATOMICS.len() as u32), self.below(dice, COUNTERS_EACH, shallow));
                let index = self.with("IAdd", &cell, kind * COUNTERS_EACH);
                let ty = if self.plan.types.contains(&Ty::Int(64)) && dice.one_in(2) { Ty::Int(64) } else { U32 };
                let (name, value) = (COUNTER_ATOMICS[kind as usize], self.convert(dice, value, U32, ty));
                self.op(
                    &format!("Atomic{name}"),
                    ty,
                    format_args!("%counters{}[{index}] {RELAXED} {value}", ty.bits()),
                );
            }
        }
        None
    }
}
