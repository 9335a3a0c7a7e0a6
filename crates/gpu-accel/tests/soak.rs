//! Sixteen threads share arrays, both indexes and the global accelerator, on whichever devices are selected.
//!
//! There is one test, because the memory that it watches is the whole process's.

#![cfg(feature = "candle")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Mutex, RwLock};
use std::thread;
use std::time::Duration;

use gpu_accel::ndarray::{Array2, Axis};
use gpu_accel::prelude::*;
use rayon::prelude::*;

const THREADS: usize = 16;
const DIM: usize = 64;
/// Far longer than the soak takes on a busy machine.
const DEADLOCK: Duration = Duration::from_secs(600);

type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Counts the bytes that the process holds.
struct Counting;

static HELD: AtomicUsize = AtomicUsize::new(0);

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        HELD.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promises are passed on.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

struct Shared {
    /// Distinct rows of small whole numbers, whose sums are exact.
    points: Array2<f32>,
    sums: Vec<f32>,
    array: GpuArray,
    flat: RwLock<FlatIndex>,
    graph: GraphIndex,
}

impl Shared {
    fn new(rows: usize) -> Self {
        let element = |(row, at): (usize, usize)| (row >> (at % 16) & 1) * (1 + at / 16) + 1;
        let points = Array2::from_shape_fn((rows, DIM), |at| element(at) as f32);
        let mut builder = GpuIndexBuilder::new(Default::default()).unwrap();
        builder.add_rows(&points).unwrap();
        Self {
            graph: builder.build().unwrap(),
            sums: points.sum_axis(Axis(0)).to_vec(),
            array: ArrOgpuModule::default().array_from_ndarray(&points).unwrap(),
            flat: FlatIndex::from_rows(&points, Metric::L2).unwrap().into(),
            points,
        }
    }

    /// One of the jobs, about one of the rows.
    fn work(&self, job: usize) -> Outcome {
        let row = job * 37 % self.points.nrows();
        let point = self.points.row(row).to_owned();
        let params = SearchParams::default();
        let itself = Hit { id: row as u64, distance: 0.0 };
        match job % 7 {
            0 => assert_eq!((&self.array * 2.0 - &self.array).sum_axis(&[0])?.to_vec()?, self.sums),
            1 => assert_eq!(knn(&self.array, &point, 1, Metric::L2)?[0], [itself]),
            2 => {
                assert_eq!(self.flat.read().unwrap().search(&point.to_vec(), 1, &params)?, [itself])
            }
            3 => {
                let batch = point.broadcast((9, DIM)).unwrap();
                assert_eq!(self.flat.read().unwrap().search_batch(batch, 1, &params)?[8], [itself]);
            }
            4 => self.flat.write().unwrap().upsert([itself.id], &point)?,
            5 => {
                let batch = point.broadcast((40, DIM)).unwrap();
                let wide = SearchParams::ef(30);
                assert_eq!(self.graph.search(&point.to_vec(), 1, &wide)?, [itself]);
                assert_eq!(self.graph.search_batch(batch, 1, &wide)?[39], [itself]);
            }
            _ => {
                let scores =
                    GPUAccelerator::global().multi_gpu_similarity_search(&point, &self.points)?;
                assert!(
                    scores.iter().enumerate().all(|(at, &score)| (score == 1.0) == (at == row))
                );
            }
        }
        Ok(())
    }

    /// The bytes held on the host and on the devices, with the index as it was at the start.
    fn memory(&self) -> [usize; 2] {
        *self.flat.write().unwrap() = FlatIndex::from_rows(&self.points, Metric::L2).unwrap();
        let in_use = |device: &Device| {
            let context = Context::new(device).unwrap();
            context.trim_pool();
            context.memory_info().unwrap().in_use
        };
        let on_devices = Device::all().unwrap().iter().map(in_use).sum();
        [HELD.load(Relaxed), on_devices]
    }
}

fn soak() {
    // On the CPU, the jobs are large enough to be shared among our own threads.
    let is_emulated = Device::get(0).unwrap().name().unwrap().starts_with("Emulated GPU");
    let (rows, jobs) = if is_emulated { (256, 7) } else { (1 << 15, 14) };
    let shared = &Shared::new(rows);
    let lock = Mutex::new(());
    let users = rayon::ThreadPoolBuilder::new().num_threads(THREADS).build().unwrap();
    // Each thread keeps some scratch memory from its first expression on.
    users.broadcast(|_| shared.work(0).unwrap());
    let round = |round: usize| {
        thread::scope(|scope| {
            for first in (0..THREADS).map(|thread| round * THREADS + thread) {
                scope.spawn(move || {
                    for job in first..first + jobs {
                        shared.work(job).unwrap();
                    }
                });
            }
        });
        // A call that ran the pool's other tasks while it waited would come to this lock twice.
        users.install(|| {
            (0..THREADS).into_par_iter().with_max_len(1).for_each(|job| {
                let _held = lock.lock().unwrap();
                shared.work(job).unwrap();
            });
        });
        shared.memory()
    };

    // The first round fills the caches. After it, a leak of 64 bytes in each job would show.
    let rounds: Vec<_> = (0..5).map(round).collect();
    let [host, devices] = rounds[0];
    let [last_host, last_devices] = rounds[4];
    assert!(last_host < host + 64 * 4 * THREADS * jobs && last_devices == devices, "{rounds:?}");
}

#[test]
fn sixteen_threads_get_right_results_in_flat_memory() {
    let (running, ended) = channel::<()>();
    let soak = thread::spawn(move || (soak(), drop(running)));
    assert_eq!(ended.recv_timeout(DEADLOCK), Err(RecvTimeoutError::Disconnected), "a deadlock");
    soak.join().unwrap();
}
