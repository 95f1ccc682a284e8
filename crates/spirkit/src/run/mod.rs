//! Running a shader from Rust: the builder, and what it is told.

mod buffer;
mod code;
mod device;
mod dispatch;
mod element;
mod finding;
mod kernel;
mod output;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use spirkit_data::{Table, Value};
use spirkit_harness::HostArray;
use spirkit_interp::{Level, Levels};
use spirkit_runtime::Cancel;

pub use self::buffer::Buffer;
pub(crate) use self::code::Code;
pub use self::device::Device;
pub(crate) use self::dispatch::{Planned, Purpose, check_options};
pub use self::element::Element;
pub use self::finding::FindingKind;
#[cfg(feature = "reflect")]
pub(crate) use self::finding::KINDS;
pub use self::kernel::Kernel;
pub use self::output::Output;
use crate::compiler::read_file;
use crate::{Compiler, Error, Module};

/// A dispatch of a compute shader, or a run of a vertex or a fragment shader alone, with inputs under the shader's
/// own names. Needs the feature `run`.
///
/// A *target* is a variable's or a block's name, `SET.BINDING`, or a path to a member such as `params.scale` or
/// `items[3].id`. Whatever is not given is generated, as by `spirkit run`. A wrong name or value is reported by
/// [`run`](Self::run) or [`check`](Self::check), which leave the `Run` to be used again. A `Run` and its clones
/// compile the shader once between them.
///
/// ```
/// let scale = "@group(0) @binding(0) var<uniform> factor: f32;
///     @group(0) @binding(1) var<storage, read_write> data: array<f32>;
///     @compute @workgroup_size(2) fn main(@builtin(global_invocation_id) id: vec3u) { data[id.x] *= factor; }";
///
/// let run = spirkit::Run::new(scale)?.groups(2, 1, 1).input("factor", &[10]).input("data", &[1, 2, 3, 4]);
/// assert_eq!(run.run()?.get::<f32>("data")?, [10.0, 20.0, 30.0, 40.0]);
/// # Ok::<(), spirkit::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Run {
    code: Arc<Code>,
    /// The only pass, unless there are `passes`.
    only: Pass,
    passes: Vec<Pass>,
    missing: Missing,
    dispatches: u32,
    subgroup_size: Option<u32>,
    timeout: Option<Duration>,
    constants: Vec<(String, String)>,
    /// Later ones are written over earlier ones.
    pub(crate) inputs: Vec<(String, Input)>,
    /// Targets that get memory even if the shader does not use them.
    pub(crate) kept: Vec<String>,
    /// Targets, each with the one whose memory it has.
    aliases: Vec<(String, String)>,
    pub(crate) is_strict: bool,
    pub(crate) interrupt: Option<Cancel>,
    /// Of the picture that a fragment shader draws.
    pub(crate) size: Option<[u32; 2]>,
    earlier: Option<Output>,
    device: Device,
    levels: Levels,
    seed: u64,
}

/// What becomes of an input that a [`Run`] was not given. Needs the feature `run`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Missing {
    /// It gets values that suit its use, from the [seed](Run::seed).
    #[default]
    Generate,
    /// It is zero.
    Zero,
    /// The run fails, with an [`Argument`](crate::ErrorKind::Argument) error that names it.
    Error,
}

#[derive(Clone, Debug, Default)]
struct Pass {
    entry: Option<String>,
    groups: Option<[u32; 3]>,
}

#[derive(Clone, Debug)]
pub(crate) enum Input {
    Value(Arc<Value>),
    Array(HostArray),
    Text(String),
    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    File(PathBuf),
    /// Why it could not be serialised.
    Unusable(String),
}

impl From<Module> for Run {
    fn from(module: Module) -> Self {
        Self::of(Code::of(module))
    }
}

impl Run {
    /// Takes a shader in any form that [`Module::compile`] does. `Run::from` takes a [`Module`].
    ///
    /// # Errors
    ///
    /// Those of [`Module::compile`].
    pub fn new(shader: impl AsRef<[u8]>) -> Result<Self, Error> {
        Self::with_compiler(&Compiler::new(), shader)
    }

