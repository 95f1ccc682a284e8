//! The fragment kernel: one workgroup walks a list of triangles and their blocks, with a lane for each pixel.
//!
//! Blocks lie on a fixed grid, so a pixel always falls to the same lane, and that lane meets its triangles in order.
//! Attachments are stored for all lanes, those that changed nothing too, which lets the JIT move whole vectors.

use spirkit_ir::scalar::Num;
use spirkit_ir::{ConstantValue, Op, Scalar, Shader, Space, SubgroupOp, Type, Value};
use spirkit_spirv::BuiltIn;

use super::Linked;
use super::blend::Blender;
use super::code::{Code, Words, wrap};
use super::depth_stencil::{Tested, Tests};
use super::fragment_ops::FragmentShader;
use super::interface::{Interpolation, Port, Sampling, Slot, of_subgroups};
use super::interpolate::{self, Interpolator, Point};
use super::vertex::MOST_DISTANCES;
use crate::exchange::{
    self, BLOCK_SIDE, LANES, LIST_WORDS, SAMPLE_SHIFT, TILE_SIDE, TileLayout, Y_SHIFT, fragment_list, triangle,
};
use crate::state::{FragmentOps, MAX_COLOR_ATTACHMENTS};

#[derive(PartialEq)]
pub struct FragmentKey {
    pub layout: TileLayout,
    pub ops: FragmentOps,
    pub counts_samples: bool,
}

pub fn provides(space: Space, built_in: BuiltIn) -> Option<(Num, u32)> {
    use BuiltIn as B;
    match (space, built_in) {
        (_, B::SampleMask) => Some((Num::I32, 1)),
        (Space::Output, B::FragDepth) => Some((Num::F32, 1)),
        (Space::Output, _) => None,
        (_, B::FragCoord) => Some((Num::F32, 4)),
        (_, B::PointCoord | B::SamplePosition) => Some((Num::F32, 2)),
        (_, B::ClipDistance | B::CullDistance) => Some((Num::F32, MOST_DISTANCES)),
        (_, B::FrontFacing | B::HelperInvocation) => Some((Num::Bool, 1)),
        (_, B::PrimitiveId | B::SampleId | B::ViewIndex | B::Layer | B::ViewportIndex) => Some((Num::I32, 1)),
        _ => of_subgroups(built_in),
    }
}

/// When depth and stencil are tested.
#[derive(Clone, Copy, PartialEq)]
enum Timing {
    /// Tested and written before the shader runs.
    Early,
    /// Tested before, to save running it, and written after, for the samples that it has left.
    EarlyTestLateWrite,
    Late,
}

fn timing(shader: &FragmentShader, key: &FragmentKey) -> Timing {
    let (interface, survey) = (&shader.interface, &shader.interface.survey);
    let writes = |built_in| interface.output(Slot::BuiltIn(built_in, 0)).is_some();
    let drops_samples = survey.discards || writes(BuiltIn::SampleMask) || key.ops.alpha_to_coverage;
    let tests_stencil = key.ops.stencil_test && key.layout.formats[TileLayout::STENCIL].is_some();
    if shader.tests_early {
        Timing::Early
    } else if survey.has_side_effects || writes(BuiltIn::FragDepth) || tests_stencil && drops_samples {
        Timing::Late
    } else if tests_stencil {
        // A sample that fails changes the stencil too.
        Timing::Early
    } else {
        Timing::EarlyTestLateWrite
    }
}

pub fn kernel(linked: &Linked, key: &FragmentKey) -> Shader {
    let mut shader = linked.fragment.lowered(key.layout.samples);
    wrap(&mut shader, LANES, |code, shade| {
        let list_start = code.mul(code.built_in(BuiltIn::WorkgroupId, 1), code.int(LIST_WORDS));
        let list = code.buffer(exchange::LISTS, "the list of triangles", false).skip(list_start);
        let lane = code.built_in(BuiltIn::LocalInvocationIndex, 0);
        let tile = code.buffer(exchange::TILES, "an attachment", true).skip(list.int(fragment_list::TILE)).skip(lane);
        if key.counts_samples {
            tile.set(0, code.int(0));
        }
        let (shader, shades_samples) = (&linked.fragment, linked.shades_samples(&key.ops, key.layout.samples));
        let block_words = 1 + if shades_samples { 1 } else { key.layout.samples };
        let blender = Blender::new(code, &key.ops, list.floats(fragment_list::BLEND_CONSTANTS));

        code.walk(code.int(fragment_list::WORDS), list.int(fragment_list::END), |start| {
            let record = list.skip(start);
            let (end, triangle) = (record.int(triangle::END), Interpolator::new(code, record, &linked.varyings));
            let tests = Tests::new(code, &key.ops, &key.layout, list, record);
            code.walk(code.add(start, code.int(triangle::WORDS)), end, |at| {
                let context = Context { code, shader, key, shades_samples, list, record, tile, lane };
                let block = Block::new(context, &triangle, list.skip(at));
                code.set(code.variable(shader.variables.record), code.add(list_start, start));
                block.draw(&tests, &blender, shade);
                code.add(at, code.int(block_words))
            });
            end
        });
    });
    shader
}

