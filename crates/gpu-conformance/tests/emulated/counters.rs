//! The work that reaches the device: all of it, in few launches, with no needless wait or compile.

use gpu_accel::ops::{GpuArrayOps, Metric, knn};
use gpu_array::ndarray::Array2;
use gpu_array::{ArrOgpuModule, GpuArray};
use gpu_conformance::context;
use gpu_emulator::Counters;
use gpu_solver::driver::{DeviceChoice, Kernel};

use crate::isolation::{emulator, is_child, isolated, run_child};
use crate::workloads;

/// The result of `work`, and by how much it raised a counter.
fn counting<T>(counter: fn(Counters) -> u64, work: impl FnOnce() -> T) -> (T, u64) {
    let before = counter(emulator().counters());
    (work(), counter(emulator().counters()) - before)
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn each_solver_routine_is_one_call_of_nvidias_libraries() {
    isolated(&[], || {
        assert_eq!(counting(|it| it.library_calls, || workloads::solver().unwrap()).1, 5);
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_kernel_compiles_once_and_a_second_process_finds_it_on_disk() {
    if is_child() {
        let (context, source) = (context(), r#"extern "C" __global__ void idle() {}"#);
        for _ in 0..3 {
            Kernel::compile(&context, source, "idle").unwrap();
        }
        return println!("compiled {}.", emulator().counters().compilations);
    }
    let cache = tempfile::tempdir().unwrap();
    let settings = [("GPU_ACCEL_CACHE_DIR", cache.path().to_str().unwrap())];
    // The other is the trial kernel, by which the device was chosen.
    assert!(run_child(&settings).contains("compiled 2."));
    assert!(run_child(&settings).contains("compiled 0."));

    for entry in cache.path().read_dir().unwrap() {
        std::fs::write(entry.unwrap().path(), "a damaged entry of some length").unwrap();
    }
    assert!(run_child(&settings).contains("compiled 2."));
}

fn ramp(shape: [u32; 2]) -> GpuArray {
    let values: Vec<_> = (0..shape[0] * shape[1]).map(|value| value as f32).collect();
    ArrOgpuModule::default().array_from_vector(&values, &shape).unwrap()
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn a_fused_expression_is_one_launch_and_allocates_only_its_result() {
    isolated(&[("GPU_ACCEL_POOL_MB", "0")], || {
        let (a, b) = (ramp([40, 30]), ramp([1, 30]));
        let expression = (&a * &b + 1.0).tanh();
        for counter in [|it: Counters| it.launches, |it: Counters| it.allocations] {
            assert_eq!(counting(counter, || expression.eval().unwrap()).1, 1);
            assert_eq!(counting(counter, || expression.sum_axis(&[1]).unwrap()).1, 1);
        }
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn the_host_neither_waits_nor_copies_until_it_reads() {
    isolated(&[], || {
        let a = ramp([2, 2]);
        let host_work = |it: Counters| it.synchronizations + it.uploads + it.downloads;
        let (total, before_reading) = counting(host_work, || {
            let centred = a.sub(&a.mean_axis(&[0])?)?;
            centred.transpose()?.matmul(&centred)?.sort(1)?.cumsum(0)?.sum()
        });
        assert_eq!(before_reading, 0);
        assert_eq!(counting(|it| it.downloads, || total.unwrap().item().unwrap()), (12.0, 1));
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn other_sizes_and_scalars_reuse_an_expressions_kernel() {
    let cache = tempfile::tempdir().unwrap();
    isolated(&[("GPU_ACCEL_CACHE_DIR", cache.path().to_str().unwrap())], || {
        let compilations = [(8, 2.0), (64, 3.0), (20, -1.0)].map(|(side, scale)| {
            let a = ramp([side; 2]);
            counting(|it| it.compilations, || (&a * scale + &a).eval().unwrap()).1
        });
        assert_eq!(compilations, [1, 0, 0]);
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn small_jobs_on_the_hosts_data_go_to_the_gpu_only_under_cuda() {
    if !is_child() {
        for choice in ["auto", "cuda"] {
            run_child(&[("GPU_ACCEL_DEVICE", choice)]);
        }
        return;
    }
    let (a, points) = ([1.0; 4], Array2::<f32>::eye(4));
    let jobs: [&dyn Fn() -> bool; 4] = [
        &|| GpuArrayOps::add_arrays(&a, &a, 0).is_ok(),
        &|| GpuArrayOps::matrix_multiply(&a, &a, 2, 2, 2, 0).is_ok(),
        &|| GpuArrayOps::reduce_max(&a, 0).is_ok(),
        &|| knn(&points, &points, 2, Metric::L2).is_ok(),
    ];
    let forced = DeviceChoice::current().unwrap().requires_gpu();
    for job in jobs {
        let (succeeded, work) = counting(|it| it.launches + it.library_calls, job);
        assert_eq!((succeeded, work > 0), (true, forced));
    }
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn jobs_that_each_save_little_go_to_the_gpu_once_they_add_up() {
    isolated(&[("GPU_ACCEL_DEVICE", "auto"), ("GPU_ACCEL_THREADS", "1")], || {
        // It would take one core a tenth of a second.
        let job = || {
            gpu_accel::ops::internal::gpus_for(gpu_accel::ops::internal::Work {
                values: 1000,
                flops: 5e9,
            })
            .unwrap()
            .len()
        };
        let gpus = Vec::from_iter((0..100).map(|_| job()));
        assert!(gpus.is_sorted() && gpus[30] == 0 && gpus[99] == 1, "{gpus:?}");
    });
}

#[test]
#[ignore = "needs `cargo xtask emulate`"]
fn the_functions_of_one_file_compile_once_even_with_no_cache() {
    isolated(&[("GPU_ACCEL_CACHE_DIR", "/dev/null/kernels")], || {
        let (context, source) =
            (context(), r#"extern "C" { __global__ void one() {} __global__ void two() {} }"#);
        let both = || ["one", "two"].map(|name| Kernel::compile(&context, source, name).unwrap());
        assert_eq!(counting(|it| it.compilations, both).1, 1);
    });
}
