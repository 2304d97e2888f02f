//! The subcommand `kernelsmith ascend`.
