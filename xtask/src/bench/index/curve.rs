//! One library's measurements on one data set.

use anyhow::{Result, ensure};
use serde_json::Value;

pub struct Curve {
    pub who: &'static str,
    pub m: Option<&'static str>,
    /// The recall and the queries per second at each search width, narrowest first.
    pub points: Vec<(f64, f64)>,
    records: Vec<Value>,
}

pub fn name(who: &str, m: Option<&str>) -> String {
    m.map_or(who.into(), |m| format!("{who}, M = {m}"))
}

impl Curve {
    /// `printed` has a JSON object on each line.
    pub fn parse(who: &'static str, m: Option<&'static str>, printed: &str) -> Result<Self> {
        let lines = printed.lines().filter(|line| line.starts_with('{'));
        let records: Vec<Value> = lines.map(serde_json::from_str).collect::<Result<_, _>>()?;
        let point = |record: &Value| record["recall"].as_f64().zip(record["rate"].as_f64());
        let points: Vec<_> = records.iter().filter_map(point).collect();
        ensure!(!points.is_empty(), "{who} measured no search");
        Ok(Self { who, m, points, records })
    }

    /// The field `key` of each record that has it.
    pub fn fields(&self, key: &str) -> impl Iterator<Item = &Value> {
        self.records.iter().filter_map(move |record| record.get(key))
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        self.numbers(key).next()
    }

    pub fn numbers(&self, key: &str) -> impl Iterator<Item = f64> {
        self.fields(key).filter_map(Value::as_f64)
    }

    /// The queries per second at `recall`, interpolated log-log against 1 - recall.
    pub fn rate(&self, recall: f64) -> Option<f64> {
        rate_among(&self.points, recall)
    }

    /// The highest value of the field `{prefix}{key}` among the settings, interpolated at the point
    /// where the field `{prefix}recall` equals `recall`.
    pub fn best(&self, prefix: &str, key: &str, recall: f64) -> Option<f64> {
        let number = |record: &Value, key: &str| record[format!("{prefix}{key}")].as_f64();
        let point = |record: &Value| number(record, "recall").zip(number(record, key));
        let settings = self.records.chunk_by(|a, b| a["setting"] == b["setting"]);
        let at_recall = |records: &[Value]| {
            rate_among(&Vec::from_iter(records.iter().filter_map(point)), recall)
        };
        settings.filter_map(at_recall).reduce(f64::max)
    }

    /// The queries per second of an index that was given sample queries.
    pub fn tuned_rate(&self, recall: f64) -> Option<f64> {
        self.best("tuned_", "rate", recall)
    }
}

fn rate_among(points: &[(f64, f64)], recall: f64) -> Option<f64> {
    let wide = points.iter().position(|point| point.0 >= recall)?;
    let ((low, fast), (high, slow)) = (points[wide.saturating_sub(1)], points[wide]);
    let misses = |recall: f64| (1.0 - recall).max(1e-6).ln();
    let along =
        if wide == 0 { 0.0 } else { (misses(recall) - misses(low)) / (misses(high) - misses(low)) };
    Some(fast * (slow / fast).powf(along))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_is_read_between_widths_and_never_beyond_them() {
        let printed = "{\"recall\": 0.9, \"rate\": 400}\n{\"recall\": 0.999, \"rate\": 100}";
        let curve = Curve::parse("peer", None, printed).unwrap();
        assert!((curve.rate(0.99).unwrap() - 200.0).abs() < 1e-9);
        assert_eq!((curve.rate(0.5), curve.rate(0.9999)), (Some(400.0), None));
    }
}
