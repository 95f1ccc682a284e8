//! Parts of a function whose errors of structure are independent.
//!
//! One wrong branch moves the blocks around it into other constructs, so that they seem wrong as well. That stops at
//! a block which no edge passes over, so each *stretch* between two such blocks gets its first error and no more.

use spirkit_spirv::flow::{Block, Edges};

use crate::report::{Check, Fault};

pub struct Stretches<'a> {
    edges: &'a Edges,
    /// The first block of each stretch, and its error. They are only looked for once there is an error.
    stretches: Vec<(Block, Option<Fault>)>,
}

impl<'a> Stretches<'a> {
    pub fn new(edges: &'a Edges) -> Self {
        Self { edges, stretches: Vec::new() }
    }

    pub fn has_faults(&self) -> bool {
        !self.stretches.is_empty()
    }

    /// Whether a stretch starts at `block`, in a function that has an error.
    pub fn restarts_at(&self, block: Block) -> bool {
        self.stretches.binary_search_by_key(&block, |&(start, _)| start).is_ok()
    }

    /// Keeps a fault that was found at `block`, if it is the first of its stretch.
    #[inline]
    pub fn add(&mut self, block: Block, outcome: Check) {
        let Err(fault) = outcome else { return };
        if self.stretches.is_empty() {
            self.stretches = starts(self.edges).map(|start| (start, None)).collect();
        }
        let stretch = self.stretches.partition_point(|&(start, _)| start <= block) - 1;
        self.stretches[stretch].1.get_or_insert(fault);
    }

    pub fn into_faults(self) -> Vec<Fault> {
        self.stretches.into_iter().filter_map(|(_, fault)| fault).collect()
    }
}

/// The blocks that no edge passes over, and from which none leads back. The first block is one.
fn starts(edges: &Edges) -> impl Iterator<Item = Block> {
    // How many more edges span each block than span the one before it.
    let mut changes = vec![0_i32; edges.block_count() + 1];
    for from in 0..edges.block_count() as Block {
        for &to in edges.of(from) {
            let spanned = if from < to { from + 1..to } else { to + 1..from + 1 };
            changes[spanned.start as usize] += 1;
            changes[spanned.end as usize] -= 1;
        }
    }
    let mut spanning = 0;
    (0..edges.block_count() as Block).filter(move |&block| {
        spanning += changes[block as usize];
        spanning == 0
    })
}
