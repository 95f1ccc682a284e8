//! Converts many texels at a time, by running each primitive over a whole column of values.

use spirkit_ir::scalar::{Alu, Num, Prim, evaluate};

use crate::vectorized;

/// An [`Alu`] for types of up to 32 bits, whose every value is a column of [`Self::LEN`].
#[derive(Default)]
pub struct Columns(Vec<[u32; Columns::LEN]>);

#[derive(Clone, Copy)]
pub struct Column(usize);

impl Columns {
    pub const LEN: usize = 128;

    /// Forgets every column.
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// If there are too few values, zeros follow.
    #[inline]
    pub fn push(&mut self, values: impl Iterator<Item = u32>) -> Column {
        let mut column = [0; Self::LEN];
        column.iter_mut().zip(values).for_each(|(place, value)| *place = value);
        self.add(column)
    }

    pub fn get(&self, column: Column) -> &[u32; Self::LEN] {
        &self.0[column.0]
    }

    #[inline(always)]
    fn add(&mut self, column: [u32; Self::LEN]) -> Column {
        self.0.push(column);
        Column(self.0.len() - 1)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn each(&mut self, op: Prim, ty: Num, args: &[Column]) -> Column {
        let [a, b, c] = [0, 1, 2].map(|nth| &self.0[args[nth.min(args.len() - 1)].0]);
        let mut column = [0; Self::LEN];
        for (at, result) in column.iter_mut().enumerate() {
            *result = evaluate(op, ty, &[a[at].into(), b[at].into(), c[at].into()]) as u32;
        }
        self.add(column)
    }
}

impl Alu for Columns {
    type Value = Column;

    fn constant(&mut self, _: Num, bits: u64) -> Column {
        self.add([bits as u32; _])
    }

    fn apply(&mut self, op: Prim, ty: Num, args: &[Column]) -> Column {
        use Num::*;
        use Prim::*;
        // What the usual formats need gets a loop of its own, in which all is constant and which is vectorised.
        macro_rules! specialized {
            ($($num:ident: $($prim:ident $(($to:ident))?)+;)+) => {
                match (op, ty) {
                    $($(($prim $(($to))?, $num) => vectorized(#[inline(always)] || self.each($prim $(($to))?, $num, args)),)+)+
                    _ => self.each(op, ty, args),
                }
            };
        }
        specialized! {
            I16: Resize(I32);
            I32: And Or Shl UShr Resize(I16) IntToFloat(F32);
            F16: FConvert(F32);
            F32: FSub FMul Fma FSqrt FMin FMax RoundEven FLt FLe Select FloatToInt;
        }
    }
}
