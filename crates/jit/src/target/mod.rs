//! The instruction sets. Each folder describes its machines, and encodes the lane IR as the allocator hands it over.
//!
//! All of them are compiled on every host, since they only write bytes.

mod arm;
mod x86;

use std::fmt;
use std::sync::LazyLock;

use crate::lanes::{Function, Machine};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionSet {
    Avx512,
    Avx2,
    Neon,
}

pub struct MachineCode {
    /// The instructions, then the constants. They start with a function `fn(*mut Header) -> u32`.
    pub bytes: Vec<u8>,
    pub instruction_bytes: usize,
    /// Where each gang but the first starts.
    pub gang_entry: usize,
    pub frame_bytes: u32,
}

impl InstructionSet {
    /// Of those that one CPU can have, the faster comes first.
    pub const ALL: [Self; 3] = [Self::Avx512, Self::Avx2, Self::Neon];

    /// Whether this CPU runs it.
    pub fn is_available(self) -> bool {
        match self {
            Self::Avx512 => x86::has_avx512(),
            Self::Avx2 => x86::has_avx2(),
            Self::Neon => arm::is_available(),
        }
    }

    /// The one that `SPIRKIT_TARGET` names, or else the fastest that this CPU has. The error says why there is none.
    pub fn chosen() -> Result<Self, &'static str> {
        static CHOSEN: LazyLock<Result<InstructionSet, String>> = LazyLock::new(|| {
            InstructionSet::choose(&std::env::var_os("SPIRKIT_TARGET").unwrap_or_default().to_string_lossy())
        });
        CHOSEN.as_ref().copied().map_err(String::as_str)
    }

    fn choose(name: &str) -> Result<Self, String> {
        let available: Vec<Self> = Self::ALL.into_iter().filter(|set| set.is_available()).collect();
        if available.is_empty() {
            return Err("the JIT needs x86-64 with AVX2, FMA, F16C and BMI2, or AArch64 with NEON and LSE".into());
        }
        available.iter().copied().find(|set| name.is_empty() || set.to_string() == name).ok_or_else(|| {
            let names: Vec<String> = available.iter().map(|set| format!("`{set}`")).collect();
            format!("SPIRKIT_TARGET is `{}`, but this CPU has only {}", name.escape_debug(), names.join(" and "))
        })
    }

    /// One for each width of vector that it has, the widest first.
    pub(crate) fn machines(self) -> &'static [Machine] {
        match self {
            Self::Avx512 => &x86::AVX512,
            Self::Avx2 => &x86::AVX2,
            Self::Neon => &arm::NEON,
        }
    }

    /// `None` if it is too long for its branches.
    pub(crate) fn generate(self, function: &Function) -> Option<MachineCode> {
        match self {
            Self::Avx512 | Self::Avx2 => Some(x86::generate(function)),
            Self::Neon => arm::generate(function),
        }
    }

    pub(crate) fn disassemble(self, code: &MachineCode) -> String {
        let instructions = &code.bytes[..code.instruction_bytes];
        match self {
            Self::Avx512 | Self::Avx2 => x86::disassemble(instructions),
            Self::Neon => arm::disassemble(instructions),
        }
    }
}

impl fmt::Display for InstructionSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Avx512 => "avx512",
            Self::Avx2 => "avx2",
            Self::Neon => "neon",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_cpu_has_can_be_chosen() {
        for set in InstructionSet::ALL {
            assert_eq!(InstructionSet::choose(&set.to_string()).ok(), set.is_available().then_some(set));
        }
        assert_eq!(InstructionSet::choose("").ok(), InstructionSet::ALL.into_iter().find(|set| set.is_available()));
        assert!(InstructionSet::choose("mmx").is_err());
    }
}