#[derive(Clone, Copy)]
struct Context<'c, 'a> {
    code: &'c Code<'a>,
    shader: &'c FragmentShader,
    key: &'c FragmentKey,
    shades_samples: bool,
    list: Words<'c, 'a>,
    record: Words<'c, 'a>,
    /// This lane's first word in the thread's tile.
    tile: Words<'c, 'a>,
    lane: Value,
}

/// One of the samples that an invocation stands for.
struct Sample {
    number: Value,
    /// In its pixel, and from the triangle's origin.
    position: Point,
    at: Point,
    /// The lanes that the triangle covers.
    mask: Value,
    /// Which of the tile's blocks of samples it is.
    index: Value,
}

struct Block<'c, 'a> {
    context: Context<'c, 'a>,
    triangle: &'c Interpolator<'c, 'a>,
    pixel: [Value; 2],
    corner: Point,
    samples: Vec<Sample>,
}

impl<'c, 'a> Block<'c, 'a> {
    fn new(context: Context<'c, 'a>, triangle: &'c Interpolator<'c, 'a>, entry: Words<'c, 'a>) -> Self {
        let Context { code, key, lane, .. } = context;
        let field = |word, shift: u32, mask: u32| code.and(code.shr(word, code.int(shift)), code.int(mask));
        let (place, count) = (entry.int(0), key.layout.samples);
        let [x, y] = [0, Y_SHIFT].map(|shift| field(place, shift, (1 << Y_SHIFT) - 1));
        // As `pixel_of_lane` has it.
        let in_block = [0, 1].map(|axis| code.or(field(lane, axis, 1), field(lane, axis + 1, 2)));
        let pixel = [code.add(x, in_block[0]), code.add(y, in_block[1])];
        let corner = triangle.corner_of(pixel);

        let blocks_across = (TILE_SIDE / BLOCK_SIDE) as u32;
        let [column, row] = [x, y].map(|at| field(at, BLOCK_SIDE.ilog2(), blocks_across - 1));
        let first_index = code.mul(code.add(code.mul(row, code.int(blocks_across)), column), code.int(count));
        let sample = |number, position, mask_word| {
            let (at, index) = (interpolate::moved(code, corner, position), code.add(first_index, number));
            Sample { number, position, at, mask: entry.int(mask_word), index }
        };
        let samples = if context.shades_samples {
            let number = code.shr(place, code.int(SAMPLE_SHIFT));
            vec![sample(number, interpolate::position(code, count, number), 1)]
        } else {
            let fixed = |it: u32| sample(code.int(it), interpolate::fixed_position(code, count, it as usize), 1 + it);
            (0..count).map(fixed).collect()
        };
        Self { context, triangle, pixel, corner, samples }
    }

    fn draw(&self, tests: &Tests<'_, '_>, blender: &Blender<'_, '_>, shade: &dyn Fn()) {
        let Context { code, shader, key, lane, .. } = self.context;
        let mut covered: Vec<Value> = self.samples.iter().map(|sample| self.is_covered(sample)).collect();
        let coverage = self.bits(&covered);
        let timing = timing(shader, key);
        let mut tested = Vec::new();
        if timing != Timing::Late {
            tested = self.test(tests, None);
            for (covered, tested) in covered.iter_mut().zip(&tested) {
                if timing == Timing::Early {
                    tests.write(tested, *covered);
                }
                *covered = code.both(*covered, tested.passes);
            }
        }

        let is_live = code.any(covered.iter().copied());
        let any_is_live = code.edit(|editor| {
            let ty = editor.shader.types.intern(Type::Scalar(Scalar::BOOL));
            editor.emit(Op::Subgroup(SubgroupOp::Any), ty, &[is_live])
        });
        code.when(any_is_live, || {
            self.start_invocation(is_live, coverage);
            let mut runs = is_live;
            if shader.interface.survey.needs_quads {
                let quad = code.shl(code.int(0b1111), code.and(lane, code.int(!3)));
                runs = code.any(self.samples.iter().map(|sample| code.is_set(code.and(sample.mask, quad))));
            }
            code.when(runs, shade);

            for (covered, sample) in covered.iter_mut().zip(&self.samples) {
                *covered = self.survives(*covered, sample);
            }
            if timing == Timing::Late {
                tested = self.test(tests, shader.interface.output(Slot::BuiltIn(BuiltIn::FragDepth, 0)));
            }
            if timing != Timing::Early {
                for (covered, tested) in covered.iter_mut().zip(&tested) {
                    self.blaming(Slot::BuiltIn(BuiltIn::FragDepth, 0), || tests.write(tested, *covered));
                    *covered = code.and_then(*covered, tested.passes);
                }
            }
            self.count(&covered);
            (0..MAX_COLOR_ATTACHMENTS).for_each(|attachment| self.write_color(blender, attachment, &covered));
        });
    }

