//! CSV and TSV as they are really saved. Each gives the clean file's numbers, or an error with its line.

use super::*;

const ROWS: [[f32; 3]; 3] = [[0.5, -2.0, 1234.5], [4.0, 5.25, 6.0], [7.0, 8.0, 9.0]];
const BARE: &str = "0.5,-2,1234.5\n4,5.25,6\n7,8,9\n";
const LABELLED: &str = "ant,0.5,-2,1234.5\n42,4,5.25,6\ncow,7,8,9\n";

/// The ways to save `table` that change nothing.
fn saves_of(table: &str) -> Vec<Vec<u8>> {
    let each_line = |edit: &dyn Fn(&str) -> String| table.lines().map(|x| edit(x) + "\n").collect();
    let texts: [String; 16] = [
        table.into(),
        table.trim_end().into(),
        table.replace('\n', "\r\n"),
        table.replace('\n', "\r"),
        table.replacen('\n', "\r", 2),
        table.replace('\n', "\n \n") + ",,,\n",
        table.replace(',', "\t"),
        table.replace(',', ", "),
        table.replace(',', ";").replace('.', ","),
        table.replace(',', ";").replace('.', ",").replace("1234", "1.234"),
        table.replace("1234.5", "\"1,234.5\"").replace('-', "−"),
        format!("\u{feff}Survey of 2024\n\n{table}"),
        format!("sep=,\n# made by hand\n{table}"),
        each_line(&|line| format!("{line},")),
        each_line(&|line| format!(",{line}")),
        each_line(&|line| format!("\"{}\"", line.replace(',', "\",\""))),
    ];
    let wide = format!("\u{feff}{table}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    texts.into_iter().map(String::into_bytes).chain([wide, gzip(table)]).collect()
}

#[test]
fn ordinary_saves_give_the_clean_result() {
    let labels = Some("ant|42|cow");
    for (table, labels) in [
        (BARE.into(), None),
        (format!("x,y,z\n{BARE}"), None),
        (LABELLED.into(), labels),
        (format!("animal,x,y,z\n{LABELLED}"), labels),
        (format!(",0,1,2\n{LABELLED}"), labels),
        (format!("word,0,1,2\n{LABELLED}"), labels),
    ] {
        for bytes in saves_of(&table) {
            for name in ["T.CSV", "t.txt"] {
                let text = String::from_utf8_lossy(&bytes);
                let found = read(name, &bytes).unwrap_or_else(|error| panic!("{text:?}: {error}"));
                assert_eq!(found, contents(&ROWS, labels), "{text:?}");
            }
        }
    }
}

#[test]
fn labels_and_headers_are_found_as_programs_write_them() {
    for (table, labels) in [
        (&b"# x y\n1.5e+00 2.0e+00\n  3.5   4.0\n"[..], None),
        (b",0,1\n0,1.5,2.0\n1,3.5,4.0\n", Some("0|1")),
        (b"\"x\" \"y\"\n\"1\" 1.5 2\n\"2\" 3.5 4\n", Some("1|2")),
        (b"id,x,y,notes\n70,1.5,2,\n50,3.5,4,\"late, again\"\n", Some("70|50")),
        (b"x,y,species\n1.5,2,caf\xe9\n3.5,4,\"two\nlines\"\n", Some("café|two\nlines")),
        (b"x;y;Tag\n1,5;2;12.03.2020\n3,5;4;13.03.2020\n", Some("12.03.2020|13.03.2020")),
        (b"1|a,1.5,2\n2|b,3.5,4\n", Some("1|a|2|b")),
        (b"007,1.5,2\n120,3.5,4\n", Some("007|120")),
        (b"item 1\t1.5\t2\nitem 2\t3.5\t4\n", Some("item 1|item 2")),
        (b"firm,x,y\nTotal,1.5,2\nShell,3.5,4\n", Some("Total|Shell")),
        (b"x,y\nm,kg\n1.5,2\n3.5,4\n", None),
        (b"x,y\n%,[kg]\n1.5,2\n3.5,4\n", None),
        (b"x,y\n-,-\n1.5,2\n3.5,4\n", None),
        (
            b"text,v\n# Setup,\"[1.5,2]\"\n\"Chapter\n1\nIt was\",\"[3.5,4]\"\n",
            Some("# Setup|Chapter\n1\nIt was"),
        ),
        (
            b"x,y,at\n1.5,2,\"Flat 2,\n12, 14, High St\"\n3.5,4,b\n",
            Some("Flat 2,\n12, 14, High St|b"),
        ),
        (b"tags,x,y\n3|5|7|9|4|4,1.5,2\n1|2|7|9|1|1,3.5,4\n", Some("3|5|7|9|4|4|1|2|7|9|1|1")),
        (b",,x,y\n0,0,1.5,2\n0,1,3.5,4\n", Some("0|0")),
        (b"# id,x,y\n7,1.5,2\n9,3.5,4\n", Some("7|9")),
        (b"name 2019 2020\nann 1.5 2\nbob 3.5 4\n", Some("ann|bob")),
        (b"time,Na\n1.5,2\n3.5,4\n", None),
        (b"x,y,n\n1.5,2,\x93Gr\xf6\xdfe\x94 in \x80\n3.5,4,1st\n", Some("“Größe” in €|1st")),
        (b"x,y,uuid\n1.5,2.0,3f2a-9c\n3.5,4.0,77e0-b1\n", Some("3f2a-9c|77e0-b1")),
        (b"Rows:,2\nname,x,y\n,kg,cm\na,1.5,2\nname,x,y\nb,3.5,4\n", Some("a|b")),
    ] {
        let text = String::from_utf8_lossy(table);
        let found = read("t.txt", table).unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(found, contents(&[[1.5, 2.0], [3.5, 4.0]], labels), "{text:?}");
    }
}

#[test]
fn a_first_row_that_counts_is_a_header_only_where_that_is_plain() -> Result {
    assert_eq!(read("t.csv", "0,1,2\n0.5,1.0,2.5\n")?.0, [[0.5, 1.0, 2.5]]);
    assert_eq!(read("t.csv", "0,1,2\n3,4,5\n")?.0, [[0.0, 1.0, 2.0], [3.0, 4.0, 5.0]]);
    assert_eq!(read("t.csv", "1,2,3\n0.5,1.5,2.5\n")?.0.len(), 2);
    for table in ["0,1,2\n9,4,5\n", "0,1\n0.5,0.5\n", "2019,2020\n3,4\n", ",10,20\na,0.5,1.5"] {
        assert_refused(read("t.csv", table), "line 1 may be a header");
        for (header, rows) in [(true, 1), (false, 2)] {
            assert_eq!(
                read_with("t.csv", table, ReadOptions::default().header(header))?.0.len(),
                rows
            );
        }
    }
    Ok(())
}

#[test]
fn a_stated_header_may_have_names_that_look_like_values() -> Result {
    for names in ["10%,90%", "False,True"] {
        let table = format!("{names}\n1.5,2\n3.5,4\n");
        let found = read_with("t.csv", table, ReadOptions::default().header(true))?;
        assert_eq!(found, contents(&[[1.5, 2.0], [3.5, 4.0]], None), "{names}");
    }
    Ok(())
}

#[test]
fn ambiguity_and_damage_are_refused_with_their_line() {
    for (table, cause) in [
        (
            "x;y\r\n\r\n1.234;2\r\n",
            "line 3: column \"x\" has \"1.234\", which may be 1.234 or 1234",
        ),
        ("1.5;2\n3,5;4\n", "line 2: column 1 has \"3,5\", but the decimal mark is a point"),
        ("1,2\r3,NA\r", "line 2: column 2 has \"NA\""),
        ("x,y\nNA,NA\n1,2\n", "line 2: column \"x\" has \"NA\""),
        ("nan,nan\n1,2\n3,4\n", "line 1: column 1 has \"nan\""),
        ("x,y\n<NA>,\\N\n1.5,2\n3,4\n", "line 2: column \"x\" has \"<NA>\""),
        ("-nan(ind),-nan(ind)\n1.5,2\n3,4\n", "line 1: column 1 has \"-nan(ind)\""),
        ("x;v;y\n1;1.5 2.5;2\n3;3.5 4.5;4\n", "line 2: column \"v\" has \"1.5 2.5\""),
        ("-inf\n1.5\n2.5\n", "line 1: column 1 has \"-inf\""),
        ("a,#DIV/0!,NA\nb,1,2\nc,3,4\n", "line 1: column 2 has \"#DIV/0!\""),
        ("name,x,y\na,,\nb,1,2\n", "line 2: column \"x\" is empty"),
        ("name,x\na,about 1\nb,2\nc,3\n", "line 2: column \"x\" has \"about 1\""),
        ("1,,3\n4,5,6\n", "line 1: column 2 is empty"),
        (",2,3\n4,5,6\n", "line 1: column 1 is empty"),
        ("price,x\n$1.50,2\n$2.50,3\n", "line 2: column \"price\" has \"$1.50\""),
        ("x,y\n10kg,2\n30kg,4\n", "line 2: column \"x\" has \"10kg\""),
        ("1.0D+00,2\nnp.float32(3.0),4\n", "line 1: column 1 has \"1.0D+00\""),
        ("x\n1,5\n2,5\n", "one column with decimal commas"),
        ("x,mass\n1,2 kg\n3,4 kg\n", "line 2: column \"mass\" has \"2 kg\""),
        ("1,2\n3,4,5\n6,7,8\n", "line 1: it begins \"1\" and has 2 cells; the usual row has 3"),
        ("x,y\n1,5,2,5\n", "line 2: it begins \"1\" and has 4 cells; the header has 2"),
        ("1,2\n3,4\nfive,6\n", "line 3: column 1 has \"five\""),
        ("x,2020\n1,2\n3,4\n", "`header`"),
        ("a,1,2\n\"b,3,4\nc,5,6\nd\",7,8\n", "line 2: a quote is not closed"),
        ("a,1\nb,2\nTotal,3\n", "line 3 seems to be a row of totals"),
        ("n,x\na,1\nb,2\nSum,3\nMean,1.5\n", "line 5 seems to be a row of totals"),
        ("n,x,y\na,-,-\nb,1,2\n", "line 2: column \"x\" has \"-\""),
        ("x,y,a,b,note\n1,2,u,v,a\n2,4,u,v,\"b\n3,5,u,v,c\n", "line 3: a quote is not closed"),
        (
            "t\tv\na\t[1,0]\n\"He said\t[0,1]\nb\t[3,3]\na 5\" nail\t[5,5]\n",
            "line 3: a quote is not closed",
        ),
        ("n,x\na,1\nb,2\nTotal,3\nCount,2\nSD,0.7\n", "line 4 seems to be a row of totals"),
        ("n,x\na,1\nb,2\nAll,3\n", "line 4 seems to be a row of totals"),
        ("x\n1\n\"\"\n3\n", "line 3: column \"x\" is empty"),
        ("x,y\na,b\na,b\na,b\na,b\n1,2\n3,4\n", "line 5: column \"x\" has \"a\""),
        ("sample,400,410,420\na,0.5,0.25,1.5\n", "line 1 may be a header"),
        ("y\nunknown\n1\n2\n", "line 2: column \"y\" has \"unknown\""),
        ("x,y\n1,2\n3,1e999\n", "line 3: column \"y\" has \"1e999\", which is not a finite"),
        ("```\n1,2\n3,4\n```\n", "line 4: it begins \"```\""),
        ("x,y\na,b\n", "no rows of numbers"),
        ("\n \n", "it is empty"),
    ] {
        assert_refused(read("t.csv", table), cause);
    }
}

#[test]
fn options_resolve_ambiguity() -> Result {
    let with = |table, options| read_with("t.csv", table, options);
    let labels = |column| ReadOptions::default().label_column(column);
    assert_eq!(
        with("1.234;2", ReadOptions::default().decimal_mark(DecimalMark::Comma))?.0,
        [[1234.0, 2.0]]
    );
    assert_eq!(
        with("5,1\n6,2", labels(LabelColumn::At(0)))?,
        contents(&[[1.0], [2.0]], Some("5|6"))
    );
    assert_eq!(
        with("x,y\n5,1", labels(LabelColumn::Named("Y".into())))?,
        contents(&[[5.0]], Some("1"))
    );
    assert_eq!(with("id,x\n5,1", labels(LabelColumn::None))?, contents(&[[5.0, 1.0]], None));
    for (mark, row) in [(DecimalMark::Comma, vec![1.5]), (DecimalMark::Point, vec![1.0, 5.0])] {
        assert_eq!(with("x\n1,5", ReadOptions::default().decimal_mark(mark))?.0, [row]);
    }
    assert_refused(with("x,y\n5,1", labels(LabelColumn::At(2))), "no such column");
    Ok(())
}

#[test]
fn rows_beyond_the_first_lines_are_read_and_checked() -> Result {
    let table: String = (0..30_000).map(|row| format!("{row},9007199254740993\r\n")).collect();
    let mut tensor = tensor(&input("t.csv", &table), &ReadOptions::default())?;
    let values = elements::<i64>(&mut tensor, Scalar::I64)?;
    assert!(values.into_iter().eq((0..30_000).flat_map(|row| [row, (1 << 53) + 1])));
    assert_refused(read("t.csv", table + "1,2,3"), "line 30001:");
    Ok(())
}

#[test]
fn the_encoding_is_found_however_late_it_shows() -> Result {
    let table = ["plain,1\n".repeat(20_000).as_bytes(), b"Z\xfcrich caf\xe9,2\n"].concat();
    assert!(read("t.csv", table)?.1.unwrap().ends_with("|Zürich café"));
    Ok(())
}

#[test]
fn a_name_tells_the_header_from_what_is_above_it() -> Result {
    for text in [
        "Survey of 2024\nx y\n1 2\n",
        "Rate,100\nGain,2\nx,y\n1,2\n",
        "# x,y\n1,2\n",
        "# x y\n1 2\n",
    ] {
        let options = ReadOptions::default().header_name("Y");
        assert_eq!(
            read_with("t.csv", text, options.columns(["y", "x"]))?.0,
            [[2.0, 1.0]],
            "{text}"
        );
    }
    assert_eq!(read("t.csv", "Survey of 2024\n\ny\n1\n2\n")?.0, [[1.0], [2.0]]);
    assert_eq!(
        read_with("t.csv", "x,2020\n1,2\n", ReadOptions::default().header_name("2020"))?.0,
        [[1.0, 2.0]]
    );
    Ok(())
}

#[test]
fn an_ordinary_word_in_the_last_row_is_no_summary() -> Result {
    assert_eq!(read("t.csv", "rating,x\naverage,1\ngood,2\naverage,3\n")?.0.len(), 3);
    assert_eq!(read("t.csv", "x,rating\n1,good\n2,poor\n3,average\n")?.0.len(), 3);

    let with_labels = |column| {
        read_with(
            "t.csv",
            "n,x,y\na,1,1\nb,2,2\nTotal,3,3\n",
            ReadOptions::default().label_column(column),
        )
    };
    assert_eq!(with_labels(LabelColumn::Named("N".into()))?.0.len(), 3);
    assert_refused(with_labels(LabelColumn::None), "a row of totals");
    assert_refused(with_labels(LabelColumn::At(2)), "a row of totals");
    Ok(())
}

#[test]
fn a_few_letters_are_enough_for_windows_1252_and_more_show_another_encoding() -> Result {
    use encoding_rs::{SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};
    let western = ["£", "µg", "Tromsø", "Forlì", "°C", "€", "Müller", "São Paulo", "m²"]
        .map(|word| (word, WINDOWS_1252));
    let others = [
        ("Население города Москва и области", WINDOWS_1251),
        ("東京都の人口と面積について", SHIFT_JIS),
    ];
    for (label, encoding) in western.into_iter().chain(others) {
        assert_eq!(
            read("t.csv", encoding.encode(&format!("name,x\n{label},1\n")).0)?.1.unwrap(),
            label
        );
    }
    Ok(())
}

#[test]
fn a_row_of_too_many_cells_is_refused() {
    assert_refused(read("t.csv", "1,".repeat(1 << 20) + "1"), "the limit is 1048576");
}

#[test]
fn an_unclosed_quote_does_not_bring_the_file_into_memory() {
    let endless =
        [gzip("a,1\n".repeat(20_000) + "\"b"), gzip(vec![b'x'; 1 << 20]).repeat(40)].concat();
    assert_refused(
        read("t.csv.gz", endless),
        "line 20001: a quote is not closed, or the row is longer",
    );
}

#[test]
fn a_last_row_of_sums_or_means_is_refused_unless_it_is_kept() -> Result {
    let rows = "12.31,407,0.52\n45.17,112,0.91\n3.08,958,0.13\n27.66,231,0.77\n";
    let sums = format!("{rows}88.22,1708,2.33\n");
    let counts: String = (0..20_000).map(|row| format!("{}\n", row % 100 * 3 + 1)).collect();
    for (table, cause) in [
        (sums.clone(), "line 5 has the sums"),
        (format!("x,y,z\n{sums}\n# end\n"), "line 6 has the sums"),
        (sums.replace(',', ";").replace('.', ","), "line 5 has the sums"),
        (format!("{rows}22.055,427,0.5825\n"), "line 5 has the means"),
        ("n,x,y\na,1.37,512\nb,8.02,77\nc,4.44,903\n,13.83,1492\n".into(), "line 5 has the sums"),
        (",x,y\n0,1.37,512\n1,8.02,77\n2,4.44,903\n3,13.83,1492\n".into(), "line 5 has the sums"),
        (
            "1.5,2.25,1.75,4\n7.31,0.5,3.02,1\n2.2,9.13,5.4,6\n11.01,11.88,10.17,11\n".into(),
            "line 4 has the sums",
        ),
        (counts + "2990000\n", "line 20001 has the sums"),
    ] {
        assert_refused(read("t.csv", &table), cause);
        assert_refused(read("t.csv", &table), "`keep_totals`");
        read_with("t.csv", &table, ReadOptions::default().keep_totals(true))?;
    }
    Ok(())
}

#[test]
fn a_last_row_that_may_match_by_chance_is_data() -> Result {
    for table in [
        "1,2\n3,4\n5,6\n9,12\n",
        "1.000000e+00,2.000000e+00\n3.000000e+00,4.000000e+00\n5.000000e+00,6.000000e+00\n9.000000e+00,1.200000e+01\n",
        "-1.414,907.25\n1.414,-907.25\n-3.777,512.5\n3.777,-512.5\n0,0\n",
        "1000000\n2000000\n4000000\n7000000\n",
        "12.31,407,0.52\n45.17,112,0.91\n3.08,958,0.13\n60.56,1477,0.4\n",
        "a,1.371,0.512\nb,8.023,0.077\nc,4.445,0.903\n<unk>,4.613,0.497333\n",
        "0,0.5\n1,2.25\n2,1.75\n3,0.125\n",
    ] {
        assert_eq!(read("t.csv", table)?.0.len(), table.lines().count(), "{table}");
    }
    Ok(())
}

#[test]
fn a_column_that_doubles_or_ends_in_a_filled_in_mean_is_data() -> Result {
    let powers = |last: u32| (0..=last).map(|power| format!("{}\n", 1u64 << power)).collect();
    let tables: [String; 5] = [
        powers(22),
        powers(23),
        powers(40),
        "1.25\n7.5\n3.916666667\n3\n3.916666667\n".into(),
        "1.25,1\n7.5,4\n3,4\n3.916666667,3\n".into(),
    ];
    for table in tables {
        assert_eq!(read("t.csv", &table)?.0.len(), table.lines().count(), "{table}");
    }
    Ok(())
}

#[test]
fn a_lone_column_with_decimal_commas_is_not_read_as_two() -> Result {
    let with = |mark| read_with("t.csv", "1,5\n3,05\n", ReadOptions::default().decimal_mark(mark));
    assert_refused(read("t.csv", "1,5\n3,05\n"), "as in \"3,05\"");
    assert_refused(read("t.txt", "1,5\n-0,25\n"), "`decimal_mark`");
    assert_eq!(with(DecimalMark::Comma)?.0, [[1.5], [3.05]]);
    assert_eq!(with(DecimalMark::Point)?.0, [[1.0, 5.0], [3.0, 5.0]]);
    for table in ["1,5\n3,0\n", "h,m\n1,50\n3,05\n", "1,5,2\n3,05,4\n"] {
        assert_eq!(read("t.csv", table)?.0[1][0], 3.0, "{table}");
    }
    Ok(())
}

#[test]
fn a_header_alone_is_a_table_with_no_rows() -> Result {
    let reason = |table, options| read_with("t.csv", table, options).unwrap_err().to_string();
    for table in ["x,y\n", "id;x;y", ",x\n\n", "# x,y\n", ",0,1\n", "id,0,1,2\n"] {
        assert_eq!(reason(table, ReadOptions::default()), "it has no rows", "{table}");
    }
    let names = ["0", "1", "2"].map(String::from);
    assert_eq!(reason("0,1,2\n", ReadOptions::default().matching(&names)), "it has no rows");
    assert_ne!(reason("NA,NA\n", ReadOptions::default()), "it has no rows");
    assert_eq!(read("t.csv", "0,1,2\n")?.0, [[0.0, 1.0, 2.0]]);
    Ok(())
}

#[test]
fn a_damaged_shard_is_not_a_table_with_no_rows() {
    let reason = |table: &str, options| read_with("t.csv", table, options).unwrap_err().to_string();
    let matching = || ReadOptions::default().matching(&["width", "height"].map(String::from));
    for table in ["width,height\n", "id;Height;Width\n", "# width,height\n"] {
        assert_eq!(reason(table, matching()), "it has no rows", "{table}");
        assert_ne!(reason(table, matching().header(false)), "it has no rows", "{table}");
    }
    for table in ["Access Denied\n", "width,hei", "width", "# failed\n"] {
        assert_refused(read_with("t.csv", table, matching()), "header of the other tables");
    }
    let no_names = ReadOptions::default().matching(&[]);
    assert_refused(read_with("t.csv", "Access Denied\n", no_names), "header of the other tables");

    let comments = "# width,height\n".repeat(100_000);
    for table in [format!("{comments}1,2\n"), format!("width,height\n{comments}1,2\n")] {
        assert_refused(read_with("t.csv", &table, matching()), "no rows of numbers in its first");
    }
}
