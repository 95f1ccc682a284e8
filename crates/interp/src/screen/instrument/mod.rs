//! The pass that compiles the screen into an inlined shader.
//!
//! Each check raises one of the [`alarms`]. Beside each scalar that may be undefined runs a *taint*, a bool that says
//! whether it is; most scalars provably never are, and have none.
//!
//! Which variables and loop parameters need taints is found by trying: the pass starts from none, notes those that
//! turn out to need them, and starts again until there are no more.

mod alarms;
mod buffers;
mod control;
mod device;
mod images;
mod pointers;
mod private;
mod tags;
mod values;
mod workgroup;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use spirkit_ir::{
    BlockId, ConstantId, Decorations, Editor, Flat, Function, Global, GlobalId, Origin, Pure, Scalar, Shader,
    SourceLine, Space, Target, TypeId, Value,
};
use spirkit_spirv::BuiltIn;

use self::pointers::Pointer;
use super::roots::Root;
use super::shadow::Variant;
use super::survey::Survey;
use super::{Declined, Interface, Request, Screen, Suspicion};

const MOST_ATTEMPTS: usize = 16;

/// Whether a scalar is undefined; `None` where it never is.
type Taint = Option<Value>;

/// What earlier attempts have learnt.
#[derive(Default)]
struct Facts {
    /// The variables that may be read while they hold something undefined, beside unset workgroup memory.
    shadowed: FxHashSet<Root>,
    /// The loop parameters, each with one of its scalars, that a later iteration may taint.
    carried: FxHashSet<(Value, usize)>,
    has_grown: bool,
}

/// Private variables that the screen adds, as pointers to them.
#[derive(Clone, Copy)]
struct State {
    accesses: Value,
    /// How many cells of device memory it was the first to write, and to read.
    claims: [Value; 2],
    /// A hash of the barriers that it has passed, and of their iterations.
    history: Value,
}

struct Instrumenter<'a, 'e> {
    editor: &'a mut Editor<'e>,
    /// The shader and the function as they were.
    source: &'a Shader,
    function: &'a Function,
    flat: &'a Flat<'a>,
    survey: &'a Survey,
    variant: &'a Variant,
    request: Request<'a>,
    subgroup_size: u32,
    facts: &'a mut Facts,
    word: TypeId,
    state: State,
    device: buffers::Buffers,
    alarms: alarms::Alarms,
    clocks: tags::Clocks,
    taints: FxHashMap<Value, Rc<[Taint]>>,
    constant_taints: FxHashMap<ConstantId, Rc<[Taint]>>,
    pointers: FxHashMap<Value, Pointer>,
    texels: FxHashMap<Value, images::Texel>,
    /// For each element that is chosen of an array of descriptors, its entry in the table.
    descriptors: FxHashMap<Value, Value>,
    /// For each target, the blocks that jump there, with the taints of the scalars that they carry.
    jumps: FxHashMap<Target, Vec<(BlockId, Vec<Taint>)>>,
    private: private::Shadows,
    workgroup: FxHashMap<Root, tags::Tags>,
    lines: Vec<(SourceLine, u32)>,
    marks: u32,
}

