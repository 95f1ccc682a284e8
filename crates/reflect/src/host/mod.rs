//! Structures for the host program, laid out as a shader's buffers are.
//!
//! Every gap is a member of bytes, so the host's compiler has no padding to add, and assertions that it evaluates hold
//! each size and offset to the shader's. Names are made into identifiers, so nothing in a module can become code.

mod c;
mod names;
mod rust;

use std::collections::{HashMap, HashSet, VecDeque};

use spirkit_spirv::layout::{self, MatrixLayout};
use spirkit_spirv::{Diagnostic, Id, NumberType, Op, UNSUPPORTED};

use self::names::Scope;
use crate::{Interface, Resource, Types};

/// C promises structures within structures only this deep.
const DEEPEST: usize = 63;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum HostType {
    /// With no type of the host's own, such as a half, it is an unsigned integer.
    Number(NumberType),
    Struct {
        name: String,
        size: u64,
        alignment: u64,
    },
    Array(Box<HostType>, u64),
    /// An element of an array, and the bytes up to the next one.
    Padded(Box<HostType>, u64),
}

const fn unsigned(width: u32) -> HostType {
    HostType::Number(NumberType::Int { width, signed: false })
}

impl HostType {
    fn bytes(count: u64) -> Self {
        Self::Array(Box::new(unsigned(8)), count)
    }

    fn size(&self) -> u64 {
        match self {
            Self::Number(number) => u64::from(number.width() / 8),
            Self::Struct { size, .. } => *size,
            Self::Array(element, length) => element.size().saturating_mul(*length),
            Self::Padded(element, padding) => element.size() + padding,
        }
    }

