//! Pointers as a root and the steps from it.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;
use spirkit_ir::{
    CooperativeOp, Edit, Editor, Function, GlobalId, Inst, LayoutId, LayoutShape, Op, Pure, Scalar, Space, TypeId,
    Value, ValueDef,
};

use crate::refusal::{Result, refuse};

pub struct Path {
    /// A variable, a parameter, a descriptor or an address.
    pub root: Value,
    steps: SmallVec<[Step; 4]>,
}

#[derive(Clone, Copy)]
enum Step {
    Index(Value),
    /// To a pointer of this type.
    Offset {
        index: Value,
        stride: u32,
        ty: TypeId,
    },
}

/// A distance in bytes: a constant, and indices with their strides.
#[derive(Clone, Default)]
pub struct Distance {
    constant: i64,
    terms: Vec<(Value, u32)>,
}

/// The pointer that an instruction reads or writes through.
fn accessed_pointer(inst: &Inst) -> Option<Value> {
    match inst.op {
        Op::Load(_) | Op::Store(_) | Op::Atomic { .. } | Op::ArrayLength => Some(inst.args[0]),
        Op::Cooperative(CooperativeOp::Load { .. } | CooperativeOp::Store { .. }) => Some(inst.args[0]),
        _ => None,
    }
}

/// Whether it reads or writes anything but all of a local variable, which is the commonest access by far.
pub fn accesses_memory(function: &Function, inst: &Inst) -> bool {
    accessed_pointer(inst).is_some_and(|pointer| function.as_local(pointer).is_none())
}

impl Path {
    pub fn of(function: &Function, mut pointer: Value) -> Self {
        let mut steps = SmallVec::new();
        while let Some(inst) = function.source(pointer) {
            match inst.op {
                Op::Access => steps.extend(inst.args[1..].iter().rev().map(|&index| Step::Index(index))),
                Op::Offset { stride } => {
                    steps.push(Step::Offset { index: inst.args[1], stride, ty: function.values[pointer].ty })
                }
                _ => break,
            }
            pointer = inst.args[0];
        }
        steps.reverse();
        Self { root: pointer, steps }
    }

    pub fn global(&self, function: &Function) -> Option<GlobalId> {
        let descriptor = function.source(self.root).filter(|inst| matches!(inst.op, Op::Descriptor { .. }));
        function.as_global(descriptor.map_or(self.root, |inst| inst.args[0]))
    }

    pub fn has_offsets(&self) -> bool {
        self.steps.iter().any(|step| matches!(step, Step::Offset { .. }))
    }

    pub fn indices(&self) -> impl Iterator<Item = Value> {
        self.steps.iter().filter_map(|step| match step {
            Step::Index(index) => Some(*index),
            Step::Offset { .. } => None,
        })
    }

    /// How far it is from its root, and its layout.
    pub fn distance(&self, editor: &Editor) -> (Distance, LayoutId) {
        self.distance_within(editor, layout_behind(editor, editor.ty(self.root)))
    }

    /// The same, given the root's layout.
    pub fn distance_within(&self, editor: &Editor, mut layout: LayoutId) -> (Distance, LayoutId) {
        let mut distance = Distance::default();
        for &step in &self.steps {
            layout = match step {
                Step::Index(index) => distance.step(editor, layout, index),
                Step::Offset { index, stride, ty } => {
                    distance.add(editor, index, stride);
                    layout_behind(editor, ty)
                }
            };
        }
        (distance, layout)
    }
}

fn layout_behind(editor: &Editor, pointer: TypeId) -> LayoutId {
    editor.shader.pointee(pointer).map_or(LayoutId::from_index(0), |(_, layout)| layout)
}

impl Distance {
    /// Moves to a part, and gives its layout.
    pub fn step(&mut self, editor: &Editor, layout: LayoutId, index: Value) -> LayoutId {
        let (part, bytes) = editor.shader.part_layout(layout, editor.bits(index));
        match editor.shader.layouts[layout].shape {
            LayoutShape::Struct { .. } => self.constant = self.constant.wrapping_add(bytes.into()),
            _ => self.add(editor, index, bytes),
        }
        part
    }

    fn add(&mut self, editor: &Editor, index: Value, stride: u32) {
        let unused = 64 - editor.scalar(index).bits;
        match editor.bits(index).map(|bits| (bits << unused) as i64 >> unused) {
            Some(index) => self.constant = self.constant.wrapping_add(index.wrapping_mul(stride.into())),
            None if stride != 0 => self.terms.push((index, stride)),
            None => {}
        }
    }

    pub fn plus(&self, bytes: i64) -> Self {
        Self { constant: self.constant.wrapping_add(bytes), terms: self.terms.clone() }
    }

    /// The remainder by `unit`, if no index changes it.
    pub fn remainder(&self, unit: u32) -> Option<u32> {
        if self.terms.iter().any(|(_, stride)| stride % unit != 0) {
            return None;
        }
        Some(self.constant.rem_euclid(unit.into()) as u32)
    }

    /// How many whole units it is.
    pub fn count(&self, editor: &mut Editor, unit: u32) -> Value {
        if self.remainder(unit).is_none() {
            let bytes = self.count(editor, 1);
            return editor.apply_to(Pure::UDiv, bytes, unit.into());
        }
        self.added_to(editor, None, unit, Scalar::U32)
    }

