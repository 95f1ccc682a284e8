//! The fragment kernel: one workgroup walks a list of quads, a few at a time, with a lane for each pixel.
//!
//! A pixel always falls to the same lane, which meets its triangles in order. Attachments are stored for all lanes,
//! those that changed nothing too, which lets the JIT move whole quads.

use std::ops::Range;

use spirkit_ir::scalar::Num;
use spirkit_ir::{ConstantValue, Shader, Space, SubgroupOp, Value};
use spirkit_spirv::BuiltIn;

use super::Linked;
use super::blend::Blender;
use super::code::{Code, Words, wrap};
use super::depth_stencil::{Tested, Tests};
use super::fragment_ops::FragmentShader;
use super::interface::{Interpolation, Port, Sampling, Slot, of_subgroups};
use super::interpolate::{self, Interpolator, Point, Record};
use super::plan::Timing;
use super::vertex::MOST_DISTANCES;
use crate::exchange::{
    self, BLOCK_SIDE, BLOCKS_ACROSS, LANES, LIST_WORDS, Plane, RECORDS, ROW_WORDS, TileLayout, fragment_list, quad,
    triangle,
};
use crate::state::{FragmentOps, MAX_COLOR_ATTACHMENTS};

/// That of the first colour, which alone can become coverage.
const ALPHA: Slot = Slot::Component(3);

#[derive(PartialEq)]
pub struct FragmentKey {
    pub layout: TileLayout,
    pub ops: FragmentOps,
    pub counts_samples: bool,
    /// Testing each sample saves cutting the primitive, but an outline needs the edge that a cut leaves.
    pub tests_clip_distances: bool,
    /// Whether the shader also runs where nothing is covered, which saves masks if it can do no harm there.
    pub runs_every_lane: bool,
    /// Of its workgroup.
    pub lanes: u32,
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

pub fn kernel(linked: &Linked, key: &FragmentKey) -> Shader {
    let mut shader = linked.fragment.lowered(key.layout.samples);
    wrap(&mut shader, key.lanes, |code, shade| {
        let list_start = code.mul(code.built_in(BuiltIn::WorkgroupId, 1), code.int(LIST_WORDS));
        let list = code.buffer(exchange::LISTS, "the list of triangles", false).skip(list_start);
        let lane = code.built_in(BuiltIn::LocalInvocationIndex, 0);
        let tile = code.buffer(exchange::TILES, "an attachment", true).skip(list.int(fragment_list::TILE));
        if key.counts_samples {
            tile.skip(lane).set(0, code.int(0));
        }
        let (shader, shades_samples) = (&linked.fragment, linked.shades_samples(&key.ops, key.layout.samples));
        let context = Context { code, shader, key, shades_samples, list, tile, lane };
        let blender = Blender::new(code, &key.ops, list.floats(fragment_list::BLEND_CONSTANTS));

        code.walk(code.int(quad::FIRST), list.int(fragment_list::END), |at| {
            let own = list.skip(at).skip_each(code.shr(lane, code.int(2)), 4 * quad::WORDS);
            let (place, coverage) = (own.int(0), own.int(1));
            let record = code.mul(field(code, place, quad::RECORD), code.int(ROW_WORDS));
            code.set(code.variable(shader.variables.record), code.add(code.add(list_start, code.int(RECORDS)), record));
            let own_word = list.skip(code.int(RECORDS)).skip(record).skip(field(code, lane, 0..2));
            let triangle = Interpolator::new(code, Record::ByQuads(own_word, Default::default()), &linked.varyings);
            Fragment::new(context, &triangle, place, coverage).draw(&blender, shade);
            code.add(at, code.int(key.lanes / 4 * quad::WORDS))
        });
    });
    shader
}

fn field(code: &Code<'_>, word: Value, bits: Range<u32>) -> Value {
    code.and(code.shr(word, code.int(bits.start)), code.int((1 << bits.len()) - 1))
}

#[derive(Clone, Copy)]
struct Context<'c, 'a> {
    code: &'c Code<'a>,
    shader: &'c FragmentShader,
    key: &'c FragmentKey,
    shades_samples: bool,
    list: Words<'c, 'a>,
    tile: Words<'c, 'a>,
    lane: Value,
}

/// One of the samples that an invocation stands for.
struct Sample {
    number: Value,
    /// In its pixel, and from the triangle's origin.
    position: Point,
    at: Point,
    /// Where its bits start in the quad's coverage.
    first_bit: u32,
    /// Which of the tile's blocks of samples it is in.
    index: Value,
}

struct Fragment<'c, 'a> {
    context: Context<'c, 'a>,
    triangle: &'c Interpolator<'c, 'a>,
    quad_coverage: Value,
    pixel: [Value; 2],
    corner: Point,
    samples: Vec<Sample>,
}

impl<'c, 'a> Fragment<'c, 'a> {
    /// From the two words of its quad.
    fn new(context: Context<'c, 'a>, triangle: &'c Interpolator<'c, 'a>, place: Value, quad_coverage: Value) -> Self {
        let Context { code, key, list, lane, .. } = context;
        let (block, count, bits) = (field(code, place, quad::BLOCK), key.layout.samples, BLOCKS_ACROSS.ilog2());
        let pixel = [0, 1].map(|axis| {
            // As `pixel_of_lane` has it.
            let [low, high] = [axis, axis + 2].map(|bit| field(code, lane, bit..bit + 1));
            let in_first_block = code.add(list.int(fragment_list::CORNER + axis), code.add(low, code.add(high, high)));
            let blocks = field(code, block, axis * bits..(axis + 1) * bits);
            code.add(in_first_block, code.mul(blocks, code.int(BLOCK_SIDE as u32)))
        });
        let corner = triangle.corner_of(pixel);

        let first_index = code.mul(block, code.int(count));
        let sample = |number, position, first_bit| {
            let (at, index) = (interpolate::moved(code, corner, position), code.add(first_index, number));
            Sample { number, position, at, first_bit, index }
        };
        let samples = if context.shades_samples {
            let number = field(code, place, quad::SAMPLE.start..quad::SAMPLE.start + count.ilog2());
            vec![sample(number, interpolate::position(code, count, number), 0)]
        } else {
            let fixed = |it: u32| sample(code.int(it), interpolate::fixed_position(code, count, it as usize), 4 * it);
            (0..count).map(fixed).collect()
        };
        Self { context, triangle, quad_coverage, pixel, corner, samples }
    }

