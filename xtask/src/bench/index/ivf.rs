//! The IVF suite: IVF indexes on the index suite's data sets, and on one that is larger than memory.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::curve::Curve;
use super::report::{line, verdict_cell};
use super::{SETS, data, label, name, source};
use crate::bench::goal::{Verdict, at_least};
use crate::bench::programs::{Program, build_ours};
use crate::bench::results::OURS;
use crate::bench::saved::{Saved, section};
use crate::bench::table;
use crate::cargo;
use crate::python::Environment;

pub const SUITE: &str = "ivf";
const TEMPLATE: &str = include_str!("../../../../benches/ivf-page.md");

/// The log name of each data set in [`SETS`], and then that of the large one.
const LOGS: [&str; 7] = [
    "ivf-fashion",
    "ivf-bert",
    "ivf-clusters",
    "ivf-short",
    "ivf-words",
    "ivf-logits",
    "ivf-large",
];
const LARGE: (&str, &str, &str) = ("index-large", "l2", "Large");
const PEERS: [&str; 3] = ["ScaNN", "FAISS", "rabitqlib"];
const PEER_ON_DISK: &str = "LanceDB";
/// Our process's memory limit on the large data set, in bytes.
const MEMORY_CAP: f64 = 1e9;
const RECALLS: [f64; 2] = [0.95, 0.99];

fn peers_on(title: &str) -> &'static [&'static str] {
    if title == LARGE.2 { &[PEER_ON_DISK] } else { &PEERS }
}

/// The programs to run for the data sets and peers that `filters` select. Ours always runs. If no data
/// set is named, all are selected, and likewise for peers.
pub fn programs(filters: &[&str]) -> Result<Vec<(&'static str, Vec<Program>)>> {
    let all = Vec::from_iter(LOGS.into_iter().zip(SETS.into_iter().chain([LARGE])));
    let (sets, others): (Vec<&str>, Vec<&str>) =
        filters.iter().partition(|&&filter| all.iter().any(|(_, set)| name(set.0) == filter));
    let contenders = [&PEERS[..], &[PEER_ON_DISK, OURS]].concat();
    let names = Vec::from_iter(all.iter().map(|(_, set)| name(set.0))).join(", ");
    ensure!(
        others.iter().all(|other| contenders.contains(other)),
        "the data sets are {names}, and the contenders {}",
        contenders.join(", ")
    );

    let (python, ours, mut chosen) =
        (Environment::prepare(super::SUITE)?, build_ours(SUITE)?, Vec::new());
    for (log, (set, metric, title)) in
        all.into_iter().filter(|(_, set)| sets.is_empty() || sets.contains(&name(set.0)))
    {
        let (folder, mut programs) = (data(&python, name(set), metric)?, Vec::new());
        for who in peers_on(title).iter().filter(|who| others.is_empty() || others.contains(who)) {
            let mut command = python.python();
            command.arg("benches/python/ivf_peers.py").arg(&folder).args([metric, who]);
            programs.push(Program { label: label(title, who, None), command });
        }
        let mut command = Command::new("prlimit");
        command.args((title == LARGE.2).then(|| format!("--data={MEMORY_CAP}")));
        command.arg(&ours).arg(&folder).arg(metric).env("GPU_ACCEL_DEVICE", "cpu");
        programs.push(Program { label: label(title, OURS, None), command });
        chosen.push((log, programs));
    }
    Ok(chosen)
}

/// Our curve and the peers' curves on the data set called `title`.
fn curves(records: &str, title: &str) -> Result<Option<(Curve, Vec<Curve>)>> {
    let curve = |who: &'static str| {
        section(records, &label(title, who, None)).map(|printed| Curve::parse(who, None, printed))
    };
    let peers = peers_on(title).iter().copied().filter_map(curve).collect::<Result<_>>()?;
    Ok(curve(OURS).transpose()?.map(|ours| (ours, peers)))
}

