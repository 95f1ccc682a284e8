//! HLSL and Slang, through the first of their compilers that is installed.

use std::ffi::OsString;

use spirkit_spirv::{Diagnostic, Version};

use crate::glsl::{glslang_arguments, vulkan_version};
use crate::scratch::Scratch;
use crate::slangc::Expanded;
use crate::tokens::{is_semantic, tokens};
use crate::tool::{self, Tool};
use crate::{Compiled, Language, Options, Source, Stage, includes, registers};

#[derive(Clone, Copy, Debug, PartialEq)]
struct EntryFunction<'a> {
    name: &'a str,
    stage: Stage,
}

pub fn compile(source: &Source<'_>, language: Language, options: &Options) -> Result<Compiled, Vec<Diagnostic>> {
    // slangc writes nothing older than SPIR-V 1.3.
    let is_old = options.target_env.is_some_and(|env| env.spirv_version() < Version::V1_3);
    let (title, extension, tools): (_, _, &[Tool]) = match language {
        Language::Slang => ("Slang", "slang", &[Tool::Slangc]),
        _ if is_old => ("HLSL", "hlsl", &[Tool::Dxc, Tool::Glslang, Tool::Slangc]),
        _ => ("HLSL", "hlsl", &[Tool::Dxc, Tool::Slangc, Tool::Glslang]),
    };
    let tokens: Vec<_> = tokens(source.text()).collect();
    let entry = choose_entry(source, &tokens, options).map_err(|error| vec![error])?;
    let scratch = Scratch::holding(source.text().as_bytes(), extension)?;
    let run = |tool| {
        let expanded = (tool == Tool::Slangc).then(|| Expanded::new(source, &scratch, options));
        let compiled = registers::compile_apart(tool, |flags| {
            let mut arguments: Vec<_> = flags.split_whitespace().map(OsString::from).collect();
            arguments.extend(expanded.as_ref().and_then(Expanded::matrix_flag).map(OsString::from));
            arguments.extend(self::arguments(tool, &scratch, source, entry, options));
            scratch.run(tool, &arguments, source)
        })?;
        Some(compiled.and_then(|mut compiled| {
            if let Some(expanded) = &expanded {
                compiled.module = expanded.mend(compiled.module, entry.name).map_err(|error| vec![error])?;
            }
            Ok(compiled)
        }))
    };
    tools.iter().copied().find_map(run).unwrap_or_else(|| {
        // Much Slang is plain HLSL, but glslang's errors about the rest would mislead.
        if language == Language::Slang
            && let Some(Ok(compiled)) = run(Tool::Glslang)
        {
            return Ok(compiled);
        }
        Err(vec![tool::missing(title, tools)])
    })
}

fn arguments(
    tool: Tool,
    scratch: &Scratch,
    source: &Source<'_>,
    entry: EntryFunction<'_>,
    options: &Options,
) -> Vec<OsString> {
    let EntryFunction { name, stage } = entry;
    let env = options.target_env_for(stage);
    let flags = match tool {
        Tool::Dxc => {
            let (profile, vulkan) = (stage.profile, vulkan_version(env));
            let narrow = if options.native_16_bit_hlsl { "-enable-16bit-types " } else { "" };
            format!("{narrow}-spirv -O0 -T {profile}_6_6 -fspv-debug=line -fspv-target-env=vulkan{vulkan} -Fo")
        }
        Tool::Slangc => {
            let minor = env.spirv_version().max(Version::V1_3).minor;
            let level = if options.wants_debug_info(source) { 2 } else { 1 };
            format!("-target spirv -profile spirv_1_{minor} -O0 -g{level} -fvk-use-entrypoint-name -o")
        }
        _ => {
            let mut flags = vec!["-D", "--auto-map-bindings", "--auto-map-locations", "--hlsl-iomap", "-e", name];
            if options.native_16_bit_hlsl {
                flags.push("--hlsl-enable-16bit-types");
            }
            let flags = flags.into_iter().map(OsString::from);
            return flags.chain(glslang_arguments(scratch, source, stage, options)).collect();
        }
    };
    let entry_flags: &[&str] = if tool == Tool::Dxc { &["-E", name] } else { &["-entry", name, "-stage", stage.name] };
    let mut arguments: Vec<_> = flags.split(' ').map(OsString::from).collect();
    arguments.extend([scratch.output().into(), scratch.input().into()]);
    if tool == Tool::Slangc {
        arguments.extend(["-depfile".into(), scratch.depfile().into()]);
    }
    arguments.extend(entry_flags.iter().map(OsString::from));
    arguments.extend(options.user_arguments(source));
    arguments
}

