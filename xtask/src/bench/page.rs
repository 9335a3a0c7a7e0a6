//! Makes `docs/benchmarks.md` and its charts, by filling `benches/page.md` from saved results.

use anyhow::{Result, ensure};

use super::goal::Verdict;
use super::index::{self, Contests};
use super::results::Results;
use super::saved::{Origin, Saved};
use super::{SUITES, chart, table};

const TEMPLATE: &str = include_str!("../../../benches/page.md");
const NOT_MEASURED: &str = "Not measured in this run.\n";

/// A suite, a case in it, and how that stands against one of its goals.
type Standing<'a> = (&'a str, &'a str, Verdict);

/// The name and text of each file. Results of several runs are refused, unless `allow_mixed`.
pub fn files(saved: &[Saved], allow_mixed: bool) -> Result<Vec<(&'static str, String)>> {
    let runs = runs(saved);
    ensure!(!runs.is_empty(), "no results are saved: run `cargo xtask bench`");
    ensure!(
        runs.len() == 1 || allow_mixed,
        "the saved results are of different runs:\n{}\
         Run `cargo xtask bench`, or `cargo xtask bench page --mixed` for a page that says so",
        sources(&runs)
    );

    let (mut suites, mut contests, mut warnings) = (Vec::new(), None, Vec::new());
    for suite in SUITES {
        let found = saved.iter().find(|saved| saved.suite == suite);
        let parsed = found.and_then(|saved| match suite {
            index::SUITE => Contests::parse(&saved.records).map(|it| contests = Some(it)).ok(),
            _ => Results::parse(&saved.records).map(|it| suites.push((suite, it))).ok(),
        });
        if parsed.is_none() {
            warnings.push(format!("`{suite}` has no results, and its goals are not counted."));
        } else if !found.is_some_and(Saved::is_finished) {
            warnings.push(format!("`{suite}` did not finish, so it may lack rows or peers."));
        }
    }
    let differences = suites.iter().flat_map(|suite| suite.1.differences());
    warnings.extend(differences.map(|difference| format!("Answers differ in {difference}.")));
    if runs.len() > 1 {
        warnings
            .push(format!("This page mixes {} runs, which its last section lists.", runs.len()));
    }

    let of_suite = |name, table: fn(&Results) -> String| {
        suites.iter().find(|suite| suite.0 == name).map(|suite| table(&suite.1))
    };
    let graphs = |contests: &Contests| {
        let chart = "![Queries a second against recall, for each data set](index-benchmark.svg)";
        format!("{chart}\n\n{}", contests.markdown())
    };
    let mut parts = vec![
        ("summary", Some(summary(&standings(&suites, contests.as_ref()), &warnings))),
        ("reductions", of_suite("array", table::grid)),
        (index::SUITE, contests.as_ref().map(graphs)),
        ("source", Some(format!("{}\n{}.", sources(&runs), notes(&suites).join("; ")))),
    ];
    parts.extend(
        SUITES.iter().filter(|&&it| it != index::SUITE).map(|&it| (it, of_suite(it, table::list))),
    );
    let page = parts.into_iter().fold(TEMPLATE.to_owned(), |page, (name, part)| {
        page.replace(&format!("{{{name}}}"), part.as_deref().unwrap_or(NOT_MEASURED).trim_end())
    });

    let mut files = vec![("benchmarks.md", page), ("benchmarks.svg", chart::svg(&suites)?)];
    if let Some(contests) = contests {
        files.push(("index-benchmark.svg", contests.svg()?));
    }
    Ok(files)
}

/// The items under each key, in the order in which the keys first come.
fn grouped<K: PartialEq, T>(items: impl Iterator<Item = (K, T)>) -> Vec<(K, Vec<T>)> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for (key, item) in items {
        match groups.iter_mut().find(|group| group.0 == key) {
            Some(group) => group.1.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}

fn runs(saved: &[Saved]) -> Vec<(&Origin, Vec<&str>)> {
    grouped(saved.iter().map(|saved| (&saved.origin, saved.suite)))
}

fn sources(runs: &[(&Origin, Vec<&str>)]) -> String {
    let source = |(Origin { command, commit, system, .. }, suites): &(&Origin, Vec<&str>)| {
        let which = if runs.len() == 1 {
            "One run".into()
        } else {
            format!("- {}: a run", suites.join(", "))
        };
        format!("{which} of `{command}`, at {commit}; {system}.\n")
    };
    runs.iter().map(source).collect()
}

/// The hardware and the versions, each in its fullest form.
fn notes<'a>(suites: &'a [(&str, Results)]) -> Vec<&'a str> {
    let all = suites.iter().flat_map(|suite| &suite.1.notes).map(|note| (note.as_str(), ()));
    let all: Vec<_> = grouped(all).into_iter().map(|group| group.0).collect();
    let has_fuller = |note: &str| all.iter().any(|other| other.starts_with(&format!("{note} ")));
    all.iter().copied().filter(|note| !has_fuller(note)).collect()
}

