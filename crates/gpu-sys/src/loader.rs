//! Opens each library at most once, and keeps it open until the process ends.

use std::ffi::c_int;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::library::CUDA_MAJORS;
use crate::search_path::{Installation, installations};
use crate::types::cublas::libraryPropertyType;
use crate::types::driver::CUresult;
use crate::{CallError, Cublas, Cufft, Cusolver, Driver, Library, Nvrtc, Unavailable, Version};

/// A library that is ready to call. It dereferences to its table of entry points.
#[derive(Debug)]
pub struct Loaded<A> {
    api: A,
    path: PathBuf,
    version: Version,
}

impl<A> Loaded<A> {
    /// The file that was opened: a bare name if the system's loader found it.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The version that the library reports.
    pub fn version(&self) -> Version {
        self.version
    }
}

impl<A> Deref for Loaded<A> {
    type Target = A;

    fn deref(&self) -> &A {
        &self.api
    }
}

type Outcome<A> = Result<&'static Loaded<A>, Unavailable>;

/// The CUDA driver, initialised, of version 12 or later, and with at least one visible GPU.
pub fn driver() -> Outcome<Driver> {
    static READY: OnceLock<Outcome<Driver>> = OnceLock::new();
    READY.get_or_init(|| uninitialised_driver().and_then(initialise)).clone()
}

/// NVRTC, the run-time compiler. It needs neither a driver nor a GPU.
pub fn nvrtc() -> Outcome<Nvrtc> {
    static NVRTC: OnceLock<Outcome<Nvrtc>> = OnceLock::new();
    load_once(&NVRTC, |api| {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: both pointers are to live integers.
        unsafe { api.nvrtcVersion(&mut major, &mut minor) }?;
        Ok((major, minor))
    })
}

/// cuBLAS. It loads without a GPU, but gives no handle there.
pub fn cublas() -> Outcome<Cublas> {
    static CUBLAS: OnceLock<Outcome<Cublas>> = OnceLock::new();
    load_once(&CUBLAS, |api| {
        // SAFETY: the pointer is to a live integer.
        let property =
            |which| query_integer(|value| unsafe { api.cublasGetProperty(which, value) });
        Ok((
            property(libraryPropertyType::MAJOR_VERSION)?,
            property(libraryPropertyType::MINOR_VERSION)?,
        ))
    })
}

/// cuSOLVER. It loads without a GPU, but gives no handle there.
pub fn cusolver() -> Outcome<Cusolver> {
    static CUSOLVER: OnceLock<Outcome<Cusolver>> = OnceLock::new();
    load_once(&CUSOLVER, |api| {
        // SAFETY: the pointer is to a live integer.
        let version = query_integer(|value| unsafe { api.cusolverGetVersion(value) })?;
        Ok((version / 1000, version % 1000 / 100))
    })
}

/// cuFFT. It loads without a GPU, but makes no plan there.
pub fn cufft() -> Outcome<Cufft> {
    use crate::types::cufft::libraryPropertyType::{MAJOR_VERSION, MINOR_VERSION};

    static CUFFT: OnceLock<Outcome<Cufft>> = OnceLock::new();
    load_once(&CUFFT, |api| {
        // SAFETY: the pointer is to a live integer.
        let property = |which| query_integer(|value| unsafe { api.cufftGetProperty(which, value) });
        Ok((property(MAJOR_VERSION)?, property(MINOR_VERSION)?))
    })
}

/// Checks that cuBLAS and cuSOLVER are installed. Each takes some tenths of a second to open, so it
/// is opened only if its files are not found in a known folder.
pub fn find_solvers() -> Result<(), Unavailable> {
    if !is_installed_in_a_folder(Library::Cublas) {
        cublas()?;
    }
    if !is_installed_in_a_folder(Library::Cusolver) {
        cusolver()?;
    }
    Ok(())
}

/// Whether a folder has the library and all that it needs.
fn is_installed_in_a_folder(library: Library) -> bool {
    let is_complete = |installation: &Installation, major| {
        installation.locate(&library.file_name(major)).is_some()
            && library
                .dependencies(major)
                .iter()
                .all(|prefix| installation.locate_by_prefix(prefix).is_some())
    };
    let has_one = |installation: &Installation| {
        usable_majors(library).iter().any(|&major| is_complete(installation, major))
    };
    installations(library).iter().any(has_one)
}

pub(crate) fn uninitialised_driver() -> Outcome<Driver> {
    static DRIVER: OnceLock<Outcome<Driver>> = OnceLock::new();
    load_once(&DRIVER, |api| {
        // SAFETY: the pointer is to a live integer, and the call needs no `cuInit`.
        let version = query_integer(|value| unsafe { api.cuDriverGetVersion(value) })?;
        Ok((version / 1000, version % 1000 / 10))
    })
}

fn initialise(driver: &'static Loaded<Driver>) -> Outcome<Driver> {
    // SAFETY: zero is the only flag there is, and the pointer is to a live integer.
    let count = query_integer(|count| unsafe {
        driver.cuInit(0).and_then(|()| driver.cuDeviceGetCount(count))
    });
    let count = match count {
        Err(error) if error.status == CUresult::CUDA_ERROR_NO_DEVICE as u32 => 0,
        count => count.map_err(|error| explain_failure(error, &driver.path))?,
    };
    if CUDA_MAJORS.iter().all(|&major| driver.version.major < major) {
        return Err(Unavailable::DriverTooOld { found: driver.version });
    }
    match (count, std::env::var("CUDA_VISIBLE_DEVICES")) {
        (0, Ok(value)) => Err(Unavailable::Hidden { value }),
        (0, Err(_)) => Err(Unavailable::NoGpu),
        _ => Ok(driver),
    }
}

