//! Samplers as JSON: `{"filter": "linear", "address": "repeat"}`.

use serde_json::Value as Json;
use spirkit_data::{Value, list};
use spirkit_runtime::image::{AddressMode, Border, Compare, Filter, Lod, Sampler};

fn plain() -> Sampler {
    Sampler { address_modes: [AddressMode::ClampToEdge; 3], ..Sampler::default() }
}

/// What is bound: the given sampler or a plain one, with a comparison if the shader needs one.
pub(super) fn complete(given: Option<Sampler>, compared: bool) -> Sampler {
    let sampler = given.unwrap_or_else(plain);
    Sampler { compare: sampler.compare.or(compared.then_some(Compare::LessOrEqual)), ..sampler }
}

pub(super) fn parse(value: &Value) -> Result<Sampler, String> {
    let mut sampler = plain();
    match value {
        Value::Json(filter @ Json::String(_)) => set(&mut sampler, "filter", filter)?,
        Value::Json(Json::Object(members)) => {
            members.iter().try_for_each(|(name, json)| set(&mut sampler, name, json))?;
        }
        Value::Members(_) => return parse(&Value::Json(value.to_json()?)),
        _ => return Err(r#"expected a sampler, such as {"filter": "linear", "address": "repeat"}"#.into()),
    }
    if sampler.unnormalized {
        if !matches!(sampler.address_modes[0], AddressMode::ClampToEdge | AddressMode::ClampToBorder) {
            return Err("unnormalised coordinates need the address mode `clamp_to_edge` or `clamp_to_border`".into());
        }
        sampler.mip_filter = Filter::Nearest;
        sampler.max_lod = Lod::new(0.0);
        sampler.anisotropy = 1;
    }
    Ok(sampler)
}

fn set(sampler: &mut Sampler, name: &str, json: &Json) -> Result<(), String> {
    match name {
        "filter" => [sampler.mag_filter, sampler.min_filter, sampler.mip_filter] = [choose(json, Filter::NAMED)?; 3],
        "address" => sampler.address_modes = [choose(json, AddressMode::NAMED)?; 3],
        "border" => sampler.border = choose(json, Border::NAMED)?,
        "compare" => sampler.compare = Some(choose(json, Compare::NAMED)?),
        "anisotropy" => {
            let found = (1..=Sampler::MAX_ANISOTROPY).find(|most| json == most);
            sampler.anisotropy = found
                .ok_or_else(|| format!("expected a number from 1 to {}, found {json}", Sampler::MAX_ANISOTROPY))?;
        }
        "unnormalized" => {
            sampler.unnormalized = json.as_bool().ok_or_else(|| format!("expected true or false, found {json}"))?;
        }
        _ => {
            let names = list(["filter", "address", "border", "compare", "anisotropy", "unnormalized"]);
            return Err(format!("a sampler has no member `{name}`; it has {names}"));
        }
    }
    Ok(())
}

fn choose<T: Copy>(json: &Json, choices: &[(&str, T)]) -> Result<T, String> {
    let found = choices.iter().find(|(name, _)| json == name).map(|&(_, choice)| choice);
    found.ok_or_else(|| format!("expected one of {}, found {json}", list(choices.iter().map(|(name, _)| name))))
}
