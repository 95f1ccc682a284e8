//! Functions and their statements.

use spirkit_ir::{FunctionId, Inst, LocalId, Op, Type, TypeId, Value, ValueDef};

use super::code::Code;
use super::{Frame, Writer};
use crate::Language;
use crate::tree::inline::{Inlining, is_statement};
use crate::tree::{self, Case, Condition, Loop, Stmt, breaks, can_finish};

impl Writer<'_> {
    pub fn function(&mut self, id: FunctionId) {
        let function = &self.program.shader.functions[id];
        self.frame = Frame::new(self.program, id, Inlining::new(self.program, &self.summaries, function), false);
        self.origin = function.blocks[function.body].origin;
        let body = tree::build(function, &mut self.frame.inlining);
        if self.language == Language::Wgsl {
            self.frame.unchanging = super::wgsl::unchanging_variables(function);
        }
        if !self.is_entry() {
            self.functions.insert(id, self.names.global(function.name.as_deref().unwrap_or("function")));
        }
        // Types are named before variables, which then give way to them.
        for value in function.live_insts().flat_map(|inst| &function.insts[inst].args) {
            if let ValueDef::Local(_) | ValueDef::Param(_) = function.values[*value].def {
                let ty = self.variable_type(*value);
                self.declarator(ty, "");
            }
        }
        self.names.enter_scope();
        let params = function.blocks[function.body].params.iter().map(|&param| self.parameter(param)).collect();
        self.line("");
        self.dialect.open_function(self, &self.functions[&id].clone(), params);
        self.statements(&body);
        if let Some(ty) = function.result.filter(|_| can_finish(&body)) {
            // Never reached, which not every compiler can tell.
            let name = self.names.local("unreachable");
            let keyword = if self.language == Language::Wgsl { "var " } else { "" };
            let declarator = self.declarator(ty, &name);
            self.line(format!("{keyword}{declarator};"));
            self.line(format!("return {name};"));
        }
        self.close("");
        self.names.leave_scope();
    }

    fn variable_type(&self, value: Value) -> TypeId {
        if self.program.is_reference(self.ty(value)) { self.pointee(value) } else { self.ty(value) }
    }

    fn parameter(&mut self, param: Value) -> String {
        let ty = self.variable_type(param);
        self.declarator(ty, "");
        let name = self.names.local(self.frame.function.values[param].name.as_deref().unwrap_or("arg"));
        self.frame.values.insert(param, name.clone());
        match (self.is_by_reference(self.frame.id, param), self.language) {
            (false, _) => self.declarator(ty, &name),
            (_, Language::Glsl | Language::Hlsl) => format!("inout {}", self.declarator(ty, &name)),
            (_, Language::Msl) if matches!(self.shape(ty), Type::Pointer { .. }) => {
                format!("{} thread& {name}", self.type_name(ty))
            }
            (_, Language::Msl) => format!("thread {}& {name}", self.type_name(ty)),
            (_, Language::Wgsl) => format!("{name}: ptr<function, {}>", self.type_name(ty)),
        }
    }

    fn statements(&mut self, list: &[Stmt]) {
        list.iter().for_each(|stmt| self.statement(stmt));
    }

    fn simple(&mut self, text: &str) {
        if !text.is_empty() {
            self.code_line(&format!("{text};"));
        }
    }

    fn statement(&mut self, stmt: &Stmt) {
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
            Stmt::Return(None) => self.simple("return"),
            Stmt::Return(Some(value)) => {
                let value = self.value(*value);
                self.simple(&format!("return {value}"));
            }
        }
    }

    /// A statement with no others inside it, less its semicolon.
    fn clause(&mut self, stmt: &Stmt) -> String {
        match *stmt {
            Stmt::Declare(local, value) => self.declaration(local, value),
            Stmt::Do(inst) => self.instruction(&self.frame.function.insts[inst]),
            _ => String::new(),
        }
    }

    fn declaration(&mut self, local: LocalId, value: Option<Value>) -> String {
        let info = &self.frame.function.locals[local];
        self.origin = info.origin;
        let ty = self.program.pointee(info.ty).map_or(info.ty, |(_, ty)| ty);
        if self.program.is_reference(ty) {
            return self.refuse("a variable that holds a pointer or a handle");
        }
        let value = value.map(|value| self.initializer(value));
        let name = match &info.name {
            Some(name) => self.names.local(name),
            None => self.names.temporary(),
        };
        self.frame.locals.insert(local, name.clone());
        match (value, self.language) {
            (Some(value), _) if self.frame.unchanging.contains(&local) => format!("let {name} = {value}"),
            (Some(value), Language::Wgsl) => format!("var {name} = {value}"),
            (None, Language::Wgsl) => format!("var {}", self.declarator(ty, &name)),
            (Some(value), _) => format!("{} = {value}", self.declarator(ty, &name)),
            (None, _) => self.declarator(ty, &name),
        }
    }

    fn instruction(&mut self, inst: &Inst) -> String {
        self.origin = inst.origin;
        let result = inst.results.first().copied();
        if is_statement(self.language, inst) {
            let name = result.map(|result| self.name_result(inst, result)).unwrap_or_default();
            self.dialect.statement(self, inst, &name);
            return String::new();
        }
        let code = self.expression(inst);
        let Some(result) = result.filter(|&result| self.frame.inlining.is_used(result)) else {
            let must_be_used = self.language == Language::Wgsl
                && result.is_some()
                && !matches!(inst.op, Op::Call(_) | Op::Atomic { .. });
            return if must_be_used { format!("_ = {code}") } else { code.text };
        };
        let name = self.name_result(inst, result);
        match self.language {
            Language::Wgsl => format!("let {name} = {code}"),
            Language::Glsl | Language::Hlsl if inst.precise => {
                super::glsl::enable_precise(self);
                format!("precise {} = {code}", self.declarator(self.ty(result), &name))
            }
            _ => format!("{} = {code}", self.declarator(self.ty(result), &name)),
        }
    }

    /// A value with no name of its own is called after the variable that it was read from, or just numbered.
    fn name_result(&mut self, inst: &Inst, result: Value) -> String {
        let function = self.frame.function;
        if self.language != Language::Wgsl {
            self.declarator(self.ty(result), "");
        }
        let derived = match (&inst.op, inst.args.first().map(|&arg| function.values[arg].def)) {
            (Op::Load(_), Some(ValueDef::Local(local))) => {
                function.locals[local].name.as_ref().map(|name| format!("old_{name}"))
            }
            (Op::Atomic { .. }, _) => Some("previous".into()),
            _ => None,
        };
        let name = match function.values[result].name.clone().or(derived) {
            Some(name) => self.names.local(&name),
            None => self.names.temporary(),
        };
        self.frame.values.insert(result, name.clone());
        name
    }

    /// What follows `if`, `while` or `switch`.
    fn head(&self, keyword: &str, code: &Code) -> String {
        if self.language == Language::Wgsl { format!("{keyword} {code}") } else { format!("{keyword} ({code})") }
    }

    fn branch(&mut self, condition: Condition, then: &[Stmt], otherwise: &[Stmt]) {
        let code = self.condition(condition);
        self.open(self.head("if", &code));
        self.statements(then);
        let mut rest = otherwise;
        while !rest.is_empty() {
            self.names.leave_scope();
            self.depth -= 1;
            if let [Stmt::If(condition, then, otherwise)] = rest {
                let code = self.condition(*condition);
                self.open(self.head("} else if", &code));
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
        self.open(self.head("switch", &code));
        for (at, case) in cases.iter().enumerate() {
            // The default stands for its own selectors.
            let selectors = case.selectors.iter().filter(|_| !case.is_default);
            let labels: Vec<_> = selectors.map(|&bits| self.literal(scalar, bits).text).collect();
            let mut body = &case.body[..];
            if self.language == Language::Wgsl {
                self.open(if case.is_default { "default:".into() } else { format!("case {}:", labels.join(", ")) });
                body = if let [rest @ .., Stmt::Break] = body { rest } else { body };
            } else {
                let is_entered = at > 0 && can_finish(&cases[at - 1].body);
                if case.is_default && matches!(body, [Stmt::Break]) && cases.len() > 1 && !is_entered {
                    continue;
                }
                let labels = labels.iter().map(|label| format!("case {label}:"));
                let labels: Vec<_> = labels.chain(case.is_default.then(|| "default:".into())).collect();
                self.open(labels.join(" "));
            }
            self.statements(body);
            if self.language != Language::Wgsl && can_finish(body) {
                self.line("// Falls through.");
            }
            self.close("");
        }
        self.close("");
    }

    fn repetition(&mut self, it: &Loop) {
        let is_wgsl = self.language == Language::Wgsl;
        let is_store =
            |stmt: &Stmt| matches!(stmt, Stmt::Do(inst) if matches!(self.frame.function.insts[*inst].op, Op::Store(_)));
        let has_clause = it.step.iter().all(is_store) && it.until.is_none() && !(is_wgsl && it.step.len() > 1);
        let can_end = it.condition.or(it.until).is_some() || breaks(&it.step) || breaks(&it.body) || returns(&it.body);
        if is_wgsl && !can_end {
            self.refuse::<()>("a loop that never ends");
        }
        // Before HLSL 2021, what a `for` declares outlives the loop.
        let has_scope = self.language != Language::Hlsl;
        if has_scope {
            self.names.enter_scope();
        }
        if has_clause {
            self.counted_loop(it);
        } else if is_wgsl && !breaks(&it.step) && !returns(&it.step) {
            self.continuing_loop(it);
        } else if let (Some(until), []) = (it.until, &it.step[..]) {
            self.open("do");
            self.statements(&it.body);
            let code = self.condition(!until);
            self.close(&format!(" while ({code});"));
        } else {
            self.gated_loop(it);
        }
        if has_scope {
            self.names.leave_scope();
        }
    }

    fn counted_loop(&mut self, it: &Loop) {
        let first = it.first.as_ref().map(|first| self.clause(first)).unwrap_or_default();
        let condition = it.condition.map(|condition| self.condition(condition));
        let step: Vec<_> = it.step.iter().map(|stmt| self.clause(stmt)).collect();
        self.open(match (condition, &step[..]) {
            (None, []) if self.language == Language::Wgsl => "loop".into(),
            (condition, []) => self.head("while", &condition.unwrap_or_else(|| "true".into())),
            (condition, _) => format!("for ({first}; {}; {})", condition.unwrap_or_default(), step.join(", ")),
        });
        self.statements(&it.body);
        self.close("");
    }

    fn leave_if(&mut self, condition: Option<Condition>) {
        condition.into_iter().for_each(|condition| self.branch(condition, &[Stmt::Break], &[]));
    }

    fn continuing_loop(&mut self, it: &Loop) {
        if let Some(first) = &it.first {
            // Its name is taken for as long as the enclosing scope lasts.
            self.names.leave_scope();
            self.statement(first);
            self.names.enter_scope();
        }
        self.open("loop");
        self.leave_if(it.condition.map(|condition| !condition));
        self.statements(&it.body);
        self.open("continuing");
        self.statements(&it.step);
        if let Some(until) = it.until {
            let code = self.condition(until);
            self.simple(&format!("break if {code}"));
        }
        self.close("");
        self.close("");
    }

    /// A step that no clause can hold runs at the top of every iteration but the first.
    fn gated_loop(&mut self, it: &Loop) {
        let again = self.names.local("again");
        let keyword = if self.language == Language::Wgsl { "var" } else { "bool" };
        self.open(format!("for ({keyword} {again} = false;; {again} = true)"));
        self.open(self.head("if", &again.into()));
        self.statements(&it.step);
        self.leave_if(it.until);
        self.close("");
        self.statements(&it.body);
        self.close("");
    }
}

fn returns(list: &[Stmt]) -> bool {
    list.iter().any(|stmt| matches!(stmt, Stmt::Return(_)) || stmt.lists().into_iter().any(|list| returns(list)))
}
