//! `.npy`, `.npz`, `.safetensors`, and the `.fvecs` and `.fbin` families.

use std::io::Write;

use flate2::write::DeflateEncoder;
use gpu_array::{Format, load_ids, tensor_names};

use super::*;

const ROWS: [[f32; 2]; 3] = [[1.0, 2.0], [3.0, 4.0], [5.0, 127.0]];

fn expected() -> Contents {
    contents(&ROWS, None)
}

fn encoded<const N: usize>(encode: impl Fn(f32) -> [u8; N]) -> Vec<u8> {
    ROWS.as_flattened().iter().flat_map(|&value| encode(value)).collect()
}

fn floats() -> Vec<u8> {
    encoded(f32::to_le_bytes)
}

fn npy(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}");
    [b"\x93NUMPY\x01\x00\x76\x00", format!("{header:117}\n").as_bytes(), data].concat()
}

fn by_columns() -> Vec<u8> {
    npy(">i2", "True", "(3, 2)", [1i16, 3, 5, 2, 4, 127].map(i16::to_be_bytes).as_flattened())
}

fn npz(members: &[(&str, &[u8])], deflated: bool) -> Vec<u8> {
    let mut body = Vec::new();
    let mut directory = Vec::new();
    for (name, bytes) in members {
        let mut crc = flate2::Crc::new();
        let mut encoder = DeflateEncoder::new(vec![], <_>::default());
        crc.update(bytes);
        encoder.write_all(bytes).unwrap();
        let packed = if deflated { encoder.finish().unwrap() } else { bytes.to_vec() };
        let sizes = [crc.sum(), packed.len() as u32, bytes.len() as u32].map(u32::to_le_bytes);
        let start = [20, 0, 0, 0, 8 * u8::from(deflated), 0, 0, 0, 33, 0];
        let shared = [&start, sizes.as_flattened(), &[name.len() as u8, 0, 0, 0]].concat();
        let name = name.as_bytes();
        let offset = (body.len() as u32).to_le_bytes();
        directory.extend([b"PK\x01\x02\x14\x00", &shared[..], &[0; 10], &offset, name].concat());
        body.extend([b"PK\x03\x04", &shared[..], name, &packed].concat());
    }
    let extent = [directory.len() as u32, body.len() as u32].map(u32::to_le_bytes);
    let counts = [members.len() as u8, 0].repeat(2);
    [&body, &directory, &b"PK\x05\x06\0\0\0\0"[..], &counts, extent.as_flattened(), &[0, 0]]
        .concat()
}

/// Each tensor is 3 × 2, and they begin `skew` bytes past a multiple of eight.
fn safetensors(tensors: &[(&str, &str, &[u8])], skew: usize) -> Vec<u8> {
    let mut entries = Vec::new();
    let mut data = Vec::new();
    for (name, dtype, bytes) in tensors {
        let offsets = [data.len(), data.len() + bytes.len()];
        entries.push(format!(
            r#""{name}":{{"dtype":"{dtype}","shape":[3,2],"data_offsets":{offsets:?}}}"#
        ));
        data.extend(*bytes);
    }
    let header = format!("{{{}}}", entries.join(","));
    let len = header.len().next_multiple_of(8) + skew;
    [&(len as u64).to_le_bytes(), format!("{header:len$}").as_bytes(), &data].concat()
}

fn vecs(data: &[u8]) -> Vec<u8> {
    data.chunks(data.len() / 3).flat_map(|row| [&[2, 0, 0, 0], row].concat()).collect()
}

fn bin(data: &[u8]) -> Vec<u8> {
    [&[3, 0, 0, 0, 2, 0, 0, 0], data].concat()
}

fn every_format() -> Vec<(&'static str, Vec<u8>)> {
    let integers = encoded(|x| (x as i32).to_le_bytes());
    let bytes = encoded(|x| [x as u8]);
    let plain = npy("<f4", "False", "(3, 2)", &floats());
    let brain = encoded(|x| ((x.to_bits() >> 16) as u16).to_le_bytes());
    vec![
        ("a.npy", plain.clone()),
        ("python2.npy", npy(">f4", "False", "(3L, 2L)", &encoded(f32::to_be_bytes))),
        ("columns.npy", by_columns()),
        ("stored.npz", npz(&[("arr_0.npy", &plain)], false)),
        ("deflated.npz", npz(&[("arr_0.npy", &plain)], true)),
        ("columns.npz", npz(&[("arr_0.npy", &by_columns())], true)),
        ("a.safetensors", safetensors(&[("a", "F32", &floats())], 0)),
        ("skewed.safetensors", safetensors(&[("a", "F32", &floats())], 1)),
        ("brain.safetensors", safetensors(&[("a", "BF16", &brain)], 3)),
        ("a.FVECS", vecs(&floats())),
        ("a.ivecs", vecs(&integers)),
        ("a.bvecs", vecs(&bytes)),
        ("a.fbin", bin(&floats())),
        ("a.ibin", bin(&integers)),
        ("a.u8bin", bin(&bytes)),
        ("a.i8bin", bin(&bytes)),
    ]
}

