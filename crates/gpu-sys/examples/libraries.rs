//! Loads each CUDA library and says which copy was found, or why none was. Fails if one of the
//! toolkit's libraries is unusable; the driver is optional, since they load without it.

use std::process::ExitCode;

use gpu_sys::{Library, Loaded, Unavailable};

fn report<A>(library: Library, outcome: Result<&Loaded<A>, Unavailable>, symbols: &[&str]) -> bool {
    match &outcome {
        Ok(loaded) => {
            let version = loaded.version();
            let count = symbols.len();
            let path = loaded.path().display();
            println!("{library} {version}: {count} entry points from {path}");
        }
        Err(reason) => println!("{reason}"),
    }
    outcome.is_ok()
}

fn main() -> ExitCode {
    report(Library::Driver, gpu_sys::driver(), gpu_sys::Driver::ENTRY_POINTS);
    let toolkit = report(Library::Nvrtc, gpu_sys::nvrtc(), gpu_sys::Nvrtc::ENTRY_POINTS)
        & report(Library::Cublas, gpu_sys::cublas(), gpu_sys::Cublas::ENTRY_POINTS)
        & report(Library::Cusolver, gpu_sys::cusolver(), gpu_sys::Cusolver::ENTRY_POINTS)
        & report(Library::Cufft, gpu_sys::cufft(), gpu_sys::Cufft::ENTRY_POINTS);
    if toolkit { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
