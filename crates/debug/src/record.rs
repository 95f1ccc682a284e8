//! Gathers values while a program runs once, with no stop: those at some lines, and workgroup memory.

use std::sync::Arc;

use spirkit_data::{Cells, Table};
use spirkit_interp::{CheckOptions, Kind, Level, StatementKind, Stepper};
use spirkit_ir::Scalar;
use spirkit_job::Device;
use spirkit_runtime::KernelError;
use spirkit_spirv::{Module, Op, StorageClass};

use crate::bench::{Bench, Inspector, Scene};
use crate::{Expression, Frame, Parts, Setup, Style, Value, View, Who};

/// Of one table that is to be saved.
const MOST_SCALARS: usize = 1 << 26;

/// Expressions to evaluate whenever an invocation comes to a line.
#[derive(Clone, Debug)]
pub struct WatchPoint {
    pub file: String,
    pub line: u32,
    /// Each with whether all its numbers are wanted, beside the text of some rows.
    pub columns: Vec<(Expression, bool)>,
}

#[derive(Clone, Debug, Default)]
pub struct Wanted {
    pub points: Vec<WatchPoint>,
    /// Of each point, how many rows are put into words.
    pub most_rows: usize,
    pub style: Style,
    /// Evaluated as each workgroup ends.
    pub workgroup_memory: Vec<Expression>,
}

/// One visit of one invocation.
#[derive(Clone, Debug)]
pub struct Row {
    pub who: Who,
    /// From 1, among that invocation's.
    pub visit: u32,
    /// By column.
    pub values: Vec<String>,
}

pub struct WatchTable {
    /// By dispatch, then by invocation.
    pub rows: Vec<Row>,
    pub visits: u64,
    /// By column: why it could never be evaluated.
    pub errors: Vec<Option<String>>,
    /// By column, where they are wanted: those of every visit, in the order of the rows.
    pub numbers: Vec<Option<Result<Table, String>>>,
}

pub struct Recording {
    pub points: Vec<WatchTable>,
    /// Each with a row for each workgroup of the last dispatch that has it.
    pub workgroup_memory: Vec<Result<Table, String>>,
}

/// Whether a target such as `tile` or `state.sums[2]` starts with the name of a workgroup variable.
pub fn is_workgroup_variable(module: &Module, target: &str) -> bool {
    let name = target.split(['.', '[']).next().unwrap_or(target);
    let named = module.globals().filter(|inst| inst.op() == Op::Name && inst.string(1) == name);
    let mut variables = named.filter_map(|inst| module.def(inst.id(0))).filter(|inst| inst.op() == Op::Variable);
    variables.any(|variable| variable.value::<StorageClass>(0) == StorageClass::Workgroup)
}

pub struct Recorder(Bench<Gatherer>);

impl Recorder {
    pub fn new(setup: Setup, wanted: Wanted) -> Self {
        // It only has to know what is unset.
        let mut check = CheckOptions::default();
        Kind::ALL
            .iter()
            .filter(|&&kind| kind != Kind::Uninitialized)
            .for_each(|&kind| check.levels.set(kind, Level::Off));
        let gatherer = Gatherer {
            points: wanted.points.iter().map(Point::new).collect(),
            workgroup_memory: wanted.workgroup_memory.iter().map(|_| Numbers::default()).collect(),
            wanted,
            dispatch: 0,
        };
        Self(Bench::new(gatherer, Setup { check, ..setup }))
    }

    pub fn device(&self) -> Arc<dyn Device> {
        self.0.device.clone()
    }

    /// All that was gathered so far.
    pub fn take(&self) -> Recording {
        let mut gatherer = self.0.inspector();
        let points = gatherer.points.drain(..).map(Point::finish).collect();
        Recording { points, workgroup_memory: gatherer.workgroup_memory.drain(..).map(Numbers::finish).collect() }
    }
}

/// Where a row belongs: its dispatch, and its coordinates from the last.
type Rank = (u64, [u32; 3]);

/// Values of one shape, each with its rank.
#[derive(Default)]
struct Numbers {
    shape: Vec<usize>,
    /// Of one value.
    scalars: Vec<Scalar>,
    bits: Vec<u64>,
    ranks: Vec<Rank>,
    error: Option<String>,
}

impl Numbers {
    fn add(&mut self, view: &View<'_>, value: Result<Value, String>, rank: Rank) {
        if self.error.is_none() {
            self.error = value.and_then(|value| self.try_add(view, &value, rank)).err();
        }
    }

    fn try_add(&mut self, view: &View<'_>, value: &Value, rank: Rank) -> Result<(), String> {
        let (mut scalars, mut pending) = (Vec::new(), vec![value.clone()]);
        while let Some(value) = pending.pop() {
            let (numbers, count) = (view.numbers(&value), view.parts(&value).count());
            if self.bits.len() + count as usize > MOST_SCALARS {
                return Err(format!("there are over {MOST_SCALARS} numbers"));
            }
            match numbers {
                Ok(numbers) => {
                    scalars.extend(numbers.parts.iter().map(|_| numbers.scalar));
                    self.bits.extend(numbers.parts.iter().map(|part| part.bits));
                }
                Err(why) if count == 0 => return Err(why),
                Err(_) => pending.extend((0..count).rev().map(|at| view.part(&value, at).1)),
            }
        }
        if self.ranks.is_empty() {
            (self.shape, self.scalars) = (shape(view, value, scalars.len()), scalars);
        } else if scalars != self.scalars {
            return Err("its type is not always the same".into());
        }
        self.ranks.push(rank);
        Ok(())
    }

