//! Builds, from memory and from files.

use std::ops::ControlFlow;

use super::*;

#[test]
fn batches_and_budgets_do_not_change_the_index_and_a_cancelled_build_keeps_its_rows() {
    let base = clustered(affordable(6000), 40, 20, 0.8);
    let hits = |index: &IvfIndex| {
        index.search_batch(base.slice(s![..40, ..]), 20, &SearchParams::probes(1)).unwrap()
    };
    let mut builder = IvfBuilder::new(IvfConfig::default().memory_budget(16 << 20)).unwrap();
    base.axis_chunks_iter(Axis(0), 333).for_each(|rows| builder.add_rows(rows).unwrap());
    assert_error(builder.add([9000, 5], &[[0.0; 40]; 2]), &["id 5"]);
    assert_error(builder.add_rows(&[0.0; 41]), &["is 41", "must be 40"]);
    let stop = |done| if done < 0.5 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    assert_error(builder.build_with_progress(stop), &["cancelled"]);

    let mut shares = Vec::new();
    let note = |done| {
        shares.push(done);
        ControlFlow::Continue(())
    };
    let index = builder.build_with_progress(note).unwrap();
    assert!(shares.is_sorted() && shares.last() == Some(&1.0) && builder.is_empty());
    assert_eq!(
        (index.stats().vectors_indexed, hits(&index)),
        (base.nrows(), hits(&build(base.view(), Metric::L2)))
    );
    assert_error(IvfBuilder::new(IvfConfig::default().memory_budget(5)), &["5 bytes"]);
    assert_error(
        IvfBuilder::new(IvfConfig::default().scratch_folder("no such folder")),
        &["no such folder"],
    );
}

#[test]
fn half_rows_halve_the_file_and_distances_are_to_the_rounded_rows() {
    let base = clustered(600, 256, 5, 0.5);
    let [mut half, single] = [true, false]
        .map(|is_half| build_with(base.view(), IvfConfig::default().half_rows(is_half)));
    let files = [&half, &single].map(|index| {
        let file = tempfile::NamedTempFile::new().unwrap();
        index.save(&file).map(|()| file).unwrap()
    });
    let [small, large] =
        files.each_ref().map(|file| file.path().metadata().unwrap().len() as usize);
    assert!(small < large * 6 / 10 && large < 4 * base.len() * 12 / 10, "{small}, {large}");

    let (rounded, queries) =
        (base.mapv(|value| f16::from_f32(value).to_f32()), base.slice(s![..5, ..]));
    let found = IvfIndex::load(&files[0]).unwrap().search_batch(queries, 4, &every_list()).unwrap();
    assert_exact(&found, rounded.view(), queries, 4, Metric::L2);
    for value in [7e4, 1e-7] {
        assert_error(half.add_rows(&[[1.0; 256], [value; 256]]), &["row 1", "f16"]);
    }
    assert_eq!(half.len(), 600);
}

#[test]
fn a_folder_brings_its_ids_labels_and_column_names_and_a_bad_file_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let mut builder = IvfBuilder::new(Default::default()).unwrap();
    assert_error(builder.add_path(&folder), &["empty"]);
    write("part-10.csv", "name,y,x\nfox,4.5,3.5\n");
    write("part-2.csv", "name,x,y\ncat,1.5,2.5\ndog,0.5,0.5\n");
    write(".hidden", "\0");
    for (text, words) in [("id,x,y\n1,0.5,0.5\n", "id 1"), ("x,y\n0.5,0.5\n1e99,0.5\n", "row 1")] {
        write("part-11.csv", text);
        assert_error(builder.add_path(&folder), &["part-11.csv", words]);
    }
    std::fs::remove_file(folder.path().join("part-11.csv")).unwrap();
    builder.add_path(&folder).unwrap();
    let index = builder.build().unwrap();
    assert_eq!(
        (index.len(), index.id_of("fox").unwrap(), &*index.row(2).unwrap()),
        (3, 2, &[3.5, 4.5][..])
    );
    assert_eq!(index.column_names().unwrap(), ["x", "y"]);

    write(
        "far.csv",
        &String::from_iter((0..200).map(|at| format!("{}.5,0.5\n", 1_000_000_000 + at * at % 997))),
    );
    assert_error(builder.add_path(folder.path().join("far.csv")), &["far.csv", "common origin"]);
}

#[test]
fn shards_with_no_rows_add_nothing_unless_all_are_so() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let mut builder = IvfBuilder::new(Default::default()).unwrap();
    write("part-0.csv", "x,y\n");
    write("part-2.csv", "x,y\n");
    assert_error(builder.add_path(folder.path().join("part-0.csv")), &["it has no rows"]);
    assert_error(builder.add_path(&folder), &["it has no rows"]);
    write("part-1.csv", "x,y\n1.5,2.5\n");
    builder.add_path(&folder).unwrap();
    let index = builder.build().unwrap();
    assert_eq!((index.len(), &*index.row(0).unwrap()), (1, &[1.5, 2.5][..]));
}

#[test]
fn a_damaged_shard_is_an_error_wherever_it_comes() {
    for rows in ["x,y\n1.5,2.5\n", "1.5,2.5\n3.5,0.5\n"] {
        for name in ["part-0.csv", "part-2.csv"] {
            let folder = tempfile::tempdir().unwrap();
            std::fs::write(folder.path().join("part-1.csv"), rows).unwrap();
            std::fs::write(folder.path().join(name), "Access Denied\n").unwrap();
            let mut builder = IvfBuilder::new(Default::default()).unwrap();
            assert_error(builder.add_path(&folder), &[name, "header of the other tables"]);
            assert!(builder.is_empty());
        }
    }
}