pub(super) fn instrument(
    screen: &Screen,
    variant: &Variant,
    request: Request<'_>,
) -> Result<(Shader, Interface), Declined> {
    let source = &screen.inlined;
    let function = &source.functions[source.entry.function];
    let flat = Flat::new(source);
    let mut facts = Facts::default();
    let is_free = |&set: &u32| source.globals.iter().all(|(_, global)| global.binding.is_none_or(|it| it.set != set));
    let set = (0..).find(is_free).unwrap_or(0);
    // A run of code starts a block, or follows a construct, which has at least one.
    let most_marks = if request.options.coverage { 2 * function.blocks.len() as u32 } else { 0 };
    let record_words = buffers::record_words(most_marks);
    for _ in 0..MOST_ATTEMPTS {
        let mut shader = source.clone();
        let interface = shader.edit(source.entry.function, |editor| {
            let body = std::mem::take(&mut editor.function.blocks[function.body].insts);
            let state = State::declare(editor);
            let device = buffers::Buffers::new(editor, set, record_words, variant);
            let mut instrumenter = Instrumenter {
                word: editor.shader.numeric(Scalar::U32, 1),
                editor,
                source,
                function,
                flat: &flat,
                survey: &screen.survey,
                variant,
                request,
                subgroup_size: screen.kernel_options.subgroup_size,
                facts: &mut facts,
                state,
                device,
                alarms: alarms::Alarms::default(),
                clocks: tags::Clocks::default(),
                taints: FxHashMap::default(),
                constant_taints: FxHashMap::default(),
                pointers: FxHashMap::default(),
                texels: FxHashMap::default(),
                descriptors: FxHashMap::default(),
                jumps: FxHashMap::default(),
                private: private::Shadows::default(),
                workgroup: FxHashMap::default(),
                lines: Vec::new(),
                marks: 0,
            };
            instrumenter.start_clocks();
            instrumenter.instructions(&body)?;
            instrumenter.compare_histories();
            instrumenter.hand_in_alarms();
            instrumenter.hand_in_counts();
            let Instrumenter { lines, alarms, .. } = instrumenter;
            Ok::<_, Declined>(Interface { set, lines, record_words, signals: alarms.signals })
        })?;
        if !std::mem::take(&mut facts.has_grown) {
            return Ok((shader, interface));
        }
    }
    Err("undefined values travel far in it")
}

impl State {
    fn declare(editor: &mut Editor) -> Self {
        let word = editor.shader.numeric(Scalar::U32, 1);
        let [accesses, written, read, history] = [(); _].map(|()| editor.variable(word, None));
        Self { accesses, claims: [written, read], history }
    }
}

/// A new global with this pointer type.
fn add_global(editor: &mut Editor, ty: TypeId) -> GlobalId {
    editor.shader.globals.push(Global {
        name: None,
        ty,
        binding: None,
        built_in: None,
        initializer: None,
        decorations: Decorations::default(),
        used: false,
        origin: Origin::default(),
    })
}

fn built_in(editor: &mut Editor, built_in: BuiltIn, components: u32) -> Value {
    let ty = editor.shader.numeric(Scalar::U32, components);
    let ty = editor.shader.pointer(Space::Input, ty);
    let global = add_global(editor, ty);
    editor.shader.globals[global].built_in = Some(built_in);
    let pointer = editor.global(global);
    editor.load(pointer)
}

impl Instrumenter<'_, '_> {
    fn or(&mut self, a: Taint, b: Taint) -> Taint {
        match (a, b) {
            (Some(a), Some(b)) if a != b => Some(self.editor.apply(Pure::LogicalOr, &[a, b])),
            _ => a.or(b),
        }
    }

    fn any(&mut self, taints: &[Taint]) -> Taint {
        let mut distinct: Vec<Value> = taints.iter().flatten().copied().collect();
        distinct.sort();
        distinct.dedup();
        distinct.into_iter().fold(None, |any, taint| self.or(any, Some(taint)))
    }

    /// `None` for a condition that is known not to hold.
    fn unless_false(&self, condition: Value) -> Taint {
        if self.editor.bits(condition) == Some(0) { None } else { Some(condition) }
    }

    fn as_bool(&mut self, taint: Taint) -> Value {
        taint.unwrap_or_else(|| self.editor.boolean(false))
    }

    fn update(&mut self, variable: Value, op: Pure, operand: Value) {
        let old = self.editor.load(variable);
        let new = self.editor.apply(op, &[old, operand]);
        self.editor.store(variable, new);
    }

    fn when(&mut self, condition: Value, build: impl FnOnce(&mut Self)) {
        let (_, then, _) = self.editor.branch(condition);
        let outer = std::mem::replace(&mut self.editor.block, then);
        build(self);
        self.editor.block = outer;
    }

    /// Keeps an access that leaves its memory out of the shadow. A quick screen need not, as it is flagged anyway.
    fn unless_outside(&mut self, outside: Taint, build: impl FnOnce(&mut Self)) {
        match outside {
            Some(outside) if self.locates() || !self.looks_for(Suspicion::Outside) => {
                let inside = self.editor.apply(Pure::LogicalNot, &[outside]);
                self.when(inside, build);
            }
            _ => build(self),
        }
    }
}
