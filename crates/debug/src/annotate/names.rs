//! Gives functions and variables the names that the user knows, and variables their scopes. A variable that is left with
//! no name is the compiler's own.

use std::collections::HashMap;

use rustc_hash::FxHashMap;
use spirkit_ir::{
    Decorations, Edit, Editor, Global, InstId, Op, Origin, Scalar, ScalarKind, Shader, SourceLine, SourceVariable,
    Space, Type, Value,
};
use spirkit_source::{POINTEE_SUFFIX, Scopes};
use spirkit_spirv::{self as spirv, Decoration, Id, InstIndex, Module, ShaderDebugInfo};

use crate::listing::Assembly;

/// Operands of `DebugGlobalVariable`, counted with the set and the number.
const GLOBAL_NAME: usize = 2;
const GLOBAL_VALUE: usize = 9;

/// An `OpName` stands, unless several ids have it or it could not be typed.
pub(super) fn take_from_assembly(shader: &mut Shader, module: &Module, assembly: &Assembly) {
    let mut counts: HashMap<String, usize> = HashMap::new();
    for inst in module.globals().filter(|inst| inst.op() == spirv::Op::Name) {
        *counts.entry(inst.string(1)).or_default() += 1;
    }
    let is_word = |name: &str| !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || it == '_');
    let choose = |given: Option<&str>, id: Option<Id>| match given {
        Some(name) if is_word(name) && counts.get(name) == Some(&1) => Some(name.to_owned()),
        _ => assembly.names.get(&id?).cloned(),
    };
    let result = |origin: Origin| module.get(InstIndex(origin.instruction))?.result();
    for variable in shader.variables.values_mut() {
        variable.name = choose(Some(&variable.name), Some(variable.id)).unwrap_or_default();
    }
    for global in shader.globals.values_mut() {
        global.name = choose(global.name.as_deref(), result(global.origin));
    }
    for function in shader.functions.values_mut() {
        function.name = choose(function.name.as_deref(), result(function.origin));
        for local in function.locals.values_mut() {
            local.name = choose(local.name.as_deref(), result(local.origin));
        }
    }
}

/// With `is_described` the module has said which variables the source has. Otherwise every result is one so far.
pub(super) fn take_from_source(shader: &mut Shader, is_described: bool) {
    for function in shader.functions.values_mut() {
        // glslang appends the parameters' types, and it and DXC mark an entry point's own code.
        let plain = |name: &str| name.split('(').next().unwrap_or(name).trim_start_matches("src.").replace('@', "");
        function.name = function.name.as_deref().map(plain);
    }
    let texts = Texts(shader.sources.iter().map(|(_, file)| file.text.as_deref().map(Scopes::new)).collect());
    if is_described {
        shader.variables.values_mut().for_each(|variable| texts.narrow_scope(variable));
    } else {
        shader.edit_each(|editor| declare_by_use(editor, &texts));
    }
}

/// The scopes of each source file that has its text.
struct Texts(Vec<Option<Scopes>>);

impl Texts {
    fn may_have(&self, name: &str) -> bool {
        self.0.is_empty() || self.0.iter().any(|scopes| scopes.as_ref().is_none_or(|scopes| scopes.has_word(name)))
    }

    /// Takes the declaration that the variable's name refers to at a line.
    fn find(&self, variable: &mut SourceVariable, used: SourceLine) {
        let scopes = self.0[used.file.index()].as_ref();
        if let Some(scope) = scopes.and_then(|scopes| scopes.of_variable(&variable.name, used.line)) {
            variable.declared = Some(SourceLine { line: *scope.start(), ..used });
            variable.scope = Some(scope);
        }
    }

    /// slangc has no scopes within a function.
    fn narrow_scope(&self, variable: &mut SourceVariable) {
        let Some(declared) = variable.declared else { return };
        variable.scope = variable.scope.take().map(|scope| declared.line..=*scope.end());
        self.find(variable, declared);
    }
}

