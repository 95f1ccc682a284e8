//! When each register is alive, as one interval of the instruction list, and when it is next wanted.

use crate::lanes::{Function, NONE, Op, Reg};

pub struct Liveness {
    pub start: Vec<u32>,
    /// A register that a loop uses without defining it lives to the loop's end.
    pub end: Vec<u32>,
    /// For each block, the position of its label and, if it heads a loop, of the loop's end.
    pub blocks: Vec<(u32, u32)>,
    /// Whether each instruction is in a cold block.
    pub cold: Vec<bool>,
    /// The parameter that each register is passed to, where it is.
    pub flows_to: Vec<Reg>,
    /// Each register's uses that want it in a register, outside cold blocks, are a run of `uses`, consumed from the front.
    runs: Vec<std::ops::Range<u32>>,
    uses: Vec<u32>,
}

impl Liveness {
    pub fn of(function: &Function) -> Self {
        let count = function.regs.len();
        let (mut start, mut end, mut flows_to) = (vec![0; count], vec![0; count], vec![NONE; count]);
        let mut blocks = vec![(0, 0); function.blocks.len()];
        for (inst, at) in function.insts.iter().zip(0..) {
            match inst.op {
                Op::Label(block) => blocks[block.index()].0 = at,
                Op::EndLoop(header) => blocks[header.index()].1 = at,
                _ => {}
            }
        }

        let (mut loops, mut is_cold) = (Vec::<(u32, u32)>::new(), false);
        let (mut cold, mut runs) = (Vec::with_capacity(function.insts.len()), vec![0..0; count]);
        for (inst, at) in function.insts.iter().zip(0..) {
            if let Op::Label(id) = inst.op {
                is_cold = function.blocks[id].cold;
                if function.blocks[id].heads.is_some() {
                    loops.push(blocks[id.index()]);
                }
            } else if let Op::EndLoop(_) = inst.op {
                loops.pop();
            }
            cold.push(is_cold);
            for reg in function.uses(inst).map(Reg::index) {
                let around = loops.get(loops.partition_point(|&(header, _)| header <= start[reg]));
                // The instruction after a broadcast may be the one that reads its operand's slot.
                let read = at + u32::from(matches!(inst.op, Op::Broadcast(_)));
                end[reg] = around.map_or(read, |&(_, last)| last).max(end[reg]);
                runs[reg].end += u32::from(!is_cold && !matches!(inst.op, Op::Broadcast(_)));
            }
            function.definitions(inst).iter().for_each(|reg| (start[reg.index()], end[reg.index()]) = (at, at));
            if let Some(edge) = function.edge(inst) {
                edge.args
                    .iter()
                    .zip(&function.blocks[edge.target].params)
                    .for_each(|(arg, &param)| flows_to[arg.index()] = param);
            }
        }

        let mut total = 0;
        for run in &mut runs {
            let length = run.end;
            *run = total..total;
            total += length;
        }
        let mut uses = vec![0; total as usize];
        for (inst, at) in function
            .insts
            .iter()
            .zip(0..)
            .filter(|&(inst, at)| !cold[at as usize] && !matches!(inst.op, Op::Broadcast(_)))
        {
            for reg in function.uses(inst) {
                uses[runs[reg.index()].end as usize] = at;
                runs[reg.index()].end += 1;
            }
        }
        Self { start, end, blocks, cold, flows_to, runs, uses }
    }

    /// The first use at or after `now`, which must not decrease from call to call. A register with none counts as
    /// wanted later than all that have one.
    pub fn next_use(&mut self, reg: Reg, now: u32) -> u32 {
        let run = &mut self.runs[reg.index()];
        while run.start < run.end && self.uses[run.start as usize] < now {
            run.start += 1;
        }
        if run.start < run.end { self.uses[run.start as usize] } else { u32::MAX / 2 + self.end[reg.index()] }
    }

    /// Whether it has `count` uses at these positions, which start at the present one.
    pub fn is_used_often(&mut self, reg: Reg, positions: std::ops::Range<u32>, count: u32) -> bool {
        self.next_use(reg, positions.start);
        let run = &self.runs[reg.index()];
        run.len() >= count as usize && self.uses[(run.start + count - 1) as usize] < positions.end
    }

    /// Whether it holds a value from before the label at `position` that is used after it.
    pub fn passes(&self, reg: Reg, position: u32) -> bool {
        reg != NONE && self.start[reg.index()] < position && self.end[reg.index()] > position
    }
}
