//! Guesses what the numbers in a shader's blocks are for, from their names and from where their values flow.
//!
//! The guesses only shape generated inputs, so one rough pass will do: callers before callees, and a local holds all
//! that was ever stored in it.

use std::collections::BTreeMap;

use spirkit_data::ScalarExt;
use spirkit_ir::scalar::float_value;
use spirkit_ir::{Function, Inst, LayoutId, LayoutShape, Op, Pure, Shader, Space, Type, Value, ValueDef};
use spirkit_spirv::BuiltIn;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// How many elements there are; in a vector, along each axis.
    Count,
    /// How many there are along one axis.
    Axis(usize),
    /// Where they start.
    Start,
    /// An index into this many things.
    Index(u32),
    /// None of those, but the shader compares it with constants.
    Tested(Thresholds),
}

/// The bits of a few values, at which comparisons turn.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Thresholds {
    values: [u64; Self::MOST],
    count: usize,
}

impl Thresholds {
    pub const MOST: usize = 6;

    fn add(&mut self, bits: u64) {
        if self.count < Self::MOST && !self.values[..self.count].contains(&bits) {
            self.values[self.count] = bits;
            self.count += 1;
        }
    }

    /// They repeat.
    pub fn nth(&self, number: usize) -> u64 {
        self.values[number % self.count.max(1)]
    }
}

const WORDS: [(Role, &[&str]); 5] = [
    (Role::Start, &["offset", "offsets", "off", "base", "start", "first", "begin"]),
    (Role::Axis(0), &["width", "w", "cols", "columns", "nx", "pitch"]),
    (Role::Axis(1), &["height", "h", "rows", "ny"]),
    (Role::Axis(2), &["depth", "nz"]),
    (Role::Count, &["count", "size", "len", "length", "n", "num", "total", "elements", "dims", "extent", "resolution"]),
];

/// Counts of these are loop bounds, which must stay small.
const REPEATS: [&str; 9] = ["iter", "step", "pass", "round", "loop", "sample", "bounce", "light", "kernel"];

impl Role {
    pub fn from_name(name: &str) -> Option<Self> {
        let mut spaced = String::new();
        for (before, letter) in [' '].into_iter().chain(name.chars()).zip(name.chars()) {
            if before.is_lowercase() && letter.is_uppercase() {
                spaced.push(' ');
            }
            spaced.push(if letter.is_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
        }
        let says = |words: &[&str]| spaced.split(' ').any(|word| words.contains(&word));
        let role = WORDS.iter().find(|(_, words)| says(words))?.0;
        (!REPEATS.iter().any(|word| spaced.contains(word))).then_some(role)
    }
}

/// A struct's layout, and the index of one of its members.
pub(super) type Member = (LayoutId, usize);

#[derive(Clone, Debug, Default)]
pub(super) struct Roles {
    /// Members that an invocation's position is compared with, or that index an array of fixed length.
    pub bounds: BTreeMap<Member, Role>,
    /// Members that are compared with constants.
    pub thresholds: BTreeMap<Member, Thresholds>,
    /// Members that are cast to pointers, with the pointee.
    pub addresses: BTreeMap<Member, LayoutId>,
}

/// What a value, or what a pointer points at, was computed from.
#[derive(Clone, Copy, Default)]
struct Sources {
    member: Option<Member>,
    /// The member whose value it has, unchanged.
    copy_of: Option<Member>,
    /// The first member of eight bytes.
    wide_member: Option<Member>,
    /// A bit for each axis of the invocation's or the workgroup's id.
    axes: u8,
}

impl Sources {
    const ALL_AXES: u8 = 0b111;

    fn or(self, other: Self) -> Self {
        Self {
            member: self.member.or(other.member),
            copy_of: self.copy_of.or(other.copy_of),
            wide_member: self.wide_member.or(other.wide_member),
            axes: self.axes | other.axes,
        }
    }

    fn component(self, index: Option<u64>) -> Self {
        let axis = index.filter(|&index| index < 3 && self.axes == Self::ALL_AXES);
        Self { axes: axis.map_or(self.axes, |axis| 1 << axis), ..self }
    }
}

struct Flow<'a> {
    shader: &'a Shader,
    function: &'a Function,
    values: Vec<Sources>,
    locals: Vec<Sources>,
}

