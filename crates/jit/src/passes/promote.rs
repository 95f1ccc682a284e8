//! Turns private variables into SSA values.
//!
//! A variable qualifies if no access to it has an index, or if it is so small that an indexed access is a few selects.

use rustc_hash::FxHashMap;
use spirkit_ir::scalar::Prim;

use super::rewrite::{Carrier, Repetition, rewrite};
use crate::kernel::{Access, Args, Block, Builder, Kernel, Op, Region, Stmt, Value, VariableId};

const SMALL_CELLS: u32 = 4;
/// Past this, declaring and merging a variable would cost more than its accesses.
const MAX_CELLS: u32 = 1024;
/// How many values all jumps together may carry: so many in any kernel, and so many more for each of its values.
const FREE_CARRIED: usize = 20_000;
const CARRIED_PER_VALUE: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Promotion {
    FixedIndices,
    /// For after unrolling, which may still fix a small variable's indices.
    AlsoSmall,
}

pub fn promote(kernel: Kernel, promotion: Promotion) -> Kernel {
    let variables = &kernel.tables.variables;
    let mut promoted = vec![false; variables.len()];
    let mut indexed = promoted.clone();
    kernel.body.walk_insts(|value| match kernel.nodes[value].op {
        Op::Declare(variable) => promoted[variable.index()] = true,
        op => {
            if let Some((variable, access)) = private_access(&kernel, op) {
                indexed[variable.index()] |= !access.strides.is_empty();
            }
        }
    });
    for (id, variable) in variables.iter() {
        let limit = match (indexed[id.index()], promotion) {
            (false, _) => MAX_CELLS,
            (true, Promotion::AlsoSmall) => SMALL_CELLS,
            (true, Promotion::FixedIndices) => 0,
        };
        promoted[id.index()] &= variable.cells <= limit;
    }
    // The first copy also folds in what is assumed of the parameters.
    if !promoted.contains(&true) && (promotion == Promotion::AlsoSmall || kernel.tables.assumed.is_empty()) {
        return kernel;
    }
    let mut cells = Cells::new(&kernel, &promoted);
    let too_costly = cells.too_costly(&kernel);
    if too_costly.contains(&true) {
        for (is_promoted, range) in promoted.iter_mut().zip(&cells.ranges) {
            *is_promoted &= !range.clone().into_iter().flatten().any(|cell| too_costly[cell as usize]);
        }
        cells = Cells::new(&kernel, &promoted);
    }
    rewrite(kernel, cells, Repetition::None)
}

fn private_access(kernel: &Kernel, op: Op) -> Option<(VariableId, &Access)> {
    let access = kernel.access(op.access()?);
    if let Region::Private(variable) = access.region { Some((variable, access)) } else { None }
}

/// The current value of each cell of the promoted variables. By default there are none.
#[derive(Default)]
pub struct Cells {
    ranges: Vec<Option<std::ops::Range<u32>>>,
    /// `None` is zero.
    values: Vec<Option<Value>>,
    undo: Vec<(u32, Option<Value>)>,
    /// The cells that a construct writes, other than those that live only inside it.
    carried: FxHashMap<Carrier, Vec<u32>>,
}

impl Cells {
    fn new(kernel: &Kernel, promoted: &[bool]) -> Self {
        let mut cells = Self::default();
        for ((_, variable), &is_promoted) in kernel.tables.variables.iter().zip(promoted) {
            let first = cells.values.len() as u32;
            cells.ranges.push(is_promoted.then_some(first..first + variable.cells));
            if is_promoted {
                cells.values.resize((first + variable.cells) as usize, None);
            }
        }
        cells.find_carried(kernel, &kernel.body);
        cells
    }

    /// For each cell, whether it had better stay in memory. Every jump to a scope carries all the cells that any of
    /// them writes, so a switch of a thousand cases over a thousand variables would carry a million values.
    fn too_costly(&self, kernel: &Kernel) -> Vec<bool> {
        let edges = |carrier: &Carrier| match carrier {
            Carrier::Scope(label) => kernel.scopes[*label].jumps.len(),
            Carrier::Loop(_) => 2,
        };
        let mut costs: Vec<_> =
            self.carried.iter().map(|(carrier, cells)| (edges(carrier) * cells.len(), cells)).collect();
        costs.sort_unstable();
        let (budget, mut spent) = (FREE_CARRIED + CARRIED_PER_VALUE * kernel.nodes.len(), 0);
        let mut too_costly = vec![false; self.values.len()];
        for (cost, cells) in costs {
            spent += cost;
            if spent > budget {
                cells.iter().for_each(|&cell| too_costly[cell as usize] = true);
            }
        }
        too_costly
    }
    fn range(&self, variable: VariableId) -> Option<std::ops::Range<u32>> {
        self.ranges.get(variable.index())?.clone()
    }

