//! A device that hands each dispatch to an inspector, as a stepper.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use spirkit_cpu::{Cpu, Engine, Guest, GuestKernel};
use spirkit_interp::{CheckOptions, Course, Pointer, Steppable, Stepper};
use spirkit_ir::{GlobalId, LiftOptions, Op, Shader};
use spirkit_job::ShaderStage;
use spirkit_job::raster::{HELPER_VARIABLE, Invocations};
use spirkit_runtime::{Cancel, Dispatch, KernelError, KernelOptions, lock};
use spirkit_spirv::Diagnostic;

use crate::dialect::Dialect;
use crate::skip::Skipper;
use crate::view::{Global, Who};
use crate::{Sources, annotate};

/// What holds for every dispatch of a program.
#[derive(Clone, Default)]
pub struct Setup {
    pub sources: Arc<Sources>,
    pub check: CheckOptions,
    /// A global invocation id, or a pixel. Only its workgroup is stepped through; the rest runs on the fastest engine.
    pub only: Option<[u32; 3]>,
    /// Stops that rest, which no inspector sees.
    pub abandon: Cancel,
}

pub(crate) trait Inspector: Send + 'static {
    const IS_REVERSIBLE: bool;

    /// Must advance the stepper to its end, or fail.
    fn inspect(&mut self, scene: &Scene<'_>, stepper: &mut Stepper<'_>) -> Result<(), KernelError>;
}

/// A shader that is ready to be inspected.
pub(crate) struct Code {
    pub steppable: Steppable,
    pub dialect: Dialect,
    pub subgroup_size: u32,
    pub globals: Vec<Global>,
    /// In a fragment kernel: the variable that tells a helper invocation.
    pub helper_flag: Option<Pointer>,
    prints: bool,
}

/// One dispatch.
pub(crate) struct Scene<'a> {
    pub code: &'a Code,
    pub dispatch: &'a Dispatch<'a>,
    /// What its invocations stand for, if it is part of a draw.
    pub invocations: Option<Invocations<'a>>,
    /// The one that [`Setup::only`] names.
    pub chosen: Option<usize>,
    printed: &'a Mutex<Vec<String>>,
}

impl Scene<'_> {
    /// The text of each `debugPrintf` since it was last asked for.
    pub fn take_printed(&self) -> Vec<String> {
        if self.code.prints { std::mem::take(&mut lock(self.printed)) } else { Vec::new() }
    }

    pub fn who(&self, group: [u32; 3], index: usize) -> Who {
        Who::new(self.code, self.dispatch, self.invocations, group, index)
    }

    /// The place of the workgroup that has an invocation or a pixel, and the index there.
    fn find(&self, wanted: [u32; 3]) -> Option<(u64, usize)> {
        let size = self.code.steppable.shader().entry.workgroup_size;
        let groups = self.dispatch.groups;
        let id = if self.invocations.is_some() { [0; 3] } else { [0, 1, 2].map(|axis| wanted[axis] / size[axis]) };
        if (0..3).any(|axis| id[axis] >= groups[axis]) {
            return None;
        }
        let place = (0..3).rev().fold(0, |place, axis| place * u64::from(groups[axis]) + u64::from(id[axis]));
        let is_wanted = |&index: &usize| match self.who(self.dispatch.group_id(place), index) {
            Who::Vertex { .. } | Who::Nobody if self.invocations.is_some() => false,
            who => who.coordinates() == wanted,
        };
        Some((place, (0..self.code.steppable.local_ids().len()).find(is_wanted)?))
    }
}

struct Shared<I> {
    inspector: Mutex<I>,
    setup: Setup,
}

/// A device, and the inspector that its dispatches go to.
pub(crate) struct Inspected<I> {
    pub device: Arc<Cpu>,
    shared: Arc<Shared<I>>,
}

impl<I: Inspector> Inspected<I> {
    pub fn new(inspector: I, setup: Setup) -> Self {
        let shared = Arc::new(Shared { inspector: Mutex::new(inspector), setup });
        // On one thread, a draw's dispatches come in the same order in every run.
        Self { device: Arc::new(Cpu::new(Engine::Guest(Arc::new(Loader(shared.clone()))), Some(1))), shared }
    }

