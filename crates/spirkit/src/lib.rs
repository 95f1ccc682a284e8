//! Reads, validates, translates, runs and checks SPIR-V shaders.
