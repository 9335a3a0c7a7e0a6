//! The rows behind the goals on a GPU. The bundle runs them on the CPU too, and `gpu_peers.py` has the same.
//!
//! On the emulated driver, or with `GPU_BENCH_SIZES` set, they shrink, and only show that they run.

use std::process::Command;
use std::time::Instant;

use gpu_array::{ArrOgpuErr, ArrOgpuModule, DType, DynArray};
use gpu_benches::{Suite, array, is_emulated, note, uniform};
use gpu_index::{GpuIndexBuilder, GpuIndexBuilderConfig, IvfBuilder};
use gpu_ops::{FlatIndex, KMeansOptions, Metric, SearchParams, kmeans};
use gpu_solver::driver::Context;

const F32: usize = size_of::<f32>();
/// What PCIe 5 with 16 lanes carries each way, in bytes a second.
const LINK: f64 = 63e9;

/// A real GPU's arrays are several times its cache.
#[derive(Clone, Copy)]
struct Sizes {
    side: u32,
    matrices: usize,
    rows: u32,
}

fn main() {
    let mut suite = Suite::ours();
    let sizes = match is_emulated() || std::env::var_os("GPU_BENCH_SIZES").is_some() {
        true => Sizes { side: 64, matrices: 20, rows: 1200 },
        false => Sizes { side: 8192, matrices: 10_000, rows: 1_000_000 },
    };
    starting(&mut suite);
    streams(&mut suite, sizes);
    transfers(&mut suite, sizes);
    products(&mut suite, sizes);
    factorisations(&mut suite, sizes);
    ordering(&mut suite, sizes);
    search(&mut suite, sizes);
}

fn dynamic(seed: u32, shape: &[usize]) -> DynArray {
    DynArray::from_slice(&ArrOgpuModule::default(), &uniform(seed, shape.iter().product()), shape)
        .unwrap()
}

fn computed(array: DynArray) -> Result<DynArray, ArrOgpuErr> {
    array.evaluate().map(|()| array)
}

/// Whole processes. Under `auto` a short one should be no slower than on the CPU.
fn starting(suite: &mut Suite) {
    let Some(program) = std::env::var_os("GPU_ACCEL_COMMAND") else { return };
    let folder = tempfile::tempdir().unwrap();
    array(1, &[1000, 16]).save(folder.path().join("rows.npy")).unwrap();
    let search = |device: &str, cache: &std::path::Path| {
        let mut command = Command::new(&program);
        command.args(["search", "rows.npy", "rows.npy", "--out", "hits.npy"]).current_dir(&folder);
        let output =
            command.env("GPU_ACCEL_DEVICE", device).env("GPU_ACCEL_CACHE_DIR", cache).output()?;
        if output.status.success() {
            Ok(())
        } else {
            Err(std::io::Error::other(format!("{output:?}")))
        }
    };
    let is_gpu = Context::current().unwrap().device().is_gpu();
    let [chosen, forced] = if is_gpu { ["auto", "cuda"] } else { ["cpu"; 2] };
    suite.row("a short command", |row| {
        row.ours(|| search(chosen, folder.path()));
    });
    suite.row("cold start, with no kernel cached", |row| {
        row.ours(|| search(forced, tempfile::tempdir()?.path())).within(3.0);
    });
    suite.row("cold start, with the kernels cached", |row| {
        row.ours(|| search(forced, folder.path())).within(1.5);
    });
}

fn streams(suite: &mut Suite, Sizes { side, .. }: Sizes) {
    let len = side * side;
    let (power, bytes) = (len.ilog2(), len as usize * F32);
    suite.row(format!("add 2^{power}"), |row| {
        row.add(&[len], &[len]).moves(2 * bytes, bytes).goal_of_bandwidth(0.9);
    });
    suite.row(format!("sin 2^{power}"), |row| {
        let a = array(1, &[len]);
        row.ours(|| a.sin()).moves(bytes, bytes).goal_of_bandwidth(0.9);
    });
    suite.row(format!("sum 2^{power}"), |row| {
        let a = array(1, &[len]);
        row.ours(|| a.sum()).moves(bytes, 0).goal_of_bandwidth(0.9);
    });
    for axis in [0, 1] {
        suite.row(format!("sum {side} x {side} axis {axis}"), |row| {
            let a = array(1, &[side; 2]);
            row.ours(|| a.sum_axis(&[axis])).moves(bytes, 0).goal_of_bandwidth(0.9);
        });
    }
    suite.row(format!("fused chain 2^{power}"), |row| {
        row.fused_chain(len).goal(3.0, "CuPy");
    });
    suite.row("add 16", |row| {
        row.add(&[16], &[16]).goal(2.0, "CuPy");
    });
}

/// Between the GPU and ordinary host memory that has been touched.
fn transfers(suite: &mut Suite, Sizes { side, .. }: Sizes) {
    let context = Context::current().unwrap();
    let (len, power) = ((side * side) as usize, (side * side).ilog2());
    let buffers = || {
        (
            gpu_solver::driver::DeviceBuffer::from_slice(&context, &uniform(1, len)).unwrap(),
            uniform(1, len),
        )
    };
    let against_the_link = |row: &mut gpu_benches::Row| {
        row.ceiling("PCIe 5", "B", (len * F32) as f64, LINK).goal(0.8, "PCIe 5");
    };
    if !context.device().is_gpu() {
        return;
    }
    suite.row(format!("upload 2^{power}"), |row| {
        against_the_link(row.ours_in_place(
            buffers(),
            |(gpu, host)| gpu.copy_from_host(host),
            |(gpu, _)| gpu.to_vec().unwrap(),
        ));
    });
    suite.row(format!("download 2^{power}"), |row| {
        against_the_link(row.ours_in_place(
            buffers(),
            |(gpu, host)| gpu.copy_to_host(host),
            |(_, host)| host.clone(),
        ));
    });
}

