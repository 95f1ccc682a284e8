//! Inlines every call, so that each pointer can be followed back to its variable.
//!
//! A call becomes a switch with one case, and a return an exit from that. The entry point's body is wrapped in the same
//! way, so whatever is put after it runs in every invocation.

use rustc_hash::FxHashMap;
use spirkit_ir::{
    Arena, BlockId, Case, ConstantId, ConstantValue, Function, FunctionId, InstId, Local, Op, Origin, Promise, Scalar,
    Shader, Target, Terminator, Value, ValueDef,
};

use super::{Declined, MOST_INSTRUCTIONS};

struct Inliner<'a> {
    functions: &'a Arena<Function>,
    shader: Shader,
    out: Function,
    /// How many loops are around what is being copied.
    loops: usize,
}

/// One call.
struct Frame<'a> {
    function: &'a Function,
    values: Vec<Option<Value>>,
    locals: Vec<Value>,
    constructs: FxHashMap<InstId, InstId>,
    wrapper: InstId,
}

pub(super) fn inline(shader: &Shader) -> Result<Shader, Declined> {
    let mut copy = shader.clone();
    copy.functions = Arena::default();
    let mut inliner = Inliner { functions: &shader.functions, shader: copy, out: Function::new(None, None), loops: 0 };
    let body = inliner.out.body;
    inliner.call(shader.entry.function, &[], body, Origin::default())?;
    let Inliner { mut shader, mut out, .. } = inliner;
    out.blocks[body].terminator = Terminator::Return(None);
    shader.entry.function = shader.functions.push(out);
    Ok(shader)
}

impl<'a> Inliner<'a> {
    fn constant(&mut self, constant: ConstantId) -> Value {
        self.out.add_value(self.shader.constants[constant].ty, ValueDef::Constant(constant))
    }

    fn scalar(&mut self, ty: Scalar, bits: u64) -> Value {
        let constant = self.shader.scalar_constant(ty, bits);
        self.constant(constant)
    }

    fn call(&mut self, id: FunctionId, args: &[Value], into: BlockId, origin: Origin) -> Result<InstId, Declined> {
        let function = &self.functions[id];
        let block = self.out.add_block(origin);
        let selector = self.scalar(Scalar::U32, 0);
        let only_case = Case { selectors: Vec::new(), is_default: true, block };
        let wrapper = self.out.append(into, Op::Switch(vec![only_case]), &[selector], origin);
        if let Some(ty) = function.result {
            self.out.add_result(wrapper, ty);
        }
        let locals = function.locals.iter().map(|(_, local)| self.local(local, block, origin)).collect();
        let values = vec![None; function.values.len()];
        let mut frame = Frame { function, values, locals, constructs: FxHashMap::default(), wrapper };
        for (param, &arg) in function.blocks[function.body].params.iter().zip(args) {
            frame.values[param.index()] = Some(arg);
        }
        self.fill(&mut frame, function.body, block)?;
        Ok(wrapper)
    }

    fn local(&mut self, local: &Local, block: BlockId, origin: Origin) -> Value {
        let id = self.out.locals.push(local.clone());
        let pointer = self.out.add_value(local.ty, ValueDef::Local(id));
        // A call in a loop must not find what the last one left.
        if let (Some((_, ty)), 1..) = (self.shader.pointee_type(local.ty), self.loops) {
            let first = local.initializer.unwrap_or_else(|| self.shader.plain_constant(ty, ConstantValue::Undefined));
            let first = self.constant(first);
            self.out.append(block, Op::Store(Default::default()), &[pointer, first], origin);
        }
        pointer
    }

    fn values(&mut self, frame: &mut Frame<'a>, values: &[Value]) -> Vec<Value> {
        let copy = |&value: &Value| {
            let info = &frame.function.values[value];
            *frame.values[value.index()].get_or_insert_with(|| match info.def {
                ValueDef::Local(local) => frame.locals[local.index()],
                def => self.out.add_value(info.ty, def),
            })
        };
        values.iter().map(copy).collect()
    }

    /// An empty block with the parameters of another.
    fn block_like(&mut self, frame: &mut Frame<'a>, from: BlockId) -> BlockId {
        let block = self.out.add_block(frame.function.blocks[from].origin);
        for &param in &frame.function.blocks[from].params {
            frame.values[param.index()] = Some(self.out.add_param(block, frame.function.values[param].ty));
        }
        block
    }

    fn fill(&mut self, frame: &mut Frame<'a>, from: BlockId, into: BlockId) -> Result<(), Declined> {
        let block = &frame.function.blocks[from];
        for &inst in &block.insts {
            self.copy(frame, inst, into)?;
        }
        let mut values = self.values(frame, block.terminator.values());
        let target = match block.terminator {
            Terminator::Jump { target, .. } => match target {
                Target::Exit(it) => Target::Exit(frame.constructs[&it]),
                Target::Continue(it) => Target::Continue(frame.constructs[&it]),
                Target::Repeat(it) => Target::Repeat(frame.constructs[&it]),
                Target::FallThrough(it) => Target::FallThrough(frame.constructs[&it]),
            },
            Terminator::Return(_) => Target::Exit(frame.wrapper),
            Terminator::Discard => return Err("it discards"),
            Terminator::Unreachable => {
                let never = self.scalar(Scalar::BOOL, 0);
                self.out.append(into, Op::Assume(Promise::Stated), &[never], block.origin);
                if let Some(ty) = frame.function.result {
                    let zero = self.shader.zero(ty);
                    values.push(self.constant(zero));
                }
                Target::Exit(frame.wrapper)
            }
        };
        self.out.blocks[into].terminator = Terminator::Jump { target, values };
        Ok(())
    }

    fn copy(&mut self, frame: &mut Frame<'a>, id: InstId, into: BlockId) -> Result<(), Declined> {
        if self.out.insts.len() > MOST_INSTRUCTIONS {
            return Err("it is too large");
        }
        let inst = &frame.function.insts[id];
        let args = self.values(frame, &inst.args);
        let copy = if let Op::Call(callee) = inst.op {
            self.call(callee, &args, into, inst.origin)?
        } else {
            let mut op = inst.op.clone();
            match &mut op {
                Op::If { then: first, otherwise: second } | Op::Loop { body: first, continuing: second } => {
                    *first = self.block_like(frame, *first);
                    *second = self.block_like(frame, *second);
                }
                Op::Switch(cases) => cases.iter_mut().for_each(|case| case.block = self.block_like(frame, case.block)),
                _ => {}
            }
            let blocks: Vec<_> = inst.op.blocks().zip(op.blocks()).collect();
            let copy = self.out.append(into, op, &args, inst.origin);
            let is_loop = matches!(inst.op, Op::Loop { .. });
            self.out.insts[copy].precise = inst.precise;
            self.out.insts[copy].hint = inst.hint;
            for &result in &inst.results {
                self.out.add_result(copy, frame.function.values[result].ty);
            }
            frame.constructs.insert(id, copy);
            self.loops += usize::from(is_loop);
            for (from, to) in blocks {
                self.fill(frame, from, to)?;
            }
            self.loops -= usize::from(is_loop);
            copy
        };
        for (old, &new) in inst.results.iter().zip(&self.out.insts[copy].results) {
            frame.values[old.index()] = Some(new);
        }
        Ok(())
    }
}
