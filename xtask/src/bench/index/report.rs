//! The index suite's tables: each library's measurements, and whether ours meets its goals.

use super::curve::{self, Curve};
use super::{CONTENDERS, Contest};
use crate::bench::goal::{Verdict, at_least};
use crate::bench::results::OURS;
use crate::bench::table;

const RECALLS: [f64; 2] = [0.95, 0.99];
const MEGABYTE: f64 = 1e6;
const BEST: &str = "the best peer";

pub fn markdown(contests: &[Contest]) -> String {
    let columns: Vec<_> = contests.iter().map(goals).collect();
    let mut goals = vec![line("Goal", contests.iter().map(|contest| contest.title.into()))];
    for at in 0..columns[0].len() {
        if let Some(verdict) = columns.iter().find_map(|column| column[at].as_ref()) {
            goals.push(line(&verdict.aim, columns.iter().map(|column| verdict_cell(&column[at]))));
        }
    }
    let delivered = |contest: &Contest| {
        Some(format!("{:.3}", contest.curves[0].fields("delivered").nth(1)?.as_f64()?))
    };
    goals.push(line(
        "`recall(0.99)` gives",
        contests.iter().map(|it| delivered(it).unwrap_or("-".into())),
    ));

    let headings =
        |contest: &Contest| [format!("{}: build", contest.title), "0.95".into(), "0.99".into()];
    let mut rates = vec![line("", contests.iter().flat_map(headings))];
    for (who, m) in CONTENDERS.into_iter().rev() {
        let cells = |contest: &Contest| {
            let curve = contest.curves.iter().find(|curve| (curve.who, curve.m) == (who, m));
            curve.map_or(["-"; 3].map(String::from), figures)
        };
        if contests.iter().flat_map(cells).any(|cell| cell != "-") {
            rates.push(line(&curve::name(who, m), contests.iter().flat_map(cells)));
        }
        if who == OURS {
            rates.push(line(
                "with sample queries",
                contests.iter().flat_map(|it| tuned_figures(&it.curves[0])),
            ));
        }
    }

    let version = |curve: &Curve| {
        Some(format!("{} {}", curve.who, curve.fields("version").next()?.as_str()?))
    };
    let mut versions: Vec<_> = contests[0].curves.iter().filter_map(version).collect();
    versions.dedup();
    let [goals, rates] =
        [goals, rates].map(|lines| table::markdown(&lines, |heading| heading != lines[0][0]));
    format!(
        "{goals}\nBuild times, and queries a second at each recall:\n\n{rates}\n{}.\n",
        versions.join("; ")
    )
}

pub fn verdict_cell(verdict: &Option<Verdict>) -> String {
    match verdict {
        Some(Verdict { outcome: Some((figure, false)), .. }) => format!("{figure} MISSED"),
        Some(verdict) => verdict.figure().into(),
        None => "-".into(),
    }
}

pub fn line(first: &str, rest: impl Iterator<Item = String>) -> Vec<String> {
    [first.into()].into_iter().chain(rest).collect()
}

fn figures(curve: &Curve) -> [String; 3] {
    let rate =
        |recall| curve.rate(recall).map_or("not reached".into(), |rate| format!("{rate:.0}"));
    let build = curve.number("build").map_or("-".into(), |seconds| format!("{seconds:.1} s"));
    [build, rate(RECALLS[0]), rate(RECALLS[1])]
}

fn tuned_figures(curve: &Curve) -> [String; 3] {
    let rate = |recall| curve.tuned_rate(recall).map_or("-".into(), |rate| format!("{rate:.0}"));
    let build = curve.number("tuned_build").map_or("-".into(), |seconds| format!("{seconds:.1} s"));
    [build, rate(RECALLS[0]), rate(RECALLS[1])]
}

