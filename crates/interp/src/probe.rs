//! What a program carries for its observers alone.

use std::ops::Range;

use spirkit_ir::scalar::{float_value, sign_extend};
use spirkit_ir::{LayoutId, LayoutShape, Origin, Scalar, ScalarKind, Shader, Type};

use crate::machine::Registers;
use crate::program::Reg;
use crate::source_map::StatementId;
use crate::{Clamps, Kind, Levels};

/// Which probes a program is to carry.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Probing {
    /// In a check: what it looks for.
    pub levels: Option<Levels>,
    pub clamps: Clamps,
    /// Whether results that only some devices define count as undefined.
    pub portability: bool,
    /// See [`Schedule::is_contrary`](crate::Schedule::is_contrary).
    pub is_contrary: bool,
    pub trace: bool,
    /// For the stepper.
    pub statements: bool,
}

impl Probing {
    pub fn is_check(&self) -> bool {
        self.levels.is_some()
    }

    pub fn looks_for(&self, kind: Kind) -> bool {
        self.levels.is_some_and(|levels| levels.is_on(kind))
    }
}

#[derive(Debug)]
pub(crate) struct Probe {
    pub origin: Origin,
    pub test: Test,
}

#[derive(Debug)]
pub(crate) enum Test {
    /// Where the condition holds, `value` is undefined, and `detail` is the operand to blame.
    Undefine {
        condition: Reg,
        value: Reg,
        detail: Reg,
        source: SourceId,
    },
    /// Where the condition holds, there is a fault.
    Forbid {
        condition: Reg,
        kind: Kind,
        message: Text,
        help: &'static str,
    },
    /// The value is about to choose memory.
    Addresses(Reg),
    Trace(Text),
    Statement(StatementId),
    /// These bytes of a private variable were set, by no access but in their registers.
    Wrote {
        variable: usize,
        range: Range<u64>,
    },
}

