//! Copies blocks from one function into another, for inlining and unrolling.

use rustc_hash::FxHashMap;

use crate::stack::deeper;
use crate::{
    Arena, Block, BlockId, CallSiteId, Function, Inst, InstId, Local, LocalId, Op, Origin, Target, Terminator, Value,
    ValueDef, ValueInfo,
};

pub(super) struct Copier<'a> {
    from: &'a Function,
    /// What each value is in the copy.
    pub values: FxHashMap<Value, Value>,
    /// Where the jumps go that leave what is copied, if not to the same place.
    pub targets: FxHashMap<Target, Target>,
    /// Where a return goes instead.
    pub on_return: Option<Target>,
    /// Whether `from` is an earlier state of the same function, so that what is not copied stays as it is.
    pub is_same_function: bool,
    /// The locals that were copied: the new ones.
    pub locals: FxHashMap<LocalId, LocalId>,
    /// For a call that is being inlined: the arena of such calls, and this one.
    pub call: Option<(&'a mut Arena<Origin>, CallSiteId)>,
    constructs: FxHashMap<InstId, InstId>,
    sites: FxHashMap<CallSiteId, CallSiteId>,
}

/// The function without the blocks, instructions and variables that passes have dropped.
pub(super) fn compacted(function: &Function) -> Function {
    let (hint, role, origin) = (function.hint, function.role, function.origin);
    let mut copy = Function { hint, role, origin, ..Function::new(function.name.clone(), function.result) };
    let (mut copier, body, size) = (Copier::new(function), copy.body, function.size());
    copy.insts.reserve(size);
    copy.values.reserve(size);
    copier.values.reserve(size);
    copier.params(&mut copy, function.body, body);
    copier.contents(&mut copy, function.body, body);
    copy
}

impl<'a> Copier<'a> {
    pub fn new(from: &'a Function) -> Self {
        let (values, targets, locals, constructs, sites) = Default::default();
        Self { from, values, targets, on_return: None, is_same_function: false, locals, call: None, constructs, sites }
    }

    fn value(&mut self, to: &mut Function, value: Value) -> Value {
        if let Some(&copy) = self.values.get(&value) {
            return copy;
        }
        if self.is_same_function {
            return value;
        }
        let ValueInfo { ty, mut def, .. } = self.from.values[value];
        if let ValueDef::Local(local) = &mut def {
            let original = &self.from.locals[*local];
            let origin = self.origin(original.origin);
            *local = *self.locals.entry(*local).or_insert_with(|| to.locals.push(Local { origin, ..original.clone() }));
        }
        let copy = to.add_value(ty, def);
        self.values.insert(value, copy);
        copy
    }

    fn define(&mut self, to: &mut Function, value: Value, def: ValueDef) -> Value {
        let copy = to.values.push(ValueInfo { def, ..self.from.values[value].clone() });
        self.values.insert(value, copy);
        copy
    }

    /// Code that had been inlined into the callee is now inlined one call deeper.
    fn origin(&mut self, origin: Origin) -> Origin {
        let Some((sites, call)) = &self.call else { return origin };
        let Some(inner) = origin.call else { return Origin { call: Some(*call), ..origin } };
        if !self.sites.contains_key(&inner) {
            let site = sites[inner];
            let site = deeper(|| self.origin(site));
            self.sites.extend(self.call.as_mut().map(|(sites, _)| (inner, sites.push(site))));
        }
        Origin { call: self.sites.get(&inner).copied(), ..origin }
    }

    fn params(&mut self, to: &mut Function, block: BlockId, copy: BlockId) {
        for &param in &self.from.blocks[block].params {
            let param = self.define(to, param, ValueDef::Param(copy));
            to.blocks[copy].params.push(param);
        }
    }

    /// Appends a block's instructions to `copy`, and gives that its terminator.
    pub fn contents(&mut self, to: &mut Function, block: BlockId, copy: BlockId) {
        let Block { insts, terminator, origin, .. } = &self.from.blocks[block];
        to.blocks[copy].insts.reserve(insts.len());
        for &inst in insts {
            let inst = self.instruction(to, inst);
            to.blocks[copy].insts.push(inst);
        }
        let mut terminator = terminator.clone();
        terminator.values_mut().iter_mut().for_each(|value| *value = self.value(to, *value));
        match (&terminator, self.on_return) {
            (Terminator::Return(value), Some(target)) => terminator = Terminator::jump(target, value.as_slice()),
            (&Terminator::Jump { target, .. }, _) => terminator.retarget(self.target(target)),
            _ => {}
        }
        (to.blocks[copy].terminator, to.blocks[copy].origin) = (terminator, self.origin(*origin));
    }

    fn target(&self, target: Target) -> Target {
        let Some(&copy) = self.constructs.get(&target.construct()) else {
            return self.targets.get(&target).copied().unwrap_or(target);
        };
        match target {
            Target::Exit(_) => Target::Exit(copy),
            Target::Continue(_) => Target::Continue(copy),
            Target::Repeat(_) => Target::Repeat(copy),
            Target::FallThrough(_) => Target::FallThrough(copy),
        }
    }

    fn instruction(&mut self, to: &mut Function, id: InstId) -> InstId {
        let inst = &self.from.insts[id];
        let mut new = Inst { origin: self.origin(inst.origin), ..inst.clone() };
        new.args.iter_mut().for_each(|arg| *arg = self.value(to, *arg));
        let (origin, copy) = (new.origin, to.insts.push(new));
        if self.from.is_construct(id) {
            self.constructs.insert(id, copy);
            let mut op = inst.op.clone();
            let blocks: Vec<&mut BlockId> = match &mut op {
                Op::If { then: first, otherwise: second } | Op::Loop { body: first, continuing: second } => {
                    vec![first, second]
                }
                Op::Switch(cases) => cases.iter_mut().map(|case| &mut case.block).collect(),
                _ => Vec::new(),
            };
            for block in blocks {
                let original = std::mem::replace(block, to.add_block(origin));
                self.params(to, original, *block);
                deeper(|| self.contents(to, original, *block));
            }
            to.insts[copy].op = op;
        }
        for (at, &result) in inst.results.iter().enumerate() {
            to.insts[copy].results[at] = self.define(to, result, ValueDef::Result(copy));
        }
        copy
    }
}
