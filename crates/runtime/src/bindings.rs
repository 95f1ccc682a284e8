//! The resources that a dispatch is given.

use std::sync::Arc;

use spirkit_ir::Binding;

use crate::image::{ImageKey, ImageRecord, ImageView, Sampler};
use crate::{DescriptorArray, Memory, Span};

/// Part of an allocation. What reaches past the allocation's end is left out.
#[derive(Clone, Debug)]
pub struct BufferRange {
    pub memory: Arc<Memory>,
    pub offset: u64,
    pub len: u64,
    /// The program's own name for it.
    pub label: Option<Arc<str>>,
}

impl BufferRange {
    #[inline]
    pub fn span(&self) -> Span<'_> {
        self.memory.span().slice(self.offset, self.len)
    }

    /// As much of the `len` bytes at `offset` as lies inside.
    pub fn slice(&self, offset: u64, len: u64) -> Self {
        let skipped = offset.min(self.len);
        Self { offset: self.offset.saturating_add(skipped), len: len.min(self.len - skipped), ..self.clone() }
    }
}

impl From<Arc<Memory>> for BufferRange {
    fn from(memory: Arc<Memory>) -> Self {
        Self { offset: 0, len: memory.len(), memory, label: None }
    }
}

impl From<Memory> for BufferRange {
    fn from(memory: Memory) -> Self {
        Arc::new(memory).into()
    }
}

/// One resource. Used as another kind than it is, it acts as [`Descriptor::Null`].
#[derive(Clone, Debug, Default)]
pub enum Descriptor {
    /// Reads give zero, and writes are dropped.
    #[default]
    Null,
    Buffer(BufferRange),
    /// A storage image, a sampled image or a texel buffer.
    Image(Arc<ImageView>),
    Sampler(Sampler),
    Combined(Arc<ImageView>, Sampler),
}

impl Descriptor {
    /// The memory of a buffer or an image.
    pub fn range(&self) -> Option<&BufferRange> {
        match self {
            Descriptor::Buffer(range) => Some(range),
            _ => self.view().map(ImageView::range),
        }
    }

    /// The bytes of a buffer or an image; otherwise empty.
    pub fn span(&self) -> Span<'_> {
        self.range().map_or(Span::EMPTY, BufferRange::span)
    }

    pub fn label(&self) -> Option<&str> {
        self.range()?.label.as_deref()
    }

    pub fn view(&self) -> Option<&ImageView> {
        match self {
            Descriptor::Image(view) | Descriptor::Combined(view, _) => Some(view),
            _ => None,
        }
    }

    pub fn sampler(&self) -> Option<Sampler> {
        match *self {
            Descriptor::Sampler(sampler) | Descriptor::Combined(_, sampler) => Some(sampler),
            _ => None,
        }
    }

    /// What an image instruction is specialised on.
    pub fn image_key(&self) -> ImageKey {
        self.view().map_or(ImageKey::NULL, ImageView::key)
    }

    /// The words that an image instruction reads; zeros for anything but an image.
    pub fn image_record(&self) -> &ImageRecord {
        self.view().map_or(&ImageRecord::NULL, ImageView::record)
    }
}

/// An array of descriptors for each binding, and the push constants. Cloning copies no descriptor.
#[derive(Clone, Debug, Default)]
pub struct Bindings {
    /// Sorted.
    arrays: Vec<(Binding, DescriptorArray)>,
    /// With the slack after them.
    push_constants: Vec<u8>,
}

impl Bindings {
    pub fn insert(&mut self, binding: Binding, descriptor: Descriptor) {
        self.insert_array(binding, DescriptorArray::from_iter([descriptor]));
    }

    pub fn insert_array(&mut self, binding: Binding, descriptors: DescriptorArray) {
        match self.position(binding) {
            Ok(at) => self.arrays[at].1 = descriptors,
            Err(at) => self.arrays.insert(at, (binding, descriptors)),
        }
    }

    fn position(&self, binding: Binding) -> Result<usize, usize> {
        self.arrays.binary_search_by_key(&binding, |&(binding, _)| binding)
    }

    /// Empty if nothing is bound there.
    pub fn array(&self, binding: Binding) -> &[Descriptor] {
        self.tables(binding).map_or(&[], |array| array)
    }

    /// The same array, with what generated code reads of it.
    pub fn tables(&self, binding: Binding) -> Option<&DescriptorArray> {
        self.position(binding).ok().map(|at| &self.arrays[at].1)
    }

    /// Null if nothing is bound there.
    pub fn get(&self, binding: Binding, index: usize) -> &Descriptor {
        self.array(binding).get(index).unwrap_or(&Descriptor::Null)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Binding, &[Descriptor])> {
        self.arrays.iter().map(|(binding, descriptors)| (*binding, &**descriptors))
    }

    pub fn set_push_constants(&mut self, bytes: &[u8]) {
        self.push_constants = [bytes, &[0; Memory::SLACK]].concat();
    }

    /// Like a span, they are followed by [`Memory::SLACK`] readable bytes.
    pub fn push_constants(&self) -> &[u8] {
        &self.padded_push_constants()[..self.push_constants.len().saturating_sub(Memory::SLACK)]
    }

    /// The push constants together with their slack: what a pointer for generated code is taken from.
    fn padded_push_constants(&self) -> &[u8] {
        if self.push_constants.is_empty() { &[0; Memory::SLACK] } else { &self.push_constants }
    }
}
