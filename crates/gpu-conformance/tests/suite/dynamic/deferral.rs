//! Deferred work gives the values that running it at once would, and holds little memory.

use gpu_array::{Axes, DType, DynArray, s};
use gpu_conformance::{assert_error, context, is_reduced};

use super::{LEN, Result, filled, level, module};
use crate::array::process::alone;

#[test]
fn a_write_comes_after_the_work_that_reads_the_old_values() -> Result {
    let a = filled(LEN, 1.0);
    let (doubled, dropped) = (&a * 2, &a + 5);
    let chained = (&doubled + dropped).sqrt()?.square()?.round()?;
    assert!(doubled.is_deferred() && chained.is_deferred());
    a.slicing(s![..;-1])?.assign(100)?;
    doubled.add_assign(1)?;
    assert_eq!([&a, &doubled, &chained].map(level), [100.0, 3.0, 8.0]);
    Ok(())
}

#[test]
fn a_node_is_stored_the_second_time_that_it_is_computed() -> Result {
    let x = filled(LEN, 3.0).square()?;
    assert_eq!(x.sum(..)?.item::<f64>()?, 9.0 * LEN as f64);
    assert!(x.is_deferred());
    assert_eq!(x.max(..)?.item::<f64>()?, 9.0);
    assert!(!x.is_deferred());
    Ok(())
}

#[test]
fn a_fold_of_rows_fuses_with_the_work_on_those_rows() -> Result {
    for (rows, len) in [(3000, 3), (70, 100), (9, 700), (2, 5000)] {
        let values: Vec<f64> = (0..rows * len).map(|at| (at * at % 17 + at / len) as f64).collect();
        let x = DynArray::from_slice(&module(), &values, &[rows, len])?;
        let (least, total) = (x.min(Axes::keep(-1))?, x.sum(Axes::keep(-1))?);
        let scaled = ((&x - &least) * (&total + 1)).to_vec::<f64>()?;
        assert!(least.is_deferred() && total.is_deferred());

        let expected = values.chunks(len).flat_map(|row| {
            let (least, total) =
                (row.iter().copied().fold(f64::MAX, f64::min), row.iter().sum::<f64>());
            row.iter().map(move |value| (value - least) * (total + 1.0))
        });
        assert!(scaled.into_iter().eq(expected), "{rows} rows of {len}");
    }
    Ok(())
}

#[test]
fn a_sum_of_rows_has_the_same_bits_fused_and_stored() -> Result {
    let generator = |len: usize| (0..len).map(|at| ((at * at) as f32).sin()).collect::<Vec<_>>();
    for (rows, len) in [(700, 8), (500, 12), (70, 100), (9, 1500), (3, 5000), (2, 8192)] {
        let x = DynArray::from_slice(&module(), &generator(rows * len), &[rows, len])?;
        let y = DynArray::from_slice(&module(), &generator(rows * len), &[len, rows])?;
        let total = (&x * y.transpose()?).sum(Axes::keep(-1))?;
        let fused = (&x * 0.0 + &total).to_vec::<f32>()?;
        assert!(total.is_deferred());
        let stored = total.to_vec::<f32>()?;
        assert!(fused.iter().step_by(len).eq(&stored), "{rows} rows of {len}");
    }
    Ok(())
}

#[test]
fn a_short_sum_has_the_same_bits_before_and_after_its_operand_is_computed() -> Result {
    let values = [1e16, 1.0, -1e16, 1.0].repeat(LEN / 4);
    let big = DynArray::from_slice(&module(), &values, &[values.len()])?;
    let (vector, ones) = ((&big * 1).slicing(s![..4])?, filled(4, 1.0));
    let matrix = (&big * 1).slicing(s![..4])?.reshape(&[2, 2])?.transpose()?;
    let totals = || {
        Ok::<_, gpu_array::ArrOgpuErr>(
            [vector.dot(&ones)?, matrix.sum(..)?].map(|total| level(&total)),
        )
    };
    assert_eq!(totals()?, totals()?);
    Ok(())
}

