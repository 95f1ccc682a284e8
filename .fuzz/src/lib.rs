//! What must hold of any input, and the ways in which inputs are damaged to try it.
//!
//! The fuzzer calls these from `fuzz_targets`. The library's tests include this file, and call them with fixed seeds.

pub mod damage;
pub mod properties;

/// A libFuzzer target that checks a property, and mixes one kind of damage with libFuzzer's own changes to bytes.
#[macro_export]
macro_rules! target {
    (properties::$property:ident, damage::$damage:ident) => {
        libfuzzer_sys::fuzz_target!(|input: &[u8]| {
            $crate::properties::$property(input);
        });

        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
            let mut dice = $crate::damage::Dice::new(seed.into());
            match $crate::damage::$damage(&data[..size], &mut dice).filter(|damaged| damaged.len() <= most) {
                Some(damaged) => {
                    data[..damaged.len()].copy_from_slice(&damaged);
                    damaged.len()
                }
                None => libfuzzer_sys::fuzzer_mutate(data, size, most),
            }
        });
    };
}