    fn finish(self) -> Result<Table, String> {
        if let Some(why) = self.error.or(self.ranks.is_empty().then(|| "it never had a value".into())) {
            return Err(why);
        }
        let (mut order, width): (Vec<usize>, _) = ((0..self.ranks.len()).collect(), self.scalars.len());
        order.sort_by_key(|&row| self.ranks[row]);
        let mut cells = Cells::new(&self.scalars);
        order.iter().flat_map(|row| &self.bits[row * width..][..width]).for_each(|&bits| cells.push(bits));
        Ok(Table::new([&[order.len()], &self.shape[..]].concat(), cells))
    }
}

/// The lengths of the arrays that a value of this many scalars is made of, and then of what they hold.
fn shape(view: &View<'_>, value: &Value, mut scalars: usize) -> Vec<usize> {
    let (mut shape, mut value) = (Vec::new(), value.clone());
    while let (Parts::Indexed(length @ 1..), Err(_)) = (view.parts(&value), view.numbers(&value)) {
        shape.push(length as usize);
        (scalars, value) = (scalars / length as usize, view.part(&value, 0).1);
    }
    if scalars > 1 {
        shape.push(scalars);
    }
    shape
}

/// What has been gathered at a watch point.
struct Point {
    rows: Vec<(Rank, Row)>,
    visits: u64,
    /// By column: whether it has had a value, or else why not.
    outcomes: Vec<Option<Result<(), String>>>,
    numbers: Vec<Option<Numbers>>,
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
    fn new(point: &WatchPoint) -> Self {
        let numbers = point.columns.iter().map(|&(_, is_saved)| is_saved.then(Numbers::default)).collect();
        Self { rows: Vec::new(), visits: 0, outcomes: vec![None; point.columns.len()], numbers, visitors: Vec::new() }
    }

    fn finish(mut self) -> WatchTable {
        self.rows.sort_by_key(|&(rank, _)| rank);
        WatchTable {
            rows: self.rows.into_iter().map(|(_, row)| row).collect(),
            visits: self.visits,
            errors: self.outcomes.into_iter().map(|outcome| outcome?.err()).collect(),
            numbers: self.numbers.into_iter().map(|numbers| numbers.map(Numbers::finish)).collect(),
        }
    }
}

/// A watch point in one dispatch.
struct Watching<'a> {
    point: &'a mut Point,
    wanted: &'a WatchPoint,
    /// By column: whether it needs a variable that the line itself declares, and so is read once the line has run.
    is_late: Vec<bool>,
    most_rows: usize,
    style: Style,
}

impl Watching<'_> {
    fn see_tick(&mut self, view: &View<'_>) {
        if let Some((statement, arrived)) = view.arrival() {
            let (depth, here) = (view.map().depth(statement), view.locate(view.map().statements[statement].line));
            let starts = view.map().statements[statement].kind != StatementKind::Return;
            let is_watched = starts && here.line == self.wanted.line && here.file == self.wanted.file;
            for &invocation in arrived.iter().filter(|&&it| view.is_chosen(it)) {
                let frame = Frame { invocation, statement };
                if self.point.visitors[invocation].on_line.is_some_and(|(own, _)| depth < own || starts && depth == own)
                {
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
        (visitor.visits, point.visits) = (visitor.visits.saturating_add(1), point.visits + 1);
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
            let (value, outcome) = (view.evaluate(frame, expression), &mut self.point.outcomes[column]);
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

struct Gatherer {
    wanted: Wanted,
    points: Vec<Point>,
    workgroup_memory: Vec<Numbers>,
    dispatch: u64,
}

impl Inspector for Gatherer {
    const IS_REVERSIBLE: bool = false;

    fn inspect(&mut self, scene: &Scene<'_>, stepper: &mut Stepper<'_>) -> Result<(), KernelError> {
        let (shader, Wanted { points, most_rows, style, workgroup_memory }) =
            (scene.code.steppable.shader(), &self.wanted);
        let mut watching = Vec::new();
        for (point, wanted) in self.points.iter_mut().zip(points) {
            let is_declared_here = |name: &str| {
                let mut lines =
                    shader.variables.iter().filter(|(_, it)| it.name == name).filter_map(|(_, it)| it.declared);
                lines.any(|line| line.line == wanted.line && shader.sources[line.file].name == wanted.file)
            };
            let is_late = wanted.columns.iter().map(|(expression, _)| expression.mentions(&is_declared_here)).collect();
            point.visitors = vec![Visitor::default(); scene.code.steppable.local_ids().len()];
            watching.push(Watching { point, wanted, is_late, most_rows: *most_rows, style: *style });
        }
        while stepper.advance() {
            let view = View { scene, stepper, dispatch: self.dispatch };
            watching.iter_mut().for_each(|watching| watching.see_tick(&view));
            if stepper.has_group_finished() {
                workgroup_memory
                    .iter()
                    .zip(&mut self.workgroup_memory)
                    .for_each(|(it, all)| gather_memory(&view, it, all));
            }
            if let Some(printer) = scene.dispatch.printer {
                scene.take_printed().iter().for_each(|text| printer(text));
            }
            if scene.dispatch.cancel.is_raised() || stepper.is_deadlocked() {
                return Err(KernelError::Cancelled { origin: None });
            }
        }
        self.dispatch += 1;
        Ok(())
    }
}

fn gather_memory(view: &View<'_>, expression: &Expression, all: &mut Numbers) {
    let Some(frame) = view.frame(0) else { return };
    // Another pass of the same module may not use it.
    if expression.mentions(&|name| view.lookup_global(frame, name).is_none()) {
        return;
    }
    if all.ranks.last().is_some_and(|&(dispatch, _)| dispatch != view.dispatch) {
        *all = Numbers::default();
    }
    all.add(view, view.evaluate(frame, expression), (view.dispatch, [0; 3]));
}
