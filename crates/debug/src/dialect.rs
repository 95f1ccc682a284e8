//! How each language spells types and built-ins.

use spirkit_data::ScalarExt;
use spirkit_ir::{Scalar, ScalarKind};
use spirkit_spirv::{Module, Op, SourceLanguage};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Dialect {
    #[default]
    Glsl,
    /// Slang too.
    Hlsl,
    Wgsl,
    Assembly,
}

/// What the debugger knows of every invocation, whether or not the shader asks for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BuiltIn {
    GlobalId,
    LocalId,
    LocalIndex,
    GroupId,
    GroupCount,
    Subgroup,
    Lane,
    Pixel,
    PixelCentre,
    Vertex,
    Instance,
}

/// The names are in the order of the dialects.
const BUILT_INS: [(BuiltIn, [&str; 4]); 11] = [
    (BuiltIn::GlobalId, ["gl_GlobalInvocationID", "SV_DispatchThreadID", "global_invocation_id", "GlobalInvocationId"]),
    (BuiltIn::LocalId, ["gl_LocalInvocationID", "SV_GroupThreadID", "local_invocation_id", "LocalInvocationId"]),
    (
        BuiltIn::LocalIndex,
        ["gl_LocalInvocationIndex", "SV_GroupIndex", "local_invocation_index", "LocalInvocationIndex"],
    ),
    (BuiltIn::GroupId, ["gl_WorkGroupID", "SV_GroupID", "workgroup_id", "WorkgroupId"]),
    (BuiltIn::GroupCount, ["gl_NumWorkGroups", "NumWorkgroups", "num_workgroups", "NumWorkgroups"]),
    (BuiltIn::Subgroup, ["gl_SubgroupID", "WaveIndex", "subgroup_id", "SubgroupId"]),
    (
        BuiltIn::Lane,
        ["gl_SubgroupInvocationID", "WaveLaneIndex", "subgroup_invocation_id", "SubgroupLocalInvocationId"],
    ),
    (BuiltIn::Pixel, ["pixel"; 4]),
    (BuiltIn::PixelCentre, ["gl_FragCoord", "SV_Position", "position", "FragCoord"]),
    (BuiltIn::Vertex, ["gl_VertexIndex", "SV_VertexID", "vertex_index", "VertexIndex"]),
    (BuiltIn::Instance, ["gl_InstanceIndex", "SV_InstanceID", "instance_index", "InstanceIndex"]),
];

impl BuiltIn {
    /// In any dialect.
    pub fn named(name: &str) -> Option<Self> {
        BUILT_INS.iter().find(|(_, names)| names.contains(&name)).map(|&(built_in, _)| built_in)
    }
}

impl Dialect {
    /// Of the source that a module was compiled from.
    pub fn of(module: &Module) -> Self {
        match module.globals().find(|inst| inst.op() == Op::Source).map(|inst| inst.value(0)) {
            Some(SourceLanguage::WGSL) => Self::Wgsl,
            Some(SourceLanguage::HLSL | SourceLanguage::Slang) => Self::Hlsl,
            _ => Self::Glsl,
        }
    }

    pub fn built_ins(self) -> impl Iterator<Item = (BuiltIn, &'static str)> {
        BUILT_INS.iter().map(move |&(built_in, names)| (built_in, names[self as usize]))
    }

    fn is_like_c(self) -> bool {
        matches!(self, Self::Glsl | Self::Hlsl)
    }

    pub fn scalar(self, scalar: Scalar) -> String {
        let word = match scalar.kind {
            _ if !self.is_like_c() => return scalar.name(),
            ScalarKind::Bool => return "bool".into(),
            ScalarKind::Float if scalar.bits == 64 => return "double".into(),
            ScalarKind::Float if scalar.bits == 16 && self == Self::Hlsl => return "half".into(),
            ScalarKind::Float => "float",
            ScalarKind::Signed => "int",
            ScalarKind::Unsigned => "uint",
        };
        if scalar.bits == 32 { word.into() } else { format!("{word}{}_t", scalar.bits) }
    }

    pub fn vector(self, scalar: Scalar, size: usize) -> String {
        match self {
            _ if size == 1 => self.scalar(scalar),
            Self::Glsl => format!("{}vec{size}", glsl_prefix(scalar)),
            Self::Hlsl => format!("{}{size}", self.scalar(scalar)),
            Self::Wgsl | Self::Assembly => format!("vec{size}<{}>", scalar.name()),
        }
    }

    /// HLSL's rows are SPIR-V's columns, so each language names the first index first.
    pub fn matrix(self, scalar: Scalar, columns: u8, rows: u8) -> String {
        match self {
            Self::Glsl if columns == rows => format!("{}mat{columns}", glsl_prefix(scalar)),
            Self::Glsl => format!("{}mat{columns}x{rows}", glsl_prefix(scalar)),
            Self::Hlsl => format!("{}{columns}x{rows}", self.scalar(scalar)),
            Self::Wgsl | Self::Assembly => format!("mat{columns}x{rows}<{}>", scalar.name()),
        }
    }

    pub fn array(self, element: &str, length: Option<u64>) -> String {
        let length = length.map(|length| length.to_string());
        if !self.is_like_c() {
            return length.map_or_else(|| format!("array<{element}>"), |length| format!("array<{element}, {length}>"));
        }
        let (innermost, lengths) = element.split_at(element.find('[').unwrap_or(element.len()));
        format!("{innermost}[{}]{lengths}", length.unwrap_or_default())
    }

    /// The component type and the size of a scalar or a vector that has this name in some dialect.
    pub fn numeric_type(name: &str) -> Option<(Scalar, usize)> {
        let kinds = [ScalarKind::Float, ScalarKind::Signed, ScalarKind::Unsigned];
        let numbers = kinds.into_iter().flat_map(|kind| [32, 64, 16].map(|bits| Scalar { kind, bits }));
        let mut types = numbers.chain([Scalar::BOOL]).flat_map(|scalar| (1..=4).map(move |size| (scalar, size)));
        types.find(|&(scalar, size)| {
            let is_alias = scalar.bits == 32 && name == format!("vec{size}{}", &scalar.name()[..1]);
            is_alias || [Self::Glsl, Self::Hlsl, Self::Wgsl].iter().any(|it| it.vector(scalar, size) == name)
        })
    }
}

fn glsl_prefix(scalar: Scalar) -> String {
    match (scalar.kind, scalar.bits) {
        (ScalarKind::Float, 32) => String::new(),
        (ScalarKind::Float, 64) => "d".into(),
        (ScalarKind::Bool, _) | (_, 32) => scalar.name()[..1].into(),
        _ => scalar.name(),
    }
}
