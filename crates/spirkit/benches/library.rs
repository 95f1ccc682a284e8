//! Prints the milliseconds of one warm call of the library, for `xtask/clients/interfaces`.
//!
//! Use: `cargo bench --bench library -- JOB FILE [SIZE]`.

use std::error::Error;
use std::hint::black_box;
use std::time::{Duration, Instant};

use spirkit::translate::Language;
use spirkit::{Buffer, Module, Optimizer, Run, TargetEnv};

const ENV: TargetEnv = TargetEnv::VULKAN_1_3;

/// The best of a second's calls, and of at least five.
fn best<T>(call: impl Fn() -> Result<T, spirkit::Error>) -> Result<Duration, Box<dyn Error>> {
    let (started, mut times) = (Instant::now(), Vec::new());
    while times.len() < 5 || started.elapsed() < Duration::from_secs(1) {
        let before = Instant::now();
        black_box(call()?);
        times.push(before.elapsed());
    }
    Ok(times.into_iter().min().unwrap_or_default())
}

fn of_toolchain(job: &str, binary: &[u8]) -> Result<Duration, Box<dyn Error>> {
    let read = || Module::read(binary);
    let text = read()?.disassemble();
    match job {
        "as" => best(|| Ok(Module::read(&text)?.to_bytes())),
        "dis" => best(|| Ok(read()?.disassemble())),
        "val" => best(|| read()?.validate(ENV)),
        "opt" => best(|| Ok(Optimizer::new(ENV).for_speed().optimize(&read()?)?.module().to_bytes())),
        "reflect" => best(|| Ok(read()?.reflect())),
        "cross" => best(|| read()?.translate(Language::Msl)),
        _ => Err(format!("`{job}` is no job of the toolchain").into()),
    }
}

fn of_shader(job: &str, shader: Run, size: u32) -> Result<Duration, Box<dyn Error>> {
    if job == "draw" {
        let picture = shader.size(size, size);
        return best(|| picture.run());
    }
    let places: Vec<f32> = (0..2 * size).map(|at| (f64::from(at) * 0.618).fract() as f32).collect();
    let distances = vec![0.0f32; size as usize];
    let bound = shader.bind("places", &Buffer::new(&places)?).bind("distances", &Buffer::new(&distances)?);
    best(|| if job == "check" { bound.check() } else { bound.run() })
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let time = match &arguments[..] {
        [job, module] => of_toolchain(job, &std::fs::read(module)?)?,
        [job, shader, size] => of_shader(job, Run::open(shader)?, size.parse()?)?,
        _ => return Err("usage: JOB FILE [SIZE]".into()),
    };
    println!("{}", time.as_secs_f64() * 1e3);
    Ok(())
}
