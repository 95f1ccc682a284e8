//! What types and members are called, in GLSL's words where the module gives none.

use spirkit_spirv::{Dim, FPEncoding, Id, Inst, NumberType, Op};

use crate::types::{Length, Types};

impl Types<'_> {
    /// Its debug name, or `_17`.
    pub fn name(&self, id: Id) -> String {
        self.module.name(id).filter(|name| !name.is_empty()).unwrap_or_else(|| format!("_{}", id.0))
    }

    /// Its debug name, or `_m2`.
    pub fn member_name(&self, ty: Id, member: u32) -> String {
        self.module.member_name(ty, member).filter(|name| !name.is_empty()).unwrap_or_else(|| format!("_m{member}"))
    }

    /// The name of what is inside any arrays.
    pub fn glsl_name(&self, ty: Id) -> String {
        let id = self.without_arrays(ty);
        let Some(ty) = self.module.def(id) else { return self.name(id) };
        match ty.op() {
            Op::TypeBool | Op::TypeInt | Op::TypeFloat => self.scalar_names(id).0,
            Op::TypeVector | Op::TypeVectorIdEXT => {
                format!("{}vec{}", self.scalar_names(ty.id(0)).1, self.columns_and_rows(ty)[1])
            }
            Op::TypeMatrix if self.columns_and_rows(ty) == [1, 1] => {
                self.scalar_names(self.module.def(ty.id(0)).map_or(id, |column| column.id(0))).0
            }
            Op::TypeMatrix => {
                let prefix = self.module.def(ty.id(0)).map(|column| self.scalar_names(column.id(0)).1);
                let [columns, rows] = self.columns_and_rows(ty);
                // glslang makes matrices of one column from HLSL.
                let suffix = match columns {
                    1 => format!("vec{rows}"),
                    _ if columns == rows => format!("mat{columns}"),
                    _ => format!("mat{columns}x{rows}"),
                };
                prefix.unwrap_or_default() + &suffix
            }
            Op::TypeImage => self.image_name(ty, false),
            Op::TypeSampledImage => self.module.def(ty.id(0)).map(|it| self.image_name(it, true)).unwrap_or_default(),
            Op::TypeSampler => "sampler".to_owned(),
            Op::TypeAccelerationStructureKHR => "accelerationStructureNV".to_owned(),
            Op::TypeVoid => "void".to_owned(),
            _ => self.name(id),
        }
    }

    /// [`Self::glsl_name`], with the id of a structure that shares its name, as one does for each of its layouts.
    pub(crate) fn distinct_name(&self, ty: Id) -> String {
        let name = self.glsl_name(ty);
        if self.is_shared(&name) { format!("{name}{}", self.without_arrays(ty)) } else { name }
    }

    /// As in C, read from the left: `Node*[3]` is an array of three device addresses.
    pub fn declared_name(&self, ty: Id) -> String {
        let brackets = |length| match length {
            Length::Literal(length) => format!("[{length}]"),
            Length::Specialized(id) => {
                format!("[{}{}]", self.name(id), self.value(id).map(|it| format!(" = {it}")).unwrap_or_default())
            }
            Length::Runtime => "[]".to_owned(),
        };
        let chain = self.through_addresses(ty);
        let levels: Vec<String> =
            chain.iter().rev().map(|&ty| self.lengths(ty).into_iter().map(brackets).collect()).collect();
        self.distinct_name(chain[chain.len() - 1]) + &levels.join("*")
    }

    /// A scalar type's name, and what goes before `vec` or `image` for it.
    fn scalar_names(&self, ty: Id) -> (String, String) {
        let plain = |name: &str, prefix: &str| (name.to_owned(), prefix.to_owned());
        match self.module.def(ty).and_then(Inst::number_type) {
            Some(NumberType::Int { width: 32, signed: true }) => plain("int", "i"),
            Some(NumberType::Int { width: 32, signed: false }) => plain("uint", "u"),
            Some(NumberType::Int { width, signed: true }) => (format!("int{width}_t"), format!("i{width}")),
            Some(NumberType::Int { width, signed: false }) => (format!("uint{width}_t"), format!("u{width}")),
            Some(NumberType::Float { encoding: Some(FPEncoding::BFloat16KHR), .. }) => plain("bfloat16_t", "bf16"),
            Some(NumberType::Float { encoding: Some(FPEncoding::Float8E4M3EXT), .. }) => plain("floate4m3_t", "fe4m3"),
            Some(NumberType::Float { encoding: Some(FPEncoding::Float8E5M2EXT), .. }) => plain("floate5m2_t", "fe5m2"),
            Some(NumberType::Float { width: 32, .. }) => plain("float", ""),
            Some(NumberType::Float { width: 64, .. }) => plain("double", "d"),
            Some(NumberType::Float { width, .. }) => (format!("float{width}_t"), format!("f{width}")),
            None if self.op(ty) == Op::TypeBool => plain("bool", "b"),
            None => plain("void", ""),
        }
    }

    fn image_name(&self, image: Inst<'_>, is_combined: bool) -> String {
        let prefix = match self.module.def(image.id(0)).and_then(Inst::number_type) {
            Some(NumberType::Int { width: 64, signed }) => ["u64", "i64"][usize::from(signed)],
            Some(NumberType::Int { signed, .. }) => ["u", "i"][usize::from(signed)],
            _ => "",
        };
        let dim = image.value(1);
        let kind = match dim {
            Dim::SubpassData => "subpassInput",
            _ if image.literal(5) == 2 && !is_combined => "image",
            _ if is_combined || dim == Dim::Buffer => "sampler",
            _ => "texture",
        };
        let dim = match dim {
            Dim::Dim1D => "1D",
            Dim::Dim3D => "3D",
            Dim::Cube => "Cube",
            Dim::Rect => "2DRect",
            Dim::Buffer => "Buffer",
            Dim::SubpassData => "",
            _ => "2D",
        };
        let suffixes = [
            (image.literal(4) != 0, "MS"),
            (image.literal(3) != 0, "Array"),
            (is_combined && image.literal(2) == 1, "Shadow"),
        ];
        [prefix, kind, dim].into_iter().chain(suffixes.iter().filter(|it| it.0).map(|it| it.1)).collect()
    }
}
