//! Writing the bindings: generated where libclang is installed, and otherwise the checked-in ones.

use std::path::PathBuf;

use super::builder::{Bindings, HeaderOptions};
use super::checked_in::CheckedIn;
use super::generate::{self, Generated};
use super::options;
use crate::engine::Session;
use crate::env::BuildEnv;
use crate::util::fs;
use crate::{ErrorKind, Result};

impl Bindings {
    /// Writes the bindings of the builder `name`. `check` sees those that were generated now, before they are used.
    pub(crate) fn write(
        &self,
        session: &Session<'_>,
        name: &str,
        header_options: &HeaderOptions,
        check: impl FnOnce(&Generated) -> Result<()>,
    ) -> Result<PathBuf> {
        let env = session.env;
        options::check(&self.rules)?;
        let checked_in = match &self.checked_in {
            Some(file) => Some(CheckedIn::open(session.observer(), file)?),
            None => None,
        };
        let code = if env.is_docs_rs() {
            self.for_docs(env, name, header_options, checked_in.as_ref())
        } else {
            self.for_build(env, header_options, checked_in.as_ref(), check)?
        };
        let dir = session.roots.build_dir();
        let file = dir.join(format!("{name}.bindings.rs"));
        fs::write(&file, code)?;
        Ok(file)
    }

    fn for_build(
        &self,
        env: &BuildEnv,
        header_options: &HeaderOptions,
        checked_in: Option<&CheckedIn<'_>>,
        check: impl FnOnce(&Generated) -> Result<()>,
    ) -> Result<String> {
        let generated = match generate::generate(env, self, header_options) {
            Ok(generated) => generated,
            Err(error) => {
                // The file stands in only for a missing libclang, and must not hide an error in a header.
                if let Some(file) = checked_in
                    && error.kind() == ErrorKind::ToolchainMissing
                {
                    return file.stand_in(error, header_options);
                }
                return Err(error);
            }
        };
        check(&generated)?;
        if let Some(file) = checked_in {
            file.update_or_check(&generated, header_options)?;
        }
        Ok(generated.code)
    }

    /// Headers that a build would make are missing here, which must not keep the rest of the docs from building.
    fn for_docs(
        &self,
        env: &BuildEnv,
        name: &str,
        header_options: &HeaderOptions,
        checked_in: Option<&CheckedIn<'_>>,
    ) -> String {
        if let Some(code) = checked_in.and_then(CheckedIn::code) {
            return code;
        }
        if let Ok(generated) = generate::generate(env, self, header_options) {
            return generated.code;
        }
        env.warn(format!(
            "`{name}` has no bindings when DOCS_RS is set: use `Bindings::checked_in`"
        ));
        String::new()
    }
}