    fn alignment(&self) -> u64 {
        match self {
            Self::Number(_) => self.size(),
            Self::Struct { alignment, .. } => *alignment,
            Self::Array(element, _) | Self::Padded(element, _) => element.alignment(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Field {
    name: String,
    ty: HostType,
    offset: u64,
    /// The shader's own type. Padding has none.
    about: Option<String>,
}

/// In the order in which C needs them.
#[derive(Debug)]
enum Item {
    Struct {
        name: String,
        fields: Vec<Field>,
        size: u64,
    },
    /// The element of a runtime array, which no structure can hold.
    Alias {
        name: String,
        ty: HostType,
        about: String,
    },
    Constant {
        name: String,
        value: u64,
    },
}

/// The structures of some modules' buffers, and the bindings of their resources.
#[derive(Debug, Default)]
pub struct HostStructs {
    items: Vec<Item>,
    scope: Scope,
    /// Stages share blocks, so what has the same name and contents is written once.
    structs: HashMap<(String, Vec<Field>), HostType>,
    bindings: HashSet<(String, u32, u32)>,
}

impl HostStructs {
    /// The error is a layout that no host structure can have.
    pub fn add(&mut self, interface: &Interface<'_>) -> Result<(), Diagnostic> {
        let types = &interface.types;
        let mut adder =
            Adder { host: self, types, known: HashMap::new(), pointees: VecDeque::new(), sizes: sizes(types) };
        interface.resources.iter().try_for_each(|resource| adder.resource(resource))?;
        while let Some(pointee) = adder.pointees.pop_front() {
            adder.structure(pointee, None, 0)?;
        }
        Ok(())
    }

    pub fn to_rust(&self) -> String {
        rust::document(&self.items)
    }

    pub fn to_c(&self) -> String {
        c::document(&self.items)
    }

    fn constant(&mut self, owner: &str, what: &str, value: u64) {
        self.items.push(Item::Constant { name: self.scope.unique(&names::shouted(&format!("{owner}_{what}"))), value });
    }
}

/// The size that suits each structure that arrays hold: their stride, if it has that much room wherever it is.
fn sizes(types: &Types<'_>) -> HashMap<Id, u64> {
    let mut strides = HashMap::<Id, u64>::new();
    let mut rooms = HashMap::<Id, u64>::new();
    let lower = |least: &mut HashMap<Id, u64>, ty, bytes: u32| {
        least.entry(ty).and_modify(|it| *it = (*it).min(bytes.into())).or_insert(bytes.into());
    };
    for ty in types.module.globals().filter_map(|inst| inst.result()) {
        if let Some((array, stride)) = types.array(ty).zip(layout::array_stride(types.module, ty)) {
            lower(&mut strides, array.id(0), stride);
        }
        let mut members: Vec<_> =
            layout::members(types.module, ty).filter_map(|it| Some((it.offset?, it.ty))).collect();
        members.sort_unstable();
        for (nth, &(offset, member)) in members.iter().enumerate() {
            // A last member must not make its own structure grow.
            lower(&mut rooms, member, members.get(nth + 1).map_or(0, |next| next.0 - offset));
        }
    }
    strides.retain(|ty, stride| rooms.get(ty).is_none_or(|room| room >= stride));
    strides
}

struct Adder<'a> {
    host: &'a mut HostStructs,
    types: &'a Types<'a>,
    known: HashMap<Id, HostType>,
    /// Structures that device addresses lead to.
    pointees: VecDeque<Id>,
    sizes: HashMap<Id, u64>,
}

impl Adder<'_> {
    fn resource(&mut self, resource: &Resource) -> Result<(), Diagnostic> {
        let own_name = self.types.module.name(resource.id).filter(|name| !name.is_empty());
        let name = own_name.unwrap_or_else(|| resource.name.clone());
        if let Some(binding) = resource.binding
            && self.host.bindings.insert((name.clone(), resource.set.unwrap_or(0), binding))
        {
            self.host.constant(&name, "set", resource.set.unwrap_or(0).into());
            self.host.constant(&name, "binding", binding.into());
        }
        let block = self.types.block(resource.ty);
        if resource.kind.is_buffer() && self.types.op(block) == Op::TypeStruct {
            self.structure(block, Some(&name), 0)?;
        }
        Ok(())
    }

    fn refusal(&self, ty: Id, why: &str) -> Diagnostic {
        let message = format!("`{}` can be no structure of the host's: {why}", self.types.glsl_name(ty));
        Diagnostic::error(message).at(self.types.module.def(ty)).with_code(UNSUPPORTED)
    }

    /// A block with no name of its own, as WGSL's are, goes by its variable's.
    fn structure(&mut self, id: Id, variable: Option<&str>, depth: usize) -> Result<HostType, Diagnostic> {
        if let Some(known) = self.known.get(&id) {
            return Ok(known.clone());
        }
        let module = self.types.module;
        let own_name = module.name(id).filter(|name| !name.is_empty());
        let wanted = own_name.or(variable.map(names::capitalised)).unwrap_or_else(|| format!("Struct{}", id.0));
        let mut members: Vec<_> = layout::members(module, id).collect();
        members.sort_by_key(|member| member.offset);

        let mut fields = Vec::<Field>::new();
        let mut scope = Scope::default();
        let mut tail = None;
        let end = |fields: &[Field]| fields.last().map_or(0, |last| last.offset.saturating_add(last.ty.size()));
        for member in &members {
            let offset = member.offset.ok_or_else(|| self.refusal(id, "a member has no offset"))?.into();
            let name = module.member_name(id, member.index).filter(|name| !name.is_empty());
            let name =
                name.unwrap_or_else(|| if members.len() == 1 { "value".into() } else { format!("m{}", member.index) });
            let (ty, about) = match module.def(member.ty).filter(|ty| ty.op() == Op::TypeRuntimeArray) {
                Some(array) => (self.element(member.ty, array.id(0), member.matrix, depth + 1)?, None),
                None => (self.ty(member.ty, member.matrix, depth + 1)?, Some(self.types.declared_name(member.ty))),
            };
            if offset < end(&fields) || offset % ty.alignment() != 0 {
                return Err(self.refusal(id, &format!("`{name}` overlaps another member, or is misaligned")));
            }
            pad(&mut fields, offset, &mut scope);
            let field = Field { name: scope.unique(&name), ty, offset, about };
            if field.about.is_some() { fields.push(field) } else { tail = Some(field) }
        }
        let alignment = fields.iter().map(|field| field.ty.alignment()).max().unwrap_or(1);
        let size = end(&fields)
            .max(self.sizes.get(&id).copied().unwrap_or(0))
            .min(u32::MAX.into())
            .next_multiple_of(alignment);
        if size < end(&fields) {
            return Err(self.refusal(id, "it takes over 4 GiB"));
        }
        pad(&mut fields, size, &mut scope);

        let key = (wanted, fields.iter().chain(&tail).cloned().collect());
        let ty = self.host.structs.get(&key).cloned().unwrap_or_else(|| {
            let name = self.host.scope.unique(&key.0);
            if !fields.is_empty() {
                self.host.items.push(Item::Struct { name: name.clone(), fields, size });
            }
            if let Some(Field { name: member, ty, offset, .. }) = tail {
                let owner = if members.len() == 1 { name.clone() } else { name.clone() + &names::capitalised(&member) };
                let stride = ty.size();
                let about = format!("An element of the runtime array that ends {name}.");
                self.host.items.push(Item::Alias {
                    name: self.host.scope.unique(&format!("{owner}Element")),
                    ty,
                    about,
                });
                self.host.constant(&owner, "offset", offset);
                self.host.constant(&owner, "stride", stride);
            }
            HostType::Struct { name, size, alignment }
        });
        self.host.structs.insert(key, ty.clone());
        self.known.insert(id, ty.clone());
        Ok(ty)
    }

    fn ty(&mut self, id: Id, matrix: MatrixLayout, depth: usize) -> Result<HostType, Diagnostic> {
        let types = self.types;
        let ty = types.module.def(id).ok_or_else(|| self.refusal(id, "it is not defined"))?;
        Ok(match (ty.op(), ty.number_type()) {
            _ if depth > DEEPEST => return Err(self.refusal(id, "it nests too deep")),
            (_, Some(number @ NumberType::Int { width: 8 | 16 | 32 | 64, .. })) => HostType::Number(number),
            (_, Some(number @ NumberType::Float { width: 32 | 64, encoding: None })) => HostType::Number(number),
            (_, Some(NumberType::Float { width: width @ (8 | 16), .. })) => unsigned(width),
            (Op::TypeStruct, _) => match self.structure(id, None, depth)? {
                HostType::Struct { size: 0, .. } => return Err(self.refusal(id, "it has no member of a fixed size")),
                structure => structure,
            },
            (Op::TypePointer | Op::TypeUntypedPointerKHR, _) => {
                let target = types.through_addresses(id).into_iter().map(|ty| types.without_arrays(ty));
                self.pointees.extend(target.filter(|&ty| types.op(ty) == Op::TypeStruct));
                unsigned(64)
            }
            (Op::TypeVector | Op::TypeVectorIdEXT, _) => {
                HostType::Array(self.ty(ty.id(0), matrix, depth + 1)?.into(), types.columns_and_rows(ty)[1])
            }
            // Each column, or row, has as many numbers as fill its stride.
            (Op::TypeMatrix, _) => {
                let scalar = self.ty(types.module.def(ty.id(0)).map_or(id, |it| it.id(0)), matrix, depth + 1)?;
                let stride = matrix.stride.filter(|&stride| stride > 0 && u64::from(stride) % scalar.size() == 0);
                let length = u64::from(stride.ok_or_else(|| self.refusal(id, "it has no stride"))?) / scalar.size();
                let count = types.columns_and_rows(ty)[usize::from(matrix.row_major)];
                HostType::Array(HostType::Array(scalar.into(), length).into(), count)
            }
            (Op::TypeArray, _) if let Some(length @ 1..) = types.value(ty.id(1)) => {
                HostType::Array(self.element(id, ty.id(0), matrix, depth)?.into(), length)
            }
            _ => return Err(self.refusal(id, "it has no layout")),
        })
    }

    fn element(&mut self, array: Id, element: Id, matrix: MatrixLayout, depth: usize) -> Result<HostType, Diagnostic> {
        let element = self.ty(element, matrix, depth + 1)?;
        let stride = u64::from(layout::array_stride(self.types.module, array).unwrap_or(0));
        match stride.checked_sub(element.size()) {
            Some(0) => Ok(element),
            Some(padding) if stride % element.alignment() == 0 => Ok(HostType::Padded(element.into(), padding)),
            _ => Err(self.refusal(array, "an array's stride is too small, or misaligned")),
        }
    }
}

/// Fills the gap up to `offset`.
fn pad(fields: &mut Vec<Field>, offset: u64, scope: &mut Scope) {
    let end = fields.last().map_or(0, |last| last.offset + last.ty.size());
    if offset > end {
        fields.push(Field {
            name: scope.unique(&format!("_pad{end}")),
            ty: HostType::bytes(offset - end),
            offset: end,
            about: None,
        });
    }
}
