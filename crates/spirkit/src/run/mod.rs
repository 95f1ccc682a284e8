//! Running a shader from Rust.

use std::sync::Arc;
use std::time::Duration;

use spirkit_job::{Contents, Element, Error, Job, Plan, Setup, Table, Value};
use spirkit_source::{Language, Source};
use spirkit_spirv::{Diagnostic, Location, Module, SourceLine};

use spirkit_engines as engines;
pub use spirkit_engines::DeviceName as Device;

/// One dispatch of a compute shader, with inputs under the shader's own names.
///
/// Whatever is not given is generated, as by `spirkit run`. A wrong name or value is reported by [`run`](Self::run) or
/// [`check`](Self::check).
///
/// ```
/// let double = "@group(0) @binding(0) var<storage, read_write> data: array<f32>;
///     @compute @workgroup_size(3) fn main(@builtin(local_invocation_index) i: u32) { data[i] *= 2; }";
///
/// let output = spirkit::Run::new(double)?.input("data", &[1.0, 2.5, -4.0]).run()?;
/// assert_eq!(output.get::<f32>("data")?, [2.0, 5.0, -8.0]);
/// # Ok::<(), spirkit::RunError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Run {
    shader: Shader,
    entry: Option<String>,
    groups: [u32; 3],
    subgroup_size: Option<u32>,
    timeout: Option<Duration>,
    constants: Vec<(String, String)>,
    inputs: Vec<(String, Input)>,
    device: Device,
    seed: u64,
}

#[derive(Clone, Debug)]
enum Input {
    Value(Value),
    Text(String),
}

#[derive(Clone, Debug)]
enum Shader {
    Module(Arc<Module>),
    /// WGSL with overrides, which are fixed as it is compiled.
    Overridable(String),
}

/// What findings call a shader that came without a file's name.
const NAME: &str = "shader";

impl From<Module> for Run {
    fn from(module: Module) -> Self {
        Self::of(Shader::Module(Arc::new(module)))
    }
}

impl Run {
    /// Takes SPIR-V in any form that [`read`](crate::read) does, WGSL, or GLSL or HLSL if their compiler is installed.
    pub fn new(shader: impl AsRef<[u8]>) -> Result<Self, Error> {
        let bytes = shader.as_ref();
        let text = String::from_utf8_lossy(bytes);
        match Source::new(NAME, &text).language().filter(|_| !spirkit_spirv::binary::is_binary(bytes)) {
            Some(Language::Wgsl) if text.contains("override") => Ok(Self::of(Shader::Overridable(text.into()))),
            Some(language) => compile(&text, language, Vec::new()).map(Self::from),
            None => crate::read(bytes).map(Self::from).map_err(|error| in_text(&text, error)),
        }
    }

    fn of(shader: Shader) -> Self {
        Self {
            shader,
            entry: None,
            groups: [1; 3],
            subgroup_size: None,
            timeout: None,
            constants: Vec::new(),
            inputs: Vec::new(),
            device: Device::default(),
            seed: 0,
        }
    }

    /// Chooses the entry point, where there are several.
    pub fn entry(mut self, name: &str) -> Self {
        self.entry = Some(name.into());
        self
    }

    /// Sets the number of workgroups along each axis; one by default.
    pub fn groups(mut self, x: u32, y: u32, z: u32) -> Self {
        self.groups = [x, y, z];
        self
    }

    /// Gives a variable or a member its numbers, in order and without padding. They are converted to the shader's
    /// types, and set the length of a runtime array. A scalar takes a slice of one.
    pub fn input<T: Element>(mut self, target: &str, values: &[T]) -> Self {
        self.inputs.push((target.into(), Input::Value(Value::Table(Table::from_slice(values)))));
        self
    }

    /// Gives a variable or a member its bytes, in the shader's layout.
    pub fn bytes(mut self, target: &str, bytes: &[u8]) -> Self {
        self.inputs.push((target.into(), Input::Value(Value::Bytes(bytes.into()))));
        self
    }

    /// Gives a value as the command line does: JSON, `@FILE`, `zeros:N`, `iota:N` or `random:N`.
    pub fn value(mut self, target: &str, value: &str) -> Self {
        self.inputs.push((target.into(), Input::Text(value.into())));
        self
    }

    /// Sets a specialisation constant, by its name or its `SpecId`, or an `override` of WGSL.
    pub fn constant(mut self, name: impl ToString, value: impl ToString) -> Self {
        self.constants.push((name.to_string(), value.to_string()));
        self
    }

    /// Sets the subgroup size: on the CPU 4, 8, 16, 32 or 64, and 8 by default.
    pub fn subgroup_size(mut self, size: u32) -> Self {
        self.subgroup_size = Some(size);
        self
    }

