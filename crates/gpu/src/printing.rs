//! Collects `debugPrintf`, which drivers ignore: the module is rewritten to write each call's values to a buffer.
//!
//! The buffer is words: how many have been claimed, how many calls found no room, and then the records. A record is the
//! number of a call in the module, from 1, and its values. One that does not fit goes to spare room at the end, so that
//! the rewrite adds no branch.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use spirkit_ir::Arena;
use spirkit_job::{
    Binding, ComputePass, Descriptor, Error, Memory, MemoryId, RunReport, Scalar, ScalarKind, ShaderStage, format_print,
};
use spirkit_spirv::edit::Editor;
use spirkit_spirv::{
    Class, Decoration, Diagnostic, ExtSet, Id, Inst, MemoryModel, Module, NumberType, Op, Scope, StorageClass, bindings,
};

const CLAIMED: u32 = 0;
const DROPPED: u32 = 1;
const RECORDS: u32 = 2;
/// The words of records that one dispatch can leave.
const CAPACITY: u32 = 1 << 20;

/// One `debugPrintf` of the module.
struct Call {
    format: String,
    scalars: Vec<Scalar>,
}

fn word_count(scalar: &Scalar) -> usize {
    usize::from(scalar.bits).div_ceil(32)
}

pub struct Log {
    /// The buffer, which follows the job's own memories.
    pub memory: MemoryId,
    calls: Vec<Call>,
}

impl Log {
    pub fn is_needed(stage: &ShaderStage) -> bool {
        prints(&stage.module).next().is_some()
    }

    /// Makes a pass fill a log, which is added to `memories`. `None` if it prints nothing.
    pub fn attach(pass: &mut ComputePass, memories: &mut Arena<Memory>) -> Result<Option<Self>, Error> {
        if !Self::is_needed(&pass.stage) {
            return Ok(None);
        }
        let (module, binding) = (pass.stage.module.clone(), free_binding(pass));
        let mut rewriter = Rewriter::new(&module, binding);
        let calls: Vec<Call> = (1..).zip(prints(&module)).map(|(number, print)| rewriter.call(number, print)).collect();
        let spare: usize =
            calls.iter().map(|call| 1 + call.scalars.iter().map(word_count).sum::<usize>()).max().unwrap_or(0);
        let bytes = vec![0; ((RECORDS + CAPACITY) as usize + spare) * size_of::<u32>()];

        pass.stage.module = Arc::new(Module::from_words(rewriter.editor.finish())?);
        let memory = memories.push(Memory::buffer("debugPrintf", bytes));
        pass.bindings
            .insert(binding, vec![Descriptor::Buffer { range: memory.into(), storage: true, dynamic_offset: None }]);
        Ok(Some(Self { memory, calls }))
    }

    /// Adds what the buffer's `bytes` hold to a report.
    pub fn read(&self, bytes: &[u8], report: &mut RunReport) {
        let words: Vec<u32> = bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        let mut records = words[RECORDS as usize..][..CAPACITY as usize].iter().copied();
        while let Some(call) = records.next().and_then(|number| self.calls.get(number.checked_sub(1)? as usize)) {
            let value = |scalar: &Scalar| {
                let words = records.by_ref().take(word_count(scalar));
                (*scalar, words.zip([0, 32]).map(|(word, shift)| u64::from(word) << shift).sum())
            };
            let values: Vec<_> = call.scalars.iter().map(value).collect();
            report.printed.push(format_print(&call.format, &values));
        }
        if let dropped @ 1.. = words[DROPPED as usize] {
            report.findings.push(Diagnostic::warning(format!("{dropped} more printed lines were dropped")));
        }
    }
}

fn prints(module: &Module) -> impl Iterator<Item = Inst<'_>> {
    let code = module.instructions().skip_while(|inst| inst.op() != Op::Function);
    code.filter(|inst| matches!(inst.ext_inst(), Some((ExtSet::DebugPrintf, _))))
}

/// One in set 0 that neither the pass nor any variable has.
fn free_binding(pass: &ComputePass) -> Binding {
    let declared = bindings::descriptors(&pass.stage.module).map(|variable| variable.binding);
    let taken: BTreeSet<u32> = declared.chain(pass.bindings.keys().copied()).map(|it| it.binding).collect();
    Binding { set: 0, binding: (0..).zip(&taken).take_while(|&(free, &taken)| free == taken).count() as u32 }
}

