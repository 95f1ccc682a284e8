//! What a run left in memory, as typed values under the shader's names.

mod compare;
mod save;
mod show;
mod write_back;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use spirkit_data::{Element, Error, ScalarExt};
use spirkit_ir::Scalar;
use spirkit_job::{BytePosition, Contents, Job, MemoryId};
use spirkit_runtime::image::ImageLayout;
use spirkit_spirv::{Diagnostic, Location};

pub use self::compare::{Comparison, Difference};
pub use self::show::GeneratedValue;
pub(crate) use self::write_back::Bound;
use crate::formats::decode_texels;
use crate::interface::{Aspect, DataTypes, Hop, Interface, Node, Slot, Target, TypeKind};

/// A job, with the names and types of its memories.
#[derive(Clone, Debug)]
pub struct Plan {
    pub job: Job,
    /// The names of the inputs that were made up.
    pub generated: Vec<String>,
    /// Warnings about the inputs.
    pub notes: Vec<Diagnostic>,
    /// The most invocations along each axis in any pass.
    pub global_size: [u64; 3],
    pub(crate) interface: Arc<Interface>,
    pub(crate) roots: BTreeMap<(Slot, u32), MemoryId>,
    pub(crate) resources: Vec<Resource>,
    /// The memories whose runtime arrays were given their length.
    pub(crate) sized: Vec<MemoryId>,
    pub(crate) bound: Vec<Bound>,
    /// Whether any value was given.
    pub(crate) has_given: bool,
}

/// A memory as one variable or pointer sees it, or a part of that.
#[derive(Clone, Debug)]
pub(crate) struct Resource {
    pub name: String,
    /// What its members' names start with.
    pub prefix: String,
    pub memory: MemoryId,
    /// For an image, a node in its decoded texels.
    pub node: Node,
    pub image: Option<ImageLayout>,
    pub writable: bool,
    /// Whether the shader does more than store to it.
    pub is_read: bool,
}

impl Resource {
    /// The bytes that `node` describes.
    fn decode<'a>(&self, stored: &'a [u8]) -> Cow<'a, [u8]> {
        self.image.map_or(Cow::Borrowed(stored), |image| decode_texels(image, image.format, stored))
    }
}

impl Plan {
    pub fn results<'a>(&'a self, contents: &'a Contents) -> Results<'a> {
        Results { plan: self, contents }
    }

    /// An atomic operation whose effect depends on which invocation gets there first.
    pub fn ordered_atomic(&self) -> Option<Location> {
        self.interface.ordered_atomic.clone()
    }

    pub(crate) fn types(&self) -> &DataTypes {
        &self.interface.types
    }

    pub(crate) fn find(&self, name: &str) -> Result<Resource, Error> {
        self.locate(name, &self.interface.resolve(name)?)
    }

    /// Pointers are followed as they were before the run.
    fn locate(&self, name: &str, target: &Target) -> Result<Resource, Error> {
        let fault = |why: &str| Error::Argument(format!("`{name}` {why}"));
        let element = target.element.ok_or_else(|| fault("is an array of descriptors; choose one, as in `[0]`"))?;
        let root = self.roots.get(&(self.interface.variables[target.variable].slot, element));
        let whole = root.and_then(|&root| self.resources.iter().find(|resource| resource.memory == root));
        let whole = whole.ok_or_else(|| fault("has no memory in this run"))?;
        let (mut hops, mut node) = match target.aspect.clone() {
            Aspect::Memory { hops, node } => (hops, node),
            Aspect::Texels => return Ok(whole.clone()),
            Aspect::Format | Aspect::Sampler => return Err(fault("is not memory")),
        };
        if let TypeKind::Pointer { pointee, .. } = self.types()[node.ty].kind {
            hops.push(Hop { pointer: node, pointee });
            node = Node::root(pointee);
        }
        let mut memory = whole.memory;
        for Hop { pointer, .. } in hops {
            let address = self.job.addresses.iter().find(|it| it.at == BytePosition { memory, offset: pointer.offset });
            memory = address.ok_or_else(|| fault("lies behind a pointer that points at nothing"))?.target.memory;
        }
        if node.offset.saturating_add(self.types()[node.ty].size) > self.job.memories[memory].size() {
            return Err(fault("lies past the end of its buffer"));
        }
        Ok(Resource { name: name.into(), prefix: name.into(), memory, node, image: None, ..*whole })
    }
}

/// A plan's memories after a run.
#[derive(Clone, Copy)]
pub struct Results<'a> {
    plan: &'a Plan,
    contents: &'a Contents,
}

impl Results<'_> {
    /// The scalars of a resource or member, in order and without padding.
    pub fn get<T: Element>(&self, name: &str) -> Result<Vec<T>, Error> {
        let resource = self.plan.find(name)?;
        let table = self.table(resource.node, &resource.decode(&self.contents[resource.memory]));
        table.to_vec().map_err(|why| Error::Argument(format!("`{name}`: {why}")))
    }

    /// Names the generated inputs that may have led to a bad index or address.
    pub fn explain(&self, findings: &mut [Diagnostic]) {
        let is_stray =
            |finding: &&mut Diagnostic| matches!(finding.code.as_deref(), Some("out-of-bounds" | "bad-address"));
        for finding in findings.iter_mut().filter(is_stray) {
            for GeneratedValue { name, value, .. } in self.generated().into_iter().filter(|it| it.may_index) {
                let note = format!("`{name}` was not given, and was generated as {value}");
                *finding = finding.clone().with_related(Location::Whole, note);
            }
        }
    }

    /// A memory as the shader found it, with this device's addresses.
    fn initial(&self, memory: MemoryId) -> Cow<'_, [u8]> {
        let mut bytes = Cow::Borrowed(&self.plan.job.memories[memory].bytes[..]);
        let addresses = &self.plan.job.addresses;
        let first = addresses.partition_point(|address| address.at.memory < memory);
        for address in addresses[first..].iter().take_while(|address| address.at.memory == memory) {
            let base = self.contents.0[address.target.memory.index()].address.unwrap_or(0);
            Scalar::U64.store(bytes.to_mut(), address.at.offset, base + address.target.offset);
        }
        bytes
    }

    /// The resources that the shader may write, with whether each differs from what it was.
    fn outputs(&self) -> impl Iterator<Item = (&Resource, bool)> {
        let known = |resource: &&Resource| resource.writable && self.contents.0[resource.memory.index()].known;
        self.plan.resources.iter().filter(known).map(|it| (it, *self.initial(it.memory) != self.contents[it.memory]))
    }
}
