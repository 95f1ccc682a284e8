//! The assembler.

#![no_main]

spirkit_fuzz::target!(properties::assembly, damage::text);
