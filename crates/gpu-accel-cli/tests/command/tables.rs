//! Every command reads a table by the same rules, and says what it left out.

use super::*;

/// The JSON that a command prints, or its message if it fails.
fn report(folder: &TempDir, arguments: &str) -> Result<Value, String> {
    let (_, out, messages) = run(folder, &format!("{arguments} --json"));
    serde_json::from_str(&out).map_err(|_| messages)
}

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = folder();
    files.iter().for_each(|(name, text)| write(&folder, name, text.replace(" / ", "\n")));
    folder
}

#[track_caller]
fn assert_refused(outcome: Result<Value, String>, cause: &str) {
    let message = outcome.unwrap_err();
    assert!(message.contains(cause), "{message:?} lacks {cause:?}");
}

#[track_caller]
fn assert_fit(report: Result<Value, String>, terms: &[&str], coefficients: &[f64]) -> Value {
    let report = report.unwrap();
    let found: Vec<f64> = serde_json::from_value(report["coefficients"].clone()).unwrap();
    assert_eq!(report["terms"], json!(terms));
    assert!(found.iter().zip(coefficients).all(|(x, y)| (x - y).abs() < 1e-9), "{report}");
    report
}

#[test]
fn row_numbers_are_no_predictor() {
    let rows = "1,1,2.1 / 2,3,5.9 / 3,2,4.2 / 4,7,13.8 / 5,4,8.1";
    for (corner, left_out) in [
        ("id,", "id"),
        ("rownames,", "rownames"),
        ("Unnamed: 0,", "Unnamed: 0"),
        (",", "1"),
        ("", "1"),
    ] {
        let folder = folder_with(&[("t.csv", &format!("{corner}x,y / {rows}"))]);
        let slope = 41.26 / 21.2;
        let fit = assert_fit(
            report(&folder, "lstsq t.csv --target y"),
            &["(intercept)", "x"],
            &[6.82 - 3.4 * slope, slope],
        );
        assert_eq!(fit["left_out"], json!([left_out]));
    }
}

#[test]
fn a_fit_takes_booleans_and_skips_units_but_not_a_firm_or_a_sum() {
    let folder = folder_with(&[
        (
            "t.csv",
            "firm,x,big,y / ,m,,kg / a,1,True,15 / Total,2,False,14 / c,3,True,19 / d,4,False,18",
        ),
        ("sum.csv", "name,x,y / a,1,12 / b,2,14 / c,3,16 / d,4,18 / Sum,10,60"),
        ("bare.csv", "01,12,1 / 02,14,2 / 03,20,5"),
    ]);
    let fit = assert_fit(
        report(&folder, "lstsq t.csv --target y"),
        &["(intercept)", "x", "big"],
        &[10.0, 2.0, 3.0],
    );
    assert_eq!((&fit["left_out"], &fit["skipped_lines"]), (&json!(["firm"]), &json!([2])));
    assert_fit(report(&folder, "lstsq bare.csv --target 2"), &["(intercept)", "3"], &[10.0, 2.0]);
    for command in [
        "lstsq sum.csv --target y",
        "lstsq sum.csv sum.csv",
        "search sum.csv sum.csv",
        "index build sum.csv --out i",
    ] {
        assert_refused(report(&folder, command), "line 6 seems to be a row of totals");
    }
}

