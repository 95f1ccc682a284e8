//! The probes that put each instruction into words.

use spirkit_ir::{Inst, Op, TypeId, Value};

use super::{Result, Translator};
use crate::probe::{Test, Text, path_text};
use crate::program::Reg;

/// The most scalars that are shown of one value.
const SHOWN: usize = 16;

impl Translator<'_> {
    pub(super) fn trace(&mut self, text: impl FnOnce(&mut Self) -> Result<Text>) -> Result<()> {
        if self.probing.trace {
            let text = text(self)?;
            self.probe(Test::Trace(text));
        }
        Ok(())
    }

    pub(super) fn trace_values(&mut self, words: &str, values: &[Value]) -> Result<()> {
        self.trace(|this| Ok(Text::default().words(words).then(this.list(values)?)))
    }

    /// Instructions that only rearrange values or form pointers are left out.
    pub(super) fn trace_instruction(&mut self, inst: &Inst) -> Result<()> {
        if !self.probing.trace {
            return Ok(());
        }
        let call = |this: &mut Self, name: String, first: Text, args: &[Value]| {
            let separator = if first.0.is_empty() || args.is_empty() { "" } else { ", " };
            let text = Text::default().words(name).words("(").then(first).words(separator).then(this.list(args)?);
            Ok(text.words(if inst.results.is_empty() { ")" } else { ") = " }).then(this.list(&inst.results)?))
        };
        let plain = |this: &mut Self, name: String| call(this, name, Text::default(), &inst.args);
        let text: Result<Text> = match &inst.op {
            Op::Pure(op) => plain(self, op.name().to_owned()),
            Op::Subgroup(op) => plain(self, format!("Subgroup{op:?}")),
            Op::Select | Op::ExtractDynamic | Op::InsertDynamic => plain(self, format!("{:?}", inst.op)),
            Op::Load(_) => Ok(self.pointee(inst.args[0])?.words(" is ").then(self.list(&inst.results)?)),
            Op::Store(_) => Ok(self.pointee(inst.args[0])?.words(" = ").then(self.list(&inst.args[1..])?)),
            Op::ArrayLength => Ok(Text::default().words("the array's length is ").then(self.list(&inst.results)?)),
            Op::Atomic { op, .. } => {
                let pointee = self.pointee(inst.args[0])?;
                call(self, format!("Atomic{op:?}"), pointee, &inst.args[1..])
            }
            Op::Image(op) => {
                let handle = self.scalar(inst.args[0])?;
                let image = self.roots.get(&handle).map_or("an image", |&root| &self.program.variable(root).name);
                let image = Text::default().words(image);
                call(self, format!("Image{:?}", op.kind), image, &inst.args[1..])
            }
            Op::Barrier { execution: Some(_), .. } => Ok(Text::default().words("barrier")),
            Op::Barrier { execution: None, .. } => Ok(Text::default().words("memory barrier")),
            _ => return Ok(()),
        };
        self.trace(|_| text)
    }

    fn pointee(&mut self, pointer: Value) -> Result<Text> {
        let (pointer, _) = self.pointer(pointer)?;
        Ok(match pointer.variable {
            Some(variable) => path_text(&self.program.variable(variable).name, &pointer.path.0),
            None if pointer.region.is_none() => path_text("", &pointer.path.0),
            None => path_text("(pointee)", &pointer.path.0),
        })
    }

    fn list(&mut self, values: &[Value]) -> Result<Text> {
        let mut text = Text::default();
        for (at, &value) in values.iter().enumerate() {
            let (ty, scalars) = (self.type_of(value), self.scalars(value)?);
            text = text.words(if at == 0 { "" } else { ", " }).then(self.shown(ty, &scalars));
        }
        Ok(text)
    }

    fn shown(&self, ty: TypeId, scalars: &[Reg]) -> Text {
        let mut text = Text::default();
        for (at, &value) in scalars.iter().enumerate().take(SHOWN) {
            text = text.words(if at == 0 { "" } else { ", " }).value(value, self.flat.scalar(ty, at));
        }
        match scalars.len() {
            1 => text,
            count => Text::default().words("(").then(text).words(if count > SHOWN { ", ...)" } else { ")" }),
        }
    }
}
