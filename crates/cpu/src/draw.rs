//! A job's draw in the rasteriser's terms.

use std::sync::Arc;

use spirkit_job::{Attachment, DrawPass, Error, Job, MemoryId, ShaderStage};
use spirkit_raster::{
    self as raster, Indices, MAX_COLOR_ATTACHMENTS, MAX_SIZE, Pass, Program, Rect, Stage, Surface, Target,
};
use spirkit_runtime::image::{ImageView, Subresources, Swizzle};
use spirkit_runtime::{Bindings, KernelOptions};
use spirkit_spirv::Diagnostic;

use crate::memories::Memories;
use crate::pixel_trace::PixelTracer;
use crate::{Engine, Stages};

pub fn stage_error(stage: Stage, why: Diagnostic) -> Error {
    match stage {
        Stage::Vertex => Error::Shader(why.into()),
        Stage::Fragment => Error::FragmentShader(why.into()),
    }
}

/// A draw's shaders, with the code that they have been compiled to so far.
pub struct Pipeline {
    vertex: ShaderStage,
    fragment: Option<ShaderStage>,
    program: Arc<Program>,
    pub stages: Stages,
    pub tracer: Option<PixelTracer>,
}

impl Pipeline {
    pub fn new(engine: &Engine, options: KernelOptions, pass: &DrawPass) -> Result<Self, Error> {
        let vertex = engine.lift(&pass.vertex)?;
        let fragment = pass.fragment.as_ref().map(|it| engine.lift(it)).transpose();
        let fragment = fragment.map_err(|why| stage_error(Stage::Fragment, why))?;
        let (engine, pixel) = match *engine {
            Engine::Tracer([x, y, _]) => (&Engine::Interpreter, Some([x, y])),
            _ => (engine, None),
        };
        let stages = Stages::new([engine.clone(), engine.clone()], true);
        let tracer = pixel.map(|pixel| PixelTracer::new(stages.clone(), pixel));
        let runner: Box<dyn raster::Engine> = match &tracer {
            Some(tracer) => Box::new(tracer.clone()),
            None => Box::new(stages.clone()),
        };
        let program =
            Program::new(vertex, fragment, options, runner).map_err(|(stage, why)| stage_error(stage, *why))?;
        Ok(Self {
            vertex: pass.vertex.clone(),
            fragment: pass.fragment.clone(),
            program: program.into(),
            stages,
            tracer,
        })
    }

    pub fn has_side_effects(&self) -> bool {
        self.program.has_side_effects()
    }

    pub fn serves(&self, pass: &DrawPass) -> bool {
        self.vertex == pass.vertex && self.fragment == pass.fragment
    }
}

/// A draw that is ready to run.
pub struct ReadyDraw {
    pub pipeline: Pipeline,
    target: Target,
    draw: raster::Draw,
}

impl ReadyDraw {
    pub fn new(
        pipeline: Pipeline,
        (job, memories): (&Job, &Memories),
        pass: &DrawPass,
        bindings: Bindings,
    ) -> Result<Self, Error> {
        let draw = raster::Draw {
            program: pipeline.program.clone(),
            state: Arc::new(pass.state.clone()),
            samples: 1,
            bindings,
            vertex_buffers: pass.vertex_buffers.iter().map(|&id| Some(memories.whole(id).clone())).collect(),
            indices: pass.indices.map(|(id, size)| Indices {
                range: memories.whole(id).clone(),
                size,
                vertex_offset: pass.first as i32,
            }),
            first: if pass.indices.is_some() { 0 } else { pass.first },
            count: pass.count,
            first_instance: pass.first_instance,
            instances: pass.instances,
            number: 0,
            samples_passed: None,
        };
        Ok(Self { pipeline, target: target(job, memories, pass)?, draw })
    }

    pub fn pass(&self) -> Pass {
        let mut pass = Pass::new(self.target.clone());
        pass.draw(self.draw.clone());
        pass
    }
}

fn target(job: &Job, memories: &Memories, pass: &DrawPass) -> Result<Target, Error> {
    if pass.colors.len() > MAX_COLOR_ATTACHMENTS || pass.size.iter().any(|&side| side > MAX_SIZE) {
        let most = format!("{MAX_COLOR_ATTACHMENTS} colour attachments, of {MAX_SIZE}x{MAX_SIZE} pixels");
        return Err(Error::Unsupported(format!("a draw can have at most {most}")));
    }
    let surface = |id: MemoryId, level: u32| {
        let memory = &job.memories[id];
        let part = Subresources { levels: level..level + 1, layers: 0..1 };
        let view = memory.image.and_then(|image| ImageView::new(memories.whole(id), &image, part, Swizzle::IDENTITY));
        let surface = view.as_ref().and_then(Surface::of).filter(|surface| surface.samples() <= 8);
        surface.ok_or_else(|| {
            Error::Unsupported(format!("nothing can be drawn in the format or the samples of `{}`", memory.label))
        })
    };
    let attach = |attachment: Option<Attachment>| -> Result<_, Error> {
        let Some(Attachment { memory, level, resolve }) = attachment else { return Ok(None) };
        let resolve = resolve.map(|id| surface(id, 0)).transpose()?;
        Ok(Some(raster::Attachment { surface: surface(memory, level)?, clear: None, store: true, resolve }))
    };
    let (depth, stencil) = (attach(pass.depth)?, attach(pass.stencil)?);
    let mut target = Target { area: Rect::new([0; 2], pass.size), layers: 1, depth, stencil, ..Target::default() };
    for (own, &color) in target.colors.iter_mut().zip(&pass.colors) {
        *own = attach(color)?;
    }
    Ok(target)
}
