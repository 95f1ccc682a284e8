//! Dominator trees, by Lengauer and Tarjan's method, with no recursion.
//!
//! Number the blocks in depth-first order. A block's *semidominator* is the lowest block from which a path reaches it
//! through higher blocks alone. That is its immediate dominator too, unless a block between the two in the search's
//! tree has a lower semidominator; then it shares that block's immediate dominator. With the edges 0→1, 0→2, 1→2, 1→3
//! and 2→3, the semidominator of 3 is 1. But 2 lies between them and has 0, so 3 takes the dominator of 2, which is 0.

use super::edges::{Block, DepthFirst, Edges};

const NONE: u32 = u32::MAX;

/// The dominator tree of the blocks that block 0 reaches.
#[derive(Debug)]
pub struct Dominators {
    /// The blocks in depth-first order, in which a block comes after its dominators.
    pub order: Vec<Block>,
    /// Each block's position in `order`. The other tables are indexed by it.
    numbers: Vec<u32>,
    parents: Vec<u32>,
    /// Each subtree as an interval: its start and its size.
    intervals: Vec<(u32, u32)>,
}

impl Dominators {
    pub fn new(successors: &Edges) -> Self {
        let DepthFirst { preorder: order, parents, .. } = successors.depth_first();
        let mut numbers = vec![NONE; successors.block_count()];
        order.iter().zip(0..).for_each(|(&block, number)| numbers[block as usize] = number);
        let parents = immediate_dominators(&successors.reversed(), &order, &numbers, &parents);

        let mut intervals = vec![(0, 1); order.len()];
        for node in (1..order.len()).rev() {
            intervals[parents[node] as usize].1 += intervals[node].1;
        }
        let mut next_free = vec![1; order.len()];
        for node in 1..order.len() {
            let start = next_free[parents[node] as usize];
            next_free[parents[node] as usize] += intervals[node].1;
            (intervals[node].0, next_free[node]) = (start, start + 1);
        }
        Self { order, numbers, parents, intervals }
    }

    #[inline]
    pub fn reaches(&self, block: Block) -> bool {
        self.numbers[block as usize] != NONE
    }

    /// The immediate dominator, which the first block and unreachable ones lack.
    pub fn parent(&self, block: Block) -> Option<Block> {
        if block == 0 || !self.reaches(block) {
            return None;
        }
        Some(self.order[self.parents[self.numbers[block as usize] as usize] as usize])
    }

    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let interval = |block: Block| self.intervals.get(self.numbers[block as usize] as usize);
        interval(a).zip(interval(b)).is_some_and(|(&(start, size), &(at, _))| (start..start + size).contains(&at))
    }
}

/// The forest of the nodes already handled, which finds the least semidominator on the way to a root.
struct Forest {
    ancestors: Vec<u32>,
    least: Vec<u32>,
    semi: Vec<u32>,
    path: Vec<u32>,
}

impl Forest {
    fn least_above(&mut self, node: u32) -> u32 {
        let mut at = node as usize;
        while self.ancestors[at] != NONE && self.ancestors[self.ancestors[at] as usize] != NONE {
            self.path.push(at as u32);
            at = self.ancestors[at] as usize;
        }
        while let Some(below) = self.path.pop() {
            let (below, above) = (below as usize, self.ancestors[below as usize] as usize);
            if self.semi[self.least[above] as usize] < self.semi[self.least[below] as usize] {
                self.least[below] = self.least[above];
            }
            self.ancestors[below] = self.ancestors[above];
        }
        self.least[node as usize]
    }
}

fn immediate_dominators(predecessors: &Edges, order: &[Block], numbers: &[u32], parents: &[u32]) -> Vec<u32> {
    let count = order.len();
    let identity = || (0..count as u32).collect();
    let mut forest = Forest { ancestors: vec![NONE; count], least: identity(), semi: identity(), path: Vec::new() };
    // Linked lists of the nodes that share a semidominator.
    let (mut first, mut next, mut dominators) = (vec![NONE; count], vec![NONE; count], vec![0; count]);
    for node in (1..count).rev() {
        for from in predecessors.of(order[node]).iter().map(|&from| numbers[from as usize]).filter(|&from| from != NONE)
        {
            let least = forest.least_above(from);
            forest.semi[node] = forest.semi[node].min(forest.semi[least as usize]);
        }
        next[node] = std::mem::replace(&mut first[forest.semi[node] as usize], node as u32);
        let parent = parents[node];
        forest.ancestors[node] = parent;
        let mut waiting = std::mem::replace(&mut first[parent as usize], NONE);
        while waiting != NONE {
            let least = forest.least_above(waiting);
            dominators[waiting as usize] =
                if forest.semi[least as usize] < forest.semi[waiting as usize] { least } else { parent };
            waiting = next[waiting as usize];
        }
    }
    for node in 1..count {
        if dominators[node] != forest.semi[node] {
            dominators[node] = dominators[dominators[node] as usize];
        }
    }
    dominators
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reaches_avoiding(edges: &Edges, avoided: Block, goal: Block) -> bool {
        let (mut seen, mut stack) = (vec![false; edges.block_count()], vec![0]);
        while let Some(block) = stack.pop() {
            if block != avoided && !std::mem::replace(&mut seen[block as usize], true) {
                stack.extend(edges.of(block));
            }
        }
        seen[goal as usize]
    }

    #[test]
    fn agrees_with_the_definition_on_random_graphs() {
        let mut state = 1_u32;
        let mut random = |below: u32| {
            state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (state >> 16) % below
        };
        for _ in 0..300 {
            let (count, mut edges) = (1 + random(12), Edges::default());
            for _ in 0..count {
                edges.push((0..random(4)).map(|_| random(count)).collect::<Vec<_>>());
            }
            let dominators = Dominators::new(&edges);
            for (a, b) in (0..count).flat_map(|a| (0..count).map(move |b| (a, b))) {
                assert_eq!(
                    dominators.dominates(a, b),
                    reaches_avoiding(&edges, NONE, b) && !reaches_avoiding(&edges, a, b)
                );
            }
        }
    }
}
