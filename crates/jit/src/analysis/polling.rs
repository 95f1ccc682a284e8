//! Finds the loops that may wait for another invocation, and so must let the other gangs run.
//!
//! Such a loop has a *source*, a read that may see another invocation's write, and a branch that depends on one. The
//! dependence may pass through memory, as in `do { seen[i] = atomicOr(flag, 0); } while (seen[i] == 0);`.
//!
//! Atomics and volatile loads are sources. So are plain loads in a loop with a memory barrier, unless the loop also
//! waits at a control barrier, where the other gangs run anyway.

use rustc_hash::FxHashMap;
use spirkit_ir::Scope;

use super::users::Users;
use crate::kernel::{Block, Kernel, Loop, Op, Region, Stability, Stmt, Value};

/// A loop of at most this many trips ends whether or not anyone else runs.
const SHORT_LOOP: u32 = 64;

#[derive(Default)]
pub struct Polling {
    is_source: Vec<bool>,
    /// Whether each value may depend on a source.
    is_tainted: Vec<bool>,
    pub anywhere: bool,
}

impl Polling {
    pub fn of(kernel: &Kernel) -> Self {
        let mut sources = Vec::new();
        find_sources(kernel, &kernel.body, false, &mut sources);
        if sources.is_empty() {
            return Self::default();
        }
        let mut is_source = vec![false; kernel.nodes.len()];
        sources.iter().for_each(|source| is_source[source.index()] = true);
        let mut polling = Self { is_source, is_tainted: spread(kernel, sources), anywhere: true };
        let mut anywhere = false;
        kernel.body.walk(&mut |block| anywhere |= block.as_loop().is_some_and(|looped| polling.polls(kernel, looped)));
        polling.anywhere = anywhere;
        polling
    }

    pub fn polls(&self, kernel: &Kernel, looped: &Loop) -> bool {
        if !self.anywhere {
            return false;
        }
        let is_tainted_branch = |stmt: &Stmt| matches!(stmt, Stmt::When(test, _) if self.is_tainted[test.index()]);
        let (mut reads, mut branches) = (false, false);
        looped.body.walk(&mut |block| {
            reads |= block.insts().any(|value| self.is_source[value.index()]);
            branches |= block.stmts.iter().any(is_tainted_branch);
        });
        reads && branches && kernel.trip_count(looped, SHORT_LOOP).is_none()
    }
}

fn find_sources(kernel: &Kernel, block: &Block, is_fenced: bool, sources: &mut Vec<Value>) {
    for value in block.insts() {
        let (Op::Load(access) | Op::Atomic(access, _)) = kernel.nodes[value].op else { continue };
        let access = kernel.access(access);
        let is_source = match access.stability {
            Stability::Volatile => true,
            Stability::Plain => is_fenced && !matches!(access.region, Region::Private(_)),
            Stability::Invariant => false,
        };
        if is_source {
            sources.push(value);
        }
    }
    for stmt in &block.stmts {
        if let Stmt::When(_, inner) | Stmt::Scope(_, inner) = stmt {
            find_sources(kernel, inner, is_fenced, sources);
        }
    }
    if let Some(looped) = block.as_loop() {
        let (mut fences, mut waits) = (false, false);
        looped.body.walk_insts(|value| {
            fences |= matches!(kernel.nodes[value].op, Op::Fence(scope) if scope >= Scope::Workgroup);
            waits |= kernel.nodes[value].op == Op::Barrier;
        });
        find_sources(kernel, &looped.body, is_fenced || fences && !waits, sources);
    }
}

/// For each value, whether it may depend on one of `work`. A store that does so taints every load from its memory.
fn spread(kernel: &Kernel, mut work: Vec<Value>) -> Vec<bool> {
    let memory_of = |value: Value| {
        let node = &kernel.nodes[value];
        node.op.access().map(|access| (kernel.access(access).region, kernel.constant(node.args[0])))
    };
    let mut loads: FxHashMap<_, Vec<Value>> = FxHashMap::default();
    kernel.body.walk_insts(|value| {
        if let Op::Load(_) = kernel.nodes[value].op {
            loads.entry(memory_of(value)).or_default().push(value);
        }
    });
    let (users, mut is_tainted) = (Users::of(kernel), vec![false; kernel.nodes.len()]);
    while let Some(value) = work.pop() {
        if !std::mem::replace(&mut is_tainted[value.index()], true) {
            work.extend(users.get(value));
            if let Op::Store(_) = kernel.nodes[value].op {
                work.extend(loads.remove(&memory_of(value)).unwrap_or_default());
            }
        }
    }
    is_tainted
}
