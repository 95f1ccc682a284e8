//! Pipes and asynchronous copies, which only OpenCL kernels have.

use spirkit_spirv::{AccessQualifier, Class, Op, StorageClass};

use super::signature::Rule::{self, *};
use super::signature::{Signature, signature};
use super::{Rules, Site, Topic};
use crate::model::*;
use crate::report::Check;

pub const TOPIC: Topic = Topic { signature, rules };

#[rustfmt::skip]
fn signature(op: Op) -> Option<Signature> {
    const WORD: Rule = Is(I32);
    const PIPE: Rule = Type(Op::TypePipe);
    const RESERVATION: Rule = Type(Op::TypeReserveId);
    const EVENT: Rule = Type(Op::TypeEvent);
    Some(match op {
        Op::ReadPipe | Op::WritePipe => signature!(WORD; PIPE, Any, WORD, WORD),
        Op::ReservedReadPipe | Op::ReservedWritePipe => signature!(WORD; PIPE, RESERVATION, WORD, Any, WORD, WORD),
        Op::ReserveReadPipePackets | Op::ReserveWritePipePackets => signature!(RESERVATION; PIPE, WORD, WORD, WORD),
        Op::GroupReserveReadPipePackets | Op::GroupReserveWritePipePackets =>
            signature!(RESERVATION; WORD, PIPE, WORD, WORD, WORD),
        Op::CommitReadPipe | Op::CommitWritePipe => signature!(Any; PIPE, RESERVATION, WORD, WORD),
        Op::GroupCommitReadPipe | Op::GroupCommitWritePipe => signature!(Any; WORD, PIPE, RESERVATION, WORD, WORD),
        Op::GetNumPipePackets | Op::GetMaxPipePackets => signature!(WORD; PIPE, WORD, WORD),
        Op::IsValidReserveId => signature!(Is(BOOL); RESERVATION),
        Op::GroupAsyncCopy => signature!(EVENT; WORD, Any, Any, Is(INT), Is(INT), EVENT),
        Op::GroupWaitEvents => signature!(Any; WORD, WORD),
        _ => return None,
    })
}

fn rules(op: Op) -> Option<Rules> {
    Some(match op {
        Op::GroupAsyncCopy => async_copy,
        Op::GroupWaitEvents => |s| s.expect(2, s.ty(2).pointee().op == Op::TypeEvent, "a pointer to events"),
        op if op.class() == Class::Pipe => pipe_access,
        _ => return None,
    })
}

fn async_copy(s: &Site<'_>) -> Check {
    let (target, source) = (s.ty(1), s.ty(2));
    let (local, global) = (Some(StorageClass::Workgroup), Some(StorageClass::CrossWorkgroup));
    s.expect(1, [local, global].contains(&target.storage), "a pointer into Workgroup or CrossWorkgroup")?;
    s.expect(
        2,
        source.storage == if target.storage == local { global } else { local },
        "a pointer into the other of Workgroup and CrossWorkgroup",
    )?;
    s.demand(2, source.pointee() == target.pointee(), "point to the same type as Destination")
}

fn pipe_access(s: &Site<'_>) -> Check {
    let needed = match s.name() {
        name if name.contains("Read") => AccessQualifier::ReadOnly,
        name if name.contains("Write") => AccessQualifier::WriteOnly,
        _ => return Ok(()),
    };
    let pipe = usize::from(s.name().starts_with("OpGroup"));
    s.demand(pipe, s.ty(pipe).operand(0).0 == needed.0, format_args!("be {needed}"))
}
