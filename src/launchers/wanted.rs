//! What a builder asks to have generated.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::signatures::{Key, Signatures};

/// The API for which typed launchers are generated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Launchers {
    /// Each method launches its kernel through the program's own `cudarc`.
    Cudarc,
    /// Each method returns a [`Call`](crate::launch::Call), for HIP, HSA or any other API. It is `no_std`.
    Raw,
    /// Each method calls the CUDA driver or HIP itself. The program needs kernelsmith's feature `driver`.
    ///
    /// A file that a CUDA and an AMD builder of one `Kernels` both compile gets one type, for either vendor's GPU.
    Driver,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Interface {
    Launchers(Launchers),
    HostFunctions,
}

/// One builder's launchers, or the declarations of its host functions.
#[derive(Clone, Debug)]
pub(crate) struct Wanted {
    pub builder: String,
    pub kind: Interface,
    pub modules: Vec<String>,
    pub signatures: Signatures,
    /// Those of `instantiate`. Such an instance keeps its own method if it is in a family too.
    pub instance_names: Vec<String>,
    /// A name in C++, and the user's Rust type for it.
    pub mapped_types: Vec<(String, String)>,
    /// For each kernel and variable, the architecture of each object that has it, and its symbol there.
    pub symbols: BTreeMap<Key, Vec<(String, String)>>,
    pub origin: Origin,
}

/// What a builder's modules are made of, and for whom.
#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    pub is_amd: bool,
    /// By module.
    pub sources: BTreeMap<String, Vec<PathBuf>>,
    /// For a CUDA module, the AMD module that has joined it.
    pub amd_twins: BTreeMap<String, String>,
}

impl Wanted {
    pub fn is_for_cudarc(&self) -> bool {
        self.kind == Interface::Launchers(Launchers::Cudarc)
    }

    pub fn is_for_driver(&self) -> bool {
        self.kind == Interface::Launchers(Launchers::Driver)
    }

    /// The entry of `symbols` for a stable symbol.
    pub(super) fn symbols_of(&self, module: &str, stable_symbol: &str) -> &[(String, String)] {
        let key = (module.to_owned(), stable_symbol.to_owned());
        self.symbols.get(&key).map_or(&[], Vec::as_slice)
    }
}
