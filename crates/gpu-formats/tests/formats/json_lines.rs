//! JSON Lines, and vectors in one cell.

use super::*;

const ROWS: [[f32; 3]; 2] = [[0.5, -2.0, 1e-7], [4.0, 5.0, 6.0]];

#[test]
fn a_vector_is_read_however_it_is_written() {
    let objects = "{\"text\": \"a\", \"v\": [0.5, -2, 1e-7], \"n\": 3}\n\n{\"v\":[4,5,6],\"text\":\"\\u00e9\"}";
    for (name, text, labels) in [
        ("t.jsonl", objects, Some("a|é")),
        ("t.json", objects, Some("a|é")),
        ("t", "[0.5, -2, 1e-7]\r\n[4, 5, 6]\r\n", None),
        (
            "t",
            "{\"z\":0.5,\"y\":-2,\"x\":1e-7,\"id\":7}\n{\"id\":9,\"x\":6,\"y\":5,\"z\":4}",
            Some("7|9"),
        ),
        (
            "t",
            "{\"v\":\"[0.5,-2,1e-7]\",\"meta\":{\"a\":1}}\n{\"v\":\"[4,5,6]\",\"meta\":null}",
            None,
        ),
        ("t.csv", "text,v\na,\"[0.5, -2, 1e-7]\"\né,\"[4, 5, 6]\"\n", Some("a|é")),
        ("t.csv", "text,v\na,[0.5, -2, 1e-7]\né,[4,5,6]\n", Some("a|é")),
        ("t.tsv", "a\t[0.5, -2, 1e-7]\né\t[4, 5, 6]\n", Some("a|é")),
        ("t.csv", "id;v\n7;{0.5,-2,1e-07}\n9;{4,5,6}\n", Some("7|9")),
        ("t.csv", ",v\n0,\"[ 5.e-01 -2.e+00\n  1.e-07]\"\n1,[4. 5. 6.]\n", Some("0|1")),
        (
            "t.csv",
            "v\n\"[np.float32(0.5), np.float32(-2.0), np.float32(1e-07)]\"\n\"[4, 5, 6]\"\n",
            None,
        ),
        ("t.csv", "\"[0.5, -2, 1e-7]\"\n\"[4, 5, 6]\"\n", None),
        ("t.txt", "[0.5 -2 1e-7]\n[4 5 6]\n", None),
    ] {
        for (name, bytes) in [(name.into(), text.into()), (format!("{name}.gz"), gzip(text))] {
            let found = read(&name, bytes).unwrap_or_else(|error| panic!("{text:?}: {error}"));
            assert_eq!(found, contents(&ROWS, labels), "{text:?}");
        }
    }
}

#[test]
fn ambiguity_and_damage_are_refused_with_their_line() {
    for (name, text, cause) in [
        (
            "t",
            "{\"a\":[1,2],\"b\":[3]}",
            r#"2 columns of vectors: "a", "b"; set the option `tensor`"#,
        ),
        (
            "t",
            "{\"v\":[1,2]}\n\n{\"v\":[1]}",
            r#"line 3: column "v" has 1 value, and the first vector has 2"#,
        ),
        ("t", "{\"v\":[1,2]}\n{\"w\":1}", r#"line 2: column "v" is empty"#),
        ("t", "{\"v\":[1,null]}", r#"line 1: column "v" has "null""#),
        ("t", "{\"v\":[1,2]}\n{\"v\":[1,", "line 2: it is not one whole JSON object"),
        ("t.json", "[[1,2],[3,4]]", "one object or vector on each line"),
        ("t.json", "[\n {\"v\": [1]}\n]", "one object or vector on each line"),
        ("t.csv", "v\n[1. 2. ... 8. 9.]\n", r#"line 2: column "v" has "...""#),
        (
            "t.csv",
            "n,v\na,\"[1, 2]\"\nb,\"[1, 2\"\n",
            "line 3: column \"v\" has \"[1, 2\", which is not a vector",
        ),
    ] {
        assert_refused(read(name, text), cause);
    }
}

#[test]
fn what_python_writes_for_a_missing_value_is_one() -> Result {
    let text = "{\"x\":NaN,\"v\":[1,2]}\n{\"x\":\"2.5\",\"v\":[null,2]}\n{\"x\":1,\"v\":[1,NaN]}";
    let options = ReadOptions::default().columns(["x", "v"]);
    assert_refused(
        read_with("t", text, options.clone()),
        r#"line 1: column "x" has "NaN", which is a missing"#,
    );
    let found = read_with("t", text, options.allow_missing(true))?.0;
    assert_eq!(format!("{found:?}"), "[[NaN, 1.0, 2.0], [2.5, NaN, NaN], [1.0, NaN, NaN]]");
    Ok(())
}

#[test]
fn a_key_that_comes_late_is_reported() -> Result {
    let text = "{\"x\":1}\n".repeat(20_000) + "{\"x\":1,\"late\":2}";
    assert_eq!(tensor(&input("t", text), &ReadOptions::default())?.left_out.columns, ["late"]);
    Ok(())
}

#[test]
fn gzip_that_is_cut_short_or_damaged_is_refused() {
    let whole = gzip((0..500).map(|row| format!("{row},1\n")).collect::<String>());
    for len in 3..whole.len() {
        assert_refused(read("t.csv.gz", &whole[..len]), "truncated");
    }
    let mut damaged = whole.clone();
    damaged[whole.len() - 6] ^= 1;
    assert_refused(read("t.csv.gz", damaged), "damaged");
    assert_refused(read("t.fvecs.gz", whole), "unpack it first");
}
