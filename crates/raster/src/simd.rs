//! The vectors that the rasteriser's own loops use.
//!
//! Such a loop is generic over [`fearless_simd::Simd`], and is entered through `dispatch!`. All that it calls must be
//! `#[inline(always)]`, or it would be compiled without the instruction set.

use std::sync::LazyLock;

use fearless_simd::Level;

/// The CPU's widest, but no wider than `SPIRKIT_TARGET` allows the JIT. Every level gives the same bits.
pub fn level() -> Level {
    static LEVEL: LazyLock<Level> = LazyLock::new(|| {
        let widest = Level::new();
        #[cfg(target_arch = "x86_64")]
        if std::env::var_os("SPIRKIT_TARGET").is_some_and(|target| target == "avx2") {
            return widest.as_avx2().map_or(widest, Level::Avx2);
        }
        widest
    });
    *LEVEL
}

/// The words in one vector.
pub fn lanes() -> u32 {
    #[cfg(target_arch = "x86_64")]
    if level().as_avx2().is_some() {
        return if level().as_avx512().is_some() { 16 } else { 8 };
    }
    4
}
