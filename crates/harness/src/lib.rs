//! The inputs and results of a shader, by name and type.
//!
//! Internal to `spirkit`, with no stable interface.
//!
//! An [`Interface`] knows the resources of some entry points. A [`Setup`] fills them with values, generates the rest and
//! gives a [`Plan`]: a job for any device, and the means to show, save and compare what a run of it leaves behind.

mod array;
mod formats;
mod interface;
mod results;
mod setup;

pub use array::{HostArray, Item};
pub use interface::{Interface, specialize};
pub use results::{Comparison, Difference, GeneratedValue, Plan, Results};
pub use setup::{EdgeCase, Expectation, Groups, Mismatch, Missing, Setup};
