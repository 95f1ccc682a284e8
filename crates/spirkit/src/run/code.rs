//! What runs of one shader share, so that nothing is compiled twice.

use std::fmt;
use std::sync::{Arc, Mutex};

use spirkit_cpu::{Cpu, Engine};
use spirkit_harness::{Interface, specialize};
use spirkit_interp::CheckOptions;
use spirkit_job::ShaderStage;
use spirkit_runtime::lock;
use spirkit_source::{Language, UNSET_OVERRIDE};

use super::Device;
use crate::{Compiler, Error, Module};

/// How many of each thing are kept. Past it, the oldest is dropped.
const KEPT: usize = 16;

pub(crate) struct Code {
    /// `None` for a shader that came as a module.
    source: Option<Source>,
    /// As it is with no entry point chosen and no override set, if it has been compiled so.
    plain: Option<Module>,
    modules: Cache<(Option<String>, Constants), Module>,
    interfaces: Cache<Variant, Arc<Interface>>,
    devices: Cache<Device, Arc<dyn spirkit_job::Device>>,
    checkers: Cache<(spirkit_interp::Levels, bool), Arc<dyn spirkit_job::Device>>,
}

/// HLSL is compiled for one entry point, and WGSL for the values of its overrides.
struct Source {
    compiler: Compiler,
    bytes: Vec<u8>,
    is_wgsl: bool,
}

/// Names, with their values.
pub(crate) type Constants = Vec<(String, String)>;

/// The settings of a run that its code depends on.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Variant {
    /// One for each pass.
    pub entries: Vec<Option<String>>,
    pub constants: Constants,
    pub subgroup_size: Option<u32>,
}

impl Code {
    pub fn of(module: Module) -> Self {
        Self { plain: Some(module), ..Self::with_source(None) }
    }

    /// Compiles nothing yet.
    pub fn deferred(compiler: Compiler, bytes: Vec<u8>) -> Self {
        let is_wgsl = matches!(compiler.as_source(&bytes), Some((Language::Wgsl, _)));
        Self::with_source(Some(Source { compiler, bytes, is_wgsl }))
    }

    /// Compiles now, so that a fault in the source shows at once. An override may still get its value.
    pub fn compiled(compiler: Compiler, bytes: Vec<u8>) -> Result<Self, Error> {
        let plain = match compiler.compile(&bytes) {
            Ok(module) => Some(module),
            Err(error) if error.diagnostics()[0].code() == Some(UNSET_OVERRIDE) => None,
            Err(error) => return Err(error),
        };
        Ok(Self { plain, ..Self::deferred(compiler, bytes) })
    }

    fn with_source(source: Option<Source>) -> Self {
        Self {
            source,
            plain: None,
            modules: Cache::default(),
            interfaces: Cache::default(),
            devices: Cache::default(),
            checkers: Cache::default(),
        }
    }

    fn has_overrides(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.is_wgsl)
    }

    pub fn module(&self, variant: &Variant) -> Result<Module, Error> {
        let overrides = if self.has_overrides() { &variant.constants[..] } else { &[] };
        let entry =
            if variant.entries.iter().all(|it| *it == variant.entries[0]) { &variant.entries[0] } else { &None };
        let has_entry =
            |module: &Module| entry.is_none() || module.spirv.entry_points().any(|it| Some(it.string(2)) == *entry);
        let source = match (&self.plain, &self.source) {
            (Some(plain), None) => return Ok(plain.clone()),
            (Some(plain), _) if overrides.is_empty() && has_entry(plain) => return Ok(plain.clone()),
            (_, source) => source.as_ref().expect("code has a module or a source"),
        };
        self.modules.get(&(entry.clone(), overrides.to_vec()), || {
            let mut compiler =
                overrides.iter().fold(source.compiler.clone(), |it, (name, value)| it.define(name, value));
            compiler.options.entry = entry.clone().or(compiler.options.entry);
            compiler.compile(&source.bytes)
        })
    }

    /// The same, with all that its compiler can say of the source's variables.
    #[cfg(feature = "cli")]
    pub fn module_for_debugging(&self, variant: &Variant) -> Result<Module, Error> {
        match &self.source {
            Some(Source { compiler, bytes, .. }) if compiler.as_source(bytes).is_some() => {
                let mut compiler = compiler.clone();
                compiler.options.debug_variables = true;
                Self::deferred(compiler, bytes.clone()).module(variant)
            }
            _ => self.module(variant),
        }
    }

    /// `module` is [this variant's](Self::module).
    pub fn interface(&self, module: &Module, variant: &Variant) -> Result<Arc<Interface>, Error> {
        self.interfaces.get(variant, || {
            let mut stage =
                ShaderStage { subgroup_size: variant.subgroup_size, ..ShaderStage::new(module.spirv.clone()) };
            if !self.has_overrides() {
                variant.constants.iter().try_for_each(|(name, value)| specialize(&mut stage, name, value))?;
            }
            let passes = variant.entries.iter().map(|entry| ShaderStage { entry: entry.clone(), ..stage.clone() });
            Interface::new(&passes.collect::<Vec<_>>()).map(Arc::new).map_err(|why| {
                let is_absent = |name: &&str| module.spirv.entry_points().all(|it| it.string(2) != *name);
                module.refusal(variant.entries.iter().filter_map(Option::as_deref).find(is_absent), why)
            })
        })
    }

    pub fn device(&self, device: &Device) -> Result<Arc<dyn spirkit_job::Device>, Error> {
        self.devices.get(device, || device.open(None))
    }

    pub fn checker(&self, options: CheckOptions) -> Result<Arc<dyn spirkit_job::Device>, Error> {
        let key = (options.levels, options.workgroup_time_limit.is_some());
        self.checkers.get(&key, || Ok(Arc::new(Cpu::new(Engine::Checker(options), None))))
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Code").field("module", &self.plain).finish_non_exhaustive()
    }
}

struct Cache<K, V>(Mutex<Vec<(K, V)>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Clone + PartialEq, V: Clone> Cache<K, V> {
    /// Threads that want the same thing wait for the one that makes it.
    fn get(&self, key: &K, make: impl FnOnce() -> Result<V, Error>) -> Result<V, Error> {
        let mut kept = lock(&self.0);
        if let Some((_, value)) = kept.iter().find(|(known, _)| known == key) {
            return Ok(value.clone());
        }
        let value = make()?;
        if kept.len() == KEPT {
            kept.remove(0);
        }
        kept.push((key.clone(), value.clone()));
        Ok(value)
    }
}