/// A variable in memory starts to exist with its function. One whose declaration sets it is moved after that store, so
/// that until then its name still means what it did before.
fn declare_by_use(editor: &mut Editor<'_>, texts: &Texts) {
    let function = &*editor.function;
    let mut first_uses: FxHashMap<Value, InstId> = FxHashMap::default();
    // A compiler may set all variables at the function's start, with no line.
    let position = |inst: InstId| (function.insts[inst].origin.line.is_none(), function.insts[inst].origin.instruction);
    for id in function.live_insts().filter(|&id| !matches!(function.insts[id].op, Op::Debug(_))) {
        for &local in function.insts[id].args.iter().filter(|&&arg| function.as_local(arg).is_some()) {
            let first = first_uses.entry(local).or_insert(id);
            *first = std::cmp::min_by_key(*first, id, |&inst| position(inst));
        }
    }

    let mut moved: FxHashMap<InstId, Vec<InstId>> = FxHashMap::default();
    let mut dropped = Vec::new();
    editor.rewrite(|editor, id, inst| {
        if let Some(mut placed) = moved.remove(&id) {
            placed.insert(if matches!(inst.op, Op::Store(_)) { 0 } else { placed.len() }, id);
            placed.into_iter().for_each(|inst| editor.place(inst));
            return Edit::Remove;
        }
        let Op::Debug(binding) = &inst.op else { return Edit::Keep };
        let variable = &mut editor.shader.variables[binding.variable];
        let first_use = first_uses.get(&inst.args[0]);
        let is_pointer = variable.name.ends_with(POINTEE_SUFFIX);
        variable.name.truncate(variable.name.len() - if is_pointer { POINTEE_SUFFIX.len() } else { 0 });
        if !texts.may_have(&variable.name) {
            variable.name.clear();
        }
        let used = first_use.map_or(inst.origin, |&first| editor.function.insts[first].origin).line;
        if let Some(used) = used {
            texts.find(variable, used);
        }
        let is_set_where_declared =
            variable.declared.zip(used).is_some_and(|(declared, used)| declared.line == used.line);
        let Some(&first_use) = first_use.filter(|_| is_set_where_declared || is_pointer) else { return Edit::Keep };
        if is_pointer {
            // What was stored was loaded only to show the pointer, and must not count as an access.
            let function = &mut *editor.function;
            let stored = function.insts[first_use].args.get(1).and_then(|&value| function.producer(value));
            if let Some(load) = stored.filter(|&load| matches!(function.insts[load].op, Op::Load(_))) {
                function.insts[id].args[0] = function.insts[load].args[0];
                dropped.push((load, first_use));
            }
        }
        moved.entry(first_use).or_default().push(id);
        Edit::Remove
    });
    for (load, store) in dropped {
        leave_only_line(editor, load, store);
    }
}

/// Takes a load and the store of its result out. The load's place keeps an instruction, for its line to have code.
fn leave_only_line(editor: &mut Editor<'_>, load: InstId, store: InstId) {
    let zero = editor.zero(editor.ty(editor.function.insts[load].results[0]));
    let always = editor.boolean(true);
    let insts = &mut editor.function.insts;
    insts[load].op = Op::Select;
    insts[load].args = [always, zero, zero].into();
    insts[store].op = Op::Assume(Default::default());
    insts[store].args = [always][..].into();
}

/// Makes a private variable of each scalar constant that has a name, so that expressions can use it.
pub(super) fn add_constants(shader: &mut Shader, module: &Module, specialization: &[(u32, u64)]) {
    let named = module.globals().filter_map(|inst| match inst.debug_info() {
        Some(ShaderDebugInfo::DebugGlobalVariable) => {
            Some((module.string(inst.id(GLOBAL_NAME))?, inst.id(GLOBAL_VALUE)))
        }
        _ if inst.op() == spirv::Op::Name => Some((inst.string(1), inst.id(0))),
        _ => None,
    });
    for (name, id) in named {
        let Some((scalar, default)) = scalar_constant(module, id) else { continue };
        let spec_id = module.decoration(id, Decoration::SpecId).map(|it| it.literal());
        let bits = specialization.iter().find(|&&(given, _)| Some(given) == spec_id).map_or(default, |&(_, bits)| bits);
        let bits = if scalar == Scalar::BOOL { u64::from(bits != 0) } else { bits & scalar.num().mask() };
        let initializer = shader.scalar_constant(scalar, bits);
        let ty = shader.types.intern(Type::Scalar(scalar));
        let ty = shader.pointer(Space::Private, ty);
        shader.globals.push(Global {
            name: Some(name),
            ty,
            binding: None,
            built_in: None,
            initializer: Some(initializer),
            decorations: Decorations::default(),
            used: true,
            origin: Origin { instruction: module.def(id).map_or(0, |inst| inst.index().0), ..Origin::default() },
        });
    }
}

fn scalar_constant(module: &Module, id: Id) -> Option<(Scalar, u64)> {
    let (inst, ty) = (module.def(id)?, module.def(module.type_of(id)?)?);
    let kind = match (inst.op(), ty.op()) {
        (spirv::Op::ConstantTrue | spirv::Op::SpecConstantTrue, _) => return Some((Scalar::BOOL, 1)),
        (spirv::Op::ConstantFalse | spirv::Op::SpecConstantFalse, _) => return Some((Scalar::BOOL, 0)),
        (spirv::Op::Constant | spirv::Op::SpecConstant, spirv::Op::TypeFloat) if ty.operand_count() == 1 => {
            ScalarKind::Float
        }
        (spirv::Op::Constant | spirv::Op::SpecConstant, spirv::Op::TypeInt) if ty.literal(1) == 0 => {
            ScalarKind::Unsigned
        }
        (spirv::Op::Constant | spirv::Op::SpecConstant, spirv::Op::TypeInt) => ScalarKind::Signed,
        _ => return None,
    };
    let bits = [16, 32, 64].into_iter().find(|&bits| u32::from(bits) == ty.literal(0))?;
    Some((Scalar { kind, bits }, inst.operand(0)?.bits()))
}
