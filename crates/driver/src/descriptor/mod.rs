//! Descriptors: the sets that hold them, the pools that own those, and the ways to write them.

pub mod pool;
pub mod set;
pub mod update;
