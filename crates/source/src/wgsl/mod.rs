//! WGSL, through naga, with the passes that close its gaps from the standard.

mod declarations;
mod depth;
mod edit;
mod errors;
mod fold;
mod layouts;
mod lines;
mod lower;
mod naming;
mod overrides;
mod parse;
mod pointers;
mod repairs;

use std::collections::HashSet;
use std::sync::Once;
use std::{panic, thread};

use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, StorageAccess};
use spirkit_spirv::{Capability, Diagnostic, Module, Op, Version};

use self::naming::{Additions, Named};
use crate::{Options, Source, Stage, scratch};

/// naga recurses once for each operator of an expression, and a caller's thread may have little stack.
const STACK_BYTES: usize = 256 << 20;
const THREAD_NAME: &str = "spirkit-wgsl";

pub fn compile(source: &Source<'_>, options: &Options) -> Result<Module, Diagnostic> {
    depth::check(source)?;
    let mut module = Module::from_words(on_own_thread(|| translate(source, options))?)?;
    let is_subgroups = |inst: spirkit_spirv::Inst<'_>| {
        inst.op() == Op::Capability && inst.value::<Capability>(0) == Capability::GroupNonUniform
    };
    if module.version() < Version::V1_3 && module.globals().any(is_subgroups) {
        return Err(Diagnostic::error("subgroup operations need SPIR-V 1.3").with_help("target `vulkan1.1` or later"));
    }
    if !options.unguarded_wgsl {
        module = Module::from_words(repairs::mask_shift_counts(&module))?;
    }
    for repair in [repairs::mend_storage_images, repairs::merge_aliased_types] {
        module = Module::from_words(repair(&module))?;
    }
    layouts::confine_to_buffers(module)
}

/// A panic in naga becomes an error. The process's hook goes on printing those of every other thread.
fn on_own_thread<T: Send>(work: impl FnOnce() -> Result<T, Diagnostic> + Send) -> Result<T, Diagnostic> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if thread::current().name() != Some(THREAD_NAME) {
                previous(info);
            }
        }));
    });
    thread::scope(|scope| {
        match thread::Builder::new().name(THREAD_NAME.into()).stack_size(STACK_BYTES).spawn_scoped(scope, work) {
            Ok(thread) => thread.join().unwrap_or_else(|_| Err(errors::lacks(Diagnostic::error("naga gave up")))),
            Err(error) => Err(Diagnostic::error(format!("cannot start the WGSL compiler: {error}"))),
        }
    })
}

fn translate(source: &Source<'_>, options: &Options) -> Result<Vec<u32>, Diagnostic> {
    if !options.debug_variables {
        let (module, info) = understand(source, options)?;
        return write(module, &info, source, |offset| offset, options);
    }
    let compile = |additions| {
        let named = Named::new(source.text(), additions);
        let (mut module, info) = understand(&Source::new(source.path, &named.text), options)?;
        naming::name_constants(&mut module);
        naming::mend_lines(&mut module);
        write(module, &info, source, |offset| named.statement_start(offset), options)
    };
    compile(Additions { pointers: true, constants: true })
        .or_else(|_| compile(Additions { pointers: false, constants: true }))
        .or_else(|_| compile(Additions { pointers: false, constants: false }))
}

/// From the text to a valid module with no override left.
fn understand(source: &Source<'_>, options: &Options) -> Result<(naga::Module, ModuleInfo), Diagnostic> {
    let (mut module, stand_ins) = parse::parse(source.text()).map_err(|error| errors::of_parser(&error, source))?;
    lower::lower(&mut module, &stand_ins).map_err(|lacking| errors::of_pass(lacking, source))?;
    let info = match resolve(&mut module, source, options) {
        Ok(info) => info,
        Err(_) => resolve_leniently(&mut module, source, options)?,
    };
    Ok((module, info))
}

/// `in_source` gives the offset in the source for one in the text that the module was parsed from.
fn write(
    module: naga::Module,
    info: &ModuleInfo,
    source: &Source<'_>,
    in_source: impl Fn(usize) -> usize,
    options: &Options,
) -> Result<Vec<u32>, Diagnostic> {
    let write = |module: &naga::Module, text: &str| spv::write_vec(module, info, &writer_options(text, options), None);
    lines::write_with_lines(module, source.text(), in_source, write)
        .map_err(|error| Diagnostic::error(errors::with_causes(&error)))
}

