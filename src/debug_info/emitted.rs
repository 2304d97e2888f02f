//! What the reader is given.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::entries::Sections;
use super::types::Convention;
use crate::product::KernelInfo;

/// What one run of a compiler wrote, once the vendor's container is taken off.
#[derive(Debug, Default)]
pub(crate) struct Emitted {
    pub sections: Sections,
    /// By their symbols.
    pub kernels: BTreeMap<String, KernelInfo>,
    /// The symbol of each variable in global or constant memory, with the first 16 bytes of its value as a number.
    pub variables: BTreeMap<String, i128>,
    /// The symbol of each instance from `instantiate`, by its number.
    pub instances: BTreeMap<usize, String>,
    /// The C++ name of each `extern "C"` kernel, where the DWARF has no namespaces.
    pub qualified_names: HashMap<String, String>,
    /// Whether types stand in their namespaces and classes, so that the probe can name them.
    pub has_scopes: bool,
    /// Set if host functions are to be read, and not kernels.
    pub host: Option<Symbols>,
}

/// An object's functions whose names are not mangled.
#[derive(Debug, Default)]
pub(crate) struct Symbols {
    pub defined: BTreeSet<String>,
    /// Variables are among them, since an object does not tell the two apart.
    pub undefined: BTreeSet<String>,
    pub convention: Convention,
}
