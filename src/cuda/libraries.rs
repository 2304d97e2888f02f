//! NVIDIA's libraries, and how to get each.

use std::path::PathBuf;

use crate::library::link::search::Sdk;

const DRIVER: &str = "NVIDIA's driver, or its stub, which is `cuda-driver-dev` in conda";

const PACKAGES: [(&str, &str); 14] = [
    ("cuda", DRIVER),
    ("cublas*", "cuBLAS, which is `nvidia-cublas` in pip"),
    ("cudnn*", "cuDNN, which is `nvidia-cudnn-cu13` in pip"),
    ("cufft*", "cuFFT, which is `nvidia-cufft` in pip"),
    ("cufile*", "cuFile, which is `nvidia-cufile` in pip"),
    ("curand*", "cuRAND, which is `nvidia-curand` in pip"),
    ("cusolver*", "cuSOLVER, which is `nvidia-cusolver` in pip"),
    ("cusparse*", "cuSPARSE, which is `nvidia-cusparse` in pip"),
    ("nccl*", "NCCL, which is `nvidia-nccl-cu13` in pip"),
    ("npp*", "NPP, which is `nvidia-npp` in pip"),
    (
        "nvJitLink*",
        "nvJitLink, which is `nvidia-nvjitlink` in pip",
    ),
    ("nvidia-ml", "NVIDIA's driver, or `cuda-nvml-dev` in conda"),
    ("nvjpeg*", "nvJPEG, which is `nvidia-nvjpeg` in pip"),
    ("nvrtc*", "NVRTC, which is `nvidia-cuda-nvrtc` in pip"),
];

/// The directories of a toolkit's libraries. There are none if no toolkit is installed.
#[derive(Debug, Default)]
pub(super) struct CudaLibraries(pub Vec<PathBuf>);

impl Sdk for CudaLibraries {
    fn library_dirs(&self) -> &[PathBuf] {
        &self.0
    }

    fn packages(&self) -> &'static [(&'static str, &'static str)] {
        &PACKAGES
    }
}
