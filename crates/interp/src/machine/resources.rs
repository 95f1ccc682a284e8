//! What each region number stands for in one dispatch.

use std::ops::Range;

use spirkit_ir::{Shader, Type, TypeId};
use spirkit_runtime::{Address, Allocation, BufferRange, Descriptor, Dispatch, Memory, OutOfMemory, Span};

use crate::program::{Cells, Program, Storage};

/// Some memory, as an access finds it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Backing<'a> {
    /// Behind a null pointer or a descriptor index out of range.
    Nothing,
    Private(Cells),
    Workgroup {
        start: u64,
        span: Span<'a>,
    },
    PushConstants(Span<'a>),
    Bound(&'a Descriptor),
    Allocation(&'a Allocation),
}

impl<'a> Backing<'a> {
    /// Of memory that all workgroups share.
    pub fn range(self) -> Option<&'a BufferRange> {
        match self {
            Backing::Bound(descriptor) => descriptor.range(),
            Backing::Allocation(Allocation::Live(range)) => Some(range),
            _ => None,
        }
    }

    /// Empty for a private variable, which lives in registers.
    pub fn span(self) -> Span<'a> {
        match self {
            Backing::Workgroup { span, .. } | Backing::PushConstants(span) => span,
            _ => self.range().map_or(Span::EMPTY, BufferRange::span),
        }
    }

    pub fn bytes(self) -> u64 {
        if let Backing::Private(cells) = self { cells.bytes() } else { self.span().len() }
    }
}

pub(crate) struct Resources<'a> {
    program: &'a Program,
    pub dispatch: &'a Dispatch<'a>,
    push_constants: Memory,
    /// For each variable, the descriptors that it can reach, and the region number of the first if it is an array.
    bound: Vec<(&'a [Descriptor], usize)>,
}

impl<'a> Resources<'a> {
    pub fn new(shader: &Shader, program: &'a Program, dispatch: &'a Dispatch<'a>) -> Result<Self, OutOfMemory> {
        let mut next = program.variables.len() + 1;
        let bind = |storage| {
            let Storage::Bound(global) = storage else { return (&[][..], next) };
            let global = &shader.globals[global];
            let all = global.binding.map_or(&[][..], |binding| dispatch.bindings.array(binding));
            let reached = &all[..all.len().min(descriptor_count(shader, global.ty))];
            next += reached.len();
            (reached, next - reached.len())
        };
        let bound = program.variables.iter().map(|variable| variable.storage).map(bind).collect();
        Ok(Self { program, dispatch, push_constants: Memory::from_bytes(dispatch.bindings.push_constants())?, bound })
    }

    /// The descriptors that a variable can reach.
    pub fn descriptors(&self, variable: usize) -> &'a [Descriptor] {
        self.bound[variable - 1].0
    }

    /// The region numbers of the elements of a descriptor array.
    pub fn elements(&self, variable: usize) -> Range<usize> {
        let (descriptors, first) = self.bound[variable - 1];
        first..first + descriptors.len()
    }

    /// The variable behind a region number, and the element if it is a descriptor array.
    pub fn owner(&self, number: usize) -> Option<(usize, Option<usize>)> {
        if number == 0 {
            return None;
        }
        if number <= self.bound.len() {
            return Some((number, None));
        }
        let variable = self.bound.partition_point(|&(_, first)| first <= number);
        if variable == 0 || !self.elements(variable).contains(&number) {
            return None;
        }
        Some((variable, Some(number - self.elements(variable).start)))
    }

    pub fn descriptor(&self, number: usize) -> &'a Descriptor {
        let found = |(variable, element): (_, Option<_>)| self.descriptors(variable).get(element.unwrap_or(0));
        self.owner(number).and_then(found).unwrap_or(&Descriptor::Null)
    }

    pub fn region<'m>(&'m self, number: usize, workgroup: &'m Memory) -> Backing<'m> {
        let Some((variable, _)) = self.owner(number) else { return Backing::Nothing };
        match self.program.variable(variable).storage {
            Storage::Private(cells) => Backing::Private(cells),
            Storage::Workgroup { start, len } => Backing::Workgroup { start, span: workgroup.span().slice(start, len) },
            Storage::PushConstants => Backing::PushConstants(self.push_constants.span()),
            Storage::Bound(_) => Backing::Bound(self.descriptor(number)),
        }
    }

    pub fn allocation(&self, number: usize) -> Backing<'a> {
        Backing::Allocation(self.dispatch.addresses.allocation(Address((number as u64) << Address::OFFSET_BITS)))
    }
}

/// How many descriptors a global of this type has room for.
fn descriptor_count(shader: &Shader, ty: TypeId) -> usize {
    match shader.types[ty] {
        Type::Descriptors { count, .. } => count.map_or(usize::MAX, |count| count as usize),
        _ => 1,
    }
}
