//! Rewrites what only a fragment shader may do, in terms of private variables that the kernel sets for each fragment.

use rustc_hash::FxHashSet;
use spirkit_ir::{
    BlockId, Edit, Editor, GlobalId, GraphicsOp, ImageOpKind, ImageOperand, Inst, Op, Scalar, Shader, Space, Target,
    Terminator, Type, Value, ValueDef,
};
use spirkit_spirv::{BuiltIn, ExecutionMode};

use super::code::{add_global, emit};
use super::interface::{Interface, Sampling, Slot, of_subgroups};
use super::interpolate::{self, Interpolator, Record};
use super::survey::has_side_effect;
use crate::exchange;

/// The name of the private bool of a fragment kernel that says whether an invocation is a helper.
pub const HELPER_VARIABLE: &str = "is_helper";

/// What the kernel tells the shader's functions of the fragment at hand.
#[derive(Clone, Copy)]
pub struct Variables {
    /// Whether it is a helper, from the start or since it was discarded.
    pub is_helper: GlobalId,
    /// Whether a function has discarded it, so that its callers must return.
    pub has_ended: GlobalId,
    pub pixel: [GlobalId; 2],
    pub view: GlobalId,
    /// A bit for each covered sample.
    pub coverage: GlobalId,
    /// The word at which its triangle's record starts.
    pub record: GlobalId,
}

pub struct FragmentShader {
    shader: Shader,
    pub interface: Interface,
    pub variables: Variables,
    varyings: Vec<Slot>,
    pub clip_distances: Vec<Slot>,
    pub needs_samples: bool,
    pub sees_subgroups: bool,
    pub sees_helpers: bool,
    /// Whether it can tell which of its pixel's samples are covered.
    pub sees_samples: bool,
    pub tests_early: bool,
}

impl FragmentShader {
    pub fn new(mut shader: Shader, interface: Interface, varyings: &[Slot], clip_distances: Vec<Slot>) -> Self {
        let mut add = |scalar, name| add_global(&mut shader, Space::Private, Type::Scalar(scalar), name);
        let variables = Variables {
            is_helper: add(Scalar::BOOL, HELPER_VARIABLE),
            has_ended: add(Scalar::BOOL, "has_ended"),
            pixel: ["x", "y"].map(|name| add(Scalar::U32, name)),
            view: add(Scalar::U32, "view"),
            coverage: add(Scalar::U32, "coverage"),
            record: add(Scalar::U32, "record"),
        };
        let inputs = || interface.inputs.iter();
        let needs_samples = interface.names_samples
            || inputs().any(|it| {
                it.sampling == Sampling::Sample || it.is(BuiltIn::SampleId) || it.is(BuiltIn::SamplePosition)
            });
        let reads_subgroup = inputs().any(|it| matches!(it.slot, Slot::BuiltIn(own, _) if of_subgroups(own).is_some()));
        let sees_subgroups = reads_subgroup || interface.survey.has_subgroup_ops;
        let sees_helpers = interface.survey.asks_if_helper || inputs().any(|it| it.is(BuiltIn::HelperInvocation));
        let sees_samples = interface.survey.interpolates_at_centroid
            || inputs().any(|it| it.sampling == Sampling::Centroid || it.is(BuiltIn::SampleMask));
        let tests_early = shader.entry.modes.iter().any(|&(mode, _)| mode == ExecutionMode::EarlyFragmentTests);
        shader.entry.modes = vec![(ExecutionMode::DerivativeGroupLinearKHR, Vec::new())];
        let varyings = varyings.to_vec();
        Self {
            shader,
            interface,
            variables,
            varyings,
            clip_distances,
            needs_samples,
            sees_subgroups,
            sees_helpers,
            sees_samples,
            tests_early,
        }
    }

