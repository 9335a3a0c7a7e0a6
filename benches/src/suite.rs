//! Times contenders with criterion, and prints the records that `cargo xtask bench` reads.

use std::fmt::{self, Display};
use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, SamplingMode};
use serde_json::json;

// These are for one round, of which `cargo xtask bench` runs several.
const WARM_UP: Duration = Duration::from_millis(15);
const MEASUREMENT: Duration = Duration::from_millis(70);
const SAMPLES: usize = 10;
/// A call too slow for that many samples still gets this many, unless they have taken so long.
const FEW_SAMPLES: usize = 3;
const FEW_SAMPLES_SECONDS: f64 = 0.3;

/// A benchmark program. Its arguments are filters, one of which a row's name must contain.
pub struct Suite {
    criterion: Criterion,
    filters: Vec<String>,
}

impl Suite {
    /// Reads the filters from the command line.
    pub fn from_arguments() -> Self {
        // Only the median is used, so criterion's bootstrap is kept as short as it allows.
        let criterion = Criterion::default().sample_size(SAMPLES).nresamples(1001);
        Self {
            criterion: criterion.warm_up_time(WARM_UP).measurement_time(MEASUREMENT),
            filters: std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect(),
        }
    }

    /// A row of the table. `body` makes the inputs and times them, unless the row is filtered out.
    pub fn row(&mut self, name: impl Display, body: impl FnOnce(&mut Row)) {
        let name = name.to_string();
        if self.filters.is_empty() || self.filters.iter().any(|filter| name.contains(filter)) {
            body(&mut Row { criterion: &mut self.criterion, name, seconds: f64::NAN });
        }
    }
}

/// One case, which several contenders compute. All programs must give it the same name.
pub struct Row<'a> {
    criterion: &'a mut Criterion,
    name: String,
    seconds: f64,
}

impl Row<'_> {
    /// Times a peer. `read` gives the numbers in a result, in the order that ours has them.
    pub fn peer<T>(
        &mut self,
        who: &str,
        call: impl FnMut() -> T,
        read: impl FnOnce(T) -> Vec<f64>,
    ) -> &mut Self {
        self.contender(who, call, read, || ())
    }

    /// Records a time of ours that was taken in another way.
    pub fn ours_took(&mut self, seconds: f64) -> &mut Self {
        println!(
            "{}",
            json!({"row": self.name, "who": "gpu-accel", "seconds": seconds, "digest": 0})
        );
        self
    }

    /// The time of the latest contender.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// Records that the row has `work` to do, in `unit`s, of which the machine does `rate` a second.
    pub fn ceiling(&mut self, name: &str, unit: &str, work: f64, rate: f64) -> &mut Self {
        let (row, seconds) = (&self.name, work / rate);
        println!(
            "{}",
            json!({"row": row, "ceiling": name, "unit": unit, "work": work, "seconds": seconds})
        );
        self
    }

    /// The time of the peer or ceiling `over` should be at least `ratio` times ours.
    pub fn goal(&mut self, ratio: f64, over: &str) -> &mut Self {
        println!("{}", json!({"row": self.name, "goal": ratio, "over": over}));
        self
    }

    /// The fastest peer's time should be at least `ratio` times ours. Every row has this goal at 1.
    pub fn goal_over_best(&mut self, ratio: f64) -> &mut Self {
        println!("{}", json!({"row": self.name, "goal": ratio}));
        self
    }

    /// The goals over peers let ours take this many seconds more.
    pub fn allowing(&mut self, seconds: f64) -> &mut Self {
        println!("{}", json!({"row": self.name, "allowing": seconds}));
        self
    }

    /// The row has no peer, and ours should take less than this.
    pub fn within(&mut self, seconds: f64) -> &mut Self {
        println!("{}", json!({"row": self.name, "within": seconds}));
        self
    }

    pub(crate) fn contender<T>(
        &mut self,
        who: &str,
        mut call: impl FnMut() -> T,
        read: impl FnOnce(T) -> Vec<f64>,
        wait: impl Fn(),
    ) -> &mut Self {
        let digest = digest(&read(call()));
        let seconds = self.measure(who, call, wait);
        self.seconds = seconds;
        println!("{}", json!({"row": self.name, "who": who, "seconds": seconds, "digest": digest}));
        self
    }

    /// The median over the samples of the time for a call, dropping its result included. A sample
    /// ends with `wait`, for a device that only queues its work.
    pub(crate) fn measure<T>(
        &mut self,
        who: &str,
        mut call: impl FnMut() -> T,
        wait: impl Fn(),
    ) -> f64 {
        let mut samples = Vec::new();
        let mut sample = |calls: u64| {
            let start = Instant::now();
            (0..calls).for_each(|_| drop(black_box(call())));
            wait();
            let elapsed = start.elapsed();
            samples.push(elapsed.as_secs_f64() / calls as f64);
            elapsed
        };
        let (mut spent, mut taken) = (sample(1), 1);
        if spent * SAMPLES as u32 > MEASUREMENT {
            // criterion would insist on all its samples, which for a large SVD is minutes.
            while spent < MEASUREMENT
                || taken < FEW_SAMPLES && spent.as_secs_f64() < FEW_SAMPLES_SECONDS
            {
                (spent, taken) = (spent + sample(1), taken + 1);
            }
        } else {
            let mut group = self.criterion.benchmark_group(&self.name);
            group.sampling_mode(SamplingMode::Flat);
            group.bench_function(who, |bencher| bencher.iter_custom(&mut sample));
            // The batches before the samples were the warm-up.
            samples.drain(..samples.len() - SAMPLES);
        }
        samples.sort_by(f64::total_cmp);
        samples[(samples.len() - 1) / 2].midpoint(samples[samples.len() / 2])
    }
}

/// Adds a fact about the machine or a version, to be shown under the table.
pub fn note(note: impl Display) {
    println!("{}", json!({"note": note.to_string()}));
}

/// A number that shows whether two contenders computed the same thing. It depends on the order of
/// the values but not on their signs, which factorisations are free to choose.
fn digest(values: &[f64]) -> f64 {
    let spread = values.iter().step_by((values.len() / 1024) | 1);
    spread.zip(0..).map(|(value, position)| value.abs() * f64::from(position % 7 + 1).powi(2)).sum()
}

impl fmt::Debug for Suite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Suite({:?})", self.filters)
    }
}

impl fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Row({:?})", self.name)
    }
}
