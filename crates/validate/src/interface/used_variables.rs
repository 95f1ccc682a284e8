//! The global variables that an entry point uses, in any function that it runs.
//!
//! Uses spread up the call graph as bits, a batch of variables at a time, so entry points share the work.

use std::collections::{BTreeMap, VecDeque};

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_spirv::{Capability, Id, Inst, StorageClass as Class, Version};

use crate::model::{Context, is_variable};
use crate::report::Report;
use crate::structure::ids::Uses;

/// A bit for each variable of a batch.
type Bits = u128;

/// A variable, and the functions that name it.
type Named = (Id, Vec<usize>);

struct Checker<'a> {
    cx: &'a Context<'a>,
    uses: &'a Uses,
    /// By function.
    callers: Vec<Vec<usize>>,
    /// By variable: the entry points that list it.
    listers: FxHashMap<Id, Vec<usize>>,
}

pub fn check(cx: &Context<'_>, uses: &Uses, report: &mut Report<'_>) {
    let mut checker =
        Checker { cx, uses, callers: vec![Vec::new(); cx.functions.len()], listers: FxHashMap::default() };
    let mut classes: BTreeMap<Class, BTreeMap<Id, Vec<usize>>> = BTreeMap::new();
    for function in 0..cx.functions.len() {
        cx.callees(function).for_each(|(_, callee)| checker.callers[callee].push(function));
        for &(id, _) in uses.of(function) {
            if let Some(variable) = cx.module.def(id).filter(|def| is_variable(def.op()) && !report.is_tainted(*def)) {
                classes.entry(variable.value(0)).or_default().entry(id).or_default().push(function);
            }
        }
    }
    for (number, entry) in cx.entry_points.iter().enumerate() {
        entry.interface().for_each(|id| checker.listers.entry(id).or_default().push(number));
    }
    for (class, variables) in classes {
        let variables = Vec::from_iter(variables);
        if cx.version >= Version::V1_4 || matches!(class, Class::Input | Class::Output) {
            checker.are_listed(class, &variables, report);
        }
        if cx.vulkan && class == Class::PushConstant && !cx.has(Capability::PushConstantBanksNV) {
            checker.have_one_push_constant(&variables, report);
        }
    }
}

impl<'a> Checker<'a> {
    /// An entry point gets one error for each class.
    fn are_listed(&self, class: Class, variables: &[Named], report: &mut Report<'_>) {
        let (cx, mut blamed) = (self.cx, FxHashSet::default());
        for batch in variables.chunks(Bits::BITS as usize) {
            let (used, mut listed) = (self.used_by_functions(batch), vec![Bits::MIN; cx.entry_points.len()]);
            for (bit, (id, _)) in batch.iter().enumerate() {
                self.listers.get(id).into_iter().flatten().for_each(|&entry| listed[entry] |= 1 << bit);
            }
            for (entry, listed) in cx.entry_points.iter().zip(listed) {
                let Some(function) = entry.function else { continue };
                let bit = (used[function] & !listed).trailing_zeros() as usize;
                let Some(&(id, _)) = batch.get(bit) else { continue };
                if !blamed.insert(entry.inst.index()) {
                    continue;
                }
                let user = self.first_use(function, id, |callee| used[callee] >> bit & 1 == 1);
                let fault = fault!("the entry point uses a variable in {class} that its interface does not list";
                    see(cx.module.def(id), "this variable"), see(user, "is used here"),
                    help("add it to the OpEntryPoint"));
                report.add(entry.inst, Err(fault));
            }
        }
    }

    fn have_one_push_constant(&self, variables: &[Named], report: &mut Report<'_>) {
        let (cx, mut counts) = (self.cx, vec![0; self.cx.entry_points.len()]);
        for batch in variables.chunks(Bits::BITS as usize) {
            let used = self.used_by_functions(batch);
            for (entry, count) in cx.entry_points.iter().zip(&mut counts).filter(|(_, count)| **count < 2) {
                let used = entry.function.map_or(0, |function| used[function]);
                *count += used.count_ones();
                if *count >= 2 {
                    let fault = fault!("the entry point uses more than one PushConstant variable";
                        vuid("OpEntryPoint-06674"), see(cx.module.def(batch[used.ilog2() as usize].0), "one too many"));
                    report.blame(entry.inst, Err(fault));
                }
            }
        }
    }

    /// For each function, the variables of a batch that it or anything that it runs names.
    fn used_by_functions(&self, batch: &[Named]) -> Vec<Bits> {
        let (mut used, mut is_pending) = (vec![0; self.callers.len()], vec![false; self.callers.len()]);
        let mut pending = VecDeque::new();
        for (bit, (_, functions)) in batch.iter().enumerate() {
            for &function in functions {
                used[function] |= 1 << bit;
                if !std::mem::replace(&mut is_pending[function], true) {
                    pending.push_back(function);
                }
            }
        }
        while let Some(function) = pending.pop_front() {
            is_pending[function] = false;
            for &caller in &self.callers[function] {
                if used[function] & !used[caller] != 0 {
                    used[caller] |= used[function];
                    if !std::mem::replace(&mut is_pending[caller], true) {
                        pending.push_back(caller);
                    }
                }
            }
        }
        used
    }

    /// Follows the calls that lead to a use of `id`. It only explains an error, so a long way is given up on.
    fn first_use(&self, mut function: usize, id: Id, leads_there: impl Fn(usize) -> bool) -> Option<Inst<'a>> {
        for _ in 0..64 {
            if let Some(&(_, user)) = self.uses.of(function).iter().find(|&&(used, _)| used == id) {
                return Some(self.cx.module.inst(user));
            }
            function = self.cx.callees(function).map(|(_, callee)| callee).find(|&callee| leads_there(callee))?;
        }
        None
    }
}
