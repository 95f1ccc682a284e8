//! Lets safe code use the widest vectors that the CPU has.

/// Calls `work`, which is compiled for AVX2 as well if it and what it calls are `#[inline(always)]`.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        #[target_feature(enable = "avx2,fma")]
        fn wide<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: the CPU has both features.
        return unsafe { wide(work) };
    }
    work()
}
