//! `gpu-accel lstsq`, on files whose fit is exactly `y = 1.5 + 2 · u − v`.

use std::process::Command;

use gpu_accel::prelude::*;
use serde_json::Value;
use tempfile::TempDir;

const TABLE: &str = "u,y,v\n0.5,1.5,1\n1,3.5,0\n2,2.5,3\n4,8.5,1\n";

/// The report, or the message of a failure.
fn run(folder: &TempDir, arguments: &str) -> Result<Value, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpu-accel"));
    command.current_dir(folder).args(["lstsq", "--json"]).args(arguments.split(' '));
    let output = command.output().unwrap();
    serde_json::from_slice(&output.stdout).map_err(|_| String::from_utf8(output.stderr).unwrap())
}

fn fit_table(bytes: &[u8]) -> Result<Value, String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("T.CSV"), bytes).unwrap();
    run(&folder, "T.CSV --target y")
}

fn assert_fits(report: &Value) {
    let found: Vec<f64> = serde_json::from_value(report["coefficients"].clone()).unwrap();
    let near = found.iter().zip([1.5, 2.0, -1.0]).all(|(x, y)| (x - y).abs() < 1e-12);
    assert!(near && found.len() == 3 && report["rank"] == 3, "{report}");
}

#[test]
fn tables_are_read_as_people_save_them() {
    let tabs = format!("\u{feff}{}", TABLE.replace(',', "\t"));
    for bytes in [
        TABLE.into(),
        TABLE.replace(',', ";").replace('.', ",").into_bytes(),
        format!("\u{feff}Trial 7\n\n{TABLE},,\n").replace('\n', "\r\n").into_bytes(),
        TABLE.replace('\n', ",\r").into_bytes(),
        tabs.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        assert_fits(&fit_table(&bytes).unwrap());
    }
}

/// A second opening of a named pipe would wait for a writer for ever.
#[cfg(unix)]
#[test]
fn a_pipe_is_opened_once() {
    let through_pipe = |text: &'static str, arguments| {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        std::fs::write(folder.path().join("a.csv"), TABLE).unwrap();
        std::thread::spawn(move || std::fs::write(pipe, text));
        run(&folder, arguments)
    };
    assert_fits(&through_pipe(TABLE, "pipe --target y").unwrap());
    assert_fits(&through_pipe(TABLE.split_once('\n').unwrap().1, "pipe --target 2").unwrap());
    assert_fits(&through_pipe(TABLE, "pipe --target 2").unwrap());
    let message = through_pipe("b\n1\n2\n", "a.csv pipe --format csv").unwrap_err();
    assert!(message.contains("a.csv has 4 rows, and pipe has 2"), "{message}");
}

#[test]
fn a_column_of_text_is_left_out_and_named() {
    let lines = TABLE.lines().zip(["site", "north", "south", "east", "west"]);
    let table: String = lines.map(|(line, site)| format!("{site},{line}\n")).collect();
    let report = fit_table(table.as_bytes()).unwrap();
    assert_fits(&report);
    assert_eq!(report["left_out"], serde_json::json!(["site"]));
}

#[test]
fn any_format_gives_a_matrix_or_numbered_columns() {
    let folder = tempfile::tempdir().unwrap();
    let rows = TABLE.split_once('\n').unwrap().1;
    let values =
        rows.trim().split([',', '\n']).flat_map(|x| x.parse::<f32>().unwrap().to_le_bytes());
    for (name, bytes) in [
        ("t.fbin", [4, 0, 0, 0, 3, 0, 0, 0].into_iter().chain(values).collect::<Vec<_>>()),
        ("t.csv", rows.into()),
        ("a.tsv", "one\tu\tv\n1\t0.5\t1\n1\t1\t0\n1\t2\t3\n1\t4\t1\n".into()),
        ("b.txt", "1.5\n3.5\n2.5\n8.5\n".into()),
    ] {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    for arguments in ["t.fbin --target 2", "t.csv --target 2 --columns 1,3", "a.tsv b.txt"] {
        assert_fits(&run(&folder, arguments).unwrap());
    }
    assert!(run(&folder, "t.fbin --target y").unwrap_err().contains("give a number"));
    assert!(run(&folder, "t.fbin --target 4").unwrap_err().contains("1 to 3"));
}

#[test]
fn an_ambiguous_table_is_refused_with_its_line() {
    for (table, cause) in [
        ("u;y\r\n\r\n1.234;2\r\n3;4\r\n", "line 3: column \"u\" has \"1.234\", which may be"),
        ("u,y\n1,2\n3,NA", "line 3: column \"y\" has \"NA\""),
        ("u,y\n1,2\n3,4,5\n6,7\n", "line 3: it begins \"3\" and has 3 cells"),
        (",u,y\n0.5,1,2\n1.5,3,4\n", "the column \"1\" is ambiguous"),
    ] {
        let message = fit_table(table.as_bytes()).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn arrays_of_several_blocks_are_refined_or_streamed() {
    let folder = tempfile::tempdir().unwrap();
    let m = 150_000;
    let rows: Vec<_> = (0..m).map(|i| [1.0, f64::from(i % 7), f64::from(i % 11)]).collect();
    let b: Vec<_> = rows.iter().map(|[_, u, v]| 1.5 + 2.0 * u - v).collect();
    let host = ArrOgpuModule::on(&Device::cpu()).unwrap();
    for (name, values, shape) in [("a.npy", rows.as_flattened(), [m, 3]), ("b.npy", &b, [m, 1])] {
        host.array_from_slice(values, &shape).unwrap().save(folder.path().join(name)).unwrap();
    }
    for (memory, refined) in [(100, true), (1, false)] {
        let report = run(&folder, &format!("a.npy b.npy --memory {memory}")).unwrap();
        assert_fits(&report);
        assert_eq!(report["refined"], refined);
    }
}

#[test]
fn the_options_for_reading_hold_for_a_table_with_names() {
    let folder = tempfile::tempdir().unwrap();
    let lines = TABLE.lines().zip(["id", "17", "4", "9", "30"]);
    let table: String = lines.map(|(line, id)| format!("{id},{line}\n")).collect();
    std::fs::write(folder.path().join("t.vec"), table).unwrap();
    let fit =
        |labels| run(&folder, &format!("t.vec --format csv --target y --label-column {labels}"));
    assert_fits(&fit("id").unwrap());
    assert_fits(&fit("1").unwrap());
    assert!(fit("5").unwrap_err().contains("has 4 columns"));
    assert!(fit("key").unwrap_err().contains("no column is called"));
}
