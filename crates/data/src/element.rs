//! The Rust types that can be passed to a shader and read back.

use spirkit_ir::{Scalar, ScalarKind};

mod sealed {
    use spirkit_ir::Scalar;

    pub trait Packable: Sized {
        const SCALAR: Scalar;
        /// How many scalars it holds.
        const WIDTH: usize;
        fn append_to(&self, bytes: &mut Vec<u8>);
        /// From exactly its own bytes.
        fn read_from(bytes: &[u8]) -> Self;
    }
}

/// A Rust number, or an array of them such as `[f32; 4]`, that can be passed to a shader and read back.
pub trait Element: sealed::Packable {}

impl<T: sealed::Packable> Element for T {}

macro_rules! packable {
    ($($kind:ident: $($number:ty)+;)+) => {$($(
        impl sealed::Packable for $number {
            const SCALAR: Scalar = Scalar { kind: ScalarKind::$kind, bits: 8 * size_of::<Self>() as u8 };
            const WIDTH: usize = 1;

            fn append_to(&self, bytes: &mut Vec<u8>) {
                bytes.extend(self.to_le_bytes());
            }

            fn read_from(bytes: &[u8]) -> Self {
                Self::from_le_bytes(std::array::from_fn(|at| bytes[at]))
            }
        }
    )+)+};
}

packable! { Unsigned: u8 u16 u32 u64; Signed: i8 i16 i32 i64; Float: f32 f64; }

impl<T: Element, const N: usize> sealed::Packable for [T; N] {
    const SCALAR: Scalar = T::SCALAR;
    const WIDTH: usize = N * T::WIDTH;

    fn append_to(&self, bytes: &mut Vec<u8>) {
        self.iter().for_each(|part| part.append_to(bytes));
    }

    fn read_from(bytes: &[u8]) -> Self {
        std::array::from_fn(|at| T::read_from(&bytes[at * size_of::<T>()..][..size_of::<T>()]))
    }
}
