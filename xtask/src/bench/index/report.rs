//! The index suite's tables: what each contender measured, and how ours stands against its goals.

use super::curve::{self, Curve};
use super::{CONTENDERS, Contest};
use crate::bench::goal::{Verdict, at_least};
use crate::bench::table;

const RECALLS: [f64; 2] = [0.95, 0.99];
const MEGABYTE: f64 = 1e6;
const BEST: &str = "the best peer";

pub fn markdown(contests: &[Contest]) -> String {
    let columns: Vec<_> = contests.iter().map(goals).collect();
    let figure = |it: &Verdict| match &it.outcome {
        Some((figure, false)) => format!("{figure} MISSED"),
        _ => it.figure().into(),
    };
    let mut goals = vec![line("Goal", contests.iter().map(|contest| contest.title.into()))];
    for (at, verdict) in columns[0].iter().enumerate() {
        goals.push(line(&verdict.aim, columns.iter().map(|column| figure(&column[at]))));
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
        rates.push(line(&curve::name(who, m), contests.iter().flat_map(cells)));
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

fn line(first: &str, rest: impl Iterator<Item = String>) -> Vec<String> {
    [first.into()].into_iter().chain(rest).collect()
}

fn figures(curve: &Curve) -> [String; 3] {
    let rate =
        |recall| curve.rate(recall).map_or("not reached".into(), |rate| format!("{rate:.0}"));
    let build = curve.number("build").map_or("-".into(), |seconds| format!("{seconds:.1} s"));
    [build, rate(RECALLS[0]), rate(RECALLS[1])]
}

pub fn goals(contest: &Contest) -> Vec<Verdict> {
    let (ours, mut rows) = (&contest.curves[0], Vec::new());
    let mut add = |aim, outcome| rows.push(Verdict { aim, outcome });
    let times = |least: f64| move |ratio: f64| at_least(least, ratio);
    let named =
        |who| contest.curves[1..].iter().filter(move |curve| who == BEST || curve.who == who);

    let build = ours.number("build");
    for (who, least) in [("hnswlib", 5.0), ("SymphonyQG", 1.5), (BEST, 1.0)] {
        let theirs = named(who).filter_map(|curve| curve.number("build")).reduce(f64::min);
        add(
            format!("Build, {least}× {who}"),
            theirs.zip(build).map(|(a, b)| a / b).map(times(least)),
        );
    }
    for (who, least) in [("hnswlib", 2.0), ("SymphonyQG", 1.1), (BEST, 1.0)] {
        for recall in RECALLS {
            let theirs = named(who).filter_map(|curve| curve.rate(recall)).reduce(f64::max);
            let ratio = theirs.map(|theirs| ours.rate(recall).unwrap_or(0.0) / theirs);
            add(format!("Search at {recall}, {least}× {who}"), ratio.map(times(least)));
        }
    }
    let fair = |it: f64| it >= 0.94 && (it <= 0.99 || ours.points[0].0 > 0.99);
    add(
        "`recall(0.95)` gives 0.94 to 0.99".into(),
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
