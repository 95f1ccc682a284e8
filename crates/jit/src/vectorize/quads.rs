//! Accesses whose every four lanes touch four neighbouring words, as in `a[4 * b[i / 4] + i % 4]`.
//!
//! Each such *quad* of lanes moves as one block, from an address of its own. That is how a fragment kernel reads its
//! triangles and its attachments.

use spirkit_ir::scalar::Prim;

use super::Vectorizer;
use super::addressing::Addressing;
use crate::analysis::Shape;
use crate::kernel::{self, Value};
use crate::lanes::{ANY, Address, BLOCK, IntegerComparison, NONE, Op, ScalarOp, Store, Test, Width};

/// How many operations of an index are looked through.
const MAX_DEPTH: u32 = 8;

/// Where the quads of each part are, if the tests hold.
pub struct Quads {
    pub addresses: Vec<Vec<Address>>,
    pub tests: Vec<Test>,
}

impl Vectorizer<'_> {
    /// Whether a value is computed only from ones whose patterns are `alike`, in some sense that arithmetic and loads
    /// keep. That holds of the lanes that are on: one that was off when it loaded may differ.
    pub(super) fn is_made_of(&self, value: Value, alike: &dyn Fn(&[u32]) -> bool, depth: u32) -> bool {
        let node = &self.kernel.nodes[value];
        match (self.shapes.of_value(value), node.op) {
            (Shape::Affine { pattern, .. }, _) => alike(&self.shapes.patterns[pattern]),
            (Shape::Splat | Shape::Rows { step: 0 }, _) | (_, kernel::Op::Active) => true,
            (_, kernel::Op::Load(access))
                if matches!(self.kernel.access(access).region, kernel::Region::Private(_)) =>
            {
                false
            }
            (_, kernel::Op::Prim(..) | kernel::Op::Word(_) | kernel::Op::Load(_)) => {
                depth < MAX_DEPTH && node.args.iter().all(|&arg| self.is_made_of(arg, alike, depth + 1))
            }
            _ => false,
        }
    }

    pub(super) fn quads(&mut self, at: &Addressing) -> Option<Quads> {
        let [term] = at.varying[..] else { return None };
        let is_dense = at.constants.chunks(BLOCK).all(|quad| quad.windows(2).all(|pair| pair[1] - pair[0] == 4));
        if term.is_wild
            || at.is_private
            || (at.bytes, at.element) != (4, 4)
            || !is_dense
            || !self.is_made_of(term.index, &|offsets| offsets.chunks(BLOCK).all(|quad| quad == [quad[0]; BLOCK]), 0)
        {
            return None;
        }
        let indices = self.vector(term.index);
        let agree = self.each_part(|this, part| {
            let leaders = this.b.shuffle(indices[part], NONE, |lane| (lane / BLOCK * BLOCK) as u32);
            this.b.compare(IntegerComparison::Eq, indices[part], leaders)
        });
        let mut quads = Quads { addresses: Vec::new(), tests: [&at.conditions[..], &[self.all(&agree)]].concat() };
        // The index's bound gives one check for all quads, which does not depend on them.
        let reach = i64::from(self.kernel.bound(term.index)) * i64::from(term.stride);
        let (low, high) = (*at.constants.iter().min()?, *at.constants.iter().max()?);
        for (part, &start) in at.starts.iter().enumerate() {
            let fits = self.fits(at, start, low, high - low + reach + 4);
            if !quads.tests.contains(&fits) {
                quads.tests.push(fits);
            }
            let base = self.b.scalar(ScalarOp::Add, Width::W64, at.origin.base, start);
            let offsets = self.integer_by(Prim::Mul, indices[part], term.stride);
            let address = |first: usize| {
                let lowered =
                    self.b.shuffle(offsets, NONE, |lane| if lane < BLOCK { (first + lane) as u32 } else { ANY });
                let offset = self.b.pure(Op::First, &[lowered]);
                Address { base, ..at.origin }.indexed(offset, 0).plus(at.constants_of(part)[first] as i32)
            };
            quads.addresses.push((0..at.constants_of(part).len()).step_by(BLOCK).map(address).collect());
        }
        Some(quads)
    }

    pub(super) fn store_quads(&mut self, at: &Addressing, Quads { addresses, mut tests }: Quads, word: Value) {
        let parts = self.vector(word);
        tests.push(self.all(&self.mask.clone()));
        let whole = |this: &mut Self| {
            for (addresses, &part) in addresses.iter().zip(&parts) {
                (0..).zip(addresses).for_each(|(block, &address)| this.b.store(Store::Block(block), address, part));
            }
            Vec::new()
        };
        let scattered = |this: &mut Self| {
            this.scatter(at, &[word]);
            Vec::new()
        };
        self.guarded(&tests, whole, scattered);
    }
}
