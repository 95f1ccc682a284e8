//! SPIR-V assembly and glslang listings, read and written.