fn choose_entry<'a>(
    source: &Source<'_>,
    tokens: &[&'a str],
    options: &'a Options,
) -> Result<EntryFunction<'a>, Diagnostic> {
    let mut marked = marked_entries(tokens);
    marked.retain(|entry| options.stage.is_none_or(|stage| stage.extension == entry.stage.extension));
    let name = match (&options.entry, &marked[..]) {
        (Some(name), _) => name,
        (None, [first, ..]) if marked.iter().all(|entry| entry.name == first.name) => first.name,
        (None, []) if tokens.contains(&"main") || tokens.contains(&"include") => "main",
        (None, []) => {
            return Err(Diagnostic::error("no function is marked as an entry point, and none is named `main`")
                .with_help("name one with `--entry`"));
        }
        (None, _) if marked.iter().any(|entry| entry.name == "main") => "main",
        (None, _) => {
            let names: Vec<_> = marked.iter().map(|entry| format!("`{}`", entry.name)).collect();
            return Err(Diagnostic::error(format!("there are several entry points: {}", names.join(", ")))
                .with_help("choose one with `--entry`"));
        }
    };
    let stage = (options.stage.or_else(|| Stage::in_file_name(source)))
        .or_else(|| marked.iter().find(|entry| entry.name == name).map(|entry| entry.stage))
        .or_else(|| stage_by_semantics(&includes::spliced(source, options), name));
    Ok(EntryFunction { name, stage: stage.unwrap_or(Stage::COMPUTE) })
}

fn stage_by_semantics(text: &str, function: &str) -> Option<Stage> {
    let tokens: Vec<_> = tokens(text).collect();
    let has = |semantic| tokens.iter().any(|token| is_semantic(token, semantic));
    // The text may hold shaders of other stages as well.
    let stage = if returns_position(&tokens, function) {
        "vert"
    } else if takes_thread_id(&tokens, function) {
        "comp"
    } else if has("SV_Target") {
        "frag"
    } else {
        has("SV_Position").then_some("vert")?
    };
    stage.parse().ok()
}

/// For a compute shader whose attribute lies in a macro.
fn takes_thread_id(tokens: &[&str], function: &str) -> bool {
    const IDS: [&str; 4] = ["SV_DispatchThreadID", "SV_GroupThreadID", "SV_GroupID", "SV_GroupIndex"];
    let from_its_name = tokens.windows(2).position(|it| it == [function, "("]).map_or(&[][..], |at| &tokens[at..]);
    from_its_name.iter().take_while(|&&token| token != "{").any(|token| IDS.iter().any(|id| is_semantic(token, id)))
}

/// Whether the function's result, or a member of it, is `SV_Position`.
fn returns_position(tokens: &[&str], function: &str) -> bool {
    let Some(start) = tokens.windows(3).position(|it| it[1..] == [function, "("]) else { return false };
    let semantic = tokens[start..].iter().take_while(|&&token| token != "{" && token != ";").last();
    let structure =
        tokens.windows(2).position(|it| it == ["struct", tokens[start]]).map_or(&[][..], |at| &tokens[at..]);
    let members = structure.iter().take_while(|&&token| token != "}");
    members.chain(semantic).any(|token| is_semantic(token, "SV_Position"))
}

/// The functions that follow a `[numthreads]` or `[shader]` attribute.
fn marked_entries<'a>(tokens: &[&'a str]) -> Vec<EntryFunction<'a>> {
    let (mut entries, mut stage, mut brackets) = (Vec::new(), None, 0usize);
    for window in tokens.windows(3) {
        match *window {
            ["[", ..] => brackets += 1,
            ["]", ..] => brackets = brackets.saturating_sub(1),
            ["shader", "(", name] if brackets > 0 => stage = name.trim_matches('"').parse().ok(),
            ["numthreads" | "NumThreads", "(", _] if brackets > 0 => stage = stage.or(Some(Stage::COMPUTE)),
            [name, "(", _] if brackets == 0 => entries.extend(stage.take().map(|stage| EntryFunction { name, stage })),
            _ => {}
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(text: &str) -> Result<(String, &'static str), String> {
        let tokens = tokens(text).collect::<Vec<_>>();
        let options = Options::default();
        let entry = choose_entry(&Source::new("-", text), &tokens, &options).map_err(|error| error.message)?;
        Ok((entry.name.to_owned(), entry.stage.extension))
    }

    #[test]
    fn the_marked_function_is_the_entry_point() {
        assert_eq!(entry("void f() {} [numthreads(N(2), 1, 1)] [other(1)] void go() {}"), Ok(("go".into(), "comp")));
        assert_eq!(entry("[shader(\"mesh\")] [numthreads(1, 1, 1)] void go() {}"), Ok(("go".into(), "mesh")));
        assert_eq!(entry("float4 main(float4 p : SV_POSITION) : SV_Target0 {}"), Ok(("main".into(), "frag")));
        let two = "[numthreads(1, 1, 1)] void a() {} [numthreads(1, 1, 1)] void b() {}";
        assert_eq!(entry(two), Err("there are several entry points: `a`, `b`".into()));
    }

    #[test]
    fn a_vertex_shader_is_told_from_the_pixel_shader_beside_it() {
        let text = "struct V { float4 p : SV_Position; };
            V whole(float4 p : POSITION) {}
            float4 bare(float4 p : POSITION) : SV_POSITION {}
            float4 shade(V v) : SV_Target {}
            void count(float4 p : SV_Position) {}";
        let tokens = tokens(text).collect::<Vec<_>>();
        let stage = |name: &str| {
            let options = Options { entry: Some(name.into()), ..Options::default() };
            choose_entry(&Source::new("-", text), &tokens, &options).unwrap().stage.extension
        };
        assert_eq!(["whole", "bare", "shade", "count"].map(stage), ["vert", "vert", "frag", "frag"]);
    }
}
