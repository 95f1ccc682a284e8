//! A type as rules ask about it, and as messages spell it.

use std::fmt;
use std::ops::Deref;

use spirkit_spirv::{Id, Inst, Module, Op, StorageClass};

use super::Pattern;
use super::types::{Facts, Holds, Scalar, Types};

/// A type, or what stands in for an id that is none. Two are equal if they have the same id.
#[derive(Clone, Copy)]
pub struct Ty<'a> {
    types: &'a Types,
    module: &'a Module,
    facts: &'a Facts,
}

impl Deref for Ty<'_> {
    type Target = Facts;

    #[inline]
    fn deref(&self) -> &Facts {
        self.facts
    }
}

impl PartialEq for Ty<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl<'a> Ty<'a> {
    #[inline]
    pub(super) fn new(types: &'a Types, module: &'a Module, id: Id) -> Self {
        Self { types, module, facts: types.facts(id) }
    }

    #[inline]
    fn other(self, id: Id) -> Self {
        Self::new(self.types, self.module, id)
    }

    #[inline]
    pub fn exists(self) -> bool {
        self.op != Op::Nop
    }

    #[inline]
    pub fn is(self, pattern: Pattern) -> bool {
        pattern.matches(self)
    }

    #[inline]
    pub fn holds(self, what: Holds) -> bool {
        self.contents.meets(what)
    }

    #[inline]
    pub fn is_pointer(self) -> bool {
        self.storage.is_some()
    }

    #[inline]
    pub fn is_logical_pointer(self) -> bool {
        self.storage.is_some_and(|class| class != StorageClass::PhysicalStorageBuffer)
    }

    #[inline]
    pub fn is_vector(self) -> bool {
        matches!(self.op, Op::TypeVector | Op::TypeVectorIdEXT)
    }

    #[inline]
    pub fn is_array(self) -> bool {
        matches!(self.op, Op::TypeArray | Op::TypeRuntimeArray)
    }

    #[inline]
    pub fn is_struct(self) -> bool {
        self.op == Op::TypeStruct
    }

    #[inline]
    pub fn is_cooperative_matrix(self) -> bool {
        matches!(self.op, Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV)
    }

    /// Whether it is what a descriptor heap holds.
    pub fn is_descriptor(self) -> bool {
        self.holds(Holds::DESCRIPTOR) && !self.is_array() && !self.is_struct()
    }

    /// Whether the two may have as many components, which specialisation can leave open.
    #[inline]
    pub fn counts_as(self, other: Self) -> bool {
        self.count == other.count || (self.is_vector() && other.is_vector() && (self.count == 0 || other.count == 0))
    }

    /// The instruction that declares it.
    pub fn def(self) -> Option<Inst<'a>> {
        self.module.def(self.id)
    }

    /// Operand `n` of its declaration.
    pub fn operand(self, n: usize) -> Id {
        self.def().map_or(Id(0), |def| def.id(n))
    }

    /// The component, column or element of a composite; the image of a sampled image.
    #[inline]
    pub fn element(self) -> Self {
        self.other(if self.is_pointer() { Id(0) } else { self.inner })
    }

    #[inline]
    pub fn pointee(self) -> Self {
        self.other(if self.is_pointer() { self.inner } else { Id(0) })
    }

    /// The scalar type of a scalar, vector or matrix.
    #[inline]
    pub fn component(self) -> Self {
        match self.op {
            Op::TypeMatrix => self.element().element(),
            _ if self.is_vector() || self.is_cooperative_matrix() => self.element(),
            _ => self,
        }
    }

    /// The type with all arrays taken off.
    #[inline]
    pub fn innermost(self) -> Self {
        self.other(self.innermost)
    }

    /// The type with one array taken off, if it is one.
    pub fn unarrayed(self) -> Self {
        if self.is_array() { self.element() } else { self }
    }

    /// The type of a structure's member.
    #[inline]
    pub fn member(self, index: u32) -> Self {
        self.other(if self.is_struct() { self.operand(index as usize) } else { Id(0) })
    }

    pub fn members(self) -> impl Iterator<Item = Self> {
        (0..if self.is_struct() { self.count } else { 0 }).map(move |index| self.member(index))
    }

    fn write(self, f: &mut fmt::Formatter<'_>, depth: u32) -> fmt::Result {
        let count = || if self.count == 0 { "?".to_string() } else { self.count.to_string() };
        let (open, close) = match self.op {
            _ if depth > 4 => return f.write_str(".."),
            Op::Nop => return f.write_str("no type"),
            Op::TypeVoid => return f.write_str("void"),
            Op::TypeBool => return f.write_str("bool"),
            Op::TypeInt => return write!(f, "{}{}", if self.scalar == Scalar::Signed { 'i' } else { 'u' }, self.width),
            Op::TypeFloat => return write!(f, "{}f{}", if self.holds(Holds::BFLOAT16) { "b" } else { "" }, self.width),
            Op::TypeStruct => {
                let name = self.module.name(self.id).filter(|name| !name.is_empty());
                return match name {
                    Some(name) => write!(f, "struct {}", name.escape_debug()),
                    None => write!(f, "a struct of {} member{}", self.count, if self.count == 1 { "" } else { "s" }),
                };
            }
            Op::TypeVector | Op::TypeVectorIdEXT => (format!("vec{}<", count()), ">".into()),
            Op::TypeMatrix => {
                write!(f, "mat{}x{}<", self.count, self.element().count)?;
                self.component().write(f, depth + 1)?;
                return f.write_str(">");
            }
            Op::TypeArray => ("array<".into(), format!(", {}>", count())),
            Op::TypeRuntimeArray => ("array<".into(), ">".into()),
            Op::TypeCooperativeMatrixKHR | Op::TypeCooperativeMatrixNV => ("coopmat<".into(), ">".into()),
            Op::TypePointer => (format!("ptr<{}, ", self.storage.unwrap_or(StorageClass::Function)), ">".into()),
            op => return write!(f, "an {op}"),
        };
        f.write_str(&open)?;
        self.other(self.inner).write(f, depth + 1)?;
        f.write_str(&close)
    }
}

/// A short spelling, such as `ptr<Function, vec3<f32>>`.
impl fmt::Display for Ty<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, 0)
    }
}