    /// The shader with no operation left that an engine lacks, but for derivatives.
    pub fn lowered(&self, samples: u32) -> Shader {
        let (mut shader, mut discarding) = (self.shader.clone(), FxHashSet::default());
        let survey = &self.interface.survey;
        for function in shader.functions.handles() {
            shader.edit(function, |editor| {
                // Shaders sample after a discard as if it were a demotion, which it can be if nothing could then tell.
                if survey.needs_quads && !survey.has_loops && !self.sees_subgroups {
                    demote_discards(editor);
                }
                let mut discards = self.return_at_discards(editor);
                editor.rewrite(|editor, id, inst| match inst.op {
                    Op::Call(callee) if discarding.contains(&callee) => {
                        discards = true;
                        editor.place(id);
                        self.return_if_ended(editor);
                        Edit::Remove
                    }
                    _ => self.lower(editor, inst, samples),
                });
                if discards {
                    discarding.insert(function);
                }
            });
        }
        shader
    }

    fn become_helper(&self, editor: &mut Editor<'_>) {
        emit(editor, |code| {
            code.set(code.variable(self.variables.is_helper), code.boolean(true));
            for port in self.interface.inputs.iter().filter(|port| port.is(BuiltIn::HelperInvocation)) {
                port.write(code, &[code.boolean(true)]);
            }
        });
    }

    /// Gives whether there was any.
    fn return_at_discards(&self, editor: &mut Editor<'_>) -> bool {
        let mut blocks = editor.function.live_blocks();
        blocks.retain(|&block| editor.function.blocks[block].terminator == Terminator::Discard);
        for &block in &blocks {
            at_end_of(editor, block, |editor| {
                self.become_helper(editor);
                emit(editor, |code| code.set(code.variable(self.variables.has_ended), code.boolean(true)));
                editor.function.blocks[block].terminator = early_return(editor);
            });
        }
        !blocks.is_empty()
    }

    fn return_if_ended(&self, editor: &mut Editor<'_>) {
        let has_ended = emit(editor, |code| code.get(code.variable(self.variables.has_ended)));
        let (_, then, _) = editor.branch(has_ended);
        editor.function.blocks[then].terminator = early_return(editor);
    }

    fn lower(&self, editor: &mut Editor<'_>, inst: &Inst, samples: u32) -> Edit {
        use GraphicsOp::*;
        let survey = &self.interface.survey;
        match &inst.op {
            Op::Graphics(Demote) => {
                self.become_helper(editor);
                Edit::Remove
            }
            Op::Graphics(IsHelperInvocation) => {
                Edit::Replace(emit(editor, |code| code.get(code.variable(self.variables.is_helper))))
            }
            Op::Graphics(InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset) => {
                self.interpolate(editor, inst, samples).map_or(Edit::Keep, Edit::Replace)
            }
            Op::Image(op) if op.kind == ImageOpKind::Read && self.reads_attachment(editor, inst) => {
                let Some(position) = op.position(ImageOperand::Coordinate) else { return Edit::Keep };
                let Variables { pixel: [x, y], view, .. } = self.variables;
                let parts = emit(editor, |code| [x, y, view].map(|part| code.get(code.variable(part))));
                let (ty, mut args) = (editor.shader.types.intern(Type::vector(Scalar::U32, 3)), inst.args.clone());
                args[position] = editor.construct(ty, &parts);
                Edit::Replace(editor.redo(inst, editor.ty(inst.results[0]), &args))
            }
            _ if (survey.needs_quads || survey.discards) && has_side_effect(editor.shader, editor.function, inst) => {
                self.unless_helper(editor, inst)
            }
            _ => Edit::Keep,
        }
    }

    /// An input attachment has become an array of images, so its coordinate is now too short.
    fn reads_attachment(&self, editor: &Editor<'_>, inst: &Inst) -> bool {
        let is_array =
            matches!(editor.type_of(inst.args[0]), Type::Image(image) if image.arrayed && image.dimensions() == 2);
        is_array && inst.args.get(1).is_some_and(|&coordinate| editor.lanes(coordinate) == 2)
    }

