//! From values under a shader's own names to a job.
//!
//! Values are written into regions, which remember the bytes that were given. [`Setup::finish`] generates the rest.

mod bind;
mod expect;
mod filler;
mod finish;
mod generate;
mod given;
mod groups;
mod image;
mod json;
mod memories;
mod picture;
mod region;
mod sampler;
mod texels;
mod varyings;
mod vertices;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use spirkit_data::{Cells, Doubts, Error, Pattern, Value, list};
use spirkit_ir::Scalar;
use spirkit_job::MemoryId;
use spirkit_runtime::image::Sampler;
use spirkit_spirv::Diagnostic;

pub use self::expect::{Expectation, Mismatch};
pub use self::generate::EdgeCase;
use self::given::{Fitted, Given};
pub use self::groups::Groups;
use self::region::Region;
use crate::interface::{Aspect, Class, Count, Hop, Interface, Slot, Target, TypeKind, Variable};
use crate::results::Bound;

/// Generated descriptor arrays of unknown length have this many, so that any generated integer is an index.
const RUNTIME_DESCRIPTORS: u32 = filler::SMALL as u32;
/// Longer descriptor arrays repeat their generated resources.
const DISTINCT_DESCRIPTORS: u32 = 128;

/// What becomes of an input that was not given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Missing {
    #[default]
    Generate,
    Zero,
    Error,
}

/// Gives a job its memories and bindings, by name and type.
pub struct Setup {
    pub missing: Missing,
    /// Of generated and random values.
    pub seed: u64,
    pub edge_case: Option<EdgeCase>,
    /// Whether the device can work on a caller's array in place.
    pub can_share: bool,
    /// Whether a doubt about a value is an error, and not a warning.
    pub is_strict: bool,
    interface: Arc<Interface>,
    bound: Vec<Bound>,
    /// The most invocations along each axis in any pass, once the workgroups are settled.
    global_size: [u64; 3],
    /// In the order of the job's memories.
    regions: Vec<Region>,
    roots: BTreeMap<(Slot, u32), MemoryId>,
    /// By the memory and offset of the pointer.
    pointees: BTreeMap<(MemoryId, u64), MemoryId>,
    samplers: BTreeMap<(Slot, Option<u32>), Sampler>,
    /// The lengths that values gave to descriptor arrays.
    counts: BTreeMap<Slot, u32>,
    /// Slots that get memory whether or not the shader uses them.
    named: BTreeSet<Slot>,
    /// The shortest and the longest runtime array that values gave.
    lengths: Option<[u64; 2]>,
    /// Whether any value was given.
    has_given: bool,
    /// The lengths that generated arrays need, in passes whose workgroups were chosen to cover given ones.
    covered: BTreeMap<MemoryId, u64>,
    /// The most invocations in any other pass. Generated arrays have an element for each.
    uncovered: u64,
    allocated: u64,
    /// About the value that is being set.
    doubts: Doubts,
    notes: Vec<Diagnostic>,
}

impl Setup {
    pub fn new(interface: Arc<Interface>) -> Self {
        Self {
            missing: Missing::default(),
            seed: 0,
            edge_case: None,
            can_share: false,
            is_strict: false,
            bound: Vec::new(),
            notes: interface.clashes().collect(),
            interface,
            global_size: [1; 3],
            regions: Vec::new(),
            roots: BTreeMap::new(),
            pointees: BTreeMap::new(),
            samplers: BTreeMap::new(),
            counts: BTreeMap::new(),
            named: BTreeSet::new(),
            lengths: None,
            has_given: false,
            covered: BTreeMap::new(),
            uncovered: 1,
            allocated: 0,
            doubts: Doubts::default(),
        }
    }

    /// Later values overwrite earlier ones where they overlap.
    pub fn set(&mut self, name: &str, value: &Value) -> Result<(), Error> {
        let (file, value) = match value {
            Value::File { path, content } => (Some(path.clone()), &**content),
            _ => (None, value),
        };
        let given = Given { name: name.into(), file };
        let own = match value {
            Value::Table(spirkit_data::Table { cells: Cells::Packed(own, _), .. }) => Some(*own),
            _ => None,
        };
        let is_untyped = matches!(value, Value::Bytes(_) | Value::Fill { pattern: Pattern::Zeros, .. });
        let target = self.choose(self.interface.resolve_all(name)?, own, is_untyped).map_err(|why| given.error(why))?;
        self.set_resolved(&target, value, &given)?;
        if let (Value::Bytes(bytes), Some(_), Aspect::Memory { node, .. }) = (value, &given.file, &target.aspect) {
            let read = self.describe_bytes(*node, bytes.len()).map_err(|why| given.error(why))?;
            let note =
                Diagnostic::note(given.error(format!("its {} bytes were read as {read}", bytes.len())).to_string());
            self.notes.push(note.with_help("raw bytes have no type; a .npy file has one, and is converted"));
        }
        Ok(())
    }