/// A random tree of arithmetic on `leaves`, and its values as plain Rust works them out.
fn arithmetic(
    rng: &mut fastrand::Rng,
    leaves: &[(DynArray, Vec<f64>)],
    depth: u32,
) -> Result<(DynArray, Vec<f64>)> {
    if depth == 0 || rng.u8(..6) == 0 {
        return Ok(leaves[rng.usize(..leaves.len())].clone());
    }
    let (x, xs) = arithmetic(rng, leaves, depth - 1)?;
    let (y, ys) = arithmetic(rng, leaves, depth - 1)?;
    let (array, function): (_, fn(f64, f64) -> f64) = match rng.u8(..10) {
        0 | 1 => (x + y, |x, y| x + y),
        2 => (x - y, |x, y| x - y),
        3 | 4 => (x * y, |x, y| x * y),
        5 => (x / y, |x, y| x / y),
        6 => (1.5 - x, |x, _| 1.5 - x),
        7 => (x.square()?, |x, _| x * x),
        8 => (x.abs()?.sqrt()?, |x, _| x.abs().sqrt()),
        _ => (-x, |x, _| -x),
    };
    Ok((array, xs.into_iter().zip(ys).map(|(x, y)| function(x, y)).collect()))
}

#[test]
fn fused_arithmetic_rounds_as_each_step_would() -> Result {
    let mut rng = fastrand::Rng::with_seed(1);
    for (rows, len) in [(1500, 3), (140, 33), (40, 131), (3, 2051)] {
        let mut leaf = |shape: [usize; 2]| -> Result<_> {
            let values: Vec<f64> = (0..shape[0] * shape[1]).map(|_| rng.f64() - 0.5).collect();
            let array = DynArray::from_slice(&module(), &values, &shape)?;
            let array = array.slicing(s![.., ..len])?.broadcast(&[rows, len])?;
            Ok((array.clone(), array.to_vec()?))
        };
        let shapes = [[rows, len], [rows, len + 1], [1, len], [rows, 1], [1, 1]];
        let leaves = shapes.into_iter().map(&mut leaf).collect::<Result<Vec<_>>>()?;
        for case in 0..if is_reduced() { 2 } else { 100 } {
            let (array, expected) = arithmetic(&mut rng, &leaves, 4)?;
            let same = |(x, y): (f64, f64)| x.to_bits() == y.to_bits() || x.is_nan() && y.is_nan();
            assert!(array.to_vec()?.into_iter().zip(expected).all(same), "{rows} × {len}, {case}");
        }
    }
    Ok(())
}

#[test]
fn an_operator_keeps_its_mistake_for_the_next_use() -> Result {
    let mut a = filled(3, 1.0);
    let wrong = (&a + filled(4, 1.0)) * 2;
    for result in [
        wrong.sum(..),
        wrong.reshape(&[7]),
        wrong.matmul(&a),
        a.add(&wrong),
        wrong.clone().checked(),
    ] {
        assert_error(result, &["add", "[3]", "[4]"]);
    }
    assert_error(a.cast(DType::U8)?.add(300), &["300", "u8"]);
    assert_error(a.cast(DType::I32)?.div_assign(2), &["i32", "f64"]);
    assert_error(a.broadcast(&[2, 3])?.assign(0), &["read-only"]);

    a += filled(4, 1.0);
    assert_error(a.to_vec::<f64>(), &["[3]", "[4]"]);
    assert!(a.take_error().is_some());
    assert_eq!(level(&a), 1.0);
    Ok(())
}

/// Each writer sets every element to one value. So would each reader see it, however late it runs.
#[test]
fn threads_that_share_an_array_never_see_half_of_a_write() {
    let (shared, rounds) = (filled(LEN, 0.0), if is_reduced() { 10 } else { 400 });
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| (0..rounds).for_each(|_| shared.add_assign(1).unwrap()));
            scope.spawn(|| {
                for _ in 0..rounds {
                    let snapshot = &shared * 2;
                    let total = (&snapshot + 1).sum(..).unwrap().item::<f64>().unwrap();
                    assert_eq!(total, (level(&snapshot) + 1.0) * LEN as f64);
                }
            });
        }
    });
    assert_eq!(level(&shared), f64::from(2 * rounds));
}

