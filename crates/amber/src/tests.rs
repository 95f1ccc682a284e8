//! Damaged scripts are refused or run, and never panic. The command's tests hold the scripts that are meant to work.

use std::ops::RangeInclusive;

use spirkit_job::{Error, Job, Prepared};
use spirkit_spirv::Location;

use super::*;

const SCRIPTS: [&str; 2] = [
    "#!amber
    DEVICE_FEATURE shaderInt64
    SHADER compute s SPIRV-HEX TARGET_ENV spv1.3
    0x07230203 0x10000 0 1 0
    END
    STRUCT pair STRIDE 64
      int8 x OFFSET 1
      mat2x2<float> y MATRIX_STRIDE 8
    END
    BUFFER pairs DATA_TYPE pair SIZE 2 FILL 3
    BUFFER a DATA_TYPE mat2x3<float16>[] STD140 SIZE 2 SERIES_FROM 1 INC_BY 2
    BUFFER b DATA_TYPE vec2<int8> DATA 1 2 END
    BUFFER c DATA_TYPE vec2<int8>
    IMAGE i FORMAT R8G8B8A8_UNORM MIP_LEVELS 2 DIM_2D WIDTH 2 HEIGHT 2 FILL 0
    SAMPLER m MIN_LOD 1 COMPARE on
    PIPELINE compute p
      ATTACH s SPECIALIZE 1 AS uint32 2
      SUBGROUP s
        REQUIRED_SIZE 8
      END
      BIND BUFFER_ARRAY a b AS storage_dynamic DESCRIPTOR_SET 0 BINDING 0 OFFSET 0 1 DESCRIPTOR_RANGE 1 -1
      BIND BUFFER i AS combined_image_sampler SAMPLER m DESCRIPTOR_SET 0 BINDING 1 BASE_MIP_LEVEL 1
    END
    EXPECT pairs IDX 64 EQ 3 3
    COPY b TO c
    EXPECT a IDX 0 TOLERANCE 1% EQ 1 3
    EXPECT i IDX 1 1 SIZE 1 1 EQ_RGBA 0 0 0 0
    EXPECT i EQ_HISTOGRAM_EMD_BUFFER i TOLERANCE 0
    EXPECT b RMSE_BUFFER c TOLERANCE 0
    RUN p 1 1 1",
    "[require]
shaderInt16
[compute shader binary]
07230203 10000 0 1 0
[test]
ssbo 0:1 16
ssbo 0:1 subdata dmat2x3 8 1 2 3 \\
    4
uniform ubo 2 u16vec3 0 1
tolerance 1 2%
probe ssbo double 0:1 8 ~= 1
compute 1 1 1",
];

const STRAY_WORDS: &str = "0 -1 3 4096 4294967295 18446744073709551615 1e999 nan 0x é # \\ \n [ % : END SIZE WIDTH
    SAMPLES A2B10G10R10_UINT_PACK32 R64G64B64_SFLOAT A8_UNORM a b i pair";

/// Refuses every job, so that a script gets as far as making one.
struct NoDevice;

impl Device for NoDevice {
    fn name(&self) -> String {
        "none".into()
    }

    fn is_exact(&self) -> bool {
        false
    }

    fn subgroup_sizes(&self) -> RangeInclusive<u32> {
        4..=64
    }

    fn offers(&self, name: &str) -> Option<bool> {
        [("shaderFloat64", false), ("shaderQuadControl", true)].iter().find(|row| row.0 == name).map(|row| row.1)
    }

    fn prepare<'a>(&'a self, _: &'a Job) -> Result<Box<dyn Prepared + 'a>, Error> {
        Err(Error::Unsupported("no device".into()))
    }
}

fn outcome(text: &str) -> Outcome {
    run(Path::new("a.amber"), text, &NoDevice, &Options::default())
}

#[test]
fn damaged_scripts_get_an_error_inside_the_script() {
    let mut state = 0x5eed_u64;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    let strays: Vec<_> = STRAY_WORDS.split(' ').collect();
    for script in SCRIPTS {
        assert_eq!(outcome(script).messages[0].diagnostic.message, "no device");
        for _ in 0..3000 {
            let mut words: Vec<_> = script.split_inclusive([' ', '\n']).map(str::to_owned).collect();
            for _ in 0..1 + below(3) {
                let at = below(words.len());
                words[at] = match below(4) {
                    0 => words[below(words.len())].clone(),
                    _ => words[at].replace(words[at].trim(), strays[below(strays.len())]),
                };
            }
            let text = words.concat();
            let Outcome { verdict, messages, .. } = outcome(&text);
            assert_eq!(verdict == Verdict::Passed, !messages.iter().any(|it| it.diagnostic.is_error()), "{text}");
            for message in messages {
                if let Location::Span(span) = message.diagnostic.location {
                    assert!(text.get(span.range()).is_some(), "{text}");
                }
            }
        }
    }
}

#[test]
fn windows_line_ends_change_nothing() {
    for script in SCRIPTS {
        assert_eq!(outcome(&script.replace('\n', "\r\n")).messages[0].diagnostic.message, "no device");
    }
}

#[test]
fn a_device_has_the_last_word_on_its_features() {
    let requiring =
        |feature| outcome(&SCRIPTS[0].replace("shaderInt64", feature)).messages.remove(0).diagnostic.message;
    assert_eq!(requiring("shaderFloat64"), "on none, `shaderFloat64` is not supported");
    assert_eq!(requiring("QuadControlFeatures.shaderQuadControl"), "no device");
    assert_eq!(requiring("rayQuery"), "`rayQuery` is not supported");
}
