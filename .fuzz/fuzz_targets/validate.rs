//! The validator, and the reports of its errors.

#![no_main]

spirkit_fuzz::target!(properties::validate, damage::module);
