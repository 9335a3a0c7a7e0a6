//! Where the libraries may be installed. Nothing here opens one, or starts a process.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::Library;

/// Folders that, when set, are the only ones searched for the toolkit's libraries.
const OVERRIDE: &str = "GPU_ACCEL_CUDA_PATH";

static PYTHON_PATH: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Names the folders that the Python in this process imports from, so that NVIDIA's wheels in them are
/// found. Only the first call counts, and only if no library has been looked for yet.
pub fn set_python_path(folders: Vec<PathBuf>) {
    let _ = PYTHON_PATH.set(folders);
}

/// One installation of CUDA, whose libraries belong together.
#[derive(Debug, PartialEq)]
pub(crate) enum Installation {
    /// Wherever the system's loader looks: `LD_LIBRARY_PATH`, its cache, or `PATH` on Windows.
    System,
    Folders {
        name: String,
        folders: Vec<PathBuf>,
    },
}

impl Installation {
    fn under(root: &Path, folders: impl IntoIterator<Item = PathBuf>) -> Self {
        Self::Folders { name: root.display().to_string(), folders: folders.into_iter().collect() }
    }

    /// A toolkit or a conda environment.
    fn prefix(root: &Path) -> Self {
        let folders = ["lib64", "lib", "bin/x64", "bin", "Library/bin"];
        Self::under(root, folders.map(|folder| root.join(folder)))
    }

    /// NVIDIA's wheels in the Python installations under `prefix`.
    fn wheels(prefix: &Path) -> impl Iterator<Item = Self> + use<> {
        let pythons =
            entries(&prefix.join("lib"), "python").into_iter().chain([prefix.join("Lib")]);
        pythons
            .flat_map(|python| ["site-packages", "dist-packages"].map(|site| python.join(site)))
            .filter_map(|site| Self::wheels_in(&site))
    }

    /// NVIDIA's wheels in one `site-packages` folder. CUDA 12 has a folder for each library, and
    /// CUDA 13 has one for all.
    fn wheels_in(site: &Path) -> Option<Self> {
        let nvidia = site.join("nvidia");
        let inside = |wheel: PathBuf| ["lib", "bin", "bin/x86_64"].map(|folder| wheel.join(folder));
        let folders = entries(&nvidia, "").into_iter().flat_map(inside);
        nvidia.is_dir().then(|| Self::under(&nvidia, folders))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::System => "the system's library path",
            Self::Folders { name, .. } => name,
        }
    }

    /// What to give the system's loader to open `file` from here, unless it is surely absent.
    pub fn locate(&self, file: &str) -> Option<PathBuf> {
        match self {
            Self::System => Some(file.into()),
            Self::Folders { folders, .. } => {
                folders.iter().map(|folder| folder.join(file)).find(|path| path.is_file())
            }
        }
    }

    /// The first file here whose name begins with `prefix`.
    pub fn locate_by_prefix(&self, prefix: &str) -> Option<PathBuf> {
        let Self::Folders { folders, .. } = self else { return None };
        folders.iter().flat_map(|folder| entries(folder, prefix)).next()
    }
}

/// The installations to search for `library`, in order: the user's choices come before the
/// system's.
pub(crate) fn installations(library: Library) -> Vec<Installation> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let chosen = variable(OVERRIDE).map(|list| Installation::Folders {
        name: format!("{OVERRIDE}={}", list.display()),
        folders: env::split_paths(&list).collect(),
    });
    if library == Library::Driver {
        return chosen.into_iter().chain([Installation::System]).collect();
    }
    if let Some(chosen) = chosen {
        return vec![chosen];
    }

    let toolkits = ["CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"].into_iter().filter_map(variable);
    let active_pythons = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable);
    let path = variable("PATH").unwrap_or_default();
    let other_pythons = env::split_paths(&path)
        .filter_map(|bin| Some(bin.parent()?.to_owned()))
        .chain(variable("HOME").map(|home| home.join(".local")));

    let all =
        (PYTHON_PATH.get().into_iter().flatten().filter_map(|site| Installation::wheels_in(site)))
            .chain(toolkits.map(|root| Installation::prefix(&root)))
            .chain(active_pythons.flat_map(|prefix| Installation::wheels(&prefix)))
            .chain([Installation::System])
            .chain(cfg!(unix).then(|| Installation::prefix(Path::new("/usr/local/cuda"))))
            .chain(other_pythons.flat_map(|prefix| Installation::wheels(&prefix)));
    let mut distinct = Vec::new();
    for installation in all {
        if !distinct.contains(&installation) {
            distinct.push(installation);
        }
    }
    distinct
}

/// The entries of `folder` whose names begin with `prefix`, sorted; none if it cannot be read.
fn entries(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let listing = folder.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = listing
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()))
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wheels_are_found_in_the_layouts_of_cuda_12_and_13() {
        let prefix = tempfile::tempdir().unwrap();
        let nvidia = prefix.path().join("lib/python3.12/site-packages/nvidia");
        let files = ["cublas/lib/libcublas.so.12", "cu13/lib/libnvrtc-builtins.so.13.0"];
        let [cublas, builtins] = files.map(|file| nvidia.join(file));
        for file in [&cublas, &builtins] {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }

        let installation = Installation::wheels(prefix.path()).next().unwrap();
        assert_eq!(installation.locate("libcublas.so.12"), Some(cublas));
        assert_eq!(installation.locate("libcublas.so.13"), None);
        assert_eq!(installation.locate_by_prefix("libnvrtc-builtins.so.13"), Some(builtins));
    }
}
