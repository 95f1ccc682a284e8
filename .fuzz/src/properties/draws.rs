//! The property of drawing. An input is a run of choices: attachments, state, vertices, indices and counts.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use spirkit_cpu::{Engine, Stages};
use spirkit_ir::{LiftOptions, Shader};
use spirkit_raster::{
    self as raster, Attachment, Attribute, Blend, BlendFactor, BlendOp, Context, CullMode, DepthBias, Draw, Equation,
    Indices, Pass, PolygonMode, Program, Rect, Renderer, Stage, StageKernel, State, StencilFace, StencilOp, Surface,
    Target, Topology,
};
use spirkit_runtime::image::{Compare, Format, ImageLayout, ImageView};
use spirkit_runtime::{AddressSpace, BufferRange, Cancel, KernelError, KernelOptions, Memory, Pool};
use spirkit_source::{Language, Source};
use spirkit_spirv::Diagnostic;

use super::super::damage::Dice;

const FRAGMENT_SHADERS: [&str; 6] = ["plain", "sloped", "cut", "looped", "by_sample", "deep"];
/// Of a vertex: its position, and four bytes of colour.
const STRIDE: u32 = 20;
/// This many bytes lie on each side of an image, and must not change.
const FENCE: u64 = 4096;

/// Any draws end, touch only their attachments' area, and give the same bits on each engine, with any number of
/// threads, and without the rasteriser's shortcuts.
pub fn draws(input: &[u8]) -> Option<()> {
    let scene = Scene::choose(&mut Choices { bytes: input.iter(), dice: super::choices(input) });
    let expected = scene.draw(Way::Plain, 1);
    for (way, threads) in [(Way::Compiled, 1), (Way::Interpreted, 3)] {
        let (images, passed) = scene.draw(way, threads);
        assert_eq!(passed, expected.1, "{way:?} counts other samples in {:?}", scene.describe());
        let differs = images.iter().zip(&expected.0).position(|(image, expected)| image != expected);
        assert_eq!(differs, None, "{way:?} draws another image in {:?}", scene.describe());
    }
    Some(())
}

/// Each takes one byte of the input, and once those have run out a throw of the dice.
struct Choices<'a> {
    bytes: std::slice::Iter<'a, u8>,
    dice: Dice,
}

