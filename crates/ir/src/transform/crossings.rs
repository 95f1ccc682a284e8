//! Replaces each jump that crosses more constructs than a language allows.
//!
//! It sets a flag and leaves the innermost loop or switch instead, and is made again after that:
//!
//! ```text
//! W: switch { loop { if c { exit W(v) } } }   becomes   W: switch { loop { if c { flag = true; x = v; break } }
//!                                                                   if flag { exit W(x) } }
//! ```
//!
//! Jumps to the end of an `If` and into the next case are left as they are.

use rustc_hash::FxHashMap;

use crate::stack::deeper;
use crate::{BlockId, Editor, InstId, Op, Target, Terminator, Value};

/// The jumps that a language has. All can leave the innermost loop or switch, and none can leave an inner loop too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Jumps {
    /// A loop can be left or continued from inside a switch.
    Spirv,
    /// It can only be continued from there.
    BreakAndContinue,
    /// Not even that.
    StoppedBySwitches,
}

pub(crate) fn run(editor: &mut Editor, jumps: Jumps) {
    let body = editor.function.body;
    Flags { jumps, crossings: FxHashMap::default() }.visit(editor, body, Context::default());
}

#[derive(Clone, Copy, Default)]
struct Context {
    /// The innermost loop or switch.
    breakable: Option<InstId>,
    innermost_loop: Option<InstId>,
}

/// The variables that hold a jump while it crosses a construct.
struct Crossing {
    target: Target,
    flag: Value,
    values: Vec<Value>,
}

struct Flags {
    jumps: Jumps,
    /// By the construct that they cross.
    crossings: FxHashMap<InstId, Vec<Crossing>>,
}

impl Flags {
    fn visit(&mut self, editor: &mut Editor, block: BlockId, context: Context) {
        let insts = editor.function.take_insts(block);
        editor.append(block, |editor| {
            insts.into_iter().for_each(|inst| self.construct(editor, inst, context));
            self.cross(editor, block, context);
        });
    }

    fn construct(&mut self, editor: &mut Editor, inst: InstId, context: Context) {
        let op = &editor.function.insts[inst].op;
        let inner = match op {
            _ if !op.is_construct() => return editor.place(inst),
            Op::Loop { .. } => Context { breakable: Some(inst), innermost_loop: Some(inst) },
            Op::Switch(_) => Context { breakable: Some(inst), ..context },
            _ => context,
        };
        for block in op.blocks().collect::<Vec<_>>() {
            deeper(|| self.visit(editor, block, inner));
        }
        let crossings = self.crossings.remove(&inst).unwrap_or_default();
        for crossing in &crossings {
            let unset = editor.boolean(false);
            editor.store(crossing.flag, unset);
        }
        editor.place(inst);
        for Crossing { target, flag, values } in crossings {
            let is_set = editor.load(flag);
            let values: Vec<_> = values.into_iter().map(|variable| editor.load(variable)).collect();
            let then = editor.jump_if(is_set, target);
            editor.function.blocks[then].terminator = Terminator::jump(target, &values);
            self.visit(editor, then, context);
        }
    }

    fn is_allowed(&self, editor: &Editor, target: Target, context: Context) -> bool {
        let passes_switches = match (target, &editor.function.insts[target.construct()].op) {
            (Target::FallThrough(_), _) | (_, Op::If { .. }) => return true,
            (Target::Exit(_), Op::Loop { .. }) => self.jumps == Jumps::Spirv,
            (Target::Exit(_), _) => false,
            (Target::Continue(_) | Target::Repeat(_), _) => self.jumps != Jumps::StoppedBySwitches,
        };
        let reached = if passes_switches { context.innermost_loop } else { context.breakable };
        reached == Some(target.construct())
    }

    fn cross(&mut self, editor: &mut Editor, block: BlockId, context: Context) {
        let Terminator::Jump { target, values } = editor.function.blocks[block].terminator.clone() else { return };
        let Some(breakable) = context.breakable else { return };
        if self.is_allowed(editor, target, context) {
            return;
        }
        editor.origin = editor.function.blocks[block].origin;
        let (set, crossings) = (editor.boolean(true), self.crossings.entry(breakable).or_default());
        let known = crossings.iter().position(|crossing| crossing.target == target).unwrap_or_else(|| {
            let name = match (self.jumps, target) {
                (Jumps::Spirv, _) => None,
                (_, Target::Exit(_)) => Some("should_break".into()),
                _ => Some("should_continue".into()),
            };
            let flag = editor.variable(editor.ty(set), name);
            let values = values.iter().map(|&value| editor.variable(editor.ty(value), None)).collect();
            crossings.push(Crossing { target, flag, values });
            crossings.len() - 1
        });
        editor.store(crossings[known].flag, set);
        crossings[known].values.iter().zip(values).for_each(|(&variable, value)| editor.store(variable, value));
        let results = editor.function.insts[breakable].results.clone();
        let unused: Vec<_> = results.into_iter().map(|result| editor.undefined(editor.ty(result))).collect();
        editor.function.blocks[block].terminator = Terminator::jump(Target::Exit(breakable), &unused);
    }
}