fn products(suite: &mut Suite, Sizes { side, .. }: Sizes) {
    suite.row(format!("matmul {side} x {side}"), |row| {
        let seconds = row.matmul(side).goal(0.97, "CuPy").seconds();
        note(format!(
            "measured f32 product {:.1} GFLOP/s",
            2e-9 * f64::from(side).powi(3) / seconds
        ));
    });
    for dtype in [DType::F16, DType::BF16] {
        suite.row(format!("matmul {dtype} {side} x {side}"), |row| {
            let [a, b] = [1, 2].map(|seed| {
                computed(dynamic(seed, &[side as usize; 2]).cast(dtype).unwrap()).unwrap()
            });
            row.ours(|| computed(a.matmul(&b)?)).goal(0.97, "PyTorch");
        });
    }
}

fn factorisations(suite: &mut Suite, Sizes { side, matrices, rows }: Sizes) {
    suite.row(format!("geqrf {side} x {}", side / 2), |row| {
        row.geqrf(side as i32, side as i32 / 2).goal(0.97, "CuPy");
    });
    let batch = || dynamic(1, &[matrices, 16, 16]);
    suite.row(format!("qr of {matrices} of 16 x 16"), |row| {
        let a = batch();
        row.ours(|| a.qr().map(|(_, r)| r)).goal(1.0, "PyTorch");
    });
    suite.row(format!("svd of {matrices} of 16 x 16"), |row| {
        let a = batch();
        row.ours(|| a.svd().map(|(_, values, _)| values)).goal(1.0, "PyTorch");
    });
    suite.row(format!("eigh of {matrices} of 16 x 16"), |row| {
        let a = computed(batch() + batch().matrix_transpose().unwrap()).unwrap();
        row.ours(|| a.eigh().map(|(values, _)| values)).goal(1.0, "PyTorch");
    });
    suite.row(format!("lstsq of {matrices} of 32 x 8"), |row| {
        let (a, b) = (dynamic(1, &[matrices, 32, 8]), dynamic(2, &[matrices, 32, 1]));
        row.ours(|| a.lstsq(&b, Default::default()).map(|fit| fit.0)).goal(1.0, "PyTorch");
    });
    suite.row(format!("lstsq {rows} x 32"), |row| {
        let (a, b) = (dynamic(1, &[rows as usize, 32]), dynamic(2, &[rows as usize, 1]));
        row.ours(|| a.lstsq(&b, Default::default()).map(|fit| fit.0)).goal(3.0, "CuPy");
    });
}

fn ordering(suite: &mut Suite, Sizes { side, .. }: Sizes) {
    let (len, power) = ((side * side) as usize, (side * side).ilog2());
    suite.row(format!("sort 2^{power}"), |row| {
        let a = dynamic(1, &[len]);
        row.ours(|| computed(a.sort(0)?)).goal(0.7, "CuPy").goal_over_best(0.7);
    });
    suite.row(format!("argsort 2^{power}"), |row| {
        let a = dynamic(1, &[len]);
        row.ours(|| computed(a.argsort(0)?)).goal(0.7, "CuPy").goal_over_best(0.7);
    });
    suite.row(format!("top 10 of {side} x {side}"), |row| {
        let a = dynamic(1, &[side as usize; 2]);
        row.ours(|| computed(a.top_k(10, 1)?.0)).goal(1.0, "PyTorch");
    });
}

fn search(suite: &mut Suite, Sizes { rows, .. }: Sizes) {
    let (half, queries) = (rows / 2, rows.div_ceil(1000).max(10));
    suite.row(format!("search {half} x 128, {queries} queries"), |row| {
        row.search(&array(1, &[half, 128]), &array(2, &[queries, 128])).goal(3.0, "PyTorch");
    });
    suite.row(format!("flat index {half} x 128, {queries} queries"), |row| {
        let index = FlatIndex::from_rows(&array(1, &[half, 128]), Metric::L2).unwrap();
        let queries = array(2, &[queries, 128]).to_ndarray().unwrap();
        row.ours(|| index.search_batch(&queries, 10, &SearchParams::default()))
            .goal(3.0, "PyTorch");
    });
    suite.row(format!("kmeans {half} x 128"), |row| {
        let (base, options) = (array(1, &[half, 128]), KMeansOptions::default().iterations(5));
        let clusters = (half as usize / 500).max(2);
        row.ours(|| kmeans(&base, clusters, &options).map(|fit| fit.inertia as f32));
    });
    suite.row(format!("ivf search {rows} x 128, {queries} queries"), |row| {
        let mut builder = IvfBuilder::new(Default::default()).unwrap();
        builder.add_rows(&array(1, &[rows, 128])).unwrap();
        let (index, queries) =
            (builder.build().unwrap(), array(2, &[queries, 128]).to_ndarray().unwrap());
        note(format!("{:?}", index.stats()));
        row.ours(|| index.search_batch(&queries, 10, &SearchParams::probes(index.lists() / 20)));
    });
    suite.row(format!("index build {rows} x 128"), |row| {
        // A build is too long to repeat, so a small one pays for compiling the kernels.
        let build = |rows: u32| {
            let mut builder = GpuIndexBuilder::new(GpuIndexBuilderConfig::default()).unwrap();
            builder.add_rows(&array(1, &[rows, 128])).unwrap();
            let start = Instant::now();
            (builder.build().unwrap().stats().clone(), start.elapsed())
        };
        build(rows.min(20_000));
        let (stats, time) = build(rows);
        note(format!("{stats:?}"));
        row.ours_took(time.as_secs_f64()).within(2.0);
    });
}
