//! The numbers of many values, for a data file.

use spirkit_data::{Cells, Table};
use spirkit_ir::Scalar;
use spirkit_spirv::limits::MAX_RECORDED_SCALARS;

use crate::{Parts, Value, View};

/// Where a row belongs: its dispatch, and its coordinates from the last.
pub(super) type Rank = (u64, [u32; 3]);

/// Values of one shape, each with its rank.
#[derive(Default)]
pub(super) struct Column {
    shape: Vec<usize>,
    /// Of one value.
    scalars: Vec<Scalar>,
    bits: Vec<u64>,
    ranks: Vec<Rank>,
    error: Option<String>,
}

impl Column {
    pub fn latest_dispatch(&self) -> Option<u64> {
        self.ranks.last().map(|&(dispatch, _)| dispatch)
    }

    pub fn add(&mut self, view: &View<'_>, value: Result<Value, String>, rank: Rank) {
        if self.error.is_none() {
            self.error = value.and_then(|value| self.try_add(view, &value, rank)).err();
        }
    }

    fn try_add(&mut self, view: &View<'_>, value: &Value, rank: Rank) -> Result<(), String> {
        let (mut scalars, mut pending) = (Vec::new(), vec![value.clone()]);
        while let Some(value) = pending.pop() {
            let numbers = view.numbers(&value);
            let count = view.parts(&value).count();
            if self.bits.len() + count as usize > MAX_RECORDED_SCALARS {
                return Err(format!("there are over {MAX_RECORDED_SCALARS} numbers"));
            }
            match numbers {
                Ok(numbers) => {
                    scalars.extend(numbers.parts.iter().map(|_| numbers.scalar));
                    self.bits.extend(numbers.parts.iter().map(|part| part.bits));
                }
                Err(why) if count == 0 => return Err(why),
                Err(_) => pending.extend((0..count).rev().map(|at| view.part(&value, at).1)),
            }
        }
        if self.ranks.is_empty() {
            self.shape = shape(view, value, scalars.len());
            self.scalars = scalars;
        } else if scalars != self.scalars {
            return Err("its type is not always the same".into());
        }
        self.ranks.push(rank);
        Ok(())
    }

    pub fn finish(self) -> Result<Table, String> {
        if let Some(why) = self.error.or(self.ranks.is_empty().then(|| "it never had a value".into())) {
            return Err(why);
        }
        let mut order: Vec<usize> = (0..self.ranks.len()).collect();
        let width = self.scalars.len();
        order.sort_by_key(|&row| self.ranks[row]);
        let mut cells = Cells::new(&self.scalars);
        order.iter().flat_map(|row| &self.bits[row * width..][..width]).for_each(|&bits| cells.push(bits));
        Ok(Table::new([&[order.len()], &self.shape[..]].concat(), cells))
    }
}

/// The lengths of the arrays that a value of this many scalars is made of, and then of what they hold.
fn shape(view: &View<'_>, value: &Value, mut scalars: usize) -> Vec<usize> {
    let (mut shape, mut value) = (Vec::new(), value.clone());
    while let (Parts::Indexed(length @ 1..), Err(_)) = (view.parts(&value), view.numbers(&value)) {
        shape.push(length as usize);
        (scalars, value) = (scalars / length as usize, view.part(&value, 0).1);
    }
    if scalars > 1 {
        shape.push(scalars);
    }
    shape
}
