//! The operations of a translation's target. Only `cross` makes them, so no engine meets one.

use std::borrow::Cow;

/// Something that the target language provides. Its maker answers for the operands' types.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Intrinsic {
    pub name: Cow<'static, str>,
    pub notation: Notation,
    pub effect: Effect,
}

/// How an [`Intrinsic`] stands in text, with operands `a` and `b` and a result of type `T`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Notation {
    /// `name(a, b)`
    #[default]
    Call,
    /// `name<T>(a, b)`
    GenericCall,
    /// `a name b`, where the name is `+` or `-`.
    Sum,
    /// `a.name(b)`
    Method,
    /// `a.name<T>(b)`; with no result, `T` is the type of the last operand.
    GenericMethod,
    /// `a.name`
    Field,
    /// `a[b]`
    Subscript,
    /// `a[b] = c`
    SubscriptStore,
    /// `a.xz = b`, where the operands after `b` are constants that name the components.
    SwizzleStore,
    /// `name`, or `name(a, b)` if it has operands. It is no value of the target, and is written in each place of use.
    Word,
    /// `T(a, b)`
    Conversion,
    /// A vector with `a` in each component.
    Splat,
    /// `a`, which the target converts by itself.
    Implicit,
    /// `&a`, as a pointer of the result's type.
    Address,
}

/// What an [`Intrinsic`] does besides giving a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Effect {
    #[default]
    None,
    /// Its result depends on which invocations run it together.
    Convergent,
    /// It reads what its pointers and handles name.
    Reads,
    /// It may write what its pointers and handles name.
    Writes,
    /// The same, and it keeps its order with every access to shared memory.
    Synchronizes,
    /// The same, and the whole workgroup waits at it.
    Waits,
}
