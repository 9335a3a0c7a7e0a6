//! Runs the calling test again in a process of its own, with other settings.

use std::env;
use std::process::Command;

use gpu_emulator::Control;

const CHILD: &str = "GPU_CONFORMANCE_CHILD";

/// Environment variables and their values.
pub type Settings<'a> = [(&'a str, &'a str)];

/// Whether this process is one that [`run_child`] started.
pub fn is_child() -> bool {
    env::var_os(CHILD).is_some()
}

/// Runs the calling test in a new process, and returns its output. It must pass, and neither the
/// library nor the emulator may have anything to say on standard error.
pub fn run_child(settings: &Settings) -> String {
    let test = std::thread::current().name().unwrap().to_owned();
    let mut child = Command::new(env::current_exe().unwrap());
    child.args([&test, "--exact", "--include-ignored", "--nocapture"]).env(CHILD, "1");
    let output = configure(&mut child, settings).output().unwrap();
    let [printed, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success() && errors.is_empty(), "with {settings:?}:\n{errors}");
    assert!(printed.contains("1 passed"), "{printed}");
    printed.into_owned()
}

/// Gives `command` these settings, and none that the user has set for other purposes.
pub fn configure<'a>(command: &'a mut Command, settings: &Settings) -> &'a mut Command {
    for name in ["CUDA_VISIBLE_DEVICES", "GPU_ACCEL_POOL_MB", "GPU_EMULATOR_DEVICES"] {
        command.env_remove(name);
    }
    command.env("GPU_ACCEL_DEVICE", "cuda").envs(settings.iter().copied())
}

/// Runs `body` in a new process with these settings.
pub fn isolated(settings: &Settings, body: impl FnOnce()) {
    if is_child() { body() } else { drop(run_child(settings)) }
}

pub fn emulator() -> Control {
    Control::attach().expect("this test runs under `cargo xtask emulate`")
}
