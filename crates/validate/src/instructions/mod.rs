//! The rules of each instruction, taken alone.
//!
//! Most of what an instruction demands of its types is a row in a topic's `signature` table. The topic's `check` has
//! the rules that no row can state, and may assume that the row holds.

mod arithmetic;
mod atomics;
mod composites;
mod constants;
mod conversion;
mod cooperative;
mod extended;
mod functions;
mod graphics;
mod groups;
mod image;
mod kernels;
mod memory;
mod ray_tracing;
mod signature;
mod site;
mod synchronization;
mod tensors;
mod types;

use spirkit_spirv::{Class, Op};

use crate::model::{Context, Reach, is_annotation, is_constant};
use crate::report::{Check, Report};
use signature::Signature;
use site::Site;

/// The instructions of one subject.
struct Topic {
    signature: fn(Op) -> Option<Signature>,
    /// The further rules of an opcode.
    rules: fn(Op) -> Option<Rules>,
}

type Rules = fn(&Site<'_>) -> Check;

const TOPICS: &[Topic] = &[
    arithmetic::TOPIC,
    atomics::TOPIC,
    composites::TOPIC,
    constants::TOPIC,
    conversion::TOPIC,
    cooperative::TOPIC,
    extended::TOPIC,
    functions::TOPIC,
    graphics::TOPIC,
    groups::TOPIC,
    image::TOPIC,
    kernels::TOPIC,
    memory::TOPIC,
    ray_tracing::TOPIC,
    synchronization::TOPIC,
    tensors::TOPIC,
    types::TOPIC,
];

/// All that the topics say of one opcode.
#[derive(Clone, Copy)]
struct Plan {
    signature: Option<Signature>,
    rules: Option<Rules>,
    needs_ieee_floats: bool,
}

impl Plan {
    fn of(op: Op) -> Self {
        Self {
            signature: TOPICS.iter().find_map(|topic| (topic.signature)(op)),
            rules: TOPICS.iter().find_map(|topic| (topic.rules)(op)),
            needs_ieee_floats: arithmetic::needs_ieee_floats(op),
        }
    }

    #[inline]
    fn run(&self, site: &Site<'_>) -> Check {
        if let Some(signature) = &self.signature {
            signature.check(site)?;
        }
        if self.needs_ieee_floats {
            arithmetic::has_ieee_floats(site)?;
        }
        self.rules.map_or(Ok(()), |rules| rules(site))
    }
}

pub fn check(cx: &Context<'_>, report: &mut Report<'_>) {
    let mut plans: Vec<Option<Plan>> = Vec::new();
    let mut declared = types::Declared::default();
    cx.for_each_inst(|inst, function| {
        let (op, index) = (inst.op(), usize::from(inst.op().0));
        if is_annotation(op) || op.class() == Class::ModeSetting {
            return;
        }
        if plans.len() <= index {
            plans.resize(index + 1, None);
        }
        let Some(site) = Site::new(cx, inst, function, function.map_or(Reach::default(), |it| cx.reach[it])) else {
            return;
        };
        let plan = plans[index].get_or_insert_with(|| Plan::of(op));
        report.blame(inst, plan.run(&site).and_then(|()| memory::operands(&site)));
        if function.is_none() {
            report.blame(inst, declared.add(&site));
            if op.is_type() || is_constant(op) {
                report.inherit_taint(inst);
            }
        }
    });
}
