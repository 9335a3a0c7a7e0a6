//! A suite's results on disk, written as they arrive, so that the page can be made without timing again.
//!
//! The first line of `SUITE.log` is the run's origin. Each program's records follow a line `# LABEL`,
//! and a suite in which nothing failed ends with the label `finished`.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;
use std::time::UNIX_EPOCH;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::process::Run;

const FINISHED: &str = "finished";

/// The run that results come from.
#[derive(Clone, PartialEq)]
pub struct Origin {
    /// Seconds since 1970, which tell runs apart.
    pub started: u64,
    pub command: String,
    pub commit: String,
    /// The system, its last-level cache and the compiler.
    pub system: String,
}

impl Origin {
    pub fn now(command: String) -> Result<Self> {
        let git = |arguments: &[&str]| {
            Command::new("git").current_dir(crate::root()).args(arguments).read_quietly()
        };
        let changes = git(&["status", "--porcelain", "--", ".", ":!docs", ":!README.md"]);
        let commit = match git(&["log", "-1", "--format=commit %h of %cs"]) {
            Ok(commit) if changes?.is_empty() => commit.trim().into(),
            Ok(commit) => format!("{}, with uncommitted changes", commit.trim()),
            Err(_) => "an unknown commit".into(),
        };
        let cache = fs::read_to_string("/sys/devices/system/cpu/cpu0/cache/index3/size").ok();
        let cache = cache.and_then(|size| size.trim().strip_suffix('K')?.parse::<u32>().ok());
        let cache = cache.map(|kibibytes| format!(", {} MiB of L3 cache", kibibytes >> 10));
        let (os, arch) = (std::env::consts::OS, std::env::consts::ARCH);
        let compiler = Command::new("rustc").arg("--version").read()?;
        let system = format!("{os} on {arch}{}; {}", cache.unwrap_or_default(), compiler.trim());
        Ok(Self { started: UNIX_EPOCH.elapsed()?.as_secs(), command, commit, system })
    }

    #[cfg(test)]
    pub fn example(started: u64) -> Self {
        let [command, commit, system] =
            ["cargo xtask bench", "commit abc", "linux"].map(String::from);
        Self { started, command, commit, system }
    }

    fn to_json(&self) -> Value {
        let Self { started, command, commit, system } = self;
        json!({"started": started, "command": command, "commit": commit, "system": system})
    }

    fn parse(line: &str) -> Option<Self> {
        let value: Value = serde_json::from_str(line).ok()?;
        let text = |key| value[key].as_str().map(String::from);
        let (command, commit, system) = (text("command")?, text("commit")?, text("system")?);
        Some(Self { started: value["started"].as_u64()?, command, commit, system })
    }
}

/// The results of a suite that is running.
pub struct Log {
    file: File,
    text: String,
}

impl Log {
    pub fn create(folder: &Path, name: &str, origin: &Origin) -> Result<Self> {
        fs::create_dir_all(folder)?;
        let mut file = File::create(folder.join(format!("{name}.log")))?;
        writeln!(file, "{}", origin.to_json())?;
        Ok(Self { file, text: String::new() })
    }

    /// Keeps the records among the lines that a program `printed`.
    pub fn add(&mut self, label: &str, printed: &str) -> Result<()> {
        let records = printed.lines().filter(|line| line.starts_with('{'));
        let part = records.fold(format!("# {label}\n"), |part, record| part + record + "\n");
        self.text += &part;
        Ok(self.file.write_all(part.as_bytes())?)
    }

    pub fn finish(&mut self) -> Result<()> {
        self.add(FINISHED, "")
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}

/// The results of a suite that has run.
pub struct Saved {
    pub suite: &'static str,
    pub origin: Origin,
    pub records: String,
}

impl Saved {
    /// Those of `suites` that have results in `folder`.
    pub fn load(folder: &Path, suites: &[&'static str]) -> Result<Vec<Self>> {
        let files = suites.iter().map(|&suite| (suite, folder.join(format!("{suite}.log"))));
        let load = |suite, file: &Path| -> Result<Self> {
            let text = fs::read_to_string(file)?;
            let (origin, records) = text.split_once('\n').unwrap_or_default();
            let origin = Origin::parse(origin).context("it does not say which run it is from")?;
            Ok(Self { suite, origin, records: records.into() })
        };
        let found = files.filter(|(_, file)| file.exists());
        found
            .map(|(suite, file)| load(suite, &file).with_context(|| file.display().to_string()))
            .collect()
    }

    pub fn is_finished(&self) -> bool {
        self.records.ends_with(&format!("# {FINISHED}\n"))
    }
}

/// The records under the first line `# label`.
pub fn section<'a>(records: &'a str, label: &str) -> Option<&'a str> {
    records.split_once(&format!("# {label}\n"))?.1.split("# ").next()
}
