//! Gives WGSL's `override` constants their values.

use naga::Scalar;
use naga::back::PipelineConstants;
use naga::back::pipeline_constants::{PipelineConstantError, process_overrides};
use naga::valid::ModuleInfo;
use spirkit_spirv::Diagnostic;

use super::errors::with_causes;
use crate::{BAD_OVERRIDE, Options, Source, UNSET_OVERRIDE};

/// The module with its overrides made constants. `None` if it has none.
pub fn resolve(
    module: &naga::Module,
    info: &ModuleInfo,
    source: &Source<'_>,
    options: &Options,
) -> Result<Option<(naga::Module, ModuleInfo)>, Diagnostic> {
    let values = override_values(module, &options.defines)?;
    if module.overrides.is_empty() {
        return Ok(None);
    }
    let chosen = module.entry_points.iter().find(|entry| Some(&entry.name) == options.entry.as_ref());
    let resolved = match (process_overrides(module, info, None, &values), chosen) {
        // It may be another entry point that needs the value.
        (Err(_), Some(entry)) => process_overrides(module, info, Some((entry.stage, &entry.name)), &values),
        (resolved, _) => resolved,
    };
    match resolved {
        Ok((module, info)) => Ok(Some((module.into_owned(), info.into_owned()))),
        Err(PipelineConstantError::MissingValue(name)) => {
            let declared = module.overrides.iter().find(|(_, it)| is_called(it, &name));
            let span = declared.and_then(|(handle, _)| module.overrides.get_span(handle).to_range());
            let error = Diagnostic::error(format!("the override `{name}` has no value")).with_code(UNSET_OVERRIDE);
            Err(error.at(span.map(|it| source.span(it))).with_help(format!("add `-D {name}=VALUE`")))
        }
        Err(other) => Err(Diagnostic::error(with_causes(&other))),
    }
}

fn is_called(constant: &naga::Override, name: &str) -> bool {
    constant.name.as_deref() == Some(name) || constant.id.is_some_and(|id| name.parse() == Ok(id))
}

/// naga would cut a fraction off, and does not say which override a number is too large for.
fn holds(scalar: Scalar, number: f64) -> bool {
    let is_integer_in = |least: f64, most: f64| number.fract() == 0.0 && (least..=most).contains(&number);
    match scalar {
        Scalar::U32 => is_integer_in(0.0, u32::MAX.into()),
        Scalar::I32 => is_integer_in(i32::MIN.into(), i32::MAX.into()),
        Scalar::F16 => number.abs() <= 65504.0,
        Scalar::F32 => (number as f32).is_finite(),
        Scalar::F64 => number.is_finite(),
        _ => number.fract() == 0.0,
    }
}

/// Keys the values as WebGPU does: by `@id` where there is one, else by name.
fn override_values(module: &naga::Module, defines: &[String]) -> Result<PipelineConstants, Diagnostic> {
    let refuse = |message: String| Diagnostic::error(message).with_code(BAD_OVERRIDE);
    let overrides = || module.overrides.iter().map(|(_, constant)| constant);
    let entry = |define: &String| {
        let (name, value) = define.split_once('=').unwrap_or((define, "1"));
        let Some(constant) = overrides().find(|it| is_called(it, name)) else {
            let names: Vec<_> = overrides().filter_map(|it| Some(format!("`{}`", it.name.as_ref()?))).collect();
            let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            return Err(refuse(format!("the shader has no override `{name}`; it has {names}")));
        };
        let scalar = module.types[constant.ty].inner.scalar();
        let number = value.parse().or_else(|_| value.parse::<bool>().map(f64::from)).ok();
        let number = number.filter(|&number| scalar.is_none_or(|scalar| holds(scalar, number)));
        let key = constant.id.map_or_else(|| name.to_owned(), |id| id.to_string());
        Ok((key, number.ok_or_else(|| refuse(format!("the override `{name}` cannot be `{value}`")))?))
    };
    defines.iter().map(entry).collect()
}
