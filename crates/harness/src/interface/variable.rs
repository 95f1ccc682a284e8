//! One resource of a shader: its names, its kind, and what the shader does with it.

use spirkit_ir::{Global, GlobalId, ImageType, Member, Shader, Space, Type};
use spirkit_spirv::{Decoration, Dim, Location};

use super::translate::Translated;
use super::usage::Usage;
use super::{DataTypes, Node, Role, Slot, TypeKind, port_at};

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    /// Unique: its name, else its block's, else `SET.BINDING`.
    pub label: String,
    /// Those, whether unique or not.
    pub names: Vec<String>,
    /// Whether the first of them is its own.
    pub is_named: bool,
    /// Whether the source names its members without it.
    pub anonymous: bool,
    pub slot: Slot,
    pub class: Class,
    pub count: Count,
    pub used: bool,
    pub writable: bool,
    /// Whether the shader does more than store to it.
    pub is_read: bool,
    /// Whether it does more than load from it.
    pub is_written: bool,
    /// Whether it takes part in a depth comparison.
    pub compared: bool,
    /// Whether the shader only adds to it, with atomics.
    pub is_tally: bool,
    /// Whether the shader asks for its length.
    pub is_measured: bool,
    pub location: Location,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Class {
    /// `node` is what the source declares. That is all of `block`, or its only member if that has no name.
    Block {
        block: Node,
        node: Node,
        storage: bool,
        role: Option<Role>,
    },
    Image {
        ty: ImageType,
        combined: bool,
        atomic: bool,
    },
    Sampler,
}

impl Class {
    fn can_be_written(self) -> bool {
        match self {
            Self::Block { .. } => true,
            // A subpass input is declared as a storage image is.
            Self::Image { ty, .. } => ty.storage && ty.dim != Dim::SubpassData,
            Self::Sampler => false,
        }
    }
}

/// How many descriptors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Count {
    One,
    Fixed(u32),
    Runtime,
}

impl Variable {
    pub(super) fn new(
        shader: &Shader,
        types: &DataTypes,
        translated: Translated,
        usage: &Usage,
        id: GlobalId,
        global: &Global,
    ) -> Option<Self> {
        let (mut ty, mut count) = (global.ty, Count::One);
        while let Type::Descriptors { element, count: length, .. } = shader.types[ty] {
            ty = element;
            count = match (count, length) {
                (Count::One, Some(length)) => Count::Fixed(length),
                (Count::Fixed(outer), Some(length)) => Count::Fixed(outer.saturating_mul(length)),
                _ => Count::Runtime,
            };
        }
        let (mut slot, mut block_name) = (global.binding.map(Some), None);
        let mut writable = !global.decorations.has(Decoration::NonWritable);
        let image = |ty, combined| Class::Image { ty, combined, atomic: usage.atomic.contains(&id) };
        let class = match shader.types[ty] {
            Type::Pointer { space: space @ (Space::Uniform | Space::Storage | Space::PushConstant), layout } => {
                let mut node = Node::root(translated.type_of(layout));
                let mut role = None;
                if let (TypeKind::Struct { name, fields }, Type::Struct { members, .. }) =
                    (&types[node.ty].kind, &shader.types[shader.layouts[layout].ty])
                {
                    block_name = name.clone();
                    // Compilers of WGSL and HLSL wrap a variable in a block that the source never mentions.
                    if let ([only], [Member { name: None, .. }]) = (&fields[..], &members[..]) {
                        let named = global.name.as_deref().and_then(Role::from_name);
                        let is_weak = matches!(only.role, None | Some(Role::Tested(_)));
                        node = node.field(only);
                        role = if is_weak { named.or(only.role) } else { only.role };
                    }
                }
                if space == Space::PushConstant {
                    slot = Some(None);
                }
                writable &= space == Space::Storage && !types[translated.type_of(layout)].read_only;
                Class::Block {
                    block: Node::root(translated.type_of(layout)),
                    node,
                    storage: space == Space::Storage,
                    role,
                }
            }
            Type::Image(ty) => image(ty, false),
            Type::SampledImage(ty) => image(ty, true),
            Type::Sampler => Class::Sampler,
            _ => return None,
        };
        let slot = slot?;
        let place = match port_at(slot) {
            Some(port) => port.to_string(),
            None => slot.map_or("push".into(), |binding| binding.to_string()),
        };
        let mut names: Vec<String> = [global.name.clone(), block_name, Some(place)].into_iter().flatten().collect();
        names.dedup();
        Some(Self {
            label: String::new(),
            names,
            is_named: global.name.is_some(),
            anonymous: global.name.is_none() && count == Count::One && has_named_members(shader, ty),
            slot,
            class,
            count,
            used: global.used,
            writable: writable && class.can_be_written(),
            is_read: usage.read.contains(&id),
            is_written: usage.written.contains(&id),
            compared: usage.compared.contains(&id),
            is_tally: usage.is_tally(id),
            is_measured: usage.measured.contains(&id),
            location: global.origin.into(),
        })
    }

    /// Adds what a later entry point does with it.
    pub(super) fn merge(&mut self, later: Self) {
        if !self.used {
            *self = later;
        } else if later.used {
            self.is_read |= later.is_read;
            self.is_written |= later.is_written;
            self.compared |= later.compared;
            if let (Class::Image { atomic, .. }, Class::Image { atomic: true, .. }) = (&mut self.class, later.class) {
                *atomic = true;
            }
        }
    }

    /// What the paths of its members start with.
    pub fn prefix(&self, element: u32) -> String {
        if self.anonymous { String::new() } else { self.element_label(element) }
    }

    /// The name of one of its descriptors.
    pub fn element_label(&self, element: u32) -> String {
        if self.count == Count::One { self.label.clone() } else { format!("{}[{element}]", self.label) }
    }
}

fn has_named_members(shader: &Shader, pointer: spirkit_ir::TypeId) -> bool {
    shader.pointee(pointer).is_some_and(|(_, layout)| match &shader.types[shader.layouts[layout].ty] {
        Type::Struct { members, .. } => members.iter().all(|member| member.name.is_some()),
        _ => false,
    })
}