pub fn markdown(records: &str) -> Result<String> {
    let (mut contests, mut text) = (Vec::new(), String::new());
    for (.., title) in SETS {
        contests.extend(curves(records, title)?.map(|(ours, peers)| (title, ours, peers)));
    }
    let markdown = |lines: &[Vec<String>]| table::markdown(lines, |heading| heading != lines[0][0]);
    if let Some((_, ours, peers)) = contests.first() {
        let titles = || contests.iter().map(|contest| contest.0.to_owned());
        let columns = Vec::from_iter(contests.iter().map(|(_, ours, peers)| goals(ours, peers)));
        let mut lines = vec![line("Goal", titles())];
        for at in 0..columns[0].len() {
            if let Some(verdict) = columns.iter().find_map(|column| column[at].as_ref()) {
                lines.push(line(
                    &verdict.aim,
                    columns.iter().map(|column| verdict_cell(&column[at])),
                ));
            }
        }
        text += &markdown(&lines);

        let mut lines = vec![line("", titles())];
        for who in [OURS].into_iter().chain(PEERS) {
            let cell = |(_, ours, peers): &(_, Curve, Vec<Curve>)| {
                [ours]
                    .into_iter()
                    .chain(peers)
                    .find(|curve| curve.who == who)
                    .map_or("-".into(), figures)
            };
            lines.push(line(who, contests.iter().map(cell)));
        }
        text += &format!(
            "\nBuild times, and a batch's queries a second at 0.95 and at 0.99:\n\n{}\n{}.\n",
            markdown(&lines),
            versions(ours, peers)
        );
    }
    if let Some((ours, peers)) = curves(records, LARGE.2)? {
        let rows = large_goals(&ours, &peers)
            .into_iter()
            .map(|goal| vec![goal.aim.clone(), verdict_cell(&Some(goal))]);
        let lines =
            Vec::from_iter([vec!["Goal".into(), "Measured".into()]].into_iter().chain(rows));
        text += &format!(
            "\nFive million synthetic rows of 384, which are 7.7 GB:\n\n{}\n{}.\n",
            markdown(&lines),
            versions(&ours, &peers)
        );
    }
    ensure!(!text.is_empty(), "our index was measured on no data set");
    Ok(text)
}

fn versions(ours: &Curve, peers: &[Curve]) -> String {
    let version = |curve: &Curve| {
        Some(format!("{} {}", curve.who, curve.fields("version").next()?.as_str()?))
    };
    Vec::from_iter([ours].into_iter().chain(peers).filter_map(version)).join("; ")
}

fn figures(curve: &Curve) -> String {
    let [usual, high] = RECALLS.map(|recall| {
        curve.best("", "rate", recall).map_or("-".into(), |rate| format!("{rate:.0}"))
    });
    format!("{:.1} s, {usual}, {high}", curve.number("build").unwrap_or(f64::NAN))
}

/// The bytes of the rows as `f32`.
fn size(ours: &Curve) -> Option<f64> {
    Some(4.0 * ours.number("rows")? * ours.number("dim")?)
}

