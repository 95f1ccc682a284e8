//! The global variables that an entry point uses, in any function that it runs.
//!
//! Entry points are taken in batches, a bit each, so that many can share a large call graph cheaply.

use rustc_hash::FxHashMap;
use spirkit_spirv::{Id, Inst, StorageClass as Class, Version};

use crate::model::{Batch, Calls, Context, EntryPoint, is_variable};
use crate::report::Report;
use crate::structure::ids::Uses;

pub fn check(cx: &Context<'_>, calls: &Calls, uses: &Uses, report: &mut Report<'_>) {
    for entries in cx.entry_points.chunks(Batch::BITS as usize) {
        let mut checker = Checker::new(entries);
        for (function, runners) in calls.run_by(cx, entries) {
            for &(id, user) in uses.of(function) {
                let Some(variable) = cx.module.def(id).filter(|def| is_variable(def.op()) && !report.is_tainted(*def))
                else {
                    continue;
                };
                let class = variable.value(0);
                if cx.version >= Version::V1_4 || matches!(class, Class::Input | Class::Output) {
                    checker.is_listed(id, variable, cx.module.inst(user), runners, report);
                }
                if cx.vulkan && class == Class::PushConstant {
                    checker.is_only_push_constant(id, variable, runners, report);
                }
            }
        }
    }
}

/// What is known so far of a batch. Each set holds the entry points of which something is true.
struct Checker<'a> {
    entries: &'a [EntryPoint<'a>],
    lists: FxHashMap<Id, Batch>,
    /// An entry point gets one error for each class.
    omits: FxHashMap<Class, Batch>,
    uses_push_constant: FxHashMap<Id, Batch>,
    uses_any_push_constant: Batch,
}

impl<'a> Checker<'a> {
    fn new(entries: &'a [EntryPoint<'a>]) -> Self {
        let mut lists = FxHashMap::default();
        for (entry, bit) in entries.iter().zip(0..) {
            entry.interface().for_each(|id| *lists.entry(id).or_default() |= 1 << bit);
        }
        let (omits, uses_push_constant) = Default::default();
        Self { entries, lists, omits, uses_push_constant, uses_any_push_constant: 0 }
    }

    fn is_listed(&mut self, id: Id, variable: Inst<'_>, user: Inst<'_>, runners: Batch, report: &mut Report<'_>) {
        let (class, omitting) = (variable.value(0), runners & !self.lists.get(&id).unwrap_or(&0));
        let newly_omitting = add(self.omits.entry(class).or_default(), omitting);
        for entry in self.members(newly_omitting) {
            let fault = fault!("the entry point uses a variable in {class} that its interface does not list";
                see(variable, "this variable"), see(user, "is used here"), help("add it to the OpEntryPoint"));
            report.add(entry.inst, Err(fault));
        }
    }

    fn is_only_push_constant(&mut self, id: Id, variable: Inst<'_>, runners: Batch, report: &mut Report<'_>) {
        let new_users = add(self.uses_push_constant.entry(id).or_default(), runners);
        let without_another = add(&mut self.uses_any_push_constant, new_users);
        for entry in self.members(new_users & !without_another) {
            let fault = fault!("the entry point uses more than one PushConstant variable";
                vuid("OpEntryPoint-06674"), see(variable, "the second"));
            report.blame(entry.inst, Err(fault));
        }
    }

    fn members(&self, batch: Batch) -> impl Iterator<Item = &EntryPoint<'a>> {
        let count = (Batch::BITS - batch.leading_zeros()) as usize;
        (0..count).filter(move |bit| batch >> bit & 1 == 1).map(|bit| &self.entries[bit])
    }
}

/// Adds to a set, and returns those that were not in it.
fn add(set: &mut Batch, more: Batch) -> Batch {
    more & !std::mem::replace(set, *set | more)
}
