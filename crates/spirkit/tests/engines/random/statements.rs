//! Random structured control flow.

use super::dice::Dice;
use super::expressions::Want;
use super::memory::ARRAY_LENGTH;
use super::plan::{Ty, U32};
use super::writer::Writer;

/// Functions may call those with higher numbers; `main` is 0. Only the first helper may hold barriers.
pub const FUNCTIONS: u32 = 4;

/// What may be done with workgroup memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Closed,
    Writing,
    Reading,
}

#[derive(Clone, Copy)]
enum Destination {
    Block(usize),
    Return,
}

/// A way out of the current constructs.
#[derive(Clone, Copy)]
struct Exit {
    destination: Destination,
    /// Whether it skips barriers, so that the workgroup must take it together.
    needs_all: bool,
}

#[derive(Clone, Copy)]
pub struct Context {
    function: u32,
    /// Whether the whole workgroup is certain to be here together.
    together: bool,
    pub phase: Phase,
    depth: u32,
    /// A return, the innermost loop's merge and continue target, and the innermost switch's merge.
    exits: [Option<Exit>; 4],
}

impl Context {
    fn want(self, uniform: bool, depth: u32) -> Want {
        Want { context: self, uniform, depth }
    }

    fn exit_to(self, target: usize) -> Option<Exit> {
        Some(Exit { destination: Destination::Block(target), needs_all: self.together })
    }
}

