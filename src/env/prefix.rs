//! The start of the names of those variables that `env_prefix` renames.

#[derive(Clone, Debug)]
pub(crate) struct EnvPrefix(pub String);

impl Default for EnvPrefix {
    fn default() -> Self {
        Self("KERNELSMITH".into())
    }
}

impl EnvPrefix {
    pub fn new(prefix: &str) -> Self {
        Self(prefix.trim_end_matches('_').into())
    }

    /// The full name of one of our variables, such as `KERNELSMITH_NVCC` for `NVCC`.
    pub fn variable(&self, ending: &str) -> String {
        format!("{}_{ending}", self.0)
    }
}