    pub fn inspector(&self) -> MutexGuard<'_, I> {
        lock(&self.shared.inspector)
    }

    pub fn into_inspector(self) -> I {
        drop(self.device);
        let shared = Arc::into_inner(self.shared).expect("only the device's kernels share the inspector");
        shared.inspector.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Loader<I>(Arc<Shared<I>>);

impl<I> fmt::Debug for Loader<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Debugger")
    }
}

impl<I: Inspector> Guest for Loader<I> {
    fn lift(&self, stage: &ShaderStage, options: LiftOptions) -> Result<Shader, Diagnostic> {
        if let Some(listing) = self.0.setup.sources.listing(&stage.module) {
            return annotate::lift(&listing, options);
        }
        let mut shader = spirkit_ir::lift(&stage.module, &options)?;
        annotate::remove_lines(&mut shader);
        Ok(shader)
    }

    fn load(&self, shader: Arc<Shader>, options: KernelOptions) -> Result<Box<dyn GuestKernel>, Diagnostic> {
        let setup = &self.0.setup;
        let file = shader.sources.iter().find_map(|(_, source)| setup.sources.file(&source.name));
        let prints = shader.insts().any(|(_, inst)| matches!(inst.op, Op::Print(_)));
        let steppable = Steppable::new(shader.clone(), options, setup.check.clone())?;
        let is_helper_flag = |id: GlobalId| {
            shader.globals[id].origin.instruction == 0 && shader.globals[id].name.as_deref() == Some(HELPER_VARIABLE)
        };
        let helper_flag = steppable.map().globals.iter().find(|&&(id, _)| is_helper_flag(id));
        let code = Code {
            helper_flag: helper_flag.map(|&(_, number)| Pointer::Region { number, offset: 0 }),
            dialect: file.map(|file| file.dialect).unwrap_or_default(),
            subgroup_size: options.subgroup_size,
            globals: Global::all(&shader, steppable.map()),
            steppable,
            prints,
        };
        Ok(Box::new(Loaded { code, shared: self.0.clone(), skipper: OnceLock::new() }))
    }
}

struct Loaded<I> {
    code: Code,
    shared: Arc<Shared<I>>,
    skipper: OnceLock<Skipper>,
}

impl<I: Inspector> Loaded<I> {
    fn inspect(&self, scene: &Scene<'_>, groups: Range<u64>) -> Result<(), KernelError> {
        let naming = |group, index: u32| scene.who(group, index as usize).to_string();
        // A draw has a dispatch for every few pixels.
        let is_whole = scene.invocations.is_none() && groups == (0..scene.dispatch.group_count());
        let course = Course { groups, is_whole, is_reversible: I::IS_REVERSIBLE, naming: &naming };
        let print = |text: &str| lock(scene.printed).push(text.to_owned());
        let dispatch = Dispatch { printer: Some(&print), ..*scene.dispatch };
        let inspect = |stepper: &mut Stepper<'_>| lock(&self.shared.inspector).inspect(scene, stepper);
        self.code.steppable.step_through(&dispatch, course, inspect)?
    }

    fn skip(&self, dispatch: &Dispatch<'_>, groups: Range<u64>) -> Result<(), KernelError> {
        let skipper = self.skipper.get_or_init(|| Skipper::new(self.code.steppable.shader(), self.code.subgroup_size));
        skipper.run(&Dispatch { cancel: &self.shared.setup.abandon, ..*dispatch }, groups)
    }
}

impl<I: Inspector> GuestKernel for Loaded<I> {
    fn dispatch(&self, dispatch: &Dispatch<'_>, invocations: Option<Invocations<'_>>) -> Result<(), KernelError> {
        let (printed, count) = (Mutex::default(), dispatch.group_count());
        let scene = Scene { code: &self.code, dispatch, invocations, chosen: None, printed: &printed };
        let Some(wanted) = self.shared.setup.only else { return self.inspect(&scene, 0..count) };
        let Some((place, index)) = scene.find(wanted) else { return self.skip(dispatch, 0..count) };
        self.skip(dispatch, 0..place)?;
        self.inspect(&Scene { chosen: Some(index), ..scene }, place..place + 1)?;
        self.skip(dispatch, place + 1..count)
    }
}
