//! What the reader finds in one compile.

use std::collections::BTreeMap;

use super::outline::Outline;
use super::routes::Question;
use crate::launchers::signatures::Signatures;

#[derive(Debug, Default)]
pub(crate) struct Description {
    /// They have no module. The constants are the probe's lookups, by their numbers.
    pub signatures: Signatures,
    /// The stable symbol of each instance, by its number.
    pub instances: BTreeMap<usize, String>,
    /// The stable symbols of the kernels that are local to their file.
    pub locals: Vec<String>,
    /// Likewise those that synchronize the grid.
    pub cooperative: Vec<String>,
    /// The symbols of the kernels, in a compile that looked up host functions.
    pub kernel_names: Vec<String>,
    /// Of each function that host code defines or calls, by its symbol.
    pub outlines: BTreeMap<String, Outline>,
    pub questions: Vec<Question>,
}
