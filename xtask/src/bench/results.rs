//! What the benchmark programs print, gathered into rows.
//!
//! A record is a line with one JSON object, of one of these forms. Other lines are criterion's.
//!
//! ```text
//! {"note": "NumPy 2.4.6"}
//! {"row": "add", "who": "NumPy", "seconds": 0.006, "digest": 2.5}
//! {"row": "add", "limit": "memory", "seconds": 0.003}
//! {"row": "add", "goal": 1.3, "over": "NumPy"}
//! ```

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

const OURS: &str = "gpu-accel";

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
}

pub struct Timing {
    pub who: String,
    pub seconds: f64,
    /// A summary of the answer. A limit of the hardware has none, and is no peer.
    digest: Option<f64>,
}

pub struct Goal {
    pub ratio: f64,
    /// A peer or a limit; `None` for the best peer.
    pub over: Option<String>,
}

impl Results {
    pub fn parse(output: &str) -> Result<Self> {
        let mut results = Self::default();
        for line in output.lines().filter(|line| line.starts_with('{')) {
            let added = serde_json::from_str(line).ok().and_then(|record| results.add(&record));
            added.with_context(|| format!("cannot understand the record {line}"))?;
        }
        ensure!(!results.rows.is_empty(), "no row was timed");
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
        if let Some(ratio) = record["goal"].as_f64() {
            row.goals.push(Goal { ratio, over: text("over") });
            return Some(());
        }
        let (who, digest) = match text("limit") {
            Some(limit) => (limit, None),
            // JSON has no NaN, so an answer that held one arrives as null.
            None => (text("who")?, Some(record["digest"].as_f64().unwrap_or(f64::NAN))),
        };
        row.timings.push(Timing { who, seconds: record["seconds"].as_f64()?, digest });
        Some(())
    }

    /// Fails unless every peer got our answer, since otherwise they did different work.
    pub fn expect_agreement(&self) -> Result<()> {
        let mut differences = Vec::new();
        for row in &self.rows {
            let Some(ours) = row.ours().and_then(|ours| ours.digest) else { continue };
            for (who, theirs) in row.peers().filter_map(|peer| Some((&peer.who, peer.digest?))) {
                let agrees = (ours - theirs).abs() <= DIGEST_TOLERANCE * theirs.abs();
                let difference = format!("{}: ours gives {ours}, and {who} {theirs}", row.name);
                differences.extend((!agrees).then_some(difference));
            }
        }
        ensure!(differences.is_empty(), "the answers differ:\n{}", differences.join("\n"));
        Ok(())
    }

    pub fn to_json(&self) -> Value {
        let row = |row: &Row| {
            let seconds = row.timings.iter().map(|timing| (timing.who.clone(), timing.seconds));
            let goal = |goal: &Goal| json!({"over": goal.over, "goal": goal.ratio, "ratio": row.progress(goal)});
            let goals: Value = row.goals.iter().map(goal).collect();
            json!({"name": row.name, "seconds": seconds.collect::<Value>(), "goals": goals})
        };
        json!({"notes": self.notes, "rows": self.rows.iter().map(row).collect::<Value>()})
    }
}

impl Row {
    pub fn ours(&self) -> Option<&Timing> {
        self.timings.iter().find(|timing| timing.who == OURS)
    }

    fn peers(&self) -> impl Iterator<Item = &Timing> {
        self.timings.iter().filter(|timing| timing.who != OURS && timing.digest.is_some())
    }

    pub fn best_peer(&self) -> Option<&Timing> {
        fastest(self.peers())
    }

    /// The other's time over ours.
    pub fn ratio(&self, other: Option<&Timing>) -> Option<f64> {
        Some(other?.seconds / self.ours()?.seconds)
    }

    /// The ratio that `goal` is about, if both sides were timed. A peer that was timed in several
    /// ways is taken at its best.
    pub fn progress(&self, goal: &Goal) -> Option<f64> {
        self.ratio(match &goal.over {
            Some(who) => fastest(self.timings.iter().filter(|timing| timing.who == *who)),
            None => self.best_peer(),
        })
    }
}

fn fastest<'a>(timings: impl Iterator<Item = &'a Timing>) -> Option<&'a Timing> {
    timings.min_by(|a, b| a.seconds.total_cmp(&b.seconds))
}
