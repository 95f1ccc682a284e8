//! Puts invocations and memory into the words of the shader's source.

use spirkit_ir::Shader;
use spirkit_ir::scalar::{Num, sign_extend};

use super::CheckOptions;
use super::taint::Taint;
use crate::machine::{Addressing, Backing, Registers, Resources, ScalarAccess};
use crate::probe::{Selector, SourceId, path_text};
use crate::program::{Program, Reg, Site};

/// Names an invocation by its workgroup's id and its position there, for a kernel that stands for something else.
pub type Naming<'a> = &'a (dyn Fn([u32; 3], u32) -> String + Sync);

/// What stays the same throughout a checked dispatch.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub shader: &'a Shader,
    pub program: &'a Program,
    pub resources: &'a Resources<'a>,
    pub options: &'a CheckOptions,
    pub naming: Option<Naming<'a>>,
}

/// An id, without the axes that have only one value.
fn id(id: [u32; 3], extent: [u32; 3]) -> String {
    match (id, extent) {
        ([x, 0, 0], [_, 1, 1]) => x.to_string(),
        ([x, y, 0], [_, _, 1]) => format!("({x}, {y})"),
        ([x, y, z], _) => format!("({x}, {y}, {z})"),
    }
}

impl Context<'_> {
    /// A value that is wholly undefined, if the check looks for those of this source.
    pub fn taint(&self, source: SourceId, detail: u64) -> Taint {
        let levels = self.options.levels;
        let kind = self.program.sources[source.0 as usize].kind();
        let bits = if levels.is_on(kind) { u64::MAX } else { 0 };
        Taint { bits, source, is_error: levels.is_error(kind), detail }
    }

    pub fn workgroup(&self, index: u64) -> String {
        let dispatch = self.resources.dispatch;
        format!("workgroup {}", id(dispatch.group_id(index), dispatch.groups))
    }

    pub fn local_invocation(&self, index: usize) -> String {
        format!("invocation {}", id(self.program.local_ids[index], self.program.workgroup_size))
    }

    pub fn invocation(&self, group: u64, index: usize) -> String {
        match self.naming {
            Some(name) => name(self.resources.dispatch.group_id(group), index as u32),
            None => format!("{} of {}", self.local_invocation(index), self.workgroup(group)),
        }
    }

    /// The variable, or the element of a descriptor array, with a region number.
    pub fn region(&self, number: usize) -> String {
        match self.resources.owner(number) {
            Some((variable, None)) => self.program.variable(variable).name.clone(),
            Some((variable, Some(element))) => format!("{}[{element}]", self.program.variable(variable).name),
            None => "(null)".to_owned(),
        }
    }

    /// What the first selectors of a path lead to.
    pub fn prefix(
        &self,
        access: &ScalarAccess<'_>,
        selectors: &[Selector],
        registers: &Registers,
        lane: usize,
    ) -> String {
        let root = if let Backing::Allocation(_) = access.backing { String::new() } else { self.region(access.number) };
        let name = path_text(&root, selectors).render(registers, lane);
        if name.is_empty() { "(block)".to_owned() } else { name }
    }

    fn is_named_in_words(&self, access: &ScalarAccess<'_>) -> bool {
        !matches!(access.backing, Backing::Allocation(_)) && self.region(access.number).contains(' ')
    }

    /// What a lane touches, quoted.
    pub fn touched(&self, access: &ScalarAccess<'_>, registers: &Registers, lane: usize) -> String {
        match access.addressing {
            // What a draw adds to a shader is named in words, and has no parts that a user would know.
            Addressing::Pointer(_) if self.naming.is_some() && self.is_named_in_words(access) => {
                self.region(access.number)
            }
            Addressing::Pointer(path) => {
                let name = self.prefix(access, &path.0, registers, lane);
                let is_partly_named = path.0.is_empty() && access.offsets[lane] != 0;
                if is_partly_named {
                    format!("byte {} of `{name}`", access.offset(lane) as i64)
                } else {
                    format!("`{name}`")
                }
            }
            Addressing::Texel([]) => format!("a texel of `{}`", self.region(access.number)),
            Addressing::Texel(at) => self.texel(access.number, at, registers, lane),
        }
    }

    pub fn texel(&self, image: usize, at: &[(Reg, Reg)], registers: &Registers, lane: usize) -> String {
        let coordinates: Vec<_> =
            at.iter().map(|&(at, _)| sign_extend(Num::I32, registers[at][lane]).to_string()).collect();
        format!("texel ({}) of `{}`", coordinates.join(", "), self.region(image))
    }
}

/// The program's own name for some memory, as an aside, unless `name` has said it.
pub(super) fn labelled(backing: Backing<'_>, name: &str) -> String {
    let label = backing.range().and_then(|range| range.label.as_deref());
    match label {
        Some(label) if !name.contains(label) => format!(" (in `{label}`)"),
        _ => String::new(),
    }
}

pub(super) fn action(site: &Site) -> &'static str {
    match (site.atomic.is_some(), site.writes) {
        (false, false) => "read",
        (false, true) => "write",
        (true, false) => "atomic read",
        (true, true) => "atomic write",
    }
}
