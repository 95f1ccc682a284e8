//! The limits on untrusted input, all far above what real shaders need. `docs/limits.md` lists them for users.

// Reading.

/// The largest file that is read, in bytes. It keeps every offset within 32 bits.
pub const MAX_INPUT_BYTES: usize = 1 << 30;

/// The most words in one instruction, which its 16-bit word count sets.
pub const MAX_INSTRUCTION_WORDS: usize = 0xffff;

/// The most layers of line numbers, quotation marks and the like that are peeled from pasted text.
pub const MAX_PASTED_LAYERS: usize = 16;

/// The most tokens along one expression or one `else if` chain of WGSL, which naga follows by recursion.
pub const MAX_WGSL_CHAIN_TOKENS: usize = 16_384;

/// The most assignments to swizzles and constant calls in WGSL for each of which naga parses the source again.
pub const MAX_WGSL_STAND_INS: usize = 1024;

/// The most copies of WGSL's functions, one for each kind of pointer that they are passed.
pub const MAX_WGSL_FUNCTION_COPIES: usize = 4096;

/// The longest name that the disassembler derives from other names, which could otherwise double at each type.
pub const MAX_DERIVED_NAME_BYTES: usize = 4096;

// The specification's universal limits, where more than the validator needs them.

/// The largest id bound of a valid module.
pub const MAX_ID_BOUND: u32 = 0x3f_ffff;

/// The deepest nesting of structures in a valid module, and of any types that recursive code follows.
pub const MAX_TYPE_DEPTH: usize = 255;

/// The deepest nesting of structured control flow in a valid function.
pub const MAX_CONTROL_FLOW_DEPTH: usize = 1023;

// Lifting.

/// The deepest nesting of constructs and calls together. Lifting may make two constructs of one.
pub const MAX_SHADER_NESTING: usize = 2 * (MAX_CONTROL_FLOW_DEPTH + 1);

/// The size of a shader with every call inlined, each instruction counting as the scalars that it moves.
pub const MAX_SHADER_SIZE: u64 = 1 << 23;

/// The most scalars in one value, each array and structure counting as one more.
pub const MAX_VALUE_SCALARS: u64 = 1 << 17;

/// The same count for one function, private or workgroup variable.
pub const MAX_VARIABLE_SCALARS: u64 = 1 << 24;

/// The most bytes in all such variables together, with every call inlined.
pub const MAX_VARIABLE_BYTES: u32 = 1 << 26;

/// The most components of a vector: what Vulkan promises of every device that has long ones.
pub const MAX_VECTOR_COMPONENTS: u32 = 1024;

/// The most instructions that translation may grow a function to, or add by copying functions.
pub const MAX_TRANSLATED_INSTRUCTIONS: usize = 1 << 21;

// The engines.

/// The most invocations in a workgroup that is run.
pub const MAX_WORKGROUP_INVOCATIONS: u64 = 1 << 16;

/// The most rows or columns of a cooperative matrix. Devices offer 8 to 32.
pub const MAX_COOPERATIVE_SIDE: u32 = 128;

/// Scalar operations in a shader once the JIT has inlined its calls and expanded its compound operations.
pub const MAX_KERNEL_VALUES: usize = 1 << 21;

/// Accesses to memory in the JIT's optimised shader, counted once for each native vector of lanes that run together.
pub const MAX_KERNEL_ACCESSES: usize = 1 << 18;

/// The most scalars that the interpreter lays out for one shader, those of each operation's primitives included.
pub const MAX_INTERPRETER_SCALARS: usize = 1 << 24;

/// The most memory in which the interpreter keeps the private values of one workgroup.
pub const MAX_INTERPRETER_WORKGROUP_BYTES: u64 = memory(2 << 30);

/// The most releases that the checker remembers in one dispatch. Past that it takes any acquire to order everything.
pub const MAX_CHECKED_RELEASES: usize = 1 << 22;

/// The most releases that the checker searches through in one dispatch, with the same effect.
pub const MAX_CHECKER_SEARCH_STEPS: u64 = 1 << 25;

// What a run is given, and what it leaves.

/// The largest buffer or image: a page under 2 GiB, so that every offset into it and its slack fits an `i32`.
pub const MAX_ALLOCATION_BYTES: u64 = (1 << 31) - 4096;

/// The most memory that the inputs of one run may take.
pub const MAX_JOB_BYTES: u64 = memory(4 << 30);

/// The most descriptors that one run binds.
pub const MAX_DESCRIPTORS: u64 = 1 << 20;

/// The most `debugPrintf` output that is kept from one dispatch.
pub const MAX_PRINTED_BYTES: usize = 64 << 20;

/// The most steps that a trace keeps, since a loop may run for ever.
pub const MAX_TRACED_STEPS: usize = 1 << 20;

/// The most bytes in all the buffers and images of one test script.
pub const MAX_SCRIPT_BUFFER_BYTES: u64 = memory(1 << 30);

/// The most numbers in all the structures of one test script, where nesting could double them with each line.
pub const MAX_SCRIPT_STRUCT_COMPONENTS: usize = 1 << 16;

/// The most cells of a script's `DRAW_GRID`, whose vertices then take 48 MiB.
pub const MAX_SCRIPT_GRID_CELLS: u64 = 1 << 20;

// Comparing and debugging.

/// The most entry points of a module that are optimised, compared or laid out together. Each takes a pass over it.
pub const MAX_JOINT_ENTRY_POINTS: usize = 2048;

/// The most members in an interface that is compared. Structures that each hold the one before twice have far more.
pub const MAX_COMPARED_MEMBERS: usize = 1 << 18;

/// The largest request to the debugger, in bytes.
pub const MAX_REQUEST_BYTES: u64 = 16 << 20;

/// The most breakpoints that a client may have asked for at once. Each is looked at in every step.
pub const MAX_BREAKPOINTS: usize = 1024;

/// The most tokens in an expression of the debugger. It bounds the depth that parsing and evaluation recurse to.
pub const MAX_EXPRESSION_TOKENS: usize = 256;

/// The most numbers in a file of watched values or of workgroup memory.
pub const MAX_RECORDED_SCALARS: usize = 1 << 26;

/// Under `cargo fuzz` such a limit is a thousandth of itself, so that reaching it takes no time.
#[allow(unexpected_cfgs)]
const fn memory(bytes: u64) -> u64 {
    if cfg!(fuzzing) { bytes >> 10 } else { bytes }
}
