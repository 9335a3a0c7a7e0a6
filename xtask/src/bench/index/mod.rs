//! The index suite: each contender builds a graph of each data set, and sweeps its search width.
//!
//! It has curves where other suites have times, and so its own records, tables and chart.

mod chart;
mod curve;
mod report;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use self::curve::Curve;
use super::goal::Verdict;
use super::programs::{Program, build_ours};
use super::results::OURS;
use super::saved::section;
use crate::process::{Run, empty_folder};
use crate::python::Environment;
use crate::{cargo, debian, fashion_mnist};

pub const SUITE: &str = "index";

/// Each one's name in `index_data.py`, its metric and its title.
const SETS: [(&str, &str, &str); 6] = [
    ("fashion", "l2", "Fashion-MNIST"),
    ("bert", "cosine", "Multilingual BERT"),
    ("clusters", "l2", "Synthetic clusters"),
    ("short", "l2", "Short clusters"),
    ("words", "cosine", "Words"),
    ("logits", "ip", "Logits"),
];

/// Each contender and its M. The peers that the goals name come late, so that they run next to ours.
const CONTENDERS: [(&str, Option<&str>); 9] = [
    ("usearch", Some("32")),
    ("usearch", Some("16")),
    ("FAISS", Some("32")),
    ("FAISS", Some("16")),
    ("hnswlib", Some("32")),
    ("hnswlib", Some("16")),
    ("ScaNN", None),
    ("SymphonyQG", None),
    (OURS, None),
];

/// A data set's title, and each contender's results on it. Ours are first.
struct Contest {
    title: &'static str,
    metric: &'static str,
    curves: Vec<Curve>,
}

/// The data sets on which ours has run.
pub struct Contests(Vec<Contest>);

/// Each contender on the data sets that `filters` name, or on all.
pub fn programs(filters: &[&str]) -> Result<Vec<Program>> {
    let names = SETS.map(|set| set.0);
    ensure!(filters.iter().all(|it| names.contains(it)), "the data sets are {}", names.join(", "));
    let (peers, ours) = (Environment::prepare("index")?, build_ours(SUITE)?);
    let mut programs = Vec::new();
    for (name, metric, title) in
        SETS.into_iter().filter(|set| filters.is_empty() || filters.contains(&set.0))
    {
        let folder = data(&peers, name, metric)?;
        for (who, m) in CONTENDERS {
            let mut command = if who == OURS { Command::new(&ours) } else { peers.python() };
            match who {
                OURS => command.env("GPU_ACCEL_DEVICE", "cpu").arg(&folder).arg(metric),
                _ => command
                    .arg("benches/python/index_peers.py")
                    .arg(&folder)
                    .args([metric, who])
                    .args(m),
            };
            programs.push(Program { label: label(title, who, m), command });
        }
    }
    Ok(programs)
}

fn label(title: &str, who: &str, m: Option<&str>) -> String {
    format!("{title}: {}", curve::name(who, m))
}

impl Contests {
    pub fn parse(records: &str) -> Result<Self> {
        let mut contests = Vec::new();
        for (_, metric, title) in SETS {
            let curve =
                |(who, m)| Some(Curve::parse(who, m, section(records, &label(title, who, m))?));
            let curves: Vec<_> =
                CONTENDERS.into_iter().rev().filter_map(curve).collect::<Result<_>>()?;
            if curves.first().is_some_and(|curve| curve.who == OURS) {
                contests.push(Contest { title, metric, curves });
            }
        }
        ensure!(!contests.is_empty(), "our index was measured on no data set");
        Ok(Self(contests))
    }

    /// Each data set's title, with how it stands against each goal.
    pub fn verdicts(&self) -> impl Iterator<Item = (&'static str, Verdict)> {
        self.0.iter().flat_map(|contest| {
            report::goals(contest).into_iter().flatten().map(|it| (contest.title, it))
        })
    }

    pub fn markdown(&self) -> String {
        report::markdown(&self.0)
    }

    pub fn svg(&self) -> Result<String> {
        chart::svg(&self.0)
    }
}

/// The folder of a data set, which is made the first time.
fn data(python: &Environment, name: &str, metric: &str) -> Result<PathBuf> {
    let folder = cargo::target("data/index")?.join(name);
    if !folder.join("neighbours.npy").exists() {
        eprintln!("Making {}", folder.display());
        let mut script = python.python();
        if name == "fashion" {
            script.env("FASHION_MNIST", fashion_mnist::fetch()?);
        }
        if ["words", "logits"].contains(&name) {
            let unpacked = cargo::target("data/wordnet")?;
            empty_folder(&unpacked)?;
            debian::unpack("wordnet-base", &unpacked)?;
            script.env("WORDNET", unpacked.join("usr/share/wordnet"));
        }
        script.arg("benches/python/index_data.py").arg(&folder).arg(metric).run()?;
    }
    Ok(folder)
}
