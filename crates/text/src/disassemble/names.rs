//! Friendly names for ids, chosen as SPIRV-Tools chooses them.

use std::hash::BuildHasher;
use std::num::NonZeroU32;

use hashbrown::{DefaultHashBuilder, HashTable};
use spirkit_spirv::{
    AccessQualifier, BuiltIn, Decoration, FPEncoding, Id, IdMap, Inst, Module, NumberType, Op, StorageClass, binary,
    limits,
};

use crate::number;

/// The built-ins whose name is `gl_` and their own.
#[rustfmt::skip]
const GLSL_BUILT_INS: &[BuiltIn] = &[
    BuiltIn::Position, BuiltIn::PointSize, BuiltIn::ClipDistance, BuiltIn::CullDistance, BuiltIn::Layer,
    BuiltIn::ViewportIndex, BuiltIn::TessLevelOuter, BuiltIn::TessLevelInner, BuiltIn::TessCoord,
    BuiltIn::PatchVertices, BuiltIn::FragCoord, BuiltIn::PointCoord, BuiltIn::FrontFacing, BuiltIn::SamplePosition,
    BuiltIn::SampleMask, BuiltIn::FragDepth, BuiltIn::HelperInvocation, BuiltIn::LocalInvocationIndex,
    BuiltIn::VertexIndex, BuiltIn::InstanceIndex, BuiltIn::BaseInstance, BuiltIn::VertexId, BuiltIn::InstanceId,
    BuiltIn::PrimitiveId, BuiltIn::InvocationId, BuiltIn::SampleId, BuiltIn::NumWorkgroups, BuiltIn::WorkgroupSize,
    BuiltIn::WorkgroupId, BuiltIn::LocalInvocationId, BuiltIn::GlobalInvocationId,
];

fn built_in_name(built_in: BuiltIn) -> Option<String> {
    if GLSL_BUILT_INS.contains(&built_in) {
        Some(format!("gl_{built_in}").replace("Id", "ID").replace("group", "Group"))
    } else if (BuiltIn::WorkDim..=BuiltIn::SubgroupLocalInvocationId).contains(&built_in) {
        Some(built_in.to_string())
    } else {
        (BuiltIn::SubgroupEqMask..=BuiltIn::SubgroupLtMask).contains(&built_in).then(|| format!("{built_in}KHR"))
    }
}

/// A range of `Names::text`.
#[derive(Clone, Copy)]
struct Name {
    start: u32,
    len: NonZeroU32,
}

impl Name {
    #[inline]
    fn within(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..][..self.len.get() as usize]
    }
}

/// An id that has no name goes by its number.
pub struct Names {
    text: Vec<u8>,
    names: IdMap<Name>,
}

impl Names {
    pub fn none() -> Self {
        Self { text: Vec::new(), names: IdMap::new(0) }
    }

    pub fn friendly(module: &Module) -> Self {
        let mut namer = Namer {
            names: Self { text: Vec::new(), names: module.id_map() },
            taken: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
            any_numeric: false,
            draft: Vec::new(),
        };
        module.instructions().for_each(|inst| namer.visit(inst));
        namer.names
    }

    /// How many bytes [`Self::write`] writes.
    #[inline]
    pub fn width(&self, id: Id) -> usize {
        self.names.get(id).map_or_else(|| number::decimal_len(id.0.into()), |name| name.len.get() as usize)
    }

    #[inline(always)]
    pub fn write(&self, out: &mut Vec<u8>, id: Id) {
        match self.names.get(id) {
            Some(name) => number::push_short(out, &self.text[name.start as usize..], name.len.get() as usize),
            None => number::write_unsigned(out, id.0.into()),
        }
    }
}

struct Namer {
    names: Names,
    /// The names in use, but for ids' own numbers, each with the next suffix to try after it.
    taken: HashTable<(Name, u32)>,
    hasher: DefaultHashBuilder,
    /// Whether any of them starts with a digit, and so might be another id's number.
    any_numeric: bool,
    draft: Vec<u8>,
}