/// The verdict on each goal, in a fixed order. It is `None` if the goal does not apply to this data set.
fn goals(ours: &Curve, peers: &[Curve]) -> Vec<Option<Verdict>> {
    let mut rows = Vec::new();
    let mut add_if = |applies: bool, aim: String, outcome| {
        rows.push(applies.then_some(Verdict { aim, outcome }))
    };
    let share = size(ours).zip(ours.number("memory")).map(|(size, memory)| size / memory);
    let is_long = ours.number("dim").is_some_and(|dim| dim >= 384.0);
    add_if(
        is_long,
        "Its memory, at most 1/16 of the rows".into(),
        share.map(|it| (format!("1/{it:.1}"), it >= 16.0)),
    );
    let file = size(ours).zip(ours.number("file")).map(|(size, file)| file / size);
    add_if(
        true,
        "Its file, at most 1.3× the rows".into(),
        file.map(|it| (format!("{it:.2}×"), it <= 1.3)),
    );

    for (prefix, with) in
        [("", ", mapped"), ("tuned_", ", mapped and tuned"), ("read_", ", not mapped")]
    {
        for (what, key, recalls, least) in [
            ("Batches", "rate", &RECALLS[..], 2.0),
            ("Single queries", "single", &RECALLS[..], 1.0),
        ] {
            for &recall in recalls {
                let theirs =
                    peers.iter().filter_map(|peer| peer.best("", key, recall)).reduce(f64::max);
                let ratio =
                    theirs.map(|theirs| ours.best(prefix, key, recall).unwrap_or(0.0) / theirs);
                let applies = ours.number(&format!("{prefix}rate")).is_some();
                add_if(
                    applies,
                    format!("{what} at {recall}{with}, {least}× the best peer"),
                    ratio.map(|it| at_least(least, it)),
                );
            }
        }
    }
    let least = |key: &str| peers.iter().filter_map(|peer| peer.number(key)).reduce(f64::min);
    let ratio = |key: &str| Some(least(key)? / ours.number(key)?);
    add_if(true, "Build, 3× the quickest".into(), ratio("build").map(|it| at_least(3.0, it)));
    add_if(true, "`kmeans`, 2× FAISS".into(), ratio("kmeans").map(|it| at_least(2.0, it)));
    add_if(
        true,
        "Its inertia, at most FAISS's".into(),
        ratio("inertia").map(|it| (format!("{:.3}×", 1.0 / it), it >= 1.0)),
    );
    for (recall, delivered) in RECALLS.into_iter().zip(ours.numbers("delivered")) {
        let least = 1.0 - 1.2 * (1.0 - recall);
        add_if(
            true,
            format!("`recall({recall})` gives at least {least:.3}"),
            Some((format!("{delivered:.3}"), delivered >= least)),
        );
    }
    rows
}

fn large_goals(ours: &Curve, peers: &[Curve]) -> Vec<Verdict> {
    let verdict = |aim: &str, outcome| Verdict { aim: aim.into(), outcome };
    let built = ours.number("build").zip(ours.number("build_saved")).zip(ours.number("peak"));
    let built = built.map(|((build, saved), peak)| {
        (
            format!("{build:.0} s, or {saved:.0} s with its save; {:.0} MB", peak / 1e6),
            peak <= MEMORY_CAP,
        )
    });
    let growth = ours.number("build").zip(ours.number("tenth")).map(|(all, tenth)| all / tenth);
    let rates = ours
        .best("", "rate", RECALLS[0])
        .zip(peers.first().and_then(|peer| peer.best("", "rate", RECALLS[0])));
    let rates = rates.map(|(ours, theirs)| {
        let (ratio, is_met) = at_least(5.0, ours / theirs);
        (format!("{ratio}: {ours:.0} and {theirs:.0} a second"), is_met)
    });
    vec![
        verdict("It builds from files, with its memory capped at 1 GB", built),
        verdict(
            "Build time over a tenth's, at most 14×",
            growth.map(|it| (format!("{it:.1}×"), it <= 14.0)),
        ),
        verdict("Single queries at 0.95 with the rows out of the page cache, 5× LanceDB", rates),
        verdict(
            "Opening it cold and a first answer, within 1 s",
            ours.number("first_answer").map(|it| (format!("{it:.2} s"), it <= 1.0)),
        ),
    ]
}

/// Makes the suite's page from its saved results.
pub fn write_page() -> Result<()> {
    let saved = Saved::load(&cargo::target("bench")?, &LOGS)?;
    let source = source(&saved).context("run `cargo xtask bench ivf`")?;
    let tables = markdown(&String::from_iter(saved.iter().map(|it| it.records.as_str())))?;
    let page = TEMPLATE.replace("{tables}", tables.trim_end()).replace("{source}", &source);
    crate::bench::write_docs(vec![("ivf-benchmarks.md", page)])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_peer_is_taken_at_its_best_setting_and_a_miss_is_marked() {
        let point = |setting, rate| {
            format!("{{\"setting\": {setting}, \"recall\": 0.995, \"rate\": {rate}}}\n")
        };
        let records = format!(
            "# Words: FAISS\n{}{}# Words: gpu-accel\n{}",
            point(2, 50),
            point(5, 100),
            point(0, 150)
        );
        let page = markdown(&records).unwrap();
        assert!(
            page.contains("Batches at 0.95, mapped, 2× the best peer | 1.50× MISSED |"),
            "{page}"
        );
    }
}
