//! The command, run as a user runs it.

use std::process::{Command, Stdio};

use gpu_accel::prelude::*;
use serde_json::Value;
use tempfile::TempDir;

/// A folder with the points 0, 10, 20 and 30 on a line as `base.npy`, and 12 and 29 as `queries.npy`.
fn folder() -> TempDir {
    let (folder, host) = (tempfile::tempdir().unwrap(), host());
    host.array_from_slice(&[0u8, 10, 20, 30], &[4, 1])
        .unwrap()
        .save(folder.path().join("base.npy"))
        .unwrap();
    host.array_from_slice(&[12.0, 29.0f64], &[2, 1])
        .unwrap()
        .save(folder.path().join("queries.npy"))
        .unwrap();
    folder
}

fn host() -> ArrOgpuModule {
    ArrOgpuModule::on(&Device::cpu()).unwrap()
}

fn command(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpu-accel"));
    command.current_dir(folder).args(arguments.split(' '));
    command
}

/// The exit status, the output and the messages.
fn run(folder: &TempDir, arguments: &str) -> (i32, String, String) {
    let output = command(folder, arguments).output().unwrap();
    let [out, messages] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    (output.status.code().unwrap(), out, messages)
}

#[test]
fn search_prints_a_table() {
    let (status, out, messages) = run(&folder(), "search base.npy queries.npy -k 2");
    let words: Vec<_> = out.split_whitespace().collect();
    assert_eq!((status, messages.as_str()), (0, ""));
    assert_eq!(words.join(" "), "query rank id distance 0 1 1 2.0 0 2 2 8.0 1 1 3 1.0 1 2 2 9.0");
}

#[test]
fn search_saves_ids_and_distances() {
    let folder = folder();
    let (status, out, _) = run(
        &folder,
        "search base.npy queries.npy --metric ip --out i.npy --distances d.npy --json",
    );
    let report: Value = serde_json::from_str(&out).unwrap();
    assert!(status == 0 && report["seconds"].is_f64() && report["k"] == 4, "{report}");

    let ids = folder.path().join("i.npy");
    assert!(std::fs::read(&ids).unwrap().windows(3).any(|code| code == b"<i8"));
    assert_eq!(host().load_as::<i64>(ids).unwrap().to_vec().unwrap(), [3, 2, 1, 0, 3, 2, 1, 0]);
    let distances = host().load(folder.path().join("d.npy")).unwrap();
    assert_eq!(distances.index(&[0]).unwrap().to_vec().unwrap(), [-360.0, -240.0, -120.0, 0.0]);
}

#[test]
fn failures_exit_with_1_and_misuse_with_2() {
    let folder = folder();
    let base = std::fs::read(folder.path().join("base.npy")).unwrap();
    std::fs::write(folder.path().join("cut.npy"), &base[..base.len() - 1]).unwrap();
    host().zeros::<f32>(&[2, 3]).unwrap().save(folder.path().join("wide.npy")).unwrap();
    host().zeros::<f32>(&[2, 3, 1]).unwrap().save(folder.path().join("cube.npy")).unwrap();
    host().full(&[2, 1], f32::NAN).unwrap().save(folder.path().join("nan.npy")).unwrap();

    for (arguments, expected, cause) in [
        ("search absent.npy queries.npy", 1, "absent.npy"),
        ("search cut.npy queries.npy", 1, "truncated"),
        ("search base.npy wide.npy", 1, "wide.npy have 3"),
        ("search cube.npy queries.npy", 1, "[2, 3, 1]"),
        ("search base.npy nan.npy", 1, "row 0 of nan.npy"),
        ("search base.npy queries.npy --out ./base.npy", 1, "named twice"),
        ("search base.npy queries.npy --out absent/ids.npy", 1, "cannot write absent/ids.npy"),
        ("search base.npy queries.npy --device cuda:4096", 1, "error: "),
        ("search base.npy", 2, "QUERIES"),
        ("search base.npy queries.npy -k 0", 2, "-k"),
        ("search base.npy queries.npy --metric manhattan", 2, "l2, cosine or ip"),
        ("info --device tpu", 2, "cuda:N"),
    ] {
        let (status, out, messages) = run(&folder, arguments);
        assert!(
            status == expected && out.is_empty() && messages.contains(cause),
            "{arguments}: {status} {messages}"
        );
    }
    assert_eq!(std::fs::read(folder.path().join("base.npy")).unwrap(), base);
}

#[test]
fn info_names_every_library_and_why_there_is_no_gpu() {
    let (status, out, _) = run(&folder(), "info --device cpu --threads 1");
    assert_eq!(status, 0);
    for part in [
        "0  cpu  CPU",
        "GPU_ACCEL_DEVICE=cpu hides",
        "threads: 1",
        "CUDA driver",
        "NVRTC",
        "cuBLAS",
        "cuSOLVER",
    ] {
        assert!(out.contains(part), "{out}");
    }
    let report: Value =
        serde_json::from_str(&run(&folder(), "info --device cpu --json").1).unwrap();
    assert_eq!(report["devices"][0]["device"], "cpu");
}

#[test]
fn a_closed_pipe_is_a_clean_exit() {
    let (folder, (reader, writer)) = (folder(), std::io::pipe().unwrap());
    drop(reader);
    let output = command(&folder, "search base.npy queries.npy")
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
