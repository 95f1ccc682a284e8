//! The optimiser: passes that make a shader smaller and leave its results as they were.
//!
//! A function that is called several times is optimised first and then inlined; any other is optimised only where it
//! ends up. Within a function, variables become values (`split`, `promote`), after which rounds of `simplify`, `unroll`
//! and the removal of phis and dead code run until they find nothing more.
//!
//! No pass rounds differently, reassociates floats or relies on what is undefined. None moves an instruction that
//! involves other invocations, or lets a different set of them reach it.

mod branches;
mod composites;
mod copy;
mod dead_code;
mod fold;
mod globals;
mod inline;
mod memory;
mod phis;
mod promote;
mod purity;
mod ranges;
mod robust;
mod simplify;
mod split;
mod unroll;
mod variables;

use rustc_hash::FxHashSet;
use spirkit_spirv::{Capability, Decoration, Module, Op, Version};

pub(crate) use dead_code::remove_dead_code;
pub(crate) use phis::remove_trivial_phis;
pub(crate) use promote::promote;
pub use robust::{Unbounded, clamp_indices};

use crate::transform::{guards, wrappers};
use crate::{Editor, FunctionId, LocalId, Scalar, ScalarKind, Shader};

/// Rounds settle in two or three. The rest are for nests of loops to unroll, one level in each.
const MOST_ROUNDS: usize = 10;

/// What to aim for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Goal {
    /// Inlines calls, and unrolls the loops that ask for it.
    #[default]
    Speed,
    /// Does neither where the shader would grow.
    Size,
}

/// What the optimised shader may use, and what it must keep.
#[derive(Clone, Debug, Default)]
pub struct Constraints {
    /// Whether `Select` takes one condition for a whole composite, as from SPIR-V 1.4.
    selects_composites: bool,
    /// Types that may only be loaded, stored and converted.
    storage_only: Vec<Scalar>,
    /// By the instruction of their origin: the globals that debug information or another module refers to.
    pinned: FxHashSet<u32>,
}

impl Constraints {
    /// Those of a shader that will be written back into `module`.
    pub fn of(module: &Module) -> Self {
        let capabilities = module.globals().filter(|inst| inst.op() == Op::Capability);
        let capabilities: Vec<Capability> = capabilities.map(|inst| inst.value(0)).collect();
        let narrow = [
            (Capability::Int8, ScalarKind::Signed, 8),
            (Capability::Int8, ScalarKind::Unsigned, 8),
            (Capability::Int16, ScalarKind::Signed, 16),
            (Capability::Int16, ScalarKind::Unsigned, 16),
            (Capability::Float16, ScalarKind::Float, 16),
        ];
        let lacking = narrow.into_iter().filter(|(capability, ..)| !capabilities.contains(capability));
        let mut pinned = FxHashSet::default();
        for inst in module.globals() {
            let is_linked = inst.op() == Op::Decorate && inst.value::<Decoration>(1) == Decoration::LinkageAttributes;
            if is_linked || inst.result_type().is_some() {
                pinned.extend(inst.ids_from(0).filter_map(|id| module.def(id)).map(|def| def.index().0));
            }
        }
        Self {
            selects_composites: module.version() >= Version::V1_4,
            storage_only: lacking.map(|(_, kind, bits)| Scalar { kind, bits }).collect(),
            pinned,
        }
    }
}

/// What the passes over one function know of the rest.
struct Facts<'a> {
    goal: Goal,
    constraints: &'a Constraints,
    /// Whether every entry point keeps denormals and rounds to nearest, as folding does.
    has_default_floats: bool,
    /// By global.
    sharing: Vec<memory::Sharing>,
    /// By function, for those that are done: whether a call does anything but give a value.
    has_effects: Vec<bool>,
}

pub fn optimize(shader: &mut Shader, goal: Goal, constraints: &Constraints) {
    let mut facts = Facts {
        goal,
        constraints,
        has_default_floats: shader.entries().all(|entry| entry.float_modes == Default::default()),
        sharing: memory::sharing_of_globals(shader),
        has_effects: vec![true; shader.functions.len()],
    };
    let mut growth = Growth::allowed_for(shader);
    let mut inliner = inline::Inliner::new(shader, goal);
    for id in shader.reached_functions() {
        shader.edit(id, |editor| inliner.inline_calls(editor, &mut growth));
        if inliner.is_shared(id) {
            optimize_function(shader, id, &mut facts, &mut growth);
        }
        inliner.measure(shader, id);
    }
    globals::localize_private(shader, &constraints.pinned);
    for id in shader.reached_functions().into_iter().filter(|&id| !inliner.is_shared(id)) {
        optimize_function(shader, id, &mut facts, &mut growth);
    }
    // Each of these can leave a variable unread that was only copied to another.
    for pass in [globals::localize_private, globals::remove_unread, globals::remove_unread] {
        for id in pass(shader, &constraints.pinned) {
            optimize_function(shader, id, &mut facts, &mut growth);
        }
    }
    shader.note_used_globals();
}

fn optimize_function(shader: &mut Shader, id: FunctionId, facts: &mut Facts<'_>, growth: &mut Growth) {
    shader.edit(id, |editor| {
        let mut size = editor.function.size();
        for _ in 0..MOST_ROUNDS {
            let has_reshaped = round(editor, facts, growth);
            let before = std::mem::replace(&mut size, editor.function.size());
            if !has_reshaped && size == before {
                break;
            }
        }
        variables::hoist_initializers(editor);
        guards::run(editor);
        editor.substitute_everywhere();
        remove_dead_code(editor, &facts.has_effects);
    });
    shader.functions[id] = copy::compacted(&shader.functions[id]);
    facts.has_effects[id.index()] = purity::has_effects(&shader.functions[id], &facts.has_effects);
}

/// Says whether it split, promoted or unrolled anything.
fn round(editor: &mut Editor, facts: &Facts<'_>, growth: &mut Growth) -> bool {
    let mut usages = variables::usages(editor.shader, editor.function);
    let mut has_changed = split::split_aggregates(editor, &mut usages);
    has_changed |= promote::promote_by(editor, &usages, LocalId::from_index(0));
    remove_trivial_phis(editor);
    simplify::simplify(editor, facts);
    remove_dead_code(editor, &facts.has_effects);
    wrappers::run(editor);
    editor.substitute_everywhere();
    unroll::unroll_loops(editor, facts, growth) || has_changed
}

/// How many instructions inlining and unrolling may still add, which keeps time and memory in proportion to the input.
struct Growth {
    left: usize,
    /// How many may still be run to count iterations, which is in vain for a loop that has too many.
    steps: usize,
}

impl Growth {
    fn allowed_for(shader: &Shader) -> Self {
        let size: usize = shader.functions.iter().map(|(_, function)| function.insts.len()).sum();
        let left = 50_000 + 8 * size;
        Self { left, steps: 4 * left }
    }

    fn may_count(&mut self, instructions: usize) -> bool {
        self.steps = self.steps.saturating_sub(instructions);
        self.steps > 0
    }

    fn take(&mut self, instructions: usize) -> bool {
        let fits = instructions <= self.left;
        if fits {
            self.left -= instructions;
        }
        fits
    }
}
