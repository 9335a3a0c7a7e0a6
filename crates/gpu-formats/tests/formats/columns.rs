//! Which columns are values, in what order, and what is said of the others.

use super::*;

fn plain() -> ReadOptions {
    ReadOptions::default()
}

fn names(names: &str) -> Vec<String> {
    names.split(',').map(String::from).collect()
}

#[test]
fn row_numbers_and_ids_are_never_values() -> Result {
    let ids = [
        "id",
        "ID",
        "index",
        "rownames",
        "Unnamed: 0",
        "",
        "user_id",
        "PassengerId",
        "__index_level_0__",
        "No.",
    ];
    for name in ids {
        let input = input("t.csv", format!("{name},x\n1,0.5\n2,4\n"));
        assert_eq!(matrix(&input, &plain())?, contents(&[[0.5], [4.0]], Some("1|2")), "{name}");
        assert_eq!(
            tensor(&input, &plain())?.left_out.columns,
            [if name.is_empty() { "1" } else { name }]
        );
    }
    assert_eq!(read("t.csv", "Unnamed: 0,x\n0.5,1\n")?.0, [[1.0]]);
    assert_eq!(read_with("t.csv", "id,x\n7,1\n", plain().header(false))?.0, [[1.0]]);
    // R's write.table, of a subset of rows.
    assert_eq!(
        read("t.txt", "\"x\" \"y\"\n\"3\" 1 2\n\"7\" 3 4\n")?,
        contents(&[[1.0, 2.0], [3.0, 4.0]], Some("3|7"))
    );
    assert_refused(
        read("t.csv", "id,title\n1,a\n2,b\n"),
        r#"no column of numbers but the ids in "id""#,
    );
    Ok(())
}

