//! Optimising, stripping and hardening a module.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use spirkit_ir::WholeModule;
use spirkit_ir::optimize::{self, Constraints, Goal, Unbounded};
use spirkit_report::locate::{InputBody, Origin};
use spirkit_report::report::Report;
use spirkit_spirv as spirv;
use spirkit_spirv::edit::{self, Strip};
use spirkit_spirv::threads;

use crate::{Diagnostic, Error, ErrorKind, Module, TargetEnv, Validator};

/// From this size on, validating takes longer than starting a thread for it.
const SECOND_THREAD_WORDS: usize = 2048;

/// Rewrites a module, as `spirkit opt` does. Needs the feature `optimize`.
///
/// The interface stays as it was: entry points, resources, inputs, outputs and specialisation constants, used or not.
///
/// ```
/// use spirkit::{Compiler, Optimizer, TargetEnv};
///
/// let module = Compiler::new().name("double.wgsl").compile(
///     "@group(0) @binding(0) var<storage, read_write> x: u32;
///      fn twice(n: u32) -> u32 { return 2 * n; }
///      @compute @workgroup_size(1) fn main() { x = twice(21); }",
/// )?;
/// let optimized = Optimizer::new(TargetEnv::VULKAN_1_1).for_speed().strip_debug().optimize(&module)?;
/// assert!(optimized.warnings().is_empty());
/// assert!(optimized.module().disassemble().contains("%uint_42"));
/// # Ok::<(), spirkit::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Optimizer {
    validator: Validator,
    takes_invalid: bool,
    goal: Option<Goal>,
    strip: Strip,
    is_robust: bool,
    /// By `SpecId`: the new defaults, and the constants that become plain ones.
    defaults: BTreeMap<u32, u64>,
    frozen: BTreeSet<u32>,
    freezes_all: bool,
}

/// What an [`Optimizer`] made. Needs the feature `optimize`.
#[derive(Clone, Debug)]
pub struct Optimized {
    module: Module,
    pub(crate) reports: Vec<Report>,
}

impl Optimized {
    /// The new module.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Why its functions are as they were, if they could not be optimised.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        self.reports.iter().cloned().map(Diagnostic::new).collect()
    }
}

impl Optimizer {
    /// One that changes nothing yet, for modules that are valid in `env`.
    pub fn new(env: TargetEnv) -> Self {
        Self::with_validator(Validator::new(env))
    }

    /// The same, for modules that need some rules relaxed.
    pub fn with_validator(validator: Validator) -> Self {
        Self {
            validator,
            takes_invalid: false,
            goal: None,
            strip: Strip::default(),
            is_robust: false,
            defaults: BTreeMap::new(),
            frozen: BTreeSet::new(),
            freezes_all: false,
        }
    }

    /// Optimises, with every call inlined and loops unrolled where they ask for it: `-O`.
    pub fn for_speed(self) -> Self {
        Self { goal: Some(Goal::Speed), ..self }
    }

    /// Optimises, without inlining or unrolling that would make the module larger: `-Os`.
    pub fn for_size(self) -> Self {
        Self { goal: Some(Goal::Size), ..self }
    }

    /// Removes names, lines, source text and debug information.
    pub fn strip_debug(self) -> Self {
        Self { strip: Strip { debug: true, ..self.strip }, ..self }
    }

    /// Removes HLSL's semantics and types and every non-semantic instruction, `debugPrintf` too, with their extensions.
    pub fn strip_non_semantic(self) -> Self {
        Self { strip: Strip { non_semantic: true, ..self.strip }, ..self }
    }

    /// Clamps every index and every texel's coordinates, unless they are known to be in range.
    pub fn robust(self) -> Self {
        Self { is_robust: true, ..self }
    }

    /// Makes a specialisation constant a plain one with these bits, which are a float's own for a float.
    pub fn constant(mut self, spec_id: u32, bits: u64) -> Self {
        self.frozen.insert(spec_id);
        self.default_value(spec_id, bits)
    }

    /// Gives a specialisation constant these bits as its default.
    pub fn default_value(mut self, spec_id: u32, bits: u64) -> Self {
        self.defaults.insert(spec_id, bits);
        self
    }

    /// Makes every specialisation constant a plain one with its default value.
    pub fn freeze_constants(self) -> Self {
        Self { freezes_all: true, ..self }
    }

    /// Takes a module that breaks rules, and then does not hold the result to them either. One that is to be
    /// [robust](Self::robust) must still be valid, since no clamp makes any other safe.
    pub fn skip_validation(self) -> Self {
        Self { takes_invalid: true, ..self }
    }

