//! Tables of results, for a terminal and as Markdown.

use super::goal::{Verdict, duration, percent, times};
use super::results::{Results, Row, Timing};

const HEADINGS: [&str; 7] = ["Case", "Ours", "Best peer", "Its time", "Ratio", "Share", "Goals"];
const NUMBERS: [&str; 4] = ["Ours", "Its time", "Ratio", "Share"];

/// The end of a reduction's name, after the operation. These rows make one grid on the page.
const LANES: [&str; 6] =
    ["tall axis 0", "tall axis 1", "wide axis 0", "wide axis 1", "square axis 0", "square axis 1"];

pub fn plain(results: &Results) -> String {
    let lines = lines(&results.rows.iter().collect::<Vec<_>>());
    let pad = |(column, cell): (usize, &String)| {
        let width = lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
        let is_number = NUMBERS.contains(&lines[0][column].as_str());
        if is_number { format!("{cell:>width$}") } else { format!("{cell:width$}") }
    };
    let line = |cells: &Vec<String>| {
        cells.iter().enumerate().map(pad).collect::<Vec<_>>().join("  ").trim_end().to_owned()
            + "\n"
    };
    let table: String = lines.iter().map(line).collect();
    format!("{table}\nA ratio is the other's time over ours. {}\n", results.notes.join("; "))
}

/// The rows that are not in the [`grid`].
pub fn list(results: &Results) -> String {
    let rows: Vec<_> = results.rows.iter().filter(|row| reduction(row).is_none()).collect();
    markdown(&lines(&rows), |heading| NUMBERS.contains(&heading))
}

/// The reductions, as a ratio and a share for each operation and kind of lane. A miss is in bold.
pub fn grid(results: &Results) -> String {
    let mut operations: Vec<_> = results.rows.iter().filter_map(reduction).collect();
    operations.dedup();
    let cell = |name: String| {
        let row = results.rows.iter().find(|row| row.name == name)?;
        let missed: Vec<_> = row.goals.iter().filter(|goal| !row.verdict(goal).is_met()).collect();
        let mark = |figure: Option<String>, is_share: bool| {
            let is_missed = missed.iter().any(|goal| row.is_of_ceiling(goal) == is_share);
            figure.map_or("-".into(), |it| if is_missed { format!("**{it}**") } else { it })
        };
        let ratio = mark(row.ratio(row.best_peer()).map(times), false);
        Some(format!("{ratio}, {}", mark(row.ratio(row.ceiling()).map(percent), true)))
    };
    let mut lines = vec![[""].iter().chain(&LANES).map(|&heading| heading.into()).collect()];
    for operation in operations {
        let cells = LANES.map(|lane| cell(format!("{operation} {lane}")).unwrap_or("-".into()));
        lines.push([operation.into()].into_iter().chain(cells).collect());
    }
    markdown(&lines, |heading| !heading.is_empty())
}

fn reduction(row: &Row) -> Option<&str> {
    LANES.iter().find_map(|lane| row.name.strip_suffix(lane)).map(str::trim_end)
}

/// The first line is the headings.
pub fn markdown(lines: &[Vec<String>], is_number: impl Fn(&str) -> bool) -> String {
    let line = |cells: &Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rule = lines[0].iter().map(|it| if is_number(it) { "--:" } else { "---" }.into()).collect();
    [&lines[0], &rule].into_iter().chain(&lines[1..]).map(line).collect()
}

/// The headings and each row, less the columns that no row fills.
fn lines(rows: &[&Row]) -> Vec<Vec<String>> {
    let rows: Vec<_> = rows.iter().copied().map(cells).collect();
    let is_used = |column: &usize| rows.iter().any(|row| !row[*column].is_empty());
    let columns: Vec<_> = (0..HEADINGS.len()).filter(is_used).collect();
    let headings = HEADINGS.map(String::from);
    let used = |cells: &[String; 7]| columns.iter().map(|&at| cells[at].clone()).collect();
    [&headings].into_iter().chain(&rows).map(used).collect()
}

fn cells(row: &Row) -> [String; 7] {
    let time = |timing: Option<&Timing>| timing.map(|it| duration(it.seconds));
    let (peer, ceiling) = (row.best_peer(), row.ceiling());
    let share = row.ratio(ceiling).map(percent).zip(ceiling.and_then(Timing::rate));
    // The goal that every row has is shown only where it is missed.
    let verdicts = row.goals.iter().map(|goal| (row.is_common(goal), row.verdict(goal)));
    let shown = verdicts.filter(|(is_common, verdict)| !(*is_common && verdict.is_met()));
    [
        Some(row.name.clone()),
        time(row.ours()),
        peer.map(|peer| peer.who.clone()),
        time(peer),
        row.ratio(peer).map(times),
        share.map(|(share, rate)| format!("{share} of {rate}")),
        Some(shown.map(|(_, verdict)| standing(&verdict)).collect::<Vec<_>>().join("; ")),
    ]
    .map(Option::unwrap_or_default)
}