impl Writer<'_> {
    pub fn function(&mut self, dice: &mut Dice, function: u32) {
        let plan = self.plan;
        let together = plan.barriers && function <= 1;
        let (phase, depth) =
            (if together { Phase::Writing } else { Phase::Closed }, if function == 0 { plan.depth } else { 2 });
        let exits = [Some(Exit { destination: Destination::Return, needs_all: together }), None, None, None];
        let context = Context { function, together, phase, depth, exits };
        let first_local = self.prologue(function);
        if let (0, Some(channel)) = (function, plan.polling) {
            let seen = self.wait_in_line(dice, channel);
            self.declare(U32, false, false, seen);
        }
        for ty in plan.types.iter().copied().chain([U32]) {
            let uniform = together && dice.one_in(3);
            let value = self.expression(dice, ty, context.want(uniform, 1));
            self.declare(ty, uniform, true, value);
        }
        let count = if function == 0 { 3 + dice.below(5) } else { 1 + dice.below(3) };
        (0..count).for_each(|_| self.statement(dice, context));
        self.leave_function(dice, context);
        self.line("OpFunctionEnd");
        self.lines.splice(first_local..first_local, std::mem::take(&mut self.locals));
    }

    /// Returns the line at which the function's variables belong.
    fn prologue(&mut self, function: u32) -> usize {
        let array = format!("array{ARRAY_LENGTH}_u32");
        (self.variables, self.cursor) = (Vec::new(), None);
        let mut argument = None;
        if function == 0 {
            self.line("%main = OpFunction %void None %fn");
            self.array = self.local(array);
        } else {
            self.line(format_args!("%helper{function} = OpFunction %u32 None %helper"));
            self.invocation = self.op("FunctionParameter", U32, "");
            argument = Some(self.op("FunctionParameter", U32, ""));
            self.array = self.op("FunctionParameter", format_args!("Function_{array}"), "");
        }
        let entry = self.target();
        self.enter(entry);
        let first_local = self.lines.len();
        match argument {
            Some(argument) => _ = self.declare(U32, false, true, argument),
            None => self.number_invocation(),
        }
        first_local
    }

    fn number_invocation(&mut self) {
        self.invocation = self.built_in("GlobalInvocationId", 2);
        for axis in [1, 0] {
            let scaled = self.with("IMul", &self.invocation.clone(), self.plan.size[axis] * self.plan.groups[axis]);
            let position = self.built_in("GlobalInvocationId", axis as u32);
            self.invocation = self.op("IAdd", U32, format_args!("{scaled} {position}"));
        }
    }

    /// Returns a digest of the variables, or in `main` stores it.
    fn leave_function(&mut self, dice: &mut Dice, context: Context) {
        if self.block.is_none() {
            return;
        }
        let mut digest = self.op("Load", U32, "%trail");
        for variable in 0..self.variables.len() {
            let Some(dice) = &mut self.part(dice) else { continue };
            let (mut value, mut ty) = (self.read(variable), self.variables[variable].ty);
            if let Ty::Float(bits) = ty {
                value = self.without_nan(value, ty);
                (value, ty) = (self.op("Bitcast", Ty::Int(bits), value), Ty::Int(bits));
            }
            if ty == Ty::Int(64) {
                value = self.op("UMod", ty, format_args!("{value} %u64_4294967291"));
            }
            let (word, scaled) = (self.convert(dice, value, ty, U32), self.with("IMul", &digest, 31));
            digest = self.op("IAdd", U32, format_args!("{scaled} {word}"));
        }
        if context.function == 0 {
            self.line(format!("OpStore %digests[{}] {digest}", self.invocation));
            self.end("OpReturn", &[]);
        } else {
            self.end(format_args!("OpReturnValue {digest}"), &[]);
        }
    }

    fn statements(&mut self, dice: &mut Dice, context: Context) {
        (0..1 + dice.below(3)).for_each(|_| self.statement(dice, context));
    }

    fn statement(&mut self, parent: &mut Dice, context: Context) {
        let (Some(dice), Some(_)) = (&mut self.part(parent), &self.block) else { return };
        // A construct either keeps the workgroup together, or is free to split it.
        let together = context.together && dice.below(3) > 0;
        let (want, inner) =
            (context.want(false, 2), Context { depth: context.depth.saturating_sub(1), together, ..context });
        if self.plan.wild && dice.one_in(4) {
            let word = self.wild_access(dice, context.want(false, 0));
            return self.mix_in(word);
        }
        match dice.below(if context.depth == 0 { 11 } else { 22 }) {
            0..3 => self.store(dice, want),
            3 => self.move_cursor(dice, want),
            4 | 5 if self.plan.atomics => {
                if let Some(old) = self.atomic(dice, want) {
                    self.assign_word(dice, old);
                }
            }
            6 if context.function + 1 < FUNCTIONS => self.call(dice, context),
            7 => self.conditional_exit(dice, context),
            4..11 => self.assignment(dice, context),
            11..14 if context.together && context.phase == Phase::Writing => {
                self.exchange(dice, Context { together: true, ..inner })
            }
            11..17 => self.selection(dice, inner),
            17..20 => self.repetition(dice, inner),
            _ => self.switch(dice, inner),
        }
    }

    fn assignment(&mut self, dice: &mut Dice, context: Context) {
        let may_assign =
            |&index: &usize| self.variables[index].assignable && (context.together || !self.variables[index].uniform);
        let variables: Vec<_> = (0..self.variables.len()).filter(may_assign).collect();
        if !variables.is_empty() {
            let (variable, depth) = (dice.pick(&variables), dice.below(4));
            let value = self.expression(
                dice,
                self.variables[variable].ty,
                context.want(self.variables[variable].uniform, depth),
            );
            self.assign(variable, value);
        }
    }

    fn assign_word(&mut self, dice: &mut Dice, word: String) {
        if let Some(variable) = self.variables.iter().rposition(|variable| variable.assignable && !variable.uniform) {
            let value = self.convert(dice, word, U32, self.variables[variable].ty);
            self.assign(variable, value);
        }
    }

    /// Makes the invocation's digest depend on `word`, whatever is assigned later.
    fn mix_in(&mut self, word: String) {
        let old = self.op("Load", U32, "%trail");
        let scaled = self.with("IMul", &old, 31);
        let new = self.op("IAdd", U32, format_args!("{scaled} {word}"));
        self.line(format_args!("OpStore %trail {new}"));
    }

    fn call(&mut self, dice: &mut Dice, context: Context) {
        let may_wait = !self.plan.barriers || context.together && context.phase == Phase::Writing;
        let first = (context.function + 1).max(if may_wait { 1 } else { 2 });
        let (callee, argument) =
            (first + dice.below(FUNCTIONS - first), self.expression(dice, U32, context.want(false, 1)));
        self.called.push(callee);
        let result =
            self.op("FunctionCall", U32, format!("%helper{callee} {} {argument} {}", self.invocation, self.array));
        self.assign_word(dice, result);
    }

    /// Two barriers, between which all of workgroup memory may be read.
    fn exchange(&mut self, dice: &mut Dice, context: Context) {
        const BARRIER: &str = "OpControlBarrier %u32_2 %u32_2 %u32_264";
        self.store(dice, context.want(false, 1));
        self.line(BARRIER);
        let reading = Context { phase: Phase::Reading, exits: [None; 4], ..context };
        let neighbour = self.load_shared(dice, reading.want(false, 1));
        self.assign_word(dice, neighbour);
        self.statements(dice, reading);
        self.line(BARRIER);
    }

    fn exit(dice: &mut Dice, context: Context) -> Option<Exit> {
        let exits: Vec<_> =
            context.exits.into_iter().flatten().filter(|exit| context.together || !exit.needs_all).collect();
        let exit = (!exits.is_empty()).then(|| dice.pick(&exits))?;
        (matches!(exit.destination, Destination::Block(_)) || dice.one_in(2)).then_some(exit)
    }

    /// A branch out of the current constructs that has no merge instruction.
    fn conditional_exit(&mut self, dice: &mut Dice, context: Context) {
        let Some(Exit { destination: Destination::Block(target), needs_all }) = Self::exit(dice, context) else {
            return;
        };
        let (condition, next) = (self.expression(dice, Ty::Bool, context.want(needs_all, 2)), self.target());
        self.branch_if(&condition, if dice.one_in(2) { [target, next] } else { [next, target] });
        self.enter(next);
    }

    /// Statements that end in an exit, or else go on to `next`.
    fn arm(&mut self, dice: &mut Dice, context: Context, next: usize) {
        let dice = &mut dice.fork();
        self.statements(dice, context);
        let taken = |mut dice: Dice| {
            let exit = Self::exit(&mut dice, context)?;
            dice.one_in(3).then_some(exit)
        };
        match self.part(dice).and_then(taken) {
            Some(Exit { destination: Destination::Block(target), .. }) => self.branch(target),
            Some(_) => self.leave_function(dice, context),
            None => self.branch(next),
        }
    }

    fn selection(&mut self, dice: &mut Dice, context: Context) {
        let uniform = context.together || dice.one_in(4);
        let condition = self.expression(dice, Ty::Bool, context.want(uniform, 2));
        let [then, otherwise, merge, join] = [(); 4].map(|()| self.target());
        let has_else = dice.one_in(2);
        // The two sides may meet before the merge block.
        let next = if has_else && dice.one_in(6) { join } else { merge };
        self.line(format!("OpSelectionMerge {} None", self.label(merge)));
        self.branch_if(&condition, [then, if has_else { otherwise } else { merge }]);
        for side in [then, otherwise].into_iter().take(1 + usize::from(has_else)) {
            self.enter(side);
            self.arm(dice, context, next);
        }
        if !self.targets[join].edges.is_empty() {
            self.enter(join);
            self.arm(dice, context, merge);
        }
        self.enter_merge(merge);
    }

    fn switch(&mut self, dice: &mut Dice, mut context: Context) {
        let uniform = context.together || dice.one_in(4);
        let selector = self.below(dice, 6, context.want(uniform, 2));
        let mut blocks: Vec<_> = (0..2 + dice.below(4)).map(|_| self.target()).collect();
        let (cases, merge) = (blocks.len() - 1, blocks[blocks.len() - 1]);
        let default = dice.pick(&blocks);
        let mut pairs: Vec<_> =
            (0..).zip(&blocks[..cases]).filter(|&(_, &block)| block != default).map(|(at, &it)| (at, it)).collect();
        if let Some(&(_, shared)) = pairs.last()
            && dice.one_in(2)
        {
            pairs.push((5, shared));
        }
        let pairs: Vec<_> = pairs.into_iter().map(|(value, block)| format!("{value} {}", self.label(block))).collect();
        self.line(format!("OpSelectionMerge {} None", self.label(merge)));
        blocks.truncate(cases + usize::from(default == merge));
        self.end(format!("OpSwitch {selector} {} {}", self.label(default), pairs.join(" ")), &blocks);
        context.exits[3] = context.exit_to(merge);
        for case in 0..cases {
            self.enter(blocks[case]);
            let next = if case + 1 < blocks.len() && dice.one_in(3) { blocks[case + 1] } else { merge };
            self.arm(dice, context, next);
        }
        self.enter_merge(merge);
    }

    /// A counted loop, with its test in its header, in a block of its own or in its continuing block; or all one block.
    fn repetition(&mut self, dice: &mut Dice, outer: Context) {
        let uniform = outer.together || dice.one_in(3);
        let trips = self.below(dice, 5, outer.want(uniform, 1));
        let counter = self.declare(U32, outer.together, false, "%u32_0".into());
        let [header, test, body, latch, merge] = [(); 5].map(|()| self.target());
        let shape = dice.below(8);
        let (phis, header_values) = (self.enter_header(header), self.variables.clone());
        let is_below = |this: &mut Self| {
            let count = this.read(counter);
            this.op("ULessThan", Ty::Bool, format_args!("{count} {trips}"))
        };
        let step = |this: &mut Self, dice: &mut Dice| {
            this.part(dice).into_iter().for_each(|mut dice| this.assignment(&mut dice, outer));
            let count = this.read(counter);
            let next = this.with("IAdd", &count, 1);
            this.assign(counter, next);
            is_below(this)
        };
        let condition = if shape == 0 { step(self, dice) } else { is_below(self) };
        self.line(format!(
            "OpLoopMerge {} {} None",
            self.label(merge),
            self.label(if shape == 0 { header } else { latch })
        ));
        match shape {
            0 => self.branch_if(&condition, [header, merge]),
            1 | 2 => self.branch(body),
            3 | 4 => self.branch_if(&condition, [body, merge]),
            _ => {
                self.branch(test);
                self.enter(test);
                let condition = is_below(self);
                self.branch_if(&condition, [body, merge]);
            }
        }
        if shape != 0 {
            self.enter(body);
            let context =
                Context { exits: [outer.exits[0], outer.exit_to(merge), outer.exit_to(latch), None], ..outer };
            self.statements(dice, context);
            self.arm(dice, context, latch);
            if !self.enter(latch) {
                self.variables = header_values;
                self.branch(header);
            } else if let (condition, 1 | 2) = (step(self, dice), shape) {
                self.branch_if(&condition, [header, merge]);
            } else {
                self.branch(header);
            }
        }
        self.close_header(header, phis);
        self.enter_merge(merge);
        // The count is where lanes that left at different times differ most plainly.
        if self.block.is_some() && dice.one_in(2) {
            let count = self.read(counter);
            self.assign_word(dice, count);
        }
        self.variables.pop();
    }
}
