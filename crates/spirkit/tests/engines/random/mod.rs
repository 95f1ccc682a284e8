//! Random structured programs, on which the engines must agree bit for bit.
//!
//! Each is written twice, with its variables in memory and as phis. The interpreter must give the same for both, which
//! tests the lifter, and the JIT the same again. A program that fails is shrunk and saved, with its command line.

mod addresses;
mod dice;
mod expressions;
mod images;
mod memory;
mod plan;
mod polling;
mod statements;
mod writer;

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use spirkit::{Device, Module, Optimizer, Run, TargetEnv};

use crate::shorthand;
pub use dice::Dice;
use memory::{ARRAY_LENGTH, COUNTER_ATOMICS, COUNTERS_EACH, FAR_LENGTH};
use plan::{Plan, Ty};
use writer::{Style, Writer};

/// A way to run a program.
#[derive(Clone, Debug)]
struct Contender(Device, Style, Option<Optimizer>);

const REFERENCE: Contender = Contender(Device::Interpreter, Style::Memory, None);

/// A program that hangs would take an hour to shrink all the way.
const SHRINKING_TIME: Duration = Duration::from_secs(30);

/// How the names of what a program may write begin.
const OUTPUTS: [&str; 6] = ["digests", "marks", "counters", "output", "params.own", "canvas"];

/// Checks one program. Another driver is only given programs whose results Vulkan fixes.
pub fn check(seed: u64, device: &Device) -> Result<(), String> {
    let plan = Plan::new(seed, matches!(device, Device::Vulkan(_)));
    if let Ok(folder) = std::env::var("SPIRKIT_KEEP") {
        save(&format!("{folder}/{seed}.spvasm"), &plan, &HashSet::new(), Style::Phis)?;
    }
    let contenders =
        [(Device::Interpreter, Style::Phis), (device.clone(), Style::Phis), (device.clone(), Style::Memory)];
    compare(plan, contenders.into_iter().map(|(device, style)| Contender(device, style, None)))
}

/// Checks that a program does the same once it is optimised. It stays in bounds, since only spirkit defines the rest.
pub fn check_optimizer(seed: u64) -> Result<(), String> {
    let optimizer = Optimizer::new(TargetEnv::SPIRV_1_6).skip_validation();
    let contenders = [(Style::Memory, optimizer.clone().for_speed()), (Style::Phis, optimizer.for_size())];
    let contenders =
        contenders.into_iter().map(|(style, optimizer)| Contender(Device::Interpreter, style, Some(optimizer)));
    compare(Plan { wild: false, polling: None, ..Plan::new(seed, false) }, contenders)
}

/// Holds each contender to the reference, and shrinks a program on which one differs.
fn compare(plan: Plan, mut contenders: impl Iterator<Item = Contender>) -> Result<(), String> {
    let mut omitted = HashSet::new();
    let expected = outputs(&plan, &omitted, &REFERENCE);
    let Some(contender) = contenders.find(|it| difference(&expected, &outputs(&plan, &omitted, it)).is_some()) else {
        return Ok(());
    };
    let fault = |omitted: &_| difference(&outputs(&plan, omitted, &REFERENCE), &outputs(&plan, omitted, &contender));
    let (mut needed, started) = (HashSet::new(), Instant::now());
    while started.elapsed() < SHRINKING_TIME
        && let Some(part) = write(&plan, &omitted, contender.1).1.into_iter().find(|part| !needed.contains(part))
    {
        omitted.insert(part);
        if fault(&omitted).is_none() {
            omitted.remove(&part);
            needed.insert(part);
        }
    }
    let path = crate::evidence(&format!("random-{}.spvasm", plan.seed));
    save(&path, &plan, &omitted, contender.1)?;
    Err(format!("{contender:?}: {}\nsee {path}", fault(&omitted).unwrap_or("it fails only at times".into())))
}

/// Writes a program under its command line.
fn save(path: &str, plan: &Plan, omitted: &HashSet<u64>, style: Style) -> Result<(), String> {
    let text = format!("; spirkit run {path} {}\n{}", flags(plan), write(plan, omitted, style).0);
    std::fs::write(path, text).map_err(|error| error.to_string())
}

