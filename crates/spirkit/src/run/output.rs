//! What a run leaves behind.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::de::DeserializeOwned;
use spirkit_data::{FileFormat, Value};
use spirkit_harness::Results;
use spirkit_job::Contents;
use spirkit_spirv::{StorageClass, bindings};

use super::{Element, Planned};
use crate::{Diagnostic, Error, ErrorKind};

/// The memory that a [`Run`](crate::Run) left, under the shader's own names. Needs the feature `run`.
///
/// Cloning is cheap. `Debug` shows what the shader wrote, as `spirkit run` prints it.
///
/// ```
/// let shader = "@group(0) @binding(0) var<storage, read_write> corners: array<vec2i, 2>;
///     @compute @workgroup_size(1) fn main() { corners = array(vec2(1, 2), vec2(3, 4)); }";
///
/// let output = spirkit::Run::new(shader)?.run()?;
/// assert_eq!(output.get::<i32>("corners")?, [1, 2, 3, 4]);
/// assert_eq!(output.get::<[i32; 2]>("corners")?, [[1, 2], [3, 4]]);
/// assert_eq!(output.data::<(u8, u8)>("corners[1]")?, (3, 4));
/// # Ok::<(), spirkit::Error>(())
/// ```
#[derive(Clone)]
pub struct Output(Arc<Kept>);

/// A finished run, and what is worked out from it when it is first wanted.
struct Kept {
    run: Finished,
    bound: OnceLock<Bound>,
    /// The contents with a copy of each buffer that the run changed in place.
    completed: OnceLock<Contents>,
}

pub(super) struct Finished {
    pub planned: Planned,
    pub contents: Contents,
    /// What the dispatches before this one left.
    pub inherited: Bound,
    pub printed: Vec<String>,
    /// The targets whose buffers may have changed.
    #[cfg_attr(not(feature = "reflect"), expect(dead_code))]
    pub written: Vec<String>,
    pub diagnostics: Vec<Diagnostic>,
}

/// The contents of descriptors, under targets such as `0.1` and `0.2[3]`.
pub(super) type Bound = BTreeMap<String, Arc<Value>>;

impl Output {
    pub(super) fn new(finished: Finished) -> Self {
        Self(Arc::new(Kept { run: finished, bound: OnceLock::new(), completed: OnceLock::new() }))
    }

    /// The numbers of a target, in order and without padding; of an image, its texels' components.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Argument`], if there is no such target or its numbers do not fit `T`.
    pub fn get<T: Element>(&self, target: &str) -> Result<Vec<T>, Error> {
        Ok(self.results().get(target)?)
    }

    /// A target as any type that serde can read: the reverse of [`Run::input_data`](crate::Run::input_data).
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Argument`], if there is no such target, `T` has another shape, or a float is not finite.
    pub fn data<T: DeserializeOwned>(&self, target: &str) -> Result<T, Error> {
        serde_json::from_slice(&self.file(target, FileFormat::Json)?)
            .map_err(|why| Error::plain(ErrorKind::Argument, format!("`{target}`: {why}")))
    }

    /// The bytes of a target, in the shader's layout.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Argument`], if there is no such target.
    pub fn bytes(&self, target: &str) -> Result<Vec<u8>, Error> {
        self.file(target, FileFormat::Bin)
    }

    /// The names of the inputs that were not given, and so were generated.
    pub fn generated(&self) -> &[String] {
        &self.0.run.planned.plan.generated
    }

    /// The text of each `debugPrintf`.
    pub fn printed(&self) -> &[String] {
        &self.0.run.printed
    }

    /// The warnings and notes.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0.run.diagnostics
    }

    #[cfg(feature = "reflect")]
    pub(crate) fn written(&self) -> &[String] {
        &self.0.run.written
    }

    fn results(&self) -> Results<'_> {
        let Finished { planned: Planned { plan, .. }, contents, .. } = &self.0.run;
        if plan.job.memories.iter().all(|(_, memory)| memory.shared.is_none()) {
            return plan.results(contents);
        }
        plan.results(self.0.completed.get_or_init(|| {
            let mut contents = contents.clone();
            for (id, memory) in plan.job.memories.iter() {
                if let Some(range) = &memory.shared {
                    contents.0[id.index()].bytes = range.span().to_vec().into();
                }
            }
            contents
        }))
    }

    fn file(&self, target: &str, format: FileFormat) -> Result<Vec<u8>, Error> {
        Ok(self.results().file(target, format)?)
    }

    /// Every descriptor that this dispatch or an earlier one had memory for, as it is now.
    pub(super) fn bound(&self) -> Result<&Bound, Error> {
        if let Some(bound) = self.0.bound.get() {
            return Ok(bound);
        }
        let Finished { planned: Planned { module, plan }, inherited, .. } = &self.0.run;
        if !plan.job.addresses.is_empty() {
            let why = "device addresses do not outlive their run; give the next run what they point at as inputs";
            return Err(Error::plain(ErrorKind::Unsupported, why));
        }
        let has_memory = |target: &String| plan.check_output(target, FileFormat::Bin).is_ok();
        let mut bound = inherited.clone();
        for variable in bindings::descriptors(&module.spirv) {
            let binding = variable.binding.to_string();
            let is_image = variable.class == StorageClass::UniformConstant;
            let elements = (0..).map(|element| format!("{binding}[{element}]")).take_while(has_memory);
            let targets = if has_memory(&binding) { vec![binding.clone()] } else { elements.collect() };
            for target in targets {
                // An image's bytes would not tell its extent.
                let value =
                    if is_image { Value::Json(self.data(&target)?) } else { Value::Bytes(self.bytes(&target)?) };
                bound.insert(target, Arc::new(value));
            }
        }
        Ok(self.0.bound.get_or_init(|| bound))
    }
}

impl fmt::Debug for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.results().text(true).join("\n"))
    }
}
