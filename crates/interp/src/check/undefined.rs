//! Follows undefined values through steps and memory, and reports them where they decide something.

use rustc_hash::FxHashMap;
use spirkit_ir::scalar::Prim;
use spirkit_ir::{AtomicOp, Origin};
use spirkit_spirv::Diagnostic;

use super::Kind;
use super::monitor::Monitor;
use super::report::{Fault, Parties, error_at, location};
use super::taint::{self, Taint, Taints};
use crate::machine::{Backing, Batch, Lanes, ScalarAccess};
use crate::probe::{SourceId, UndefinedSource, element_name, show};
use crate::program::{Action, Cells, Exchange, Program, Reg, Storage};

/// The undefined bits of workgroup memory.
#[derive(Clone)]
pub(super) struct WorkgroupTaints {
    at_start: Vec<u8>,
    bits: Vec<u8>,
    /// Why a byte is undefined, if that is because of what was stored there.
    stored: FxHashMap<usize, Taint>,
}

impl WorkgroupTaints {
    pub fn new(program: &Program) -> Self {
        let mut at_start = vec![0; program.workgroup_bytes as usize];
        // Where blocks overlap, one that has an initializer decides.
        for is_unset in [true, false] {
            for variable in program.variables.iter().filter(|variable| variable.unset.is_some() == is_unset) {
                if let Storage::Workgroup { start, len } = variable.storage {
                    at_start[start as usize..][..len as usize].fill(if is_unset { u8::MAX } else { 0 });
                }
            }
        }
        Self { bits: at_start.clone(), at_start, stored: FxHashMap::default() }
    }

    pub fn reset(&mut self) {
        self.bits.copy_from_slice(&self.at_start);
        self.stored.clear();
    }

    pub fn bytes(&self) -> u64 {
        2 * self.bits.len() as u64
    }

    #[inline]
    fn bits(&self, at: usize, size: usize) -> u64 {
        match self.bits[at..at + size] {
            [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
            ref bytes => bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)),
        }
    }

    /// `unset` stands for bytes that nothing was stored in.
    pub fn get(&self, at: usize, size: usize, unset: Taint) -> Taint {
        match self.bits(at, size) {
            0 => Taint::NONE,
            bits => self.stored.get(&(at + bits.trailing_zeros() as usize / 8)).unwrap_or(&unset).with_bits(bits),
        }
    }

    #[inline]
    fn set(&mut self, at: usize, size: usize, taint: Taint) {
        if taint.bits != 0 {
            self.stored.extend((at..at + size).map(|byte| (byte, taint)));
        } else if self.bits(at, size) == 0 {
            return;
        }
        self.bits[at..at + size].copy_from_slice(&taint.bits.to_le_bytes()[..size]);
    }
}