    /// Rewrites `module`. One that cannot be optimised comes out with its functions as they were, and a warning.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::Invalid`] if the module is not valid, or its constants' new values make it so.
    /// [`ErrorKind::Argument`] for a constant that it does not have. [`ErrorKind::Unsupported`] if it is to be
    /// [robust](Self::robust) and some access cannot be clamped.
    pub fn optimize(&self, module: &Module) -> Result<Optimized, Error> {
        let is_rewritten = self.goal.is_some() || self.is_robust;
        let is_specialized = !self.defaults.is_empty() || self.freezes_all;
        // The lifter takes any module, so it need not wait for the verdict.
        let lifts_at_once = is_rewritten && !is_specialized && module.words().len() >= SECOND_THREAD_WORDS;
        let lift = || lifts_at_once.then(|| WholeModule::lift(&module.spirv));
        let (verdict, lifted) = threads::join(lifts_at_once, || self.validator.validate(module), lift);
        let is_valid = match verdict {
            Err(error) if !self.takes_invalid || self.is_robust => return Err(error),
            verdict => verdict.is_ok(),
        };
        let given = if is_specialized { self.specialize(module, is_valid)? } else { module.clone() };
        let (mut result, mut reports) = (None, Vec::new());
        if is_rewritten {
            let lifted = lifted.unwrap_or_else(|| WholeModule::lift(&given.spirv));
            match lifted.map_err(|error| vec![error]).and_then(|whole| self.rewrite(whole, is_valid)) {
                Ok(rewritten) => result = Some(rewritten),
                Err(reasons) if self.is_robust => {
                    return Err(Error::new(ErrorKind::Unsupported, given.locator().reports(reasons)));
                }
                Err(reasons) => reports = given.locator().reports(reasons.into_iter().map(as_warning)),
            }
        }
        let made = match result {
            Some(rewritten) => Ok(rewritten),
            None if self.strip == Strip::default() => Ok(Arc::unwrap_or_clone(given.spirv)),
            None => spirv::Module::from_words(edit::prune(&given.spirv, self.strip)),
        };
        let made = made.and_then(|made| handed_out(made, module)).map_err(|error| vec![error]);
        let origin = Origin { name: module.origin.name.clone(), body: InputBody::Binary };
        Ok(Optimized { module: Module::new(origin, made)?, reports })
    }

    fn specialize(&self, module: &Module, must_be_valid: bool) -> Result<Module, Error> {
        let known: BTreeSet<u32> = module.spirv.globals().filter_map(|inst| inst.spec_id()).collect();
        if let Some(id) = self.defaults.keys().find(|id| !known.contains(id)) {
            let error = spirv::Diagnostic::error(format!("the module has no specialisation constant {id}"));
            return Err(Error::new(ErrorKind::Argument, vec![error.into()]));
        }
        let set = Module::from_words(edit::set_defaults(&module.spirv, |id| self.defaults.get(&id).copied()))?;
        let frozen = Module::from_words(edit::freeze(&set.spirv, |id| self.freezes_all || self.frozen.contains(&id)))?;
        // A source is found again by the module's own lines, but assembly only by positions that have now changed.
        let origin = match module.origin.body {
            InputBody::Source(_) => module.origin.clone(),
            _ => Arc::new(Origin { name: module.origin.name.clone(), body: InputBody::Binary }),
        };
        let frozen = Module { origin, ..frozen };
        if must_be_valid {
            self.validator.validate(&frozen)?;
        }
        Ok(frozen)
    }

    /// The module by way of the IR, or why it cannot go that way.
    fn rewrite(
        &self,
        mut whole: WholeModule<'_>,
        must_be_valid: bool,
    ) -> Result<spirv::Module, Vec<spirv::Diagnostic>> {
        let constraints = Constraints::of(whole.module);
        let optimize = |whole: &mut WholeModule<'_>| {
            self.goal.into_iter().for_each(|goal| optimize::optimize(&mut whole.shader, goal, &constraints));
            debug_assert_eq!(spirkit_ir::verify(&whole.shader).err().filter(|error| error.code.is_none()), None);
        };
        // Before clamping, so that more indices are known to be in range; and after it, so that lengths are shared.
        optimize(&mut whole);
        if self.is_robust {
            let unbounded = optimize::clamp_indices(&mut whole);
            if !unbounded.is_empty() {
                return Err(unbounded.into_iter().map(Unbounded::explain).collect());
            }
            optimize(&mut whole);
        }
        let written = whole.lower(self.strip).map_err(|error| vec![error.at(spirv::Location::Whole)])?;
        let errors =
            if must_be_valid { spirkit_validate::validate(&written, &self.validator.options) } else { Vec::new() };
        match errors.first() {
            Some(error) => {
                Err(vec![spirv::Diagnostic::error(format!("the result would not be valid: {}", error.message))])
            }
            None => Ok(written),
        }
    }
}

fn as_warning(reason: spirv::Diagnostic) -> spirv::Diagnostic {
    let message = format!("the module is not optimised: {}", reason.message);
    spirv::Diagnostic::warning(message).with_code("unoptimised").at(reason.location)
}

/// What to hand out of a module made from `source`. If that keeps its text and lines only for diagnostics, so did this.
fn handed_out(made: spirv::Module, source: &Module) -> Result<spirv::Module, spirv::Diagnostic> {
    match Arc::ptr_eq(&source.spirv, &source.binary) {
        #[cfg(feature = "compile")]
        false => spirv::Module::from_words(spirkit_source::without_source(&made)),
        _ => Ok(made),
    }
}
