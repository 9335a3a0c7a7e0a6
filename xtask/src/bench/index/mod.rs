//! The index suite: each library builds an index of each data set, and sweeps its search width.
//!
//! It measures recall curves and not single times, so it has its own records, tables, chart and page.

mod chart;
mod curve;
pub mod ivf;
mod report;

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use self::curve::Curve;
use super::programs::{Program, build_ours};
use super::results::OURS;
use super::saved::{Saved, section};
use crate::process::{Run, empty_folder};
use crate::python::Environment;
use crate::{cargo, debian, fashion_mnist};

pub const SUITE: &str = "index";
const TEMPLATE: &str = include_str!("../../../../benches/index-page.md");

/// Each data set's log name, metric and title. `index_data.py` knows it by the log name without `index-`.
const SETS: [(&str, &str, &str); 6] = [
    ("index-fashion", "l2", "Fashion-MNIST"),
    ("index-bert", "cosine", "Multilingual BERT"),
    ("index-clusters", "l2", "Synthetic clusters"),
    ("index-short", "l2", "Short clusters"),
    ("index-words", "cosine", "Words"),
    ("index-logits", "ip", "Logits"),
];

/// Each library, with HNSW's M if it has one. The peers in the goals come last, to run just before ours.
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

/// A data set's title, and each library's results on it. Ours are first.
struct Contest {
    title: &'static str,
    metric: &'static str,
    curves: Vec<Curve>,
}

/// The data sets on which ours has run.
pub struct Contests(Vec<Contest>);

fn name(log: &str) -> &str {
    log.trim_start_matches("index-")
}

/// Whether `filter` selects this library: `FAISS` selects both values of M, and `FAISS-16` one.
fn names(filter: &str, (who, m): (&str, Option<&str>)) -> bool {
    filter == who || m.is_some_and(|m| filter == format!("{who}-{m}"))
}

/// For each data set that `filters` select, its log name and the programs to run. Ours always runs. If
/// no data set is named, all are selected, and likewise for libraries.
pub fn programs(filters: &[&str]) -> Result<Vec<(&'static str, Vec<Program>)>> {
    let is_set = |filter: &str| SETS.iter().any(|set| name(set.0) == filter);
    let (sets, others): (Vec<&str>, Vec<&str>) = filters.iter().partition(|filter| is_set(filter));
    let mut contenders = CONTENDERS.map(|contender| contender.0).to_vec();
    contenders.dedup();
    ensure!(
        others.iter().all(|other| CONTENDERS.iter().any(|&contender| names(other, contender))),
        "the data sets are {}, and the contenders {}",
        SETS.map(|set| name(set.0)).join(", "),
        contenders.join(", ")
    );
    let is_chosen = |&(who, m): &(&str, Option<&str>)| {
        who == OURS || others.is_empty() || others.iter().any(|other| names(other, (who, m)))
    };

    let (peers, ours) = (Environment::prepare("index")?, build_ours(SUITE)?);
    let mut all = Vec::new();
    for (log, metric, title) in
        SETS.into_iter().filter(|set| sets.is_empty() || sets.contains(&name(set.0)))
    {
        let (folder, mut programs) = (data(&peers, name(log), metric)?, Vec::new());
        for (who, m) in CONTENDERS.into_iter().filter(is_chosen) {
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
        all.push((log, programs));
    }
    Ok(all)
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

    pub fn markdown(&self) -> String {
        report::markdown(&self.0)
    }
}

/// Makes the suite's page and chart from its saved results.
pub fn write_page() -> Result<()> {
    super::write_docs(page(&Saved::load(&cargo::target("bench")?, &SETS.map(|set| set.0))?)?)
}

/// Where a page's figures come from.
fn source(saved: &[Saved]) -> Result<String> {
    let last = saved.last().context("no results are saved")?;
    ensure!(
        saved.iter().all(Saved::is_finished),
        "a saved run did not finish, so it may lack peers"
    );
    let run = |saved: &Saved| format!("- `{}`, at {}", saved.origin.command, saved.origin.commit);
    let mut runs = Vec::from_iter(saved.iter().map(run));
    runs.dedup();
    Ok(format!("Each set is from one run, on {}:\n\n{}", last.origin.system, runs.join("\n")))
}

fn page(saved: &[Saved]) -> Result<Vec<(&'static str, String)>> {
    let source = source(saved).context("run `cargo xtask bench index`")?;
    let contests = Contests::parse(&String::from_iter(saved.iter().map(|it| it.records.as_str())))?;
    let page =
        TEMPLATE.replace("{tables}", contests.markdown().trim_end()).replace("{source}", &source);
    Ok(vec![("index-benchmarks.md", page), ("index-benchmarks.svg", chart::svg(&contests.0)?)])
}

/// The folder of a data set, which is generated on first use.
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bench::saved::Origin;

    #[test]
    fn the_page_marks_each_miss_and_needs_a_finished_run() {
        let curve = |label, rate| format!("# {label}\n{{\"recall\": 0.995, \"rate\": {rate}}}\n");
        let records = [
            curve("Fashion-MNIST: hnswlib, M = 16", 100),
            curve("Fashion-MNIST: gpu-accel", 150),
            curve("Multilingual BERT: gpu-accel", 50),
            curve("Synthetic clusters: hnswlib, M = 16", 10),
        ];
        let mut saved =
            [Saved { suite: SUITE, origin: Origin::example(1), records: records.concat() }];
        assert!(page(&saved).is_err());

        saved[0].records += "# finished\n";
        let page = page(&saved).unwrap().remove(0).1;
        assert!(!page.contains(['{', '}']), "{page}");
        assert!(page.contains("2× hnswlib | 1.50× MISSED | not timed |"), "{page}");
    }
}
