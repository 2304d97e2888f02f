//! The state of the one device: its memory, modules, functions and streams.

use crate::error::{Code, Result};
use crate::execute::execute;
use crate::image::Image;
use crate::log::Record;
use crate::lower::Config;
use crate::memory::Memory;
use crate::ptx::{Kernel, Module};
use crate::settings::Settings;
use crate::streams::{Streams, Work};

pub const MAX_THREADS_PER_BLOCK: u64 = 1024;

/// A `CUmodule` or a `CUfunction`: a position in a list, counted from 1 so that it is never null.
pub type Handle = usize;

/// The two ways in which `cuLaunchKernel` takes arguments.
pub enum Arguments<'a> {
    /// `kernelParams`: the bytes of each.
    Separate(Vec<Vec<u8>>),
    /// `extra`: one buffer that holds all.
    Packed(&'a [u8]),
}

/// A launch that was accepted, and waits in its stream.
pub struct Launch {
    kernel: Kernel,
    target: String,
    config: Config,
    is_packed: bool,
    args: Vec<Vec<u8>>,
}

struct Function {
    module: Handle,
    /// Its position among the module's kernels.
    index: usize,
}

pub struct Driver {
    pub settings: Settings,
    pub memory: Memory,
    pub streams: Streams,
    /// `None` once unloaded.
    modules: Vec<Option<Module>>,
    functions: Vec<Function>,
}

impl Driver {
    pub fn new() -> Self {
        Self {
            settings: Settings::from_env(),
            memory: Memory::new(),
            streams: Streams::new(),
            modules: Vec::new(),
            functions: Vec::new(),
        }
    }

    pub fn load(&mut self, image: &Image<'_>) -> Result<Handle> {
        self.modules.push(Some(image.load(&self.settings)?));
        Ok(self.modules.len())
    }

    pub fn unload(&mut self, module: Handle) -> Result<()> {
        self.module(module)?;
        self.modules[module - 1] = None;
        // Its kernels may still be waiting.
        self.synchronize_all()
    }

    fn module(&self, handle: Handle) -> Result<&Module> {
        let module = self
            .modules
            .get(handle.wrapping_sub(1))
            .and_then(Option::as_ref);
        module.ok_or_else(|| Code::InvalidHandle.because("the module is not loaded"))
    }

    pub fn find_function(&mut self, module: Handle, name: &str) -> Result<Handle> {
        let index = self
            .module(module)?
            .kernels
            .iter()
            .position(|kernel| kernel.name == name);
        let index = index
            .ok_or_else(|| Code::NotFound.because(format!("the module has no kernel `{name}`")))?;
        self.functions.push(Function { module, index });
        Ok(self.functions.len())
    }

    pub fn function(&self, handle: Handle) -> Result<(&Module, &Kernel)> {
        let function = self.functions.get(handle.wrapping_sub(1));
        let function = function.ok_or_else(|| Code::InvalidHandle.because("not a function"))?;
        let module = self.module(function.module)?;
        Ok((module, &module.kernels[function.index]))
    }

    pub fn launch(
        &mut self,
        function: Handle,
        config: Config,
        stream: Handle,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        let (module, kernel) = self.function(function)?;
        let (target, kernel) = (module.target.clone(), kernel.clone());
        let threads_per_block: u64 = config.block.into_iter().map(u64::from).product();
        if config.grid.contains(&0) || !(1..=MAX_THREADS_PER_BLOCK).contains(&threads_per_block) {
            return Err(Code::InvalidValue.because(format!(
                "a grid of {:?} blocks of {:?}",
                config.grid, config.block
            )));
        }
        let is_packed = matches!(arguments, Arguments::Packed(_));
        let args = match arguments {
            Arguments::Separate(args) => args,
            Arguments::Packed(buffer) => unpack(&kernel, buffer, self.settings.chip)?,
        };
        let launch = Launch {
            kernel,
            target,
            config,
            is_packed,
            args,
        };
        self.streams.push(stream, Work::Launch(launch.into()))
    }

    pub fn execute(&mut self, launch: &Launch) -> Result<()> {
        let result = if self.settings.is_idle {
            Ok(0)
        } else {
            execute(
                &launch.kernel,
                launch.config,
                &launch.args,
                &mut self.memory,
            )
        };
        if let Some(log) = &self.settings.log {
            let record = Record {
                kernel: &launch.kernel.name,
                target: &launch.target,
                config: launch.config,
                is_packed: launch.is_packed,
                args: &launch.args,
                finished_threads: *result.as_ref().unwrap_or(&0),
                status: result
                    .as_ref()
                    .map_or_else(|error| error.code as i32, |_| 0),
                memory: &self.memory,
            };
            record.append_to(log);
        }
        result.map(|_| ())
    }
}

/// Cuts a packed buffer into arguments, at the offsets that ptxas gives them on this chip.
fn unpack(kernel: &Kernel, buffer: &[u8], chip: u32) -> Result<Vec<Vec<u8>>> {
    // Parameters are aligned within the constant bank, where they do not start at 0. That shows past 16 bytes.
    let bank_offset: usize = match chip {
        ..70 => 0x140,
        70..90 => 0x160,
        90..100 => 0x210,
        100.. => 0x380,
    };
    let mut args = Vec::new();
    let mut end = 0;
    for param in &kernel.params {
        let start = (bank_offset + end).next_multiple_of(param.align) - bank_offset;
        end = start + param.size;
        let Some(bytes) = buffer.get(start..end) else {
            return Err(Code::InvalidValue.because(format!(
                "{} bytes do not hold {}",
                buffer.len(),
                param.name
            )));
        };
        args.push(bytes.to_vec());
    }
    Ok(args)
}
