//! What the benchmark programs print, gathered into rows.
//!
//! A record is a line with one JSON object, of one of these forms. Other lines are criterion's.
//!
//! ```text
//! {"note": "NumPy 2.4.6"}
//! {"row": "add", "who": "NumPy", "seconds": 0.006, "digest": 2.5}
//! {"row": "add", "ceiling": "bandwidth", "unit": "B", "work": 2e8, "seconds": 0.003}
//! {"row": "add", "goal": 1.3, "over": "NumPy"}
//! {"row": "add", "allowing": 5e-8}
//! {"row": "start", "within": 0.02}
//! ```
//!
//! Whatever is timed more than once, in several rounds or in several ways, is taken at its best.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::goal::{Verdict, at_least, duration, percent};

pub const OURS: &str = "gpu-accel";

/// Digests differ by f32 rounding, which a peer's plain running sum lets grow.
const DIGEST_TOLERANCE: f64 = 2e-3;

#[derive(Default)]
pub struct Results {
    /// The hardware and the versions.
    pub notes: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Default)]
pub struct Row {
    pub name: String,
    timings: Vec<Timing>,
    pub goals: Vec<Goal>,
    /// The seconds that are added to the other side's in a goal.
    allowance: f64,
}

pub struct Timing {
    pub who: String,
    pub seconds: f64,
    kind: Kind,
}

enum Kind {
    /// The digest is a summary of the answer.
    Contender { digest: f64 },
    /// The least time in which the hardware can do this work.
    Ceiling { work: f64, unit: String },
}

#[derive(PartialEq)]
pub enum Goal {
    /// The time of a peer or a ceiling, or else of the best peer, is at least this many times ours.
    Ratio { least: f64, over: Option<String> },
    /// Ours takes less than these seconds.
    Within(f64),
}

impl Results {
    pub fn parse(output: &str) -> Result<Self> {
        let mut results = Self::default();
        for line in output.lines().filter(|line| line.starts_with('{')) {
            let added = serde_json::from_str(line).ok().and_then(|record| results.add(&record));
            added.with_context(|| format!("cannot understand the record {line}"))?;
        }
        ensure!(!results.rows.is_empty(), "no row was timed");
        for row in &mut results.rows {
            let is_own =
                |goal: &Goal| matches!(goal, Goal::Ratio { over: None, .. } | Goal::Within(_));
            if !row.goals.iter().any(is_own) {
                row.goals.push(Goal::Ratio { least: 1.0, over: None });
            }
        }
        Ok(results)
    }

    fn add(&mut self, record: &Value) -> Option<()> {
        let text = |key| record[key].as_str().map(String::from);
        if let Some(note) = text("note") {
            self.notes.extend((!self.notes.contains(&note)).then_some(note));
            return Some(());
        }
        let name = text("row")?;
        if self.rows.iter().all(|row| row.name != name) {
            self.rows.push(Row { name: name.clone(), ..Row::default() });
        }
        let row = self.rows.iter_mut().find(|row| row.name == name)?;
        let number = |key| record[key].as_f64();
        let ratio = number("goal").map(|least| Goal::Ratio { least, over: text("over") });
        if let Some(goal) = ratio.or(number("within").map(Goal::Within)) {
            row.goals.extend((!row.goals.contains(&goal)).then_some(goal));
        } else if let Some(seconds) = number("allowing") {
            row.allowance = seconds;
        } else {
            let (who, kind) = match text("ceiling") {
                Some(name) => (name, Kind::Ceiling { work: number("work")?, unit: text("unit")? }),
                // JSON has no NaN, so an answer that held one arrives as null.
                None => {
                    (text("who")?, Kind::Contender { digest: number("digest").unwrap_or(f64::NAN) })
                }
            };
            row.timings.push(Timing { who, seconds: number("seconds")?, kind });
        }
        Some(())
    }

    /// Fails unless every peer got our answer, since otherwise they did different work.
    pub fn expect_agreement(&self) -> Result<()> {
        let differences = self.differences();
        ensure!(differences.is_empty(), "the answers differ:\n{}", differences.join("\n"));
        Ok(())
    }

