//! Tests of the feature `ascend`. All but `real_cann` run against the stand-in toolkit in `fixtures/ascend`.
#![cfg(all(feature = "ascend", unix))]

#[path = "../support/mod.rs"]
mod support;

#[cfg(feature = "cli")]
mod command;
mod downstream;
mod objects;
mod op_info;
mod operator;
mod plain;
mod real_cann;
mod rebuild;
mod shared_data;
mod side_files;
mod stand_in;
mod toolkit;
