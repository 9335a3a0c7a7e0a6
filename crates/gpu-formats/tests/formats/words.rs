//! The text of word2vec and GloVe, and the binary of word2vec.

use super::*;

const GLOVE: &str =
    "the 0.5 -1.25\n\" 2 3\n2010 4 5e-1\n, 6 7\n. . . 8 9\nno\u{a0}break 10 11\n# 12 13\n";

#[test]
fn ordinary_saves_give_the_clean_result() {
    let rows =
        [[0.5, -1.25], [2.0, 3.0], [4.0, 0.5], [6.0, 7.0], [8.0, 9.0], [10.0, 11.0], [12.0, 13.0]];
    let expected = contents(&rows, Some("the|\"|2010|,|. . .|no\u{a0}break|#"));
    for text in [GLOVE.into(), format!("7 2\n{GLOVE}")] {
        for saved in [
            text.trim_end().into(),
            text.replace('\n', " \r\n"),
            text.replace('\n', "\r"),
            text.replace('\n', "\n \n"),
            text.replace("the ", "the\t"),
            text.replace(' ', "\t").replace(".\t.\t.", ". . ."),
            text.replace("0.5 -1.25", "0,5  -1,25"),
            format!("\u{feff}{text}"),
        ] {
            for name in ["w.VEC", "w.txt", "w.tsv"] {
                let found = read(name, &saved).unwrap_or_else(|error| panic!("{saved:?}: {error}"));
                assert_eq!(found, expected, "{saved:?}");
            }
        }
    }
}

#[test]
fn numbered_nodes_are_words_only_below_their_counts() -> Result {
    assert_eq!(
        read("w.emb", "2 2\n7 1 2\n8 3 4\n")?,
        contents(&[[1.0, 2.0], [3.0, 4.0]], Some("7|8"))
    );
    assert_eq!(
        read("w.txt", "2 1\n7 1\n8 3\n")?,
        contents(&[[2.0, 1.0], [7.0, 1.0], [8.0, 3.0]], None)
    );
    Ok(())
}

#[test]
fn a_table_with_spaces_after_its_commas_is_not_words() -> Result {
    assert_eq!(read("t.csv", "a, 1\nb, 2\n")?, contents(&[[1.0], [2.0]], Some("a|b")));
    Ok(())
}

#[test]
fn damage_is_refused_with_its_line() {
    for (text, cause) in [
        ("a 1 2\nb 3 4\nc 5\n", "line 3: \"c\" has 1 value, and each word should have 2"),
        ("a 1 2\n\nb 3 4 5\n", "line 3: \"b\" has 3 values"),
        ("a 1 2\nb 3 4\nc 5 nan\n", "line 3: column 3 has \"nan\""),
        ("a 1 2\nb 3 4\nnew york 5\n", "line 3: column 2 has \"york\""),
        ("99999999999 2\na 1 2\n", "claims 99999999999 words, and it has 1"),
        ("1 99999999999\na 1 2\n", "each word 99999999999 values, and the limit"),
    ] {
        assert_refused(read("w.txt", text), cause);
    }
}

#[test]
fn a_word_may_end_in_a_number_where_the_counts_are_given() -> Result {
    assert_eq!(
        read("w.txt", "2 2\nWindows 7 1 2\nb 3 4\n")?,
        contents(&[[1.0, 2.0], [3.0, 4.0]], Some("Windows 7|b"))
    );
    assert_refused(read("w.txt", "2 2\na 1 2\nb 0.5 3 4\n"), "line 3: \"b\" has 3 values");
    Ok(())
}

fn binary(claimed: u32, rows: &[[f32; 2]; 2], end: &str) -> Vec<u8> {
    let entry = |word: &str, row: [f32; 2]| {
        [word.as_bytes(), row.map(f32::to_le_bytes).as_flattened(), end.as_bytes()].concat()
    };
    [format!("{claimed} 2\n").into_bytes(), entry("</s> ", rows[0]), entry("café ", rows[1])]
        .concat()
}

#[test]
fn binary_is_known_by_its_contents() -> Result {
    // The bytes of the last include a space and a line feed.
    for rows in [[[0.5, -2.0], [3.0, 4.0]], [[0.1, 0.2], [0.3, f32::from_le_bytes(*b" \n \n")]]] {
        for bytes in [binary(2, &rows, "\n"), binary(2, &rows, ""), gzip(binary(2, &rows, "\n"))] {
            assert_eq!(read("w.bin", bytes)?, contents(&rows, Some("</s>|café")));
        }
    }
    Ok(())
}

#[test]
fn binary_that_is_cut_short_or_miscounted_is_refused() {
    let rows = [[0.5, -2.0], [3.0, 4.0]];
    let options = || ReadOptions::default().format(gpu_formats::Format::Word2vec);
    let whole = binary(2, &rows, "");
    for len in 4..whole.len() {
        assert_refused(read_with("w.bin", &whole[..len], options()), "truncated");
    }
    assert_refused(
        read("w.bin", binary(4_000_000_000, &rows, "")),
        "claims 4000000000 words, and has 2",
    );
    assert_refused(read("w.bin", binary(1, &rows, "")), "claims 1 word, and more follow");
    assert_refused(read_with("w.bin", "1 99999999999\na \0", options()), "the limits are");
}
