//! What a save does to whatever is at its path, and what it leaves behind.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gpu_formats::write_atomically;

fn save(path: &Path, text: &str) -> io::Result<()> {
    write_atomically(path, |error| error, |file| file.write_all(text.as_bytes()))
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

#[test]
fn abandoned_files_go_with_the_next_save_and_those_in_use_stay() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("a");
    // Each save begins within the last, so there are three temporary files at once.
    let nested = |inner: &mut dyn FnMut() -> io::Result<()>| {
        write_atomically(&path, |error| error, |_| inner())
    };
    let mut temporary = Vec::new();
    nested(&mut || {
        nested(&mut || {
            nested(&mut || {
                temporary = files(folder.path());
                Ok(())
            })
        })
    })?;
    assert_eq!((temporary.len(), files(folder.path())), (3, vec![path.clone()]));

    // A killed process leaves its file, and no lock.
    temporary[1..].iter().try_for_each(|path| File::create(path).map(drop))?;
    save(&path, "new")?;
    assert_eq!(files(folder.path()), [path]);
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_failed_save_through_a_dangling_link_leaves_no_file() -> io::Result<()> {
    let folder = tempfile::tempdir()?;
    let link = folder.path().join("link");
    std::os::unix::fs::symlink("target", &link)?;
    let failing = |file: &mut File| file.write_all(b"half").and(Err(io::Error::other("full")));
    assert!(write_atomically(&link, |error| error, failing).is_err());
    assert_eq!(files(folder.path()), [link]);
    Ok(())
}

/// Only root can give a file away, so for anyone else the owner that must stay is their own.
#[cfg(unix)]
#[test]
fn owner_group_and_permissions_are_kept() -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

    let folder = tempfile::tempdir()?;
    let path = folder.path().join("a");
    fs::write(&path, "old")?;
    let _ = chown(&path, Some(1234), Some(1235));
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640))?;
    let access = || path.metadata().map(|found| (found.uid(), found.gid(), found.mode()));
    let before = access()?;
    save(&path, "new")?;
    assert_eq!((access()?, fs::read_to_string(&path)?), (before, "new".into()));
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_descriptor_is_appended_to() -> io::Result<()> {
    use std::os::fd::AsRawFd;

    let log = tempfile::NamedTempFile::new()?;
    log.as_file().write_all(b"old ")?;
    save(Path::new(&format!("/dev/fd/{}", log.as_raw_fd())), "new")?;
    assert_eq!(fs::read_to_string(&log)?, "old new");
    Ok(())
}
