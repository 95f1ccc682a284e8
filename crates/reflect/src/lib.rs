//! The interface of a SPIR-V module.