struct Rewriter<'m> {
    module: &'m Module,
    editor: Editor<'m>,
    /// Types and constants, which SPIR-V may forbid to declare twice.
    declared: HashMap<(Op, Option<Id>, Vec<u32>), Id>,
    storage: StorageClass,
    scope: Scope,
    buffer: Id,
}

impl<'m> Rewriter<'m> {
    /// Declares the buffer.
    fn new(module: &'m Module, Binding { set, binding }: Binding) -> Self {
        let minor = module.version().minor;
        let (storage, block) = if minor >= 3 {
            (StorageClass::StorageBuffer, Decoration::Block)
        } else {
            (StorageClass::Uniform, Decoration::BufferBlock)
        };
        // There the device's scope would need a capability.
        let has_vulkan_model = module
            .globals()
            .any(|inst| inst.op() == Op::MemoryModel && inst.value::<MemoryModel>(1) == MemoryModel::Vulkan);
        let scope = if has_vulkan_model { Scope::QueueFamily } else { Scope::Device };
        let types = module
            .globals()
            .filter(|inst| matches!(inst.op(), Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector));
        let declared =
            types.filter_map(|inst| Some(((inst.op(), None, inst.args().to_vec()), inst.result()?))).collect();
        let mut this = Self { module, editor: Editor::new(module), declared, storage, scope, buffer: Id(0) };

        let uint = this.uint();
        let editor = &mut this.editor;
        let array = editor.global(Op::TypeRuntimeArray, None, &[uint.0]);
        let structure = editor.global(Op::TypeStruct, None, &[array.0]);
        let pointer = editor.global(Op::TypePointer, None, &[storage.0, structure.0]);
        let buffer = editor.global(Op::Variable, Some(pointer), &[storage.0]);
        let follows_annotations = |inst: &Inst<'_>| {
            matches!(inst.op(), Op::Line | Op::NoLine)
                || inst.info().is_some_and(|it| it.class == Class::TypeDeclaration)
        };
        if let Some(at) = module.globals().find(follows_annotations) {
            editor.insert(at, Op::Decorate, &[array.0, Decoration::ArrayStride.0, size_of::<u32>() as u32]);
            editor.insert(at, Op::MemberDecorate, &[structure.0, 0, Decoration::Offset.0, 0]);
            editor.insert(at, Op::Decorate, &[structure.0, block.0]);
            editor.insert(at, Op::Decorate, &[buffer.0, Decoration::DescriptorSet.0, set]);
            editor.insert(at, Op::Decorate, &[buffer.0, Decoration::Binding.0, binding]);
        }
        for entry in module.globals().filter(|inst| minor >= 4 && inst.op() == Op::EntryPoint) {
            editor.push_argument(entry, buffer);
        }
        Self { buffer, ..this }
    }

    fn declare(&mut self, op: Op, ty: Option<Id>, args: &[u32]) -> Id {
        *self.declared.entry((op, ty, args.to_vec())).or_insert_with(|| self.editor.global(op, ty, args))
    }

    fn uint(&mut self) -> Id {
        self.declare(Op::TypeInt, None, &[32, 0])
    }

    fn constant(&mut self, value: u32) -> u32 {
        let uint = self.uint();
        self.declare(Op::Constant, Some(uint), &[value]).0
    }

    /// Adds an operation that gives a word.
    fn compute(&mut self, at: Inst<'m>, op: Op, args: &[u32]) -> u32 {
        let uint = self.uint();
        self.editor.before(at, op, uint, args).0
    }

    /// A pointer to a word of the buffer.
    fn element(&mut self, at: Inst<'m>, index: u32) -> u32 {
        let (uint, member) = (self.uint(), self.constant(0));
        let pointer = self.declare(Op::TypePointer, None, &[self.storage.0, uint.0]);
        self.editor.before(at, Op::AccessChain, pointer, &[self.buffer.0, member, index]).0
    }

    /// Adds to a counter, and gives what it was.
    fn count(&mut self, at: Inst<'m>, counter: u32, amount: u32) -> u32 {
        let [index, scope, relaxed] = [counter, self.scope.0, 0].map(|value| self.constant(value));
        let pointer = self.element(at, index);
        self.compute(at, Op::AtomicIAdd, &[pointer, scope, relaxed, amount])
    }

    /// Makes a call write its record.
    fn call(&mut self, number: u32, print: Inst<'m>) -> Call {
        let format = self.module.def(print.id(2)).filter(|inst| inst.op() == Op::String).map(|inst| inst.string(0));
        let mut call = Call { format: format.unwrap_or_default(), scalars: Vec::new() };
        let mut record = vec![self.constant(number)];
        // Lifting has refused whatever cannot be printed, unless the entry point never reaches it.
        for argument in print.ids_from(3) {
            for (value, ty) in self.components(print, argument) {
                call.scalars.extend(self.push_words(print, value, ty, &mut record));
            }
        }

        let len = record.len() as u32;
        let [zero, one, size, last, spare] =
            [0, 1, len, CAPACITY.saturating_sub(len), CAPACITY].map(|value| self.constant(value));
        let (claimed, boolean) = (self.count(print, CLAIMED, size), self.declare(Op::TypeBool, None, &[]));
        let fits = self.editor.before(print, Op::ULessThanEqual, boolean, &[claimed, last]).0;
        let dropped = self.compute(print, Op::Select, &[fits, zero, one]);
        self.count(print, DROPPED, dropped);
        let start = self.compute(print, Op::Select, &[fits, claimed, spare]);
        for (offset, word) in (RECORDS..).zip(record) {
            let offset = self.constant(offset);
            let index = self.compute(print, Op::IAdd, &[start, offset]);
            let pointer = self.element(print, index);
            self.editor.insert(print, Op::Store, &[pointer, word]);
        }
        call
    }

    /// The scalars of a value, each with its type.
    fn components(&mut self, at: Inst<'m>, value: Id) -> Vec<(u32, Inst<'m>)> {
        let module = self.module;
        let Some(ty) = module.type_of(value).and_then(|ty| module.def(ty)) else { return Vec::new() };
        if ty.op() != Op::TypeVector {
            return vec![(value.0, ty)];
        }
        let Some(component) = module.def(ty.id(0)) else { return Vec::new() };
        let extract = |index| (self.editor.before(at, Op::CompositeExtract, ty.id(0), &[value.0, index]).0, component);
        (0..ty.literal(1).min(16)).map(extract).collect()
    }

    /// Appends the bits of a scalar to `record`, and says how to read them.
    fn push_words(&mut self, at: Inst<'m>, mut value: u32, ty: Inst<'m>, record: &mut Vec<u32>) -> Option<Scalar> {
        let scalar = match (ty.op(), ty.number_type()) {
            (Op::TypeBool, _) => Scalar::BOOL,
            (Op::TypePointer, _) => Scalar::U64,
            (_, Some(NumberType::Int { width, signed })) => {
                Scalar { kind: if signed { ScalarKind::Signed } else { ScalarKind::Unsigned }, bits: width as u8 }
            }
            (_, Some(NumberType::Float { width: 16, .. })) => {
                let float = self.declare(Op::TypeFloat, None, &[32]);
                value = self.editor.before(at, Op::FConvert, float, &[value]).0;
                Scalar::F32
            }
            (_, Some(NumberType::Float { width, .. })) => Scalar { kind: ScalarKind::Float, bits: width as u8 },
            _ => return None,
        };
        match scalar.bits {
            1 => {
                let [zero, one] = [0, 1].map(|value| self.constant(value));
                record.push(self.compute(at, Op::Select, &[value, one, zero]));
            }
            32 if scalar.kind == ScalarKind::Unsigned => record.push(value),
            32 => record.push(self.compute(at, Op::Bitcast, &[value])),
            64 => {
                let uint = self.uint();
                let pair = self.declare(Op::TypeVector, None, &[uint.0, 2]);
                let halves = self.editor.before(at, Op::Bitcast, pair, &[value]).0;
                record.extend([0, 1].map(|half| self.compute(at, Op::CompositeExtract, &[halves, half])));
            }
            _ => record.push(self.compute(at, Op::UConvert, &[value])),
        }
        Some(scalar)
    }
}
