//! What saving does to whatever is at its path.

use std::fs;

use super::*;

#[test]
fn a_read_only_file_is_not_replaced() -> Result {
    let (_folder, path) = saved("a.npy", "precious");
    let mut permissions = fs::metadata(&path).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&path, permissions).unwrap();
    assert_refused(host().ones::<f32>(&[2])?.save(&path), "read-only");
    assert_eq!(fs::read(&path).unwrap(), b"precious");
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_whether_or_not_its_file_is_there() -> Result {
    let folder = tempfile::tempdir().unwrap();
    let [link, file] = ["link.npy", "file.npy"].map(|name| folder.path().join(name));
    std::os::unix::fs::symlink("file.npy", &link).unwrap();
    for value in [1.0f32, 2.0] {
        host().full(&[], value)?.save(&link)?;
        assert!(link.is_symlink());
        assert_eq!(host().load(&file)?.item()?, value);
    }
    Ok(())
}

#[test]
fn a_name_that_promises_another_format_is_refused() -> Result {
    let folder = tempfile::tempdir().unwrap();
    let array = host().ones::<f32>(&[2])?;
    for name in ["a.csv", "a.JSON", "a.txt", "a.npz", "a.parquet", "a.npy.gz"] {
        assert_refused(array.save(folder.path().join(name)), "name the file .npy");
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);
    ["a", "a.NPY", "a.bin"].iter().try_for_each(|name| array.save(folder.path().join(name)))
}
