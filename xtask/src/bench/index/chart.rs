//! Plots queries per second against recall, with a panel for each data set. Both axes are logarithmic: one
//! in queries per second, and one in 1 - recall.

use std::fmt::{Result, Write};

use super::Contest;
use crate::bench::chart::{open, text};

const PANEL: f64 = 320.0;
const PANEL_HEIGHT: f64 = 320.0;
const PANELS_ACROSS: usize = 3;
const LEGEND_HEIGHT: f64 = 30.0;
/// The edges of the plot area within a panel.
const LEFT: f64 = 56.0;
const RIGHT: f64 = 308.0;
const TOP: f64 = 30.0;
const BOTTOM: f64 = 270.0;

const TICKS: [f64; 5] = [0.8, 0.9, 0.95, 0.98, 0.99];
const MOST_RECALL: f64 = 0.994;
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const COLOURS: [(&str, &str); 6] = [
    ("gpu-accel", "#d55e00"),
    ("SymphonyQG", "#0072b2"),
    ("hnswlib", "#009e73"),
    ("FAISS", "#cc79a7"),
    ("usearch", "#e69f00"),
    ("ScaNN", "#56b4e9"),
];

pub fn svg(contests: &[Contest]) -> anyhow::Result<String> {
    let (mut svg, width) = (String::new(), PANEL * contests.len().clamp(2, PANELS_ACROSS) as f64);
    let height = PANEL_HEIGHT * contests.len().div_ceil(PANELS_ACROSS) as f64 + LEGEND_HEIGHT;
    open(&mut svg, width, height)?;
    for (index, contest) in contests.iter().enumerate() {
        let x = PANEL * (index % PANELS_ACROSS) as f64;
        let y = PANEL_HEIGHT * (index / PANELS_ACROSS) as f64;
        writeln!(svg, r#"<g transform="translate({x} {y})">"#)?;
        panel(&mut svg, contest)?;
        writeln!(svg, "</g>")?;
    }
    write!(svg, r#"<text x="{LEFT}" y="{}">"#, height - 18.0)?;
    for (who, colour) in COLOURS {
        write!(svg, r#"<tspan fill="{colour}" font-weight="bold">— {who}</tspan>&#8195;"#)?;
    }
    writeln!(svg, "dashed: M = 32</text>\n</svg>")?;
    Ok(svg)
}

fn panel(svg: &mut String, contest: &Contest) -> Result {
    let all = contest.curves.iter().flat_map(|curve| &curve.points);
    let powers = all.filter(|point| point.0 >= TICKS[0]).map(|point| point.1.log10());
    let (least, most) =
        powers.fold((9.0f64, 0.0f64), |(least, most), it| (least.min(it), most.max(it)));
    let (least, most) = (least - 0.1, most + 0.2);
    let misses = |recall: f64| ((1.0 - TICKS[0]) / (1.0 - recall).max(1e-4)).ln();
    let x = |recall: f64| LEFT + (RIGHT - LEFT) * misses(recall) / misses(MOST_RECALL);
    let y = |rate: f64| BOTTOM - (BOTTOM - TOP) * (rate.log10() - least) / (most - least);

    let middle = LEFT.midpoint(RIGHT);
    text(svg, (middle, TOP - 10.0), "middle", &format!("{}: queries a second", contest.title))?;
    text(svg, (middle, BOTTOM + 34.0), "middle", "recall at 10")?;
    for recall in TICKS {
        writeln!(svg, r##"<path d="M{:.0} {TOP}V{BOTTOM}" stroke="#ddd"/>"##, x(recall))?;
        text(svg, (x(recall), BOTTOM + 16.0), "middle", &recall.to_string())?;
    }
    let rates = (0..8).flat_map(|power| [1.0, 3.0].map(|digit| digit * 10f64.powi(power)));
    for rate in rates.filter(|&rate| (TOP..=BOTTOM).contains(&y(rate))) {
        writeln!(svg, r##"<path d="M{LEFT} {:.0}H{RIGHT}" stroke="#ddd"/>"##, y(rate))?;
        text(svg, (LEFT - 5.0, y(rate) + 4.0), "end", &rate.to_string())?;
    }

    // A nested `<svg>` clips the curves to the plot area.
    let (width, height) = (RIGHT - LEFT, BOTTOM - TOP);
    let frame = format!(r#"x="{LEFT}" y="{TOP}" width="{width}" height="{height}""#);
    writeln!(
        svg,
        r#"<svg {frame} viewBox="{LEFT} {TOP} {width} {height}" fill="none" stroke-width="2">"#
    )?;
    for curve in contest.curves.iter().rev() {
        let colour = COLOURS.iter().find(|it| it.0 == curve.who).map_or("black", |it| it.1);
        let dashes = if curve.m == Some("32") { r#" stroke-dasharray="5 3""# } else { "" };
        let points: Vec<_> =
            curve.points.iter().map(|it| format!("{:.0},{:.0}", x(it.0), y(it.1))).collect();
        writeln!(svg, r#"<polyline points="{}" stroke="{colour}"{dashes}/>"#, points.join(" "))?;
    }
    writeln!(svg, "</svg>")
}
