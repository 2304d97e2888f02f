//! Finding a CUDA toolkit, and what is in it.

mod installation;
mod libraries;
mod search;
mod wheels;

pub(super) use installation::Installation;