impl Probe {
    pub fn visit(&mut self, visit: &mut dyn FnMut(&mut Reg)) {
        match &mut self.test {
            Test::Undefine { condition, value, detail, .. } => [condition, value, detail].into_iter().for_each(visit),
            Test::Forbid { condition, message, .. } => {
                visit(condition);
                message.visit(visit);
            }
            Test::Addresses(value) => visit(value),
            Test::Trace(text) => text.visit(visit),
            Test::Statement(_) | Test::Wrote { .. } => {}
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct SourceId(pub u32);

impl SourceId {
    pub const UNDEFINED_CONSTANT: Self = Self(0);
    pub const OUT_OF_BOUNDS: Self = Self(1);
}

/// Where an undefined value comes from.
#[derive(Debug)]
pub(crate) enum UndefinedSource {
    UndefinedConstant,
    /// A read that has been reported as out of bounds.
    OutOfBounds,
    Unset {
        name: String,
        layout: LayoutId,
        origin: Origin,
        workgroup_variable: Option<usize>,
    },
    /// `what` has `{}` where the operand to blame goes.
    Result {
        what: String,
        operand: Scalar,
        origin: Origin,
        help: &'static str,
    },
}

impl UndefinedSource {
    /// The kind of finding that a use of its value is.
    pub fn kind(&self) -> Kind {
        match self {
            UndefinedSource::UndefinedConstant | UndefinedSource::Unset { .. } => Kind::Uninitialized,
            UndefinedSource::Result { .. } => Kind::UndefinedResult,
            UndefinedSource::OutOfBounds => Kind::OutOfBounds,
        }
    }
}

/// Words with a lane's values among them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Text(pub Vec<Piece>);

#[derive(Clone, Debug)]
pub(crate) enum Piece {
    Words(String),
    Value(Reg, Scalar),
}

impl Text {
    pub fn words(mut self, words: impl Into<String>) -> Self {
        self.0.push(Piece::Words(words.into()));
        self
    }

    pub fn value(mut self, value: Reg, ty: Scalar) -> Self {
        self.0.push(Piece::Value(value, ty));
        self
    }

    pub fn then(mut self, rest: Text) -> Self {
        self.0.extend(rest.0);
        self
    }

    fn visit(&mut self, visit: &mut dyn FnMut(&mut Reg)) {
        for piece in &mut self.0 {
            if let Piece::Value(value, _) = piece {
                visit(value);
            }
        }
    }

    pub fn render(&self, registers: &Registers, lane: usize) -> String {
        let render = |piece: &Piece| match piece {
            Piece::Words(words) => words.clone(),
            Piece::Value(value, ty) => show(*ty, registers[*value][lane]),
        };
        self.0.iter().map(render).collect()
    }
}

pub(crate) fn show(ty: Scalar, bits: u64) -> String {
    match ty.kind {
        ScalarKind::Bool => (bits != 0).to_string(),
        ScalarKind::Signed => sign_extend(ty.num(), bits).to_string(),
        ScalarKind::Unsigned => bits.to_string(),
        ScalarKind::Float if ty.bits == 64 => format!("{:?}", f64::from_bits(bits)),
        ScalarKind::Float => format!("{:?}", float_value(ty.num(), bits) as f32),
    }
}

/// The way from a variable to a part of it. It is empty where a pointer's history is lost.
#[derive(Clone, Debug, Default)]
pub(crate) struct Path(pub Vec<Selector>);

#[derive(Clone, Debug)]
pub(crate) enum Selector {
    Member(String),
    /// `count` is `None` where only the end of the memory limits the index.
    Index {
        index: Reg,
        ty: Scalar,
        count: Option<u32>,
        stride: u32,
    },
    /// Pointer arithmetic, which may go either way.
    Moved {
        index: Reg,
        ty: Scalar,
    },
}

impl Path {
    pub fn visit(&mut self, visit: &mut dyn FnMut(&mut Reg)) {
        for selector in &mut self.0 {
            if let Selector::Index { index, .. } | Selector::Moved { index, .. } = selector {
                visit(index);
            }
        }
    }
}

/// As a shader would write it. The members of a block without a name stand alone.
pub(crate) fn path_text(root: &str, selectors: &[Selector]) -> Text {
    selectors.iter().enumerate().fold(Text::default().words(root), |text, (at, selector)| match selector {
        Selector::Member(name) if at == 0 && root.is_empty() => text.words(name),
        Selector::Member(name) => text.words(format!(".{name}")),
        Selector::Index { index, ty, .. } => text.words("[").value(*index, *ty).words("]"),
        Selector::Moved { index, ty } => text.words("[+").value(*index, *ty).words("]"),
    })
}

/// The name of a struct's member, or its position if it has none. A compiler's wrapper around one value adds no name.
pub(crate) fn member_name(ty: &Type, member: usize) -> Option<String> {
    let Type::Struct { members, .. } = ty else { return None };
    let name = members.get(member)?.name.clone().filter(|name| !name.is_empty());
    if name.is_none() && members.len() > 1 { Some(member.to_string()) } else { name }
}

/// The name of the scalar at a byte offset in a variable.
pub(crate) fn element_name(shader: &Shader, root: &str, mut layout: LayoutId, mut offset: u64) -> String {
    let mut name = root.to_owned();
    loop {
        match &shader.layouts[layout].shape {
            LayoutShape::Leaf => return name,
            LayoutShape::Repeated { element, stride, .. } => {
                let stride = u64::from(*stride).max(1);
                name += &format!("[{}]", offset / stride);
                (layout, offset) = (*element, offset % stride);
            }
            LayoutShape::Struct { members, .. } => {
                let before = members.iter().enumerate().filter(|(_, member)| u64::from(member.offset) <= offset);
                let Some((at, member)) = before.max_by_key(|(_, member)| member.offset) else { return name };
                let dot = if name.is_empty() { "" } else { "." };
                if let Some(member) = member_name(&shader.types[shader.layouts[layout].ty], at) {
                    name += &format!("{dot}{member}");
                }
                (layout, offset) = (member.layout, offset - u64::from(member.offset));
            }
        }
    }
}
