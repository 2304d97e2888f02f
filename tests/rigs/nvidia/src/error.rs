//! The driver's error codes.

use std::ffi::CStr;

/// The values of `CUresult` in `cuda.h` that the rig returns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Code {
    InvalidValue = 1,
    InvalidDevice = 101,
    InvalidImage = 200,
    InvalidContext = 201,
    NoBinaryForGpu = 209,
    InvalidPtx = 218,
    UnsupportedPtxVersion = 222,
    InvalidHandle = 400,
    NotFound = 500,
    IllegalAddress = 700,
    IllegalInstruction = 715,
    LaunchFailed = 719,
    CooperativeLaunchTooLarge = 720,
    NotSupported = 801,
    InvalidClusterSize = 912,
}

const NAMES: [(i32, &CStr); 16] = [
    (0, c"CUDA_SUCCESS"),
    (Code::InvalidValue as i32, c"CUDA_ERROR_INVALID_VALUE"),
    (Code::InvalidDevice as i32, c"CUDA_ERROR_INVALID_DEVICE"),
    (Code::InvalidImage as i32, c"CUDA_ERROR_INVALID_IMAGE"),
    (Code::InvalidContext as i32, c"CUDA_ERROR_INVALID_CONTEXT"),
    (Code::NoBinaryForGpu as i32, c"CUDA_ERROR_NO_BINARY_FOR_GPU"),
    (Code::InvalidPtx as i32, c"CUDA_ERROR_INVALID_PTX"),
    (
        Code::UnsupportedPtxVersion as i32,
        c"CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
    ),
    (Code::InvalidHandle as i32, c"CUDA_ERROR_INVALID_HANDLE"),
    (Code::NotFound as i32, c"CUDA_ERROR_NOT_FOUND"),
    (Code::IllegalAddress as i32, c"CUDA_ERROR_ILLEGAL_ADDRESS"),
    (
        Code::IllegalInstruction as i32,
        c"CUDA_ERROR_ILLEGAL_INSTRUCTION",
    ),
    (Code::LaunchFailed as i32, c"CUDA_ERROR_LAUNCH_FAILED"),
    (
        Code::CooperativeLaunchTooLarge as i32,
        c"CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE",
    ),
    (Code::NotSupported as i32, c"CUDA_ERROR_NOT_SUPPORTED"),
    (
        Code::InvalidClusterSize as i32,
        c"CUDA_ERROR_INVALID_CLUSTER_SIZE",
    ),
];

pub fn name_of(code: i32) -> Option<&'static CStr> {
    NAMES
        .iter()
        .find(|(known, _)| *known == code)
        .map(|(_, name)| *name)
}

impl Code {
    pub fn because(self, reason: impl Into<String>) -> Error {
        Error {
            code: self,
            reason: reason.into(),
        }
    }
}

/// The caller gets the code. The reason goes to standard error, for whoever debugs the test.
#[derive(Debug)]
pub struct Error {
    pub code: Code,
    pub reason: String,
}

pub type Result<T> = std::result::Result<T, Error>;

/// The `CUresult` of an outcome.
pub fn status<T>(result: &Result<T>) -> i32 {
    match result {
        Ok(_) => 0,
        Err(error) => error.code as i32,
    }
}
