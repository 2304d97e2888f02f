//! The settings, and the setters, that a runtime and its variants both have.

use std::ffi::OsString;
use std::path::PathBuf;

/// Where the value of a cache variable comes from.
#[derive(Clone, Debug)]
pub(super) enum Value {
    Text(OsString),
    Paths(Vec<PathBuf>),
    /// With no default, the define is passed only while the variable is set.
    Variable {
        name: String,
        default: Option<String>,
    },
}

#[derive(Clone, Debug, Default)]
pub(super) struct Settings {
    /// A later one overrides an earlier one.
    pub defines: Vec<(String, Value)>,
    pub c_flags: Vec<String>,
    pub cxx_flags: Vec<String>,
    pub build_targets: Vec<String>,
    pub components: Vec<String>,
    pub install_all: bool,
}

impl Settings {
    /// These settings, and then a variant's.
    pub fn with(&self, variant: &Self) -> Self {
        Self {
            defines: [&self.defines[..], &variant.defines].concat(),
            c_flags: [&self.c_flags[..], &variant.c_flags].concat(),
            cxx_flags: [&self.cxx_flags[..], &variant.cxx_flags].concat(),
            build_targets: [&self.build_targets[..], &variant.build_targets].concat(),
            components: [&self.components[..], &variant.components].concat(),
            install_all: self.install_all || variant.install_all,
        }
    }

    pub fn installs(&self) -> bool {
        self.install_all || !self.components.is_empty()
    }

    /// An install needs the default targets, unless the user has named others to build.
    pub fn build_all_for_install(&mut self) {
        if self.installs() && self.build_targets.is_empty() {
            self.build_targets.push("all".into());
        }
    }

    pub fn define_from(&mut self, key: &str, variable: &str, default: Option<&str>) {
        self.defines.push((
            key.into(),
            Value::Variable {
                name: variable.into(),
                default: default.map(Into::into),
            },
        ));
    }
}

/// Gives a type with a field `settings: Settings` its setters.
macro_rules! setters {
    ($builder:ty) => {
        impl $builder {
            /// Sets a cache variable, as `-DKEY=VALUE` does. The key may have a type, as in `LEVEL:STRING`.
            pub fn define(&mut self, key: impl AsRef<str>, value: impl AsRef<OsStr>) -> &mut Self {
                self.settings.defines.push((
                    key.as_ref().into(),
                    $crate::cmake::settings::Value::Text(value.as_ref().into()),
                ));
                self
            }

            /// Sets a cache variable to a list of absolute paths, such as a kernel builder's `files()`.
            ///
            /// The project is configured again whenever the contents of one of these files change.
            pub fn define_paths(
                &mut self,
                key: impl AsRef<str>,
                paths: impl IntoIterator<Item = impl AsRef<Path>>,
            ) -> &mut Self {
                let paths = paths.into_iter().map(|path| path.as_ref().into()).collect();
                self.settings.defines.push((
                    key.as_ref().into(),
                    $crate::cmake::settings::Value::Paths(paths),
                ));
                self
            }

            /// Sets an option to the environment variable of the same name, or else to `ON` or `OFF`.
            pub fn option_from_env(&mut self, name: impl AsRef<str>, default: bool) -> &mut Self {
                self.settings.define_from(
                    name.as_ref(),
                    name.as_ref(),
                    Some(if default { "ON" } else { "OFF" }),
                );
                self
            }

            /// Sets a list to the environment variable of the same name, or else to `default` unless that is empty.
            pub fn list_from_env(
                &mut self,
                name: impl AsRef<str>,
                default: impl AsRef<str>,
            ) -> &mut Self {
                let name = name.as_ref();
                let default = Some(default.as_ref()).filter(|list| !list.is_empty());
                self.settings.define_from(name, name, default);
                self
            }

            /// Sets the cache variable `key` to the environment variable `variable`, while that is set.
            pub fn define_from_env(
                &mut self,
                key: impl AsRef<str>,
                variable: impl AsRef<str>,
            ) -> &mut Self {
                self.settings
                    .define_from(key.as_ref(), variable.as_ref(), None);
                self
            }

            /// Passes one argument to the C compiler.
            pub fn cflag(&mut self, text: impl AsRef<str>) -> &mut Self {
                self.settings.c_flags.push(text.as_ref().into());
                self
            }

            /// Passes one argument to the C++ compiler.
            pub fn cxxflag(&mut self, text: impl AsRef<str>) -> &mut Self {
                self.settings.cxx_flags.push(text.as_ref().into());
                self
            }

            /// Builds a target without linking it. `all` stands for the project's default targets.
            pub fn build_target(&mut self, name: impl AsRef<str>) -> &mut Self {
                self.settings.build_targets.push(name.as_ref().into());
                self
            }

            /// Installs a component. The default targets are built first, unless `build_target` names others.
            ///
            /// A component that installs nothing is an error.
            pub fn install_component(&mut self, name: impl AsRef<str>) -> &mut Self {
                self.settings.components.push(name.as_ref().into());
                self
            }

            /// Installs all that `cmake --install` would. This is the default when no target or component is named.
            pub fn install_all(&mut self, install: bool) -> &mut Self {
                self.settings.install_all = install;
                self
            }
        }
    };
}
pub(super) use setters;

pub(super) fn is_target_name(name: &str) -> bool {
    name.starts_with(|c| c != '-')
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-.+:".contains(c))
}