    /// The cells that an access may touch.
    fn reach(&self, variable: VariableId, access: &Access) -> Option<std::ops::Range<u32>> {
        let all = self.range(variable)?;
        Some(match u32::try_from(access.offset) {
            _ if !access.strides.is_empty() => all,
            Ok(offset) if offset < all.len() as u32 => all.start + offset..all.start + offset + 1,
            _ => 0..0,
        })
    }

    /// Gives the cells that the block writes and does not declare, sorted.
    fn find_carried(&mut self, kernel: &Kernel, block: &Block) -> Vec<u32> {
        let (mut written, mut declared) = (Vec::new(), Vec::new());
        for stmt in &block.stmts {
            match stmt {
                Stmt::Inst(value) => match kernel.nodes[*value].op {
                    Op::Declare(variable) => declared.extend(self.range(variable).into_iter().flatten()),
                    op @ Op::Store(_) => {
                        let reach =
                            private_access(kernel, op).and_then(|(variable, access)| self.reach(variable, access));
                        written.extend(reach.into_iter().flatten());
                    }
                    _ => {}
                },
                Stmt::When(_, inner) => written.extend(self.find_carried(kernel, inner)),
                Stmt::Scope(label, inner) => written.extend(self.carry(kernel, Carrier::Scope(*label), inner)),
            }
        }
        if let Some(looped) = block.as_loop() {
            written.extend(self.carry(kernel, Carrier::of_loop(looped), &looped.body));
        }
        written.sort_unstable();
        written.dedup();
        declared.sort_unstable();
        written.retain(|cell| declared.binary_search(cell).is_err());
        written
    }

    fn carry(&mut self, kernel: &Kernel, carrier: Carrier, block: &Block) -> Vec<u32> {
        let written = self.find_carried(kernel, block);
        self.carried.insert(carrier, written.clone());
        written
    }

    fn get(&self, builder: &mut Builder, cell: u32) -> Value {
        self.values[cell as usize].unwrap_or_else(|| builder.word(0))
    }

    fn set(&mut self, cell: u32, value: Option<Value>) {
        self.undo.push((cell, std::mem::replace(&mut self.values[cell as usize], value)));
    }

    pub fn checkpoint(&self) -> usize {
        self.undo.len()
    }

    pub fn roll_back(&mut self, checkpoint: usize) {
        for (cell, value) in self.undo.drain(checkpoint..).rev() {
            self.values[cell as usize] = value;
        }
    }

    pub fn append_carried(&self, builder: &mut Builder, carrier: Carrier, values: &mut Vec<Value>) {
        values.extend(self.carried.get(&carrier).into_iter().flatten().map(|&cell| self.get(builder, cell)));
    }

    pub fn set_carried(&mut self, carrier: Carrier, values: &[Value]) {
        for (&cell, &value) in self.carried.get(&carrier).into_iter().flatten().zip(values) {
            self.undo.push((cell, self.values[cell as usize].replace(value)));
        }
    }

    /// Builds the instruction, or acts it out on the cells if it names a promoted variable.
    pub fn emit(&mut self, builder: &mut Builder, op: Op, args: Args) -> Value {
        if let Op::Declare(variable) = op
            && let Some(range) = self.range(variable)
        {
            range.for_each(|cell| self.set(cell, None));
            return builder.word(0);
        }
        let Some((reach, access)) = private_access(&builder.kernel, op)
            .and_then(|(variable, access)| Some((self.reach(variable, access)?, access.clone())))
        else {
            return builder.emit(op, args);
        };
        let (_, indices, data) = access.split(&args);
        let mut loaded = builder.word(0);
        for (cell, at) in reach.zip(0..) {
            let hit = names_cell(builder, &access, indices, at);
            let old = self.get(builder, cell);
            match data.first() {
                Some(&stored) => self.set(cell, Some(builder.select(hit, stored, old))),
                None => loaded = builder.select(hit, old, loaded),
            }
        }
        loaded
    }
}

/// Whether an access names the variable's cell number `cell`. One without indices is only asked about its own.
fn names_cell(builder: &mut Builder, access: &Access, indices: &[Value], cell: i64) -> Value {
    match (indices, &access.strides[..]) {
        ([], _) => builder.word(!0),
        (&[index], &[stride]) => {
            let (distance, stride) = (i128::from(cell) - i128::from(access.offset), i128::from(stride));
            match i32::try_from(distance / stride) {
                Ok(wanted) if distance % stride == 0 => builder.int_by(Prim::Eq, index, wanted as u32),
                _ => builder.word(0),
            }
        }
        (_, strides) => {
            let terms: Vec<_> = indices.iter().map(|&index| builder.widened(index)).zip(strides.to_vec()).collect();
            let sum = builder.exact_sum(access.offset, terms);
            let position = builder.narrowed(sum);
            builder.int_by(Prim::Eq, position, cell as u32)
        }
    }
}
