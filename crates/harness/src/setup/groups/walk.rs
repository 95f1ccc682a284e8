//! Runs a shader on estimates instead of numbers, and notes where the position of an invocation leads.
//!
//! Both sides of a branch run, and what they leave is joined. A loop runs until nothing at its top changes any more: a
//! variable that grows loses its upper bound, and gets one again where it is compared. It is a careful guess and no
//! proof, so it only ever chooses a default.

use std::collections::{BTreeMap, HashMap};

use spirkit_ir::{
    BlockId, ConstantId, ConstantValue, Function, FunctionId, GlobalId, Inst, InstId, Op, Shader, Space, Target,
    Terminator, Type, Value, ValueDef,
};
use spirkit_spirv::BuiltIn;

use super::Reach;
use super::estimate::Estimate;
use super::fact::{Fact, MOST_PARTS, Variable};
use crate::setup::Setup;

/// Instructions and copied variables, after which the walk gives up. Nested loops multiply both.
const BUDGET: usize = 1 << 21;
/// Each round takes a bound from some variable, so few are ever needed.
const MOST_ROUNDS: usize = 6;

pub(super) struct Walk<'a> {
    pub setup: &'a Setup,
    pub shader: &'a Shader,
    /// What the shader is told that the number of workgroups is.
    groups: [u32; 3],
    pub reaches: Vec<Reach>,
    /// Whether the position along each axis matters to any access, comparison or result.
    pub used_axes: [bool; 3],
    pub reads_group_count: bool,
    work: usize,
}

/// All that flows along one edge of the control flow.
#[derive(Clone, Default, PartialEq)]
pub(super) struct State {
    pub variables: BTreeMap<Variable, Fact>,
    carried: Vec<Fact>,
}

/// One call of a function.
pub(super) struct Frame<'a> {
    id: FunctionId,
    pub function: &'a Function,
    pub values: HashMap<Value, Fact>,
    /// What has arrived at each target, or at `None` for the return.
    arrivals: HashMap<Option<Target>, State>,
}

impl State {
    fn merged(mut self, other: Self, combine: impl Fn(Estimate, Estimate) -> Estimate) -> Self {
        for (variable, fact) in other.variables {
            self.variables.entry(variable).and_modify(|own| *own = own.zip(&fact, &combine)).or_insert(fact);
        }
        self.carried.iter_mut().zip(other.carried).for_each(|(own, fact)| *own = own.zip(&fact, &combine));
        self
    }
}

impl Frame<'_> {
    fn arrive(&mut self, target: Option<Target>, state: State) {
        let joined = match self.arrivals.remove(&target) {
            Some(earlier) => earlier.merged(state, Estimate::or),
            None => state,
        };
        self.arrivals.insert(target, joined);
    }

    fn take(&mut self, target: Target) -> Option<State> {
        self.arrivals.remove(&Some(target))
    }
}

impl<'a> Walk<'a> {
    pub fn run(setup: &'a Setup, shader: &'a Shader, groups: [u32; 3]) -> Self {
        let mut walk = Self {
            setup,
            shader,
            groups,
            reaches: Vec::new(),
            used_axes: [false; 3],
            reads_group_count: false,
            work: 0,
        };
        spirkit_ir::with_stack(shader.nesting(), || walk.call(shader.entry.function, State::default()));
        walk
    }

    pub fn give_up(&mut self) {
        self.work += BUDGET;
    }

    pub fn gave_up(&self) -> bool {
        self.work >= BUDGET
    }

    /// `None` here and below where control never gets past it.
    fn call(&mut self, id: FunctionId, mut state: State) -> Option<State> {
        let function = &self.shader.functions[id];
        for (local, declared) in function.locals.iter() {
            if let Some(initializer) = declared.initializer {
                state.variables.insert(Variable::Local(id, local), self.constant(initializer));
            }
        }
        let mut frame = Frame { id, function, values: HashMap::new(), arrivals: HashMap::new() };
        self.block(&mut frame, function.body, state);
        let mut state = frame.arrivals.remove(&None)?;
        state.variables.retain(|variable, _| !matches!(variable, Variable::Local(owner, _) if *owner == id));
        Some(state)
    }

    fn block(&mut self, frame: &mut Frame<'a>, block: BlockId, mut state: State) -> Option<()> {
        let block = &frame.function.blocks[block];
        self.work += block.insts.len() + state.variables.len();
        if self.gave_up() {
            return None;
        }
        frame.values.extend(block.params.iter().copied().zip(state.carried.drain(..)));
        for &id in &block.insts {
            let inst = &frame.function.insts[id];
            state.carried = self.facts(frame, &inst.args);
            state = self.instruction(frame, id, inst, state)?;
            frame.values.extend(inst.results.iter().copied().zip(state.carried.drain(..)));
        }
        let (target, values) = match &block.terminator {
            Terminator::Jump { target, values } => (Some(*target), &values[..]),
            Terminator::Return(value) => (None, value.as_slice()),
            Terminator::Discard | Terminator::Unreachable => return None,
        };
        state.carried = self.facts(frame, values);
        frame.arrive(target, state);
        Some(())
    }

