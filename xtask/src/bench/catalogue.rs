//! The kernels that are timed, with their sizes, and how one is started.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::Result;

/// A shader, with its `--groups`, its `--in` values and its `--tolerance`.
pub struct Kernel {
    pub file: &'static str,
    groups: &'static str,
    inputs: &'static str,
    tolerance: f64,
    /// How many values may differ, where rounding decides a branch.
    outliers: u64,
}

impl Kernel {
    /// A `run` or a `check` of it that prints JSON.
    pub fn command(&self, spirkit: &Path, subcommand: &str, folder: &Path) -> Command {
        let mut command = Command::new(spirkit);
        command.arg(subcommand).arg(folder.join(self.file)).args(["--json", "--quiet", "--groups", self.groups]);
        command.args(self.inputs.split(' ').flat_map(|input| ["--in", input]));
        command
    }

    /// What the command prints, whatever its status: a finding or a few differences make that 1.
    pub fn report(&self, command: &mut Command) -> Result<Value> {
        let output = command.output()?;
        let failure = |_| format!("{}: {}", self.file, String::from_utf8_lossy(&output.stderr));
        Ok(serde_json::from_slice(&output.stdout).map_err(failure)?)
    }

    /// The report of a run that is timed beside one on lavapipe, if their results agree.
    pub fn race_lavapipe(&self, command: &mut Command) -> Result<Value> {
        command.args(["--time", "--compare", "vulkan:lavapipe", "--tolerance", &self.tolerance.to_string()]);
        let report = self.report(command.env("MESA_SHADER_CACHE_DISABLE", "true"))?;
        if report["compare"]["differences"].as_u64().is_none_or(|differences| differences > self.outliers) {
            return Err(format!("{}: the results differ: {}", self.file, report["compare"]).into());
        }
        Ok(report)
    }
}

const fn kernel(file: &'static str, groups: &'static str, inputs: &'static str) -> Kernel {
    Kernel { file, groups, inputs, tolerance: 1e-4, outliers: 0 }
}

/// Those in `xtask/kernels`.
pub const OWN: &[Kernel] = &[
    kernel("bitonic.comp", "512", "keys=random:262144"),
    kernel("fft.comp", "2048", "signal=random:524288 spectrum=zeros:524288"),
    kernel("stencil.comp", "8,32,48", "before=random:1572864 after=zeros:1572864 size=[128,128,96] rate=0.5"),
    Kernel { outliers: 200, ..kernel("raymarch.comp", "64,48", "picture=zeros:512x384") },
    kernel("scatter.comp", "8192", "keys=random:1048576 shuffled=zeros:1048576 totals=zeros:50000"),
    kernel("transpose.comp", "48,48", "source=random:2359296 target=zeros:2359296 side=1536"),
    Kernel {
        tolerance: 1e-2,
        ..kernel("float16.comp", "4096", "samples=random:262152 taps=random filtered=zeros:262144")
    },
    kernel("int8.comp", "8,128", "weights=random:32768 activations=random:8192 outputs=zeros:65536 width=512 depth=64"),
    kernel("single.comp", "512,256", "pairs=random:131072 divisors=zeros:131072"),
    kernel("life.wgsl", "64,48", "size=[1024,768] before=random:786432 after=zeros:786432"),
    kernel(
        "convolution.comp",
        "784",
        "source=random:50176 weights=random:2304 target=zeros:50176 side=56 inputs=16 outputs=16 taps=3",
    ),
    kernel("layernorm.comp", "2048", "source=random:393216 gains=random:192 target=zeros:393216 width=192"),
    kernel(
        "attention.comp",
        "8,8",
        "queries=random:16384 keys=random:16384 values=random:16384 results=zeros:16384 tokens=256",
    ),
    kernel(
        "kmeans.comp",
        "128",
        "points=random:393216 centres=random:384 labels=zeros:32768 counts=zeros:32 count=32768 clusters=32 dimensions=12",
    ),
    kernel("radix.comp", "512", "unsorted=random:524288 sorted=zeros:524288 shift=4"),
    Kernel {
        tolerance: 1e-3,
        ..kernel(
            "particles.comp",
            "3125",
            "before=random:200000 after=zeros:200000 attractors=random step_time=0.02 frame=3",
        )
    },
    kernel("traversal.comp", "512", "nodes=random:4096 queries=random:32768 found=zeros:32768 radius=0.15"),
    kernel("skinning.comp", "2048", "vertices=random:131072 bones=random:64 skinned=zeros:786432"),
    kernel("dct.comp", "96,64", "picture=random:768x512 basis=random steps=random coefficients=zeros:393216"),
    kernel("gemm.comp", "6,6", "a=random:24576 b=random:24576 c=zeros:147456 N=384 K=256"),
    // lavapipe filters in eight bits, which leaves a few texels two levels off.
    Kernel {
        tolerance: 1e-2,
        outliers: 200,
        ..kernel(
            "warp.comp",
            "96,64",
            "photo.format=R8G8B8A8_UNORM photo=random:768x512 photo.sampler=linear corrected=zeros:768x512 barrel=0.3",
        )
    },
    Kernel {
        tolerance: 1e-3,
        ..kernel("montecarlo.comp", "128", "payoffs=zeros:32768 drift=0.001 volatility=0.02 steps=48")
    },
    Kernel {
        outliers: 8,
        ..kernel(
            "culling.comp",
            "4096",
            "instances=random:262144 draws=zeros:262144 planes=random eye=random levels=random:256",
        )
    },
    kernel("levenshtein.comp", "256", "words=random:524288 query=random:24 distances=zeros:16384"),
    Kernel {
        outliers: 500,
        ..kernel("video.comp", "80,45", "frame=random:345600 pixels=zeros:921600 width=1280 height=720")
    },
    kernel(
        "boltzmann.comp",
        "12,64",
        "before=random:884736 after=zeros:884736 obstacles=random:98304 size=[384,256] omega=0.6",
    ),
    Kernel { outliers: 100, ..kernel("compression.comp", "32,24", "picture=random:1024x768 blocks=zeros:49152") },
    kernel("search.comp", "1024", "table=iota:131072 keys=random:131072 places=zeros:131072"),
];

