//! The short constructors and the macros in which the generated tables are written.

use super::*;

pub const V1_0: Option<Version> = Some(Version::V1_0);
pub const V1_1: Option<Version> = Some(Version::V1_1);
pub const V1_2: Option<Version> = Some(Version::V1_2);
pub const V1_3: Option<Version> = Some(Version::V1_3);
pub const V1_4: Option<Version> = Some(Version::V1_4);
pub const V1_5: Option<Version> = Some(Version::V1_5);
pub const V1_6: Option<Version> = Some(Version::V1_6);

type Name = &'static str;
type List<T> = &'static [T];

/// Some neighbouring items of a pool.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    start: u32,
    len: u16,
}

pub const NONE: Stretch = at(0, 0);

pub const fn at(start: u32, len: u16) -> Stretch {
    Stretch { start, len }
}

impl Stretch {
    #[inline]
    fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + usize::from(self.len)
    }

    #[inline]
    pub(super) fn of<T>(self, pool: List<T>) -> List<T> {
        &pool[self.range()]
    }

    #[inline]
    pub(super) fn text(self) -> Name {
        &TEXT[self.range()]
    }

    pub(super) fn names(self) -> impl Iterator<Item = Name> + Clone {
        self.of(&NAMES).iter().map(|name| name.text())
    }
}

pub struct KindInfo {
    pub kind: OperandKind,
    pub name: Name,
    pub category: Category,
    pub enumerants: List<Enumerant>,
}

pub struct SetInfo {
    pub set: ExtSet,
    pub import: Name,
    pub instructions: List<InstructionInfo>,
}

pub const fn one(kind: OperandKind, name: Stretch) -> OperandSpec {
    OperandSpec { kind, quantifier: Quantifier::One, name }
}

pub const fn opt(kind: OperandKind, name: Stretch) -> OperandSpec {
    OperandSpec { kind, quantifier: Quantifier::Optional, name }
}

pub const fn any(kind: OperandKind, name: Stretch) -> OperandSpec {
    OperandSpec { kind, quantifier: Quantifier::Any, name }
}

pub const fn needs(
    version: Option<Version>,
    last_version: Option<Version>,
    capabilities: Stretch,
    extensions: Stretch,
) -> Availability {
    Availability { version, last_version, capabilities, extensions }
}

pub const fn kind(kind: OperandKind, name: Name, category: Category, enumerants: List<Enumerant>) -> KindInfo {
    KindInfo { kind, name, category, enumerants }
}

pub const fn set(set: ExtSet, import: Name, instructions: List<InstructionInfo>) -> SetInfo {
    SetInfo { set, import, instructions }
}

pub const fn en(
    name: Stretch,
    value: u32,
    aliases: Stretch,
    parameters: Stretch,
    availability: Availability,
) -> Enumerant {
    Enumerant { name, value, aliases, parameters, availability }
}

pub const fn op(
    name: Stretch,
    opcode: u32,
    aliases: Stretch,
    class: Class,
    operands: Stretch,
    availability: Availability,
) -> InstructionInfo {
    InstructionInfo { name, opcode, aliases, class, operands, availability }
}

/// A word that keeps unknown values, and whose `Debug` is its `Display`.
macro_rules! newtype {
    ($name:ident, $doc:expr) => {
        #[doc = $doc]
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}

macro_rules! value_enum {
    ($name:ident) => {
        newtype!($name, concat!("A value of the operand kind `", stringify!($name), "`."));

        impl Enumeration for $name {
            const KIND: OperandKind = OperandKind::$name;

            #[inline]
            fn from_word(word: u32) -> Self {
                Self(word)
            }
        }

        impl $name {
            /// What the grammar says of this value, or of this single bit.
            pub fn info(self) -> Option<&'static Enumerant> {
                OperandKind::$name.enumerant(self.0)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(&OperandKind::$name.describe(self.0))
            }
        }
    };
}

macro_rules! bit_enum {
    ($name:ident) => {
        value_enum!($name);

        impl $name {
            /// Whether every bit of `other` is set.
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }

            /// Whether any bit of `other` is set.
            pub const fn intersects(self, other: Self) -> bool {
                self.0 & other.0 != 0
            }

            /// The bits that are set, lowest first: the order of their parameters.
            pub fn bits(self) -> impl Iterator<Item = Self> {
                bits(self.0).map(Self)
            }
        }

        impl std::ops::BitOr for $name {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }
    };
}

macro_rules! extended_enum {
    ($name:ident) => {
        newtype!($name, concat!("An instruction of the set [`ExtSet::", stringify!($name), "`]."));

        impl $name {
            /// What the grammar says of this instruction.
            pub fn info(self) -> Option<&'static InstructionInfo> {
                ExtSet::$name.instruction(self.0)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self.info() {
                    Some(info) => f.pad(info.name()),
                    None => self.0.fmt(f),
                }
            }
        }
    };
}

pub(super) use {bit_enum, extended_enum, newtype, value_enum};
