//! Targets, values and data files.

#![no_main]

spirkit_fuzz::target!(properties::values, damage::text);