#[test]
fn every_format_is_read_whole_and_in_blocks() -> Result {
    for (name, bytes) in every_format() {
        assert_eq!(read(name, &bytes)?, expected(), "{name}");
        let (_folder, path) = saved(name, &bytes);
        let array = host().load(path)?;
        assert!(array.shape() == &[3, 2] && array.to_vec()? == ROWS.as_flattened(), "{name}");
    }
    Ok(())
}

#[test]
fn further_axes_of_length_one_are_ignored() -> Result {
    for shape in ["(3, 1, 2)", "(1, 3, 2)", "(3, 2, 1)", "(1, 3, 1, 2)"] {
        assert_eq!(read("a.npy", npy("<f4", "False", shape, &floats()))?, expected(), "{shape}");
    }
    assert_refused(read("a.npy", npy("|u1", "False", "(2, 3, 4)", &floats())), "must be a matrix");
    Ok(())
}

#[test]
fn only_aligned_native_rows_are_mapped() -> Result {
    for (name, bytes) in every_format() {
        let (_folder, path) = saved(name, bytes);
        let file = VectorFile::open(path)?;
        // SAFETY: nothing else knows of the file.
        let [last, none, beyond] = [1..3, 3..3, 2..4].map(|rows| unsafe { file.map(rows) });
        let mappable = ["a.npy", "a.safetensors", "a.fbin"].contains(&name);
        let last = last?.map(|rows| rows.view().to_owned());
        assert_eq!(last, mappable.then(|| ndarray::arr2(&ROWS[1..])), "{name}");
        assert_eq!(none?.map(|rows| rows.view().dim()), mappable.then_some((0, 2)));
        assert_refused(beyond, "has 3 rows");
    }
    Ok(())
}

#[test]
fn a_file_without_its_end_is_refused_when_opened() {
    for (name, bytes) in every_format() {
        for len in 0..bytes.len() {
            // Nothing shows that whole rows are missing from a file with no header.
            let whole_rows = name.to_lowercase().ends_with("vecs") && len % (bytes.len() / 3) == 0;
            let (_folder, path) = saved(name, &bytes[..len]);
            let refused = matches!(VectorFile::open(path), Err(ArrOgpuErr::BadFile { .. }));
            assert!(refused || (whole_rows && len > 0), "{name} of {len} bytes");
        }
    }
}

#[test]
fn claims_beyond_the_file_or_a_limit_are_refused() {
    let huge = npy("<f8", "False", "(1000000000000, 1000000)", &[]);
    let mut inflated = npz(&[("a.npy", &npy("|u1", "False", "(2000000000,)", &[]))], true);
    let size = inflated.windows(4).position(|magic| magic == b"PK\x01\x02").unwrap() + 24;
    inflated[size..][..4].copy_from_slice(&2_100_000_000u32.to_le_bytes());
    for (name, bytes, cause) in [
        ("a.npy", huge.clone(), "needs 8000000000000000000 bytes"),
        ("a.npy", npy("<f4", "False", "(1000000000000, 0)", &[]), "from 1 to 2147483647 values"),
        ("a.npz", npz(&[("a.npy", &huge)], true), "needs 8000000000000000000 bytes"),
        ("a.npz", inflated, "claims 2100000000 bytes"),
        ("a.safetensors", vec![255; 16], "the limit is 100000000"),
        ("a.safetensors", 99_000_000u64.to_le_bytes().into(), "claims 99000000 bytes"),
        ("a.fbin", vec![255; 12], "[4294967295, 4294967295] needs"),
        ("a.u8bin", bin(&floats()), "of another type"),
        ("a.fvecs", vec![255; 8], "claims -1 values"),
        ("a.bvecs", vec![1, 0, 0, 0, 7, 2, 0, 0, 0, 7], "row 1 claims 2 values"),
        ("a.safetensors", safetensors(&[("a", "F8_E4M3", &[0; 6])], 0), "F8_E4M3"),
        ("a.xlsx", npz(&[("sheet.xml", b"")], false), "save a workbook as CSV"),
    ] {
        assert_refused(read(name, bytes), cause);
    }
}

