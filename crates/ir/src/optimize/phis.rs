//! Replaces the results and parameters of constructs that can only ever be one value.
//!
//! The search is optimistic, so that it sees through cycles. A loop's parameter that is given `a` on entry and itself on
//! the back edge is at first taken to be `a`; nothing later contradicts that, so it is.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::stack::deeper;
use crate::{BlockId, Editor, Function, Op, Value};

/// Each sweep settles one more level of nested loops. If that is not enough, nothing is replaced.
const MOST_SWEEPS: usize = 64;

/// Positions in program order.
struct Scopes {
    next: u32,
    /// By value: where it is in scope.
    ranges: Vec<Range<u32>>,
    /// The results and parameters, each with the position at which a replacement must be in scope.
    phis: Vec<(Value, u32)>,
    /// The results in the open blocks, each with the start of its scope.
    defined: Vec<(Value, u32)>,
}

impl Scopes {
    fn visit(&mut self, function: &Function, block: BlockId) {
        let first = self.defined.len();
        for &id in &function.blocks[block].insts {
            let (inst, position) = (&function.insts[id], self.next);
            self.next += 1;
            for inner in inst.op.blocks() {
                let is_body = matches!(inst.op, Op::Loop { body, .. } if body == inner);
                for &param in &function.blocks[inner].params {
                    self.phis.push((param, if is_body { position } else { self.next }));
                    self.ranges[param.index()].start = self.next + 1;
                }
                self.next += 1;
                deeper(|| self.visit(function, inner));
            }
            for &param in inst.op.blocks().flat_map(|inner| &function.blocks[inner].params) {
                self.ranges[param.index()].end = self.next;
            }
            if function.is_construct(id) {
                self.phis.extend(inst.results.iter().map(|&result| (result, position)));
            }
            for &result in &inst.results {
                self.defined.push((result, self.next));
            }
        }
        self.next += 1;
        self.defined.drain(first..).for_each(|(value, start)| self.ranges[value.index()] = start..self.next);
    }
}

pub(crate) fn remove_trivial_phis(editor: &mut Editor) {
    let function = &*editor.function;
    let incoming = function.carried_values();
    if incoming.is_empty() {
        return;
    }
    let ranges = vec![0..u32::MAX; function.values.len()];
    let mut scopes = Scopes { next: 0, ranges, phis: Vec::new(), defined: Vec::new() };
    scopes.visit(function, function.body);
    // What each is so far taken to be: `None` while nothing is known to reach it, and itself if it varies.
    let mut known: FxHashMap<Value, Option<Value>> = scopes.phis.iter().map(|&(phi, _)| (phi, None)).collect();
    for _ in 0..MOST_SWEEPS {
        let mut has_changed = false;
        for &(phi, position) in &scopes.phis {
            if known[&phi] == Some(phi) {
                continue;
            }
            let sent = incoming.get(&phi).into_iter().flatten();
            let mut sent = sent.filter_map(|&value| known.get(&value).copied().unwrap_or(Some(value)));
            let only = sent.next().map(|first| {
                let is_only = sent.all(|other| function.is_same(first, other));
                if is_only && scopes.ranges[first.index()].contains(&position) { first } else { phi }
            });
            has_changed |= known.insert(phi, only) != Some(only);
        }
        if !has_changed {
            for (phi, _) in scopes.phis {
                if let Some(value) = known[&phi].filter(|&value| value != phi) {
                    editor.alias(phi, value);
                }
            }
            return editor.substitute_everywhere();
        }
    }
}
