//! The state of the one device: its memory, modules, functions and streams.

use crate::error::{self, Code, Result};
use crate::execute::execute;
use crate::function::{Config, Function};
use crate::image::Image;
use crate::log::{self, Record};
use crate::memory::Memory;
use crate::ptx::{Kernel, Module};
use crate::settings::Settings;
use crate::streams::{Streams, Work};
use crate::variables::{self, Addresses};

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
    variables: Addresses,
    target: String,
    config: Config,
    is_packed: bool,
    args: Vec<Vec<u8>>,
}

struct LoadedModule {
    ptx: Module,
    variables: Addresses,
}

pub struct Driver {
    pub settings: Settings,
    pub memory: Memory,
    pub streams: Streams,
    /// `None` once unloaded.
    modules: Vec<Option<LoadedModule>>,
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
        let ptx = image.load(&self.settings)?;
        let variables = variables::allocate(&ptx.variables, &mut self.memory)?;
        self.modules.push(Some(LoadedModule { ptx, variables }));
        Ok(self.modules.len())
    }

    pub fn unload(&mut self, module: Handle) -> Result<()> {
        let variables = self.module(module)?.variables.clone();
        self.modules[module - 1] = None;
        // Its kernels may still be waiting.
        let result = self.synchronize_all();
        for address in variables.into_values() {
            self.memory.free(address)?;
        }
        result
    }

    pub fn free(&mut self, address: u64) -> Result<()> {
        for module in self.modules.iter().flatten() {
            if module.variables.values().any(|&start| start == address) {
                return Err(Code::InvalidValue.because("a variable is freed with its module"));
            }
        }
        self.memory.free(address)
    }

    fn module(&self, handle: Handle) -> Result<&LoadedModule> {
        let module = self
            .modules
            .get(handle.wrapping_sub(1))
            .and_then(Option::as_ref);
        module.ok_or_else(|| Code::InvalidHandle.because("the module is not loaded"))
    }

    /// The address and the size.
    pub fn find_variable(&self, module: Handle, name: &str) -> Result<(u64, usize)> {
        let module = self.module(module)?;
        match module
            .ptx
            .variables
            .iter()
            .find(|variable| variable.name == name)
        {
            Some(variable) => Ok((module.variables[name], variable.size())),
            None => Err(Code::NotFound.because(format!("the module has no variable `{name}`"))),
        }
    }

    pub fn find_function(&mut self, module: Handle, name: &str) -> Result<Handle> {
        let kernels = &self.module(module)?.ptx.kernels;
        let Some(kernel) = kernels.iter().find(|kernel| kernel.name == name) else {
            return Err(Code::NotFound.because(format!("the module has no kernel `{name}`")));
        };
        // A kernel has one handle, and so one set of attributes, however often it is looked up.
        for (index, function) in self.functions.iter().enumerate() {
            if function.module == module && function.kernel.name == name {
                return Ok(index + 1);
            }
        }
        let function = Function::new(module, kernel.clone(), self.settings.chip);
        self.functions.push(function);
        Ok(self.functions.len())
    }

    pub fn function(&self, handle: Handle) -> Result<&Function> {
        let function = self.functions.get(handle.wrapping_sub(1));
        let function = function.ok_or_else(|| Code::InvalidHandle.because("not a function"))?;
        self.module(function.module)?;
        Ok(function)
    }

    pub fn set_attribute(&mut self, handle: Handle, attribute: i32, value: i32) -> Result<()> {
        self.function(handle)?;
        let function = &mut self.functions[handle - 1];
        let result = function.set_attribute(attribute, value);
        if let Some(path) = &self.settings.log {
            let status = error::status(&result);
            log::append_attribute_call(path, &function.kernel.name, attribute, value, status);
        }
        result
    }

    pub fn launch(
        &mut self,
        function: Handle,
        config: Config,
        stream: Handle,
        arguments: Arguments<'_>,
    ) -> Result<()> {
        let function = self.function(function)?;
        function.check_launch(config)?;
        let module = self.module(function.module)?;
        let kernel = function.kernel.clone();
        let is_packed = matches!(arguments, Arguments::Packed(_));
        let args = match arguments {
            Arguments::Separate(args) => args,
            Arguments::Packed(buffer) => unpack(&kernel, buffer, self.settings.chip)?,
        };
        let launch = Launch {
            kernel,
            variables: module.variables.clone(),
            target: module.ptx.target.clone(),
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
                &launch.variables,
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
                status: error::status(&result),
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
