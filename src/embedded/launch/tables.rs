//! The tables in which generated code finds its kernels and variables.

use core::ffi::CStr;
use core::marker::PhantomData;

use super::error::LaunchError;
use super::values::VariableSymbol;
use crate::embedded::kernel::Kernel;
use crate::embedded::object::CodeObject;

/// What generated code knows of a kernel.
#[doc(hidden)]
#[derive(Debug)]
pub struct __Kernel {
    pub name: &'static str,
    /// Those that it has in the module's objects. Each ends in a NUL.
    pub symbols: &'static [&'static str],
    /// For a [`Call`](super::Call), each argument's offset, and the start and the end of each run of its bytes that is no padding.
    pub args: &'static [(usize, &'static [(usize, usize)])],
}

impl __Kernel {
    pub fn find<E>(
        &self,
        code: &'static CodeObject,
    ) -> Result<(&'static Kernel, &'static CStr), LaunchError<E>> {
        let kernels = code.kernels();
        for symbol in self.symbols {
            let wanted = symbol.trim_end_matches('\0');
            // The kernels are sorted by symbol.
            if let Ok(index) = kernels.binary_search_by(|kernel| kernel.name().cmp(wanted))
                && let Ok(symbol) = CStr::from_bytes_with_nul(symbol.as_bytes())
            {
                return Ok((&kernels[index], symbol));
            }
        }
        Err(LaunchError::MissingKernel {
            kernel: self.name,
            arch: code.arch(),
        })
    }
}

/// What generated code knows of a variable.
#[doc(hidden)]
#[derive(Debug)]
pub struct __Variable {
    pub name: &'static str,
    /// The architecture of each object that has it, and its symbol there, which ends in a NUL.
    pub symbols: &'static [(&'static str, &'static str)],
}

impl __Variable {
    pub fn find<T, E>(
        &self,
        code: &'static CodeObject,
    ) -> Result<VariableSymbol<T>, LaunchError<E>> {
        for (arch, symbol) in self.symbols {
            if *arch == code.arch()
                && let Ok(symbol) = CStr::from_bytes_with_nul(symbol.as_bytes())
            {
                let value = PhantomData;
                return Ok(VariableSymbol { symbol, value });
            }
        }
        Err(LaunchError::MissingVariable {
            variable: self.name,
            arch: code.arch(),
        })
    }
}

/// The instances of a family that have the same types.
#[doc(hidden)]
#[derive(Debug)]
pub struct __Instances {
    /// Each one's values, and its index among the module's kernels.
    pub kernels: &'static [(&'static [i128], usize)],
    pub in_words: &'static str,
}

impl __Instances {
    /// The index of the kernel with these values. `names` are those of the values' parameters.
    pub fn choose<E>(
        &self,
        family: &'static str,
        names: &[&'static str],
        values: &[i128],
    ) -> Result<usize, LaunchError<E>> {
        // The most leading values that any instance has.
        let mut matched = 0;
        for (own, index) in self.kernels {
            if *own == values {
                return Ok(*index);
            }
            matched = matched.max(
                own.iter()
                    .zip(values)
                    .take_while(|(own, given)| own == given)
                    .count(),
            );
        }
        let given = values.get(matched).copied().unwrap_or_default();
        Err(LaunchError::NotInFamily {
            family,
            parameter: names.get(matched).copied().unwrap_or_default(),
            value: given.clamp(i64::MIN.into(), i64::MAX.into()) as i64,
            built: self.in_words,
        })
    }
}
