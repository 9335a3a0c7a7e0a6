//! Draws every row as two dots: its ratio to the best peer, and its share of its ceiling.

use std::fmt::{Result, Write};

use super::results::{Results, Row};

const WIDTH: f64 = 860.0;
const PANEL: f64 = 340.0;
const TOP: f64 = 36.0;
/// The height of a suite.
const BAND: f64 = 40.0;
/// Okabe and Ito's blue and vermilion.
const MET: &str = "#0072b2";
const MISSED: &str = "#d55e00";

struct Panel {
    title: &'static str,
    left: f64,
    /// Evenly spaced. The first and last are the edges, at which any dot beyond them is drawn.
    ticks: &'static [&'static str],
    /// The tick at which we are level with the peer, or at the ceiling.
    level: usize,
    /// Where a row is, in ticks.
    place: fn(&Row) -> Option<f64>,
    of_ceiling: bool,
}

const PANELS: [Panel; 2] = [
    Panel {
        title: "The best peer's time over ours",
        left: 90.0,
        ticks: &["≤ ¼", "½", "1×", "2×", "4×", "8×", "≥ 16×"],
        level: 2,
        place: |row| Some(row.ratio(row.best_peer())?.log2() + 2.0),
        of_ceiling: false,
    },
    Panel {
        title: "Share of the machine's ceiling",
        left: 485.0,
        ticks: &["0", "25%", "50%", "75%", "100%", "≥ 125%"],
        level: 4,
        place: |row| Some(row.ratio(row.ceiling())? * 4.0),
        of_ceiling: true,
    },
];

/// Starts a picture on white, which reads on a dark page too.
pub fn open(svg: &mut String, width: f64, height: f64) -> Result {
    let size = format!(r#"viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12""#);
    writeln!(svg, r#"<svg xmlns="http://www.w3.org/2000/svg" {size}>"#)?;
    writeln!(svg, r#"<rect width="{width}" height="{height}" fill="white"/>"#)
}

pub fn text(svg: &mut String, (x, y): (f64, f64), anchor: &str, text: &str) -> Result {
    writeln!(svg, r#"<text x="{x:.0}" y="{y:.0}" text-anchor="{anchor}">{text}</text>"#)
}

pub fn svg(suites: &[(&str, Results)]) -> anyhow::Result<String> {
    let has_peer = |results: &Results| results.rows.iter().any(|row| row.best_peer().is_some());
    let suites: Vec<_> = suites.iter().filter(|suite| has_peer(&suite.1)).collect();
    let (mut svg, bottom) = (String::new(), TOP + BAND * suites.len() as f64);
    open(&mut svg, WIDTH, bottom + 50.0)?;
    for panel in &PANELS {
        panel.axis(&mut svg, bottom)?;
    }
    for (band, (name, results)) in suites.into_iter().enumerate() {
        let middle = TOP + BAND * (band as f64 + 0.5);
        text(&mut svg, (PANELS[0].left - 16.0, middle + 4.0), "end", name)?;
        for (index, row) in results.rows.iter().enumerate() {
            // Rows go down their band in the order of the table, so that few dots hide others.
            let down = (index as f64 + 0.5) / results.rows.len() as f64 - 0.5;
            for panel in &PANELS {
                panel.dot(&mut svg, row, middle + 0.6 * BAND * down)?;
            }
        }
    }
    let key =
        format!(r#"A dot is a row. <tspan fill="{MISSED}">● This colour misses a goal.</tspan>"#);
    text(&mut svg, (PANELS[0].left, bottom + 40.0), "start", &key)?;
    Ok(svg + "</svg>\n")
}

impl Panel {
    fn x(&self, tick: f64) -> f64 {
        self.left + PANEL * (tick / (self.ticks.len() - 1) as f64).clamp(0.0, 1.0)
    }

    fn axis(&self, svg: &mut String, bottom: f64) -> Result {
        text(svg, (self.left + PANEL / 2.0, TOP - 14.0), "middle", self.title)?;
        for (tick, label) in self.ticks.iter().enumerate() {
            let (x, stroke) =
                (self.x(tick as f64), if tick == self.level { "#555" } else { "#ddd" });
            writeln!(svg, r#"<path d="M{x:.0} {TOP}V{bottom}" stroke="{stroke}"/>"#)?;
            text(svg, (x, bottom + 16.0), "middle", label)?;
        }
        Ok(())
    }

    fn dot(&self, svg: &mut String, row: &Row, y: f64) -> Result {
        let Some(x) = (self.place)(row).map(|tick| self.x(tick)) else { return Ok(()) };
        let mut goals = row.goals.iter().filter(|goal| row.is_of_ceiling(goal) == self.of_ceiling);
        let fill = if goals.all(|goal| row.verdict(goal).is_met()) { MET } else { MISSED };
        writeln!(svg, r#"<circle cx="{x:.0}" cy="{y:.0}" r="3" fill="{fill}" opacity=".75"/>"#)
    }
}
