//! A compiled source, loaded into the process, and its kernels.

use std::sync::Arc;

use libloading::Library;

use super::mailbox::Description;
use super::{Image, compile};
use crate::cuda::status::{Result, violation};

pub struct Module(Library);

pub struct Kernel {
    pub name: String,
    pub description: Description,
    /// Keeps the code loaded for as long as a launch is queued.
    _module: Arc<Module>,
}

// SAFETY: The description points into the module, which the kernel keeps loaded. Only the mailbox
// and shared memory there change, and only in a launch, which holds the machine's lock.
unsafe impl Send for Kernel {}
// SAFETY: As for `Send`.
unsafe impl Sync for Kernel {}

impl Module {
    pub fn load(image: &Image) -> Result<Self> {
        let library = compile(&image.source, image.target.architecture).and_then(|path| {
            // SAFETY: The library is the compiler's own product, and has no initialisers.
            unsafe { Library::new(path) }.map_err(|error| format!("{error:?}"))
        });
        match library {
            Ok(library) => Ok(Self(library)),
            Err(error) => violation!(Unknown, "the emulator cannot build a valid image: {error}"),
        }
    }

    pub fn kernel(self: &Arc<Self>, name: &str) -> Option<Kernel> {
        // SAFETY: The first symbol is not used: it shows that the kernel is `extern "C"`, so that
        // CUDA would find it by this name. `EMULATOR_EXPORT` defines the second with this type.
        let description = unsafe {
            self.0.get::<*const ()>(name).ok()?;
            **self.0.get::<*const Description>(format!("emulator_kernel_{name}")).ok()?
        };
        Some(Kernel { name: name.to_owned(), description, _module: Arc::clone(self) })
    }
}

impl Kernel {
    /// The size of each parameter in bytes.
    pub fn parameters(&self) -> &[usize] {
        let Description { parameter_sizes, parameter_count, .. } = self.description;
        // SAFETY: The array is a constant of that length in the module.
        unsafe { std::slice::from_raw_parts(parameter_sizes, parameter_count) }
    }
}
