//! The cache is never stale, judged by what the tools really do and by no list of ours.
//!
//! Each test is one small package. It is built under `strace`, which tells every path that a tool
//! opened or looked for. One at a time, such a path is then changed or created, and the package is
//! built twice from an empty `OUT_DIR`: with the cache as the unchanged package left it, and with
//! no cache. Both builds must fail, or both must give the same bytes.
//!
//! No real file is ever written: a change is mounted over its path, in a namespace of its own.
//!
//! | Variable | Effect |
//! |---|---|
//! | `KERNELSMITH_TEST_ORACLE` | How many changes each package gets, or `all` for a whole run |
//! | `KERNELSMITH_TEST_SEED` | Which they are. By default it comes from the commit |
//!
//! A whole run takes each file of the package, each place where a name that the package mentions
//! was looked for, and each program that ran. The other paths, of which a CUDA file has thousands,
//! are grouped by directory, by tool and by kind of access, and the seed picks one of each group.
//! `inputs::is_left_out` says which paths are left out, and why.
#![cfg(all(target_os = "linux", feature = "amdgpu", feature = "cuda"))]
// Tests, unlike the library, read their variables directly.
#![allow(clippy::disallowed_methods)]

#[path = "../support/mod.rs"]
mod support;

mod changes;
mod compare;
mod corpus;
mod inputs;
mod package;
mod sandbox;
mod trace;
