//! What is settled about a program before any of it is written.

use std::fmt;

use super::dice::Dice;
use super::images::Images;
use super::polling::Channel;

#[derive(Clone, Copy, PartialEq)]
pub enum Ty {
    Bool,
    Int(u32),
    Float(u32),
}

pub const U32: Ty = Ty::Int(32);
pub const F32: Ty = Ty::Float(32);

impl Ty {
    pub fn bits(self) -> u32 {
        let (Ty::Int(bits) | Ty::Float(bits)) = self else { return 1 };
        bits
    }
}

/// Its name in shorthand.
impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Ty::Bool => write!(f, "bool"),
            Ty::Int(bits) => write!(f, "u{bits}"),
            Ty::Float(bits) => write!(f, "f{bits}"),
        }
    }
}

/// How the invocations share out an output buffer. Each has [`SLOTS`] elements that no other touches.
#[derive(Clone, Copy)]
pub enum Sharing {
    Contiguous,
    Strided,
    Reversed,
    Scattered,
}

pub const SLOTS: u32 = 4;

#[derive(Clone)]
pub struct Buffer {
    pub name: String,
    pub scalar: Ty,
    pub components: u32,
    pub length: u32,
    /// `None` for an input.
    pub sharing: Option<Sharing>,
    /// Subtracted from each index, to put the first few out of bounds.
    pub shift: u32,
}

impl Buffer {
    pub fn element(&self) -> String {
        if self.components == 1 { self.scalar.to_string() } else { format!("v{}{}", self.components, self.scalar) }
    }
}

/// Each feature is on in only some programs, since the JIT compiles a kernel differently when one is absent.
#[derive(Clone)]
pub struct Plan {
    pub seed: u64,
    /// Whether it keeps to what Vulkan defines exactly, so that another driver must agree.
    pub portable: bool,
    pub size: [u32; 3],
    pub groups: [u32; 3],
    pub subgroup_size: u32,
    pub types: Vec<Ty>,
    pub buffers: Vec<Buffer>,
    pub barriers: bool,
    pub subgroups: bool,
    pub atomics: bool,
    pub arrays: bool,
    pub addresses: bool,
    pub images: Option<Images>,
    pub depth: u32,
    /// Whether it has the accesses of [`addresses`](super::addresses).
    pub wild: bool,
    pub polling: Option<Channel>,
}

impl Plan {
    pub fn new(seed: u64, portable: bool) -> Self {
        let dice = &mut Dice::new(seed);
        let size = match dice.below(4) {
            0 => [dice.pick(&[8, 16, 32, 64, 128]), 1, 1],
            1 => [1 + dice.below(70), 1, 1],
            2 => [dice.pick(&[2, 3, 4, 8, 9, 16]), 1 + dice.below(8), 1],
            _ => [1 + dice.below(8), 1 + dice.below(4), 1 + dice.below(3)],
        };
        let groups = [1 + dice.below(5), dice.pick(&[1, 1, 2, 3]), dice.pick(&[1, 1, 1, 2])];
        let mut types = vec![Ty::Bool, U32, U32];
        for ty in [Ty::Int(8), Ty::Int(16), Ty::Int(64), F32, F32, Ty::Float(16), Ty::Float(64)] {
            if dice.one_in(3) && !(portable && matches!(ty, Ty::Float(_))) {
                types.push(ty);
            }
        }
        let [barriers, subgroups, atomics, arrays, addresses] = [3, 3, 3, 2, 4].map(|odds| dice.one_in(odds));
        let subgroup_size = if portable { 8 } else { dice.pick(&[4, 8, 8, 16, 32, 64]) };
        let (subgroups, depth) = (subgroups && !portable, 1 + dice.below(4));
        let buffers = Vec::new();
        let mut plan = Self {
            seed,
            portable,
            size,
            groups,
            subgroup_size,
            types,
            buffers,
            barriers,
            subgroups,
            atomics,
            arrays,
            addresses,
            images: dice.one_in(3).then(|| Images::new(dice, portable)),
            depth,
            wild: false,
            polling: None,
        };
        plan.buffers = (0..6).map(|index| plan.buffer(dice, index)).collect();
        if !portable {
            plan.wild = dice.one_in(2);
            plan.polling = dice.one_in(8).then(|| Channel::new(dice));
        }
        plan
    }

    pub fn workgroup_invocations(&self) -> u32 {
        self.size.iter().product()
    }

    pub fn invocations(&self) -> u32 {
        self.workgroup_invocations() * self.groups.iter().product::<u32>()
    }

    /// The first two are a plain input and a plain output of words.
    fn buffer(&self, dice: &mut Dice, index: u32) -> Buffer {
        let (scalar, components) = match dice.pick(&self.types) {
            _ if index < 2 => (U32, 1),
            Ty::Bool => (U32, 1),
            scalar => (scalar, dice.pick(&[1, 1, 2, 3, 4])),
        };
        let sharings =
            [Sharing::Contiguous, Sharing::Contiguous, Sharing::Strided, Sharing::Reversed, Sharing::Scattered];
        let sharing = (index % 2 == 1).then(|| dice.pick(&sharings));
        let needed = match sharing {
            None => self.invocations() * dice.pick(&[1, 1, 2, 5]) + dice.below(9),
            Some(Sharing::Scattered) => self.invocations().next_power_of_two() * SLOTS,
            Some(_) => self.invocations() * SLOTS,
        };
        let mut overrun = || if self.portable || !dice.one_in(3) { 0 } else { dice.below(needed.min(12)) };
        let name = format!("{}{}", if sharing.is_some() { "output" } else { "input" }, index / 2);
        Buffer { name, scalar, components, length: needed - overrun(), sharing, shift: overrun() }
    }
}