impl Roles {
    pub fn of(shader: &Shader) -> Self {
        let mut roles = Self::default();
        let mut arguments = vec![Vec::new(); shader.functions.len()];
        for (id, function) in shader.functions.iter().rev() {
            let blank = |count| vec![Sources::default(); count];
            let mut flow =
                Flow { shader, function, values: blank(function.values.len()), locals: blank(function.locals.len()) };
            flow.assign(&function.blocks[function.body].params, &arguments[id.index()]);
            for inst in function.live_insts().map(|inst| &function.insts[inst]) {
                let args: Vec<Sources> = inst.args.iter().map(|&arg| flow.sources(arg)).collect();
                roles.note(&flow, inst, &args);
                if let Some(member) = args.iter().find_map(|arg| arg.copy_of) {
                    for bits in flow.thresholds(inst) {
                        roles.thresholds.entry(member).or_default().add(bits);
                    }
                }
                match inst.op {
                    Op::Call(callee) => arguments[callee.index()].clone_from(&args),
                    Op::Loop { body, .. } => flow.assign(&function.blocks[body].params, &args),
                    _ => {}
                }
                flow.step(inst, &args);
            }
        }
        roles
    }

    fn note(&mut self, flow: &Flow<'_>, inst: &Inst, args: &[Sources]) {
        use Pure::*;
        match (&inst.op, args) {
            (Op::IntToPointer, &[Sources { wide_member: Some(member), .. }]) => {
                if let Some((_, pointee)) = flow.shader.pointee(flow.function.values[inst.results[0]].ty) {
                    self.addresses.entry(member).or_insert(pointee);
                }
            }
            (
                Op::Pure(
                    ULessThan | ULessThanEqual | UGreaterThan | UGreaterThanEqual | SLessThan | SLessThanEqual
                    | SGreaterThan | SGreaterThanEqual,
                ),
                &[left, right],
            ) => {
                let (position, bound) = if left.axes == 0 { (right, left) } else { (left, right) };
                if let (Some(member), 1.., 0) = (bound.member, position.axes, bound.axes) {
                    let axis = position.axes.is_power_of_two().then(|| position.axes.trailing_zeros() as usize);
                    self.bounds.entry(member).or_insert(axis.map_or(Role::Count, Role::Axis));
                }
            }
            (Op::Access | Op::Descriptor { .. } | Op::ExtractDynamic, [_, indices @ ..]) => {
                for (index, length) in indices.iter().zip(flow.lengths(inst)) {
                    if let (Some(member), Some(length @ 1..), 0) = (index.member, length, index.axes)
                        && let Role::Index(least) = self.bounds.entry(member).or_insert(Role::Index(length))
                    {
                        *least = length.min(*least);
                    }
                }
            }
            _ => {}
        }
    }
}

