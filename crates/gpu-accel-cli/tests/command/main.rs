//! The command, run as a user runs it.

mod tables;
mod writing;

use std::io::Write;
use std::process::{Command, Stdio};

use gpu_accel::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder with the points 0, 10, 20 and 30 on a line as `base.npy`, and 12 and 29 as `queries.npy`.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let host = host();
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

fn write(folder: &TempDir, name: &str, bytes: impl AsRef<[u8]>) {
    std::fs::write(folder.path().join(name), bytes).unwrap();
}

fn text(folder: &TempDir, name: &str) -> String {
    std::fs::read_to_string(folder.path().join(name)).unwrap()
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
fn labels_are_printed_and_in_json() {
    let folder = folder();
    write(&folder, "words.txt", "low 0\nhigh\x1b 10\n");
    write(&folder, "asked.csv", "name;x\nnear;9,5\n");
    let (_, out, _) = run(&folder, "search words.txt asked.csv");
    assert_eq!(
        out.split_whitespace().collect::<Vec<_>>().join(" "),
        r"query query_label rank id label distance 0 near 1 1 high\u{1b} 0.5 0 near 2 0 low 9.5"
    );
    let (_, out, _) = run(&folder, "search words.txt asked.csv -k 1 --json");
    let report: Value = serde_json::from_str(&out).unwrap();
    assert_eq!(report["neighbors"], json!([[{"id": 1, "label": "high\x1b", "distance": 0.5}]]));
    assert_eq!(report["query_labels"], json!(["near"]));
}

#[test]
fn the_columns_of_two_tables_are_matched_by_name() {
    let folder = folder();
    write(&folder, "base.csv", "x,y,z\n1,2,3\n2,3,1\n3,1,2\n");
    write(&folder, "asked.csv", "Y,Z,X\n2,3,1\n");
    let (_, out, _) = run(&folder, "search base.csv asked.csv -k 1");
    assert_eq!(out.split_whitespace().skip(4).collect::<Vec<_>>(), ["0", "1", "0", "0.0"]);
}

#[test]
fn saved_labels_stay_text_in_a_spreadsheet() {
    let folder = folder();
    let labels =
        ["=1+1", "@a", "-b", "007", "1e5", "3/4", "SEPT2", "TRUE", "'s", "42", "may", "é,"];
    let lines = labels.iter().enumerate().map(|(row, label)| format!("{label} {row}\n"));
    write(&folder, "words.vec", String::from_iter(lines));
    write(&folder, "zero.csv", "0");
    let (status, out, _) =
        run(&folder, "search words.vec zero.csv -k 12 --out n.TSV --distances d.csv");
    assert_eq!((status, out.as_str()), (0, ""));

    let table = text(&folder, "n.TSV");
    assert!(table.starts_with("\u{feff}query\trank\tid\tlabel\tdistance\n0\t1\t0\t"), "{table}");
    let saved: Vec<_> = table.lines().skip(1).flat_map(|line| line.split('\t').nth(3)).collect();
    assert_eq!(saved.join(" "), "'=1+1 '@a '-b '007 '1e5 '3/4 'SEPT2 'TRUE ''s 42 may é,");
    assert!(text(&folder, "d.csv").starts_with("0.0,1.0,2.0,"));
}

#[test]
fn a_tensor_is_named_for_the_files_that_need_one() {
    let folder = folder();
    let tensors = |header: &str, data: &[u8]| {
        [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
    };
    let a = r#""a":{"dtype":"U8","shape":[2,1],"data_offsets":[0,2]}"#;
    let b = r#""b":{"dtype":"U8","shape":[1,1],"data_offsets":[2,3]}"#;
    write(&folder, "two", tensors(&format!("{{{a},{b}}}"), &[1, 5, 4]));
    write(&folder, "one", tensors(&format!("{{{a}}}"), &[7, 8]));
    for (arguments, expected) in [
        ("two two --tensor a --query-tensor b", Ok(1.0)),
        ("two one --tensor b", Ok(3.0)),
        ("base.npy two --tensor b", Ok(4.0)),
        ("two one", Err(r#"2 tensors: "a", "b" (see --tensor)"#)),
        ("base.npy one --tensor b", Err(r#"no tensor called "b""#)),
    ] {
        let (_, out, messages) = run(&folder, &format!("search {arguments} --json"));
        match (serde_json::from_str::<Value>(&out), expected) {
            (Ok(report), Ok(distance)) => {
                assert_eq!(report["neighbors"][0][0]["distance"], distance)
            }
            (_, Err(cause)) => assert!(messages.contains(cause), "{messages}"),
            _ => panic!("{arguments}: {messages}"),
        }
    }
}

/// The base is sparse, so it takes no room, and its rows are zero but for their first values.
#[cfg(unix)]
#[test]
fn the_hits_of_several_blocks_are_merged() {
    use std::os::unix::fs::FileExt;

    let folder = folder();
    let rows = 50_000u32;
    let dim = 1024u32;
    let mut query = vec![0.0; dim as usize];
    query[0] = 100.0;
    host().array_from_vector(&query, &[dim]).unwrap().save(folder.path().join("q.npy")).unwrap();
    for (name, size) in [("mapped.fbin", 4), ("read.u8bin", 1)] {
        let file = std::fs::File::create(folder.path().join(name)).unwrap();
        let offset = |row: u32| 8 + u64::from(row * dim) * size;
        file.set_len(offset(rows)).unwrap();
        file.write_all_at([rows, dim].map(u32::to_le_bytes).as_flattened(), 0).unwrap();
        for (row, value) in [(5, 98), (49_999, 101), (49_500, 102), (900, 103)] {
            let bytes = if size == 1 { &[value][..] } else { &f32::from(value).to_le_bytes() };
            file.write_all_at(bytes, offset(row)).unwrap();
        }
        run(&folder, &format!("search {name} q.npy -k 5 --out ids.npy"));
        let ids = host().load_as::<i64>(folder.path().join("ids.npy")).unwrap();
        assert_eq!(ids.to_vec().unwrap(), [49_999, 5, 49_500, 900, 0], "{name}");
        if size == 4 {
            file.write_all_at(&f32::NAN.to_le_bytes(), offset(49_600)).unwrap();
            assert!(
                run(&folder, "search mapped.fbin q.npy").2.contains("row 49600 of mapped.fbin")
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn a_file_may_come_through_a_pipe() {
    let folder = folder();
    let mut search = command(&folder, "search base.npy /dev/stdin -k 1");
    let mut child = search.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"x\n21\n").unwrap();
    let out = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(out.split_whitespace().skip(4).collect::<Vec<_>>(), ["0", "1", "2", "1.0"]);
}

/// `--out` is a named pipe, which holds the command within its saving for as long as the test likes.
#[cfg(unix)]
#[test]
fn ctrl_c_lets_saving_finish_and_then_ends_the_command() {
    use std::os::unix::process::ExitStatusExt;

    let folder = folder();
    let rows = 200_000;
    host().zeros::<f32>(&[rows, 1]).unwrap().save(folder.path().join("many.npy")).unwrap();
    let pipe = folder.path().join("pipe");
    assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let arguments = format!("search many.npy queries.npy -k {rows} --out pipe --distances d.npy");
    let mut child = command(&folder, &arguments).spawn().unwrap();

    let mut saved = std::fs::File::open(pipe).unwrap();
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    assert!(std::io::copy(&mut saved, &mut std::io::sink()).unwrap() > 16 * u64::from(rows));
    assert_eq!(child.wait().unwrap().signal(), Some(2));
    assert_eq!(host().load(folder.path().join("d.npy")).unwrap().shape(), &[2, rows]);
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 5);
}

#[test]
fn help_has_examples_and_completions_have_the_options() {
    let folder = folder();
    for command in ["", "info ", "search ", "lstsq ", "completions "] {
        assert!(run(&folder, &format!("{command}--help")).1.contains("Examples:\n"), "{command}");
    }
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(
            run(&folder, &format!("completions {shell}")).1.contains("label-column"),
            "{shell}"
        );
    }
}

#[test]
fn failures_exit_with_1_and_misuse_with_2() {
    let folder = folder();
    let base = std::fs::read(folder.path().join("base.npy")).unwrap();
    write(&folder, "cut.npy", &base[..base.len() - 1]);
    host().zeros::<f32>(&[2, 3]).unwrap().save(folder.path().join("wide.npy")).unwrap();
    host().zeros::<f32>(&[2, 3, 1]).unwrap().save(folder.path().join("cube.npy")).unwrap();
    host().full(&[2, 1], f32::NAN).unwrap().save(folder.path().join("nan.npy")).unwrap();
    write(&folder, "ambiguous.csv", "name\tx\na\t1.234\n");

    for (arguments, expected, cause) in [
        ("search absent.npy queries.npy", 1, "absent.npy"),
        ("search cut.npy queries.npy", 1, "truncated"),
        ("search base.npy wide.npy", 1, "wide.npy have 3"),
        ("search cube.npy queries.npy", 1, "[2, 3, 1]"),
        ("search base.npy nan.npy", 1, "row 0 of nan.npy"),
        ("search base.npy queries.npy --out ./base.npy", 1, "named twice"),
        ("search base.npy queries.npy --out absent/ids.npy", 1, "cannot write absent/ids.npy"),
        ("search base.npy queries.npy --out .", 1, "it is a folder"),
        ("search base.npy queries.npy --out ids.ivecs", 1, "use .npy, .csv, .tsv or .json"),
        ("search ambiguous.csv queries.npy", 1, "may be 1.234 or 1234 (see --decimal)"),
        ("search base.npy queries.npy --device cuda:4096", 1, "error: "),
        ("search base.npy", 2, "QUERIES"),
        ("search base.npy queries.npy -k 0", 2, "-k"),
        ("search base.npy queries.npy --metric manhattan", 2, "l2, cosine or ip"),
        ("search base.npy queries.npy --header --no-header", 2, "--no-header"),
        ("completions dos", 2, "bash"),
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
fn a_closed_pipe_does_not_hide_a_failure() {
    let folder = folder();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = command(&folder, "info --device cuda:99").stdout(writer).output().unwrap();
    assert_eq!(output.status.code(), Some(1), "{output:?}");
}

#[test]
fn a_closed_pipe_is_a_clean_exit() {
    let folder = folder();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = command(&folder, "search base.npy queries.npy")
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
