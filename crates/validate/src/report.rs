//! How rules say that they are broken, and the collection of what they say.

use std::fmt::Display;

use rustc_hash::FxHashSet;
use spirkit_spirv::{Diagnostic, Id, Inst, InstIndex, Location, Module, TargetEnv};

/// A [`Fault`] from a format string, then after a `;` any calls on it: `fault!("no {x}"; vuid("None-04633"))`.
macro_rules! fault {
    ($format:literal $(, $argument:expr)* $(; $($method:ident($($value:expr),*)),+)?) => {
        $crate::report::Fault::new(format_args!($format $(, $argument)*))$($(.$method($($value),*))+)?
    };
}

/// Returns a [`fault!`].
macro_rules! fail {
    ($($fault:tt)+) => {
        return Err(fault!($($fault)+))
    };
}

/// Returns a [`fault!`] unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($fault:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            fail!($($fault)+);
        }
    };
}

/// The outcome of a rule.
pub type Check<T = ()> = Result<T, Fault>;

/// A broken rule. It is boxed so that passing costs nothing.
pub struct Fault(Box<Details>);

struct Details {
    error: Diagnostic,
    /// The declaration whose absence causes it.
    missing: Option<String>,
}

impl Fault {
    #[cold]
    pub fn new(message: std::fmt::Arguments<'_>) -> Self {
        Self(Box::new(Details { error: Diagnostic::error(message.to_string()), missing: None }))
    }

    /// Names the Vulkan rule: in full, or by what follows `VUID-StandaloneSpirv-`. An empty name is none.
    #[cold]
    pub fn vuid(mut self, name: impl Display) -> Self {
        let name = name.to_string();
        if !name.is_empty() {
            self.0.error.code =
                Some(if name.starts_with("VUID") { name } else { format!("VUID-StandaloneSpirv-{name}") }.into());
        }
        self
    }

    /// Puts a subject before a message that lacks one.
    #[cold]
    pub fn about(mut self, subject: impl Display) -> Self {
        self.0.error.message = format!("{subject} {}", self.0.error.message);
        self
    }

    pub fn has_vuid(&self) -> bool {
        self.0.error.code.is_some()
    }

    #[cold]
    pub fn help(mut self, help: impl Display) -> Self {
        self.0.error.help = Some(help.to_string());
        self
    }

    /// Says which instruction the module lacks. However many others need it, that is one mistake.
    #[cold]
    pub fn lacks(mut self, declaration: impl Display) -> Self {
        self.0.missing = Some(declaration.to_string());
        self.help(format_args!("add `{declaration}`"))
    }

    /// Points at another instruction as well.
    #[cold]
    pub fn see<'m>(mut self, inst: impl Into<Option<Inst<'m>>>, label: impl Display) -> Self {
        if let Some(inst) = inst.into() {
            self.0.error = self.0.error.with_related(inst, label.to_string());
        }
        self
    }

    /// Points here, and not at the instruction that was being checked.
    #[cold]
    pub fn at(mut self, inst: Inst<'_>) -> Self {
        self.0.error.location = inst.into();
        self
    }
}

/// The errors so far, and the instructions that they have made unreliable.
pub struct Report<'m> {
    module: &'m Module,
    env: TargetEnv,
    errors: Vec<Diagnostic>,
    tainted: FxHashSet<InstIndex>,
    missing: FxHashSet<String>,
}

impl<'m> Report<'m> {
    pub fn new(module: &'m Module, env: TargetEnv) -> Self {
        Self { module, env, errors: Vec::new(), tainted: FxHashSet::default(), missing: FxHashSet::default() }
    }

    /// Records a fault, at `place` unless it has a place of its own.
    #[inline]
    pub fn add(&mut self, place: impl Into<Location>, outcome: Check) {
        if let Err(fault) = outcome {
            self.push(place.into(), fault);
        }
    }

    /// Records a fault in what `inst` means, unless it or something that it uses is already known to be wrong.
    /// Either way, nothing that uses `inst` is blamed afterwards.
    #[inline]
    pub fn blame(&mut self, inst: Inst<'_>, outcome: Check) {
        if let Err(fault) = outcome {
            if !self.is_tainted(inst) && !self.uses_tainted(inst) {
                self.push(inst.into(), fault);
            }
            self.taint(inst);
        }
    }

    /// Marks `inst` as unreliable.
    pub fn taint(&mut self, inst: Inst<'_>) {
        self.tainted.insert(inst.index());
    }

    /// Marks `inst` as unreliable if it is built from something that is.
    #[inline]
    pub fn inherit_taint(&mut self, inst: Inst<'_>) {
        if !self.tainted.is_empty() && self.uses_tainted(inst) {
            self.taint(inst);
        }
    }

    /// Whether `inst` is wrong, or built from something that is.
    #[inline]
    pub fn is_tainted(&self, inst: Inst<'_>) -> bool {
        !self.tainted.is_empty() && self.tainted.contains(&inst.index())
    }

    pub fn finish(mut self) -> Vec<Diagnostic> {
        self.errors.sort_by(|a, b| (&a.location, &a.message).cmp(&(&b.location, &b.message)));
        self.errors.dedup_by(|a, b| a.location == b.location && a.message == b.message);
        self.errors
    }

    #[cold]
    fn uses_tainted(&self, inst: Inst<'_>) -> bool {
        let is_tainted = |id: Id| self.module.def(id).is_some_and(|def| self.is_tainted(def));
        inst.ids_from(0)
            .chain(inst.result_type())
            .any(|id| is_tainted(id) || self.module.type_of(id).is_some_and(is_tainted))
    }

    #[cold]
    fn push(&mut self, place: Location, Fault(details): Fault) {
        let Details { mut error, missing } = *details;
        if missing.is_some_and(|declaration| !self.missing.insert(declaration)) {
            return;
        }
        if error.location == Location::Whole {
            error.location = place;
        }
        if !self.env.is_vulkan() {
            error.code = None;
        }
        error.related.retain(|label| label.location != error.location);
        self.errors.push(error);
    }
}

/// `a`, `a or b`, `a, b or c`.
pub fn either<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => items.concat(),
    }
}
