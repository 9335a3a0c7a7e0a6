//! Our side of `cargo xtask bench ivf`, on one data set. The arguments are its folder and its metric.
//!
//! It prints the records of `python/ivf_peers.py`, and more for the promises that no peer makes.

use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use gpu_benches::index::{NEIGHBOURS, Result, Set, fastest, load, search_all, status_bytes};
use gpu_index::array::ndarray::{Array2, s};
use gpu_index::ops::{KMeansOptions, kmeans};
use gpu_index::{IvfBuilder, IvfConfig, IvfIndex, SearchParams};
use serde_json::json;

// As in python/ivf_peers.py.
const PROBES_STEP: f64 = 1.5;
const ENOUGH_RECALL: f64 = 0.99;
const USUAL_RECALL: f64 = 0.95;
const SINGLE_QUERIES: usize = 200;
const CLUSTERS: usize = 1024;
const CLUSTERED_ROWS: usize = 50_000;

fn main() -> Result<()> {
    if let [_, path] = &Vec::from_iter(std::env::args())[..] {
        return measure_memory(path);
    }
    let set = Set::from_arguments()?;
    let path = &set.folder.join("ours.ivf");
    match set.folder.join("base").is_dir() {
        true => beyond_memory(&set, path)?,
        false => within_memory(&set, path)?,
    }
    Ok(std::fs::remove_file(path)?)
}

/// What an index that has read all its lists holds.
fn measure_memory(path: &str) -> Result<()> {
    let before = status_bytes("RssAnon");
    let index = IvfIndex::load(path)?;
    index.verify()?;
    println!(
        "{}",
        json!({"memory": status_bytes("RssAnon").zip(before).map(|(after, before)| after - before)})
    );
    Ok(())
}

fn mapped(path: &Path) -> Result<IvfIndex> {
    // SAFETY: the file is this program's own, which only ever replaces it.
    Ok(unsafe { IvfIndex::load_mapped(path) }?)
}

fn builder(set: &Set) -> Result<IvfBuilder> {
    Ok(IvfBuilder::new(IvfConfig::default().metric(set.metric).scratch_folder(&set.folder))?)
}

fn within_memory(set: &Set, path: &Path) -> Result<()> {
    let base = set.base()?;
    let build = |sample: Option<&Array2<f32>>| -> Result<_> {
        let (start, mut builder) = (Instant::now(), builder(set)?);
        builder.add_rows(&base)?;
        sample.map_or(Ok(()), |sample| builder.sample_queries(sample))?;
        let (index, seconds) = (builder.build()?, start.elapsed().as_secs_f64());
        index.save(path)?;
        Ok((index, seconds))
    };
    let (built, seconds) = build(None)?;
    println!(
        "{}",
        json!({"build": seconds, "rows": built.len(), "dim": built.dim(), "file": path.metadata()?.len()})
    );

    // A process of its own has no freed memory to take.
    print!(
        "{}",
        String::from_utf8(Command::new(std::env::current_exe()?).arg(path).output()?.stdout)?
    );
    sweep(set, &mapped(path)?, "")?;
    let index = IvfIndex::load(path)?;
    sweep(set, &index, "read_")?;
    for asked in [0.95, 0.99] {
        let params = SearchParams::recall(asked as f32);
        println!("{}", json!({"asked": asked, "delivered": set.batch(&index, &params)?}));
    }
    if let Ok(sample) = load(&set.folder.join("sample.npy")) {
        let (_, seconds) = build(Some(&sample))?;
        println!("{}", json!({"tuned_build": seconds}));
        sweep(set, &mapped(path)?, "tuned_")?;
    }

    let (rows, start) = (base.slice(s![..CLUSTERED_ROWS, ..]), Instant::now());
    let fit = kmeans(rows, CLUSTERS, &KMeansOptions::default())?;
    println!("{}", json!({"kmeans": start.elapsed().as_secs_f64(), "inertia": fit.inertia}));
    Ok(())
}

/// Probes more lists until it finds enough. Where that is slower than exact search, it ends with that.
fn sweep(set: &Set, index: &IvfIndex, prefix: &str) -> Result<()> {
    let (mut probes, mut recall) = (1, 0.0);
    let (start, exact) = (Instant::now(), SearchParams::recall(1.0));
    index.search_batch(set.queries.slice(s![..SINGLE_QUERIES, ..]), NEIGHBOURS, &exact)?;
    let (exact_rate, mut rate) =
        (SINGLE_QUERIES as f64 / start.elapsed().as_secs_f64(), f64::INFINITY);
    while recall < ENOUGH_RECALL {
        let is_exact = rate < exact_rate;
        let params = if is_exact { exact.clone() } else { SearchParams::probes(probes) };
        let (found, seconds) =
            fastest(|| Ok(index.search_batch(&set.queries, NEIGHBOURS, &params)?))?;
        (recall, rate) = (set.recall(found.iter()), set.queries.nrows() as f64 / seconds);
        let (_, singly) =
            fastest(|| search_all(index, set.queries.slice(s![..SINGLE_QUERIES, ..]), 1, &params))?;
        let figures =
            [("recall", recall), ("rate", rate), ("single", SINGLE_QUERIES as f64 / singly)];
        let mut record = json!({"width": probes, "setting": is_exact});
        figures
            .into_iter()
            .for_each(|(name, figure)| record[format!("{prefix}{name}")] = figure.into());
        println!("{record}");
        if is_exact || probes >= index.lists() {
            break;
        }
        probes = (probes as f64 * PROBES_STEP).ceil() as usize;
    }
    Ok(())
}

/// The rows are a folder of ten files. xtask has capped this process's memory.
fn beyond_memory(set: &Set, path: &Path) -> Result<()> {
    for (name, rows) in [("tenth", "base/0.npy"), ("build", "base")] {
        let (start, mut builder) = (Instant::now(), builder(set)?);
        builder.add_path(set.folder.join(rows))?;
        let index = builder.build()?;
        let seconds = start.elapsed().as_secs_f64();
        index.save(path)?;
        println!(
            "{}",
            json!({name: seconds, format!("{name}_saved"): start.elapsed().as_secs_f64()})
        );
    }
    println!("{}", json!({"peak": status_bytes("VmHWM"), "file": path.metadata()?.len()}));

    evict(path)?;
    let start = Instant::now();
    let index = IvfIndex::load(path)?;
    index.search_batch(set.queries.row(0), NEIGHBOURS, &SearchParams::default())?;
    println!(
        "{}",
        json!({"first_answer": start.elapsed().as_secs_f64(), "rows": index.len(), "dim": index.dim()})
    );

    let (mut probes, mut recall) = (1, 0.0);
    while recall < USUAL_RECALL {
        evict(path)?;
        let start = Instant::now();
        let hits = search_all(&index, set.queries.view(), 1, &SearchParams::probes(probes))?;
        let rate = set.queries.nrows() as f64 / start.elapsed().as_secs_f64();
        recall = set.recall(hits.chunks(NEIGHBOURS));
        println!("{}", json!({"width": probes, "recall": recall, "rate": rate}));
        probes = (probes as f64 * PROBES_STEP).ceil() as usize;
    }
    Ok(())
}

/// Drops a file from the page cache, by GNU's `dd`.
fn evict(path: &Path) -> Result<()> {
    let status = Command::new("dd")
        .args(["iflag=nocache", "count=0", "status=none"])
        .stdin(File::open(path)?)
        .status()?;
    if status.success() {
        Ok(())
    } else {
        Err("dd could not drop the index from the page cache".into())
    }
}