#[test]
fn a_column_called_class_is_used_in_a_fit_and_ambiguous_in_a_search() {
    let folder = folder_with(&[
        ("a.csv", "area,class,city,age / 1,1,Oslo,0 / 0,2,Rome,0 / 0,3,Oslo,1 / 2,1,Bern,5"),
        ("b.csv", "id,price / 1,12 / 2,20 / 3,29 / 4,9"),
        ("s.csv", "name,x,class / ann,1,1 / bob,1,900"),
    ]);
    let fit = assert_fit(
        report(&folder, "lstsq a.csv b.csv"),
        &["area", "class", "age"],
        &[2.0, 10.0, -1.0],
    );
    assert_eq!((&fit["left_out"], &fit["b_left_out"]), (&json!(["city"]), &json!(["id"])));
    assert!(
        run(&folder, "lstsq a.csv b.csv")
            .1
            .contains(r#"of a.csv were left out of its values: ["city"]"#)
    );

    assert_refused(report(&folder, "search s.csv s.csv"), "\"class\" is ambiguous");
    let found = report(&folder, "search s.csv s.csv --label-column name").unwrap();
    assert_eq!(found["neighbors"][0][1]["distance"], 899.0);
    assert_eq!(
        (&found["left_out"], &found["query_left_out"]),
        (&json!(["name"]), &json!(["name"]))
    );
    assert!(run(&folder, "search s.csv s.csv --columns x").2.contains(r#"["name", "class"]"#));
}

/// R's `lm(y ~ x + city)` has these terms, and drops the same rows.
#[test]
fn text_becomes_indicators_and_incomplete_rows_are_dropped_on_request() {
    let folder = folder_with(&[
        (
            "t.csv",
            "x,city,y / 1,Rome,8 / 2,Oslo,2 / NA,Aba,9 / 3,Bern,7 / 4,,1 / 5,Rome,16 / 6,Bern,13 / 7,Oslo,",
        ),
        ("a.csv", "x / 1 / NaN / 3 / 4"),
        ("b.csv", "y / 2 / 5 / NA / 8"),
    ]);
    let command = "lstsq t.csv --target y --columns x,city";
    assert_refused(
        report(&folder, command),
        "line 4: column \"x\" has \"NA\", which is a missing value (see --drop-missing)",
    );
    let terms = ["(intercept)", "x", "city=Oslo", "city=Rome"];
    let fit = assert_fit(
        report(&folder, &format!("{command} --drop-missing")),
        &terms,
        &[1.0, 2.0, -3.0, 5.0],
    );
    assert_eq!((&fit["rows"], &fit["dropped_rows"]), (&json!(5), &json!(3)));
    assert_eq!(
        assert_fit(report(&folder, "lstsq a.csv b.csv --drop-missing"), &["x"], &[2.0])["dropped_rows"],
        2
    );
    assert!(!report(&folder, "search a.csv a.csv").unwrap_err().contains("--drop-missing"));
}

#[test]
fn missing_rows_never_shift_one_file_against_the_other() {
    let folder = folder_with(&[
        ("a.csv", r#"x / 1 / "" / 3 / 4 / 5"#),
        ("b.csv", r#"y / 2 / 4 / 6 / "" / 10"#),
        ("c.csv", "x / 1 /  / 3 / 4 / 5"),
        ("d.csv", "y / 2 / 4 / 6 /  / 10"),
    ]);
    assert_refused(report(&folder, "lstsq a.csv b.csv"), "line 3: column \"x\" is empty");
    assert_eq!(
        assert_fit(report(&folder, "lstsq a.csv b.csv --drop-missing"), &["x"], &[2.0])["dropped_rows"],
        2
    );
    assert_refused(
        report(&folder, "lstsq c.csv d.csv"),
        "c.csv has a blank row after 1 row, and d.csv after 3",
    );
    assert_fit(report(&folder, "lstsq c.csv c.csv"), &["x"], &[1.0]);
}

#[test]
fn an_index_matches_queries_and_added_rows_to_its_columns() {
    let folder = folder_with(&[
        ("base.csv", "name,height,weight / ann,150,90 / cy,90,150"),
        ("swapped.csv", "name,weight,height / bo,91,151"),
        ("other.csv", "name,weight,tall / bo,91,151"),
    ]);
    let nearest = |queries| {
        report(&folder, &format!("index search i {queries} -k 2")).unwrap()["neighbors"][0].take()
    };
    assert_eq!(
        report(&folder, "index build base.csv --out i").unwrap()["left_out"],
        json!(["name"])
    );
    assert_eq!(nearest("swapped.csv")[0]["label"], "ann");
    assert_eq!(report(&folder, "index add i swapped.csv").unwrap()["left_out"], json!(["name"]));
    assert_eq!(nearest("base.csv")[1]["label"], "bo");
    for command in ["search base.csv", "index search i", "index eval i", "index add i"] {
        assert_refused(
            report(&folder, &format!("{command} other.csv")),
            r#"it lacks "height", and has "tall""#,
        );
    }
}

#[test]
fn a_column_of_ids_gives_an_index_its_ids() {
    let folder = folder_with(&[
        ("t.csv", "id,name,x / 1,a,10 / 2,b,20 / 3,c,30"),
        ("new.csv", "id,name,x / 3,d,11"),
        ("twice.csv", "id,x / 1,1 / 1,2"),
    ]);
    let labels = || {
        let found = report(&folder, "index search i queries.npy").unwrap()["neighbors"][0].take();
        found
            .as_array()
            .unwrap()
            .iter()
            .map(|hit| format!("{} {}", hit["id"], hit["label"]))
            .collect::<Vec<_>>()
            .join(" ")
    };
    report(&folder, "index build t.csv --out i")
        .and_then(|_| report(&folder, "index remove i 1"))
        .unwrap();
    assert_eq!(labels(), r#"2 "b" 3 "c""#);
    assert_refused(report(&folder, "index add i new.csv"), "give --upsert");
    report(&folder, "index add i new.csv --upsert").unwrap();
    assert_eq!(labels(), r#"3 "d" 2 "b""#);
    assert_refused(
        report(&folder, "index build twice.csv --out j"),
        "its column \"id\" has 1 twice",
    );
}

#[test]
fn only_takes_the_ids_of_a_table_and_else_row_numbers() {
    let folder = folder_with(&[("t.csv", "id,x / 3,10 / 9,20 / 0,30"), ("ids.txt", "3 / 0 / 77")]);
    let hits = |base| {
        report(&folder, &format!("search {base} queries.npy --only ids.txt")).unwrap()["neighbors"]
            [1]
        .take()
    };
    assert_eq!(hits("base.npy"), json!([{"id": 3, "distance": 1.0}, {"id": 0, "distance": 29.0}]));
    assert_eq!(
        hits("t.csv"),
        json!([{"id": 2, "distance": 1.0, "label": "0"}, {"id": 0, "distance": 19.0, "label": "3"}])
    );
}

#[test]
fn close_points_far_from_the_origin_are_searched_truly_and_refused_by_an_index() {
    let offsets: Vec<_> = (0..200u32)
        .map(|row| [row * row % 499, row * 37 % 503].map(|x| f64::from(x) / 100.0))
        .collect();
    let lines = |origin: [f64; 2], round: fn(f64) -> f64| {
        offsets
            .iter()
            .map(|[x, y]| format!("{},{}\n", round(origin[0] + x), round(origin[1] + y)))
            .collect::<String>()
    };
    let far = [5.4e6, 4.5e5];
    let folder = folder_with(&[
        ("far.csv", &lines(far, |x| x)),
        ("whole.csv", &lines(far, |x| f64::from(x as f32))),
        ("near.csv", &lines([0.0; 2], |x| x)),
    ]);
    let found = report(&folder, "search far.csv far.csv -k 2").unwrap();
    for (row, [x, y]) in offsets.iter().enumerate() {
        let others = offsets.iter().filter(|&other| *other != [*x, *y]);
        let least = others.map(|[u, v]| (x - u).hypot(y - v)).fold(f64::MAX, f64::min);
        assert!((found["neighbors"][row][1]["distance"].as_f64().unwrap() - least).abs() < 1e-6);
    }
    report(&folder, "index build near.csv --out near")
        .and_then(|_| report(&folder, "index build whole.csv --out i"))
        .unwrap();
    for command in ["index build far.csv --out j", "index add i far.csv", "index search i far.csv"]
    {
        assert_refused(report(&folder, command), "an index holds float32");
    }
}

#[test]
fn parquet_and_hdf5_are_read_by_every_command() {
    let samples =
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../gpu-formats/tests/samples");
    let folder = folder();
    for name in ["snappy.parquet", "plain.parquet", "benchmark.hdf5"] {
        std::fs::copy(samples.join(name), folder.path().join(name)).unwrap();
    }
    let found = report(
        &folder,
        "search snappy.parquet benchmark.hdf5 --tensor embedding --query-tensor test -k 1",
    )
    .unwrap();
    assert_eq!(found["neighbors"][9], json!([{"id": 9, "distance": 0.0, "label": "é9"}]));
    report(&folder, "index build snappy.parquet --out i").unwrap();
    assert_eq!(
        report(&folder, "index search i plain.parquet -k 1").unwrap()["neighbors"][9][0]["id"],
        109
    );
    assert_fit(
        report(&folder, "lstsq plain.parquet --target y"),
        &["(intercept)", "x", "meta.z"],
        &[0.0, -4.0, 0.0],
    );
}

#[test]
fn standard_input_acts_as_a_file_everywhere() {
    let folder = folder_with(&[("t.csv", "x,y / 1,3 / 2,5 / 4,9"), ("ids.txt", "7 / 8 / 9")]);
    report(&folder, "index build t.csv --out i").unwrap();
    for (file, arguments, key) in [
        ("t.csv", "search - -", "neighbors"),
        ("base.npy", "search - queries.npy", "neighbors"),
        ("t.csv", "lstsq - --target 2", "coefficients"),
        ("t.csv", "lstsq - - --columns x", "coefficients"),
        ("t.csv", "index search i -", "neighbors"),
        ("i", "index search - t.csv", "neighbors"),
        ("ids.txt", "index build t.csv --ids - --out j", "vectors_indexed"),
    ] {
        let mut piped = command(&folder, &format!("{arguments} --json"));
        let mut child = piped.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(&std::fs::read(folder.path().join(file)).unwrap())
            .unwrap();
        let found: Value =
            serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
        let named: Vec<_> =
            arguments.split(' ').map(|word| if word == "-" { file } else { word }).collect();
        let expected = report(&folder, &named.join(" ")).unwrap();
        assert!(found[key] == expected[key] && !found[key].is_null(), "{arguments}: {found}");
    }
}