impl Choices<'_> {
    fn below(&mut self, limit: u32) -> u32 {
        self.bytes.next().map_or_else(|| self.dice.below(256) as u32, |&byte| byte.into()) % limit
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.below(count) == count - 1
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    fn format(&mut self, names: &[&str]) -> Format {
        Format::from_name(self.pick(names)).expect("it is a format")
    }

    fn float(&mut self, from: f32, to: f32) -> f32 {
        match self.one_in(48) {
            true => self.pick(&[0.0, -0.0, 1e-38, -1e-20, 700.0, -9e4, 1e20, -3e38, f32::INFINITY, f32::NAN]),
            false => from + (to - from) * self.below(256) as f32 / 256.0,
        }
    }

    fn number(&mut self, usual: u32) -> u32 {
        match self.one_in(16) {
            true => self.pick(&[0xff, 0xffff, 1 << 28, i32::MAX as u32, 1 << 31, u32::MAX - 1, u32::MAX]),
            false => self.below(usual),
        }
    }

    fn rect(&mut self) -> Rect {
        Rect::new(
            [(); 2].map(|()| self.number(20).wrapping_sub(5) as i32),
            [(); 2].map(|()| self.number(60).saturating_add(30)),
        )
    }

    fn state(&mut self, size: [u32; 2]) -> State {
        let mut state = State::covering(size);
        let attribute = |location, format, offset| Attribute {
            location,
            format,
            buffer: 0,
            offset,
            stride: STRIDE,
            per_instance: false,
        };
        state.attributes = [
            attribute(0, self.format(&["R32G32B32A32_SFLOAT"]), 0),
            attribute(1, self.format(&["R8G8B8A8_UNORM"]), 16),
        ]
        .into();
        state.primitive_restart = self.one_in(2);
        if self.one_in(2) {
            state.topology = self.pick(Topology::NAMED).1;
        }
        if self.one_in(4) {
            (state.polygon_mode, state.cull_mode) = (self.pick(PolygonMode::NAMED).1, self.pick(CullMode::NAMED).1);
            (state.scissor, state.line_width, state.sample_mask) = (self.rect(), self.float(0.0, 9.0), self.number(16));
        }
        if self.one_in(4) {
            state.viewport.origin = [(); 2].map(|()| self.float(-20.0, 60.0));
            state.viewport.size = [(); 2].map(|()| self.float(-60.0, 120.0));
            (state.viewport.depths, state.depth_clamp) = ([(); 2].map(|()| self.float(0.0, 1.0)), self.one_in(2));
            state.depth_bias =
                Some(DepthBias { constant: self.float(-9.0, 9.0), clamp: 0.0, slope: self.float(-2.0, 2.0) });
        }
        let ops = &mut state.ops;
        (ops.depth_test, ops.depth_write, ops.alpha_to_coverage) = (!self.one_in(4), !self.one_in(4), self.one_in(8));
        ops.depth_compare = if self.one_in(2) { self.pick(Compare::NAMED).1 } else { Compare::LessOrEqual };
        if self.one_in(3) {
            ops.stencil_test = true;
            for (face, values) in ops.stencil.iter_mut().zip(&mut state.stencil_values) {
                let [fail, pass, depth_fail] = [(); 3].map(|()| self.pick(StencilOp::NAMED).1);
                *face = StencilFace { fail, pass, depth_fail, compare: self.pick(Compare::NAMED).1 };
                [values.compare_mask, values.write_mask, values.reference] = [(); 3].map(|()| !self.below(256) as u8);
            }
        }
        if self.one_in(3) {
            let over = Equation {
                source: BlendFactor::SrcAlpha,
                destination: BlendFactor::OneMinusSrcAlpha,
                op: BlendOp::Add,
            };
            ops.colors[0].blend = Some(Blend { color: over, alpha: over });
        }
        if self.one_in(6) {
            ops.colors[0].write_mask = self.below(16) as u8;
        }
        state
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Way {
    /// One draw and one block at a time, with every test in the kernel.
    Plain,
    Compiled,
    Interpreted,
}

/// An engine that asks for one block at a time.
struct Tracing(Stages);

impl raster::Engine for Tracing {
    fn load(&self, stage: Stage, kernel: Shader, options: KernelOptions) -> Result<Box<dyn StageKernel>, Diagnostic> {
        self.0.load(stage, kernel, options)
    }

    fn failed(&self, stage: Stage, error: KernelError) {
        panic!("the {stage:?} stage failed: {error:?}");
    }

    fn traces(&self) -> bool {
        true
    }
}

fn program(fragment: &str, way: Way) -> Arc<Program> {
    static MODULE: LazyLock<spirkit_spirv::Module> = LazyLock::new(|| {
        let source = Source::new("draws.wgsl", include_str!("draws.wgsl"));
        spirkit_source::compile(&source, Language::Wgsl, &Default::default()).expect("the shaders are sound")
    });
    let lift = |entry: &str| {
        let specialization = spirkit_ir::Specialization::Fold(Default::default());
        spirkit_ir::lift(&MODULE, &LiftOptions { entry: Some(entry.into()), specialization, ..LiftOptions::default() })
            .expect("it lifts")
    };
    let engine = if way == Way::Interpreted { Engine::Interpreter } else { Engine::fastest().0 };
    let stages = Stages::new([engine.clone(), engine], false);
    let engine: Box<dyn raster::Engine> = if way == Way::Plain { Box::new(Tracing(stages)) } else { Box::new(stages) };
    Program::new(lift("place"), Some(lift(fragment)), KernelOptions::default(), engine)
        .expect("the stages match")
        .into()
}

struct Scene {
    /// Colour, depth, stencil and the colour's resolve, each with whether it is cleared.
    images: [(ImageLayout, bool); 4],
    area: Rect,
    /// Each with its fragment shader.
    draws: Vec<(&'static str, Draw)>,
}

impl Scene {
    fn choose(choose: &mut Choices<'_>) -> Self {
        let (size, samples) = ([(); 2].map(|()| 1 + choose.below(90)), choose.pick(&[1, 1, 1, 4, 4, 2, 8]));
        // None holds a NaN, whose payload the engines need not agree on.
        let color = choose.format(&[
            "R8G8B8A8_UNORM",
            "B8G8R8A8_SRGB",
            "R16G16B16A16_UNORM",
            "R5G6B5_UNORM_PACK16",
            "R8G8B8_UNORM",
        ]);
        let (depth, stencil) =
            (choose.format(&["D32_SFLOAT", "D16_UNORM", "X8_D24_UNORM_PACK32"]), choose.format(&["S8_UINT"]));
        let images = [(color, samples), (depth, samples), (stencil, samples), (color, 1)].map(|(format, samples)| {
            (ImageLayout { samples, ..ImageLayout::new(format, [size[0], size[1], 1]) }, choose.one_in(2))
        });
        let area = if choose.one_in(4) { choose.rect() } else { Rect::new([0; 2], size) };
        let draws =
            (0..=choose.below(3)).map(|_| (choose.pick(&FRAGMENT_SHADERS), Self::choose_draw(choose, size))).collect();
        Self { images, area, draws }
    }

    fn choose_draw(choose: &mut Choices<'_>, size: [u32; 2]) -> Draw {
        let (state, vertices) = (choose.state(size).into(), choose.below(24));
        let buffer = |bytes: Vec<u8>| BufferRange::from(Memory::from_bytes(&bytes).expect("it is small"));
        let mut bytes = Vec::new();
        for _ in 0..vertices {
            let position = [(-1.3, 1.3), (-1.3, 1.3), (-0.1, 1.0), (0.7, 1.3)].map(|(from, to)| choose.float(from, to));
            bytes.extend(position.map(f32::to_le_bytes).as_flattened());
            bytes.extend([(); 4].map(|()| choose.below(256) as u8));
        }
        let indices = choose.one_in(2).then(|| {
            let size = choose.pick(&[1, 2, 4]);
            let bytes = (0..choose.below(30))
                .flat_map(|_| choose.number(vertices + 1).to_le_bytes().into_iter().take(size))
                .collect();
            Indices { range: buffer(bytes), size: size as u32, vertex_offset: choose.number(1) as i32 }
        });
        Draw {
            program: program(FRAGMENT_SHADERS[0], Way::Compiled),
            state,
            samples: 1,
            bindings: Default::default(),
            vertex_buffers: [Some(buffer(bytes))].into(),
            indices,
            first: choose.number(2),
            count: if choose.one_in(32) { 7000 } else { 3 + choose.below(24) },
            first_instance: choose.number(2),
            instances: 1 + choose.below(2),
            number: 0,
            samples_passed: choose.one_in(3).then(Arc::default),
        }
    }

    fn describe(&self) -> impl std::fmt::Debug {
        let draws: Vec<_> = self.draws.iter().map(|(shader, draw)| (*shader, draw.state.clone())).collect();
        (self.images, self.area, draws)
    }

    /// Gives the images' bytes, and how many samples passed.
    fn draw(&self, way: Way, threads: usize) -> ([Vec<u8>; 4], u64) {
        const UNTOUCHED: u8 = 0x3f;
        let memories = self.images.map(|(layout, _)| {
            BufferRange::from(
                Memory::from_bytes(&vec![UNTOUCHED; (layout.size() + 2 * FENCE) as usize]).expect("it is small"),
            )
        });
        let [mut color, depth, stencil, resolved] = [0, 1, 2, 3].map(|nth| {
            let (layout, clears) = self.images[nth];
            let view = ImageView::whole(&memories[nth].slice(FENCE, layout.size()), &layout).expect("it fits");
            let clear = clears.then(|| vec![0x3e; layout.format.size() as usize]);
            Attachment { surface: Surface::of(&view).expect("it can be drawn in"), clear, store: true, resolve: None }
        });
        color.resolve = (color.surface.samples() > 1).then_some(resolved.surface);
        let mut target =
            Target { area: self.area, layers: 1, depth: Some(depth), stencil: Some(stencil), ..Target::default() };
        target.colors[0] = Some(color);

        let (pool, cancel, addresses) = (Pool::new(threads), Cancel::default(), AddressSpace::default());
        let context = Context { pool: &pool, cancel: &cancel, addresses: &addresses, printer: None };
        let (mut pass, mut renderer, passed) = (Pass::new(target), Renderer::default(), Arc::new(AtomicU64::new(0)));
        for (shader, draw) in &self.draws {
            let samples_passed = draw.samples_passed.as_ref().map(|_| passed.clone());
            let mut draw = Draw { program: program(shader, way), samples_passed, ..draw.clone() };
            if way == Way::Plain {
                // Every stored depth is within these bounds, but only the kernel can tell.
                Arc::make_mut(&mut draw.state).ops.depth_bounds_test = true;
                pass.flush(&mut renderer, context).expect("it draws");
            }
            pass.draw(draw);
        }
        pass.finish(&mut renderer, context).expect("it draws");

        let images = memories.map(|memory| memory.span().to_vec());
        for (bytes, (layout, _)) in images.iter().zip(self.images) {
            let [pixel, row, ..] = layout.pitches(0);
            for (at, _) in (0u64..).zip(bytes).filter(|&(_, &byte)| byte != UNTOUCHED) {
                assert!((FENCE..FENCE + layout.size()).contains(&at), "a byte outside the image was written");
                let place = Rect::new([(at - FENCE) % row / pixel, (at - FENCE) / row].map(|it| it as i32), [1; 2]);
                assert!(!place.intersection(self.area).is_empty(), "a pixel outside the area was written");
            }
        }
        (images, passed.load(Ordering::Relaxed))
    }
}