/// The verdict on each goal, in a fixed order. It is `None` if the goal does not apply to this data set.
pub fn goals(contest: &Contest) -> Vec<Option<Verdict>> {
    let (ours, mut rows) = (&contest.curves[0], Vec::new());
    let mut add_if =
        |applies: bool, aim, outcome| rows.push(applies.then_some(Verdict { aim, outcome }));
    // Only data sets with out-of-distribution queries come with sample queries for tuning.
    let (is_alike, by_product) = (ours.number("tuned_rate").is_none(), contest.metric == "ip");
    let times = |least: f64| move |ratio: f64| at_least(least, ratio);
    let named =
        |who| contest.curves[1..].iter().filter(move |curve| who == BEST || curve.who == who);

    let build = ours.number("build");
    for (who, least) in [("hnswlib", 5.0), ("SymphonyQG", 1.5), (BEST, 1.0)] {
        let theirs = named(who).filter_map(|curve| curve.number("build")).reduce(f64::min);
        add_if(
            true,
            format!("Build, {least}× {who}"),
            theirs.zip(build).map(|(a, b)| a / b).map(times(least)),
        );
    }
    for (who, least) in [("hnswlib", 2.0), ("SymphonyQG", 1.2), (BEST, 1.0)] {
        for recall in RECALLS {
            let theirs = named(who).filter_map(|curve| curve.rate(recall)).reduce(f64::max);
            let ratio = theirs.map(|theirs| ours.rate(recall).unwrap_or(0.0) / theirs);
            add_if(
                is_alike || who == BEST,
                format!("Search at {recall}, {least}× {who}"),
                ratio.map(times(least)),
            );
        }
    }
    for (who, least, sample, rate) in [
        ("ScaNN", 1.2, "with", ours.tuned_rate(RECALLS[0])),
        ("hnswlib", 1.0, "without", ours.rate(RECALLS[0])),
    ] {
        let theirs = named(who).filter_map(|curve| curve.rate(RECALLS[0])).reduce(f64::max);
        let ratio = theirs.map(|theirs| rate.unwrap_or(0.0) / theirs);
        add_if(
            by_product,
            format!("Inner product {sample} sample queries, {least}× {who}"),
            ratio.map(times(least)),
        );
    }

    let mut add = |aim, outcome| add_if(true, aim, outcome);
    let theirs = named("FAISS").flat_map(|curve| curve.numbers("filtered_rate"));
    let ratios = ours.numbers("filtered_rate").zip(theirs).map(|(ours, theirs)| ours / theirs);
    add("The worst of ten filters, 2× FAISS".into(), ratios.reduce(f64::min).map(times(2.0)));
    let slowest = ours.numbers("over_flat").reduce(f64::max);
    add(
        "The worst default search, at most 1.5× `FlatIndex`'s time".into(),
        slowest.map(|it| (format!("{it:.2}×"), it <= 1.5)),
    );
    let least = ours.numbers("default_recall").reduce(f64::min);
    add(
        "The least recall of those, at least 0.94".into(),
        least.map(|it| (format!("{it:.3}"), it >= 0.94)),
    );
    let update =
        ours.number("slowest_update").zip(build).map(|(update, build)| 100.0 * update / build);
    add(
        "The slowest update of one row, at most 2% of a build".into(),
        update.map(|it| (format!("{it:.2}%"), it <= 2.0)),
    );
    let is_scanned = ours.fields("at").next().is_some_and(|width| width.is_null());
    let fair = |it: f64| it >= 0.94 && (it <= 0.99 || is_scanned || ours.points[0].0 > 0.99);
    add(
        "`recall(0.95)` gives 0.94 to 0.99, or scans".into(),
        ours.number("delivered").map(|it| (format!("{it:.3}"), fair(it))),
    );

    let change =
        ours.number("churned").zip(ours.number("fresh")).map(|(after, before)| after - before);
    add(
        "Recall after churn, within 0.01".into(),
        change.map(|it| (format!("{it:+.3}"), it.abs() <= 0.01)),
    );
    let growth = ours.number("growth").map(|it| (format!("{it:.2}×"), it <= 1.25));
    add("File after churn, at most 1.25×".into(), growth);
    let scaling = build.zip(ours.number("tenth")).map(|(all, tenth)| all / tenth);
    add(
        "Build time over a tenth's, at most 14×".into(),
        scaling.map(|it| (format!("{it:.1}×"), it <= 14.0)),
    );
    let allowed = ours
        .number("rows")
        .zip(ours.number("dim"))
        .map(|(rows, dim)| 12.0 * rows * dim + 300.0 * MEGABYTE);
    let peak = ours.number("peak").zip(allowed).map(|(peak, allowed)| {
        (format!("{:.0} of {:.0} MB", peak / MEGABYTE, allowed / MEGABYTE), peak <= allowed)
    });
    add("Peak memory, of 3× the rows + 300 MB".into(), peak);
    rows
}