    fn is_covered(&self, sample: &Sample) -> Value {
        let Context { code, shader, lane, .. } = self.context;
        let mut covered = code.is_set(code.and(sample.mask, code.shl(code.int(1), lane)));
        for &slot in &shader.clip_distances {
            let distance = self.triangle.value(slot, sample.at, Interpolation::Perspective);
            covered = code.both(covered, code.fat_most(code.float(0.0), distance));
        }
        covered
    }

    /// A bit for each sample of which its condition holds.
    fn bits(&self, conditions: &[Value]) -> Value {
        let code = self.context.code;
        self.samples.iter().zip(conditions).fold(code.int(0), |bits, (sample, &condition)| {
            code.or(bits, code.select(condition, code.shl(code.int(1), sample.number), code.int(0)))
        })
    }

    /// This lane's first word of a sample in a plane. The texel's next word is `LANES` further on.
    fn texel(&self, plane: usize, sample: &Sample) -> Words<'c, 'a> {
        let Context { code, key, tile, .. } = self.context;
        let words = key.layout.formats[plane].map_or(1, |format| format.word_count());
        tile.skip(code.int(key.layout.plane_start(plane))).skip_each(sample.index, 4 * words * LANES)
    }

    fn test(&self, tests: &Tests<'_, '_>, replaced_depth: Option<&Port>) -> Vec<Tested<'c, 'a>> {
        let replaced = replaced_depth.map(|port| port.read(self.context.code)[0]);
        let test = |sample: &Sample| {
            let depth = replaced.unwrap_or_else(|| self.triangle.depth(sample.at));
            tests.test(depth, self.texel(TileLayout::DEPTH, sample), self.texel(TileLayout::STENCIL, sample))
        };
        self.samples.iter().map(test).collect()
    }