    fn set_resolved(&mut self, target: &Target, value: &Value, given: &Given) -> Result<(), Error> {
        self.has_given = true;
        self.set_target(target, value, given).map_err(|misfit| given.error(misfit))?;
        for doubt in std::mem::take(&mut self.doubts).into_messages() {
            if self.is_strict {
                return Err(given.error(doubt));
            }
            self.notes.push(given.warning(&doubt));
        }
        Ok(())
    }

    /// Among variables on one binding, the one whose numbers are of the value's `own` type.
    fn choose(&self, mut targets: Vec<Target>, own: Option<Scalar>, is_untyped: bool) -> Result<Target, String> {
        let scalar = |target: &Target| match target.aspect {
            Aspect::Memory { node, .. } => self.interface.types.only_scalar(self.interface.types.payload(node).ty),
            _ => None,
        };
        let variable = |target: &Target| &self.interface.variables[target.variable];
        if let Some(at) = targets.iter().position(|target| own.is_some() && scalar(target) == own) {
            return Ok(targets.swap_remove(at));
        }
        if !is_untyped && targets.iter().any(|it| variable(it).used && scalar(it) != scalar(&targets[0])) {
            let labels = list(targets.iter().map(|target| &variable(target).label));
            return Err(format!("the binding has variables of several types; name one of {labels}"));
        }
        Ok(targets.swap_remove(0))
    }

    /// Makes sure that a resource exists after the run, even if the shader never uses it.
    pub fn include(&mut self, name: &str) -> Result<(), Error> {
        let target = self.interface.resolve(name)?;
        self.named.insert(self.interface.variables[target.variable].slot);
        Ok(())
    }

    fn set_target(&mut self, target: &Target, value: &Value, given: &Given) -> Fitted {
        let Variable { slot, count, .. } = self.interface.variables[target.variable];
        self.named.insert(slot);
        let Some(element) = target.element else { return self.set_each(target, value, given) };
        if count == Count::Runtime && element >= self.counts.get(&slot).copied().unwrap_or(RUNTIME_DESCRIPTORS) {
            self.counts.insert(slot, element.saturating_add(1));
        }
        match &target.aspect {
            Aspect::Sampler => _ = self.samplers.insert((slot, Some(element)), sampler::parse(value)?),
            Aspect::Format | Aspect::Texels => {
                let id = self.root(slot, element)?;
                let draft = self.regions[id.index()].image.as_mut().ok_or("another kind of resource is bound there")?;
                match target.aspect {
                    Aspect::Format => draft.set_format(value)?,
                    _ => draft.set_texels(value, given, &mut self.doubts)?,
                }
            }
            Aspect::Memory { hops, node } => {
                let mut id = self.root(slot, element)?;
                if self.regions[id.index()].shared.is_some() {
                    return Err("all of its buffer was given as one array already".into());
                }
                for &Hop { pointer, pointee } in hops {
                    self.reach(id, pointer)?;
                    id = self.pointee(id, pointer.offset, pointee)?;
                }
                let node = match (self.interface.variables[target.variable].class, value) {
                    // The block's only member, by the name that it is given.
                    (Class::Block { block, node: inner, .. }, Value::Json(json))
                        if inner == *node
                            && json.get("_m0").is_some()
                            && !matches!(self.interface.types[inner.ty].kind, TypeKind::Struct { .. }) =>
                    {
                        block
                    }
                    _ => *node,
                };
                self.reach(id, node)?;
                self.write(id, node, value)?;
            }
        }
        Ok(())
    }

    /// A JSON array has a value for each descriptor; anything else goes to them all.
    fn set_each(&mut self, target: &Target, value: &Value, given: &Given) -> Fitted {
        let Variable { slot, count, .. } = self.interface.variables[target.variable];
        let at = |element| Target { element: Some(element), ..target.clone() };
        if let Value::List(list) = value {
            return self.set_each(target, &Value::Json(list.to_json()?), given);
        }
        let Value::Json(serde_json::Value::Array(values)) = value else {
            if matches!(target.aspect, Aspect::Sampler) {
                self.samplers.insert((slot, None), sampler::parse(value)?);
                return Ok(());
            }
            let count = self.descriptor_count(slot).min(DISTINCT_DESCRIPTORS);
            return (0..count).try_for_each(|element| self.set_target(&at(element), value, given));
        };
        match count {
            Count::Fixed(count) if count as usize != values.len() => {
                return Err(format!("expected a value for each of {count} descriptors, found {}", values.len()).into());
            }
            _ => self.counts.insert(slot, values.len() as u32),
        };
        (0..).zip(values).try_for_each(|(element, json)| {
            let written = self.set_target(&at(element), &Value::Json(json.clone()), given);
            written.map_err(|misfit| misfit.within(format_args!("[{element}]")))
        })
    }

    fn descriptor_count(&self, slot: Slot) -> u32 {
        let count = |variable: &Variable| match variable.count {
            Count::One => 1,
            Count::Fixed(count) => count,
            Count::Runtime => self.counts.get(&slot).copied().unwrap_or(RUNTIME_DESCRIPTORS),
        };
        self.interface.sharers(slot).map(count).max().unwrap_or(1)
    }
}
