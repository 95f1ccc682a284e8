//! Private variables. One that may be read while it holds something undefined gets a shadow: an array that says, for
//! each of its scalars, whether that is defined. The JIT keeps most of those in registers, or folds them away.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{ConstantValue, Inst, LayoutId, Op, Pure, Scalar, Value};

use super::super::Declined;
use super::super::roots::Root;
use super::pointers::Pointer;
use super::{Instrumenter, Taint};
use crate::Kind;

/// The most scalars in a variable that has a shadow.
const MOST_SCALARS: usize = 1 << 12;

#[derive(Default)]
pub(super) struct Shadows {
    arrays: FxHashMap<Root, Value>,
    /// The scalars that every path to here has stored to, and the order in which they were.
    stored: FxHashSet<(Root, usize)>,
    log: Vec<(Root, usize)>,
}

impl Shadows {
    /// Starts a block, whose stores count only within it.
    pub fn enter(&self) -> usize {
        self.log.len()
    }

    pub fn leave(&mut self, scope: usize) {
        for scalar in self.log.drain(scope..) {
            self.stored.remove(&scalar);
        }
    }

    fn store(&mut self, root: Root, scalars: Range<usize>) {
        for at in scalars {
            if self.stored.insert((root, at)) {
                self.log.push((root, at));
            }
        }
    }
}

impl Instrumenter<'_, '_> {
    pub(super) fn starts_defined(&mut self, root: Root) -> bool {
        if !self.request.options.levels.is_on(Kind::Uninitialized) {
            return true;
        }
        let initializer = match root {
            Root::Global(global) if self.source.globals[global].built_in.is_some() => return true,
            Root::Global(global) => self.source.globals[global].initializer,
            Root::Local(local) => self.function.locals[local].initializer,
            Root::Address => None,
        };
        initializer.is_some_and(|constant| self.constant_taints(constant).iter().all(Option::is_none))
    }

    pub(super) fn access_private(&mut self, inst: &Inst, pointer: &Pointer, layout: LayoutId) -> Result<(), Declined> {
        let root = pointer.root;
        let all = self.flat.count(self.editor.pointee(pointer.base));
        let count = self.flat.count(self.source.layouts[layout].ty);
        let stored = if let Op::Store(_) = inst.op { Some(self.taints_of(inst.args[1])) } else { None };
        if !self.facts.shadowed.contains(&root) {
            if self.can_do_without_shadow(pointer, all, count, stored.as_deref()) {
                return Ok(());
            }
            self.facts.shadowed.insert(root);
            self.facts.has_grown = true;
        }
        if all > MOST_SCALARS {
            return Err("it has a large private array that may be unset");
        }
        let shadow = self.private_shadow(root, all);
        let first = self.total(&pointer.scalars, 1);
        let mut loaded = Vec::new();
        for at in 0..count {
            let index = self.editor.apply_to(Pure::IAdd, first, at as u64);
            let cell = self.editor.access(shadow, &[index]);
            if let Some(stored) = &stored {
                let taint = self.as_bool(stored[at]);
                let is_defined = self.editor.apply(Pure::LogicalNot, &[taint]);
                self.editor.store(cell, is_defined);
            } else {
                let is_defined = self.editor.load(cell);
                loaded.push(Some(self.editor.apply(Pure::LogicalNot, &[is_defined])));
            }
        }
        self.set_all_taints(&inst.results, &loaded);
        Ok(())
    }

    /// Whether an access leaves it plain that every load from the variable is defined. It has `all` scalars, of which
    /// the access moves `count`.
    fn can_do_without_shadow(&mut self, pointer: &Pointer, all: usize, count: usize, stored: Option<&[Taint]>) -> bool {
        let root = pointer.root;
        let first = pointer.scalars.fixed as usize;
        let is_fixed = pointer.scalars.terms.is_empty();
        let mut reach = if is_fixed { first..first + count } else { 0..all };
        let starts_defined = self.starts_defined(root);
        match stored {
            None => starts_defined || reach.all(|at| self.private.stored.contains(&(root, at))),
            Some(taints) if taints.iter().all(Option::is_none) => {
                if is_fixed {
                    self.private.store(root, reach);
                }
                true
            }
            // What no load can rely on yet may as well be undefined, as at the start of a call.
            Some(_) => !starts_defined && !reach.any(|at| self.private.stored.contains(&(root, at))),
        }
    }

    fn private_shadow(&mut self, root: Root, scalars: usize) -> Value {
        if let Some(&shadow) = self.private.arrays.get(&root) {
            return shadow;
        }
        let bool = self.editor.shader.numeric(Scalar::BOOL, 1);
        let ty = self.editor.shader.array(bool, scalars as u32);
        let shadow = self.editor.variable(ty, None);
        if let Some(local) = self.editor.function.as_local(shadow)
            && self.starts_defined(root)
        {
            let defined = vec![self.editor.shader.scalar_constant(Scalar::BOOL, 1); scalars];
            let initializer = self.editor.shader.plain_constant(ty, ConstantValue::Composite(defined));
            self.editor.function.locals[local].initializer = Some(initializer);
        }
        self.private.arrays.insert(root, shadow);
        shadow
    }
}