    fn unless_helper(&self, editor: &mut Editor<'_>, inst: &Inst) -> Edit {
        let is_helper = emit(editor, |code| code.get(code.variable(self.variables.is_helper)));
        let (branch, skipped, done) = editor.branch(is_helper);
        let again = editor.append(done, |editor| editor.effect(inst.op.clone(), &inst.args));
        let Some(&result) = inst.results.first() else { return Edit::Remove };
        let ty = editor.ty(result);
        for (arm, value) in [(skipped, editor.zero(ty)), (done, editor.function.add_result(again, ty))] {
            editor.function.blocks[arm].terminator = Terminator::jump(Target::Exit(branch), &[value]);
        }
        Edit::Replace(editor.function.add_result(branch, ty))
    }

    /// Fills a copy of the whole input at the point, and then follows the instruction's pointer in the copy.
    fn interpolate(&self, editor: &mut Editor<'_>, inst: &Inst, samples: u32) -> Option<Value> {
        let (mut pointer, mut path) = (inst.args[0], Vec::new());
        while let Some(access) = editor.function.source(pointer).filter(|it| it.op == Op::Access) {
            path.splice(..0, access.args[1..].iter().copied());
            pointer = access.args[0];
        }
        let ValueDef::Global(global) = editor.function.values[pointer].def else { return None };
        let copy = editor.variable(editor.pointee(pointer), None);
        let offset = match inst.op {
            Op::Graphics(GraphicsOp::InterpolateAtOffset) => editor.parts(inst.args[1]),
            _ => Vec::new(),
        };
        emit(editor, |code| {
            let get = |variable| code.get(code.variable(variable));
            let as_word = |value| {
                let scalar = code.edit(|editor| editor.scalar(value));
                code.convert(value, scalar, Scalar { bits: 32, ..scalar })
            };
            let in_pixel = match (&inst.op, &offset[..]) {
                (_, &[x, y]) => interpolate::moved(code, interpolate::centre(code), [x, y].map(as_word)),
                (Op::Graphics(GraphicsOp::InterpolateAtSample), _) => {
                    interpolate::position(code, samples, as_word(inst.args[1]))
                }
                _ => interpolate::centroid(code, samples, get(self.variables.coverage)),
            };
            let record = code.buffer(exchange::LISTS, "the list of triangles", false).skip(get(self.variables.record));
            let triangle = Interpolator::new(code, Record::Alone(record), &self.varyings);
            let at = interpolate::moved(code, triangle.corner_of(self.variables.pixel.map(get)), in_pixel);
            for port in self.interface.inputs.iter().filter(|port| port.global == global && port.is_varying()) {
                let words: Vec<_> =
                    port.slots().into_iter().map(|it| triangle.value(it, at, port.interpolation)).collect();
                port.write_within(code, copy, &words);
            }
        });
        let part = editor.access(copy, &path);
        Some(editor.load(part))
    }
}

/// Appends to a block what is said to come from its terminator.
fn at_end_of(editor: &mut Editor<'_>, block: BlockId, write: impl FnOnce(&mut Editor<'_>)) {
    let outer = std::mem::replace(&mut editor.origin, editor.function.blocks[block].origin);
    editor.append(block, write);
    editor.origin = outer;
}

fn early_return(editor: &mut Editor<'_>) -> Terminator {
    Terminator::Return(editor.function.result.map(|ty| editor.zero(ty)))
}

/// Makes `if (...) discard;` a demotion, after which the invocation carries on as a helper.
fn demote_discards(editor: &mut Editor<'_>) {
    for id in editor.function.live_insts().collect::<Vec<_>>() {
        let inst = &editor.function.insts[id];
        let (&Op::If { then, otherwise }, true) = (&inst.op, inst.results.is_empty()) else { continue };
        for (arm, other) in [(then, otherwise), (otherwise, then)] {
            let exit = Terminator::jump(Target::Exit(id), &[]);
            let blocks = &editor.function.blocks;
            // If the other arm does not come out either, nothing follows the branch.
            if blocks[arm].terminator == Terminator::Discard && blocks[other].terminator == exit {
                at_end_of(editor, arm, |editor| _ = editor.effect(Op::Graphics(GraphicsOp::Demote), &[]));
                editor.function.blocks[arm].terminator = exit;
            }
        }
    }
}
