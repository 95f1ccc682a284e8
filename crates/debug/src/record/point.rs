//! Follows the invocations onto a watched line and off it, and reads the expressions there.

use spirkit_interp::StatementKind;
use spirkit_ir::SourceLine;

use super::column::{Column, Rank};
use super::{Row, Wanted, WatchPoint, WatchTable};
use crate::device::Scene;
use crate::{Frame, Style, View};

/// What has been gathered at a watch point.
pub(super) struct Point {
    rows: Vec<(Rank, Row)>,
    visits: u64,
    /// By column: whether it has had a value, or else why not.
    outcomes: Vec<Option<Result<(), String>>>,
    numbers: Vec<Option<Column>>,
    /// By invocation of the current workgroup.
    visitors: Vec<Visitor>,
}

#[derive(Clone, Default)]
struct Visitor {
    visits: u32,
    /// While it is on the line: how deep in calls, and the row that its visit has.
    on_line: Option<(usize, Option<usize>)>,
}

impl Point {
    pub fn new(point: &WatchPoint) -> Self {
        let numbers = point.columns.iter().map(|&(_, is_saved)| is_saved.then(Column::default)).collect();
        Self { rows: Vec::new(), visits: 0, outcomes: vec![None; point.columns.len()], numbers, visitors: Vec::new() }
    }

    pub fn finish(mut self) -> WatchTable {
        self.rows.sort_by_key(|&(rank, _)| rank);
        WatchTable {
            rows: self.rows.into_iter().map(|(_, row)| row).collect(),
            visits: self.visits,
            errors: self.outcomes.into_iter().map(|outcome| outcome?.err()).collect(),
            numbers: self.numbers.into_iter().map(|numbers| numbers.map(Column::finish)).collect(),
        }
    }
}

/// A watch point in one dispatch.
pub(super) struct Watching<'a> {
    point: &'a mut Point,
    wanted: &'a WatchPoint,
    /// By column: whether it needs a variable that the line itself declares, and so is read once the line has run.
    is_late: Vec<bool>,
    most_rows: usize,
    style: Style,
}

impl<'a> Watching<'a> {
    pub fn new(point: &'a mut Point, wanted: &'a WatchPoint, all: &Wanted, scene: &Scene<'_>) -> Self {
        let shader = scene.code.steppable.shader();
        let is_here = |at: SourceLine| at.line == wanted.line && shader.sources[at.file].name == wanted.file;
        let is_declared_here =
            |name: &str| shader.variables.iter().any(|(_, it)| it.name == name && it.declared.is_some_and(is_here));
        let is_late = wanted.columns.iter().map(|(expression, _)| expression.mentions(&is_declared_here)).collect();
        point.visitors = vec![Visitor::default(); scene.code.steppable.local_ids().len()];
        Self { point, wanted, is_late, most_rows: all.most_rows, style: all.style }
    }

    pub fn see_tick(&mut self, view: &View<'_>) {
        if let Some((statement, arrived)) = view.arrival() {
            let depth = view.map().depth(statement);
            let here = view.locate(view.map().statements[statement].line);
            let starts = view.map().statements[statement].kind != StatementKind::Return;
            let is_watched = starts && here.line == self.wanted.line && here.file == self.wanted.file;
            for &invocation in arrived.iter().filter(|&&it| view.is_chosen(it)) {
                let frame = Frame { invocation, statement };
                let has_left = |(own, _)| depth < own || starts && depth == own;
                if self.point.visitors[invocation].on_line.is_some_and(has_left) {
                    self.leave(view, frame);
                }
                if is_watched {
                    self.enter(view, frame, depth);
                }
            }
        }
        if view.stepper.has_group_finished() {
            (0..view.size()).filter_map(|invocation| view.frame(invocation)).for_each(|frame| self.leave(view, frame));
            self.point.visitors.fill(Visitor::default());
        }
    }

    fn enter(&mut self, view: &View<'_>, frame: Frame, depth: usize) {
        let (point, mut row) = (&mut *self.point, None);
        let visitor = &mut point.visitors[frame.invocation];
        visitor.visits = visitor.visits.saturating_add(1);
        point.visits += 1;
        if point.rows.len() < self.most_rows {
            row = Some(point.rows.len());
            let values = vec![String::new(); self.is_late.len()];
            point
                .rows
                .push((rank(view, frame), Row { who: view.who(frame.invocation), visit: visitor.visits, values }));
        }
        visitor.on_line = Some((depth, row));
        self.read(view, frame, row, false);
    }

    fn leave(&mut self, view: &View<'_>, frame: Frame) {
        if let Some((_, row)) = self.point.visitors[frame.invocation].on_line.take() {
            self.read(view, frame, row, true);
        }
    }

    fn read(&mut self, view: &View<'_>, frame: Frame, row: Option<usize>, is_late: bool) {
        for (column, (expression, _)) in self.wanted.columns.iter().enumerate() {
            let numbers = &mut self.point.numbers[column];
            if self.is_late[column] != is_late || row.is_none() && numbers.is_none() {
                continue;
            }
            let value = view.evaluate(frame, expression);
            let outcome = &mut self.point.outcomes[column];
            if outcome.is_none() || value.is_ok() {
                *outcome = Some(value.as_ref().map(drop).map_err(Clone::clone));
            }
            if let Some(row) = row {
                let text = value.as_ref().map_or("-".into(), |value| view.show(value, self.style));
                self.point.rows[row].1.values[column] = text;
            }
            if let Some(numbers) = numbers {
                numbers.add(view, value, rank(view, frame));
            }
        }
    }
}

/// A draw has a dispatch for every few pixels, so those do not count.
fn rank(view: &View<'_>, frame: Frame) -> Rank {
    let [x, y, z] = view.who(frame.invocation).coordinates();
    (if view.scene.invocations.is_some() { 0 } else { view.dispatch }, [z, y, x])
}
