//! `gpu-accel index`, run as a user runs it.

use std::process::{Command, Stdio};

use gpu_accel::prelude::*;
use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder with the points 0 to 1999 on a line as `line.npy`, an index of them as `line.index`, and
/// 12.25 and 2500 as `two.npy`.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let host = ArrOgpuModule::on(&Device::cpu()).unwrap();
    for (name, values) in
        [("line.npy", (0..2000).map(|at| at as f32).collect()), ("two.npy", vec![12.25, 2500.0])]
    {
        let array = host.array_from_vector(&values, &[values.len() as u32, 1]).unwrap();
        array.save(folder.path().join(name)).unwrap();
    }
    assert_eq!(report(&folder, "build line.npy --out line.index")["vectors_indexed"], 2000);
    folder
}

fn command(folder: &TempDir, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_gpu-accel"));
    command.current_dir(folder).arg("index").args(arguments.split(' ')).stdout(Stdio::piped());
    command
}

#[track_caller]
fn printed(folder: &TempDir, arguments: &str) -> String {
    let output = command(folder, arguments).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn report(folder: &TempDir, arguments: &str) -> Value {
    serde_json::from_str(&printed(folder, &format!("{arguments} --json"))).unwrap()
}

fn nearest(folder: &TempDir) -> [Value; 2] {
    let found = report(folder, "search line.index two.npy -k 1");
    [0, 1].map(|query| found["neighbors"][query][0]["id"].clone())
}

#[test]
fn an_index_is_built_searched_changed_and_measured() {
    let folder = folder();
    assert_eq!(nearest(&folder), [12, 1999]);
    assert_eq!(
        report(&folder, "add line.index two.npy"),
        json!({"added": 2, "first_id": 2000, "rows": 2002})
    );
    assert_eq!(nearest(&folder), [2000, 2001]);
    assert!(printed(&folder, "remove line.index 2000 2001 12").contains("has 1999"));
    assert_eq!(nearest(&folder), [13, 1999]);

    std::fs::write(folder.path().join("ids.txt"), "7\n90000\n").unwrap();
    printed(&folder, "add line.index two.npy --ids ids.txt --upsert");
    assert_eq!(nearest(&folder), [7, 90000]);
    printed(&folder, "search line.index two.npy -k 2 --ef 8 --out found.npy");
    let found = ArrOgpuModule::default().load_as::<i64>(folder.path().join("found.npy")).unwrap();
    assert_eq!(found.to_vec().unwrap(), [7, 13, 90000, 1999]);

    assert_eq!(report(&folder, "eval line.index two.npy")["recall"], 1.0);
    assert_eq!(printed(&folder, "eval line.index two.npy").lines().count(), 5);
    assert_eq!(report(&folder, "info line.index")["rows"], 2000);
}

#[test]
fn the_labels_of_word_vectors_stay_with_the_index() {
    let folder = folder();
    std::fs::write(folder.path().join("words.txt"), "cat 1 0\ndog 0 1\n").unwrap();
    std::fs::write(folder.path().join("more.txt"), "kitten 1 0.1\nwolf 0.1 1\n").unwrap();
    printed(&folder, "build words.txt --out words.index --metric cosine");
    printed(&folder, "add words.index more.txt");
    let found = &report(&folder, "search words.index words.txt -k 2")["neighbors"][0];
    assert_eq!([&found[0]["label"], &found[1]["label"]], ["cat", "kitten"]);
}

#[test]
fn labels_serve_as_keys() {
    let folder = folder();
    std::fs::write(folder.path().join("words.txt"), "cat 1 0\ndog 0 1\nemu 5 5\n").unwrap();
    std::fs::write(folder.path().join("more.txt"), "emu 1 0.1\nfox 9 9\n").unwrap();
    let hits = |filter: &str| {
        let found = report(&folder, &format!("search words.index words.txt{filter}"))["neighbors"]
            [0]
        .take();
        found
            .as_array()
            .unwrap()
            .iter()
            .map(|hit| format!("{} {}", hit["id"], hit["label"]))
            .collect::<Vec<_>>()
            .join(" ")
    };
    printed(&folder, "build words.txt --out words.index");
    let refused = command(&folder, "add words.index more.txt --key").output().unwrap();
    assert!(
        String::from_utf8_lossy(&refused.stderr)
            .contains("\"emu\" is in the index already: give --upsert")
    );
    printed(&folder, "add words.index more.txt --key --upsert");
    assert_eq!(report(&folder, "remove words.index --key cat"), json!({"removed": 1, "rows": 3}));
    assert_eq!(hits(""), r#"2 "emu" 1 "dog" 3 "fox""#);
    assert_eq!(hits(" --key fox dog"), r#"1 "dog" 3 "fox""#);
}

#[test]
fn a_table_with_ids_is_not_added_by_key() {
    let folder = folder();
    std::fs::write(folder.path().join("t.csv"), "id,name,x,y\n5,ann,1,2\n1,bob,3,4\n").unwrap();
    printed(&folder, "build t.csv --out t.index");
    let refused = command(&folder, "add t.index t.csv --key --upsert").output().unwrap();
    assert!(String::from_utf8_lossy(&refused.stderr).contains("leave out --key"), "{refused:?}");
}

#[test]
fn only_the_rows_that_a_file_lists_are_searched() {
    let folder = folder();
    std::fs::write(folder.path().join("ids.txt"), "1500\n3\n99999\n").unwrap();
    let found = report(&folder, "search line.index two.npy --only ids.txt");
    assert_eq!(
        found["neighbors"][1],
        json!([{"id": 1500, "distance": 1000.0}, {"id": 3, "distance": 2497.0}])
    );
    assert_eq!(report(&folder, "eval line.index two.npy --only ids.txt")["k"], 2);
}

#[test]
fn tuning_is_saved_and_outlasts_a_rebuild() {
    let folder = folder();
    let state = |name: &str| {
        let info = report(&folder, &format!("info {name}"));
        (info["tuned"] == true, info["frozen"] == true)
    };
    assert_eq!(state("line.index"), (false, false));
    printed(&folder, "build line.npy --queries line.npy --out tuned.index");
    assert_eq!(state("tuned.index"), (true, false));
    assert_eq!(report(&folder, "tune line.index line.npy --freeze")["queries"], 2000);
    printed(&folder, "remove line.index 12");
    assert_eq!(report(&folder, "rebuild line.index")["vectors_indexed"], 1999);
    assert_eq!((state("line.index"), nearest(&folder)), ((true, true), [13.into(), 1999.into()]));
}

#[test]
fn a_failure_says_why_and_leaves_the_file() {
    let folder = folder();
    let index = || std::fs::read(folder.path().join("line.index")).unwrap();
    let before = index();
    std::fs::write(folder.path().join("wide.csv"), "1,2\n3,4\n").unwrap();
    std::fs::write(folder.path().join("ids.txt"), "5000\n3\n").unwrap();
    std::fs::write(folder.path().join("cut.index"), &before[..5000]).unwrap();
    let mut cases = [
        ("add line.index wide.csv", 1, "have 2"),
        ("add line.index two.npy --ids ids.txt", 1, "id 3 is in the index already: give --upsert"),
        ("remove line.index 1 2000", 1, "id 2000"),
        ("search cut.index two.npy", 1, "truncated"),
        ("info two.npy", 1, "not a usable index"),
        ("build line.npy --out line.npy", 1, "named twice"),
        ("search line.index two.npy --out line.index", 1, "named twice"),
        ("search line.index two.npy --recall 2", 2, "at most 1"),
        ("search line.index two.npy --recall 0.9 --ef 9", 2, "cannot be used with"),
    ]
    .map(|(arguments, status, part)| (command(&folder, arguments), status, part))
    .into_iter()
    .collect::<Vec<_>>();
    if cfg!(unix) {
        // A limit on the size of files fails a write part of the way through, as a full disk does.
        let mut limited = Command::new("sh");
        let script = "trap '' XFSZ; ulimit -f 64; exec \"$0\" index add line.index two.npy";
        limited.current_dir(&folder).args(["-c", script, env!("CARGO_BIN_EXE_gpu-accel")]);
        cases.push((limited, 1, "cannot write line.index"));
    }
    for (mut command, status, part) in cases {
        let output = command.output().unwrap();
        assert!(
            output.status.code() == Some(status)
                && String::from_utf8_lossy(&output.stderr).contains(part),
            "{output:?}"
        );
        assert!(index() == before && folder.path().read_dir().unwrap().count() == 6);
    }
}

#[test]
fn commands_that_add_at_once_lose_no_rows() {
    let folder = folder();
    let children = [(); 8].map(|()| command(&folder, "add line.index two.npy").spawn().unwrap());
    assert!(children.into_iter().all(|child| child.wait_with_output().unwrap().status.success()));
    assert_eq!(report(&folder, "info line.index")["rows"], 2016);
}

#[test]
fn a_kill_during_a_save_leaves_the_old_index_or_the_new() {
    let folder = folder();
    let mut rows = 2000;
    let mut interrupted = 0;
    let files = || folder.path().read_dir().unwrap().count();
    let changed = || folder.path().metadata().unwrap().modified().unwrap();
    for attempt in 0..200 {
        let before = changed();
        let mut child = command(&folder, "add line.index two.npy").spawn().unwrap();
        // The save has begun once a temporary file has come or gone.
        while (files() == 3 || changed() == before) && child.try_wait().unwrap().is_none() {}
        std::thread::sleep(std::time::Duration::from_micros(attempt % 10 * 60));
        child.kill().and_then(|()| child.wait()).unwrap();

        let now = report(&folder, "info line.index")["rows"].as_u64().unwrap();
        assert!(now == rows || now == rows + 2);
        (interrupted, rows) = (interrupted + usize::from(now == rows), now);
        if interrupted == 10 {
            break;
        }
    }
    assert!(interrupted > 0, "no kill came during a save");
    printed(&folder, "add line.index two.npy");
    assert_eq!(files(), 3);
}

#[test]
fn a_flat_index_that_a_program_saved_is_searched_and_changed() {
    let folder = folder();
    let rows: Vec<_> = (0..2000).map(|at| [at as f32]).collect();
    let path = folder.path().join("line.index");
    FlatIndex::from_rows(&rows, Metric::L2).unwrap().save(&path).unwrap();
    assert_eq!(nearest(&folder), [12, 1999]);
    printed(&folder, "add line.index two.npy");
    printed(&folder, "remove line.index 2000 12");
    assert_eq!(nearest(&folder), [13, 2001]);
    assert_eq!(FlatIndex::load(&path).unwrap().get(2001), Some(&[2500.0][..]));
    assert_eq!(report(&folder, "info line.index")["kind"], "flat");
    assert_eq!(report(&folder, "eval line.index two.npy")["recall"], 1.0);

    let refusal = command(&folder, "rebuild line.index").output().unwrap().stderr;
    assert!(
        String::from_utf8(refusal)
            .unwrap()
            .contains("flat index, which is exact and has nothing to rebuild")
    );
}

#[test]
fn an_ivf_index_is_built_from_a_folder_and_changed_in_place() {
    let folder = folder();
    let write = |name: &str, text: String| std::fs::write(folder.path().join(name), text).unwrap();
    std::fs::create_dir_all(folder.path().join("shards/later")).unwrap();
    for (name, rows) in [
        ("shards/_SUCCESS", 0..0),
        ("shards/9.csv", 0..700),
        ("shards/10.csv", 700..1500),
        ("shards/later/1.csv", 1500..2000),
    ] {
        write(name, rows.fold("x\n".into(), |text, row| text + &format!("{row}.0\n")));
    }
    assert_eq!(
        report(&folder, "build shards --out line.index --kind ivf --half")["vectors_indexed"],
        2000
    );
    assert_eq!(nearest(&folder), [12, 1999]);
    let info = report(&folder, "info line.index");
    assert_eq!(
        [&info["kind"], &info["half"], &info["column_names"]],
        [&json!("ivf"), &json!(true), &json!(["x"])]
    );
    assert_eq!(report(&folder, "search line.index two.npy --probes 9999")["probes"], info["lists"]);

    assert_eq!(report(&folder, "add line.index two.npy")["first_id"], 2000);
    printed(&folder, "remove line.index 2000 12");
    for change in ["tune line.index two.npy", "rebuild line.index"] {
        printed(&folder, change);
        assert_eq!(nearest(&folder), [13, 2001]);
    }
    assert_eq!(report(&folder, "eval line.index two.npy")["recall"], 1.0);

    write("ids.txt", "1\n2\n".into());
    write("shards/later/2.csv", "x\n1.5\n1e9\n".into());
    for (arguments, words) in [
        ("search line.index two.npy --ef 5", "--probes, not --ef"),
        ("build line.npy --out line.index --half", "for --kind ivf"),
        (
            "build shards --out line.index --kind ivf --ids ids.txt",
            "has 2 ids, and shards has at least 700 rows",
        ),
        (
            "build shards --out line.index --kind ivf --half",
            "2.csv: row 1 of the vectors is too large",
        ),
    ] {
        let output = command(&folder, arguments).output().unwrap();
        assert!(
            !output.status.success() && String::from_utf8_lossy(&output.stderr).contains(words),
            "{output:?}"
        );
    }
    assert_eq!(nearest(&folder), [13, 2001]);
}

#[test]
fn commands_that_change_an_ivf_index_at_once_lose_nothing_and_never_disturb_its_readers() {
    let folder = folder();
    printed(&folder, "build line.npy --out line.index --kind ivf");
    let run = |arguments: String| command(&folder, &arguments).spawn().unwrap();
    let pairs = (5..13).map(|id| {
        [run(format!("remove line.index {id}")), run("search line.index two.npy -k 30".into())]
    });
    for child in pairs.flatten().collect::<Vec<_>>() {
        assert!(child.wait_with_output().unwrap().status.success());
    }
    assert_eq!(report(&folder, "info line.index")["rows"], 1992);
}

#[cfg(target_os = "linux")]
#[test]
fn a_cap_on_memory_is_an_error_and_never_an_abort() {
    let folder = tempfile::tempdir().unwrap();
    let host = ArrOgpuModule::on(&Device::cpu()).unwrap();
    for (name, columns) in [("a.npy", 32), ("b.npy", 1)] {
        let array = host.random(1).normal::<f32>(&[30_000, columns]).unwrap();
        array.save(folder.path().join(name)).unwrap();
    }
    let build = "index build a.npy --out a.index --kind";
    for arguments in ["lstsq a.npy b.npy".into(), format!("{build} graph"), format!("{build} ivf")]
    {
        let fails = |kibibytes: &u32| {
            let script = format!("ulimit -d {kibibytes}; exec \"$0\" {arguments} --device cpu");
            let mut shell = Command::new("sh");
            shell.args(["-c", &script, env!("CARGO_BIN_EXE_gpu-accel")]).current_dir(&folder);
            let output = shell.env("GPU_ACCEL_THREADS", "1").output().unwrap();
            let is_named = String::from_utf8_lossy(&output.stderr).contains("memory");
            assert!(
                output.status.success() || output.status.code() == Some(1) && is_named,
                "{output:?}"
            );
            !output.status.success()
        };
        // Some sandboxes ignore the cap, and then the first run succeeds.
        assert!((4000..200_000).step_by(2500).find(|cap| !fails(cap)).is_some());
    }
}

#[test]
fn a_header_alone_adds_nothing_and_a_damaged_shard_is_refused() {
    const BUILD: &str = "build shards --out shards.index --kind ivf";
    let folder = tempfile::tempdir().unwrap();
    let shards = folder.path().join("shards");
    std::fs::create_dir(&shards).unwrap();
    std::fs::write(shards.join("1.csv"), "x,y\n1.5,2.5\n").unwrap();
    std::fs::write(shards.join("0.csv"), "Access Denied\n").unwrap();
    let output = command(&folder, BUILD).output().unwrap();
    assert!(!output.status.success(), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stderr).contains("0.csv"), "{output:?}");

    std::fs::write(shards.join("0.csv"), "x,y\n").unwrap();
    assert_eq!(report(&folder, BUILD)["vectors_indexed"], 1);
}