/// The most memory that `work` holds, in arrays of `len` doubles.
fn peak_arrays(len: usize, work: impl FnOnce() -> Result) -> usize {
    let peak = alone("GPU_CONFORMANCE_CASE", &["peak"], || {
        work().unwrap();
        context().memory_info().unwrap().peak_in_use.to_string()
    });
    peak[0].parse::<usize>().unwrap() / (len * size_of::<f64>())
}

#[test]
fn a_long_loop_holds_a_few_arrays() {
    let steps = if is_reduced() { 300 } else { 5000 };
    let held = peak_arrays(LEN, || {
        let (t, mut left, mut right) = (filled(LEN, 1.0), filled(LEN, 0.0), filled(LEN, 0.0));
        for _ in 0..steps {
            left = &left + &t;
            right = &t + right;
        }
        assert_eq!([&left, &right].map(level), [f64::from(steps); 2]);
        Ok(())
    });
    assert!(held <= 6, "{held}");
}

#[test]
fn a_deep_typed_expression_holds_a_few_arrays() {
    let steps = if is_reduced() { 6 } else { 200 };
    let held = peak_arrays(LEN, || {
        let t = module().ones::<f64>(&[LEN as u32])?;
        let heavy = || (0..80).fold(t.expr(), |sum, _| sum + 1.0);
        let sum = (0..steps).fold(t.expr(), |sum, _| heavy() + sum);
        let sum = (0..10 * steps).fold(sum, |sum, _| &t + sum);
        assert_eq!(sum.max()?.item()?, f64::from(1 + 91 * steps));
        Ok(())
    });
    assert!(held <= 5, "{held}");
}

#[test]
fn results_that_are_kept_do_not_keep_their_inputs() {
    const BLOCK: usize = 1 << 19;
    let blocks = if is_reduced() { 24 } else { 100 };
    let held = peak_arrays(BLOCK, || {
        let head = |block| filled(BLOCK, f64::from(block)).slicing(s![..LEN])?.add(1);
        let heads = (0..blocks).map(head).collect::<Result<Vec<_>>>()?;
        assert!(heads.iter().map(level).eq((1..=blocks).map(f64::from)));
        Ok(())
    });
    assert!(held <= 16, "{held}");
}

#[test]
fn results_that_are_kept_do_not_keep_inputs_that_were_computed_later() {
    const BLOCK: usize = 1 << 19;
    let blocks = if is_reduced() { 24 } else { 100 };
    let held = peak_arrays(BLOCK, || {
        let (x, mut totals) = (filled(BLOCK, 1.0).reshape(&[-1, 512])?, Vec::new());
        for block in 0..blocks {
            let scaled = &x * block;
            totals.push(scaled.sum(Axes::keep(-1))?);
            scaled.evaluate()?;
        }
        assert!(totals.iter().map(level).eq((0..blocks).map(|block| f64::from(512 * block))));
        Ok(())
    });
    assert!(held <= 16, "{held}");
}

#[cfg(unix)]
#[test]
fn a_forked_child_computes_on_all_its_threads() {
    use gpu_array::driver::internal::threads;

    let outcome = alone("GPU_ACCEL_DEVICE", &["cpu"], || {
        let x = filled(1 << 22, 2.0);
        let work = || {
            let meeting = std::sync::Barrier::new(threads::count());
            threads::for_each(threads::count(), 0..threads::count(), |_| _ = meeting.wait());
            x.square().and_then(|squares| squares.sum(..)?.item::<f64>()).unwrap()
        };
        assert_eq!(work(), f64::from(1 << 24));
        let mut status = -1;
        // SAFETY: the child only computes, and then leaves without running this process's destructors.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                // Without its helpers, the meeting would never end.
                libc::alarm(60);
                libc::_exit(i32::from(work() != f64::from(1 << 24)));
            }
            libc::waitpid(child, &mut status, 0);
        }
        status.to_string()
    });
    assert_eq!(outcome, ["0"]);
}
