//! Reflection.

#![no_main]

spirkit_fuzz::target!(properties::reflect, damage::module);