impl Monitor<'_> {
    pub(super) fn unset(&self, taints: &mut Taints, variable: usize) {
        let variable = self.context.program.variable(variable);
        let Storage::Private(cells) = variable.storage else { return };
        for at in 0..cells.count {
            let taint =
                variable.unset.map_or(Taint::NONE, |source| self.context.taint(source, u64::from(at) << cells.shift));
            taints.set(Reg(cells.first.0 + at), !Lanes::NONE, taint);
        }
    }

    pub(super) fn exchange(&self, batch: &mut Batch<Taints>, result: Reg, value: Reg, exchange: &Exchange) {
        let (program, taints) = (self.context.program, &mut batch.shadow);
        let chooser = if let Exchange::Shuffle(sources) = *exchange { Some(sources) } else { None };
        taints.clear(result, !Lanes::NONE);
        if (taints.lanes(value) | taints.lanes(chooser.unwrap_or(value))).is_empty() {
            return;
        }
        for lane in batch.active.whole_subgroups(program.subgroup_size) {
            let source = exchange.source(&batch.registers, lane, program);
            let taint = if let Exchange::Ballot = exchange {
                let voters = Lanes::range(source..source + program.subgroup_size as usize) & batch.active;
                let unsure = taints.lanes(value) & voters;
                unsure.first().map_or(Taint::NONE, |voter| taints.get(value, voter).with_bits(unsure.0 >> source))
            } else {
                chooser.map_or(Taint::NONE, |chooser| taints.get(chooser, lane)).smeared().or(taints.get(value, source))
            };
            taints.set(result, Lanes::only(lane), taint);
        }
    }

    /// Moves taints as the access will move values. The lanes in `inside` are within the memory.
    pub(super) fn transfer(&mut self, batch: &mut Batch<Taints>, access: &ScalarAccess<'_>, inside: Lanes) {
        if let Action::Load { result } | Action::Atomic { result, .. } = access.part.action {
            batch.shadow.clear(result, access.lanes);
        }
        let given = match (access.backing, access.part.action) {
            (Backing::Private(cells), _) => return transfer_private(&mut batch.shadow, access, inside, cells),
            (Backing::Workgroup { start, .. }, _) => return self.transfer_workgroup(batch, access, inside, start),
            (_, Action::Load { .. }) => return,
            (_, Action::Store { value }) => [value; 2],
            (_, Action::Atomic { value, comparator, .. }) => [value, comparator],
        };
        let context = self.context;
        let mask = u64::MAX >> (64 - 8 * access.part.size);
        for value in given {
            // A value that is written astray was meant to be used.
            self.findings.has_used_undefined |= !batch.shadow.errors(value, access.lanes & !inside).is_empty();
            let lanes = (batch.shadow.lanes(value) & inside).into_iter();
            let lanes: Lanes = lanes.filter(|&lane| batch.shadow.get(value, lane).bits & mask != 0).collect();
            let what = |lane| format!("is written to {}", context.touched(access, &batch.registers, lane));
            self.used_by_access(batch, value, lanes, context.program.site(access.site).origin, what);
        }
    }

    fn transfer_workgroup(&mut self, batch: &mut Batch<Taints>, access: &ScalarAccess<'_>, lanes: Lanes, start: u64) {
        let memory = &mut self.workgroup_taints;
        let taints = &mut batch.shadow;
        let size = usize::from(access.part.size);
        let unset = self.context.taint(self.context.program.variable(access.number).unset.unwrap_or_default(), 0);
        let at = |lane| (start + access.offset(lane)) as usize;
        let old =
            |memory: &WorkgroupTaints, lane| memory.get(at(lane), size, Taint { detail: access.offset(lane), ..unset });
        match access.part.action {
            Action::Load { result } => {
                for lane in lanes.into_iter().filter(|&lane| memory.bits(at(lane), size) != 0) {
                    taints.set(result, Lanes::only(lane), old(memory, lane));
                }
            }
            Action::Store { value } => {
                lanes.into_iter().for_each(|lane| memory.set(at(lane), size, taints.get(value, lane)))
            }
            Action::Atomic { op, ty, result, value, comparator } => {
                for lane in lanes {
                    let (old, given) = (old(memory, lane), taints.get(value, lane));
                    let bitwise = |op, unknown| {
                        let bits = batch.registers[value][lane];
                        taint::primitive(op, ty, [unknown, bits, bits], [old, given, given])
                    };
                    let new = match op {
                        AtomicOp::Load => old,
                        AtomicOp::Store | AtomicOp::Exchange => given,
                        AtomicOp::And => bitwise(Prim::And, u64::MAX),
                        AtomicOp::Or => bitwise(Prim::Or, 0),
                        _ => old.or(given).or(taints.get(comparator, lane)).smeared(),
                    };
                    memory.set(at(lane), size, new);
                    taints.set(result, Lanes::only(lane), old);
                }
            }
        }
    }

    /// [`used`](Self::used), once for each lane of the current access.
    #[inline]
    pub(super) fn used_by_access(
        &mut self,
        batch: &Batch<Taints>,
        value: Reg,
        lanes: Lanes,
        origin: Origin,
        what: impl Fn(usize) -> String,
    ) {
        let tainted = batch.shadow.lanes(value) & lanes & !self.faults.errors;
        let unreported = tainted & !self.faults.undefined | batch.shadow.errors(value, tainted);
        self.faults.undefined |= unreported;
        let errors = self.used(batch, value, unreported, origin, what);
        self.faults.errors |= errors;
    }

    /// Reports the lanes in which a value is undefined, and returns those in which that is an error. `what` says what
    /// the value does.
    #[inline]
    pub(super) fn used(
        &mut self,
        batch: &Batch<Taints>,
        value: Reg,
        lanes: Lanes,
        origin: Origin,
        what: impl Fn(usize) -> String,
    ) -> Lanes {
        let mut errors = Lanes::NONE;
        let lanes = batch.shadow.lanes(value) & lanes;
        if !lanes.is_empty() {
            self.findings.explain_use(origin);
        }
        for lane in lanes {
            let context = self.context;
            let taint = batch.shadow.get(value, lane);
            let group = self.findings.group;
            let source = &context.program.sources[taint.source.0 as usize];
            let fault = match *source {
                UndefinedSource::UndefinedConstant => Fault::at(Kind::Uninitialized, origin),
                UndefinedSource::Unset { workgroup_variable: Some(_), .. } if self.has_diverged => continue,
                UndefinedSource::Unset { origin, workgroup_variable, .. } => {
                    Fault::unset(origin).on(workgroup_variable)
                }
                UndefinedSource::Result { origin, .. } => Fault::at(Kind::UndefinedResult, origin),
                UndefinedSource::OutOfBounds => {
                    self.findings.has_used_undefined = true;
                    errors |= Lanes::only(lane);
                    continue;
                }
            };
            // One use can be accepted while the others are still reported.
            let this_use = Fault::at(source.kind(), origin);
            let fault = if self.findings.is_accepted(this_use) { this_use } else { fault };
            let describe = || {
                let who = context.invocation(group, batch.first + lane);
                (describe(context.shader, source, taint, origin, &what(lane), who), Parties::only(batch.first + lane))
            };
            // Only one source is blamed, and a read out of bounds may be among the others.
            self.findings.has_used_undefined |= taint.is_error;
            if self.findings.add(fault, 1, describe) {
                errors |= Lanes::only(lane);
            }
        }
        errors
    }

    pub(super) fn undefine(
        &self,
        batch: &mut Batch<Taints>,
        condition: Reg,
        value: Reg,
        detail: Reg,
        source: SourceId,
    ) {
        let lanes = batch.active.matching(&batch.registers[condition], |holds| holds != 0);
        for lane in lanes & !batch.shadow.errors(condition, lanes) {
            let taint = self.context.taint(source, batch.registers[detail][lane]);
            batch.shadow.set(value, Lanes::only(lane), batch.shadow.get(value, lane).or(taint));
        }
    }
}