    /// Stops a dispatch that runs longer, with a `hang` finding.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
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

    /// Runs the shader.
    pub fn run(&self) -> Result<Output, Error> {
        self.on(&*engines::open(&self.device, None)?)
    }

    /// Runs the shader under the checker. A race, a bad access or an undefined value is [`Error::Findings`].
    ///
    /// ```
    /// let racy = "@group(0) @binding(0) var<storage, read_write> total: u32;
    ///     @compute @workgroup_size(64) fn main(@builtin(local_invocation_index) i: u32) { total += i; }";
    ///
    /// let error = spirkit::Run::new(racy)?.check().unwrap_err();
    /// assert!(error.to_string().starts_with("error[data-race]"));
    /// # Ok::<(), spirkit::RunError>(())
    /// ```
    pub fn check(&self) -> Result<Output, Error> {
        self.on(&*engines::checked(engines::Checks::within(self.timeout), None))
    }

    fn job(&self) -> Result<Job, Error> {
        let (module, constants) = match &self.shader {
            Shader::Module(module) => (module.clone(), &self.constants[..]),
            Shader::Overridable(text) => {
                let defines = self.constants.iter().map(|(name, value)| format!("{name}={value}")).collect();
                (Arc::new(compile(text, Language::Wgsl, defines)?), &[][..])
            }
        };
        let Self { groups, subgroup_size, timeout, .. } = *self;
        let mut job = Job { entry: self.entry.clone(), groups, subgroup_size, timeout, ..Job::new(module) };
        constants.iter().try_for_each(|(name, value)| job.specialize(name, value))?;
        Ok(job)
    }

    fn on(&self, device: &dyn spirkit_job::Device) -> Result<Output, Error> {
        let mut setup = Setup::new(self.job()?, self.seed)?;
        for (target, input) in &self.inputs {
            match input {
                Input::Value(value) => setup.set(target, value)?,
                Input::Text(text) => setup.set(target, &Value::parse(text)?)?,
            }
        }
        let plan = setup.finish()?;
        let spirkit_job::Outcome { report, contents } = device.run(&plan.job)?;
        let all = plan.notes.iter().chain(&report.findings).cloned();
        let findings = all.map(|finding| finding.map_locations(|at| as_line(&plan.job.module, at))).collect();
        if report.has_errors() {
            return Err(Error::Findings(findings));
        }
        Ok(Output { plan, contents, printed: report.printed, warnings: findings })
    }
}

fn compile(text: &str, language: Language, defines: Vec<String>) -> Result<Module, Error> {
    let mut options = spirkit_source::Options::default();
    options.defines = defines;
    spirkit_source::compile(&Source::new(NAME, text), language, &options)
        .map_err(|mut all| in_text(text, all.remove(0)))
}

/// The error with lines in place of its spans of `text`.
fn in_text(text: &str, error: Diagnostic) -> Error {
    let locate = |location| match location {
        Location::Span(span) => {
            let breaks = text.bytes().take(span.start as usize).filter(|&byte| byte == b'\n').count();
            SourceLine { file: NAME.into(), line: breaks as u32 + 1, column: 0 }.into()
        }
        other => other,
    };
    error.map_locations(locate).into()
}

/// An instruction's line in the source or in the assembly, which means something without the module at hand.
fn as_line(module: &Module, location: Location) -> Location {
    let Location::Inst(index) = location else { return location };
    let in_text = || Some(SourceLine { file: NAME.into(), line: module.get(index)?.place()?.line, column: 0 });
    module.source_line(index).or_else(in_text).map_or(location, Location::from)
}

/// What a [`Run`] left in memory.
pub struct Output {
    plan: Plan,
    contents: Contents,
    printed: Vec<String>,
    warnings: Vec<Diagnostic>,
}

impl Output {
    /// The numbers of a variable or a member, in order and without padding; of an image, its texels' components.
    pub fn get<T: Element>(&self, target: &str) -> Result<Vec<T>, Error> {
        self.plan.results(&self.contents).get(target)
    }

    /// The bytes of a variable or a member, in the shader's layout.
    pub fn bytes(&self, target: &str) -> Result<Vec<u8>, Error> {
        self.plan.results(&self.contents).file(target, spirkit_job::FileFormat::Bin)
    }

    /// The text of each `debugPrintf`.
    pub fn printed(&self) -> &[String] {
        &self.printed
    }

    /// What was found that is not an error.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }
}

/// Shows what the shader wrote, abridged.
impl std::fmt::Debug for Output {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.plan.results(&self.contents).text(true).join("\n"))
    }
}

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/library.md")]
struct Manual;
