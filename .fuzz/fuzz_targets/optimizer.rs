//! The optimiser, and the way back from the IR to SPIR-V.

#![no_main]

spirkit_fuzz::target!(properties::optimizer, damage::module);
