//! The probes for operands that an operation is not defined on.

mod clamps;
mod floats;
mod subgroups;

use spirkit_ir::scalar::Operand;
use spirkit_ir::{Promise, Pure, Scalar, ScalarKind, Type};

use super::Translator;
use crate::Kind;
use crate::clamps::is_from_wgsl;
use crate::domains::{self, Conditions};
use crate::probe::{Probe, SourceId, Test, Text, UndefinedSource};
use crate::program::{Operation, Reg, Step, Storage, Variable};

type Typed = domains::Typed<Reg>;
type Undefined = domains::Undefined<Reg>;

impl Conditions for Translator<'_> {
    type Value = Reg;

    fn number(&mut self, _: Scalar, bits: u64) -> Reg {
        self.literal(bits)
    }

    fn operation(&mut self, op: Pure, args: &[Typed], result: Scalar) -> Reg {
        domains::expand(self, op, args, result)
    }

    fn known(&self, value: Reg) -> Option<u64> {
        Translator::known(self, value)
    }
}

impl Translator<'_> {
    pub(super) fn probe(&mut self, test: Test) {
        self.emit(Step::Probe(Box::new(Probe { origin: self.origin, test })));
    }

    pub(super) fn source(&mut self, source: UndefinedSource) -> SourceId {
        self.program.sources.push(source);
        SourceId(self.program.sources.len() as u32 - 1)
    }

    fn forbid(&mut self, condition: Reg, kind: Kind, message: Text, help: &'static str) {
        if self.probing.looks_for(kind) && self.known(condition) != Some(0) {
            self.probe(Test::Forbid { condition, kind, message, help });
        }
    }

    fn undefine(&mut self, value: &mut Reg, Undefined { condition, blamed, what, help }: Undefined) {
        if self.probing.looks_for(Kind::UndefinedResult) && self.known(condition) != Some(0) {
            // The result may share its register with an operand or a constant.
            *value = self.calculate(Operation::Copy, &[*value]);
            let source = self.source(UndefinedSource::Result { what, operand: blamed.1, origin: self.origin, help });
            self.probe(Test::Undefine { condition, value: *value, detail: blamed.0, source });
        }
    }

    pub(super) fn probe_unreachable(&mut self) {
        let always = self.literal(1);
        let message = Text::default().words("code marked as unreachable is reached");
        self.forbid(always, Kind::UndefinedResult, message, "make every path return a value, and handle every case");
    }

    pub(super) fn probe_assumption(&mut self, holds: Reg, promise: Promise) {
        let (message, help) = match promise {
            Promise::Stated => ("an assumption is false", "a compiler may rely on it: correct it, or remove it"),
            Promise::MatrixWholeSubgroup => (
                "only part of a subgroup reaches this operation on cooperative matrices",
                "every lane holds part of a matrix: let none return or branch away before it",
            ),
            Promise::MatrixSameOperands => (
                "the lanes of a subgroup give a cooperative matrix different starts or strides",
                "compute both from what the whole subgroup shares, such as `gl_SubgroupID`",
            ),
            Promise::MatrixAligned => (
                "the start or the stride of this cooperative matrix is misaligned",
                "both must be multiples of 16 bytes, or of a whole row or column if that is shorter",
            ),
        };
        let broken = self.not(holds);
        self.forbid(broken, Kind::UndefinedResult, Text::default().words(message), help);
    }

    /// The JIT, like any driver, moves and shares the loads of what is declared read-only.
    pub(super) fn probe_write(&mut self, variable: usize) {
        let Variable { name, storage: Storage::Bound(global), .. } = self.program.variable(variable) else { return };
        if self.shader.is_read_only(&self.shader.globals[*global]) {
            let what = if name.is_empty() { "a buffer".into() } else { format!("`{name}`") };
            let message = Text::default().words(format!("{what} is written, but is declared read-only"));
            let always = self.literal(1);
            self.forbid(always, Kind::UndefinedResult, message, "remove the write, or the `NonWritable` decoration");
        }
    }

    fn probe_index(&mut self, index: Typed, outside: Reg, of: Text, help: &'static str) {
        if self.probing.is_check() && self.known(index.0).is_none() {
            self.probe(Test::Addresses(index.0));
        }
        let message = Text::default().words("index ").value(index.0, index.1).words(" is out of bounds of ").then(of);
        self.forbid(outside, Kind::OutOfBounds, message, help);
    }

    pub(super) fn probe_component(&mut self, index: Typed, count: usize) {
        let outside = self.compare(Pure::UGreaterThanEqual, index, count as f64);
        let of = Text::default().words(format!("a vector of {count} components"));
        self.probe_index(index, outside, of, "check the index, or clamp it");
    }

    pub(super) fn probe_descriptor(&mut self, array: Option<usize>, index: Typed, count: Reg, exists: Reg) {
        let name = array.map_or("", |array| &self.program.variable(array).name);
        let of = Text::default().words(format!("the descriptor array `{name}`, whose length is "));
        let outside = self.not(exists);
        self.probe_index(index, outside, of.value(count, Scalar::U64), "check the index, or bind more descriptors");
    }

    pub(super) fn probe_pure(&mut self, op: Pure, args: &[Operand<Reg>], result: &Type, results: &mut [Reg]) {
        if !self.probing.is_check() {
            return;
        }
        let typed = |arg: &Operand<Reg>, at: usize| {
            (arg.scalars[at % arg.scalars.len()], arg.ty.scalar().unwrap_or(Scalar::U32))
        };
        let to = result.scalar().unwrap_or(Scalar::U32);
        if self.probing.looks_for(Kind::NonFinite)
            && to.kind == ScalarKind::Float
            && !matches!(op, Pure::Bitcast | Pure::PackDouble2x32)
        {
            let all = args.iter().flat_map(|arg| (0..arg.scalars.len()).map(move |at| typed(arg, at)));
            self.probe_non_finite(op, &all.collect::<Vec<_>>(), results, to);
        }
        for (at, value) in results.iter_mut().enumerate() {
            let operands: Vec<Typed> = args.iter().map(|arg| typed(arg, at)).collect();
            for Undefined { condition, blamed, what, help } in domains::undefined_behavior(self, op, &operands, to) {
                let message = match what.split_once("{}") {
                    Some((before, after)) => Text::default().words(before).value(blamed.0, blamed.1).words(after),
                    None => Text::default().words(what),
                };
                self.forbid(condition, Kind::UndefinedResult, message, help);
            }
            if self.probing.looks_for(Kind::Imprecise) {
                self.probe_precision(op, &operands);
            }
            if let Some(undefined) = domains::undefined_result(self, op, &operands, is_from_wgsl(self.shader)) {
                self.undefine(value, undefined);
            }
            if self.probing.portability
                && let Some(undefined) = domains::unportable_result(self, op, &operands)
            {
                self.undefine(value, undefined);
            }
        }
    }
}