    fn draw(&self, blender: &Blender<'_, '_>, shade: &dyn Fn()) {
        let Context { code, shader, key, list, .. } = self.context;
        let tests = Tests::new(code, &key.ops, &key.layout, list, self.is_front());
        let mut covered: Vec<Value> = self.samples.iter().map(|sample| self.is_covered(sample)).collect();
        let coverage = self.bits(&covered);
        let timing = shader.timing(&key.ops);
        let mut tested = Vec::new();
        if timing != Timing::Late {
            tested = self.test(&tests, None);
            for (covered, tested) in covered.iter_mut().zip(&tested) {
                if timing == Timing::Early {
                    tests.write(tested, *covered);
                }
                *covered = code.both(*covered, tested.passes);
            }
        }

        if shader.tests_early {
            self.count(&covered);
        }

        let is_live = code.any(covered.iter().copied());
        code.when(code.subgroup(SubgroupOp::Any, &[is_live]), || {
            self.start_invocation(is_live, coverage);
            let runs = if shader.interface.survey.needs_quads { code.is_set(self.quad_coverage) } else { is_live };
            if key.runs_every_lane {
                shade()
            } else {
                code.when(runs, shade)
            }

            for (covered, sample) in covered.iter_mut().zip(&self.samples) {
                *covered = self.survives(*covered, sample);
            }
            if timing == Timing::Late {
                tested = self.test(&tests, shader.interface.output(Slot::BuiltIn(BuiltIn::FragDepth, 0)));
            }
            if timing != Timing::Early {
                for (covered, tested) in covered.iter_mut().zip(&tested) {
                    self.blaming(Slot::BuiltIn(BuiltIn::FragDepth, 0), || tests.write(tested, *covered));
                    *covered = code.and_then(*covered, tested.passes);
                }
            }
            if !shader.tests_early {
                self.count(&covered);
            }
            (0..MAX_COLOR_ATTACHMENTS).for_each(|attachment| self.write_color(blender, attachment, &covered));
        });
    }

