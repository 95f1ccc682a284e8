//! For the debugger: marks where statements start, and fills in the [`SourceMap`](crate::SourceMap).

use rustc_hash::FxHashSet;
use spirkit_ir::{BlockId, DebugBinding, Function, FunctionId, Inst, Op, SourceFileId, SourceLine, Value};

use super::variables::cell_register;
use super::{Result, Translator};
use crate::probe::Test;
use crate::program::{Operation, Reg, Step, Storage};
use crate::source_map::{Call, CallId, Declared, Holder, Statement, StatementId, StatementKind};

/// A line, whatever the column.
type Line = (SourceFileId, u32);

fn whole(line: SourceLine) -> Line {
    (line.file, line.line)
}

/// What is known of the statements of a call that is being laid out.
pub(super) struct Marks {
    call: CallId,
    latest: Option<StatementId>,
    /// Whether every lane that gets here has passed the latest, with no jump since.
    is_straight: bool,
    started: FxHashSet<(BlockId, Line)>,
    starts_iteration: bool,
    /// The next of the cells that hold its variables' pointers.
    next_holder: Reg,
}

impl Translator<'_> {
    /// For a call that has no frame yet.
    pub(super) fn begin_marks(&mut self, id: FunctionId, function: &Function) -> Result<Option<Marks>> {
        // What a draw wraps around a shader is in no module, and borrows the shader's lines only to blame them.
        if !self.probing.statements || function.origin.instruction == 0 {
            return Ok(None);
        }
        let needs_holder = |inst: &&Inst| matches!(inst.op, Op::Debug(_)) && function.as_local(inst.args[0]).is_none();
        let holders = function.live_insts().map(|inst| &function.insts[inst]).filter(needs_holder).count();
        let cells = self.reserve_cells(holders as u32, size_of::<u64>().ilog2())?;
        let variable = self.add_variable(String::new(), Storage::Private(cells), None);
        self.emit(Step::Clear { variable });

        let caller = self.frames.iter().rev().find_map(|frame| frame.marks.as_ref()?.latest);
        let map = &mut self.program.map;
        let depth = caller.map_or(0, |caller| map.depth(caller) + 1);
        Ok(Some(Marks {
            call: map.calls.push(Call { function: id, caller, depth, variables: Vec::new() }),
            latest: None,
            is_straight: false,
            started: FxHashSet::default(),
            starts_iteration: false,
            next_holder: cells.first,
        }))
    }

    /// Comes before the code of an instruction or a terminator of this block.
    pub(super) fn mark_line(&mut self, block: BlockId) {
        let marks = self.frames.last_mut().and_then(|frame| frame.marks.as_mut());
        let (Some(marks), Some(line)) = (marks, self.origin.line) else { return };
        let is_same = |latest| whole(self.program.map.statements[latest].line) == whole(line);
        if marks.is_straight && marks.latest.is_some_and(is_same) {
            return;
        }
        let is_new = marks.started.insert((block, whole(line)));
        let kind = match std::mem::take(&mut marks.starts_iteration) {
            true => StatementKind::Iteration,
            false if is_new => StatementKind::Start,
            false => StatementKind::Continuation,
        };
        self.mark(line, kind);
    }

    /// Lanes from elsewhere may join here.
    pub(super) fn mark_landing(&mut self) {
        if let Some(marks) = self.frames.last_mut().and_then(|frame| frame.marks.as_mut()) {
            marks.is_straight = false;
        }
    }

    /// Comes at the head of a loop with these blocks.
    pub(super) fn mark_loop(&mut self, blocks: [BlockId; 2]) {
        self.mark_landing();
        let frame = self.frame();
        if let Some(marks) = &mut frame.marks {
            marks.starts_iteration = has_one_line(frame.function, blocks);
        }
    }

    /// Comes once a call has returned, before which the program had this many statements.
    pub(super) fn mark_return(&mut self, statements_before: usize) {
        let statements = &self.program.map.statements;
        let waiting = self.frames.last().and_then(|frame| frame.marks.as_ref()?.latest);
        if let Some(waiting) = waiting
            && statements.len() > statements_before
        {
            self.mark(statements[waiting].line, StatementKind::Return);
        }
    }

    fn mark(&mut self, line: SourceLine, kind: StatementKind) {
        let Some(marks) = self.frames.last_mut().and_then(|frame| frame.marks.as_mut()) else { return };
        let (map, call) = (&mut self.program.map, marks.call);
        let id = map.statements.push(Statement { line, kind, call, declared: map.calls[call].variables.len() });
        (marks.latest, marks.is_straight) = (Some(id), true);
        self.probe(Test::Statement(id));
    }

    /// `operand` is a pointer to the variable, or its handle.
    pub(super) fn declare(&mut self, binding: &DebugBinding, operand: Value) -> Result<()> {
        let Some(&Marks { call, next_holder, .. }) = self.frame().marks.as_ref() else { return Ok(()) };
        let (ty, value) = (self.type_of(operand), self.scalar(operand)?);
        let holder = self.known(value).map_or(Holder::Cell(next_holder), Holder::Constant);
        if let (Holder::Cell(cell), Some(marks)) = (holder, &mut self.frame().marks) {
            marks.next_holder.0 += 1;
            self.assign(Operation::Merge, cell_register(cell), &[value]);
        }
        self.program.map.calls[call].variables.push(Declared { variable: binding.variable, ty, holder });
        Ok(())
    }
}

/// Whether all the code of these blocks, and of those in them, is from one line.
fn has_one_line(function: &Function, blocks: [BlockId; 2]) -> bool {
    let (mut pending, mut first) = (blocks.to_vec(), None);
    while let Some(block) = pending.pop() {
        let block = &function.blocks[block];
        let insts = block.insts.iter().map(|&inst| &function.insts[inst]);
        let lines = insts.clone().map(|inst| inst.origin).chain([block.origin]).filter_map(|origin| origin.line);
        if lines.map(whole).any(|line| *first.get_or_insert(line) != line) {
            return false;
        }
        pending.extend(insts.flat_map(|inst| inst.op.blocks()));
    }
    first.is_some()
}