fn standing(Verdict { aim, outcome }: &Verdict) -> String {
    match outcome {
        None => format!("{aim}: not timed"),
        Some((figure, true)) => format!("{aim}: met ({figure})"),
        Some((figure, false)) => format!("{aim}: MISSED ({figure})"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTPUT: &str = r#"criterion's own line
{"row": "add", "who": "gpu-accel", "seconds": 0.004, "digest": 1.0}
{"row": "add", "ceiling": "bandwidth", "unit": "B", "work": 9e7, "seconds": 0.003}
{"row": "add", "ceiling": "f32 peak", "unit": "FLOP", "work": 1e8, "seconds": 0.001}
{"row": "add", "goal": 0.8, "over": "bandwidth"}
{"row": "add", "goal": 2, "over": "NumPy"}
{"row": "add", "goal": 1, "over": "CuPy"}
{"row": "add", "who": "NumPy", "seconds": 0.012, "digest": 1.0001}
{"row": "add", "who": "candle", "seconds": 0.0105, "digest": 1.0}
"#;

    fn cells_of(output: &str) -> [String; 7] {
        cells(&Results::parse(output).unwrap().rows[0])
    }

    #[test]
    fn the_fastest_peer_and_the_tightest_ceiling_are_named() {
        let goals = "80% of bandwidth: MISSED (75%); 2× NumPy: met (3.00×); 1× CuPy: not timed";
        let expected = ["add", "4.00 ms", "candle", "10.5 ms", "2.62×", "75% of 30 GB/s", goals];
        assert_eq!(cells_of(OUTPUT), expected);
        Results::parse(OUTPUT).unwrap().expect_agreement().unwrap();
    }

    #[test]
    fn every_side_has_its_best_round_and_a_goal_counts_once() {
        let slow = OUTPUT.replace("0.004", "0.04").replace("0.003", "0.03").replace("0.01", "0.1");
        assert_eq!(cells_of(&[&slow, OUTPUT, &slow].concat()), cells_of(OUTPUT));
    }

    #[test]
    fn every_row_must_be_level_with_the_best_peer_after_its_allowance() {
        let output = r#"{"row": "call", "who": "gpu-accel", "seconds": 60e-9, "digest": 1}
{"row": "call", "who": "a loop", "seconds": 15e-9, "digest": 1}
"#;
        assert_eq!(cells_of(output)[6], "1× the best peer: MISSED (0.25×)");
        let allowing =
            |seconds| cells_of(&format!(r#"{output}{{"row": "call", "allowing": {seconds}}}"#));
        assert_eq!(
            allowing(50e-9)[4..],
            ["0.25×", "", "1× the best peer, allowing 50.0 ns: met (1.08×)"]
        );
        assert!(allowing(30e-9)[6].ends_with("MISSED (0.75×)"));
    }

    #[test]
    fn a_row_with_a_time_limit_needs_no_peer() {
        let output = r#"{"row": "start", "who": "gpu-accel", "seconds": 0.021}
{"row": "start", "within": 0.02}"#;
        let table = "| Case | Ours | Goals |\n| --- | --: | --- |\n\
                     | start | 21.0 ms | under 20.0 ms: MISSED (21.0 ms) |\n";
        assert_eq!(list(&Results::parse(output).unwrap()), table);
    }

    #[test]
    fn reductions_leave_the_list_for_the_grid() {
        let sum = OUTPUT.replace("add", "sum wide axis 0").replace("CuPy", "candle");
        let results = Results::parse(&(sum + OUTPUT)).unwrap();
        assert!(grid(&results).ends_with("--: |\n| sum | - | - | 2.62×, **75%** | - | - | - |\n"));
        assert!(!list(&results).contains("sum"));
    }

    #[test]
    fn a_different_answer_is_an_error() {
        for digest in ["1.01", "null"] {
            let results = Results::parse(&OUTPUT.replace("1.0001", digest)).unwrap();
            assert!(results.expect_agreement().unwrap_err().to_string().contains("NumPy"));
        }
    }
}
