//! The Rust form of a host function, and of the pointers that host code holds.

use std::collections::HashSet;

use crate::debug_info::declare::params_of;
use crate::debug_info::entries::{Entry, Id};
use crate::debug_info::routes::Routes;
use crate::debug_info::structs::is_vendors_number;
use crate::debug_info::types::{Convention, TypeReader};
use crate::launchers::types::{Body, Form, Prototype, Struct, Type};

/// Microsoft's compiler returns a struct up to this size in a register, but only if it is one that C could have.
const WINDOWS_REGISTER_SIZE: u32 = 8;

const CALLBACK: &str = "a pointer to a function";

impl<'a> TypeReader<'a> {
    /// The error completes a sentence after "since".
    pub(super) fn host_function(
        &mut self,
        symbol: &str,
        function: &'a Entry,
    ) -> Result<Prototype, String> {
        // With scopes, each type is reached by its own name.
        let mut expressions = Vec::new();
        if !self.has_scopes {
            expressions.push(format!("::{symbol}"));
        }
        self.prototype(function, &expressions)
    }

    /// `expressions` have the function's type.
    fn prototype(
        &mut self,
        function: &'a Entry,
        expressions: &[String],
    ) -> Result<Prototype, String> {
        let entries = self.entries;
        let parameters = entries.parameters(function);
        if entries.lacks_prototype(function) && !parameters.is_empty() {
            return Err("it is defined with no prototype".into());
        }
        if function.has_other_convention {
            return Err("its calling convention is not C's".into());
        }
        // All types are read before any fails, so that one probe asks all that is open.
        let mut forms = Vec::new();
        for (index, parameter) in parameters.iter().enumerate() {
            let routes = Routes::of_parameter(expressions, index);
            forms.push((
                parameter.name.clone(),
                self.passed_value(parameter.kind, &routes),
            ));
        }
        let result = self.result(entries.result_of(function), &Routes::of_result(expressions));
        Ok(Prototype {
            params: params_of(forms)?,
            result: result.map_err(|what| format!("its result has no Rust form: {what}"))?,
            // Rust needs a parameter before the dots.
            is_variadic: entries.is_variadic(function) && !parameters.is_empty(),
        })
    }

    fn result(&mut self, id: Option<Id>, routes: &Routes) -> Result<Option<Type>, String> {
        let Some(entry) = self.entries.peel(id).entry else {
            return Ok(None);
        };
        let is_small = entry.size.is_some_and(|size| size <= WINDOWS_REGISTER_SIZE);
        if self.host == Some(Convention::Windows) && entry.is_record() && is_small {
            return Err("a small struct, which Windows returns in one of two ways".into());
        }
        self.passed_value(id, routes).map(Some)
    }

    /// A pointer or a reference.
    pub(in crate::debug_info) fn host_pointer(
        &mut self,
        pointer: &Entry,
        to_target: &Routes,
    ) -> Form {
        let is_const = self.is_const(pointer.kind);
        let peeled = self.entries.peel(pointer.kind);
        let Some(target) = peeled.entry else {
            return Ok(Type::pointer(None, is_const));
        };
        if target.tag == gimli::DW_TAG_subroutine_type {
            return self.callback(target);
        }
        if !target.is_record() || is_vendors_number(target) {
            let form = self.form(pointer.kind, to_target);
            return Ok(Type::pointer(form.ok(), is_const));
        }
        let name = match self.mapped_name(target, &peeled) {
            Some(mapped) => mapped.clone(),
            None => {
                self.name(target, peeled.typedefs.last().copied(), to_target)
                    .name
            }
        };
        // A field points to a name alone. So structs can point to each other, and a struct is the same in a
        // source that defines the target and in one that only declares it.
        if self.owner.is_some() {
            self.pointed_to.push((pointer.kind, to_target.clone()));
            // Only an answer has its namespaces.
            if !self.has_scopes && !self.answers.contains_key(&target.id) {
                self.ask(to_target);
            }
        } else if let Ok(form) = self.form(pointer.kind, to_target) {
            return Ok(Type::pointer(Some(form), is_const));
        }
        let opaque = self.structs.add(Struct {
            name,
            size: 0,
            align: 1,
            body: Body::Opaque,
        })?;
        Ok(Type::pointer(Some(opaque), is_const))
    }

    fn callback(&mut self, function: &'a Entry) -> Form {
        let prototype = self.prototype(function, &[]).map_err(|reason| {
            // A struct may hold a pointer to a function that takes that struct, and each turn would be told.
            if reason.contains(CALLBACK) {
                return format!("{CALLBACK} that takes another, which has no Rust form");
            }
            format!("{CALLBACK}, and {reason}")
        })?;
        self.structs.add(Struct {
            name: String::new(),
            size: 8,
            align: 8,
            body: Body::Callback(prototype),
        })
    }

    /// Reads the structs that fields point to. One with no Rust form stays opaque.
    pub(super) fn read_pointed_to(&mut self) {
        let mut done = HashSet::new();
        while let Some((id, routes)) = self.pointed_to.pop() {
            if done.insert(id) {
                let _ = self.form(id, &routes);
            }
        }
    }
}
