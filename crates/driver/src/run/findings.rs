//! Shows what the checker finds in a dispatch, and the barriers that are missing between commands.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use spirkit_interp::{Acceptance, Finding, Footprint, Kind, Level, Record, Subject};
use spirkit_runtime::{AddressSpace, BufferRange, Dispatch};
use spirkit_spirv::{Location, Severity};

use super::hazards::{Access, Hazards, Mode, Stage, Toucher};
use super::{Dependency, Groups, Launch, Resources, Transfer};
use crate::object::Object;
use crate::pipeline::{Pipeline, ShaderStage};
use crate::{Options, output};

pub struct Findings {
    hazards: Hazards,
    /// That of a missing barrier.
    level: Level,
    accepted: Arc<[Acceptance]>,
    /// A fault is shown once, however many dispatches have it.
    shown: FxHashSet<Fault>,
    repeats: u64,
    /// The number of the batch that is running, and of the last that is ordered before it.
    batch: u64,
    follows: u64,
}

#[derive(PartialEq, Eq, Hash)]
enum Fault {
    InShader { pipeline: Arc<str>, kind: Kind, places: Vec<Location> },
    Between(Arc<str>, Arc<str>),
}

impl Findings {
    pub fn new(options: &Options) -> Self {
        Self {
            hazards: Hazards::default(),
            level: options.levels.get(Kind::MissingBarrier),
            accepted: options.accepted.clone(),
            shown: FxHashSet::default(),
            repeats: 0,
            batch: 0,
            follows: 0,
        }
    }

    /// How many faults were not shown again, since the last call.
    pub fn take_repeats(&mut self) -> u64 {
        std::mem::take(&mut self.repeats)
    }

    fn is_new(&mut self, fault: Fault) -> bool {
        let is_new = self.shown.insert(fault);
        self.repeats += u64::from(!is_new);
        is_new
    }

    pub fn in_shader(&mut self, pipeline: &Object<Pipeline>, stage: &ShaderStage, finding: &Finding) {
        let diagnostic = finding.diagnostic();
        let places = diagnostic.related.iter().map(|label| &label.location).chain([&diagnostic.location]);
        if self.is_new(Fault::InShader {
            pipeline: pipeline.name(),
            kind: finding.kind,
            places: places.cloned().collect(),
        }) {
            output::about(&stage.code.module, &pipeline.name(), diagnostic);
        }
    }

    /// A semaphore or the host has ordered this batch after the one that it `follows`.
    pub fn begin_batch(&mut self, batch: u64, follows: u64) {
        self.batch = batch;
        if output::is_testing() {
            self.shown.clear();
        }
        if follows > self.follows {
            self.follows = follows;
            self.hazards.forget_through(follows);
        }
    }

    pub fn barrier(&mut self, dependencies: &[Dependency]) {
        dependencies.iter().for_each(|dependency| self.hazards.pass(dependency));
    }

    pub fn transfer(&mut self, transfer: &Transfer) {
        self.order(transfer.name().into(), &Access::of_transfer(transfer));
    }

    pub fn query_copy(&mut self, written: &[BufferRange]) {
        let accesses: Vec<_> = written.iter().map(|range| Access::new(range, Mode::Write, Stage::Transfer)).collect();
        self.order("a copy of query results".into(), &accesses);
    }

    pub fn dispatch(&mut self, launch: &Launch, dispatch: &Dispatch, footprints: &[Footprint]) {
        let mut accesses = match &launch.groups {
            Groups::Indirect(counts) => vec![Access::new(counts, Mode::Read, Stage::Indirect)],
            Groups::Direct(_) => Vec::new(),
        };
        for footprint in footprints {
            accesses.extend(Access::of_footprint(footprint, Stage::Compute, dispatch.bindings, dispatch.addresses));
        }
        self.order(format!("a dispatch of `{}`", launch.resources.pipeline.name()).into(), &accesses);
    }

    /// Draws that are drawn together count as one command, since nothing can be put between them in WebGPU.
    pub fn draws(&mut self, touched: &[(Resources, Vec<Footprint>)], addresses: &AddressSpace) {
        let bindings: Vec<_> = touched.iter().map(|(resources, _)| resources.bindings()).collect();
        let (mut accesses, mut names) = (Vec::new(), Vec::new());
        for ((resources, footprints), bindings) in touched.iter().zip(&bindings) {
            accesses.extend(
                footprints.iter().flat_map(|it| Access::of_footprint(it, Stage::Graphics, bindings, addresses)),
            );
            names.push(format!("`{}`", resources.pipeline.name()));
        }
        self.order(format!("a draw of {}", names.join(" or ")).into(), &accesses);
    }

    /// Reports the earlier commands that nothing orders these accesses after.
    fn order(&mut self, command: Arc<str>, accesses: &[Access]) {
        let severity = match self.level {
            Level::Off => return,
            Level::Warning => Severity::Warning,
            Level::Error => Severity::Error,
        };
        for hazard in self.hazards.add(&Toucher { name: command.clone(), batch: self.batch }, accesses) {
            let (mut record, sides) = (Record::default(), Subject::Named([&hazard.earlier, &command]));
            let is_accepted = record.admit(&self.accepted, Kind::MissingBarrier, sides);
            output::record(record);
            if !is_accepted && self.is_new(Fault::Between(hazard.earlier.clone(), command.clone())) {
                output::finding(&hazard.diagnostic(severity, &command).into());
            }
        }
    }
}
