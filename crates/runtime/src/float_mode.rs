//! The thread's floating-point mode, which a host program may have changed.

/// While it lives, the thread rounds to nearest even, keeps denormals and traps on nothing.
pub struct StandardFloatMode(register::Bits);

impl StandardFloatMode {
    pub fn enter() -> Self {
        Self(register::replace(register::STANDARD))
    }
}

impl Drop for StandardFloatMode {
    fn drop(&mut self) {
        register::replace(self.0);
    }
}

#[cfg(target_arch = "x86_64")]
mod register {
    pub type Bits = u32;
    pub const STANDARD: Bits = 0x1f80;

    pub fn replace(new: Bits) -> Bits {
        let mut old = 0;
        // SAFETY: it sets the mode that Rust assumes, or the one that the thread came with.
        unsafe { std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &new, options(nostack)) };
        old
    }
}

#[cfg(target_arch = "aarch64")]
mod register {
    pub type Bits = u64;
    pub const STANDARD: Bits = 0;

    pub fn replace(new: Bits) -> Bits {
        let old;
        // SAFETY: it sets the mode that Rust assumes, or the one that the thread came with.
        unsafe { std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) new, options(nostack)) };
        old
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub type Bits = ();
    pub const STANDARD: Bits = ();

    pub fn replace((): Bits) {}
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn keeps_denormals_and_restores_the_hosts_mode() {
        const FLUSHING: u32 = register::STANDARD | 0x8040;
        let outer = register::replace(FLUSHING);
        let half = {
            let _mode = StandardFloatMode::enter();
            black_box(black_box(f32::MIN_POSITIVE) / 2.0).to_bits()
        };
        assert_eq!((half, register::replace(outer)), (0x40_0000, FLUSHING));
    }
}
