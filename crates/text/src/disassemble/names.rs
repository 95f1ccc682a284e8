//! Friendly names for ids, chosen as SPIRV-Tools chooses them.

use hashbrown::HashMap;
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

/// A range of `Names::text`. An empty one stands for the id's own number.
type Name = (u32, u32);

pub struct Names {
    text: Vec<u8>,
    names: IdMap<Name>,
}

impl Names {
    /// Every id goes by its number.
    pub fn none() -> Self {
        Self { text: Vec::new(), names: IdMap::new(0) }
    }

    pub fn friendly(module: &Module) -> Self {
        let names = Self { text: Vec::new(), names: module.id_map() };
        let mut namer = Namer { names, taken: HashMap::default(), any_numeric: false, draft: Vec::new() };
        module.instructions().for_each(|inst| namer.visit(inst));
        namer.names
    }

    /// The name of `id`, or nothing if it goes by its number.
    #[inline]
    pub fn get(&self, id: Id) -> &[u8] {
        self.names.get(id).map_or(&[], |&(start, end)| &self.text[start as usize..end as usize])
    }

    #[inline]
    pub fn write(&self, out: &mut Vec<u8>, id: Id) {
        let (start, end) = self.names.get(id).map_or((0, 0), |&(start, end)| (start as usize, end as usize));
        match self.text[start..].first_chunk::<32>() {
            _ if start == end => number::write_unsigned(out, id.0.into()),
            Some(ahead) if end - start <= ahead.len() => number::push_start(out, ahead, end - start),
            _ => out.extend_from_slice(&self.text[start..end]),
        }
    }
}

struct Namer {
    names: Names,
    /// The names in use, but for ids' own numbers, each with the next suffix to try after it.
    taken: HashMap<Box<[u8]>, u32>,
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
            _ => inst.result().unwrap_or_default(),
        };
        if id.0 == 0 || self.names.names.get(id).is_some() {
            return;
        }
        self.draft.clear();
        if self.suggest(inst, id).is_some()
            && (inst.op() == Op::Name || self.draft.len() <= limits::MAX_DERIVED_NAME_BYTES)
        {
            return self.assign(id);
        }
        if inst.result().is_none() {
            return;
        }
        if self.any_numeric && self.taken.contains_key(id.0.to_string().as_bytes()) {
            self.draft = id.0.to_string().into_bytes();
            return self.assign(id);
        }
        self.names.names.insert(id, (0, 0));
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

    /// Makes `draft` legal and unique, and gives it to `id`.
    fn assign(&mut self, id: Id) {
        let mut name = std::mem::take(&mut self.draft);
        name.iter_mut().filter(|byte| !byte.is_ascii_alphanumeric()).for_each(|byte| *byte = b'_');
        if name.is_empty() {
            name.push(b'_');
        }
        let (stem, known) = (name.len(), self.taken.get(&name[..]).copied());
        if let Some(mut suffix) = known.or_else(|| self.is_an_ids_number(&name).then_some(0)) {
            while name.len() == stem || self.taken.contains_key(&name[..]) {
                name.truncate(stem);
                name.push(b'_');
                number::write_unsigned(&mut name, suffix.into());
                suffix += 1;
            }
            self.taken.insert(name[..stem].into(), suffix);
        }
        self.any_numeric |= name[0].is_ascii_digit();
        self.taken.insert(name[..].into(), 0);
        let start = self.names.text.len() as u32;
        self.names.text.extend_from_slice(&name);
        self.names.names.insert(id, (start, self.names.text.len() as u32));
        self.draft = name;
    }

    fn is_an_ids_number(&self, name: &[u8]) -> bool {
        name[0] != b'0' && number::parse_word(name).is_some_and(|it| self.names.names.get(Id(it)) == Some(&(0, 0)))
    }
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
