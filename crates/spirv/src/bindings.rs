//! The descriptors that a module declares.

use std::collections::BTreeSet;
use std::fmt;

use crate::limits::MAX_TYPE_DEPTH;
use crate::{Decoration, Id, Inst, InstIndex, Module, Op, StorageClass};

/// Where a descriptor is bound. `Display` gives `SET.BINDING`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
}

impl Binding {
    /// That of a variable. Modules made for OpenGL have no sets, and so use set 0.
    pub fn of(module: &Module, variable: Id) -> Option<Self> {
        let number = |decoration| module.decoration(variable, decoration).map(|it| it.literal());
        Some(Self { set: number(Decoration::DescriptorSet).unwrap_or(0), binding: number(Decoration::Binding)? })
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.set, self.binding)
    }
}

/// A variable that has a binding.
#[derive(Clone, Copy, Debug)]
pub struct BoundVariable<'m> {
    pub variable: Inst<'m>,
    pub binding: Binding,
    pub class: StorageClass,
}

impl<'m> BoundVariable<'m> {
    /// The type of one descriptor: what the variable holds, less any arrays.
    pub fn element(self) -> Option<Inst<'m>> {
        let module = self.variable.module();
        let mut nested = std::iter::successors(module.def(self.variable.held_type()?), |ty| module.def(ty.id(0)));
        nested.by_ref().take(MAX_TYPE_DEPTH).find(|ty| !matches!(ty.op(), Op::TypeArray | Op::TypeRuntimeArray))
    }

    /// The `OpTypeImage` of an image, or of an image with its sampler.
    pub fn image(self) -> Option<Inst<'m>> {
        let mut ty = self.element()?;
        if ty.op() == Op::TypeSampledImage {
            ty = ty.module().def(ty.id(0))?;
        }
        (ty.op() == Op::TypeImage).then_some(ty)
    }
}

/// Every variable that has a binding, used or not, in the module's order. Several may share one.
pub fn descriptors(module: &Module) -> impl Iterator<Item = BoundVariable<'_>> {
    let variables = module.globals().filter(|inst| matches!(inst.op(), Op::Variable | Op::UntypedVariableKHR));
    variables.filter_map(|variable| {
        Some(BoundVariable { variable, binding: Binding::of(module, variable.result()?)?, class: variable.value(0) })
    })
}

impl Module {
    /// The variables at module scope that a function statically uses: those that it mentions, or one that it calls.
    pub fn used_variables(&self, function: Id) -> BTreeSet<Id> {
        let (mut variables, mut functions, mut pending) = (BTreeSet::new(), BTreeSet::new(), vec![function]);
        while let Some(id) = pending.pop() {
            let Some(def) = self.def(id) else { continue };
            match def.op() {
                Op::Function if functions.insert(id) => {
                    let body = (def.index().0..).map_while(|index| self.get(InstIndex(index)));
                    for inst in body.take_while(|it| it.op() != Op::FunctionEnd) {
                        pending.extend(inst.ids_from(0));
                    }
                }
                Op::Variable | Op::UntypedVariableKHR if def.value::<StorageClass>(0) != StorageClass::Function => {
                    variables.insert(id);
                }
                _ => {}
            }
        }
        variables
    }
}

impl Inst<'_> {
    /// For a variable: the type of what it holds.
    pub fn held_type(self) -> Option<Id> {
        match self.op() {
            Op::Variable => Some(self.module().def(self.result_type()?)?.id(1)),
            Op::UntypedVariableKHR => self.operand(1)?.id(),
            _ => None,
        }
    }
}
