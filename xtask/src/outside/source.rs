//! The two forms in which the project reaches a user. Each is made from the working tree, so changes
//! need not be committed first.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cargo::cargo;
use crate::layers::{COMMAND, published};
use crate::process::Run;

/// Well above the largest package. A larger one probably includes data files by mistake.
const MAX_BYTES: u64 = 400_000;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub enum Source {
    /// A repository's URL.
    Git(String),
    /// The folder of the unpacked packages.
    Packages(PathBuf),
}

impl Source {
    pub fn git(folder: &Path) -> Result<Self> {
        let repository = folder.join("gpu-accel.git");
        Command::new("git").args(["init", "--quiet", "--bare"]).arg(&repository).run()?;
        let commit = ["commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message=Snapshot"];
        for arguments in [&["add", "--all"][..], &commit] {
            let mut git = Command::new("git");
            git.current_dir(crate::root()).arg("--git-dir").arg(&repository).arg("--work-tree=.");
            // The same tree gives the same commit, which Cargo need not build again.
            let stamp = [("NAME", "xtask"), ("EMAIL", "xtask"), ("DATE", "2000-01-01T00:00:00Z")];
            for role in ["AUTHOR", "COMMITTER"] {
                git.envs(stamp.map(|(field, value)| (format!("GIT_{role}_{field}"), value)));
            }
            git.args(arguments).run()?;
        }
        Ok(Self::Git(format!("file://{}", repository.display())))
    }

    pub fn packages(folder: &Path) -> Result<Self> {
        // Building the READMEs' programs verifies them.
        let mut package = cargo(&["package", "--no-verify", "--allow-dirty", "--quiet"]);
        package.args(published().map(|name| format!("--package={name}")));
        package.arg("--target-dir").arg(folder).run()?;

        let packages = folder.join("package");
        let mut patches = String::from("[patch.crates-io]\n");
        for name in published() {
            let unpacked = unpack(&packages, name)?;
            if name != COMMAND {
                patches += &format!("{name}.path = '{}'\n", unpacked.display());
            }
        }
        // This stands in for the registry, where each package looks for the one below it.
        fs::create_dir(folder.join(".cargo"))?;
        fs::write(folder.join(".cargo/config.toml"), patches)?;
        Ok(Self::Packages(packages))
    }

    /// The arguments that select the crate `name` for `cargo add` and `cargo install`.
    pub fn cargo_arguments(&self, name: &str) -> Vec<OsString> {
        match self {
            Self::Git(url) => vec![name.into(), "--git".into(), url.into()],
            Self::Packages(folder) => vec!["--path".into(), unpacked(folder, name).into()],
        }
    }
}

fn unpacked(folder: &Path, name: &str) -> PathBuf {
    folder.join(format!("{name}-{VERSION}"))
}

/// Unpacks a package, and checks its size, its README and its licences.
fn unpack(folder: &Path, name: &str) -> Result<PathBuf> {
    let file = format!("{name}-{VERSION}.crate");
    let bytes = fs::metadata(folder.join(&file))?.len();
    eprintln!("{file}: {} kB", bytes.div_ceil(1000));
    ensure!(bytes <= MAX_BYTES, "{file} has {bytes} bytes, and may have {MAX_BYTES}");

    // Without -m every file has one fixed date, and Cargo would take an old build for fresh.
    Command::new("tar").args(["-xmzf", &file]).current_dir(folder).run()?;
    let unpacked = unpacked(folder, name);
    let readme = format!("crates/{name}/README.md");
    for original in ["LICENSE-APACHE", "LICENSE-MIT", &readme].map(Path::new) {
        let copy = fs::read(unpacked.join(original.file_name().unwrap_or_default()));
        let copy = copy.with_context(|| format!("{file} lacks {}", original.display()))?;
        ensure!(
            copy == fs::read(crate::root().join(original))?,
            "{file} has a wrong copy of {}",
            original.display()
        );
    }
    Ok(unpacked)
}