#[test]
fn no_other_column_of_numbers_is_dropped_for_its_name() -> Result {
    for header in ["grid,x", "COVID,x", "row,x", "index,x"] {
        let last = if header == "index,x" { 1.5 } else { 7.0 };
        assert_eq!(
            read("t.csv", format!("{header}\n1,2\n{last},3\n"))?.0,
            [[1.0, 2.0], [last, 3.0]],
            "{header}"
        );
    }
    let text = "name,x,class\nann,1,1\nbob,1,900\n";
    assert_refused(read("t.csv", text), r#"the column "class" is ambiguous"#);
    let with_labels = |name: &str| {
        read_with("t.csv", text, plain().label_column(LabelColumn::Named(name.into())))
    };
    assert_eq!(with_labels("name")?, contents(&[[1.0, 1.0], [1.0, 900.0]], Some("ann|bob")));
    assert_eq!(with_labels("class")?, contents(&[[1.0], [1.0]], Some("1|900")));
    assert_eq!(
        read_with("t.csv", text, plain().columns(["class", "2"]))?.0,
        [[1.0, 1.0], [900.0, 1.0]]
    );
    assert_eq!(table(&input("t.csv", text), &plain())?.value_columns(&plain())?, [1, 2]);
    Ok(())
}

#[test]
fn whatever_is_left_out_is_reported() -> Result {
    let text = "Flats\n,name,ok,area,notes,day,,rent\n,,,m2,,,,$\n,a,True,40,,2020-01-02,,9\n,b,FALSE,65,,2020-01-03,,7\n";
    let input = input("t.csv", text);
    assert_eq!(
        matrix(&input, &plain())?,
        contents(&[[1.0, 40.0, 9.0], [0.0, 65.0, 7.0]], Some("a|b"))
    );
    let tensor = tensor(&input, &plain())?;
    assert_eq!(
        (tensor.left_out.columns, tensor.left_out.lines),
        (names("name,notes,day"), vec![3])
    );
    assert_eq!(tensor.column_names, Some(names("ok,area,rent")));

    let lines = |text| {
        super::tensor(&super::input("t.csv", text), &plain()).map(|found| found.left_out.lines)
    };
    assert_eq!((lines("ann,,\nbob,1,2\n")?, lines("Survey\nbob,1,2\n")?), (vec![1], vec![]));

    let late = "1,,2\n".repeat(20_000) + "1,5,2\n";
    assert_refused(read("t.csv", late), "line 20001: column 2 has a value");
    Ok(())
}

#[test]
fn columns_are_matched_by_name_or_refused() -> Result {
    let matched = |text, wanted| {
        read_with("t.csv", text, plain().matching(&names(wanted))).map(|found| found.0)
    };
    assert_eq!(matched("name,Weight,height\nann,90,150\n", "height,weight")?, [[150.0, 90.0]]);
    assert_eq!(matched("x,X\n1,2\n", "X,x")?, [[2.0, 1.0]]);
    assert_eq!(matched("class,id,x\n3,4,5\n", "x,class")?, [[5.0, 3.0]]);
    assert_eq!(matched("class,x\n3,5\n", "x")?, [[5.0]]);
    assert_eq!(matched("a,b\n1,2\n", "y,x")?, [[1.0, 2.0]]);
    assert_eq!(matched("1,2\n", "y,x")?, [[1.0, 2.0]]);
    assert_eq!(matched("# y,x\n1,2\n", "x,y")?, [[2.0, 1.0]]);
    assert_eq!(matched("# of rooms,area\n1,2\n", "area,# of rooms")?, [[2.0, 1.0]]);
    assert_refused(matched("y,w,x\n1,2,3\n", "x,y,z"), r#"it lacks "z", and has "w""#);
    assert_refused(
        matched("y,w,x\n1,2,3\n", "x,y"),
        r#"it also has "w"; set the option `columns`"#,
    );
    assert_refused(matched("y,x,x\n1,2,3\n", "x,y"), r#"it also has "x""#);
    assert_refused(matched("x\n1\n", "x,y"), r#"it lacks "y""#);
    Ok(())
}

#[test]
fn text_becomes_indicators_against_a_baseline() -> Result {
    let text = "city,y,kind\nRome,1,b\noslo,2,None\nNA,3,b\nBern,,b\nRome,5,None\nZug,6,b\n";
    let encoded = |intercept| -> Result<(Vec<String>, String)> {
        let mut table = table(&input("t.csv", text), &plain().allow_missing(true))?;
        table.use_indicators(&[0, 2], &[1], intercept)?;
        let mut bytes = Vec::new();
        table.read(&[0, 2], 3, Scalar::F64, &mut bytes)?;
        let values: Vec<f64> = bytemuck::pod_collect_to_vec(&bytes);
        Ok(([0, 2].map(|column| table.value_names(column)).concat(), format!("{values:?}")))
    };
    let (found, values) = encoded(true)?;
    assert_eq!(found, names("city=Rome,city=Zug,kind=None"));
    assert_eq!(values, "[1.0, 0.0, 0.0, 0.0, 0.0, 1.0, NaN, NaN, 0.0]");
    assert_eq!(encoded(false)?.0, names("city=oslo,city=Rome,city=Zug,kind=None"));

    let indicators =
        |text: String| table(&input("t.csv", text), &plain())?.use_indicators(&[0], &[1], true);
    assert_refused(indicators("c,y\na,1\na,2\n".into()), "needs two categories");
    assert_refused(
        indicators((0..3000).map(|row| format!("c{row},1\n")).collect::<String>()),
        "more than 2000",
    );
    Ok(())
}

#[test]
fn a_value_that_the_type_cannot_hold_is_refused_with_its_line() {
    for (value, scalar) in [
        ("300", Scalar::U8),
        ("-1", Scalar::U32),
        ("3000000000", Scalar::I32),
        ("2.5", Scalar::I32),
        ("9223372036854775808", Scalar::I64),
        ("1e39", Scalar::F32),
        ("70000", Scalar::F16),
    ] {
        for text in [format!("1\n{value}\n"), format!("[1]\n[{value}]\n")] {
            let mut tensor = tensor(&input("t.txt", text), &plain()).unwrap();
            let outcome = tensor.read(0, scalar, &mut vec![0; 2 * scalar.size()]);
            assert_refused(
                outcome,
                &format!("line 2: column 1 has \"{value}\", which {scalar} cannot hold"),
            );
        }
    }
}

#[test]
fn the_ids_are_the_column_that_is_plainly_theirs() -> Result {
    let ids = |text, options: ReadOptions| {
        gpu_formats::open(&input("t.csv", text), &options)?.1.into_ids()
    };
    for text in
        ["id,year\n70,1999\n50,2000\n", "id,title\n70,ant\n50,cow\n", ",0\n0,70\n1,50\n", "70,50"]
    {
        assert_eq!(ids(text, plain())?, [70, 50], "{text}");
    }
    let years = "user_id,year\n70,1999\n50,2000\n";
    assert_refused(ids(years, plain()), r#"any of its columns "user_id", "year" may be the ids"#);
    assert_eq!(ids(years, plain().label_column(LabelColumn::At(1)))?, [70, 50]);
    Ok(())
}
