//! Inlining. A call becomes a switch of one case that holds the callee's body, and its returns leave that switch. So
//! the invocations that made the call together are together again after it, as they were.

use spirkit_spirv::{ExtSet, ShaderDebugInfo};

use super::copy::Copier;
use super::{Goal, Growth};
use crate::{BlockId, Case, Editor, Function, FunctionId, Hint, InstId, Op, Shader, Target, Terminator, ValueDef};

/// What a call and the function around a body cost, in instructions.
const CALL_COST: usize = 4;

#[derive(Clone, Copy, Default)]
struct Callee {
    calls: usize,
    size: usize,
    /// Whether a path through it may end other than by returning, which SPIR-V forbids in a continuing block.
    may_end: bool,
    /// How many pointers it takes. The variable behind one cannot become a value while the call remains.
    pointers: usize,
}

pub(super) struct Inliner {
    goal: Goal,
    /// By function.
    callees: Vec<Callee>,
}

impl Inliner {
    pub fn new(shader: &Shader, goal: Goal) -> Self {
        let mut callees = vec![Callee::default(); shader.functions.len()];
        for (_, inst) in shader.insts() {
            if let Op::Call(callee) = inst.op {
                callees[callee.index()].calls += 1;
            }
        }
        Self { goal, callees }
    }

    /// Whether a function is called from several places.
    pub fn is_shared(&self, id: FunctionId) -> bool {
        self.callees[id.index()].calls > 1
    }

    /// Takes note of a function once it is ready to be inlined.
    pub fn measure(&mut self, shader: &Shader, id: FunctionId) {
        let (function, callee) = (&shader.functions[id], &mut self.callees[id.index()]);
        let mut ends = function.live_blocks().into_iter().map(|block| &function.blocks[block].terminator);
        let params = function.blocks[function.body].params.iter();
        callee.size = function.size();
        callee.may_end = ends.any(|end| matches!(end, Terminator::Discard | Terminator::Unreachable));
        callee.pointers = params.filter(|&&param| shader.pointee(function.values[param].ty).is_some()).count();
    }

    pub fn inline_calls(&self, editor: &mut Editor, growth: &mut Growth) {
        let mut pending = vec![(editor.function.body, false)];
        while let Some((block, is_continuing)) = pending.pop() {
            for id in editor.function.blocks[block].insts.clone() {
                match editor.function.insts[id].op {
                    Op::Loop { body, continuing } => pending.extend([(body, is_continuing), (continuing, true)]),
                    Op::Call(callee) if self.is_wanted(editor.shader, callee, is_continuing, growth) => {
                        inline(editor, id, callee)
                    }
                    ref op => pending.extend(op.blocks().map(|inner| (inner, is_continuing))),
                }
            }
        }
    }

    fn is_wanted(&self, shader: &Shader, id: FunctionId, is_continuing: bool, growth: &mut Growth) -> bool {
        let (callee, hint) = (self.callees[id.index()], shader.functions[id].hint);
        // A pointer costs a variable and a store at each call, and a load in the callee.
        let saved = CALL_COST + callee.pointers + callee.calls * (1 + 2 * callee.pointers);
        let shrinks = callee.size * callee.calls.saturating_sub(1) <= saved;
        let is_wanted = match hint {
            Hint::Keep => false,
            Hint::Expand => true,
            Hint::None => self.goal == Goal::Speed || shrinks,
        };
        is_wanted && !(is_continuing && callee.may_end) && growth.take(callee.size)
    }
}

fn inline(editor: &mut Editor, call: InstId, callee: FunctionId) {
    let (origin, zero) = (editor.function.insts[call].origin, editor.uint(0));
    let args = std::mem::replace(&mut editor.function.insts[call].args, [zero].into_iter().collect());
    let (block, site) = (editor.function.add_block(origin), editor.shader.call_sites.push(origin));
    editor.function.insts[call].op = Op::Switch(vec![Case { selectors: Vec::new(), is_default: true, block }]);

    let callee = &editor.shader.functions[callee];
    let mut copier = Copier::new(callee);
    copier.values.extend(callee.blocks[callee.body].params.iter().copied().zip(args));
    copier.on_return = Some(Target::Exit(call));
    copier.call = Some((&mut editor.shader.call_sites, site));
    copier.contents(editor.function, callee.body, block);
    let mut locals: Vec<_> = copier.locals.into_values().collect();
    locals.sort();

    drop_definition(editor.function, block);
    // A variable is initialised once for each call, and this one may now be in a loop.
    editor.origin = origin;
    editor.prepend(block, |editor| {
        for local in locals {
            if let Some(initializer) = editor.function.locals[local].initializer.take() {
                let variable = editor.function.add_value(editor.function.locals[local].ty, ValueDef::Local(local));
                let value = editor.constant(initializer);
                editor.store(variable, value);
            }
        }
    });
}

/// `DebugFunctionDefinition` names the function that holds it.
fn drop_definition(function: &mut Function, block: BlockId) {
    let definition = Some((ExtSet::ShaderDebugInfo, ShaderDebugInfo::DebugFunctionDefinition.0));
    let insts = &function.insts;
    function.blocks[block]
        .insts
        .retain(|&inst| !matches!(&insts[inst].op, Op::Opaque(op) if op.extended() == definition));
}
