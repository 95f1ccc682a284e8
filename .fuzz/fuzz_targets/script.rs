//! AmberScript and VkScript.

#![no_main]

spirkit_fuzz::target!(properties::script, damage::text);
