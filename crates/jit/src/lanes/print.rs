//! The lane IR as text, for `--emit lanes`.

use std::fmt::{self, Formatter};

use super::{Class, ConstantId, Function, NONE, Offset, Op, Reg, Source};

impl Function {
    fn name(&self, reg: Reg) -> String {
        match (self.regs[reg].source, self.regs[reg].class) {
            (Source::Fixed, _) => ["_", "context", "frame"][reg.index()].into(),
            (Source::Immediate(bits), Class::Mask) => format!("{bits:#b}"),
            (Source::Immediate(value), _) => value.to_string(),
            (Source::Constant(id), _) => self.constant_text(id),
            (Source::Computed, Class::Scalar) => format!("s{}", reg.index()),
            (Source::Computed, Class::Vector) => format!("v{}", reg.index()),
            (Source::Computed, Class::Mask) => format!("m{}", reg.index()),
        }
    }

    fn constant_text(&self, id: ConstantId) -> String {
        let lanes = self.constants[id];
        if lanes == [lanes[0]; _] {
            return format!("[{:#x}]", lanes[0]);
        }
        format!("{:?}", &lanes.map(|lane| lane as i32)[..self.machine.lanes])
    }

    fn names(&self, regs: &[Reg]) -> String {
        regs.iter().map(|&reg| self.name(reg)).collect::<Vec<_>>().join(", ")
    }

    fn address(&self, [base, index, ..]: [Reg; 4], Offset { shift, displacement }: Offset) -> String {
        let index = if index == NONE { String::new() } else { format!(" + {} * {}", self.name(index), 1 << shift) };
        format!("[{}{index} + {displacement}]", self.name(base))
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for inst in &self.insts {
            let (name, skipped) = match inst.op {
                Op::EndLoop(_) => continue,
                Op::Label(id) => {
                    let block = &self.blocks[id];
                    let looped = if block.heads.is_some() { " loop" } else { "" };
                    let cold = if block.cold { " cold" } else { "" };
                    writeln!(f, "b{}({}):{looped}{cold}", id.index(), self.names(&block.params))?;
                    continue;
                }
                Op::Jump(_) => ("Jump".into(), 0),
                Op::Branch(condition, width, _) => (format!("Branch({condition:?}, {width:?})"), 0),
                Op::Logic(op, _) => (format!("{op:?}"), 0),
                Op::Shuffle(sources) => (format!("Shuffle{}", self.constant_text(sources)), 0),
                Op::Load(kind, offset) => (format!("Load({kind:?}) {}", self.address(inst.args, offset)), 2),
                Op::Store(kind, offset) => (format!("Store({kind:?}) {}", self.address(inst.args, offset)), 2),
                Op::Prefetch(offset) => (format!("Prefetch {}", self.address(inst.args, offset)), 2),
                Op::Atomic(op, bytes, offset) => {
                    (format!("Atomic({op:?}, {bytes}) {}", self.address(inst.args, offset)), 2)
                }
                op => (format!("{op:?}"), 0),
            };
            let result = if inst.result == NONE { String::new() } else { format!("{} = ", self.name(inst.result)) };
            let args: Vec<Reg> = inst.args[skipped..].iter().copied().take_while(|&arg| arg != NONE).collect();
            write!(f, "    {}", format!("{result}{name} {}", self.names(&args)).trim_end())?;
            if let Some(edge) = self.edge(inst) {
                write!(f, " -> b{}({})", edge.target.index(), self.names(&edge.args))?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
