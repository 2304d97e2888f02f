//! Turning a runtime's files into few objects, and back.
//!
//! A project may install thousands of headers, and a release takes only so many assets. So the small files are laid
//! end to end in one object, and bytes that come under several names are stored once.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use super::contents::{Contents, Dirs, Packed, SOURCE, TREE};
use crate::util::fs::RealPath;
use crate::util::{digest_file, fs, os, text};
use crate::{Error, ErrorKind, Result};

const PACK: &str = "small-files";
const MAX_PACKED_SIZE: u64 = 256 << 10;
/// With this in front, git takes the pack for binary and leaves its line ends alone.
const START: &[u8] = b"\0";

/// Puts the objects for `files` in `tree`, and returns them.
///
/// `files` has each one's path with its name `$TREE`, and where it lies. `names` are the directories to name in text.
pub(super) fn pack(
    files: &BTreeMap<PathBuf, PathBuf>,
    names: &[(PathBuf, String)],
    tree: &Path,
    contents: &mut Contents,
) -> Result<Vec<PathBuf>> {
    let mut objects = Vec::new();
    let mut pack = START.to_vec();
    let mut first_with_bytes: HashMap<String, &PathBuf> = HashMap::new();
    for (path, file) in files {
        if os::is_executable(file) {
            contents.executables.push(path.clone());
        }
        let digest = digest_file(file).map_err(Error::io("read", file))?;
        let first = *first_with_bytes.entry(digest).or_insert(path);
        if first != path {
            contents.copies.push((path.clone(), first.clone()));
            continue;
        }
        if file.metadata().map_err(Error::io("read", file))?.len() > MAX_PACKED_SIZE {
            let object = tree.join(path.strip_prefix(TREE).unwrap_or(path));
            copy(file, &object)?;
            objects.push(object);
            continue;
        }
        let mut bytes = fs::read(file)?;
        let is_text = !bytes.contains(&0);
        if is_text {
            bytes = with_names(bytes, names);
        }
        contents.packed.push(Packed {
            path: path.clone(),
            size: bytes.len(),
            is_text,
        });
        pack.extend(bytes);
    }
    fs::write(&tree.join(PACK), pack)?;
    objects.push(tree.join(PACK));
    Ok(objects)
}

/// Text such as a `.pc` file holds the author's directories. Each becomes its name, between two NULs.
pub(super) fn with_names(mut bytes: Vec<u8>, names: &[(PathBuf, String)]) -> Vec<u8> {
    for (dir, name) in names {
        if let Some(named) = text::replace_root(&bytes, fs::with_slashes(dir).as_bytes(), name) {
            bytes = named;
        }
    }
    bytes
}

/// Makes all the other files, once the objects lie in the tree.
pub(super) fn unpack(contents: &Contents, dirs: &Dirs<'_>) -> Result<()> {
    let pack = fs::read(&dirs.tree.join(PACK))?;
    let mut rest = pack.strip_prefix(START).unwrap_or_default();
    for file in &contents.packed {
        let Some((bytes, after)) = rest.split_at_checked(file.size) else {
            let headline = "a prebuilt manifest names more files than its objects hold";
            return Err(Error::new(ErrorKind::Prebuilt, headline).help(crate::prebuilt::RENEW));
        };
        rest = after;
        let mut bytes = bytes.to_vec();
        if file.is_text && bytes.contains(&0) {
            for (name, dir) in [(TREE, dirs.tree), (SOURCE, dirs.source)] {
                let name = format!("\0{name}\0");
                let dir = fs::with_slashes(dir);
                bytes = text::replace_bytes(&bytes, name.as_bytes(), dir.as_bytes()).into_owned();
            }
        }
        fs::write(&file.path, bytes)?;
    }
    for (path, of) in &contents.copies {
        copy(of, path)?;
    }
    for path in &contents.executables {
        os::make_executable(path).map_err(Error::io("write", path))?;
    }
    // An include directory may have no header.
    let usages = &contents.built.usages;
    for dir in usages.c.includes.iter().chain(&usages.cxx.includes) {
        if dir.starts_with(dirs.tree) {
            fs::create_dir(dir)?;
        }
    }
    Ok(())
}

/// A copy and no link, since a change of its mode must not reach the original.
fn copy(from: &Path, to: &Path) -> Result<()> {
    let real = from.real_path().map_err(Error::io("find", from))?;
    fs::publish(to, |partial| std::fs::copy(&real, partial).map(drop))
        .map_err(Error::io("write", to))
}
