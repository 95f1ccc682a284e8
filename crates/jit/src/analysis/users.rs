//! For each value, those that are computed from it.

use crate::kernel::{End, Kernel, Value};

/// A parameter counts as a user of each value that is passed for it.
pub struct Users(Vec<(Value, Value)>);

impl Users {
    pub fn of(kernel: &Kernel) -> Self {
        let mut pairs = Vec::new();
        kernel.body.walk(&mut |block| {
            for value in block.insts() {
                pairs.extend(kernel.nodes[value].args.iter().map(|&arg| (arg, value)));
            }
            let mut pass = |values: &[Value], params: &[Value]| {
                pairs.extend(values.iter().copied().zip(params.iter().copied()));
            };
            match &block.end {
                End::Jump(jump) => pass(&kernel.jumps[*jump].values, &kernel.scopes[kernel.jumps[*jump].label].results),
                End::Loop(looped) => {
                    pass(&looped.first, &looped.params);
                    pass(&looped.next, &looped.params);
                }
                End::Repeat | End::Open => {}
            }
        });
        pairs.sort_unstable();
        Self(pairs)
    }

    pub fn get(&self, value: Value) -> impl Iterator<Item = Value> {
        let first = self.0.partition_point(|pair| pair.0 < value);
        self.0[first..].iter().take_while(move |pair| pair.0 == value).map(|pair| pair.1)
    }
}