fn standings<'a>(suites: &'a [(&str, Results)], contests: Option<&Contests>) -> Vec<Standing<'a>> {
    let mut standings = Vec::new();
    for (suite, results) in suites {
        for row in &results.rows {
            standings.extend(row.goals.iter().map(|goal| (*suite, &*row.name, row.verdict(goal))));
        }
    }
    let graphs = contests.into_iter().flat_map(Contests::verdicts);
    standings.extend(graphs.map(|(set, verdict)| (index::SUITE, set, verdict)));
    standings
}

fn summary(standings: &[Standing], warnings: &[String]) -> String {
    let mut text: String = warnings.iter().map(|warning| format!("**{warning}**\n\n")).collect();
    let met = standings.iter().filter(|standing| standing.2.is_met()).count();
    text += &format!("**{met} of {} goals are met.**", standings.len());
    if met == standings.len() {
        return text;
    }
    let misses = standings.iter().filter(|standing| !standing.2.is_met());
    let misses = misses.map(|(suite, case, verdict)| {
        ((suite, &verdict.aim), format!("{case} ({})", verdict.figure()))
    });
    let mut lines = vec![["Goal", "Suite", "Missed by"].map(String::from).into()];
    let mut misses = grouped(misses);
    misses.sort_by_key(|((_, aim), _)| *aim);
    for ((suite, aim), cases) in misses {
        lines.push(vec![aim.clone(), format!("`{suite}`"), cases.join("; ")]);
    }
    format!("{text} These are not:\n\n{}", table::markdown(&lines, |_| false))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROWS: &str = r#"{"note": "NumPy 2"}
{"note": "NumPy 2 (OpenBLAS)"}
{"row": "quick", "who": "gpu-accel", "seconds": 1, "digest": 1}
{"row": "quick", "who": "NumPy", "seconds": 2, "digest": 1}
{"row": "slow", "who": "gpu-accel", "seconds": 4, "digest": 1}
{"row": "slow", "who": "NumPy", "seconds": 2, "digest": 1}
# finished
"#;

    /// Every suite of one run. The index's has only our curve, and one peer's on two of the sets.
    fn whole_run() -> Vec<Saved> {
        let curve = |label, rate| format!("# {label}\n{{\"recall\": 0.995, \"rate\": {rate}}}\n");
        let index = [
            curve("Fashion-MNIST: hnswlib, M = 16", 100),
            curve("Fashion-MNIST: gpu-accel", 150),
            curve("Multilingual BERT: gpu-accel", 50),
            curve("Synthetic clusters: hnswlib, M = 16", 10),
        ];
        let records = |suite| if suite == index::SUITE { index.concat() } else { ROWS.into() };
        SUITES
            .map(|suite| Saved { suite, origin: Origin::example(1), records: records(suite) })
            .into()
    }

    fn page(saved: &[Saved], allow_mixed: bool) -> String {
        files(saved, allow_mixed).unwrap().remove(0).1
    }

    #[test]
    fn every_place_is_filled_and_every_miss_is_listed() {
        let page = page(&whole_run(), false);
        assert!(!page.contains(['{', '}']) && !page.contains(NOT_MEASURED), "{page}");
        assert_eq!(page.matches("| quick | 1.00 s | NumPy | 2.00 s | 2.00× |").count(), 8);
        assert_eq!(page.matches("` | slow (0.50×) |").count(), 8);
        assert!(page.contains(
            "2× hnswlib | `index` | Fashion-MNIST (1.50×); Multilingual BERT (not timed) |"
        ));
        assert!(page.contains(
            "One run of `cargo xtask bench`, at commit abc; linux.\n\nNumPy 2 (OpenBLAS).\n"
        ));
    }

    #[test]
    fn what_a_crash_left_out_is_said_first() {
        let mut saved = whole_run();
        saved[1].records.clear();
        saved[2].records = ROWS.replacen("\"digest\": 1", "\"digest\": 2", 1);
        let page = page(&saved, false);
        let (start, rest) = page.split_once("goals are met").unwrap();
        for warning in
            ["`array` has no results", "`index` did not finish", "Answers differ in quick"]
        {
            assert!(start.contains(warning), "{start}");
        }
        assert!(rest.contains(NOT_MEASURED));
    }

    #[test]
    fn goals_are_counted_over_the_suites() {
        assert!(page(&whole_run()[..3], false).contains("**3 of 6 goals are met.**"));
    }

    #[test]
    fn runs_are_mixed_only_on_request_and_openly() {
        let mut saved = whole_run();
        saved[0].origin = Origin::example(2);
        assert!(files(&saved, false).unwrap_err().to_string().contains("- core: a run of"));
        let page = page(&saved, true);
        assert!(page.contains("mixes 2 runs") && page.contains("- core: a run of"));
        assert!(files(&[], true).is_err());
    }
}
