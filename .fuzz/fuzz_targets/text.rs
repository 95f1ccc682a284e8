//! The readers of listings, arrays of words and pasted text.

#![no_main]

spirkit_fuzz::target!(properties::text, damage::text);
