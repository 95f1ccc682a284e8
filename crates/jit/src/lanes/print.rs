//! The lane IR as text, for `--emit lanes`.

use std::fmt::{self, Formatter};

use super::{Class, Function, NONE, Op, Reg, Source};

impl Function {
    fn name(&self, reg: Reg) -> String {
        match (self.regs[reg].source, self.regs[reg].class) {
            (Source::Fixed, _) => ["_", "context", "frame"][reg.index()].into(),
            (Source::Immediate(value), _) => value.to_string(),
            (Source::Constant(at), _) => match self.constants[at as usize] {
                lanes if lanes.iter().all(|&lane| lane == lanes[0]) => format!("[{:#x}]", lanes[0]),
                lanes => format!("{:?}", lanes.map(|lane| lane as i32)),
            },
            (_, Class::Scalar) => format!("s{}", reg.index()),
            (_, Class::Vector) => format!("v{}", reg.index()),
        }
    }

    fn names(&self, regs: &[Reg]) -> String {
        regs.iter().map(|&reg| self.name(reg)).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for inst in self.insts.iter().filter(|inst| inst.op != Op::EndLoop) {
            if let Some(id) = self.labelled(inst) {
                let block = &self.blocks[id];
                let notes = [(block.heads.is_some(), " loop"), (block.cold, " cold")];
                let notes: String = notes.iter().filter(|note| note.0).map(|note| note.1).collect();
                writeln!(f, "b{}({}):{notes}", id.index(), self.names(&block.params))?;
                continue;
            }
            let result = if inst.result == NONE { String::new() } else { format!("{} = ", self.name(inst.result)) };
            let given = inst.args.iter().rposition(|&arg| arg != NONE).map_or(0, |last| last + 1);
            let suffix = match self.edge(inst) {
                Some(edge) => format!(" -> b{}({})", edge.target.index(), self.names(&edge.args)),
                None if inst.imm != 0 => format!(" #{}", inst.imm),
                None => String::new(),
            };
            writeln!(
                f,
                "{}{suffix}",
                format!("    {result}{:?} {}", inst.op, self.names(&inst.args[..given])).trim_end()
            )?;
        }
        Ok(())
    }
}
