//! Extended instruction sets.

mod debug_info;
mod glsl;
mod reflection;

use spirkit_spirv::{ExtSet, Glsl, Op};

use super::{Rules, Site, Topic};
use crate::model::is_non_semantic;
use crate::report::Check;

pub const TOPIC: Topic = Topic {
    signature: |_| None,
    rules: |op| matches!(op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR).then_some(extended as Rules),
};

fn extended(s: &Site<'_>) -> Check {
    ensure!(s.op == Op::ExtInst || is_non_semantic(s.inst), "{} is only for non-semantic instructions", s.op);
    let Some((set, number)) = s.inst.ext_inst() else { return Ok(()) };
    let Some(info) = set.instruction(number) else { return Ok(()) };
    let s = &s.extended(info);
    match set {
        ExtSet::Glsl => glsl::check(s, Glsl(number)),
        ExtSet::ShaderDebugInfo | ExtSet::OpenClDebugInfo => debug_info::check(s, set),
        ExtSet::ClspvReflection => reflection::check(s),
        _ => Ok(()),
    }
}
