//! Functions and their statements.

use spirkit_ir::{Effect, FunctionId, Inst, LocalId, Op, TypeId, Value, ValueDef};

use super::code::{Code, joined};
use super::names::Names;
use super::{Frame, Writer};
use crate::tree::{Case, Condition, Loop, LoopKind, Stmt, Tree, can_finish};

/// What DXC puts before the name of a parameter, for the variable that it passes.
const DXC_ARGUMENT: &str = "param.var.";

impl Writer<'_> {
    pub(super) fn function(&mut self, id: FunctionId, Tree { inlining, body }: Tree) {
        let function = &self.shader.functions[id];
        self.frame = Frame::new(self.shader, id, inlining, false);
        self.origin = function.blocks[function.body].origin;
        if !self.is_entry() {
            self.functions.insert(id, self.names.global(function.name.as_deref().unwrap_or("function")));
        }
        // Types are named before variables, which then give way to them.
        let is_plain = |ty: TypeId| self.shader.types[ty].scalar().is_some();
        let params = function.blocks[function.body].params.iter().map(|&param| self.variable_type(param));
        let locals = function.locals.values().filter_map(|local| Some(self.shader.pointee_type(local.ty)?.1));
        if !params.chain(locals).all(is_plain) {
            function.visit_uses(|value, user| {
                if let (ValueDef::Local(_) | ValueDef::Param(_), Some(_)) = (function.values[value].def, user) {
                    self.introduce(self.variable_type(value));
                }
            });
        }
        self.names.enter_scope();
        let params = function.blocks[function.body].params.iter().map(|&param| self.parameter(param)).collect();
        self.line("");
        self.dialect.open_function(self, &self.functions[&id].clone(), params);
        self.statements(&body);
        match function.result {
            _ if !can_finish(&body) => {}
            Some(ty) => {
                // Never reached, which not every compiler can tell.
                let name = self.names.local("unreachable");
                let declaration = self.dialect.variable(self, None, ty, &name, None);
                self.simple(&declaration);
                self.simple(&format!("return {name}"));
            }
            None if self.frame.outputs.is_some() => self.statement(&Stmt::Return(None)),
            None => {}
        }
        self.close("");
        self.names.leave_scope();
    }

    fn variable_type(&self, value: Value) -> TypeId {
        if self.shader.is_reference(self.ty(value)) { self.pointee(value) } else { self.ty(value) }
    }

    /// A name with the type of a value, or of what it points to.
    pub fn value_declarator(&mut self, value: Value, name: &str) -> String {
        let ty = self.variable_type(value);
        let precision = self.dialect.precision(self.shader, &self.frame.function.values[value].decorations, ty);
        joined([precision, &self.declarator(ty, name)])
    }

    fn parameter(&mut self, param: Value) -> String {
        let ty = self.variable_type(param);
        self.introduce(ty);
        let name = self.names.local(self.frame.function.values[param].name.as_deref().unwrap_or("arg"));
        let (declarator, code) = match self.shader.is_reference(self.ty(param)) {
            true => self.dialect.reference_parameter(self, param, &name),
            false => (self.value_declarator(param, &name), name.into()),
        };
        self.frame.values.insert(param, code);
        declarator
    }

    pub fn statements(&mut self, list: &[Stmt]) {
        list.iter().for_each(|stmt| self.statement(stmt));
    }

    pub fn simple(&mut self, text: &str) {
        if !text.is_empty() {
            self.code_line(text, ";");
        }
    }

    pub fn statement(&mut self, stmt: &Stmt) {
        if self.dialect.statement(self, stmt) {
            return;
        }
        match stmt {
            Stmt::Do(_) | Stmt::Declare(..) => {
                let text = self.clause(stmt);
                self.simple(&text);
            }
            Stmt::If(condition, then, otherwise) => self.branch(*condition, then, otherwise),
            Stmt::Switch(selector, cases) => self.switch(*selector, cases),
            Stmt::Loop(it) => self.repetition(it),
            Stmt::Break => self.simple("break"),
            Stmt::Continue => self.simple("continue"),
            Stmt::Discard => self.simple("discard"),
            Stmt::Return(None) => {
                self.simple(&self.frame.outputs.as_ref().map_or("return".into(), |outputs| format!("return {outputs}")))
            }
            Stmt::Return(Some(value)) => {
                let value = self.value(*value);
                self.simple(&format!("return {value}"));
            }
        }
    }

    /// A statement with no others inside it, less its semicolon.
    fn clause(&mut self, stmt: &Stmt) -> String {
        match *stmt {
            Stmt::Declare(local, value) => self.declaration(local, value, Names::temporary),
            Stmt::Do(inst) => self.instruction(&self.frame.function.insts[inst]),
            _ => String::new(),
        }
    }

    /// `invent` names a variable that the module does not.
    fn declaration(&mut self, local: LocalId, value: Option<Value>, invent: fn(&mut Names) -> String) -> String {
        let info = &self.frame.function.locals[local];
        self.origin = info.origin;
        let ty = self.shader.pointee_type(info.ty).map_or(info.ty, |(_, ty)| ty);
        if self.shader.is_reference(ty) {
            return self.refuse("a variable that holds a pointer or a handle");
        }
        let value = value.map(|value| self.initializer(value));
        let name = match &info.name {
            Some(name) => self.names.local(name.strip_prefix(DXC_ARGUMENT).unwrap_or(name)),
            None => invent(&mut self.names),
        };
        let declaration = self.dialect.variable(self, Some(local), ty, &name, value);
        self.frame.locals[local.index()] = name;
        declaration
    }

    fn instruction(&mut self, inst: &Inst) -> String {
        self.origin = inst.origin;
        let code = self.expression(inst);
        match inst.results.first() {
            Some(&result) if self.frame.inlining.is_used(result) => self.dialect.named_result(self, inst, code),
            Some(_) => self.dialect.unused_result(inst, code),
            None => code.text,
        }
    }

    /// Declares an instruction's result with its type, which is named first.
    pub fn typed_result(&mut self, inst: &Inst, value: Code) -> String {
        let ty = self.ty(inst.results[0]);
        self.introduce(ty);
        let name = self.name_result(inst);
        joined([&self.value_declarator(inst.results[0], &name), " = ", &value.text])
    }

    /// A value with no name of its own is called after the variable that it was read from, or just numbered.
    pub fn name_result(&mut self, inst: &Inst) -> String {
        let (function, result) = (self.frame.function, inst.results[0]);
        let derived = match (&inst.op, inst.args.first().map(|&arg| function.values[arg].def)) {
            (Op::Load(_), Some(ValueDef::Local(local))) => {
                function.locals[local].name.as_ref().map(|name| format!("old_{name}"))
            }
            (Op::Intrinsic(it), Some(_)) if it.effect == Effect::Synchronizes => Some("previous".into()),
            _ => None,
        };
        let name = match function.values[result].name.clone().or(derived) {
            Some(name) => self.names.local(&name),
            None => self.names.temporary(),
        };
        self.frame.values.insert(result, name.clone().into());
        name
    }

    pub fn branch(&mut self, condition: Condition, then: &[Stmt], otherwise: &[Stmt]) {
        let code = self.condition(condition);
        self.open(self.dialect.head("if", &code));
        self.statements(then);
        let mut rest = otherwise;
        while !rest.is_empty() {
            self.names.leave_scope();
            self.depth -= 1;
            if let [Stmt::If(condition, then, otherwise)] = rest {
                let code = self.condition(*condition);
                self.open(self.dialect.head("} else if", &code));
                self.statements(then);
                rest = otherwise;
            } else {
                self.open("} else");
                self.statements(std::mem::take(&mut rest));
            }
        }
        self.close("");
    }

    fn switch(&mut self, selector: Value, cases: &[Case]) {
        let (code, scalar) = (self.value(selector), self.scalar(selector));
        self.open(self.dialect.head("switch", &code));
        for (at, case) in cases.iter().enumerate() {
            let is_entered = at > 0 && can_finish(&cases[at - 1].body);
            if case.is_default && matches!(case.body[..], [Stmt::Break]) && cases.len() > 1 && !is_entered {
                continue;
            }
            // The default stands for its own selectors.
            let labels: Vec<_> =
                case.selectors.iter().map(|&bits| format!("case {}:", self.literal(scalar, bits))).collect();
            self.open(if case.is_default { "default:".into() } else { labels.join(" ") });
            self.statements(&case.body);
            if can_finish(&case.body) {
                self.line("// Falls through.");
            }
            self.close("");
        }
        self.close("");
    }

    fn repetition(&mut self, it: &Loop) {
        let has_scope = self.dialect.has_loop_scopes();
        if has_scope {
            self.names.enter_scope();
        }
        match (it.kind, it.until) {
            (LoopKind::For, _) => self.counted_loop(it),
            (LoopKind::Do, Some(until)) => {
                self.open("do");
                self.statements(&it.body);
                let code = self.condition(!until);
                self.close(&format!(" while ({code});"));
            }
            _ => self.refuse("this loop"),
        }
        if has_scope {
            self.names.leave_scope();
        }
    }

    fn counted_loop(&mut self, it: &Loop) {
        let first = match it.first {
            Some(Stmt::Declare(local, value)) => self.declaration(local, value, Names::counter),
            _ => String::new(),
        };
        let condition = it.condition.map(|condition| self.condition(condition));
        let step: Vec<_> = it.step.iter().map(|stmt| self.clause(stmt)).collect();
        self.open(match (condition, &step[..]) {
            (condition, []) => self.dialect.head("while", &condition.unwrap_or_else(|| "true".into())),
            (condition, _) => format!("for ({first}; {}; {})", condition.unwrap_or_default(), step.join(", ")),
        });
        self.statements(&it.body);
        self.close("");
    }
}
