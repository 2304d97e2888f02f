//! The manual. Start with [`getting_started`]. These modules exist only in the documentation.

/// Makes a module of each page. A page's links to other pages are defined at its end, as files.
/// The first definition of a link wins, so those in front of it lead to modules instead.
macro_rules! pages {
    ($($module:ident $page:literal)*) => {
        pages!(@each concat!($("[", $page, "]: crate::manual::", stringify!($module), "\n",)*), $($module $page)*);
    };
    (@each $links:expr, $($module:ident $page:literal)*) => {$(
        #[doc = concat!($links, "\n", include_str!(concat!("../docs/", $page, ".md")))]
        pub mod $module {}
    )*};
}

pages! {
    amdgpu "amdgpu" architecture "architecture" ascend "ascend" bindings "bindings" both_vendors "both-vendors"
    cache "cache" ci "ci" cli "cli" cmake "cmake"
    cuda "cuda" embedding "embedding" getting_started "getting-started" host_functions "host-functions"
    launchers "launchers" manifest "manifest"
    moving "moving" performance "performance" prebuilt "prebuilt" python_passes "python-passes"
    python_wheels "python-wheels" support "support" troubleshooting "troubleshooting" variables "variables"
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
