//! What each workload asks of a GPU, at two sizes, against a budget that is reasoned from its algorithm.
//!
//! The emulator says nothing of speed, but it counts exactly what makes a GPU slow: launches and calls that
//! grow with the data, waits, compilations, and bytes that cross the bus. `cargo xtask gpu-costs` prints this.

use std::env;

use gpu_accel::ndarray::Array2;
use gpu_accel::prelude::*;
use gpu_array::DType::{BF16, F16, F32};
use gpu_emulator::Counters;

use crate::isolation::{emulator, is_child, run_child};

/// The most that a workload may take. Nothing is compiled beforehand but what made its inputs.
#[derive(Clone, Copy, Default)]
struct Budget {
    launches: usize,
    calls: usize,
    waits: usize,
    compilations: usize,
    uploaded: usize,
    downloaded: usize,
    copied: usize,
    allocated: usize,
}

const HEADINGS: [&str; 8] =
    ["launches", "calls", "waits", "compiles", "uploaded", "downloaded", "copied", "allocated"];
/// Flags, sizes and other scraps, in bytes.
const SCRAPS: usize = 4096;
/// The pool rounds each allocation up, to at most this.
const ROUNDING: usize = 2 << 20;

impl Budget {
    fn limits(self) -> [usize; 8] {
        let Self { launches, calls, waits, compilations, uploaded, downloaded, copied, allocated } =
            self;
        [launches, calls, waits, compilations, uploaded, downloaded, copied, allocated]
    }
}

fn readings(counters: Counters) -> [u64; 8] {
    let Counters { launches, library_calls, synchronizations, compilations, .. } = counters;
    let Counters { uploaded_bytes, downloaded_bytes, copied_bytes, allocated_bytes, .. } = counters;
    [
        launches,
        library_calls,
        synchronizations,
        compilations,
        uploaded_bytes,
        downloaded_bytes,
        copied_bytes,
        allocated_bytes,
    ]
}

/// Makes the inputs for a size, and gives the work that is counted, with its budget.
type Workload = fn(usize) -> Counted;
type Counted = (Box<dyn FnOnce()>, Budget);

const WORKLOADS: [(&str, [usize; 2], Workload); 20] = [
    ("auto", [1000, 20_000], auto),
    ("matmul f16", [16, 200], |side| matmul(side, F16)),
    ("matmul bf16", [16, 200], |side| matmul(side, BF16)),
    ("batched qr", [100, 10_000], |count| batched(count, 18, |a| drop(a.qr().unwrap()))),
    ("batched svd", [100, 10_000], |count| batched(count, 10, |a| drop(a.svd().unwrap()))),
    ("batched eigh", [100, 10_000], |count| batched(count, 10, |a| drop(a.eigh().unwrap()))),
    ("batched lstsq", [100, 10_000], batched_lstsq),
    ("lstsq", [1000, 40_000], lstsq),
    ("sort", [5000, 100_000], |len| ordering(len, 2 + 4 * 3, 8, |a| a.sort(0).unwrap())),
    ("argsort", [5000, 100_000], |len| ordering(len, 2 + 4 * 3, 24, |a| a.argsort(0).unwrap())),
    ("top_k", [5000, 400_000], |len| ordering(len, 6, 9, |a| a.top_k(10, 0).unwrap().0)),
    ("knn", [2000, 30_000], search),
    ("knn in an index", [2000, 30_000], search_in_an_index),
    ("index build", [1100, 3000], index_build),
    ("kmeans", [5000, 20_000], clustering),
    ("ivf search", [2000, 30_000], search_in_lists),
    ("upload", [1 << 16, 10 << 20], upload),
    ("download", [1 << 16, 10 << 20], download),
    ("fused chain", [1000, 400_000], |len| fused(len, 1, |chain| chain)),
    ("fused reduction", [1000, 400_000], |len| fused(len, 2, |chain| chain.sum(..).unwrap())),
];

fn host(rows: usize, columns: usize) -> Array2<f32> {
    let mut rng = fastrand::Rng::with_seed(rows as u64);
    Array2::from_shape_simple_fn((rows, columns), || rng.f32() - 0.5)
}

fn resident(shape: &[usize]) -> DynArray {
    let values = host(shape.iter().product(), 1);
    DynArray::from_slice(&ArrOgpuModule::default(), values.as_slice().unwrap(), shape).unwrap()
}

/// It would repay the transfer, and not the start, so no GPU is even opened.
fn auto(rows: usize) -> Counted {
    (
        Box::new(move || drop(knn(&host(rows, 32), &host(1000, 32), 5, Metric::L2).unwrap())),
        Budget::default(),
    )
}

/// One call, with nothing widened.
fn matmul(side: usize, dtype: DType) -> Counted {
    let a = resident(&[side, side]).cast(dtype).unwrap();
    a.evaluate().unwrap();
    let budget = Budget { calls: 1, allocated: 2 * side * side + ROUNDING, ..Budget::default() };
    (Box::new(move || a.matmul(&a.transpose().unwrap()).unwrap().evaluate().unwrap()), budget)
}