fn validate(module: &naga::Module, flags: ValidationFlags, source: &Source<'_>) -> Result<ModuleInfo, Diagnostic> {
    let mut validator = Validator::new(flags, spv::supported_capabilities());
    validator.validate(module).map_err(|error| errors::of_validator(&error, source))
}

/// Validates the module, and gives its overrides their values.
fn resolve(module: &mut naga::Module, source: &Source<'_>, options: &Options) -> Result<ModuleInfo, Diagnostic> {
    let mut info = validate(module, ValidationFlags::all(), source)?;
    if let Some(resolved) = overrides::resolve(module, &info, source, options)? {
        (*module, info) = resolved;
    }
    Ok(info)
}

/// naga has rules that WGSL has not, and overrides cannot be resolved without them. So for that step uniform buffers
/// pass for storage buffers, whose layout they may have, and workgroups for one-dimensional, as subgroup ids need.
fn resolve_leniently(
    module: &mut naga::Module,
    source: &Source<'_>,
    options: &Options,
) -> Result<ModuleInfo, Diagnostic> {
    edit::functions(module).try_for_each(lower::hide_values_of_lets).map_err(|it| errors::of_pass(it, source))?;
    let mut uniforms = HashSet::new();
    for (_, global) in module.global_variables.iter_mut().filter(|(_, it)| it.space == AddressSpace::Uniform) {
        global.space = AddressSpace::Storage { access: StorageAccess::LOAD };
        uniforms.insert(global.name.clone());
    }
    let sizes: Vec<_> = module.entry_points.iter().map(|entry| (entry.name.clone(), entry.workgroup_size)).collect();
    for size in module.entry_points.iter_mut().flat_map(|entry| &mut entry.workgroup_size[1..]) {
        *size = 1.min(*size);
    }

    resolve(module, source, options)?;

    for (_, global) in module.global_variables.iter_mut().filter(|(_, it)| uniforms.contains(&it.name)) {
        global.space = AddressSpace::Uniform;
    }
    let info = validate(module, ValidationFlags::all() - ValidationFlags::STRUCT_LAYOUTS, source)?;
    for (name, size) in sizes {
        // An overridden side was 1 at first, and has its value now.
        if let Some(entry) = module.entry_points.iter_mut().find(|entry| entry.name == name) {
            entry.workgroup_size = std::array::from_fn(|axis| entry.workgroup_size[axis].max(size[axis]));
        }
    }
    Ok(info)
}

/// Every field is named, so that a new guard in naga is a compile error here and not a fault that the checker misses.
fn writer_options<'a>(source_code: &'a str, options: &Options) -> spv::Options<'a> {
    let version = options.target_env_for(Stage::COMPUTE).spirv_version();
    spv::Options {
        lang_version: (version.major, version.minor),
        flags: spv::WriterFlags::DEBUG | spv::WriterFlags::LABEL_VARYINGS,
        fake_missing_bindings: true,
        binding_map: spv::BindingMap::default(),
        capabilities: None,
        // The engines' own robust access is one of the outcomes that WGSL allows.
        bounds_check_policies: BoundsCheckPolicies {
            index: BoundsCheckPolicy::Unchecked,
            buffer: BoundsCheckPolicy::Unchecked,
            image_load: BoundsCheckPolicy::Unchecked,
            binding_array: BoundsCheckPolicy::Unchecked,
        },
        // The polyfill would add a barrier, and stores that the user never wrote.
        zero_initialize_workgroup_memory: match options.unguarded_wgsl {
            true => spv::ZeroInitializeWorkgroupMemoryMode::None,
            false => spv::ZeroInitializeWorkgroupMemoryMode::Native,
        },
        emit_int_div_checks: !options.unguarded_wgsl,
        force_loop_bounding: false,
        ray_query_initialization_tracking: false,
        trace_ray_argument_validation: false,
        use_storage_input_output_16: false,
        debug_info: Some(spv::DebugInfo {
            source_code,
            file_name: scratch::INPUT_STEM,
            language: spv::SourceLanguage::WGSL,
        }),
        task_dispatch_limits: None,
        mesh_shader_primitive_indices_clamp: false,
    }
}
