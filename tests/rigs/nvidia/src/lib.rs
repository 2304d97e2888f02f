//! A stand-in for NVIDIA's `libcuda.so`: one device, which executes PTX on the CPU. See the README.

mod api;
mod device;
mod driver;
mod error;
mod execute;
mod function;
mod image;
mod log;
mod lower;
mod memory;
mod ptx;
mod settings;
mod streams;
mod tensor_map;
mod variables;
