//! How a measurement stands against a goal.

/// A ratio this near to a goal of 1 is level, and meets it. Higher goals get no such grace.
const LEVEL: f64 = 0.95;

pub struct Verdict {
    pub aim: String,
    /// What was measured, and whether that meets the goal. `None` if one side was not timed.
    pub outcome: Option<(String, bool)>,
}

impl Verdict {
    pub fn is_met(&self) -> bool {
        matches!(self.outcome, Some((_, true)))
    }

    pub fn figure(&self) -> &str {
        self.outcome.as_ref().map_or("not timed", |outcome| &outcome.0)
    }
}

/// The outcome of a goal that another's time be `least` times ours.
pub fn at_least(least: f64, ratio: f64) -> (String, bool) {
    (times(ratio), ratio >= if least == 1.0 { LEVEL } else { least })
}

/// Rounded down, so that a miss never reads as its goal.
pub fn times(ratio: f64) -> String {
    format!("{:.2}×", hundredths(ratio) / 100.0)
}

/// Rounded down too.
pub fn percent(share: f64) -> String {
    format!("{}%", hundredths(share))
}

fn hundredths(value: f64) -> f64 {
    (value * 100.0 + 1e-9).floor()
}

/// Three significant digits.
pub fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (scale, unit) = units.into_iter().find(|unit| seconds >= unit.0).unwrap_or((1e-9, "ns"));
    let value = seconds / scale;
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {unit}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_goal_of_one_is_met_from_five_percent_below() {
        assert_eq!(at_least(1.0, 0.95), ("0.95×".into(), true));
        assert_eq!(at_least(1.0, 0.9499), ("0.94×".into(), false));
        assert_eq!(at_least(1.5, 1.499), ("1.49×".into(), false));
    }
}
