//! What a target can do with memory, and how a variable may be accessed.

use spirkit_ir::{Decorations, Editor, LayoutId, LayoutShape, ScalarKind, Shader, Space, Type, Value};
use spirkit_spirv::{BuiltIn, Decoration};

use super::rules::Rules;

#[derive(Clone, Copy)]
pub struct MemoryModel {
    /// The rules that it has for a space, the most usual first.
    pub rules: fn(Space) -> &'static [Rules],
    /// The kind of a built-in's integers, or `None` for a built-in that it lacks.
    pub built_in: fn(BuiltIn) -> Option<ScalarKind>,
    pub aliasing: Aliasing,
    pub atomics: AtomicMemory,
    /// How it reaches a buffer to which it can give no type.
    pub untyped: fn(Space) -> Untyped,
    pub buffers: Buffers,
    /// Whether a member of a block may state its offset.
    pub has_offsets: bool,
    pub has_push_constants: bool,
    pub has_workgroup_matrices: bool,
    /// Whether memory can be marked as seen by other workgroups.
    pub has_coherence: bool,
    /// Given a pointer to a runtime array: its length, as an unsigned word.
    pub array_length: fn(&mut Editor, Value) -> Value,
    /// Whether that gives instead the size in bytes of the buffer that it is given.
    pub measures_buffers: bool,
}

/// What becomes of the buffers on one binding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aliasing {
    /// Each is declared on its own.
    Separate,
    /// They are casts of one pointer, which must allow what any of them does.
    Casts,
    /// They are one variable.
    Merged,
}

/// What a buffer, and what lies behind an address, may be declared as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Buffers {
    /// A list of members that is no type of a value.
    Blocks,
    Structs,
    Any,
}

impl Buffers {
    pub fn can_hold(self, ty: &Type) -> bool {
        self == Buffers::Any || self == Buffers::Structs && matches!(ty, Type::Struct { .. })
    }
}

/// What atomics ask of their memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AtomicMemory {
    /// Nothing, and a load does not write.
    Any,
    /// It must be writable.
    Writable,
    /// It must hold integers, too.
    Integers,
    /// It must hold [`Type::Atomic`](spirkit_ir::Type::Atomic).
    Typed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Untyped {
    /// As an array of words, or in a uniform buffer of vectors of four.
    Words,
    /// At byte offsets, up to four words at a time.
    WordsAtOffsets,
    /// At byte offsets, as any scalar.
    Scalars,
    /// The same, or as a vector of up to four words. Atomics take only words.
    Vectors,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Access {
    pub reads: bool,
    pub writes: bool,
    pub coherent: bool,
    pub volatile: bool,
    pub restrict: bool,
}

impl Access {
    /// What decorations allow and ask for.
    pub fn of(decorations: &Decorations) -> Self {
        Self {
            reads: !decorations.has(Decoration::NonReadable),
            writes: !decorations.has(Decoration::NonWritable),
            coherent: decorations.has(Decoration::Coherent),
            volatile: decorations.has(Decoration::Volatile),
            restrict: decorations.has(Decoration::Restrict),
        }
    }

    /// The same for a block's members together.
    pub fn of_members(shader: &Shader, layout: LayoutId) -> Self {
        let members = match &shader.layouts[layout].shape {
            LayoutShape::Struct { members, .. } => &members[..],
            _ => &[],
        };
        let each = members.iter().map(|member| Self::of(&member.decorations));
        let all = each.reduce(|all, one| Self { restrict: all.restrict && one.restrict, ..all.or(one) });
        all.unwrap_or(Self::of(&Decorations::default()))
    }

    /// Whatever either allows or asks for.
    pub fn or(self, other: Self) -> Self {
        Self {
            reads: self.reads || other.reads,
            writes: self.writes || other.writes,
            coherent: self.coherent || other.coherent,
            volatile: self.volatile || other.volatile,
            restrict: self.restrict || other.restrict,
        }
    }

    /// Makes decorations say this.
    pub fn decorate(self, decorations: &mut Decorations) {
        let rows = [
            (Decoration::NonReadable, !self.reads),
            (Decoration::NonWritable, !self.writes),
            (Decoration::Coherent, self.coherent),
            (Decoration::Volatile, self.volatile),
            (Decoration::Restrict, self.restrict),
        ];
        for (decoration, applies) in rows {
            decorations.0.retain(|(found, _)| *found != decoration);
            if applies {
                decorations.push(decoration, &[]);
            }
        }
    }
}
