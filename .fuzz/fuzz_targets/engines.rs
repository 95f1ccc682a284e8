//! Lifting, generated inputs, both engines and the checker.

#![no_main]

spirkit_fuzz::target!(properties::engines, damage::module);