    /// Gives the shader's variables the values that a new invocation has.
    fn start_invocation(&self, is_live: Value, coverage: Value) {
        let Context { code, shader, key, list, record, shades_samples, .. } = self.context;
        code.edit(|editor| {
            for id in editor.shader.globals.handles().filter(|id| shader.interface.survey.written.contains(id)) {
                let pointer = editor.global(id);
                if editor.space(pointer) == Some(Space::Private) {
                    let (initializer, ty) = (editor.shader.globals[id].initializer, editor.pointee(pointer));
                    let first =
                        initializer.unwrap_or_else(|| editor.shader.plain_constant(ty, ConstantValue::Undefined));
                    let first = editor.constant(first);
                    editor.store(pointer, first);
                }
            }
        });
        let (variables, view) = (shader.variables, list.int(fragment_list::VIEW));
        for (variable, value) in [
            (variables.is_helper, code.not(is_live)),
            (variables.has_ended, code.boolean(false)),
            (variables.pixel[0], self.pixel[0]),
            (variables.pixel[1], self.pixel[1]),
            (variables.view, view),
            (variables.coverage, coverage),
        ] {
            code.set(code.variable(variable), value);
        }

        let (first, centre) = (&self.samples[0], interpolate::centre(code));
        let is_at_sample = shades_samples || key.layout.samples == 1;
        let (position, at) = if is_at_sample { (first.position, first.at) } else { (centre, self.moved(centre)) };
        let (at_centre, at_centroid) = match (shades_samples, key.ops.sample_shading) {
            (true, true) => (at, at),
            (true, false) => (self.moved(centre), at),
            (false, _) if is_at_sample => (at, at),
            (false, _) => (at, self.moved(interpolate::centroid(code, key.layout.samples, coverage))),
        };
        for port in &shader.interface.inputs {
            let word = |slot| match (slot, port.sampling) {
                (_, Sampling::Centre) if port.is_varying() => self.triangle.value(slot, at_centre, port.interpolation),
                (_, Sampling::Centroid) if port.is_varying() => {
                    self.triangle.value(slot, at_centroid, port.interpolation)
                }
                (_, Sampling::Sample) if port.is_varying() => self.triangle.value(slot, at, port.interpolation),
                (Slot::BuiltIn(built_in, component), _) => match (built_in, component as usize) {
                    (BuiltIn::FragCoord, axis @ (0 | 1)) => code.fadd(code.to_float(self.pixel[axis]), position[axis]),
                    (BuiltIn::FragCoord, 2) => self.triangle.depth(at),
                    (BuiltIn::FragCoord, _) => self.triangle.inverse_w(at),
                    (BuiltIn::PointCoord, axis) => self.triangle.weights(at_centre, Interpolation::Perspective)[axis],
                    (BuiltIn::SamplePosition, axis) => first.position[axis],
                    (BuiltIn::SampleId, _) => first.number,
                    (BuiltIn::SampleMask, _) => coverage,
                    (BuiltIn::FrontFacing, _) => code.is_set(record.int(triangle::IS_FRONT)),
                    (BuiltIn::HelperInvocation, _) => code.not(is_live),
                    (BuiltIn::PrimitiveId, _) => record.int(triangle::PRIMITIVE_ID),
                    (BuiltIn::ViewIndex, _) => view,
                    (BuiltIn::Layer | BuiltIn::ViewportIndex, _) => code.int(0),
                    _ => code.built_in(built_in, component),
                },
                (Slot::Component(_) | Slot::SecondSource(_), _) => code.int(0),
            };
            port.write(code, &port.slots().into_iter().map(word).collect::<Vec<_>>());
        }
    }

    fn moved(&self, by: Point) -> Point {
        interpolate::moved(self.context.code, self.corner, by)
    }

    fn output(&self, slot: Slot) -> Option<Value> {
        Some(self.context.shader.interface.output(slot)?.read(self.context.code)[0])
    }

    /// If the shader has this output, what is written meanwhile is said to come from it.
    fn blaming(&self, slot: Slot, write: impl FnOnce()) {
        match self.context.shader.interface.output(slot) {
            Some(port) => self.context.code.blaming(port.origin, write),
            None => write(),
        }
    }

    /// Whether a sample is still covered once the shader has had its say.
    fn survives(&self, mut covered: Value, sample: &Sample) -> Value {
        let Context { code, shader, key, .. } = self.context;
        if shader.interface.survey.discards {
            covered = code.both(covered, code.not(code.get(code.variable(shader.variables.is_helper))));
        }
        if let Some(mask) = self.output(Slot::BuiltIn(BuiltIn::SampleMask, 0)) {
            covered = code.and_then(covered, code.is_set(code.and(code.shr(mask, sample.number), code.int(1))));
        }
        if key.ops.alpha_to_coverage
            && let Some(alpha) = self.output(Slot::Component(3))
        {
            let needed = code.fadd(code.to_float(sample.number), code.float(0.5));
            covered =
                code.and_then(covered, code.fless(needed, code.fmul(alpha, code.float(key.layout.samples as f32))));
        }
        covered
    }

    fn count(&self, passed: &[Value]) {
        let Context { code, key, tile, .. } = self.context;
        if key.counts_samples {
            let add = |sum, &passed: &Value| code.add(sum, code.select(passed, code.int(1), code.int(0)));
            tile.set(0, passed.iter().fold(tile.int(0), add));
        }
    }

    fn write_color(&self, blender: &Blender<'_, '_>, attachment: usize, passed: &[Value]) {
        let Some(format) = self.context.key.layout.formats[attachment] else { return };
        let slots = [0, 1, 2, 3].map(|component| Slot::Component(4 * attachment as u32 + component));
        let color = slots.map(|slot| self.output(slot));
        // An attachment that the shader has no output for is left as it is.
        let Some(first) = color.iter().position(Option::is_some) else { return };
        let second = [0, 1, 2, 3].map(|component| self.output(Slot::SecondSource(component)));
        let texels = self.samples.iter().zip(passed).map(|(sample, &passed)| (self.texel(attachment, sample), passed));
        self.blaming(slots[first], || blender.write(attachment, format, [color, second], texels));
    }
}
