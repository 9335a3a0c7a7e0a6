//! The libraries: what they are called, and what their files are called.

use std::fmt;

/// The CUDA releases that one build serves, best first.
pub(crate) const CUDA_MAJORS: [u32; 2] = [13, 12];

/// One of NVIDIA's libraries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Library {
    /// `libcuda`, which comes with the GPU's driver.
    Driver,
    /// The run-time compiler.
    Nvrtc,
    /// Matrix products.
    Cublas,
    /// Dense factorisations.
    Cusolver,
    /// Fourier transforms.
    Cufft,
}

impl Library {
    /// The library's file in CUDA `major`. The numbers of cuSOLVER and cuFFT trail the toolkit's by one.
    pub(crate) fn file_name(self, major: u32) -> String {
        match (self, cfg!(windows)) {
            (Self::Driver, false) => "libcuda.so.1".into(),
            (Self::Driver, true) => "nvcuda.dll".into(),
            (Self::Nvrtc, false) => format!("libnvrtc.so.{major}"),
            (Self::Nvrtc, true) => format!("nvrtc64_{major}0_0.dll"),
            (Self::Cublas, false) => format!("libcublas.so.{major}"),
            (Self::Cublas, true) => format!("cublas64_{major}.dll"),
            (Self::Cusolver, false) => format!("libcusolver.so.{}", major - 1),
            (Self::Cusolver, true) => format!("cusolver64_{}.dll", major - 1),
            (Self::Cufft, false) => format!("libcufft.so.{}", major - 1),
            (Self::Cufft, true) => format!("cufft64_{}.dll", major - 1),
        }
    }

    /// The prefixes of the file names of the libraries that this one loads, in the order to open
    /// them. A pip wheel is on no search path, so they are found only if we open them first.
    pub(crate) fn dependencies(self, major: u32) -> Vec<String> {
        let file = |stem: &str, number: u32| {
            if !cfg!(windows) {
                format!("lib{stem}.so.{number}")
            } else if stem == "nvJitLink" {
                format!("{stem}_{number}")
            } else {
                format!("{stem}64_{number}")
            }
        };
        match self {
            Self::Driver => vec![],
            Self::Nvrtc => vec![file("nvrtc-builtins", major)],
            Self::Cublas => vec![file("cublasLt", major)],
            Self::Cusolver => vec![
                file("nvJitLink", major),
                file("cublasLt", major),
                file("cublas", major),
                file("cusparse", 12),
            ],
            Self::Cufft => vec![file("nvJitLink", major)],
        }
    }

    /// How to get the library.
    pub(crate) fn remedy(self) -> String {
        let wheel = match self {
            Self::Driver => {
                return "Install NVIDIA's driver; in a container, start it with `--gpus all`"
                    .into();
            }
            Self::Nvrtc => "nvidia-cuda-nvrtc",
            Self::Cublas => "nvidia-cublas",
            Self::Cusolver => "nvidia-cusolver",
            Self::Cufft => "nvidia-cufft",
        };
        format!(
            "Install the CUDA toolkit or run `pip install {wheel}` (`{wheel}-cu12` with a CUDA 12 \
             driver), or name its folder in GPU_ACCEL_CUDA_PATH"
        )
    }
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Driver => "CUDA driver",
            Self::Nvrtc => "NVRTC",
            Self::Cublas => "cuBLAS",
            Self::Cusolver => "cuSOLVER",
            Self::Cufft => "cuFFT",
        })
    }
}

/// A library's own version. The driver's is that of the newest CUDA that it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The number before the point.
    pub major: u32,
    /// The number after it.
    pub minor: u32,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}