    /// The state carries the arguments in, and the results out.
    fn instruction(&mut self, frame: &mut Frame<'a>, id: InstId, inst: &Inst, mut state: State) -> Option<State> {
        match &inst.op {
            &Op::Call(callee) => return self.call(callee, state),
            &Op::If { then, otherwise } => {
                let condition = state.carried[0].estimate().as_constant();
                if condition != Some(0.0) {
                    self.block(frame, then, state.clone());
                }
                if condition != Some(1.0) {
                    self.block(frame, otherwise, state);
                }
            }
            Op::Switch(cases) => {
                self.use_axes(state.carried[0].estimate());
                state.carried.clear();
                for case in cases {
                    let fallen = frame.take(Target::FallThrough(id)).unwrap_or_default();
                    self.block(frame, case.block, state.clone().merged(fallen, Estimate::or));
                }
            }
            &Op::Loop { body, continuing } => self.repeat(frame, id, [body, continuing], state),
            _ => {
                let args = std::mem::take(&mut state.carried);
                state.carried = vec![self.evaluate(frame, inst, &args, &mut state)];
                return Some(state);
            }
        }
        frame.take(Target::Exit(id))
    }

    fn repeat(&mut self, frame: &mut Frame<'a>, id: InstId, [body, continuing]: [BlockId; 2], mut top: State) {
        let before = self.reaches.len();
        for _ in 0..MOST_ROUNDS {
            // Only the last round stands for all iterations.
            self.reaches.truncate(before);
            self.block(frame, body, top.clone());
            if let Some(state) = frame.take(Target::Continue(id)) {
                self.block(frame, continuing, state);
            }
            let Some(next) = frame.take(Target::Repeat(id)) else { break };
            let widened = top.clone().merged(next, Estimate::widened);
            if widened == top {
                break;
            }
            top = widened;
        }
    }

    pub fn use_axes(&mut self, estimate: Estimate) {
        estimate.axes().for_each(|axis| self.used_axes[axis] = true);
    }

    fn facts(&mut self, frame: &Frame<'_>, values: &[Value]) -> Vec<Fact> {
        values.iter().map(|&value| self.fact(frame, value)).collect()
    }

    pub fn fact(&self, frame: &Frame<'_>, value: Value) -> Fact {
        match frame.function.values[value].def {
            ValueDef::Constant(constant) => self.constant(constant),
            ValueDef::Local(local) => Fact::Variable(Variable::Local(frame.id, local), Vec::new()),
            ValueDef::Global(global) => match self.shader.types[self.shader.globals[global].ty] {
                Type::Descriptors { .. } => Fact::Descriptors(global),
                _ => self.resource(global, 0).unwrap_or(Fact::Variable(Variable::Global(global), Vec::new())),
            },
            ValueDef::Param(_) | ValueDef::Result(_) => frame.values.get(&value).cloned().unwrap_or(Fact::UNKNOWN),
        }
    }

    pub fn resource(&self, global: GlobalId, element: u32) -> Option<Fact> {
        let global = &self.shader.globals[global];
        if global.binding.is_none() && self.shader.pointee(global.ty)?.0 != Space::PushConstant {
            return None;
        }
        self.setup.roots.get(&(global.binding, element)).copied().map(Fact::start_of)
    }

    fn constant(&self, id: ConstantId) -> Fact {
        let constant = &self.shader.constants[id];
        match (&constant.value, &self.shader.types[constant.ty]) {
            (&ConstantValue::Scalar(bits), &Type::Scalar(scalar)) => Fact::Number(super::integer(scalar, bits)),
            (ConstantValue::Composite(parts), Type::Vector { .. }) if parts.len() <= MOST_PARTS => {
                Fact::Parts(parts.iter().map(|&part| self.constant(part)).collect())
            }
            (ConstantValue::Zero, _) => Fact::Number(Estimate::constant(0.0)),
            _ => Fact::UNKNOWN,
        }
    }

    /// What a variable holds before anything is stored in it.
    pub fn initial(&mut self, variable: Variable) -> Fact {
        let Variable::Global(global) = variable else { return Fact::UNKNOWN };
        let global = &self.shader.globals[global];
        let size = self.shader.entry.workgroup_size.map(f64::from);
        let vector = |part: &dyn Fn(usize) -> Estimate| Fact::Parts((0..3).map(|at| Fact::Number(part(at))).collect());
        match global.built_in {
            Some(BuiltIn::GlobalInvocationId) => vector(&|axis| Estimate::id(axis, size[axis], size[axis])),
            Some(BuiltIn::WorkgroupId) => vector(&|axis| Estimate::id(axis, 1.0, 1.0)),
            Some(BuiltIn::LocalInvocationId) => vector(&|axis| Estimate::id(axis, 0.0, size[axis])),
            Some(BuiltIn::LocalInvocationIndex) => Fact::Number(Estimate::id(0, 0.0, size.iter().product())),
            Some(BuiltIn::WorkgroupSize) => vector(&|axis| Estimate::constant(size[axis])),
            Some(BuiltIn::NumWorkgroups) => {
                self.reads_group_count = true;
                vector(&|axis| Estimate::constant(self.groups[axis].into()))
            }
            Some(_) => Fact::Number(Estimate { is_local: true, ..Estimate::UNKNOWN }),
            None => global.initializer.map_or(Fact::UNKNOWN, |constant| self.constant(constant)),
        }
    }
}
