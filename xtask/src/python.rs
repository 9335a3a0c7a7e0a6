//! Python environments under `target/venv`, one for each file in `xtask/requirements`.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::cargo;
use crate::process::{Run, empty_folder};

pub struct Environment {
    pub folder: PathBuf,
    pub requirements: String,
}

impl Environment {
    /// The references, peers, linters and NVRTC.
    pub fn tools() -> Result<Self> {
        Self::prepare("tools")
    }

    /// Makes the environment, unless it holds these very requirements already.
    pub fn prepare(name: &str) -> Result<Self> {
        let file = crate::root().join(format!("xtask/requirements/{name}.txt"));
        let folder = cargo::target("venv")?.join(name);
        let this = Self { folder, requirements: fs::read_to_string(&file)? };
        let installed = this.folder.join("requirements.txt");
        if this.interpreter().exists()
            && fs::read_to_string(&installed).is_ok_and(|old| old == this.requirements)
        {
            return Ok(this);
        }

        eprintln!("Installing {} into {}", file.display(), this.folder.display());
        Self::empty(this.folder.clone())?;
        this.module("pip").args(["install", "--quiet", "--no-compile", "-r"]).arg(&file).run()?;
        fs::write(installed, &this.requirements)?;
        Ok(this)
    }

    /// A new environment in `folder`, with nothing installed.
    pub fn empty(folder: PathBuf) -> Result<Self> {
        let mut python = system_python().context("found no Python 3.11 or later on the PATH")?;
        empty_folder(&folder)?;
        python.args(["-m", "venv"]).arg(&folder).run()?;
        Ok(Self { folder, requirements: String::new() })
    }

    pub fn interpreter(&self) -> PathBuf {
        self.folder.join(if cfg!(windows) { "Scripts/python.exe" } else { "bin/python" })
    }

    pub fn python(&self) -> Command {
        let mut command = Command::new(self.interpreter());
        command.current_dir(crate::root());
        command
    }

    pub fn module(&self, name: &str) -> Command {
        let mut command = self.python();
        command.args(["-m", name]);
        command
    }

    /// Where pip puts packages.
    pub fn site_packages(&self) -> Result<PathBuf> {
        let script = "import sysconfig; print(sysconfig.get_path('platlib'))";
        Ok(self.python().args(["-c", script]).read()?.trim_end().into())
    }
}

fn system_python() -> Option<Command> {
    let is_recent = |program: &&str| {
        let test = ["-c", "import sys; sys.exit(sys.version_info < (3, 11))"];
        Command::new(program).args(test).output().is_ok_and(|output| output.status.success())
    };
    ["python3", "python"].into_iter().find(is_recent).map(Command::new)
}
