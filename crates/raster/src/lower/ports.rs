//! What it takes to run one stage without the other: its inputs and outputs by name, and a vertex shader as a kernel.

use std::fmt;

use spirkit_ir::{Binding, GlobalId, Origin, Scalar, Shader, Space, Type, TypeId, Value};
use spirkit_spirv::{BuiltIn, Decoration, Diagnostic, ExecutionModel};

use super::code::{Code, add_global, wrap};
use super::interface::{Interface, Port, Slot, of_subgroups};
use super::{fragment, vertex};

/// This set and those after it stand for ports. No program can have so many.
const FIRST_PORT_SET: u32 = u32::MAX - 3;

/// Where a value enters or leaves a stage. It is the same in any translation of the shader.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PortId {
    /// Four times the location, plus the component.
    Input(u32),
    /// Only as an output.
    BuiltIn(BuiltIn),
    Output(u32),
}

impl PortId {
    pub fn binding(self) -> Binding {
        let (set, binding) = match self {
            Self::Input(word) => (0, word),
            Self::BuiltIn(built_in) => (1, built_in.0),
            Self::Output(word) => (2, word),
        };
        Binding { set: FIRST_PORT_SET + set, binding }
    }

    pub fn from_binding(Binding { set, binding }: Binding) -> Option<Self> {
        match set.checked_sub(FIRST_PORT_SET)? {
            0 => Some(Self::Input(binding)),
            1 => Some(Self::BuiltIn(BuiltIn(binding))),
            2 => Some(Self::Output(binding)),
            _ => None,
        }
    }
}

impl fmt::Display for PortId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (direction, word) = match *self {
            Self::Input(word) => ("in", word),
            Self::Output(word) => ("out", word),
            Self::BuiltIn(BuiltIn::Position) => return f.write_str("position"),
            Self::BuiltIn(BuiltIn::PointSize) => return f.write_str("point_size"),
            Self::BuiltIn(BuiltIn::ClipDistance) => return f.write_str("clip_distance"),
            Self::BuiltIn(BuiltIn::CullDistance) => return f.write_str("cull_distance"),
            Self::BuiltIn(BuiltIn::FragDepth) => return f.write_str("depth"),
            Self::BuiltIn(other) => return write!(f, "{other}"),
        };
        write!(f, "{direction}{}{}", word / 4, ["", "_y", "_z", "_w"][word as usize % 4])
    }
}

/// A number or a vector that a stage takes or gives, or a built-in output. Matrices, arrays and structs are taken apart.
#[derive(Clone, Debug)]
pub struct NamedPort {
    pub id: PortId,
    /// As the source would spell it, such as `model[2]` or `light.colour`.
    pub name: Option<String>,
    pub scalar: Scalar,
    pub components: u32,
    pub origin: Origin,
    ty: TypeId,
}

impl NamedPort {
    /// The one that holds a scalar, and which of its components that is, if it has several.
    fn around(shader: &Shader, port: &Port, space: Space) -> Option<(Self, Option<u32>)> {
        let global = &shader.globals[port.global];
        let (_, mut layout) = shader.pointee(global.ty)?;
        let (mut name, mut component) = (global.name.clone(), None);
        for &index in &port.path {
            match (&shader.types[shader.layouts[layout].ty], port.slot) {
                (Type::Struct { members, .. }, _) => {
                    let member = members[index as usize].name.clone();
                    name = match name {
                        Some(outer) => member.map(|member| format!("{outer}.{member}")),
                        None => member,
                    };
                }
                (Type::Vector { .. }, _) | (_, Slot::BuiltIn(..)) => {
                    component = Some(index);
                    break;
                }
                _ => name = name.map(|outer| format!("{outer}[{index}]")),
            }
            layout = shader.part_layout(layout, Some(index.into())).0;
        }
        let words_before = component.unwrap_or(0) * port.slots().len() as u32;
        let id = match (port.slot, space) {
            (Slot::Component(word), Space::Input) => PortId::Input(word.wrapping_sub(words_before)),
            (Slot::Component(word), _) => PortId::Output(word.wrapping_sub(words_before)),
            (Slot::BuiltIn(built_in, _), Space::Output) => PortId::BuiltIn(built_in),
            _ => return None,
        };
        let ty = shader.layouts[layout].ty;
        let components = shader.part_count(ty).max(1);
        Some((Self { id, name, scalar: port.scalar, components, origin: port.origin, ty }, component))
    }
}

