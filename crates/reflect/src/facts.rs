//! An interface as a list of facts, which can be compared with another's.

use spirkit_spirv::limits::{MAX_COMPARED_MEMBERS, MAX_TYPE_DEPTH};
use spirkit_spirv::{Capability, Decoration, Diagnostic, Id, Module, Op, UNSUPPORTED, layout};

use crate::{Qualifier, Resource, ResourceKind, Types, reflect};

/// One thing that a host program has to know.
#[derive(Debug)]
pub struct Fact {
    /// With no id and no name of the shader's own in it.
    pub statement: String,
    /// What the shader calls the thing. It may be empty.
    pub name: String,
}

/// What the device must offer, each entry point with the resources that it uses, and the constants that can be set.
pub fn facts(module: &Module) -> Result<Vec<Fact>, Diagnostic> {
    module.check_entry_point_count()?;
    let mut facts = Vec::new();
    let mut state = |statement| facts.push(Fact { statement, name: String::new() });
    state(format!("SPIR-V {}", module.version()));
    for inst in module.globals() {
        match inst.op() {
            Op::Capability => state(format!("capability {}", inst.value::<Capability>(0))),
            Op::Extension if inst.string(0) != "SPV_KHR_non_semantic_info" => {
                state(format!("extension {}", inst.string(0)))
            }
            _ => {}
        }
    }
    let interface = reflect(module, None)?;
    for constant in &interface.spec_constants {
        let default = constant.default_value().map_or(format!("{:#x}", constant.default_bits), |it| it.to_string());
        let statement = format!("constant {}: {} = {default}", constant.spec_id, constant.type_name);
        facts.push(Fact { statement, name: constant.name.clone() });
    }
    for (entry, declaration) in interface.entry_points.iter().zip(module.entry_points()) {
        let prefix = format!("{} {}", entry.extension().unwrap_or("kernel"), entry.name);
        let size =
            entry.workgroup_size.map(|size| format!(": workgroups of {}", size.map(|it| it.to_string()).join(" x ")));
        facts.push(Fact { statement: prefix.clone() + &size.unwrap_or_default(), name: String::new() });
        let resources = crate::resource::resources(&interface.types, Some(declaration));
        for resource in resources.iter().filter(|it| it.is_used || it.kind.is_stage_variable()) {
            of_resource(&interface.types, resource, &prefix, &mut facts)?;
        }
    }
    Ok(facts)
}

fn of_resource(types: &Types<'_>, resource: &Resource, entry: &str, facts: &mut Vec<Fact>) -> Result<(), Diagnostic> {
    let mut place = format!("{entry}: {}", resource.kind.title());
    if let Some(binding) = resource.binding {
        place += &format!(" {}.{binding}", resource.set.unwrap_or(0));
    }
    for decoration in [Decoration::Location, Decoration::Component, Decoration::Index, Decoration::InputAttachmentIndex]
    {
        if let Some(number) = types.module.decoration(resource.id, decoration) {
            place += &format!(" {decoration} {}", number.literal());
        }
    }
    let mut notes: Vec<String> = resource.format(types).into_iter().collect();
    if resource.kind != ResourceKind::UniformBuffer {
        let accesses = resource.qualifiers.iter().filter(|it| matches!(it, Qualifier::ReadOnly | Qualifier::WriteOnly));
        notes.extend(accesses.map(|it| it.name().to_owned()));
    }
    let name = types.module.name(resource.id).filter(|name| !name.is_empty()).unwrap_or_else(|| resource.name.clone());
    of_type(types, resource.ty, Fact { statement: place, name }, notes, &mut vec![], facts)
}

/// States what lies at a place, then the same for its members. `within` holds the structures on the way there.
fn of_type(
    types: &Types<'_>,
    ty: Id,
    place: Fact,
    mut notes: Vec<String>,
    within: &mut Vec<Id>,
    facts: &mut Vec<Fact>,
) -> Result<(), Diagnostic> {
    if facts.len() > MAX_COMPARED_MEMBERS || within.len() > MAX_TYPE_DEPTH {
        let why = format!("over {MAX_COMPARED_MEMBERS} members, or nests them over {MAX_TYPE_DEPTH} deep");
        return Err(Diagnostic::error(format!("the interface cannot be compared: it has {why}")).with_code(UNSUPPORTED));
    }
    let (mut innermost, mut suffix) = (ty, String::new());
    for level in types.through_addresses(ty) {
        suffix.insert_str(0, if level == ty { "" } else { "*" });
        let mut lengths = String::new();
        for array in types.arrays(level) {
            lengths += &types.value(array.id(1)).map_or("[]".into(), |length| format!("[{length}]"));
            let stride = array.result().and_then(|array| layout::array_stride(types.module, array));
            notes.extend(stride.map(|stride| format!("stride {stride}")));
        }
        suffix.insert_str(0, &lengths);
        innermost = types.without_arrays(level);
    }
    let base = if types.op(innermost) == Op::TypeStruct { "struct".into() } else { types.glsl_name(innermost) };
    notes.insert(0, base + &suffix);
    facts.push(Fact { statement: format!("{}: {}", place.statement, notes.join(", ")), name: place.name.clone() });
    if within.contains(&innermost) {
        return Ok(());
    }
    within.push(innermost);
    for member in layout::members(types.module, innermost) {
        let location = types.module.member_decoration(innermost, member.index, Decoration::Location);
        let step = match (member.offset, location) {
            (Some(offset), _) => format!("+{offset}"),
            (None, Some(location)) => format!("Location {}", location.literal()),
            (None, None) => format!("member {}", member.index),
        };
        let statement = format!("{} {step}", place.statement);
        let name = format!("{}.{}", place.name, types.member_name(innermost, member.index));
        let order = if member.matrix.row_major { "row" } else { "column" };
        let notes = member.matrix.stride.iter().map(|stride| format!("{order} stride {stride}")).collect();
        of_type(types, member.ty, Fact { statement, name }, notes, within, facts)?;
    }
    within.pop();
    Ok(())
}
