//! Which files of a folder are read, and in what order.

use std::fs;
use std::path::Path;

use gpu_formats::files_below;

use super::*;

#[test]
fn files_come_in_natural_order_without_bookkeeping() -> Result {
    let folder = tempfile::tempdir()?;
    for name in ["b/1", "a-10", "a-2", "_SUCCESS", ".hidden", "_temporary/0", "b/.1.crc"] {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap())?;
        fs::write(path, "")?;
    }
    assert_eq!(files_below(folder.path())?, ["a-2", "a-10", "b/1"].map(Path::new));
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_loop_of_links_is_refused() -> Result {
    let folder = tempfile::tempdir()?;
    std::os::unix::fs::symlink(".", folder.path().join("again"))?;
    assert_refused(files_below(folder.path()), "more than 16 deep");
    Ok(())
}
