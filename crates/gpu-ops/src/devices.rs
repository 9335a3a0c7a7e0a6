//! Splits work among devices, and times it there.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::Duration;

use crate::driver::internal::threads::even_part;
use crate::driver::{Context, Device, Event, Stream};
use crate::error::{GpuError, Result};

/// Runs `work` with the index of each of `devices`, all at once, and gives the results in order.
///
/// A failure or panic is an error that names its device; of several, the first device's.
pub fn on_each_device<T: Send>(
    devices: &[Device],
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let named = |(outcome, device): (_, &Device)| match outcome {
        Ok(Ok(result)) => Ok(result),
        Ok(Err(cause)) => {
            Err(GpuError::OnDevice { device: device.clone(), cause: Box::new(cause) })
        }
        Err(reason) => Err(GpuError::WorkerLost { device: device.clone(), reason }),
    };
    run_concurrently(devices.len(), work).into_iter().zip(devices).map(named).collect()
}

/// Cuts `0..len` into a contiguous range for each of `devices`, runs `work` on them all at once with
/// the device's index, and joins the results in order. No range is empty.
///
/// Failures are reported as by [`on_each_device`], but as strings.
pub fn split_over_devices<T: Send>(
    len: usize,
    devices: usize,
    work: impl Fn(Range<usize>, usize) -> Result<Vec<T>, String> + Sync,
) -> Result<Vec<T>, String> {
    let shares = devices.min(len);
    let mut joined = Vec::new();
    let outcomes = run_concurrently(shares, |device| work(even_part(len, shares, device), device));
    for (device, outcome) in outcomes.into_iter().enumerate() {
        joined.append(&mut outcome.flatten().map_err(|why| format!("device {device}: {why}"))?);
    }
    Ok(joined)
}

/// Runs `work`, which queues on `stream`, and records an event before and after it. It does not wait for either.
pub fn with_timing_events<T>(
    stream: &Stream,
    work: impl FnOnce() -> Result<T>,
) -> Result<(T, [Event; 2])> {
    let start = Event::new(stream.context())?;
    let end = Event::new(stream.context())?;
    start.record(stream)?;
    let result = work()?;
    end.record(stream)?;
    Ok((result, [start, end]))
}

/// Runs `work`, waits for it, and gives the time that it took on the default stream of `context`.
pub(crate) fn timed<T>(
    context: &Context,
    work: impl FnOnce() -> Result<T>,
) -> Result<(T, Duration)> {
    let (result, [start, end]) = with_timing_events(context.default_stream(), work)?;
    end.synchronize()?;
    Ok((result, end.elapsed_since(&start)?))
}

/// `work(0)` to `work(count - 1)`, each on a thread of its own, or why that thread gave no result.
fn run_concurrently<T: Send>(
    count: usize,
    work: impl Fn(usize) -> T + Sync,
) -> Vec<Result<T, String>> {
    let run = |index| {
        // The work's state is not looked at again after a panic.
        catch_unwind(AssertUnwindSafe(|| work(index))).map_err(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied());
            format!("panicked: {}", text.unwrap_or("no message"))
        })
    };
    thread::scope(|scope| {
        let others: Vec<_> = (1..count)
            .map(|index| thread::Builder::new().spawn_scoped(scope, move || run(index)))
            .collect();
        let first = (count > 0).then(|| run(0));
        let join = |other: std::io::Result<thread::ScopedJoinHandle<'_, _>>| {
            other
                .map_err(|error| format!("cannot start its thread: {error}"))?
                .join()
                .map_err(|_| "panicked".to_owned())?
        };
        first.into_iter().chain(others.into_iter().map(join)).collect()
    })
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn shares_run_at_once_and_keep_their_order() {
        let all_started = Barrier::new(3);
        let labelled = split_over_devices(7, 3, |range, device| {
            all_started.wait();
            Ok(range.map(|index| (index, device)).collect())
        });
        assert_eq!(labelled.unwrap(), [(0, 0), (1, 0), (2, 0), (3, 1), (4, 1), (5, 2), (6, 2)]);
        assert_eq!(split_over_devices(0, 3, |_, _| Err::<Vec<()>, _>("called".into())), Ok(vec![]));
    }

    #[test]
    fn a_panic_is_an_error_that_names_the_device() {
        let outcome =
            split_over_devices(
                3,
                3,
                |_, device| if device == 2 { panic!("lost") } else { Ok(vec![0]) },
            );
        assert_eq!(outcome.unwrap_err(), "device 2: panicked: lost");

        let outcome = on_each_device::<()>(&[Device::cpu()], |index| panic!("lost {index}"));
        assert_eq!(outcome.unwrap_err().to_string(), "the worker of cpu: panicked: lost 0");
    }
}
