//! How checks tell the host that they fired.
//!
//! No check branches. In a quick screen each ors its condition into a private flag, and in a deeper one it sets the bit
//! of its own [`Signal`]. The invocation hands those in when it ends.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spirkit_ir::{AtomicOp, BlockId, Pure, Scalar, Value};

use super::super::alarms::{RIVAL_WORDS, Variables};
use super::super::roots::Root;
use super::super::shadow::{Buffer, Field};
use super::super::{Alarm, Depth, Signal, Suspicion};
use super::{Instrumenter, Taint};
use crate::Kind;

/// The private variables that checks write to, as pointers to them. Each is declared when it is first needed.
#[derive(Default)]
pub(super) struct Alarms {
    /// In a quick screen: one for the reads out of bounds of each variable, and one for all else.
    flags: BTreeMap<Variables, Value>,
    /// In a deeper one: a word for every 32 signals.
    words: Vec<Value>,
    numbers: FxHashMap<Signal, usize>,
    pub signals: Vec<Signal>,
    rivals: Option<[Value; RIVAL_WORDS as usize]>,
}

impl Instrumenter<'_, '_> {
    pub(super) fn locates(&self) -> bool {
        self.variant.scrutiny.depth >= Depth::Locating
    }

    /// Where the condition holds, the current instruction needs a closer look.
    pub(super) fn flag(&mut self, suspicion: Suspicion, condition: Taint) {
        self.raise(suspicion, Variables::NONE, condition);
    }

    /// Flags a read that is out of bounds where the condition holds, and gives the taint of what it reads.
    pub(super) fn flag_stray_read(&mut self, root: Root, is_stray: Taint) -> Taint {
        let matters =
            is_stray.is_some() && root != Root::Address && (self.request.is_stray_an_error)(self.editor.origin);
        let variable = if matters { Variables::only(root) } else { Variables::NONE };
        self.raise(Suspicion::Outside, variable, is_stray);
        if matters && self.variant.scrutiny.followed.include(variable) { is_stray } else { None }
    }

    pub(super) fn looks_for(&self, suspicion: Suspicion) -> bool {
        let levels = self.request.options.levels;
        match suspicion {
            Suspicion::Outside => levels.is_on(Kind::OutOfBounds) || levels.is_on(Kind::BadAddress),
            Suspicion::Clamped => levels.is_on(Kind::ClampedIndex),
            Suspicion::UndefinedBehavior => levels.is_on(Kind::UndefinedResult),
            Suspicion::Race | Suspicion::SameValueRace => levels.looks_for_races(),
            Suspicion::Use | Suspicion::Divergence | Suspicion::Untracked => true,
        }
    }

    fn raise(&mut self, suspicion: Suspicion, strays: Variables, condition: Taint) {
        let Some(condition) = condition else { return };
        if !self.looks_for(suspicion) {
            return;
        }
        if self.locates() {
            let alarm = Alarm { suspicion, instruction: self.editor.origin.instruction };
            let (word, bit) = self.bit(Signal::Alarm(alarm, strays));
            let zero = self.editor.uint(0);
            let bit = self.editor.select(condition, bit, zero);
            self.update(word, Pure::BitwiseOr, bit);
        } else {
            let bool = self.editor.shader.numeric(Scalar::BOOL, 1);
            let flag = *self.alarms.flags.entry(strays).or_insert_with(|| self.editor.variable(bool, None));
            self.update(flag, Pure::LogicalOr, condition);
        }
    }

    pub(super) fn note_arm(&mut self, arm: BlockId) {
        if self.locates() {
            let (word, bit) = self.bit(Signal::Arm(arm));
            self.update(word, Pure::BitwiseOr, bit);
        }
    }

    /// The variable that holds a signal, and its bit there.
    fn bit(&mut self, signal: Signal) -> (Value, Value) {
        let Alarms { words, numbers, signals, .. } = &mut self.alarms;
        let number = *numbers.entry(signal).or_insert(signals.len());
        if number == signals.len() {
            signals.push(signal);
        }
        if number / 32 == words.len() {
            words.push(self.editor.variable(self.word, None));
        }
        (words[number / 32], self.editor.uint(1 << (number % 32)))
    }

    /// Whether a cell's owner is another workgroup, which is then noted as a rival.
    pub(super) fn note_rival(&mut self, owner: Value) -> Value {
        let zero = self.editor.uint(0);
        let tests = [zero, self.device.owner].map(|other| self.editor.test(Pure::INotEqual, &[owner, other]));
        let is_rival = self.editor.apply(Pure::LogicalAnd, &tests);
        let rivals = *self.alarms.rivals.get_or_insert_with(|| [(); _].map(|()| self.editor.variable(self.word, None)));
        for (variable, number) in rivals.into_iter().zip([self.editor.apply(Pure::Not, &[owner]), owner]) {
            let number = self.editor.select(is_rival, number, zero);
            self.update(variable, Pure::UMax, number);
        }
        is_rival
    }

    pub(super) fn hand_in_alarms(&mut self) {
        for (strays, flag) in std::mem::take(&mut self.alarms.flags) {
            let is_flagged = self.editor.load(flag);
            self.when(is_flagged, |this| {
                let field = this.field(Field::Flagged as u32);
                let one = this.editor.uint(1);
                this.editor.store(field, one);
                if strays != Variables::NONE {
                    let field = this.field(Field::Strays as u32);
                    let strays = this.editor.uint(strays.0);
                    this.combine(AtomicOp::Or, field, strays);
                }
            });
        }
        let row_words = RIVAL_WORDS + self.alarms.words.len() as u32;
        let row = self.editor.apply_to(Pure::IMul, self.device.group, row_words.into());
        let rivals = self.alarms.rivals.into_iter().flatten().zip(0..).map(|word| (AtomicOp::UMax, word));
        let words = std::mem::take(&mut self.alarms.words).into_iter().zip(RIVAL_WORDS..);
        for (op, (variable, at)) in rivals.chain(words.map(|word| (AtomicOp::Or, word))) {
            let index = self.editor.apply_to(Pure::IAdd, row, at.into());
            let total = self.element(Buffer::Rows, index);
            self.hand_in(op, total, variable);
        }
    }
}