    pub fn added_to(&self, editor: &mut Editor, mut sum: Option<Value>, unit: u32, scalar: Scalar) -> Value {
        for &(index, stride) in &self.terms {
            let index = editor.resize(index, scalar, true);
            let term = if stride == unit { index } else { editor.apply_to(Pure::IMul, index, (stride / unit).into()) };
            sum = Some(sum.map_or(term, |sum| editor.apply(Pure::IAdd, &[sum, term])));
        }
        let (constant, ty) = (self.constant.div_euclid(unit.into()), editor.shader.numeric(scalar, 1));
        match sum {
            Some(sum) if constant == 0 => sum,
            Some(sum) => {
                editor.apply_to(if constant < 0 { Pure::ISub } else { Pure::IAdd }, sum, constant.unsigned_abs())
            }
            None => editor.splat(ty, constant as u64),
        }
    }
}

/// Turns into integer arithmetic the device addresses that are kept rather than used at once, and turns an `Offset`
/// along an array into an index.
pub fn simplify(editor: &mut Editor) -> Result {
    let function = &*editor.function;
    let is_arithmetic = |editor: &Editor, inst: &Inst| match inst.op {
        Op::Access => editor.space(inst.args[0]) == Some(Space::Physical),
        _ => matches!(inst.op, Op::Offset { .. } | Op::PointerToInt),
    };
    if !function.may_have(|inst| is_arithmetic(editor, inst)) {
        return Ok(());
    }
    let mut kept = FxHashSet::<Value>::default();
    for block in function.live_blocks() {
        kept.extend(function.blocks[block].terminator.values());
        for inst in function.blocks[block].insts.iter().map(|&inst| &function.insts[inst]) {
            let goes_through = accessed_pointer(inst).is_some()
                || matches!(inst.op, Op::Access | Op::Offset { .. } | Op::PointerToInt);
            kept.extend(inst.args.iter().skip(goes_through.into()));
        }
    }
    editor.try_rewrite_where(is_arithmetic, |editor, _, inst| {
        let is_physical =
            |value| editor.shader.pointee_type(editor.ty(value)).is_some_and(|(space, _)| space == Space::Physical);
        Ok(match inst.op {
            Op::PointerToInt
                if !is_physical(inst.args[0]) || !Path::of(editor.function, inst.args[0]).steps.is_empty() =>
            {
                let address = address(editor, inst.args[0])?;
                Edit::Replace(editor.bitcast(address, editor.ty(inst.results[0])))
            }
            Op::Access | Op::Offset { .. } if is_physical(inst.args[0]) => {
                if inst.op == Op::Access && !kept.contains(&inst.results[0]) {
                    return Ok(Edit::Keep);
                }
                let address = address(editor, inst.results[0])?;
                Edit::Replace(editor.emit(Op::IntToPointer, editor.ty(inst.results[0]), &[address]))
            }
            Op::Offset { stride } => offset_as_index(editor, inst, stride).map_or(Edit::Keep, Edit::Replace),
            _ => Edit::Keep,
        })
    })
}

/// For other than a device address, a number that differs from others as the pointers do.
fn address(editor: &mut Editor, pointer: Value) -> Result<Value> {
    let (path, ty) = (Path::of(editor.function, pointer), editor.shader.numeric(Scalar::U64, 1));
    let base = match (editor.shader.is_reference(editor.ty(path.root)), editor.function.values[path.root].def) {
        (false, _) => integer_address(editor, path.root),
        (_, ValueDef::Global(global)) => {
            let (globals, binding) = (&editor.shader.globals, editor.shader.globals[global].binding);
            let first = globals.iter().position(|(_, other)| binding.is_some() && other.binding == binding);
            editor.splat(ty, (first.unwrap_or(global.index()) as u64 + 1) << 40)
        }
        (_, ValueDef::Constant(_)) => editor.splat(ty, 0),
        _ => return refuse("a comparison of these pointers", editor.origin),
    };
    let (distance, _) = path.distance(editor);
    Ok(distance.added_to(editor, Some(base), 1, Scalar::U64))
}

pub fn integer_address(editor: &mut Editor, pointer: Value) -> Value {
    let ty = editor.shader.numeric(Scalar::U64, 1);
    match editor.function.source(pointer).filter(|inst| inst.op == Op::IntToPointer) {
        Some(inst) => editor.bitcast(inst.args[0], ty),
        None => editor.emit(Op::PointerToInt, ty, &[pointer]),
    }
}

fn offset_as_index(editor: &mut Editor, inst: &Inst, stride: u32) -> Option<Value> {
    let (base, index, ty) = (inst.args[0], inst.args[1], editor.ty(inst.results[0]));
    if editor.ty(base) != ty {
        return None;
    }
    if stride == 0 || editor.is_zero(index) {
        return Some(base);
    }
    let mut path = Path::of(editor.function, base);
    let (Some(Step::Index(last)), false) = (path.steps.pop(), path.has_offsets()) else { return None };
    let array = &editor.shader.layouts[path.distance(editor).1];
    if !matches!(array.shape, LayoutShape::Repeated { stride: own, .. } if own == stride || !array.explicit) {
        return None;
    }
    let index = editor.resize(index, editor.scalar(last), true);
    let sum = if editor.is_zero(last) { index } else { editor.apply(Pure::IAdd, &[last, index]) };
    let args: Vec<_> = [path.root].into_iter().chain(path.indices()).chain([sum]).collect();
    Some(editor.emit(Op::Access, ty, &args))
}