    pub fn differences(&self) -> Vec<String> {
        let mut differences = Vec::new();
        for row in &self.rows {
            let Some(ours) = row.ours().and_then(Timing::digest) else { continue };
            for (who, theirs) in row.peers().filter_map(|peer| Some((&peer.who, peer.digest()?))) {
                let agrees = (ours - theirs).abs() <= DIGEST_TOLERANCE * theirs.abs();
                let difference = format!("{}: ours gives {ours}, and {who} {theirs}", row.name);
                differences
                    .extend((!agrees && !differences.contains(&difference)).then_some(difference));
            }
        }
        differences
    }

    pub fn to_json(&self) -> Value {
        let row = |row: &Row| {
            let seconds = row.timings.iter().filter_map(|timing| row.best(&timing.who));
            let seconds = seconds.map(|timing| (timing.who.clone(), timing.seconds));
            let goal = |goal| {
                let verdict = row.verdict(goal);
                json!({"goal": verdict.aim, "figure": verdict.figure(), "met": verdict.is_met()})
            };
            let goals: Value = row.goals.iter().map(goal).collect();
            json!({"name": row.name, "seconds": seconds.collect::<Value>(), "goals": goals})
        };
        json!({"notes": self.notes, "rows": self.rows.iter().map(row).collect::<Value>()})
    }
}

impl Row {
    fn best(&self, who: &str) -> Option<&Timing> {
        fastest(self.timings.iter().filter(|timing| timing.who == who))
    }

    pub fn ours(&self) -> Option<&Timing> {
        self.best(OURS)
    }

    fn peers(&self) -> impl Iterator<Item = &Timing> {
        self.timings.iter().filter(|timing| timing.who != OURS && !timing.is_ceiling())
    }

    pub fn best_peer(&self) -> Option<&Timing> {
        fastest(self.peers())
    }

    /// The ceiling that binds: of bandwidth and arithmetic, the one that needs longer.
    pub fn ceiling(&self) -> Option<&Timing> {
        let ceilings = self.timings.iter().filter(|timing| timing.is_ceiling());
        ceilings.filter_map(|it| self.best(&it.who)).max_by(|a, b| a.seconds.total_cmp(&b.seconds))
    }

    /// The other's time over ours.
    pub fn ratio(&self, other: Option<&Timing>) -> Option<f64> {
        Some(other?.seconds / self.ours()?.seconds)
    }

    pub fn is_of_ceiling(&self, goal: &Goal) -> bool {
        matches!(goal, Goal::Ratio { over: Some(name), .. } if self.best(name).is_some_and(Timing::is_ceiling))
    }

    /// Whether `goal` is the one that every row has, with no allowance.
    pub fn is_common(&self, goal: &Goal) -> bool {
        *goal == Goal::Ratio { least: 1.0, over: None } && self.allowance == 0.0
    }

    pub fn verdict(&self, goal: &Goal) -> Verdict {
        let ours = self.ours().map(|ours| ours.seconds);
        match *goal {
            Goal::Within(most) => Verdict {
                aim: format!("under {}", duration(most)),
                outcome: ours.map(|ours| (duration(ours), ours < most)),
            },
            Goal::Ratio { least, over: Some(ref name) } if self.is_of_ceiling(goal) => Verdict {
                aim: format!("{} of {name}", percent(least)),
                outcome: self.ratio(self.best(name)).map(|share| (percent(share), share >= least)),
            },
            Goal::Ratio { least, ref over } => {
                let mut aim = format!("{least}× {}", over.as_deref().unwrap_or("the best peer"));
                if self.allowance > 0.0 {
                    aim += &format!(", allowing {}", duration(self.allowance));
                }
                let peer = over.as_ref().map_or(self.best_peer(), |who| self.best(who));
                let ratio =
                    peer.zip(ours).map(|(peer, ours)| (peer.seconds + self.allowance) / ours);
                Verdict { aim, outcome: ratio.map(|ratio| at_least(least, ratio)) }
            }
        }
    }
}

impl Timing {
    fn digest(&self) -> Option<f64> {
        let Kind::Contender { digest } = self.kind else { return None };
        Some(digest)
    }

    fn is_ceiling(&self) -> bool {
        self.digest().is_none()
    }

    /// A ceiling's, such as `30 GB/s`.
    pub fn rate(&self) -> Option<String> {
        let Kind::Ceiling { work, unit } = &self.kind else { return None };
        Some(format!("{:.0} G{unit}/s", work / self.seconds / 1e9))
    }
}

fn fastest<'a>(timings: impl Iterator<Item = &'a Timing>) -> Option<&'a Timing> {
    timings.min_by(|a, b| a.seconds.total_cmp(&b.seconds))
}
