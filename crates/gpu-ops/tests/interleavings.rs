//! Every order in which a writer and its readers can take and drop pages, tried by loom.
//!
//! Pages are the only memory that an index writes in place while snapshots exist, and it does so when it
//! finds itself their only holder. So their source is compiled here again, with loom's `Arc`.

use gpu_ops::driver;
use gpu_ops::store::column;
use loom::sync::{Arc as Shared, Mutex};
use loom::thread;

use self::pages::{PAGE, Paged};

#[allow(dead_code, reason = "the library uses the rest")]
#[path = "../src/store/pages.rs"]
mod pages;

mod error {
    pub type Result<T> = std::result::Result<T, gpu_ops::GpuError>;
}

/// Two pages, in which each record is 0.
fn zeros() -> Paged<u32> {
    let mut array = Paged::new(1);
    array.extend(&[0; 2 * PAGE], 2 * PAGE).unwrap();
    array
}

/// The first record of each page. Any thread may run between the two reads.
fn read(array: &Paged<u32>) -> [u32; 2] {
    let first = *array.at(0);
    thread::yield_now();
    [first, *array.at(PAGE)]
}

fn write(array: &mut Paged<u32>, value: u32) {
    array.set(0, value).unwrap();
    array.set(PAGE, value).unwrap();
}

fn explore(body: fn()) {
    let mut model = loom::model::Builder::new();
    model.preemption_bound = Some(3);
    model.check(body);
}

#[test]
fn a_snapshot_never_changes_whenever_it_is_dropped() {
    explore(|| {
        let mut array = zeros();
        let snapshot = array.clone();
        let reader = thread::spawn(move || assert_eq!(read(&snapshot), [0, 0]));
        write(&mut array, 1);
        // This takes a page that the reader has given back, if it has.
        array.extend(&[7], 1).unwrap();
        reader.join().unwrap();
        assert_eq!((read(&array), *array.at(2 * PAGE), *array.at(1)), ([1, 1], 7, 0));
    });
}

#[test]
fn a_reader_sees_each_update_whole_and_never_an_older_one() {
    explore(|| {
        let mut array = zeros();
        let published = Shared::new(Mutex::new(Shared::new(array.clone())));
        let latest = published.clone();
        let reader = thread::spawn(move || {
            let seen = [(); 2].map(|()| {
                let snapshot = Shared::clone(&latest.lock().unwrap());
                read(&snapshot)
            });
            assert!(seen.iter().all(|[a, b]| a == b) && seen[0] <= seen[1], "{seen:?}");
        });
        for value in 1..=2 {
            write(&mut array, value);
            let copy = Shared::new(array.clone());
            let old = std::mem::replace(&mut *published.lock().unwrap(), copy);
            drop(old);
        }
        reader.join().unwrap();
    });
}
