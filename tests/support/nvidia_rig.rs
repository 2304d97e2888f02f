//! Running a program on the stand-in `libcuda.so` of `tests/rigs/nvidia`, and reading what it launched.
//!
//! The rig executes PTX on the CPU, alone or from a fatbin. It runs no machine code: an image with nothing else for
//! the device gives `CUDA_ERROR_NOT_SUPPORTED`. A kernel with an instruction which the rig lacks gives
//! `CUDA_ERROR_ILLEGAL_INSTRUCTION`. The reason for every error goes to standard error.

// Each test binary uses its own part of this.
#![allow(dead_code)]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, from_value};

use crate::support::{REPO, required, succeeds};

/// The directory of `libcuda.so`, which is built on first use.
pub fn library_dir() -> &'static Path {
    static DIR: LazyLock<PathBuf> = LazyLock::new(|| {
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("nvidia-rig");
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(Path::new(REPO).join("tests/rigs/nvidia"));
        succeeds(
            cargo
                .args(["build", "--locked", "--target-dir"])
                .arg(&target),
        );
        target.join("debug")
    });
    &DIR
}

/// One GPU and its driver.
pub struct NvidiaRig {
    device: String,
    driver: String,
    is_idle: bool,
    home: tempfile::TempDir,
}

impl NvidiaRig {
    /// `device` is a compute capability and `driver` a CUDA version, as in `new("8.6", "13.0")`.
    pub fn new(device: &str, driver: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        // Programs ask for the driver under either name.
        for name in ["libcuda.so", "libcuda.so.1"] {
            crate::support::os::symlink(library_dir().join("libcuda.so"), home.path().join(name))
                .unwrap();
        }
        Self {
            device: device.into(),
            driver: driver.into(),
            is_idle: false,
            home,
        }
    }

    /// Launches are logged and report success, but execute nothing.
    pub fn idle(self) -> Self {
        Self {
            is_idle: true,
            ..self
        }
    }

    /// Makes the rig the driver of a command and its children, `cargo run` included.
    pub fn attach<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        if self.is_idle {
            command.env("NVIDIA_RIG_IDLE", "1");
        }
        command
            .env("LD_LIBRARY_PATH", self.home.path())
            .env("NVIDIA_RIG_DEVICE", &self.device)
            .env("NVIDIA_RIG_DRIVER", &self.driver)
            .env("NVIDIA_RIG_LOG", self.log())
            .env(
                "NVIDIA_RIG_CUOBJDUMP",
                required("KERNELSMITH_TEST_CUDA13").join("bin/cuobjdump"),
            )
    }

    /// Every launch that has run so far, in order. One whose shape or argument list was refused is left out.
    pub fn launches(&self) -> Vec<Launch> {
        fs::read_to_string(self.log())
            .unwrap_or_default()
            .lines()
            .map(Launch::parse)
            .collect()
    }

    fn log(&self) -> PathBuf {
        self.home.path().join("launches.jsonl")
    }

    /// Every call of `cuFuncSetAttribute` so far, in order, those that were refused included.
    pub fn attribute_calls(&self) -> Vec<AttributeCall> {
        fs::read_to_string(self.log().with_extension("attributes"))
            .unwrap_or_default()
            .lines()
            .map(AttributeCall::parse)
            .collect()
    }
}

pub struct Launch {
    /// The symbol, mangled or not.
    pub kernel: String,
    /// The `.target` of the PTX that ran, as in `sm_90`.
    pub target: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    /// Whether the arguments came in one buffer, through `extra`.
    pub is_packed: bool,
    /// The bytes of each argument.
    pub args: Vec<Vec<u8>>,
    /// How many threads ran to their end.
    pub finished_threads: u64,
    /// The `CUresult`.
    pub status: i32,
    /// The address and the contents of each allocation.
    memory: Vec<(u64, Vec<u8>)>,
    pub is_cooperative: bool,
    /// The size that the launch gave. A kernel's own `__cluster_dims__` does not show here.
    pub cluster: Option<[u32; 3]>,
    /// Whether the launch allowed programmatic stream serialization.
    pub is_programmatic: bool,
}

impl Launch {
    fn parse(line: &str) -> Self {
        let mut record: Value = serde_json::from_str(line).unwrap();
        Self {
            kernel: from_value(record["kernel"].take()).unwrap(),
            target: from_value(record["target"].take()).unwrap(),
            grid: from_value(record["grid"].take()).unwrap(),
            block: from_value(record["block"].take()).unwrap(),
            shared_bytes: from_value(record["shared_bytes"].take()).unwrap(),
            is_packed: from_value(record["is_packed"].take()).unwrap(),
            args: from_value(record["args"].take()).unwrap(),
            finished_threads: from_value(record["finished_threads"].take()).unwrap(),
            status: from_value(record["status"].take()).unwrap(),
            memory: from_value(record["memory"].take()).unwrap(),
            is_cooperative: from_value(record["is_cooperative"].take()).unwrap(),
            cluster: from_value(record["cluster"].take()).unwrap(),
            is_programmatic: from_value(record["is_programmatic"].take()).unwrap(),
        }
    }

    /// What a pointer argument points to, up to the end of its allocation, as the launch left it.
    pub fn buffer(&self, argument: usize) -> &[u8] {
        let pointer = u64::from_le_bytes(
            self.args[argument][..]
                .try_into()
                .expect("a pointer has 8 bytes"),
        );
        for (start, bytes) in &self.memory {
            if (*start..start + bytes.len() as u64).contains(&pointer) {
                return &bytes[(pointer - start) as usize..];
            }
        }
        panic!(
            "argument {argument} of {} is {pointer:#x}, which is in no allocation",
            self.kernel
        );
    }

    /// [`Self::buffer`] for a `float *`.
    pub fn floats(&self, argument: usize) -> Vec<f32> {
        self.buffer(argument)
            .as_chunks()
            .0
            .iter()
            .map(|bytes| f32::from_le_bytes(*bytes))
            .collect()
    }
}

/// A call of `cuFuncSetAttribute`.
pub struct AttributeCall {
    /// The symbol, mangled or not.
    pub kernel: String,
    /// The `CUfunction_attribute`.
    pub attribute: i32,
    pub value: i32,
    /// The `CUresult`.
    pub status: i32,
}

impl AttributeCall {
    pub const MAX_DYNAMIC_SHARED_SIZE_BYTES: i32 = 8;
    pub const NON_PORTABLE_CLUSTER_SIZE_ALLOWED: i32 = 14;

    fn parse(line: &str) -> Self {
        let mut record: Value = serde_json::from_str(line).unwrap();
        Self {
            kernel: from_value(record["kernel"].take()).unwrap(),
            attribute: from_value(record["attribute"].take()).unwrap(),
            value: from_value(record["value"].take()).unwrap(),
            status: from_value(record["status"].take()).unwrap(),
        }
    }
}
