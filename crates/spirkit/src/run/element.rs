//! The Rust types that slices for a shader are made of.

/// A number, or an array of them such as `[f32; 4]`, that can be passed to a shader and read back. Needs the feature
/// `run`.
///
/// It cannot be implemented elsewhere: structures go through [`Run::input_data`](crate::Run::input_data).
pub trait Element: sealed::Sealed {}

mod sealed {
    #[expect(unnameable_types, reason = "that is what seals `Element`")]
    pub trait Sealed: spirkit_data::Element {}

    impl<T: spirkit_data::Element> Sealed for T {}
}

macro_rules! elements {
    ($($number:ty)+) => { $(impl Element for $number {})+ };
}

elements!(u8 u16 u32 u64 i8 i16 i32 i64 f32 f64);

impl<T: Element, const N: usize> Element for [T; N] {}
