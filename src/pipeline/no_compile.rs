//! Stands in for `compile` in a build with only the feature `prebuilt`, where a builder never has any steps.

use std::path::PathBuf;

use super::backend::{Backend, cannot_compile};
use super::context::Context;
use super::sources;
use crate::Result;
use crate::engine::Session;
use crate::launchers::signatures::Signatures;
use crate::prebuilt::Folder;
use crate::product::Product;

#[derive(Default)]
pub(super) struct Steps {}

impl Steps {
    pub fn plan(&mut self, _: &Context<'_>, _: &dyn Backend) -> Result<()> {
        Err(cannot_compile())
    }

    pub fn run_all(_: &Session<'_>, _: Vec<&mut Self>) -> Result<()> {
        Ok(())
    }

    pub fn read_back(
        &mut self,
        _: &Context<'_>,
        _: &dyn Backend,
        _: Option<&Signatures>,
    ) -> Result<(Product, Option<Signatures>)> {
        Err(cannot_compile())
    }

    pub fn check(
        &mut self,
        _: &Context<'_>,
        _: &dyn Backend,
        _: Option<&Signatures>,
    ) -> Result<(Product, Signatures)> {
        Err(cannot_compile())
    }

    pub fn confirm_signatures(
        &mut self,
        _: &Context<'_>,
        _: &dyn Backend,
        _: Option<&Signatures>,
        _: &Product,
    ) -> Option<Signatures> {
        None
    }

    pub fn update_folder(
        &self,
        _: &Folder,
        _: &Context<'_>,
        _: &dyn Backend,
        _: &Product,
    ) -> Result<()> {
        Err(cannot_compile())
    }

    pub fn count_run(&self) -> usize {
        0
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

pub(super) fn add_imports(_: &mut Product, cx: &Context<'_>, backend: &dyn Backend) -> Result<()> {
    let files = sources::expand(cx.env, &backend.request().objects, "object")?;
    if files.is_empty() {
        return Ok(());
    }
    Err(cannot_compile())
}
