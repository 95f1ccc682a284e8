//! Answers the many structures of features and properties from the few that Vulkan's versions gather them in.

use std::fmt::Debug;
use std::marker::PhantomData;
use std::ops::Range;

use vulkanalia_sys as vk;

use super::{Data, In, Out};

/// The body of an extensible structure, as a run of fields in one of ours.
pub struct Fields<'a> {
    kind: vk::StructureType,
    bytes: Range<*const u8>,
    /// A structure of this kind, as `Debug` shows it.
    shown: fn() -> String,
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
    pub fn new<T: Debug + Default, First, Last>(kind: vk::StructureType, first: &'a First, last: &'a Last) -> Self {
        let bytes = std::ptr::from_ref(first).cast::<u8>()..std::ptr::from_ref(last).wrapping_add(1).cast();
        let fields = Self { kind, bytes, shown: || format!("{:?}", T::default()), source: PhantomData };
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

    /// Of features: one that `link`, if it is of this kind, asks for beyond these.
    pub fn lacking_in(&self, link: In<vk::BaseInStructure>) -> Option<String> {
        (link.s_type == self.kind).then(|| self.lacking(link.data().skip(HEADER)))?
    }

    /// Of features: one that a body like this one asks for beyond these.
    pub fn lacking(&self, asked: Data) -> Option<String> {
        // SAFETY: features are words with no padding between them.
        let offered = unsafe { std::slice::from_raw_parts(self.bytes.start, self.len()) };
        let mut pairs = flags(offered).zip(flags(asked.bytes(self.len())));
        let position = pairs.position(|(offered, asked)| asked && !offered)?;
        // Each feature is shown as `name: 0`, and nothing else is.
        let shown = (self.shown)();
        let mut names = shown.split(',').filter_map(|field| field.trim_end_matches([' ', '}']).strip_suffix(": 0"));
        Some(names.nth(position).and_then(|field| field.rsplit(' ').next()).unwrap_or(&shown).into())
    }
}

fn flags(bytes: &[u8]) -> impl Iterator<Item = bool> {
    bytes.as_chunks().0.iter().map(|&word| vk::Bool32::from_ne_bytes(word) != vk::FALSE)
}
