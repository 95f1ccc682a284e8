//! What a walk in program order knows about memory: whether a load gives what an earlier one did, or a store put there.
//!
//! Each variable has a *version*, which changes whenever something may write to it. Two accesses through one pointer at
//! the same version see the same value. Versions only ever grow, so a write in one arm of an `If` also counts for the
//! other arm and for what follows.

use rustc_hash::FxHashMap;
use spirkit_spirv::{BuiltIn, Decoration, ExecutionModel, StorageClass};

use crate::{Decorations, Function, Global, LayoutId, LayoutShape, Shader, Space, Value, ValueDef};

/// Who else may change some memory while the shader runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Sharing {
    /// No one, and nor does the shader.
    Constant,
    /// No one: it is the invocation's own.
    Own,
    /// Other invocations, through any variable. That shows only after a barrier, an atomic or a write of one's own.
    Shared,
    /// Anyone, at any time.
    Volatile,
}

pub(super) fn sharing_of_globals(shader: &Shader) -> Vec<Sharing> {
    use ExecutionModel as Model;
    let shares_outputs = shader.entries().any(|entry| {
        matches!(entry.stage, Model::TessellationControl | Model::MeshEXT | Model::MeshNV | Model::TaskNV)
    });
    let mut marked = FxHashMap::default();
    let mut sharing = |global: &Global| {
        let Some((space, layout)) = shader.pointee(global.ty) else { return Sharing::Shared };
        let changes = matches!(global.built_in, Some(BuiltIn::HelperInvocation | BuiltIn::RayTmaxKHR));
        if changes || is_marked(&global.decorations) || has_marked_member(shader, layout, &mut marked) {
            return Sharing::Volatile;
        }
        match space {
            Space::Input | Space::Uniform | Space::PushConstant | Space::Other(StorageClass::UniformConstant) => {
                Sharing::Constant
            }
            Space::Other(StorageClass::Uniform) if is_uniform_block(shader, layout) => Sharing::Constant,
            Space::Private => Sharing::Own,
            Space::Output if !shares_outputs => Sharing::Own,
            _ => Sharing::Shared,
        }
    };
    shader.globals.iter().map(|(_, global)| sharing(global)).collect()
}

fn is_marked(decorations: &Decorations) -> bool {
    decorations.has(Decoration::Volatile) || decorations.has(Decoration::Coherent)
}

fn has_marked_member(shader: &Shader, layout: LayoutId, known: &mut FxHashMap<LayoutId, bool>) -> bool {
    if let Some(&answer) = known.get(&layout) {
        return answer;
    }
    let answer = match &shader.layouts[layout].shape {
        LayoutShape::Leaf => false,
        &LayoutShape::Repeated { element, .. } => has_marked_member(shader, element, known),
        LayoutShape::Struct { members, .. } => members
            .iter()
            .any(|member| is_marked(&member.decorations) || has_marked_member(shader, member.layout, known)),
    };
    known.insert(layout, answer);
    answer
}

/// In the `Uniform` class, a `BufferBlock` can be written and a `Block` cannot.
fn is_uniform_block(shader: &Shader, mut layout: LayoutId) -> bool {
    while let LayoutShape::Repeated { element, .. } = shader.layouts[layout].shape {
        layout = element;
    }
    shader.layouts[layout].is_block()
}

pub(super) struct Versions<'a> {
    sharing: &'a [Sharing],
    /// The last version that was given out.
    latest: u32,
    /// That of the last write that could have been to anything, and of the last to shared memory.
    everything: u32,
    shared: u32,
    own: FxHashMap<ValueDef, u32>,
}

impl<'a> Versions<'a> {
    pub fn new(sharing: &'a [Sharing]) -> Self {
        Self { sharing, latest: 0, everything: 0, shared: 0, own: FxHashMap::default() }
    }

    /// Who may change what a pointer points to, and its variable if that is known.
    pub fn classify(&self, shader: &Shader, function: &Function, pointer: Value) -> (Sharing, Option<ValueDef>) {
        match function.values[function.root(pointer)].def {
            def @ ValueDef::Local(_) => (Sharing::Own, Some(def)),
            def @ ValueDef::Global(global) => (self.sharing[global.index()], Some(def)),
            _ => match shader.pointee(function.values[pointer].ty) {
                Some((Space::Function | Space::Private, _)) => (Sharing::Own, None),
                _ => (Sharing::Volatile, None),
            },
        }
    }

    /// `None` if each access may see something else.
    pub fn of(&self, place: (Sharing, Option<ValueDef>)) -> Option<u32> {
        match place {
            (Sharing::Constant, _) => Some(0),
            (Sharing::Own, Some(variable)) => Some(self.own.get(&variable).map_or(0, |&own| own).max(self.everything)),
            (Sharing::Own, None) => Some(self.latest),
            (Sharing::Shared, _) => Some(self.shared.max(self.everything)),
            (Sharing::Volatile, _) => None,
        }
    }

    pub fn write(&mut self, place: (Sharing, Option<ValueDef>)) {
        self.latest += 1;
        match place {
            (Sharing::Own, Some(variable)) => drop(self.own.insert(variable, self.latest)),
            (_, Some(_)) => self.shared = self.latest,
            (_, None) => self.everything = self.latest,
        }
    }

    pub fn write_anything(&mut self) {
        self.write((Sharing::Volatile, None));
    }
}