/// One kernel factors them all. The other launches transpose, scale and check, and a status for each matrix
/// comes back.
fn batched(count: usize, launches: usize, factor: fn(&DynArray)) -> Counted {
    let a = resident(&[count, 3, 3]);
    let (downloaded, allocated) = (4 * count + SCRAPS, 8 * 4 * a.len() + ROUNDING);
    let budget =
        Budget { launches, waits: 2, compilations: 10, downloaded, allocated, ..Budget::default() };
    (Box::new(move || factor(&a)), budget)
}

/// One factorisation and two substitutions, among the elementwise steps that judge the ranks. Each
/// substitution is sent two tables of addresses.
fn batched_lstsq(count: usize) -> Counted {
    let (a, b) = (resident(&[count, 6, 2]), resident(&[count, 6, 1]));
    let budget = Budget {
        launches: 80,
        calls: 3,
        waits: 16,
        compilations: 60,
        uploaded: 4 * 8 * count + SCRAPS,
        downloaded: SCRAPS,
        copied: 0,
        allocated: 16 * 4 * (a.len() + b.len()) + ROUNDING,
    };
    (Box::new(move || drop(a.lstsq(&b, Default::default()).unwrap())), budget)
}

/// Two passes over the rows where they lie, and a tree of at most four levels. Only the triangle comes back.
fn lstsq(rows: usize) -> Counted {
    let (a, b) = (resident(&[rows, 4]), resident(&[rows]));
    let budget = Budget {
        launches: 3 + 4 + 5,
        waits: 3,
        compilations: 6,
        uploaded: SCRAPS,
        downloaded: SCRAPS,
        allocated: 4 * a.len() / 4 + ROUNDING,
        ..Budget::default()
    };
    (Box::new(move || drop(a.lstsq(&b, Default::default()).unwrap())), budget)
}

/// Three launches for each byte of a key, or a filter of a level or two, between making the keys and reading
/// them. The host takes no part.
fn ordering(
    len: usize,
    launches: usize,
    bytes_each: usize,
    order: fn(&DynArray) -> DynArray,
) -> Counted {
    let a = resident(&[len]);
    let budget = Budget {
        launches,
        compilations: 6,
        allocated: bytes_each * len + ROUNDING,
        ..Budget::default()
    };
    (Box::new(move || order(&a).evaluate().unwrap()), budget)
}

const QUERIES: usize = 16;
const DIM: usize = 16;
/// Each query has up to eight lists of ten hits.
const HIT_BYTES: usize = QUERIES * 8 * 10 * 8;

/// Rows and queries are prepared, multiplied once and screened once. A sample of 64 rows gives the centre.
fn search(rows: usize) -> Counted {
    let base = ArrOgpuModule::default().array_from_ndarray(&host(rows, DIM)).unwrap();
    let budget = Budget {
        launches: 3,
        calls: 1,
        waits: 4,
        compilations: 1,
        uploaded: 4 * QUERIES * DIM + SCRAPS,
        downloaded: HIT_BYTES + 4 * 64 * DIM + SCRAPS,
        copied: 4 * 64 * DIM,
        allocated: rows * (2 * DIM + 4 + 4 * QUERIES) + ROUNDING,
    };
    (Box::new(move || drop(knn(&base, &host(QUERIES, DIM), 10, Metric::L2).unwrap())), budget)
}

/// After the first search the rows stay prepared, so only the queries are.
fn search_in_an_index(rows: usize) -> Counted {
    let index = FlatIndex::from_rows(&host(rows, DIM), Metric::L2).unwrap();
    let search = move || {
        drop(index.search_batch(&host(QUERIES, DIM), 10, &SearchParams::default()).unwrap())
    };
    search();
    let (uploaded, downloaded) = (4 * QUERIES * DIM + SCRAPS, HIT_BYTES + SCRAPS);
    (
        Box::new(search),
        Budget { launches: 2, calls: 1, waits: 3, uploaded, downloaded, ..Budget::default() },
    )
}

/// Each code is uploaded once, with 8 bytes beside it. A point then goes to a score of tasks by its slot
/// alone, and its leaders and its links come back. There is a batch for each size of leaf.
fn index_build(rows: usize) -> Counted {
    const BATCHES: usize = 48;
    let (dim, mut builder) = (256, GpuIndexBuilder::new(Default::default()).unwrap());
    builder.add_rows(&host(rows, 8).dot(&host(8, dim))).unwrap();
    let budget = Budget {
        launches: 5 * BATCHES,
        calls: BATCHES,
        waits: 5 * BATCHES,
        compilations: 7,
        uploaded: rows * (dim + 8 + 20 * 4) + SCRAPS,
        downloaded: rows * (20 * 4 + 32 * 4) + SCRAPS,
        copied: 0,
        allocated: rows * (2 * dim + 700) + (96 << 20),
    };
    (Box::new(move || drop(builder.build().unwrap())), budget)
}