impl Namer {
    /// The first instruction to suggest a name for an id wins.
    #[inline]
    fn visit(&mut self, inst: Inst<'_>) {
        let id = match inst.op() {
            Op::Name | Op::Decorate if !inst.is_unknown() => inst.id(0),
            Op::Constant | Op::ConstantTrue | Op::ConstantFalse => inst.result().unwrap_or_default(),
            // No other value suggests a name, and values are most of a module.
            _ if inst.result_type().is_some() && !self.any_numeric => return,
            _ => inst.result().unwrap_or_default(),
        };
        let is_named_later = matches!(inst.op(), Op::Name | Op::Decorate) && has_taken_its_number(id, inst);
        if id.0 == 0 || is_named_later || self.names.names.get(id).is_some() {
            return;
        }
        self.draft.clear();
        if self.suggest(inst, id).is_some()
            && (inst.op() == Op::Name || self.draft.len() <= limits::MAX_DERIVED_NAME_BYTES)
        {
            self.assign(id, inst);
        } else if self.any_numeric
            && inst.result().is_some()
            && self.suffix_after(id.0.to_string().as_bytes()).is_some()
        {
            self.draft = id.0.to_string().into_bytes();
            self.assign(id, inst);
        }
    }

    /// Writes to `draft` the name that `inst` suggests.
    #[inline]
    fn suggest(&mut self, inst: Inst<'_>, id: Id) -> Option<()> {
        match inst.op() {
            Op::Name => self.draft.extend(binary::string_bytes(&inst.args()[1..])),
            Op::Decorate if inst.value::<Decoration>(1) == Decoration::BuiltIn => {
                self.compose(&built_in_name(inst.value(2))?, &[]);
            }
            Op::TypeVoid => self.compose("void", &[]),
            Op::TypeBool => self.compose("bool", &[]),
            Op::TypeInt | Op::TypeFloat => self.compose(&scalar_name(inst.number_type()?), &[]),
            Op::TypeVector => self.compose(&format!("v{}", inst.literal(1)), &[inst.id(0)]),
            Op::TypeMatrix => self.compose(&format!("mat{}", inst.literal(1)), &[inst.id(0)]),
            Op::TypeArray => self.compose("_arr_", &[inst.id(0), inst.id(1)]),
            Op::TypeRuntimeArray => self.compose("_runtimearr_", &[inst.id(0)]),
            Op::TypeNodePayloadArrayAMDX => self.compose("_payloadarr_", &[inst.id(0)]),
            Op::TypePointer => self.compose(&format!("_ptr_{}_", inst.value::<StorageClass>(0)), &[inst.id(1)]),
            Op::TypeUntypedPointerKHR => self.compose(&format!("_ptr_{}", inst.value::<StorageClass>(0)), &[]),
            Op::TypeStruct => self.compose(&format!("_struct_{}", id.0), &[]),
            Op::TypePipe => self.compose(&format!("Pipe{}", inst.value::<AccessQualifier>(0)), &[]),
            Op::TypeOpaque => self.draft.extend(b"Opaque_".iter().copied().chain(binary::string_bytes(inst.args()))),
            op @ (Op::TypeEvent
            | Op::TypeDeviceEvent
            | Op::TypeReserveId
            | Op::TypeQueue
            | Op::TypePipeStorage
            | Op::TypeNamedBarrier) => self.compose(op.name().strip_prefix("OpType")?, &[]),
            Op::ConstantTrue => self.compose("true", &[]),
            Op::ConstantFalse => self.compose("false", &[]),
            Op::Constant => {
                self.compose("", &[inst.result_type()?]);
                self.draft.push(b'_');
                number::write(&mut self.draft, inst.args(), inst.literal_type()?);
                self.draft.iter_mut().filter(|byte| **byte == b'-').for_each(|minus| *minus = b'n');
            }
            _ => return None,
        }
        Some(())
    }