    fn is_front(&self) -> Value {
        self.context.code.is_set(self.triangle.word(triangle::IS_FRONT))
    }

    fn is_covered(&self, sample: &Sample) -> Value {
        let Context { code, shader, key, lane, .. } = self.context;
        let bit = code.shl(code.int(1 << sample.first_bit), field(code, lane, 0..2));
        let covered = code.is_set(code.and(self.quad_coverage, bit));
        let planes = if key.tests_clip_distances { &shader.clip_distances[..] } else { &[] };
        planes.iter().fold(covered, |covered, &slot| code.both(covered, self.is_inside(slot, sample)))
    }

    /// Of a clip plane. A sample right on it may go to only one of its sides, so it is a left or top edge like any other.
    fn is_inside(&self, slot: Slot, sample: &Sample) -> Value {
        let (code, zero) = (self.context.code, self.context.code.float(0.0));
        let distance = self.triangle.value(slot, sample.at, Interpolation::Perspective);
        let [across, down] = self.triangle.slopes(slot);
        let unless_zero = |value, otherwise| code.fselect(code.fequal(value, zero), otherwise, value);
        code.fat_most(zero, unless_zero(distance, unless_zero(across, down)))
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
        let Context { code, key, tile, lane, .. } = self.context;
        let words = key.layout.formats[plane].map_or(1, |format| format.word_count());
        let in_first_block =
            tile.skip(code.int(key.layout.plane_start(plane))).skip(field(code, lane, 0..LANES.ilog2()));
        in_first_block.skip_each(sample.index, 4 * words * LANES)
    }

    fn test(&self, tests: &Tests<'_, '_>, replaced_depth: Option<&Port>) -> Vec<Tested<'c, 'a>> {
        let replaced = replaced_depth.map(|port| port.read(self.context.code)[0]);
        let test = |sample: &Sample| {
            let depth = replaced.unwrap_or_else(|| self.triangle.plane(Plane::Depth, sample.at));
            tests.test(depth, self.texel(TileLayout::DEPTH, sample), self.texel(TileLayout::STENCIL, sample))
        };
        self.samples.iter().map(test).collect()
    }

    /// Gives the shader's variables the values that a new invocation has.
    fn start_invocation(&self, is_live: Value, coverage: Value) {
        let Context { code, shader, key, list, shades_samples, .. } = self.context;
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
                    (BuiltIn::FragCoord, 2) => self.triangle.plane(Plane::Depth, at),
                    (BuiltIn::FragCoord, _) => self.triangle.plane(Plane::InverseW, at),
                    (BuiltIn::PointCoord, axis) => self.triangle.weights(at_centre, Interpolation::Perspective)[axis],
                    (BuiltIn::SamplePosition, axis) => first.position[axis],
                    (BuiltIn::SampleId, _) => first.number,
                    (BuiltIn::SampleMask, _) => coverage,
                    (BuiltIn::FrontFacing, _) => self.is_front(),
                    (BuiltIn::HelperInvocation, _) => code.not(is_live),
                    (BuiltIn::PrimitiveId, _) => self.triangle.word(triangle::PRIMITIVE_ID),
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
            && let Some(port) = shader.interface.output(ALPHA).filter(|port| !port.scalar.is_integer())
        {
            let (alpha, needed) = (port.read(code)[0], code.fadd(code.to_float(sample.number), code.float(0.5)));
            covered =
                code.and_then(covered, code.fless(needed, code.fmul(alpha, code.float(key.layout.samples as f32))));
        }
        covered
    }

    fn count(&self, passed: &[Value]) {
        let Context { code, key, tile, lane, .. } = self.context;
        if key.counts_samples {
            let add = |sum, &passed: &Value| code.add(sum, code.select(passed, code.int(1), code.int(0)));
            let counter = tile.skip(lane);
            counter.set(0, passed.iter().fold(counter.int(0), add));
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
