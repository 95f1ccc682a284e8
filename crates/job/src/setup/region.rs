//! A memory while it is being filled.

use spirkit_ir::Scalar;

use super::image::ImageDraft;
use crate::MemoryId;
use crate::data::{Number, ScalarExt};
use crate::interface::{Array, Forms, Node, Role, join};

pub(super) struct Region {
    pub label: String,
    /// The first is the roomiest.
    pub views: Vec<Alias>,
    /// For a pointee, the memory that holds the pointer.
    pub holder: Option<MemoryId>,
    pub image: Option<ImageDraft>,
    pub bytes: Vec<u8>,
    /// Whether a value gave its runtime array a length.
    pub is_sized: bool,
    /// Whether what is generated for it is zero, since the shader only adds to it.
    pub is_tally: bool,
    /// A bit for each byte that has its value.
    filled: Vec<u64>,
}

/// A variable or a pointee that lies in a region.
#[derive(Clone)]
pub(super) struct Alias {
    /// What its members' paths start with.
    pub prefix: String,
    pub node: Node,
    pub role: Option<Role>,
}

impl Region {
    pub fn buffer(label: String, views: Vec<Alias>, holder: Option<MemoryId>) -> Self {
        Self {
            label,
            views,
            holder,
            image: None,
            bytes: Vec::new(),
            is_sized: false,
            is_tally: false,
            filled: Vec::new(),
        }
    }

    pub fn image(label: String, draft: ImageDraft) -> Self {
        Self { image: Some(draft), ..Self::buffer(label, Vec::new(), None) }
    }

    pub fn grow(&mut self, len: usize) {
        self.bytes.resize(len.max(self.bytes.len()), 0);
        self.filled.resize(self.bytes.len().div_ceil(64), 0);
    }

    pub fn is_filled(&self, offset: u64) -> bool {
        self.filled[offset as usize / 64] >> (offset % 64) & 1 == 1
    }

    pub fn is_untouched(&self) -> bool {
        self.filled.iter().all(|&word| word == 0)
    }

    pub fn mark(&mut self, mut offset: u64, size: usize) {
        let end = offset + size as u64;
        while offset < end {
            let run = (end - offset).min(64 - offset % 64);
            self.filled[offset as usize / 64] |= u64::MAX >> (64 - run) << (offset % 64);
            offset += run;
        }
    }

    pub fn put(&mut self, offset: u64, bytes: &[u8]) {
        self.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes);
        self.mark(offset, bytes.len());
    }

    pub fn put_bits(&mut self, offset: u64, size: usize, bits: u64) {
        self.put(offset, &bits.to_le_bytes()[..size]);
    }

    pub fn open_tail(&self, forms: &Forms) -> Option<(Node, Array)> {
        self.views.iter().find_map(|view| forms.tail(view.node).filter(|(_, array)| array.count.is_none()))
    }

    /// The full name of the leaf at `offset`.
    pub fn path_to(&self, forms: &Forms, offset: u64) -> String {
        let path = self.views.iter().find_map(|view| Some(join(&view.prefix, &forms.path_to(view.node, offset)?)));
        path.unwrap_or_else(|| format!("{}+{offset}", self.label))
    }

    /// Says what became of the `number` that was given for the leaf at `offset`.
    pub fn describe_rounding(&self, forms: &Forms, offset: u64, number: Number, scalar: Scalar) -> String {
        let (path, rounded) = (self.path_to(forms, offset), scalar.show(scalar.load(&self.bytes, offset)));
        format!("{number} became {rounded} in `{path}`, which is an {}", scalar.name())
    }
}