/// Five of the reference benchmark's kernels, at the sizes that their C files give.
pub const REFERENCE: &[Kernel] = &[
    kernel("copy.comp", "15625", "src=random:4000000 dst=zeros:4000000 count=4000000"),
    kernel("saxpy.comp", "23438", "x=random:6000100 y=random:6000100 a=1.7 count=6000100"),
    kernel("reduce.comp", "3072", "values=random:1572864 sums=zeros:3072 count=1572864"),
    kernel("matmul.comp", "20,16", "a=random:61440 b=random:76800 c=zeros:81920 M=256 N=320 K=240"),
    Kernel {
        outliers: 864 * 656 / 100,
        ..kernel(
            "mandelbrot.comp",
            "54,41",
            "counts=zeros:566784 origin=[-2.125,-1.125] size=[864,656] pixel=0.0034722222 limit=256",
        )
    },
];

/// The rest of the reference benchmark's kernels, at the sizes that their C files give.
pub const MORE_REFERENCE: &[Kernel] = &[
    Kernel {
        tolerance: 1e-3,
        ..kernel(
            "blackscholes.comp",
            "15625",
            "spots=@prices.bin strikes=@prices.bin years=@years.bin prices=zeros:2000000 rate=0.03 volatility=0.25 count=2000000",
        )
    },
    kernel("blur.comp", "50,38", "source=random:800x600 target=zeros:800x600 weights=random"),
    kernel("histogram.comp", "733", "words=@words.bin bins=zeros count=1500000"),
    Kernel {
        tolerance: 1e-2,
        ..kernel("nbody.comp", "32", "before=random:4096 after=zeros:4096 count=4096 dt=0.05 softening=0.01")
    },
    Kernel {
        tolerance: 1e-2,
        ..kernel("q4matvec.comp", "4096", "blocks=random:524288 x=random:1024 y=zeros:4096 blocksPerRow=128")
    },
    kernel("scan.comp", "2048", "values=random:524288 prefixes=zeros:524288 totals=zeros:2048"),
    kernel("sha256.comp", "1024", "blocks=random:1048576 digests=zeros:524288"),
    kernel("softmax.comp", "3072", "logits=random:3072000 probabilities=zeros:3072000 columns=1000"),
    kernel(
        "spmv.comp",
        "1954",
        "starts=@starts.bin columns=@columns.bin values=random:4000000 x=random:250000 y=zeros:250000 rows=250000",
    ),
];
