//! What a handle points at.

use std::hash::Hash;
use std::ops::Deref;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Mutex, Weak};

use rustc_hash::FxHashMap;
use vulkanalia_sys as vk;

use crate::ffi::{Allocator, Handle, In, Out, Status};
use crate::lock;

/// What the loader expects to find in a new dispatchable object.
const LOADER_MAGIC: usize = 0x01cd_c0de;

/// A handle is the address of one of these, and holds one count of its [`Shared`] unless a parent owns the object.
#[repr(C)]
pub struct Object<T> {
    header: Header,
    inner: T,
}

pub type Shared<T> = Arc<Object<T>>;

#[repr(C)]
pub struct Header {
    /// The loader keeps its dispatch table here.
    loader: AtomicUsize,
    notes: Mutex<Notes>,
}

/// What the program has attached to an object.
#[derive(Default)]
struct Notes {
    label: Option<Arc<str>>,
    /// A weak pointer keeps a later slot from taking the address.
    private: Vec<(Weak<Object<PrivateDataSlot>>, u64)>,
}

impl<T> Object<T> {
    pub fn new(inner: T) -> Shared<T> {
        Arc::new(Self { header: Header { loader: LOADER_MAGIC.into(), notes: Mutex::default() }, inner })
    }

    /// Its debug name.
    pub fn label(&self) -> Option<Arc<str>> {
        lock(&self.header.notes).label.clone()
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}

pub fn set_name(_: vk::Device, info: In<vk::DebugUtilsObjectNameInfoEXT>) -> Status {
    if let Some(header) = info.named_object() {
        let name = optional!(info.object_name).filter(|name| !name.is_empty());
        lock(&header.notes).label = name.map(|name| name.to_string_lossy().into());
    }
    Ok(())
}

pub struct PrivateDataSlot;

pub fn create_slot(
    _: vk::Device,
    _: In<vk::PrivateDataSlotCreateInfo>,
    _: Allocator,
    slot: Out<vk::PrivateDataSlot>,
) -> Status {
    slot.create(PrivateDataSlot)
}

pub fn set_private(
    _: vk::Device,
    _: vk::ObjectType,
    object: &Header,
    slot: Shared<PrivateDataSlot>,
    data: u64,
) -> Status {
    let private = &mut lock(&object.notes).private;
    private.retain(|(other, _)| other.strong_count() > 0 && other.as_ptr() != Arc::as_ptr(&slot));
    private.push((Arc::downgrade(&slot), data));
    Ok(())
}

pub fn get_private(_: vk::Device, _: vk::ObjectType, object: &Header, slot: Shared<PrivateDataSlot>, data: Out<u64>) {
    let private = &lock(&object.notes).private;
    data.set(private.iter().find(|(other, _)| other.as_ptr() == Arc::as_ptr(&slot)).map_or(0, |&(_, data)| data));
}

/// The objects that a pool owns.
pub struct Children<H: Handle>(FxHashMap<H, Shared<H::Target>>);

impl<H: Handle> Default for Children<H> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<H: Handle + Eq + Hash> Children<H> {
    pub fn adopt(&mut self, child: H::Target) -> H {
        let child = Object::new(child);
        let handle = H::lend(&child);
        self.0.insert(handle, child);
        handle
    }

    pub fn free(&mut self, handles: &[H]) {
        for handle in handles {
            self.0.remove(handle);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Shared<H::Target>> {
        self.0.values()
    }
}
