//! Splits work among devices.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use crate::driver::cpu::threads::share;

/// Cuts `0..len` into a contiguous range for each of `devices`, runs `work` on them all at once with
/// the device's index, and joins the results in order. No range is empty.
///
/// A failure or panic is an error that names its device; of several, the first device's.
pub fn split_over_devices<T: Send>(
    len: usize,
    devices: usize,
    work: impl Fn(Range<usize>, usize) -> Result<Vec<T>, String> + Sync,
) -> Result<Vec<T>, String> {
    let shares = devices.min(len);
    let run = |device: usize| {
        // The work's state is not looked at again after a panic.
        catch_unwind(AssertUnwindSafe(|| work(share(len, shares, device), device))).unwrap_or_else(
            |panic| {
                let message = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref::<&str>().copied());
                Err(format!("panicked: {}", message.unwrap_or("no message")))
            },
        )
    };
    let outcomes: Vec<_> = thread::scope(|scope| {
        let others: Vec<_> = (1..shares)
            .map(|device| thread::Builder::new().spawn_scoped(scope, move || run(device)))
            .collect();
        let first = (shares > 0).then(|| run(0));
        let join = |other: std::io::Result<thread::ScopedJoinHandle<'_, _>>| {
            other
                .map_err(|error| format!("cannot start its thread: {error}"))?
                .join()
                .map_err(|_| "panicked".to_owned())?
        };
        first.into_iter().chain(others.into_iter().map(join)).collect()
    });

    let mut joined = Vec::new();
    for (device, outcome) in outcomes.into_iter().enumerate() {
        joined.append(&mut outcome.map_err(|reason| format!("device {device}: {reason}"))?);
    }
    Ok(joined)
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
    }
}
