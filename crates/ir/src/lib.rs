//! The shader IR: structured, typed SSA lifted from SPIR-V.
