//! The table of results, for a terminal and as Markdown.

use super::results::{Goal, Results, Row, Timing};

const HEADINGS: [&str; 6] = ["Case", "Ours", "Best peer", "Its time", "Ratio", "Goal"];
const IS_NUMBER: [bool; 6] = [false, true, false, true, true, false];
const METHOD: &str = "Times are medians of 10 samples. A ratio is the other's time over ours.";

pub fn plain(results: &Results) -> String {
    let lines = aligned(results).into_iter().map(|cells| cells.join("  ").trim_end().to_owned());
    format!("{}\n\n{}. {METHOD}\n", lines.collect::<Vec<_>>().join("\n"), results.notes.join("; "))
}

pub fn markdown(results: &Results, command: &str, compiler: &str) -> String {
    let mut lines = aligned(results);
    let rule = lines[0].iter().zip(IS_NUMBER).map(|(heading, is_number)| {
        "-".repeat(heading.chars().count() - 1) + if is_number { ":" } else { "-" }
    });
    lines.insert(1, rule.collect());
    let table: String = lines.iter().map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    format!("{table}\nFrom `{command}`: {}; {compiler}. {METHOD}\n", results.notes.join("; "))
}

/// The headings and each row, with cells padded to their column's width.
fn aligned(results: &Results) -> Vec<Vec<String>> {
    let lines: Vec<_> =
        [HEADINGS.map(String::from)].into_iter().chain(results.rows.iter().map(cells)).collect();
    let pad = |(column, cell): (usize, &String)| {
        let width = lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
        if IS_NUMBER[column] { format!("{cell:>width$}") } else { format!("{cell:width$}") }
    };
    lines.iter().map(|line| line.iter().enumerate().map(pad).collect()).collect()
}

fn cells(row: &Row) -> [String; 6] {
    let time = |timing: Option<&Timing>| timing.map_or("-".into(), |it| duration(it.seconds));
    let peer = row.best_peer();
    [
        row.name.clone(),
        time(row.ours()),
        peer.map_or("-".into(), |peer| peer.who.clone()),
        time(peer),
        row.ratio(peer).map_or("-".into(), |ratio| format!("{ratio:.2}×")),
        row.goals.iter().map(|goal| verdict(row, goal)).collect::<Vec<_>>().join("; "),
    ]
}

fn verdict(row: &Row, goal: &Goal) -> String {
    let aim = format!("{}× {}", goal.ratio, goal.over.as_deref().unwrap_or("the best"));
    match row.progress(goal) {
        None => format!("{aim}: not timed"),
        Some(ratio) if ratio >= goal.ratio => format!("{aim}: met ({ratio:.2})"),
        Some(ratio) => format!("{aim}: MISSED ({ratio:.2})"),
    }
}

/// Three significant digits.
fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (scale, unit) = units.into_iter().find(|unit| seconds >= unit.0).unwrap_or((1e-9, "ns"));
    let value = seconds / scale;
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {unit}")
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTPUT: &str = r#"criterion's own line
{"row": "add", "who": "gpu-accel", "seconds": 0.004, "digest": 1.0}
{"row": "add", "limit": "memory", "seconds": 0.003}
{"row": "add", "goal": 0.8, "over": "memory"}
{"row": "add", "goal": 2, "over": "NumPy"}
{"row": "add", "goal": 1, "over": "CuPy"}
{"row": "add", "who": "NumPy", "seconds": 0.012, "digest": 1.0001}
{"row": "add", "who": "candle", "seconds": 0.0105, "digest": 1.0}"#;

    #[test]
    fn the_fastest_peer_is_named_and_a_limit_is_no_peer() {
        let results = Results::parse(OUTPUT).unwrap();
        let goals = "0.8× memory: MISSED (0.75); 2× NumPy: met (3.00); 1× CuPy: not timed";
        assert_eq!(
            cells(&results.rows[0]),
            ["add", "4.00 ms", "candle", "10.5 ms", "2.62×", goals]
        );
        results.expect_agreement().unwrap();
    }

    #[test]
    fn a_different_answer_is_an_error() {
        for digest in ["1.01", "null"] {
            let results = Results::parse(&OUTPUT.replace("1.0001", digest)).unwrap();
            assert!(results.expect_agreement().unwrap_err().to_string().contains("NumPy"));
        }
    }
}
