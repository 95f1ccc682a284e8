//! The binary reader, and both ways of writing a module as text.

#![no_main]

spirkit_fuzz::target!(properties::binary, damage::module);
