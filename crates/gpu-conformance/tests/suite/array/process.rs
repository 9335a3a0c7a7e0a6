//! A process of its own, for a test that needs other settings or the memory counters to itself.

use std::env;
use std::process::Command;

const CHILD: &str = "GPU_CONFORMANCE_ALONE";

/// Runs `body` in a new process for each setting, and gives what it returned there.
pub fn alone(name: &str, values: &[&str], body: impl FnOnce() -> String) -> Vec<String> {
    if env::var_os(CHILD).is_some() {
        println!("{CHILD}{}{CHILD}", body());
        std::process::exit(0);
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let run = |value: &&str| {
        let mut child = Command::new(env::current_exe().unwrap());
        child.args([&test, "--exact", "--include-ignored", "--nocapture"]);
        let output = child.env(CHILD, "1").env(name, value).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "with {name}={value}:\n{errors}");
        String::from_utf8_lossy(&output.stdout).split(CHILD).nth(1).unwrap().to_owned()
    };
    values.iter().map(run).collect()
}