#[test]
fn a_damaged_archive_fails_its_checksum_and_gives_no_more() -> Result {
    let mut bytes = npz(&[("a.npy", &npy("<f4", "False", "(3, 2)", &floats()))], false);
    bytes[35 + 128] ^= 1;
    let (_folder, path) = saved("a.npz", bytes);
    let mut file = VectorFile::open(path)?;
    assert_refused(file.read_host(3), "checksum");
    assert_refused(file.read::<f64>(&host(), 1), "checksum");
    Ok(())
}

#[test]
fn a_tensor_is_chosen_by_name() -> Result {
    let arrays = [npy("|u1", "False", "(1,)", &[9]), npy("<f4", "False", "(3, 2)", &floats())];
    for (name, bytes) in [
        ("a.npz", npz(&[("ids.npy", &arrays[0]), ("distances.npy", &arrays[1])], true)),
        (
            "a.safetensors",
            safetensors(&[("ids", "U8", &[9; 6]), ("distances", "F32", &floats())], 0),
        ),
        ("a.ibin", bin(&[vec![9; 24], floats()].concat())),
    ] {
        let named = |tensor| read_with(name, &bytes, ReadOptions::default().tensor(tensor));
        assert_eq!(named("distances")?, expected());
        assert_refused(named("x"), r#"no tensor called "x", only "ids", "distances""#);
        assert_refused(
            read(name, &bytes),
            r#"2 tensors: "ids", "distances"; set the option `tensor`"#,
        );
        assert_eq!(tensor_names(saved(name, &bytes).1)?, ["ids", "distances"]);
    }
    Ok(())
}

#[test]
fn a_name_that_says_nothing_needs_magic_or_an_option() -> Result {
    for (name, bytes) in every_format() {
        let format = Format::of_extension(name).unwrap();
        assert_eq!(read_with("a.bin", &bytes, ReadOptions::default().format(format))?, expected());
        match format {
            Format::Npy | Format::Npz | Format::Safetensors => {
                assert_eq!(read("a", bytes)?, expected())
            }
            _ => assert_refused(read("a.bin", bytes), "`format`"),
        }
    }
    Ok(())
}

#[test]
fn ids_are_exact_or_refused() -> Result {
    let ids = |name, bytes: &[u8]| load_ids(saved(name, bytes).1, &ReadOptions::default());
    let large = [u64::MAX, (1 << 53) + 1];
    assert_eq!(
        ids("a.npy", &npy(">u8", "False", "(2,)", large.map(u64::to_be_bytes).as_flattened()))?,
        large
    );
    assert_eq!(ids("a.txt", b"18446744073709551615\n9007199254740993\n")?, large);
    assert_eq!(ids("a.csv", b"id\r\n007\r\n\r\n8.0\r\n9.000e+00\r\n")?, [7, 8, 9]);
    assert_eq!(ids("a.txt", b"0\n1\n2\n")?, [0, 1, 2]);
    assert_refused(ids("a.npy", &npy("|i1", "False", "(2,)", &[1, 255])), "position 1 is negative");
    assert_refused(ids("a.npy", &npy("<f4", "False", "(6,)", &floats())), "ids are integers");
    assert_refused(ids("a.u8bin", &bin(&[0; 6])), "one row or one column");
    assert_refused(ids("a.txt", b"1\n2.5\n"), "line 2: column 1 has \"2.5\"");
    assert_refused(ids("a.csv", b"1\n1.23457E+11\n"), "lost digits");
    Ok(())
}

/// The file is sparse, so it takes no room.
#[cfg(all(unix, target_pointer_width = "64"))]
#[test]
fn a_file_of_more_elements_than_an_array_is_mapped_and_read() -> Result {
    use std::os::unix::fs::FileExt;

    let rows = (1 << 31) + 1;
    let (_folder, path) = saved("a.npy", npy("<f4", "False", &format!("({rows}, 2)"), &floats()));
    let file = std::fs::File::options().write(true).open(&path).unwrap();
    file.write_all_at(&floats()[16..], 128 + (rows as u64 - 1) * 8).unwrap();

    assert_refused(host().load(&path), "too large");
    let mut file = VectorFile::open(&path)?;
    assert_eq!(file.read_host(3)?, ndarray::arr2(&ROWS));
    // SAFETY: nothing else knows of the file.
    let all = unsafe { file.map(0..rows) }?.unwrap();
    assert_eq!(all.view().row(rows - 1).to_vec(), ROWS[2]);
    Ok(())
}
