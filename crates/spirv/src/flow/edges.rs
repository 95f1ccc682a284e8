//! Directed graphs over a function's blocks.

/// A block's position in its function. The entry block is 0.
pub type Block = u32;

/// For each block, a list of blocks.
#[derive(Clone, Debug)]
pub struct Edges {
    starts: Vec<u32>,
    targets: Vec<Block>,
}

/// The blocks that the entry block reaches, as a depth-first search meets them.
#[derive(Debug, Default)]
pub struct DepthFirst {
    /// In the order in which they are entered.
    pub preorder: Vec<Block>,
    /// For each of `preorder`, the position there of the block from which it was entered.
    pub parents: Vec<u32>,
    /// In the order in which they are left. Back edges aside, a block comes after all that it leads to.
    pub postorder: Vec<Block>,
}

impl Default for Edges {
    fn default() -> Self {
        Self { starts: vec![0], targets: Vec::new() }
    }
}

impl Edges {
    /// An empty graph, with room for a usual one of so many blocks.
    pub fn with_room_for(blocks: usize) -> Self {
        let mut starts = Vec::with_capacity(blocks + 1);
        starts.push(0);
        Self { starts, targets: Vec::with_capacity(2 * blocks) }
    }

    /// Adds the list of the next block.
    pub fn push(&mut self, targets: impl IntoIterator<Item = Block>) {
        self.targets.extend(targets);
        self.starts.push(self.targets.len() as u32);
    }

    pub fn block_count(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub fn of(&self, block: Block) -> &[Block] {
        &self.targets[self.starts[block as usize] as usize..self.starts[block as usize + 1] as usize]
    }

    /// The same edges backwards. Each list is sorted.
    pub fn reversed(&self) -> Self {
        let mut starts = vec![0; self.starts.len()];
        self.targets.iter().for_each(|&target| starts[target as usize] += 1);
        for block in 1..starts.len() {
            starts[block] += starts[block - 1];
        }
        let mut targets = vec![0; self.targets.len()];
        for from in (0..self.block_count() as Block).rev() {
            for &to in self.of(from) {
                starts[to as usize] -= 1;
                targets[starts[to as usize] as usize] = from;
            }
        }
        Self { starts, targets }
    }

    /// Searches from the entry block, which must exist, and takes each block's edges in their order.
    pub fn depth_first(&self) -> DepthFirst {
        let list = || Vec::with_capacity(self.block_count());
        let mut search = DepthFirst { preorder: list(), parents: list(), postorder: list() };
        search.preorder.push(0);
        search.parents.push(0);
        let mut is_entered = vec![false; self.block_count()];
        is_entered[0] = true;
        let mut path = Vec::with_capacity(self.block_count());
        path.push((0, self.of(0).iter()));
        while let Some((position, rest)) = path.last_mut() {
            let position = *position;
            match rest.find(|&&next| !is_entered[next as usize]) {
                Some(&next) => {
                    is_entered[next as usize] = true;
                    path.push((search.preorder.len() as u32, self.of(next).iter()));
                    search.preorder.push(next);
                    search.parents.push(position);
                }
                None => {
                    search.postorder.push(search.preorder[position as usize]);
                    path.pop();
                }
            }
        }
        search
    }
}
