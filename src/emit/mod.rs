//! What we write for others to read: generated Rust, prebuilt folders, bindings and exports. Knows no vendor.

#[cfg(feature = "bindgen")]
pub(crate) mod bindings;
pub(crate) mod exports;
pub(crate) mod prebuilt;
pub(crate) mod rust;
pub(crate) mod stored;
