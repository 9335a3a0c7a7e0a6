//! Runs other programs, and turns their failures into errors that show the command.

use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::{fs, io};

use anyhow::{Context, Result, ensure};

/// The ways to run a command to its end.
pub trait Run {
    /// Lets it print.
    fn run(&mut self) -> Result<()>;

    /// Returns what it writes to standard output.
    fn read(&mut self) -> Result<String>;

    /// Like [`read`](Self::read), and shows its standard error only if it fails.
    fn read_quietly(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| cannot_start(self))?;
        expect_success(self, status)
    }

    fn read(&mut self) -> Result<String> {
        self.stderr(Stdio::inherit()).read_quietly()
    }

    fn read_quietly(&mut self) -> Result<String> {
        let output = self.output().with_context(|| cannot_start(self))?;
        if !output.status.success() {
            eprint!("{}", String::from_utf8_lossy(&output.stderr));
        }
        expect_success(self, output.status)?;
        Ok(String::from_utf8(output.stdout)?)
    }
}

pub fn cannot_start(command: &Command) -> String {
    format!("cannot start {}", command.get_program().display())
}

pub fn expect_success(command: &Command, status: ExitStatus) -> Result<()> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let words: Vec<_> = words.map(|word| word.to_string_lossy()).collect();
    ensure!(status.success(), "`{}` failed: {status}", words.join(" "));
    Ok(())
}

/// Makes `folder` exist with nothing in it.
pub fn empty_folder(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        _ => fs::create_dir_all(folder),
    }
    .with_context(|| format!("cannot empty {}", folder.display()))
}