/// A program as assembly, with its variables as phis and nothing that aims at the JIT alone.
pub fn assembly(seed: u64) -> String {
    write(&Plan { wild: false, polling: None, ..Plan::new(seed, false) }, &HashSet::new(), Style::Phis).0
}

type Outputs = Result<Vec<(String, Vec<u8>)>, String>;

fn difference(expected: &Outputs, actual: &Outputs) -> Option<String> {
    let (expected, actual) = match (expected, actual) {
        (Err(error), _) | (_, Err(error)) => return Some(error.clone()),
        (Ok(expected), Ok(actual)) => (expected, actual),
    };
    expected.iter().zip(actual).find_map(|((name, expected), (_, actual))| {
        let at = expected.iter().zip(actual).position(|(a, b)| a != b)?;
        Some(format!("byte {at} of `{name}` is {}, not {}", actual[at], expected[at]))
    })
}

fn outputs(plan: &Plan, omitted: &HashSet<u64>, Contender(device, style, optimizer): &Contender) -> Outputs {
    let [x, y, z] = plan.groups;
    let mut module = Module::read(write(plan, omitted, *style).0).map_err(|error| error.to_string())?;
    if let Some(optimizer) = optimizer {
        let optimized =
            catch_unwind(AssertUnwindSafe(|| optimizer.optimize(&module))).map_err(|_| "the optimiser panicked")?;
        let optimized = optimized.map_err(|error| error.to_string())?;
        if let Some(warning) = optimized.warnings().first() {
            return Err(warning.to_string());
        }
        module = optimized.module().clone();
    }
    let run = Run::from(module)
        .device(device.clone())
        .groups(x, y, z)
        .subgroup_size(plan.subgroup_size)
        .timeout(Duration::from_secs(20));
    let run = inputs(plan).iter().fold(run, |run, (name, value)| run.input_text(name, value));
    let output =
        catch_unwind(AssertUnwindSafe(|| run.run())).map_err(|_| "it panicked")?.map_err(|error| error.to_string())?;
    let is_output = |name: &str| OUTPUTS.iter().any(|prefix| name.starts_with(prefix));
    let written = inputs(plan).into_iter().filter(|(name, _)| is_output(name));
    written.map(|(name, _)| Ok((name.clone(), output.bytes(&name).map_err(|error| error.to_string())?))).collect()
}

