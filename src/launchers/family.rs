//! The settings of a family of template instances.

use crate::util::text;
use crate::{Error, Result};

/// Each instance takes a compiler a good part of a second.
const MAX_COMBINATIONS: usize = 10_000;

/// Every instance of a kernel template, behind one method.
///
/// ```
/// let gemv = kernelsmith::Family::new("gemv", "gemv<{T}, {D}>")
///     .types("T", ["float", "__half"])
///     .values("D", [64, 128])
///     .without([("T", "float"), ("D", "128")]);
/// ```
///
/// The method is then called as `ops.gemv::<f16>(&stream, config, head_dim, …)`. Types are Rust generics, so a type
/// outside the family does not compile. Values lead the kernel's own arguments, and one outside the family is an error.
#[derive(Clone, Debug)]
#[must_use]
pub struct Family {
    pub(crate) name: String,
    pattern: String,
    pub(crate) parameters: Vec<Parameter>,
    left_out: Vec<Vec<(String, String)>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub name: String,
    pub is_type: bool,
    /// In C++.
    pub choices: Vec<String>,
}

impl Family {
    /// `name` is the method's. `pattern` is an instance in C++, with `{NAME}` in place of each parameter.
    pub fn new(name: impl AsRef<str>, pattern: impl AsRef<str>) -> Self {
        Self {
            name: name.as_ref().into(),
            pattern: pattern.as_ref().into(),
            parameters: Vec::new(),
            left_out: Vec::new(),
        }
    }

    /// The C++ types that `{name}` stands for. The method's generics are in the order of these calls.
    pub fn types(
        mut self,
        name: impl AsRef<str>,
        types: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Self {
        self.parameters.push(Parameter {
            name: name.as_ref().into(),
            is_type: true,
            choices: types.into_iter().map(|own| own.as_ref().into()).collect(),
        });
        self
    }

    /// The values that `{name}` stands for: integers, `bool`s, or C++ constants such as `"Act::Silu"`.
    ///
    /// The method's leading arguments are in the order of these calls.
    pub fn values(
        mut self,
        name: impl AsRef<str>,
        values: impl IntoIterator<Item = impl ToString>,
    ) -> Self {
        self.parameters.push(Parameter {
            name: name.as_ref().into(),
            is_type: false,
            choices: values.into_iter().map(|own| own.to_string()).collect(),
        });
        self
    }

    /// Leaves out each instance that has all of these choices, each a parameter's name and its type or value.
    pub fn without(
        mut self,
        choices: impl IntoIterator<Item = (impl AsRef<str>, impl ToString)>,
    ) -> Self {
        let mut rule = Vec::new();
        for (name, choice) in choices {
            rule.push((name.as_ref().into(), choice.to_string()));
        }
        self.left_out.push(rule);
        self
    }

    /// The choices of each instance, one for each parameter.
    pub(crate) fn combinations(&self) -> Result<Vec<Vec<&str>>> {
        self.check()
            .map_err(|error| error.about(format!("the family `{}`", self.name)))?;
        let mut combinations = vec![Vec::new()];
        for parameter in &self.parameters {
            let mut longer = Vec::new();
            for start in &combinations {
                for choice in &parameter.choices {
                    longer.push([&start[..], &[choice.as_str()]].concat());
                }
            }
            combinations = longer;
        }
        combinations.retain(|choices| !self.is_left_out(choices));
        if combinations.is_empty() {
            let headline = format!("`without` leaves nothing of the family `{}`", self.name);
            return Err(Error::input(headline).help("name fewer choices to leave out"));
        }
        Ok(combinations)
    }

    /// One instance, in C++.
    pub(crate) fn instance(&self, choices: &[&str]) -> String {
        let mut instance = self.pattern.clone();
        for (parameter, choice) in self.parameters.iter().zip(choices) {
            instance = instance.replace(&format!("{{{}}}", parameter.name), choice);
        }
        instance
    }

    /// All that decides its instances and its method, for a prebuilt manifest.
    pub(crate) fn setting(&self) -> String {
        let mut setting = format!("{} {}", self.name, self.pattern);
        for Parameter {
            name,
            is_type,
            choices,
        } in &self.parameters
        {
            let kind = if *is_type { "types" } else { "values" };
            setting += &format!("; {kind} {name}: {}", choices.join(" | "));
        }
        for rule in &self.left_out {
            setting += "; without";
            for (name, choice) in rule {
                setting += &format!(" {name}={choice}");
            }
        }
        setting
    }

    fn is_left_out(&self, choices: &[&str]) -> bool {
        let has = |(name, choice): &(String, String)| {
            let mut own = self.parameters.iter().zip(choices);
            own.any(|(parameter, own)| parameter.name == *name && own == choice)
        };
        self.left_out.iter().any(|rule| rule.iter().all(has))
    }

    fn check(&self) -> Result<()> {
        if !text::is_identifier(&self.name) {
            return Err(Error::input("its name is not an identifier"));
        }
        let mut count = 1usize;
        let mut rest = self.pattern.clone();
        for Parameter { name, choices, .. } in &self.parameters {
            // A parameter that is given twice has lost its place by its second turn.
            let place = format!("{{{name}}}");
            if !text::is_identifier(name) || !rest.contains(&place) {
                let headline = format!(
                    "`{}` has no `{place}`, or `{name}` is given twice",
                    self.pattern
                );
                return Err(Error::input(headline).help("write the pattern as in `gemv<{T}, {D}>`"));
            }
            rest = rest.replace(&place, "");
            count = count.saturating_mul(choices.len());
            if count > MAX_COMBINATIONS {
                return Err(Error::input(format!(
                    "it has more than {MAX_COMBINATIONS} combinations"
                ))
                .help("make some of the template's parameters arguments of the kernel"));
            }
            if choices.is_empty() || text::unique(choices).len() != choices.len() {
                return Err(Error::input(format!(
                    "`{name}` has no choice, or has one twice"
                )));
            }
        }
        if let Some((_, after)) = rest.split_once('{') {
            let name = after.split('}').next().unwrap_or(after);
            return Err(Error::input(format!("`{{{name}}}` has no choices"))
                .help("call `types` or `values` for it"));
        }
        for (name, choice) in self.left_out.iter().flatten() {
            self.check_left_out(name, choice)?;
        }
        Ok(())
    }

    /// A typing mistake would leave nothing out, in silence.
    fn check_left_out(&self, name: &str, choice: &str) -> Result<()> {
        let Some(parameter) = self.parameters.iter().find(|own| own.name == name) else {
            let names = self.parameters.iter().map(|own| own.name.as_str());
            return Err(
                Error::input(format!("`without` names `{name}`, which is no parameter")).help(
                    format!("the nearest are: {}", text::nearest(name, names).join(", ")),
                ),
            );
        };
        if !parameter.choices.iter().any(|own| own == choice) {
            return Err(Error::input(format!(
                "`without` names `{choice}`, which is no choice of `{name}`"
            ))
            .help(format!("its choices are: {}", parameter.choices.join(", "))));
        }
        Ok(())
    }
}
