//! Follows the invocation of a fragment shader that shades one pixel.

use std::sync::{Arc, Mutex};

use spirkit_ir::Shader;
use spirkit_raster::{Invocation, Invocations, Stage, StageKernel};
use spirkit_runtime::{Dispatch, KernelError, KernelOptions, lock};
use spirkit_spirv::Diagnostic;

use crate::{Engine, Kernel, Observed, Stages};

/// The dispatch that holds the pixel runs under the tracer, and all others on `stages`. Clones share what was seen.
#[derive(Clone)]
pub struct PixelTracer {
    stages: Stages,
    pixel: [u32; 2],
    observed: Arc<Mutex<Observed>>,
}

impl PixelTracer {
    pub fn new(stages: Stages, pixel: [u32; 2]) -> Self {
        Self { stages, pixel, observed: Arc::default() }
    }

    pub fn take_observed(&self) -> Observed {
        std::mem::take(&mut lock(&self.observed))
    }
}

impl spirkit_raster::Engine for PixelTracer {
    fn load(&self, stage: Stage, kernel: Shader, options: KernelOptions) -> Result<Box<dyn StageKernel>, Diagnostic> {
        let plain = self.stages.load(stage, kernel.clone(), options)?;
        Ok(Box::new(Traced { plain, shader: Arc::new(kernel), options, tracer: self.clone() }))
    }

    fn failed(&self, stage: Stage, error: KernelError) {
        self.stages.failed(stage, error);
    }

    fn traces(&self) -> bool {
        true
    }
}

struct Traced {
    plain: Box<dyn StageKernel>,
    shader: Arc<Shader>,
    options: KernelOptions,
    tracer: PixelTracer,
}

impl StageKernel for Traced {
    fn run(&self, dispatch: &Dispatch<'_>, invocations: Invocations<'_>) -> Result<(), KernelError> {
        let group = dispatch.base_group;
        let wanted = Some(Invocation::Pixel(self.tracer.pixel));
        let mut lanes = 0..self.shader.entry.workgroup_size[0];
        let Some(lane) = lanes.find(|&lane| invocations.get(group, lane) == wanted) else {
            return self.plain.run(dispatch, invocations);
        };
        let kernel = Kernel::new(&Engine::Tracer([lane, group[1], group[2]]), self.shader.clone(), self.options)?;
        kernel.dispatch(dispatch, &mut lock(&self.tracer.observed))
    }
}
