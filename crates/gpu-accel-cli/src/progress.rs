//! Progress bars, and the handling of Ctrl-C.
//!
//! Ctrl-C ends the process at once, as it does by default, so no work has to poll for it. The one thing
//! that would leave a trace is a file that is half written, so all saving is [`uninterrupted`].

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::{flag, low_level};

const REDRAW: Duration = Duration::from_millis(200);

/// A bar on stderr, if that is a terminal. It is wiped when dropped. Move it with `inc` or `set_position`.
pub fn bar(message: &'static str, steps: u64) -> ProgressBar {
    start(ProgressBar::new(steps), message, "{msg} {wide_bar} {percent}%, {eta} left")
}

/// The same, for work whose length is not known.
pub fn spinner(message: &'static str) -> ProgressBar {
    start(ProgressBar::new_spinner(), message, "{msg} {spinner} {elapsed}")
}

fn start(bar: ProgressBar, message: &'static str, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are constants");
    let bar = bar.with_style(style).with_message(message).with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        bar.enable_steady_tick(REDRAW);
    }
    bar
}

#[derive(Default)]
struct Signals {
    /// Whether a signal ends the process at once. A deferred signal sets this, so a second one is fatal.
    fatal: Arc<AtomicBool>,
    /// The signal that arrived during a save, or 0.
    pending: Arc<AtomicUsize>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals::default();
    for signal in [SIGINT, SIGTERM] {
        // Where a handler is refused, the signal does what it did before.
        let _ = flag::register_conditional_default(signal, signals.fatal.clone())
            .and_then(|_| flag::register(signal, signals.fatal.clone()))
            .and_then(|_| flag::register_usize(signal, signals.pending.clone(), signal as usize));
    }
    signals
});

/// Runs `save` to its end, and only then obeys a Ctrl-C that came meanwhile. A second one does not wait.
pub fn uninterrupted<R>(save: impl FnOnce() -> R) -> R {
    SIGNALS.fatal.store(false, SeqCst);
    let outcome = save();
    SIGNALS.fatal.store(true, SeqCst);
    let signal = SIGNALS.pending.load(SeqCst);
    if signal != 0 {
        let _ = low_level::emulate_default_handler(signal as i32);
    }
    outcome
}
