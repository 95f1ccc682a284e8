//! Variables, pointers, loads and stores.

mod access;
mod chains;
mod restricted;
mod variables;

pub use access::{access_operands, pointer};
pub use restricted::operands;
use spirkit_spirv::Op;

use super::{Rules, Topic};
use crate::model::is_untyped_chain;

pub const TOPIC: Topic = Topic { signature: |_| None, rules };

fn rules(op: Op) -> Option<Rules> {
    Some(match op {
        Op::Variable | Op::UntypedVariableKHR => variables::variable,
        Op::Load => access::load,
        Op::Store => access::store,
        Op::CopyMemory | Op::CopyMemorySized => access::copy,
        Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain => {
            chains::access_chain
        }
        op if is_untyped_chain(op) => chains::access_chain,
        Op::RawAccessChainNV => chains::raw_access_chain,
        Op::ArrayLength | Op::UntypedArrayLengthKHR => chains::array_length,
        Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => chains::comparison,
        Op::BufferPointerEXT => chains::buffer_pointer,
        _ => return None,
    })
}
