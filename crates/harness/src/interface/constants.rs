//! Specialisation constants by name.

use spirkit_data::{Error, Number, list};
use spirkit_job::ShaderStage;

/// Sets a specialisation constant, by its `SpecId` or its name.
pub fn specialize(stage: &mut ShaderStage, constant: &str, value: &str) -> Result<(), Error> {
    let all = spirkit_ir::spec_constants(&stage.module);
    let found = all.iter().find(|it| it.name.as_deref() == Some(constant) || constant.parse() == Ok(it.id));
    let Some(found) = found else {
        let names = list(all.iter().map(|it| it.name.clone().unwrap_or_else(|| it.id.to_string())));
        return Err(Error::Argument(format!("the shader has no specialisation constant `{constant}`; it has {names}")));
    };
    let number = Number::parse(value).ok_or_else(|| format!("`{value}` is not a number"));
    let bits = number.and_then(|number| number.to_bits(found.scalar));
    stage.specialization.insert(found.id, bits.map_err(|why| Error::Argument(format!("`{constant}`: {why}")))?);
    Ok(())
}
