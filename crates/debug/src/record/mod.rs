//! Gathers values while a program runs once, with no stop: those at some lines, and workgroup memory.

mod column;
mod point;

use std::sync::Arc;

use spirkit_data::Table;
use spirkit_interp::{CheckOptions, Kind, Level, Stepper};
use spirkit_job::Device;
use spirkit_runtime::KernelError;
use spirkit_spirv::{Module, Op, StorageClass};

use self::column::Column;
use self::point::{Point, Watching};
use crate::device::{Inspected, Inspector, Scene};
use crate::{Expression, Setup, Style, View, Who};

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

pub struct Recorder(Inspected<Gatherer>);

impl Recorder {
    pub fn new(setup: Setup, wanted: Wanted) -> Self {
        // It only has to know what is unset.
        let mut check = CheckOptions::default();
        for &kind in Kind::ALL.iter().filter(|&&kind| kind != Kind::Uninitialized) {
            check.levels.set(kind, Level::Off);
        }
        let gatherer = Gatherer {
            points: wanted.points.iter().map(Point::new).collect(),
            workgroup_memory: wanted.workgroup_memory.iter().map(|_| Column::default()).collect(),
            wanted,
            dispatch: 0,
        };
        Self(Inspected::new(gatherer, Setup { check, ..setup }))
    }

    pub fn device(&self) -> Arc<dyn Device> {
        self.0.device.clone()
    }

    /// All that was gathered so far.
    pub fn take(&self) -> Recording {
        let mut gatherer = self.0.inspector();
        let points = gatherer.points.drain(..).map(Point::finish).collect();
        Recording { points, workgroup_memory: gatherer.workgroup_memory.drain(..).map(Column::finish).collect() }
    }
}

struct Gatherer {
    wanted: Wanted,
    points: Vec<Point>,
    workgroup_memory: Vec<Column>,
    dispatch: u64,
}

impl Inspector for Gatherer {
    const IS_REVERSIBLE: bool = false;

    fn inspect(&mut self, scene: &Scene<'_>, stepper: &mut Stepper<'_>) -> Result<(), KernelError> {
        let points = self.points.iter_mut().zip(&self.wanted.points);
        let mut watching: Vec<_> = points.map(|(point, it)| Watching::new(point, it, &self.wanted, scene)).collect();
        while stepper.advance() {
            let view = View { scene, stepper, dispatch: self.dispatch };
            watching.iter_mut().for_each(|watching| watching.see_tick(&view));
            if stepper.has_group_finished() {
                for (expression, all) in self.wanted.workgroup_memory.iter().zip(&mut self.workgroup_memory) {
                    gather_memory(&view, expression, all);
                }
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

fn gather_memory(view: &View<'_>, expression: &Expression, all: &mut Column) {
    let Some(frame) = view.frame(0) else { return };
    // Another pass of the same module may not use it.
    if expression.mentions(&|name| view.lookup_global(frame, name).is_none()) {
        return;
    }
    if all.latest_dispatch().is_some_and(|latest| latest != view.dispatch) {
        *all = Column::default();
    }
    all.add(view, view.evaluate(frame, expression), (view.dispatch, [0; 3]));
}