impl Flow<'_> {
    fn assign(&mut self, values: &[Value], sources: &[Sources]) {
        values.iter().zip(sources).for_each(|(value, &sources)| self.values[value.index()] = sources);
    }

    fn sources(&self, value: Value) -> Sources {
        match self.function.values[value].def {
            ValueDef::Local(local) => self.locals[local.index()],
            ValueDef::Global(global) => match self.shader.globals[global].built_in {
                Some(BuiltIn::GlobalInvocationId | BuiltIn::WorkgroupId) => {
                    Sources { axes: Sources::ALL_AXES, ..Sources::default() }
                }
                _ => Sources::default(),
            },
            _ => self.values[value.index()],
        }
    }

    fn constant(&self, value: &Value) -> Option<u64> {
        self.shader.constant_bits(self.function.as_constant(*value)?)
    }

    fn step(&mut self, inst: &Inst, args: &[Sources]) {
        let result = match &inst.op {
            Op::Access => match self.shader.pointee(self.function.values[inst.args[0]].ty) {
                Some((space, _)) if space.is_per_invocation() => {
                    args[0].component(inst.args.last().and_then(|it| self.constant(it)))
                }
                Some((space, layout)) if space != Space::Workgroup => {
                    self.member(layout, &inst.args[1..]).unwrap_or(args[0])
                }
                _ => Sources::default(),
            },
            Op::Extract(path) => args[0].component(path.last().map(|&index| index.into())),
            Op::Store(_) => {
                let access = self
                    .function
                    .producer(inst.args[0])
                    .map(|it| &self.function.insts[it])
                    .filter(|it| it.op == Op::Access);
                if let ValueDef::Local(local) = self.function.values[access.map_or(inst.args[0], |it| it.args[0])].def {
                    self.locals[local.index()] = self.locals[local.index()].or(args[1]);
                }
                return;
            }
            Op::Load(_) => args[0],
            Op::Pure(_) | Op::Construct | Op::Shuffle(_) | Op::Select | Op::Call(_) => {
                Sources { copy_of: None, ..args.iter().copied().fold(Sources::default(), Sources::or) }
            }
            _ => return,
        };
        self.assign(&inst.results, &[result]);
    }

    /// If an instruction tests a value against a constant: the constant, and for an order what lies on each side.
    fn thresholds(&self, inst: &Inst) -> Vec<u64> {
        use Pure::*;
        if let Op::Switch(cases) = &inst.op {
            return cases.iter().flat_map(|case| case.selectors.iter().copied()).collect();
        }
        let (&Op::Pure(op), Some(bits)) = (&inst.op, inst.args.iter().find_map(|arg| self.constant(arg))) else {
            return Vec::new();
        };
        let Some(scalar) = self.shader.types[self.function.values[inst.args[0]].ty].scalar() else { return Vec::new() };
        match op {
            IEqual | INotEqual | BitwiseAnd | FOrdEqual | FOrdNotEqual | FUnordEqual | FUnordNotEqual => vec![bits],
            // Below zero, an unsigned value has no other side.
            ULessThan | UGreaterThanEqual | UGreaterThan | ULessThanEqual => {
                vec![bits, bits.saturating_sub(1), bits.saturating_add(1).min(scalar.mask())]
            }
            SLessThan | SGreaterThanEqual | SGreaterThan | SLessThanEqual => {
                [0, -1, 1].map(|step| bits.wrapping_add_signed(step) & scalar.mask()).into()
            }
            FOrdLessThan | FOrdGreaterThanEqual | FOrdGreaterThan | FOrdLessThanEqual => {
                let at = float_value(scalar.num(), bits);
                [-1.0, 1.0].map(|side| scalar.round(at + side * at.abs().max(1.0) / 2.0)).into()
            }
            _ => Vec::new(),
        }
    }

    /// How many things each index of an instruction chooses from, where that is fixed.
    fn lengths(&self, inst: &Inst) -> Vec<Option<u32>> {
        let mut layout = match self.shader.types[self.function.values[inst.args[0]].ty] {
            Type::Pointer { layout, .. } => layout,
            Type::Descriptors { count, .. } => return vec![count],
            Type::Vector { size, .. } => return vec![Some(size.into())],
            _ => return Vec::new(),
        };
        let lengths = inst.args[1..].iter().map_while(|index| {
            let length;
            (layout, length) = match &self.shader.layouts[layout].shape {
                LayoutShape::Struct { members, .. } => (members.get(self.constant(index)? as usize)?.layout, None),
                LayoutShape::Repeated { element, count, .. } => (*element, *count),
                LayoutShape::Leaf => return None,
            };
            Some(length)
        });
        lengths.collect()
    }

    /// The innermost member that an access passes through.
    fn member(&self, mut layout: LayoutId, indices: &[Value]) -> Option<Sources> {
        let mut found = None;
        for index in indices {
            layout = match &self.shader.layouts[layout].shape {
                LayoutShape::Struct { members, .. } => {
                    let index = self.constant(index)? as usize;
                    let member = Some((layout, index));
                    let inner = members.get(index)?.layout;
                    let wide_member = if self.shader.layouts[inner].size == 8 { member } else { None };
                    found = Some(Sources { member, copy_of: member, wide_member, axes: 0 });
                    inner
                }
                LayoutShape::Repeated { element, .. } => *element,
                LayoutShape::Leaf => return None,
            };
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_have_roles_by_whole_words() {
        assert_eq!(Role::from_name("numElements"), Some(Role::Count));
        assert_eq!(Role::from_name("N"), Some(Role::Count));
        assert_eq!(Role::from_name("image_height"), Some(Role::Axis(1)));
        assert_eq!(Role::from_name("srcOffset"), Some(Role::Start));
        assert_eq!(Role::from_name("packed_offsets"), Some(Role::Start));
        assert_eq!(Role::from_name("counter"), None);
        assert_eq!(Role::from_name("iterationCount"), None);
    }
}
