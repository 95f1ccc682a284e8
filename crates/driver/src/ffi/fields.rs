//! Answers the many structures of features and properties from the few that Vulkan's versions gather them in.

use std::marker::PhantomData;
use std::ops::Range;

use vulkanalia_sys as vk;

use super::{Data, In, Out};

/// The body of an extensible structure, as a run of fields in one of ours.
pub struct Fields<'a> {
    kind: vk::StructureType,
    bytes: Range<*const u8>,
    source: PhantomData<&'a ()>,
}

const HEADER: usize = size_of::<vk::BaseOutStructure>();

/// For each `vk::$ty`, the [`Fields`] of `$source` that are its body: one, or a range of them.
macro_rules! fields {
    ($($ty:ident = $source:ident[$first:ident $(..= $last:ident)?],)+) => {
        vec![$({
            let (first, (.., last)) = (&$source.$first, (&$source.$first, $(&$source.$last,)?));
            $crate::ffi::Fields::new::<vk::$ty, _, _>(vk::$ty::default().s_type, first, last)
        }),+]
    };
}

impl<'a> Fields<'a> {
    /// For `fields!`.
    pub fn new<T, First, Last>(kind: vk::StructureType, first: &'a First, last: &'a Last) -> Self {
        let bytes = std::ptr::from_ref(first).cast::<u8>()..std::ptr::from_ref(last).wrapping_add(1).cast();
        let fields = Self { kind, bytes, source: PhantomData };
        assert_eq!((HEADER + fields.len()).next_multiple_of(align_of::<T>()), size_of::<T>(), "{kind:?}");
        fields
    }

    fn len(&self) -> usize {
        self.bytes.end.addr() - self.bytes.start.addr()
    }

    /// Fills `link` if it is of this kind.
    pub fn answer(&self, link: &mut Out<vk::BaseOutStructure>) {
        if link.s_type == self.kind {
            let body = std::ptr::from_mut(link.0).cast::<u8>().wrapping_add(HEADER);
            // SAFETY: `new` made sure that a structure of this kind has room for them.
            unsafe { body.copy_from_nonoverlapping(self.bytes.start, self.len()) };
        }
    }

    /// Of features: the first of these that is false, although `link` is of this kind and asks for it.
    pub fn lacking_in(&self, link: In<vk::BaseInStructure>) -> Option<&'a vk::Bool32> {
        if link.s_type == self.kind { self.lacking(link.data().skip(HEADER)) } else { None }
    }

    /// Of features: the first of these that is false, although a body like this one asks for it.
    pub fn lacking(&self, asked: Data) -> Option<&'a vk::Bool32> {
        let count = self.len() / size_of::<vk::Bool32>();
        // SAFETY: features are words with no padding between them.
        let offered: &[vk::Bool32] = unsafe { std::slice::from_raw_parts(self.bytes.start.cast(), count) };
        let mut pairs = offered.iter().zip(flags(asked.bytes(self.len())));
        pairs.find(|&(&offered, asked)| asked && offered == vk::FALSE).map(|(offered, _)| offered)
    }
}

fn flags(bytes: &[u8]) -> impl Iterator<Item = bool> {
    bytes.as_chunks().0.iter().map(|&word| vk::Bool32::from_ne_bytes(word) != vk::FALSE)
}
