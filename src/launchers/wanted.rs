//! What a builder asks to have generated.

use std::collections::BTreeMap;

use super::signatures::{Key, Signatures};

/// The API for which typed launchers are generated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Launchers {
    /// Each method launches its kernel through the program's own `cudarc`.
    Cudarc,
    /// Each method returns a [`Call`](crate::launch::Call), for HIP, HSA or any other API. It is `no_std`.
    Raw,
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
}

impl Wanted {
    pub fn is_for_cudarc(&self) -> bool {
        self.kind == Interface::Launchers(Launchers::Cudarc)
    }

    /// The entry of `symbols` for a stable symbol.
    pub(super) fn symbols_of(&self, module: &str, stable_symbol: &str) -> &[(String, String)] {
        let key = (module.to_owned(), stable_symbol.to_owned());
        self.symbols.get(&key).map_or(&[], Vec::as_slice)
    }
}
