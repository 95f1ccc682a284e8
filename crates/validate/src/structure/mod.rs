//! The form of a module: its header, sections and ids, and what it must declare before it uses something.

pub mod availability;
pub mod header;
pub mod ids;
pub mod sections;
