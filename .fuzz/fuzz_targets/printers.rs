//! Translation to each language.

#![no_main]

spirkit_fuzz::target!(properties::printers, damage::module);