fn inputs(plan: &Plan) -> Vec<(String, String)> {
    let counters = format!("random:{}", COUNTER_ATOMICS.len() as u32 * COUNTERS_EACH);
    let mut inputs = vec![
        ("digests", format!("zeros:{}", plan.invocations())),
        ("counters32", counters.clone()),
        ("counters64", counters),
        ("params.small", (plan.seed % 5).to_string()),
        ("params.count", (plan.invocations() * 3 / 4).to_string()),
        ("params.far", format!("random:{FAR_LENGTH}")),
        ("params.own", format!("random:{}", plan.buffers[1].length)),
        ("params.flags", format!("zeros:{}", plan.groups.iter().product::<u32>())),
    ];
    if plan.wild {
        let pages = format!("random:{}", addresses::PAGES);
        inputs.extend([
            ("grid", pages.clone()),
            ("sparse", pages.clone()),
            ("marks", pages),
            ("zeros", "zeros:1".into()),
        ]);
    }
    inputs.extend(plan.polling.and_then(|channel| channel.input(plan)));
    inputs.extend(plan.images.iter().flat_map(|images| images.inputs(plan)));
    inputs.extend(plan.buffers.iter().map(|buffer| (&*buffer.name, format!("random:{}", buffer.length))));
    inputs.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

fn flags(plan: &Plan) -> String {
    let inputs: String = inputs(plan).iter().map(|(name, value)| format!(" --in '{name}={value}'")).collect();
    let [x, y, z] = plan.groups;
    format!("--compare interp --groups {x},{y},{z} --subgroup-size {}{inputs}", plan.subgroup_size)
}

/// The assembly, and the parts that it is made of.
fn write(plan: &Plan, omitted: &HashSet<u64>, style: Style) -> (String, Vec<u64>) {
    let (mut writer, mut dice) = (Writer::new(plan, style, omitted), Dice::new(!plan.seed));
    for function in 0..statements::FUNCTIONS {
        let dice = &mut dice.fork();
        if function == 0 || writer.called.contains(&function) {
            writer.function(dice, function);
        }
    }
    (shorthand::expand(&(declarations(plan) + &writer.lines.join("\n"))), writer.parts)
}

fn declarations(plan: &Plan) -> String {
    let ([x, y, z], shared) = (plan.size, format!("array{}_u32", plan.workgroup_invocations()));
    let mut text = format!(
        "OpCapability PhysicalStorageBufferAddresses
         OpMemoryModel PhysicalStorageBuffer64 GLSL450
         OpExecutionMode %main LocalSize {x} {y} {z}
         buffer %digests %u32 4
         buffer %counters32 %u32 4
         buffer %counters64 %u64 8
         %pair = OpTypeStruct %u32 %u32
         %helper = OpTypeFunction %u32 %u32 %u32 %Function_array{ARRAY_LENGTH}_u32
         %private = OpVariable %Private_array{ARRAY_LENGTH}_u32 Private %null_array{ARRAY_LENGTH}_u32
         %sink = OpVariable %Private_u32 Private
         %trail = OpVariable %Private_u32 Private %null_u32
         %shared = OpVariable %Workgroup_{shared} Workgroup %null_{shared}
         %tally = OpVariable %Workgroup_u32 Workgroup %null_u32
         %words = OpTypeRuntimeArray %u32
         OpDecorate %words ArrayStride 4
         %Far = OpTypeStruct %words
         OpDecorate %Far Block
         OpMemberDecorate %Far 0 Offset 0
         %far = OpTypePointer PhysicalStorageBuffer %Far
         %Params = OpTypeStruct %u32 %u32 %far %far %far
         OpDecorate %Params Block
         %params = OpVariable %PushConstant_Params PushConstant
         OpName %params \"params\"\n"
    );
    let members = [("small", 0), ("count", 4), ("far", 8), ("own", 16), ("flags", 24)];
    for ((name, offset), member) in members.into_iter().zip(0..) {
        text += &format!("OpMemberName %Params {member} \"{name}\"\n");
        text += &format!("OpMemberDecorate %Params {member} Offset {offset}\n");
    }
    text.extend(plan.images.iter().map(images::Images::declarations));
    text.extend(plan.polling.map(polling::Channel::declarations));
    if plan.wild {
        text += &addresses::declarations();
    }
    for buffer in &plan.buffers {
        text += &format!(
            "buffer %{} %{} {}\n",
            buffer.name,
            buffer.element(),
            buffer.components * buffer.scalar.bits() / 8
        );
    }
    if plan.atomics && plan.types.contains(&Ty::Int(64)) {
        text += "OpCapability Int64Atomics\n";
    }
    if plan.subgroups {
        text += "OpExtension \"SPV_KHR_subgroup_rotate\"
                 OpExtension \"SPV_NV_shader_subgroup_partitioned\"
                 OpExtension \"SPV_KHR_cooperative_matrix\"
                 OpCapability CooperativeMatrixKHR
                 %A = OpTypeCooperativeMatrixKHR %u32 %u32_3 %u32_4 %u32_2 %u32_0
                 %B = OpTypeCooperativeMatrixKHR %u32 %u32_3 %u32_2 %u32_8 %u32_1
                 %C = OpTypeCooperativeMatrixKHR %u32 %u32_3 %u32_4 %u32_8 %u32_2\n";
        for kind in "Vote Ballot Arithmetic Shuffle ShuffleRelative Clustered Quad RotateKHR PartitionedEXT".split(' ')
        {
            text += &format!("OpCapability GroupNonUniform{kind}\n");
        }
    }
    text
}
