//! Expressions by which a [probe](super::probe) can reach a type, even one that has no name.

use super::Dialect;
use crate::product::cpp_names;

/// Expressions that all have the type in question. If one does not compile, the next is tried.
pub(crate) type Question = Vec<String>;

/// Each costs a run of the compiler if those before it fail.
const MAX_ROUTES: usize = 3;

/// Expressions of one type, the most promising first.
#[derive(Clone, Default)]
pub(super) struct Routes(pub Vec<String>);

impl Routes {
    /// `kernel` comes from [`kernel_expressions`].
    pub fn of_parameter(kernel: &[String], index: usize) -> Self {
        let route = |kernel| format!("kernelsmith_parameter<{index}>({kernel})");
        Self(kernel.iter().map(route).collect())
    }

    pub fn of_result(function: &[String]) -> Self {
        let route = |function| format!("kernelsmith_result({function})");
        Self(function.iter().map(route).collect())
    }

    /// These routes, after one that names the type.
    pub fn or_by_name(&self, name: &str) -> Self {
        // An anonymous namespace has no name to write, and its members are visible without one.
        let name = name.replace("(anonymous namespace)::", "");
        let mut routes = vec![format!("(*({name} *)0)")];
        routes.extend(self.0.iter().take(MAX_ROUTES - 1).cloned());
        Self(routes)
    }

    /// `base` is the class that has the member, if it is inherited. A derived class may hide it.
    pub fn to_member(&self, name: &str, base: Option<&str>) -> Self {
        let mut routes = Vec::new();
        for own in &self.0 {
            routes.extend(base.map(|base| format!("{own}.{base}::{name}")));
            routes.push(format!("{own}.{name}"));
        }
        routes.truncate(MAX_ROUTES);
        Self(routes)
    }

    /// To what a pointer points to, or to an array's first element.
    pub fn to_target(&self) -> Self {
        Self(self.0.iter().map(|own| format!("(*{own})")).collect())
    }
}

/// Expressions whose type is a pointer to this kernel.
pub(super) fn kernel_expressions(
    symbol: &str,
    qualified_name: Option<&String>,
    dialect: Dialect,
) -> Vec<String> {
    if dialect == Dialect::C {
        return Vec::new();
    }
    if !symbol.starts_with("_Z") {
        return vec![format!(
            "::{}",
            qualified_name.map_or(symbol, String::as_str)
        )];
    }
    // The name fails where it is overloaded, and the parameters where one of them cannot be written.
    match cpp_names::in_code(symbol) {
        Some((name, parameters)) => vec![format!("(void (*){parameters})0"), format!("::{name}")],
        None => Vec::new(),
    }
}