    /// Takes the shader from a file, whose name findings then give.
    ///
    /// # Errors
    ///
    /// Those of [`Module::open`].
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Code::compiled(Compiler::new().name(path.as_ref()), read_file(path.as_ref())?).map(Self::of)
    }

    /// Takes a shader that needs the compiler's options, such as macros or folders of includes.
    ///
    /// # Errors
    ///
    /// Those of [`Module::compile`].
    pub fn with_compiler(compiler: &Compiler, shader: impl AsRef<[u8]>) -> Result<Self, Error> {
        Code::compiled(compiler.clone(), shader.as_ref().into()).map(Self::of)
    }

    pub(crate) fn of(code: Code) -> Self {
        Self {
            code: Arc::new(code),
            only: Pass::default(),
            passes: Vec::new(),
            kept: Vec::new(),
            aliases: Vec::new(),
            is_strict: false,
            interrupt: None,
            size: None,
            missing: Missing::default(),
            dispatches: 1,
            subgroup_size: None,
            timeout: None,
            constants: Vec::new(),
            inputs: Vec::new(),
            earlier: None,
            device: Device::default(),
            levels: check_options(None).levels,
            seed: 0,
        }
    }

    /// Chooses the entry point, where there are several.
    pub fn entry(mut self, name: impl Into<String>) -> Self {
        self.only.entry = Some(name.into());
        self
    }

    /// Sets the number of workgroups along each axis. By default there are as many as cover the given inputs, and it
    /// is an error if that does not follow from how the shader indexes them.
    pub fn groups(mut self, x: u32, y: u32, z: u32) -> Self {
        self.only.groups = Some([x, y, z]);
        self
    }

    /// Adds a dispatch of an entry point, on the memory that the passes before it left. Passes take the place of
    /// [`entry`](Self::entry) and [`groups`](Self::groups). With `None`, the workgroups cover the given inputs.
    ///
    /// ```
    /// let passes = "@group(0) @binding(0) var<storage, read_write> data: array<u32>;
    ///     @compute @workgroup_size(1) fn square(@builtin(global_invocation_id) id: vec3u) { data[id.x] *= data[id.x]; }
    ///     @compute @workgroup_size(1) fn sum() { data[0] += data[1] + data[2]; }";
    ///
    /// let run = spirkit::Run::new(passes)?.pass("square", None).pass("sum", Some([1, 1, 1]));
    /// assert_eq!(run.input("data", &[1, 2, 3]).check()?.get::<u32>("data[0]")?, [14]);
    /// # Ok::<(), spirkit::Error>(())
    /// ```
    pub fn pass(mut self, entry: impl Into<String>, groups: Option<[u32; 3]>) -> Self {
        self.passes.push(Pass { entry: Some(entry.into()), groups });
        self
    }

    fn passes(&self) -> &[Pass] {
        if self.passes.is_empty() { std::slice::from_ref(&self.only) } else { &self.passes }
    }

    /// Dispatches this many times, each on the memory that the last one left; once by default.
    pub fn dispatches(mut self, count: u32) -> Self {
        self.dispatches = count;
        self
    }

    /// Gives a target its numbers, in order and without padding. They are converted to the shader's types, and set the
    /// length of a runtime array. A scalar takes a slice of one.
    ///
    /// Like the other ways to give an input, this replaces what the same target was given before.
    pub fn input<T: Element>(self, target: &str, values: &[T]) -> Self {
        self.give(target, Input::Value(Arc::new(Value::Table(Table::from_slice(values)))))
    }

    /// Gives a target any value that serde can write. Fields meet members by name, so Rust's layout does not matter.
    /// It travels as JSON, which has no NaN and no infinity: give those through [`input`](Self::input).
    ///
    /// ```
    /// #[derive(serde::Serialize, serde::Deserialize, Debug, PartialEq)]
    /// struct Ball {
    ///     bounces: u32,
    ///     position: [f32; 3],
    /// }
    /// let shader = "struct Ball { bounces: u32, position: vec3f }
    ///     @group(0) @binding(0) var<storage, read_write> balls: array<Ball>;
    ///     @compute @workgroup_size(1) fn main() { balls[0].bounces++; balls[0].position.y *= -1; }";
    ///
    /// let balls = [Ball { bounces: 0, position: [1.0, -2.0, 3.0] }];
    /// let output = spirkit::Run::new(shader)?.input_data("balls", &balls).check()?;
    /// assert_eq!(output.data::<Vec<Ball>>("balls")?, [Ball { bounces: 1, position: [1.0, 2.0, 3.0] }]);
    /// # Ok::<(), spirkit::Error>(())
    /// ```
    pub fn input_data<T: Serialize + ?Sized>(self, target: &str, value: &T) -> Self {
        let input = match serde_json::to_value(value) {
            Ok(json) => Input::Value(Arc::new(Value::Json(json))),
            Err(why) => Input::Unusable(why.to_string()),
        };
        self.give(target, input)
    }

    /// Gives a target its bytes, in the shader's layout.
    pub fn input_bytes(self, target: &str, bytes: &[u8]) -> Self {
        self.give(target, Input::Value(Arc::new(Value::Bytes(bytes.into()))))
    }

    /// Gives a target a value as `--in` spells it: JSON, `@FILE`, `zeros:N`, `iota:N` or `random:N`.
    pub fn input_text(self, target: &str, value: &str) -> Self {
        self.give(target, Input::Text(value.into()))
    }

    /// Gives a target a buffer, which then holds the result too. Its numbers must be the shader's exactly: a float that
    /// would be rounded is an error.
    pub fn bind(self, target: &str, buffer: &Buffer) -> Self {
        self.give(target, Input::Array(buffer.0.clone()))
    }

    /// Binds the memory of the buffer or image `other` as `target` too, as a program does to work in place.
    pub fn alias(mut self, target: &str, other: &str) -> Self {
        self.aliases.push((target.into(), other.into()));
        self
    }

    fn give(mut self, target: &str, input: Input) -> Self {
        self.inputs.retain(|(other, _)| other != target);
        self.inputs.push((target.into(), input));
        self
    }

    /// Starts from the buffers and images that earlier dispatches left, at the same sets and bindings, as if they had
    /// stayed bound. This run's own inputs are then written over them. Push constants and samplers are not carried
    /// over, and a shader that uses device addresses cannot be followed.
    ///
    /// ```
    /// use spirkit::Run;
    ///
    /// let passes = "@group(0) @binding(0) var<storage, read_write> data: array<u32, 3>;
    ///     @group(0) @binding(1) var<storage, read_write> total: u32;
    ///     @compute @workgroup_size(3) fn square(@builtin(local_invocation_index) i: u32) { data[i] *= data[i]; }
    ///     @compute @workgroup_size(1) fn sum() { total = data[0] + data[1] + data[2]; }";
    ///
    /// let squared = Run::new(passes)?.entry("square").input("data", &[1, 2, 3]).check()?;
    /// let summed = Run::new(passes)?.entry("sum").after(&squared).check()?;
    /// assert_eq!(summed.get::<u32>("total")?, [14]);
    /// # Ok::<(), spirkit::Error>(())
    /// ```
    pub fn after(mut self, earlier: &Output) -> Self {
        self.earlier = Some(earlier.clone());
        self
    }

    /// Sets a specialisation constant, by its name or its `SpecId`, or an `override` of WGSL.
    pub fn constant(mut self, name: impl ToString, value: impl ToString) -> Self {
        let name = name.to_string();
        self.constants.retain(|(other, _)| *other != name);
        self.constants.push((name, value.to_string()));
        self
    }

    /// Sets the size in pixels of the picture that a fragment shader draws: by default 256x256, and 32x32 in a check. For
    /// a vertex shader, [`groups`](Self::groups) gives the vertices and the instances.
    ///
    /// ```
    /// let ramp = "@fragment fn main(@builtin(position) at: vec4f) -> @location(0) f32 { return at.x; }";
    ///
    /// assert_eq!(spirkit::Run::new(ramp)?.size(3, 1).run()?.get::<f32>("out0")?, [0.5, 1.5, 2.5]);
    /// # Ok::<(), spirkit::Error>(())
    /// ```
    pub fn size(mut self, width: u32, height: u32) -> Self {
        self.size = Some([width, height]);
        self
    }

    /// Sets the subgroup size: on the CPU 4, 8, 16, 32 or 64, and 8 by default.
    pub fn subgroup_size(mut self, size: u32) -> Self {
        self.subgroup_size = Some(size);
        self
    }

    /// Stops a dispatch that runs longer, with a [`FindingKind::Hang`]. By default [`run`](Self::run) has no limit, and
    /// [`check`](Self::check) gives each workgroup the steps of about ten seconds.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Chooses what becomes of an input that is not given.
    pub fn missing(mut self, missing: Missing) -> Self {
        self.missing = missing;
        self
    }

    /// Varies the generated inputs.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Chooses where [`run`](Self::run) runs it; the JIT by default.
    pub fn device(mut self, device: Device) -> Self {
        self.device = device;
        self
    }

    /// Makes a kind of finding fail [`check`](Self::check).
    pub fn deny(self, kind: FindingKind) -> Self {
        self.level(kind, Level::Error)
    }

    /// Makes a kind of finding a warning among the [`Output::diagnostics`].
    pub fn warn(self, kind: FindingKind) -> Self {
        self.level(kind, Level::Warning)
    }

    /// Keeps [`check`](Self::check) from looking for a kind of finding.
    pub fn allow(self, kind: FindingKind) -> Self {
        self.level(kind, Level::Off)
    }

    fn level(mut self, kind: FindingKind, level: Level) -> Self {
        self.levels.set(kind.internal(), level);
        self
    }

    /// Runs the shader at full speed. A read out of bounds gives zero, and a write there is dropped.
    ///
    /// # Errors
    ///
    /// Any [`ErrorKind`](crate::ErrorKind) but `Invalid`; the only finding is a hang.
    pub fn run(&self) -> Result<Output, Error> {
        self.dispatch(Purpose::Run, self.code.device(&self.device)?, self.device.fallback_note())
    }

    /// Runs the shader under the checker, which is on the CPU whatever the [`device`](Self::device).
    ///
    /// # Errors
    ///
    /// Those of [`run`](Self::run), and [`Findings`](crate::ErrorKind::Findings) for a race, a bad access, an undefined
    /// value and [the rest](FindingKind).
    ///
    /// ```
    /// let racy = "@group(0) @binding(0) var<storage, read_write> total: u32;
    ///     @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) { total += i; }";
    ///
    /// let error = spirkit::Run::new(racy)?.check().unwrap_err();
    /// assert_eq!(error.diagnostics()[0].finding(), Some(spirkit::FindingKind::DataRace));
    /// assert_eq!(error.location().map(|at| at.line), Some(2));
    /// # Ok::<(), spirkit::Error>(())
    /// ```
    pub fn check(&self) -> Result<Output, Error> {
        let mut options = check_options(self.timeout);
        options.levels = self.levels;
        self.dispatch(Purpose::Check, self.code.checker(options)?, None)
    }
}
