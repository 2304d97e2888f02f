//! What the device compiler says of a builder's kernels.

use std::collections::BTreeMap;

use super::types::{Structs, Type};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Param {
    /// Empty if it has none.
    pub name: String,
    pub kind: Type,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Signature {
    /// The kernel's other names. The best comes first, and the most exact last.
    pub names: Vec<String>,
    /// Or why the kernel has no launcher.
    pub params: Result<Vec<Param>, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Signatures {
    pub structs: Structs,
    /// By module and [stable](crate::product::symbols::stable) symbol. Those of one compile have no module.
    pub kernels: BTreeMap<(String, String), Signature>,
}

impl Signatures {
    /// Adds the kernels that only `other` has, in the modules that `is_wanted` accepts.
    pub fn add_missing(&mut self, other: &Self, is_wanted: impl Fn(&str) -> bool) {
        for (key, signature) in &other.kernels {
            if is_wanted(&key.0) && !self.kernels.contains_key(key) {
                self.take_structs(&other.structs, signature);
                self.kernels.insert(key.clone(), signature.clone());
            }
        }
    }

    /// Copies the structs that a signature needs.
    pub fn take_structs(&mut self, from: &Structs, signature: &Signature) {
        let mut keys = Vec::new();
        for param in signature.params.iter().flatten() {
            from.collect(&param.kind, &mut keys);
        }
        self.structs.0.extend(
            keys.into_iter()
                .filter_map(|key| Some((key.clone(), from.0.get(&key)?.clone()))),
        );
    }
}
