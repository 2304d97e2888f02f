//! Finding a CUDA toolkit, and what is in it.

mod installation;
mod layout;
mod libraries;
mod platforms;
mod search;
pub(super) mod settings;
mod wheels;

pub(super) use installation::Installation;
