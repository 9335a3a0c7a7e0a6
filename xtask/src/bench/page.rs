//! Makes `docs/benchmarks.md` and its chart, by filling `benches/page.md` from saved results.

use anyhow::{Result, ensure};

use super::goal::Verdict;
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

    let (mut suites, mut warnings) = (Vec::new(), Vec::new());
    for suite in SUITES {
        let found = saved.iter().find(|saved| saved.suite == suite);
        let Some(results) = found.and_then(|saved| Results::parse(&saved.records).ok()) else {
            warnings.push(format!("`{suite}` has no results, and its goals are not counted."));
            continue;
        };
        suites.push((suite, results));
        if !found.is_some_and(Saved::is_finished) {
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
    let standings = standings(&suites);
    let mut parts = vec![
        ("summary", Some(summary(&standings, &warnings))),
        ("misses", Some(misses(&standings))),
        ("reductions", of_suite("array", table::grid)),
        ("source", Some(format!("{}\n{}.", sources(&runs), notes(&suites).join("; ")))),
    ];
    parts.extend(SUITES.map(|suite| (suite, of_suite(suite, table::list))));
    let page = parts.into_iter().fold(TEMPLATE.to_owned(), |page, (name, part)| {
        page.replace(&format!("{{{name}}}"), part.as_deref().unwrap_or(NOT_MEASURED).trim_end())
    });
    Ok(vec![("benchmarks.md", page), ("benchmarks.svg", chart::svg(&suites)?)])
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

fn standings<'a>(suites: &'a [(&str, Results)]) -> Vec<Standing<'a>> {
    let mut standings = Vec::new();
    for (suite, results) in suites {
        for row in &results.rows {
            standings.extend(row.goals.iter().map(|goal| (*suite, &*row.name, row.verdict(goal))));
        }
    }
    standings
}

fn summary(standings: &[Standing], warnings: &[String]) -> String {
    let warnings: String = warnings.iter().map(|warning| format!("**{warning}**\n\n")).collect();
    let met = standings.iter().filter(|standing| standing.2.is_met()).count();
    format!("{warnings}**{met} of {} goals are met.**", standings.len())
}

/// The missed goals, with the cases that miss each.
fn misses(standings: &[Standing]) -> String {
    if standings.iter().all(|standing| standing.2.is_met()) {
        return "There are none.".into();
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
    table::markdown(&lines, |_| false)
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

    /// Every suite of one run.
    fn whole_run() -> Vec<Saved> {
        SUITES.map(|suite| Saved { suite, origin: Origin::example(1), records: ROWS.into() }).into()
    }

    fn page(saved: &[Saved], allow_mixed: bool) -> String {
        files(saved, allow_mixed).unwrap().remove(0).1
    }

    #[test]
    fn every_place_is_filled_and_every_miss_is_listed() {
        let page = page(&whole_run(), false);
        assert!(!page.contains(['{', '}']) && !page.contains(NOT_MEASURED), "{page}");
        assert_eq!(
            page.matches("| quick | 1.00 s | NumPy | 2.00 s | 2.00× |").count(),
            SUITES.len()
        );
        assert_eq!(page.matches("` | slow (0.50×) |").count(), SUITES.len());
        assert!(page.contains(
            "One run of `cargo xtask bench`, at commit abc; linux.\n\nNumPy 2 (OpenBLAS).\n"
        ));
    }

    #[test]
    fn what_a_crash_left_out_is_said_first() {
        let mut saved = whole_run();
        saved[1].records.clear();
        saved[2].records = ROWS.replacen("\"digest\": 1", "\"digest\": 2", 1);
        saved[3].records = ROWS.replace("# finished\n", "");
        let page = page(&saved, false);
        let (start, rest) = page.split_once("goals are met").unwrap();
        for warning in
            ["`python` has no results", "`array` did not finish", "Answers differ in quick"]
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
        assert!(files(&saved, false).unwrap_err().to_string().contains("- programs: a run of"));
        let page = page(&saved, true);
        assert!(page.contains("mixes 2 runs") && page.contains("- programs: a run of"));
        assert!(files(&[], true).is_err());
    }
}