fn transfer_private(taints: &mut Taints, access: &ScalarAccess<'_>, lanes: Lanes, cells: Cells) {
    let cell_bits = 8 << cells.shift;
    let cell_mask = u64::MAX >> (64 - cell_bits);
    for lane in lanes {
        for (cell, at) in cells.locate(access.offset(lane), access.part.size).into_iter().flatten().zip(0..) {
            match access.part.action {
                Action::Store { value } => {
                    let taint = taints.get(value, lane);
                    taints.set(cell, Lanes::only(lane), taint.with_bits(taint.bits >> (at * cell_bits) & cell_mask));
                }
                Action::Load { result } | Action::Atomic { result, .. } if taints.lanes(cell).has(lane) => {
                    let piece = taints.get(cell, lane);
                    let piece = piece.with_bits((piece.bits & cell_mask) << (at * cell_bits));
                    taints.set(result, Lanes::only(lane), taints.get(result, lane).or(piece));
                }
                _ => {}
            }
        }
    }
}

fn describe(
    shader: &spirkit_ir::Shader,
    source: &UndefinedSource,
    taint: Taint,
    used: Origin,
    what: &str,
    who: String,
) -> Diagnostic {
    let error = |message| error_at(used, message, who);
    match source {
        UndefinedSource::OutOfBounds => error(format!("a value that was read out of bounds {what}")),
        UndefinedSource::UndefinedConstant => error(format!("a value that was never set {what}"))
            .with_help("it comes from an `OpUndef`, which compilers make of a variable that is read before it is set"),
        UndefinedSource::Unset { name, layout, origin, workgroup_variable } => {
            let element = element_name(shader, name, *layout, taint.detail);
            let help = match workgroup_variable {
                Some(_) => "workgroup memory does not start as zeros: set all of it, then put a barrier before its use",
                None => "give it a value on every path that leads here",
            };
            let error = error(format!("`{element}` was never set, and a value from it {what}")).with_help(help);
            // Compilers rarely give a declaration a line, and a line of disassembly would not help.
            if origin.line.is_some() == used.line.is_some() {
                error.with_related(location(*origin), "declared here")
            } else {
                error
            }
        }
        UndefinedSource::Result { what: operation, operand, origin, help } => {
            let operation = operation.replace("{}", &show(*operand, taint.detail));
            error(format!("{operation} is undefined, and a value from it {what}"))
                .with_related(location(*origin), "computed here")
                .with_help(*help)
        }
    }
}