/// Recognises the toolkit's stub driver, which has every symbol but fails at the first call.
fn explain_failure(error: CallError, path: &Path) -> Unavailable {
    if error.library == Library::Driver && error.status == CUresult::CUDA_ERROR_STUB_LIBRARY as u32
    {
        Unavailable::Stub { path: path.to_owned() }
    } else {
        error.into()
    }
}

fn query_integer(
    query: impl FnOnce(&mut c_int) -> Result<(), CallError>,
) -> Result<c_int, CallError> {
    let mut value = 0;
    query(&mut value).map(|()| value)
}

/// A generated table of entry points.
pub(crate) trait Api: Sized + 'static {
    const LIBRARY: Library;

    fn resolve(library: &Opened) -> Result<Self, Unavailable>;
}

type VersionQuery<A> = fn(&A) -> Result<(c_int, c_int), CallError>;

fn load_once<A: Api>(cell: &OnceLock<Outcome<A>>, version: VersionQuery<A>) -> Outcome<A> {
    cell.get_or_init(|| load(version).map(|loaded| &*Box::leak(Box::new(loaded)))).clone()
}

/// Loads the first copy that works. If none does, it reports the first copy that failed, which says
/// more than "not found".
fn load<A: Api>(version: VersionQuery<A>) -> Result<Loaded<A>, Unavailable> {
    if !cfg!(feature = "gpu") {
        return Err(Unavailable::Disabled);
    }
    let library = A::LIBRARY;
    let installations = installations(library);
    let majors = usable_majors(library);
    let mut first_error = None;
    for (installation, &major) in installations
        .iter()
        .flat_map(|installation| majors.iter().map(move |major| (installation, major)))
    {
        let Some(opened) = Opened::new(library, installation, major).transpose() else { continue };
        match opened.and_then(|opened| opened.resolve(version)) {
            Ok(loaded) => return Ok(loaded),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.unwrap_or_else(|| Unavailable::NotFound {
        library,
        files: majors.iter().map(|&major| library.file_name(major)).collect(),
        places: installations.iter().map(|installation| installation.name().to_owned()).collect(),
    }))
}

/// A driver runs the libraries of its own CUDA release and of older ones, but not of newer ones.
fn usable_majors(library: Library) -> &'static [u32] {
    if library == Library::Driver {
        return &CUDA_MAJORS[..1];
    }
    let newest = uninitialised_driver().map_or(u32::MAX, |driver| driver.version.major);
    &CUDA_MAJORS[CUDA_MAJORS.iter().position(|&major| major <= newest).unwrap_or(0)..]
}

/// An open library file whose symbols are yet to be resolved.
pub(crate) struct Opened {
    library: Library,
    handle: &'static libloading::Library,
    path: PathBuf,
}

impl Opened {
    /// `None` if `installation` has no such file.
    fn new(
        library: Library,
        installation: &Installation,
        major: u32,
    ) -> Result<Option<Self>, Unavailable> {
        let Some(path) = installation.locate(&library.file_name(major)) else { return Ok(None) };
        for dependency in library
            .dependencies(major)
            .iter()
            .filter_map(|prefix| installation.locate_by_prefix(prefix))
        {
            // If the library needs a dependency that fails here, its own error will say so.
            let _ = open(&dependency);
        }
        match open(&path) {
            Ok(handle) => Ok(Some(Self { library, handle, path })),
            Err(_) if *installation == Installation::System => Ok(None),
            Err(error) => Err(Unavailable::Broken { library, path, source: Arc::new(error) }),
        }
    }

    /// Resolves every entry point, and asks the library for its version.
    fn resolve<A: Api>(self, version: VersionQuery<A>) -> Result<Loaded<A>, Unavailable> {
        let api = A::resolve(&self)?;
        let (major, minor) = version(&api).map_err(|error| explain_failure(error, &self.path))?;
        let version = Version { major: major as u32, minor: minor as u32 };
        Ok(Loaded { api, path: self.path, version })
    }

    /// # Safety
    ///
    /// `F` is a function pointer type with the symbol's C signature.
    pub unsafe fn function<F: Copy>(&self, symbol: &'static str) -> Result<F, Unavailable> {
        // SAFETY: the caller vouches for the type, and the library is never closed.
        let found = unsafe { self.handle.get::<F>(symbol) }.map(|function| *function);
        found.map_err(|_| Unavailable::MissingSymbol {
            library: self.library,
            path: self.path.clone(),
            symbol,
        })
    }
}

fn open(path: &Path) -> Result<&'static libloading::Library, libloading::Error> {
    // SAFETY: opening runs the library's initialisers, which NVIDIA's libraries allow on any thread.
    // Its finalisers never run early, because it is leaked.
    Ok(Box::leak(Box::new(unsafe { libloading::Library::new(path) }?)))
}