    fn compose(&mut self, prefix: &str, parts: &[Id]) {
        self.draft.extend(prefix.as_bytes());
        for (index, &part) in parts.iter().enumerate() {
            if index > 0 {
                self.draft.push(b'_');
            }
            self.names.write(&mut self.draft, part);
        }
    }

    /// Makes `draft` legal and unique, and gives it to `id`. `inst` is the one being visited.
    fn assign(&mut self, id: Id, inst: Inst<'_>) {
        let mut name = std::mem::take(&mut self.draft);
        name.iter_mut().filter(|byte| !byte.is_ascii_alphanumeric()).for_each(|byte| *byte = b'_');
        if name.is_empty() {
            name.push(b'_');
        }
        let stem = name.len();
        let mut next_suffix = self.suffix_after(&name).or_else(|| self.is_an_ids_number(&name, inst).then_some(0));
        if let Some(suffix) = &mut next_suffix {
            while name.len() == stem || self.suffix_after(&name).is_some() {
                name.truncate(stem);
                name.push(b'_');
                number::write_unsigned(&mut name, (*suffix).into());
                *suffix += 1;
            }
        }
        let start = self.names.text.len() as u32;
        let [stem, whole] =
            [stem, name.len()].map(|len| Name { start, len: NonZeroU32::new(len as u32).expect("it is not empty") });
        self.names.text.extend_from_slice(&name);
        self.names.names.insert(id, whole);
        self.take(whole, 0);
        if let Some(suffix) = next_suffix {
            self.take(stem, suffix);
        }
        self.any_numeric |= name[0].is_ascii_digit();
        self.draft = name;
    }

    /// The next one to try, if `name` is taken.
    fn suffix_after(&self, name: &[u8]) -> Option<u32> {
        self.taken.find(self.hasher.hash_one(name), |it| it.0.within(&self.names.text) == name).map(|it| it.1)
    }

    fn take(&mut self, name: Name, next_suffix: u32) {
        let spelled = |name: Name| name.within(&self.names.text);
        let hash = |name| self.hasher.hash_one(spelled(name));
        self.taken.entry(hash(name), |it| spelled(it.0) == spelled(name), |it| hash(it.0)).insert((name, next_suffix));
    }

    fn is_an_ids_number(&self, name: &[u8], inst: Inst<'_>) -> bool {
        let id = number::parse_word(name).filter(|_| name[0] != b'0').map(Id);
        id.is_some_and(|id| has_taken_its_number(id, inst) && self.names.names.get(id).is_none())
    }
}

/// An id that has no name when it is defined keeps its number, whatever comes later.
fn has_taken_its_number(id: Id, now: Inst<'_>) -> bool {
    now.module().def(id).is_some_and(|definition| definition.index() < now.index())
}

fn scalar_name(ty: NumberType) -> String {
    match ty {
        NumberType::Int { width, signed } => {
            let c_name = [(8, "char"), (16, "short"), (32, "int"), (64, "long")].into_iter().find(|it| it.0 == width);
            match c_name {
                Some((_, name)) => format!("{}{name}", if signed { "" } else { "u" }),
                None => format!("{}{width}", if signed { "i" } else { "u" }),
            }
        }
        NumberType::Float { encoding: Some(FPEncoding::BFloat16KHR), .. } => "bfloat16".into(),
        NumberType::Float { encoding: Some(FPEncoding::Float8E4M3EXT), .. } => "fp8e4m3".into(),
        NumberType::Float { encoding: Some(FPEncoding::Float8E5M2EXT), .. } => "fp8e5m2".into(),
        NumberType::Float { width: 16, .. } => "half".into(),
        NumberType::Float { width: 32, .. } => "float".into(),
        NumberType::Float { width: 64, .. } => "double".into(),
        NumberType::Float { width, .. } => format!("fp{width}"),
    }
}