/// The rows are uploaded once, and so are the 4,096 that the start is drawn from. Each of a few searches of those,
/// and the three of all, then sends centroids and gets back a hit for each row.
fn clustering(rows: usize) -> Counted {
    const SEARCHES: usize = 8;
    let (base, options) = (host(rows, DIM), KMeansOptions::default().iterations(2));
    let batches = SEARCHES * rows.div_ceil(1024);
    let budget = Budget {
        launches: 3 * batches,
        calls: batches,
        waits: 5 * SEARCHES,
        compilations: 2,
        uploaded: 4 * (rows + 4096) * DIM + SEARCHES * SCRAPS,
        downloaded: SEARCHES * (8 * rows + SCRAPS),
        copied: 0,
        allocated: SEARCHES * rows * (8 * DIM + 64) + ROUNDING,
    };
    (Box::new(move || drop(kmeans(&base, 8, &options).unwrap())), budget)
}

/// The codes stay after the first search. A query sends its tables and its visits, the scores are filled in, computed
/// and selected from, and a hundred or two of them come back.
fn search_in_lists(rows: usize) -> Counted {
    const PROBES: usize = 4;
    let mut builder = IvfBuilder::new(Default::default()).unwrap();
    builder.add_rows(&host(rows, DIM)).unwrap();
    let index = builder.build().unwrap();
    let search = move || {
        drop(index.search_batch(&host(QUERIES, DIM), 10, &SearchParams::probes(PROBES)).unwrap())
    };
    search();
    let budget = Budget {
        launches: 2 + 6,
        waits: 8,
        uploaded: QUERIES * (4 * 64 + 8 + 52 * PROBES) + SCRAPS,
        downloaded: QUERIES * 200 * 8,
        allocated: ROUNDING,
        ..Budget::default()
    };
    (Box::new(search), budget)
}

/// The host waits only for a buffer of 8 MiB to come free.
fn upload(len: usize) -> Counted {
    let (module, values) = (ArrOgpuModule::default(), vec![1f32; len]);
    let waits = (4 * len).div_ceil(8 << 20);
    let budget =
        Budget { waits, uploaded: 4 * len, allocated: 5 * len + ROUNDING, ..Budget::default() };
    (Box::new(move || drop(DynArray::from_slice(&module, &values, &[len]).unwrap())), budget)
}

fn download(len: usize) -> Counted {
    let a = DynArray::zeros(&ArrOgpuModule::default(), &[len], F32).unwrap();
    let budget =
        Budget { waits: 2 * (4 * len).div_ceil(8 << 20), downloaded: 4 * len, ..Budget::default() };
    (Box::new(move || drop(a.to_vec::<f32>().unwrap())), budget)
}

/// No step of the chain is stored.
fn fused(len: usize, launches: usize, finish: fn(DynArray) -> DynArray) -> Counted {
    let (a, b) = (resident(&[len]), resident(&[len]));
    let budget = Budget {
        launches,
        compilations: launches,
        allocated: 5 * len + ROUNDING,
        ..Budget::default()
    };
    (
        Box::new(move || finish(((&a * &b + &b) * 0.5 - &a).abs().unwrap()).evaluate().unwrap()),
        budget,
    )
}

/// A line of the table. A figure that is over its budget is followed by that.
fn measure(name: &str, size: usize, workload: Workload) -> String {
    let (work, budget) = workload(size);
    let before = readings(emulator().counters());
    work();
    let after = readings(emulator().counters());
    let cell = |column: usize| {
        let (used, limit) = (after[column] - before[column], budget.limits()[column] as u64);
        if used <= limit {
            format!("{used:>11}")
        } else {
            format!("{:>11}", format!(" {used}>{limit}"))
        }
    };
    format!("{name:16}{size:>9}{}", String::from_iter((0..HEADINGS.len()).map(cell)))
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn every_workload_keeps_to_its_budget() {
    const CASE: &str = "GPU_CONFORMANCE_CASE";
    if is_child() {
        let case: usize = env::var(CASE).unwrap().parse().unwrap();
        let (name, sizes, workload) = WORKLOADS[case / 2];
        return println!("\nrow {}", measure(name, sizes[case % 2], workload));
    }
    let mut table = format!(
        "{:16}{:>9}{}\n",
        "workload",
        "size",
        String::from_iter(HEADINGS.map(|it| format!("{it:>11}")))
    );
    for case in 0..2 * WORKLOADS.len() {
        let (cache, device) =
            (tempfile::tempdir().unwrap(), if case < 2 { "auto" } else { "cuda" });
        let number = case.to_string();
        let settings = [
            (CASE, &*number),
            ("GPU_ACCEL_CACHE_DIR", cache.path().to_str().unwrap()),
            ("GPU_ACCEL_DEVICE", device),
        ];
        let printed = run_child(&settings);
        table += printed.lines().find_map(|line| line.strip_prefix("row ")).unwrap();
        table += "\n";
    }
    println!("\n{table}");
    assert!(!table.contains('>'), "a figure is over the budget that follows it");
}
