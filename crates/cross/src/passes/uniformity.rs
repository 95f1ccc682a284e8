//! Refuses a barrier that the target's compiler cannot see every invocation reach.
//!
//! The analysis is WGSL's. Each value, each variable and the control flow at each point has the set of
//! [`Sources`] that it depends on. A branch adds its condition's to the control flow inside it, and to what follows too
//! if it may be left in any way but by its end. So in
//!
//! ```text
//! if id.x >= count { return; }    // the condition varies, and the branch may return
//! workgroupBarrier();             // so the control flow here varies too
//! ```
//!
//! the barrier is refused, even if no invocation ever returns. A function is summarised once, in terms of the control
//! flow at its call and of its arguments.

use rustc_hash::FxHashMap;
use spirkit_ir::{
    BlockId, Effect, Function, Inst, InstId, Op, Origin, Shader, Space, Target, Terminator, Type, Value, ValueDef,
};
use spirkit_spirv::BuiltIn;

use super::barriers::has_waits;
use super::memory::Access;
use crate::refusal::{Result, refuse_with_help};

/// A bit for each thing that may make invocations differ: the two below, and then each parameter.
type Sources = u64;
const VARYING: Sources = 1;
const CALL_SITE: Sources = 2;

fn parameter(position: usize) -> Sources {
    if position < 62 { 4 << position } else { VARYING }
}

#[derive(Default)]
struct Summary {
    /// What must be uniform for the function's barriers.
    required: Sources,
    result: Sources,
    /// What each pointer parameter points to afterwards.
    outputs: Vec<Sources>,
}

/// What a compiler takes to differ between invocations.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Varying {
    /// Their own inputs, at least.
    Inputs,
    /// Those, and all memory that can be written but for a function's own.
    Memory,
}

pub fn check(shader: &Shader, varying: Varying, help: &'static str) -> Result {
    if !has_waits(shader) {
        return Ok(());
    }
    let mut summaries = Vec::new();
    for (_, function) in shader.functions.iter() {
        let params = &function.blocks[function.body].params;
        let summary = Summary { outputs: vec![0; params.len()], ..Summary::default() };
        let mut analysis = Analysis {
            shader,
            function,
            varying,
            callees: &summaries,
            summary,
            values: vec![0; function.values.len()],
            arrivals: FxHashMap::default(),
            jumps: Vec::new(),
            violation: None,
        };
        let mut state = State { control: CALL_SITE, variables: vec![0; function.locals.len() + params.len()] };
        for (position, param) in params.iter().enumerate() {
            if shader.is_reference(function.values[*param].ty) {
                state.variables[function.locals.len() + position] = parameter(position);
            } else {
                analysis.values[param.index()] = parameter(position);
            }
        }
        analysis.block(function.body, state);
        if let Some(origin) = analysis.violation {
            return refuse_with_help("a barrier under a condition that may differ between invocations", help, origin);
        }
        let summary = analysis.summary;
        summaries.push(summary);
    }
    Ok(())
}

#[derive(Clone, PartialEq)]
struct State {
    control: Sources,
    /// The locals, and then what the parameters point to.
    variables: Vec<Sources>,
}

struct Analysis<'a> {
    shader: &'a Shader,
    function: &'a Function,
    varying: Varying,
    callees: &'a [Summary],
    summary: Summary,
    values: Vec<Sources>,
    /// All the states in which each target has been jumped to, joined.
    arrivals: FxHashMap<Target, State>,
    /// The jumps so far that have not yet reached their constructs, and `None` for each return.
    jumps: Vec<Option<InstId>>,
    violation: Option<Origin>,
}

