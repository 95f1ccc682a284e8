//! The rasteriser, on both engines. An input is only a run of choices, so libFuzzer's own changes suit it.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    spirkit_fuzz::properties::draws(input);
});