/// The inputs and then the outputs that a fragment shader uses.
pub fn fragment_ports(shader: &Shader) -> Result<Vec<NamedPort>, Diagnostic> {
    let mut shader = shader.clone();
    let interface = Interface::make_private(&mut shader, ExecutionModel::Fragment, fragment::provides)?;
    let mut found: Vec<NamedPort> = Vec::new();
    for (ports, space) in [(&interface.inputs, Space::Input), (&interface.outputs, Space::Output)] {
        for (whole, _) in ports.iter().filter_map(|port| NamedPort::around(&shader, port, space)) {
            if found.iter().all(|known| known.id != whole.id) {
                found.push(whole);
            }
        }
    }
    Ok(found)
}

/// A compute shader whose workgroup (x, y) shades vertex x of instance y.
///
/// Each [`NamedPort`] is an array at its id's binding. An input has an element for each vertex, and an output one for
/// each vertex of each instance.
pub fn lone_vertex_kernel(mut shader: Shader) -> Result<Shader, Diagnostic> {
    let interface = Interface::make_private(&mut shader, ExecutionModel::Vertex, vertex::provides)?;
    wrap(&mut shader, 1, |code, shade| {
        let [vertex, instance] = [0, 1].map(|axis| code.built_in(BuiltIn::WorkgroupId, axis));
        for port in &interface.inputs {
            match port.slot {
                Slot::BuiltIn(BuiltIn::VertexIndex, _) => port.write(code, &[vertex]),
                Slot::BuiltIn(BuiltIn::InstanceIndex, _) => port.write(code, &[instance]),
                Slot::BuiltIn(built_in, component) if of_subgroups(built_in).is_some() => {
                    port.write(code, &[code.built_in(built_in, component)]);
                }
                Slot::BuiltIn(..) => port.write(code, &[code.int(0)]),
                _ => copy(code, port, Space::Input, vertex),
            }
        }
        shade();
        let row = code.add(code.mul(instance, code.built_in(BuiltIn::NumWorkgroups, 0)), vertex);
        interface.outputs.iter().for_each(|port| copy(code, port, Space::Output, row));
    });
    Ok(shader)
}

/// Moves one scalar from its array into the shader's input, or from the shader's output into its array.
fn copy(code: &Code<'_>, port: &Port, space: Space, row: Value) {
    let Some((whole, component)) = code.edit(|editor| NamedPort::around(editor.shader, port, space)) else { return };
    code.blaming(port.origin, || {
        let array = code.variable(code.edit(|editor| array_of(editor.shader, &whole)));
        let path: Vec<Value> = [row].into_iter().chain(component.map(|it| code.int(it))).collect();
        let stored = code.edit(|editor| editor.access(array, &path));
        let own = port.within(code, code.variable(port.global));
        let (from, to) = if space == Space::Input { (stored, own) } else { (own, stored) };
        code.set(to, code.get(from));
    });
}

fn array_of(shader: &mut Shader, port: &NamedPort) -> GlobalId {
    let binding = Some(port.id.binding());
    let ty = Type::RuntimeArray { element: port.ty };
    // The type counts too, as an invalid module may put two different things in one place.
    let array = shader.types.intern(ty.clone());
    let pointer = shader.pointer(Space::Storage, array);
    if let Some((known, _)) = shader.globals.iter().find(|(_, it)| it.binding == binding && it.ty == pointer) {
        return known;
    }
    let id = add_global(shader, Space::Storage, ty, &port.name.clone().unwrap_or_else(|| port.id.to_string()));
    let global = &mut shader.globals[id];
    (global.binding, global.origin) = (binding, port.origin);
    if let PortId::Input(_) = port.id {
        global.decorations.push(Decoration::NonWritable, &[]);
    }
    id
}