impl Analysis<'_> {
    fn sources(&self, values: &[Value]) -> Sources {
        values.iter().fold(0, |all, value| all | self.values[value.index()])
    }

    fn arrive(&mut self, target: Target, state: &State) {
        let known = self.arrivals.entry(target).or_insert_with(|| state.clone());
        known.control |= state.control;
        known.variables.iter_mut().zip(&state.variables).for_each(|(known, new)| *known |= new);
    }

    fn block(&mut self, block: BlockId, mut state: State) {
        let (function, block) = (self.function, &self.function.blocks[block]);
        for &id in &block.insts {
            if !function.is_construct(id) {
                self.instruction(&function.insts[id], &mut state);
                continue;
            }
            let Some(after) = self.construct(id, state) else { return };
            state = after;
        }
        let carried = self.sources(block.terminator.values()) | state.control;
        match block.terminator {
            Terminator::Jump { target, .. } => {
                function.receivers(target).iter().for_each(|receiver| self.values[receiver.index()] |= carried);
                self.arrive(target, &state);
                self.jumps.push(Some(target.construct()));
            }
            Terminator::Return(_) => {
                self.summary.result |= carried;
                self.summary
                    .outputs
                    .iter_mut()
                    .zip(&state.variables[function.locals.len()..])
                    .for_each(|(all, new)| *all |= new);
                self.jumps.push(None);
            }
            Terminator::Discard | Terminator::Unreachable => {}
        }
    }

    /// Gives the state after a construct, if anything gets there.
    fn construct(&mut self, id: InstId, state: State) -> Option<State> {
        let (inst, earlier) = (&self.function.insts[id], std::mem::take(&mut self.jumps));
        if let Op::Loop { body, continuing } = inst.op {
            self.arrive(Target::Repeat(id), &state);
            loop {
                let top = self.arrivals[&Target::Repeat(id)].clone();
                self.block(body, top.clone());
                if let Some(bottom) = self.arrivals.get(&Target::Continue(id)).cloned() {
                    self.block(continuing, bottom);
                }
                if self.arrivals[&Target::Repeat(id)] == top {
                    break;
                }
            }
        } else {
            let inside = State { control: state.control | self.sources(&inst.args), ..state.clone() };
            inst.op.blocks().for_each(|arm| self.block(arm, inside.clone()));
        }
        let mut leaving = std::mem::replace(&mut self.jumps, earlier);
        leaving.retain(|&jump| jump != Some(id));
        leaving.sort();
        leaving.dedup();
        let mut after = self.arrivals.remove(&Target::Exit(id));
        if let Some(after) = &mut after {
            let repeated = self.arrivals.get(&Target::Repeat(id)).map_or(0, |top| top.control);
            after.control = if leaving.is_empty() { state.control } else { after.control | repeated };
        }
        self.jumps.extend(leaving);
        after
    }

    /// The place in [`State::variables`] of what a pointer points into.
    fn variable(&self, pointer: Value) -> Option<usize> {
        let (function, root) = (self.function, self.function.root(pointer));
        match function.values[root].def {
            ValueDef::Local(local) => Some(local.index()),
            _ => Some(
                function.locals.len()
                    + function.blocks[function.body].params.iter().position(|&param| param == root)?,
            ),
        }
    }

    /// What reading through a pointer or a handle depends on, beside its indices.
    fn contents(&self, reference: Value, state: &State) -> Sources {
        let Some(global) = self.function.as_global(self.function.root(reference)) else {
            return self.variable(reference).map_or(0, |at| state.variables[at]);
        };
        let info = &self.shader.globals[global];
        let is_uniform = match (self.shader.space(global), &self.shader.types[info.ty]) {
            (Some(Space::Input), _) => matches!(
                info.built_in,
                Some(BuiltIn::WorkgroupId | BuiltIn::NumWorkgroups | BuiltIn::SubgroupSize | BuiltIn::NumSubgroups)
            ),
            _ if self.varying == Varying::Inputs => true,
            (Some(Space::Uniform), _) => true,
            (None, Type::Image(image)) if image.storage => !Access::of(&info.decorations).writes,
            (Some(Space::Storage), _) => !Access::of(&info.decorations).writes,
            (space, _) => space.is_none(),
        };
        if is_uniform { 0 } else { VARYING }
    }

    fn require(&mut self, sources: Sources, origin: Origin) {
        self.summary.required |= sources;
        if sources & VARYING != 0 {
            self.violation.get_or_insert(origin);
        }
    }

    fn instruction(&mut self, inst: &Inst, state: &mut State) {
        let operands = self.sources(&inst.args) | state.control;
        let result = match &inst.op {
            Op::Load(_) => operands | self.contents(inst.args[0], state),
            Op::Store(_) => {
                if let Some(at) = self.variable(inst.args[0]) {
                    let is_whole = self.function.source(inst.args[0]).is_none();
                    state.variables[at] = if is_whole { operands } else { operands | state.variables[at] };
                }
                0
            }
            Op::Call(callee) => self.call(inst, &self.callees[callee.index()], state),
            Op::Intrinsic(intrinsic) => match intrinsic.effect {
                Effect::None => operands,
                Effect::Reads => inst.args.iter().fold(operands, |all, &arg| all | self.contents(arg, state)),
                Effect::Waits => {
                    self.require(operands, inst.origin);
                    state.control
                }
                Effect::Convergent | Effect::Writes | Effect::Synchronizes => VARYING,
            },
            _ => operands,
        };
        inst.results.iter().for_each(|value| self.values[value.index()] |= result);
    }

    fn call(&mut self, inst: &Inst, callee: &Summary, state: &mut State) -> Sources {
        let is_pointer = |arg: Value| self.shader.is_reference(self.function.values[arg].ty);
        let given =
            |&arg: &Value| self.values[arg.index()] | if is_pointer(arg) { self.contents(arg, state) } else { 0 };
        let (given, control): (Vec<_>, _) = (inst.args.iter().map(given).collect(), state.control);
        let resolve = |sources: Sources| {
            let from_arguments = given.iter().enumerate().filter(|&(position, _)| sources & parameter(position) != 0);
            from_arguments
                .fold(sources & VARYING | if sources == 0 { 0 } else { control }, |all, (_, given)| all | given)
        };
        for (&arg, &output) in inst.args.iter().zip(&callee.outputs) {
            if let (true, Some(at)) = (is_pointer(arg), self.variable(arg)) {
                let kept = if self.function.source(arg).is_some() { state.variables[at] } else { 0 };
                state.variables[at] = kept | resolve(output);
            }
        }
        self.require(resolve(callee.required), inst.origin);
        resolve(callee.result) | control
    }
}
