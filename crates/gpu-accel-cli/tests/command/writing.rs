//! What the command writes, and what it does when a file changes under it.

use super::*;

#[test]
fn a_name_that_ends_in_json_gets_json() {
    let folder = folder();
    run(&folder, "search base.npy queries.npy -k 1 --out r.json --distances d.JSON");
    let saved: Value = serde_json::from_str(&text(&folder, "r.json")).unwrap();
    assert_eq!(
        saved["neighbors"],
        json!([[{"id": 1, "distance": 2.0}], [{"id": 3, "distance": 1.0}]])
    );
    assert_eq!(text(&folder, "d.JSON"), "[[2.0],[1.0]]\n");
    for arguments in ["search base.npy queries.npy --out r.txt", "index build base.npy --out r.csv"]
    {
        assert!(run(&folder, arguments).2.contains("in that format"), "{arguments}");
    }
}

#[cfg(unix)]
#[test]
fn standard_output_is_appended_to() {
    let folder = folder();
    write(&folder, "log", "earlier\n");
    let log = std::fs::File::options().append(true).open(folder.path().join("log")).unwrap();
    assert!(
        command(&folder, "search base.npy queries.npy --out /dev/stdout")
            .stdout(log)
            .status()
            .unwrap()
            .success()
    );
    assert!(std::fs::read(folder.path().join("log")).unwrap().starts_with(b"earlier\n\x93NUMPY"));
}

/// The queries are a named pipe, which holds the command after it has opened the base.
#[cfg(unix)]
#[test]
fn a_base_that_changes_under_the_command_is_an_error() {
    for (len, cause) in [(128, "truncated"), (1 << 20, "changed while it was being read")] {
        let folder = folder();
        let [base, pipe] = ["many.npy", "pipe"].map(|name| folder.path().join(name));
        host().zeros::<f32>(&[100_000, 1]).unwrap().save(&base).unwrap();
        assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let child =
            command(&folder, "search many.npy pipe").stderr(Stdio::piped()).spawn().unwrap();

        let mut queries = std::fs::File::create(pipe).unwrap();
        std::fs::File::options().write(true).open(base).unwrap().set_len(len).unwrap();
        queries.write_all(b"1\n").unwrap();
        drop(queries);
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.code() == Some(1)
                && String::from_utf8_lossy(&output.stderr).contains(cause),
            "{output:?}"
        );
    }
}

/// A tree of a million hits would take 700 MB.
#[cfg(target_os = "linux")]
#[test]
fn json_is_written_as_it_is_made() {
    let folder = folder();
    host().zeros::<f32>(&[1000, 1]).unwrap().save(folder.path().join("many.npy")).unwrap();
    let script = "ulimit -d 200000; exec \"$0\" search many.npy many.npy -k 1000 --json --device cpu --threads 1";
    let mut limited = Command::new("sh");
    let output = limited
        .current_dir(&folder)
        .args(["-c", script, env!("CARGO_BIN_EXE_gpu-accel")])
        .output()
        .unwrap();
    assert!(
        output.status.success()
            && output.stdout.iter().filter(|&&byte| byte == b'{').count() == 1_000_001
    );
}
