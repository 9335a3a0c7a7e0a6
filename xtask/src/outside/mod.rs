//! Uses the project as a newcomer would: from its READMEs alone, in a project outside the checkout.
//!
//! Nothing is optimised, and every route shares one target folder, which is kept between runs.

mod readme;
mod source;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use source::Source;

use crate::layers::{COMMAND, FACADE, published};
use crate::process::{Run, empty_folder};
use crate::python::Environment;
use crate::{cargo, wheel};

pub const ROUTES: [&str; 2] = ["git", "packages"];

pub fn run(routes: &[&str]) -> Result<()> {
    let home = env::home_dir().context("there is no home folder")?;
    let base = home.join(".cache/gpu-accel-outside");
    for &route in routes {
        let make = match route {
            "git" => Source::git,
            "packages" => Source::packages,
            _ => bail!("there is no route {route:?}: the routes are {}", ROUTES.join(", ")),
        };
        let (folder, target) = (base.join(route), base.join("target"));
        eprintln!("\nBy {route}, in {}", folder.display());
        empty_folder(&folder)?;
        let user = NewUser { source: make(&folder)?, folder, target };
        user.run_the_programs()?;
        user.run_the_command()?;
        user.run_the_scripts()?;
    }
    Ok(())
}

struct NewUser {
    source: Source,
    folder: PathBuf,
    target: PathBuf,
}

impl NewUser {
    /// Gives each library a project that depends on it alone, with the programs of its README.
    fn run_the_programs(&self) -> Result<()> {
        // One workspace builds the layers once. The `features` step builds each by itself.
        let projects = self.folder.join("projects");
        fs::create_dir(&projects)?;
        fs::write(projects.join("Cargo.toml"), "[workspace]\nresolver = \"3\"\n")?;

        let mut names = Vec::new();
        for library in published().filter(|&layer| layer != COMMAND) {
            let project = format!("with-{library}");
            self.cargo(&projects, &["new", "--quiet", "--vcs=none", &project]).run()?;
            let project = projects.join(project);
            self.cargo(&project, &["add", "--quiet"])
                .args(self.source.cargo_arguments(library))
                .run()?;

            let mut programs = readme::programs(&own_readme(library))?;
            if library == FACADE {
                programs.extend(readme::programs(&crate::root().join("README.md"))?);
            }
            empty_folder(&project.join("src"))?;
            fs::create_dir(project.join("src/bin"))?;
            for (number, program) in programs.iter().enumerate() {
                let name = format!("{library}-readme-{number}");
                fs::write(project.join(format!("src/bin/{name}.rs")), program)?;
                names.push(name);
            }
        }

        self.cargo(&projects, &["build"]).run()?;
        for name in names {
            eprintln!("$ {name}");
            Command::new(self.target.join("debug").join(name)).current_dir(&self.folder).run()?;
        }
        Ok(())
    }

    /// Installs the command, and replays the terminal sessions in the READMEs.
    fn run_the_command(&self) -> Result<()> {
        let mut install = self.cargo(&self.folder, &["install", "--debug", "--root", "."]);
        // A package's lock file names the registry, which has none of our crates.
        if matches!(self.source, Source::Git(_)) {
            install.arg("--locked");
        }
        let path = env::var_os("PATH").unwrap_or_default();
        let path = [self.folder.join("bin")].into_iter().chain(env::split_paths(&path));
        let path = env::join_paths(path)?;
        install.args(self.source.cargo_arguments(COMMAND)).env("PATH", &path).run()?;

        let mut session = readme::session(&crate::root().join("README.md"))?;
        session.extend(readme::session(&own_readme(COMMAND))?);
        for (line, expected) in session {
            eprintln!("$ {line}");
            let mut shell = Command::new("sh");
            let output = shell.args(["-c", &line]).current_dir(&self.folder).env("PATH", &path);
            let output = output.read()?;
            eprint!("{output}");
            ensure!(
                expected.is_empty() || output == expected,
                "for `{line}` the README shows\n{expected}"
            );
        }
        Ok(())
    }

    /// Installs the Python package in an environment that has nothing else, and runs the READMEs' scripts.
    fn run_the_scripts(&self) -> Result<()> {
        let environment = Environment::empty(self.folder.join("venv"))?;
        let mut pip = environment.module("pip");
        pip.args(["install", "--quiet"]).env("MATURIN_PEP517_ARGS", "--profile=dev");
        match &self.source {
            Source::Git(url) => pip.arg(format!("git+{url}#subdirectory={}", wheel::FOLDER)),
            Source::Packages(_) => pip.arg(wheel::build("dev")?),
        };
        self.unoptimised(cargo::without_own_variables(&mut pip), &self.folder).run()?;

        for readme in [crate::root().join("README.md"), own_readme("gpu-python")] {
            for script in readme::scripts(&readme)? {
                environment.python().args(["-c", &script]).current_dir(&self.folder).run()?;
            }
        }
        Ok(())
    }

    fn cargo(&self, folder: &Path, arguments: &[&str]) -> Command {
        let mut command = cargo::cargo(arguments);
        self.unoptimised(&mut command, folder);
        command
    }

    /// Sets up a `command` that builds, to run in `folder`.
    fn unoptimised<'a>(&self, command: &'a mut Command, folder: &Path) -> &'a mut Command {
        command.current_dir(folder).env("CARGO_TARGET_DIR", &self.target).envs([
            ("CARGO_INCREMENTAL", "0"),
            ("CARGO_PROFILE_DEV_DEBUG", "false"),
            ("CARGO_PROFILE_DEV_OPT_LEVEL", "0"),
        ])
    }
}

fn own_readme(name: &str) -> PathBuf {
    crate::root().join("crates").join(name).join("README.md")
}
