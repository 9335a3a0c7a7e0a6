//! Asks Cargo about the workspace, and has it build things.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process::Run;

/// "The suite" is two test programs that run on every device: `suite` in gpu-conformance, and `solver`
/// in gpu-solver, which builds without the layers above it.
pub const SUITE_PACKAGES: [&str; 2] = ["gpu-conformance", "gpu-solver"];
pub const SUITE_TARGETS: [&str; 2] = ["--test=suite", "--test=solver"];

/// Which packages a command selects. Cargo unifies features over the selection, and builds the
/// dependencies again for each new set, so a run of many commands keeps to one scope.
#[derive(Clone, Copy)]
pub enum Scope {
    /// Only the package that is needed, which builds the least.
    Package,
    /// All of them, which shares what `cargo test --workspace` has built.
    Workspace,
}

impl Scope {
    pub fn cargo(self, subcommand: &str, package: &str) -> Command {
        self.cargo_for(subcommand, &[package])
    }

    /// Like [`cargo`](Self::cargo), for several packages.
    pub fn cargo_for(self, subcommand: &str, packages: &[&str]) -> Command {
        let mut command = cargo(&[subcommand]);
        match self {
            Self::Package => command.args(packages.iter().map(|name| format!("--package={name}"))),
            Self::Workspace => command.arg("--workspace"),
        };
        command
    }

    /// Selects the test programs that run on every device.
    pub fn suite(self, subcommand: &str) -> Command {
        let mut command = self.cargo_for(subcommand, &SUITE_PACKAGES);
        command.args(SUITE_TARGETS);
        command
    }
}

pub fn cargo(arguments: &[&str]) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(crate::root()).args(arguments);
    without_own_variables(&mut command);
    command
}

/// Removes the variables by which Cargo describes xtask itself, since build scripts that watch them
/// would run again.
pub fn without_own_variables(command: &mut Command) -> &mut Command {
    for (name, _) in std::env::vars_os() {
        if ["CARGO_PKG_", "CARGO_MANIFEST_"].iter().any(|s| name.to_string_lossy().starts_with(s)) {
            command.env_remove(name);
        }
    }
    command
}

fn metadata() -> Result<&'static Value> {
    static METADATA: OnceLock<Value> = OnceLock::new();
    if let Some(metadata) = METADATA.get() {
        return Ok(metadata);
    }
    let text = cargo(&["metadata", "--format-version=1", "--no-deps"]).read()?;
    let metadata = serde_json::from_str(&text)?;
    Ok(METADATA.get_or_init(|| metadata))
}

/// The workspace's packages, as `cargo metadata` describes them.
pub fn packages() -> Result<&'static [Value]> {
    Ok(list(&metadata()?["packages"]))
}

/// The names of a package's targets of one kind, such as `bench`.
pub fn targets<'a>(package: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a str> {
    let of_kind = list(&package["targets"]).iter().filter(move |target| target["kind"][0] == kind);
    of_kind.filter_map(|target| target["name"].as_str())
}

/// A path in Cargo's target folder.
pub fn target(path: &str) -> Result<PathBuf> {
    let folder =
        metadata()?["target_directory"].as_str().context("Cargo names no target folder")?;
    Ok(PathBuf::from(folder).join(path))
}

/// The elements of a JSON array; none for anything else.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// What a build made, or found fresh.
pub struct Artifacts(Vec<Value>);

impl Artifacts {
    pub fn of(build: &mut Command) -> Result<Self> {
        let messages = build.arg("--message-format=json-render-diagnostics").read()?;
        Ok(Self(messages.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()))
    }

    pub fn executable(&self, name: &str) -> Result<PathBuf> {
        let found = self.named(name).find_map(|artifact| artifact["executable"].as_str());
        Ok(found.with_context(|| format!("Cargo built no program named {name}"))?.into())
    }

    pub fn shared_library(&self, name: &str) -> Result<PathBuf> {
        let files = self.named(name).flat_map(|artifact| list(&artifact["filenames"]));
        let found = files.filter_map(Value::as_str).find(|file| file.ends_with(".so"));
        Ok(found.with_context(|| format!("Cargo built no shared library named {name}"))?.into())
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &Value> {
        self.0.iter().filter(move |artifact| artifact["target"]["name"] == name)
    }
}
