//! Replacing bytes in a text, above all a root's path by its name, so that checkouts share cache keys.
//!
//! The texts run to megabytes, and none is copied unless it holds what is looked for.

use std::borrow::Cow;
use std::path::Path;

use crate::util::os::find_bytes;

/// The bytes that can follow a whole path. Any other may go on with its last name.
const PATH_ENDS: &[u8] = b"/\\\"'` \t\r\n\0;:=,)}>";

/// Paths, and the names that stand for them in a key.
#[derive(Default)]
pub(crate) struct RootNames {
    /// The longest path is first, so that an inner root wins over the one around it.
    by_path: Vec<(Vec<u8>, String)>,
}

impl RootNames {
    pub fn add(&mut self, name: &str, path: &Path) {
        // `/` is the same on every machine.
        if path.parent().is_none() {
            return;
        }
        let path = path.as_os_str().as_encoded_bytes();
        let index = self
            .by_path
            .partition_point(|(other, _)| other.len() >= path.len());
        self.by_path.insert(index, (path.into(), name.into()));
    }

    /// The text with each name in place of its path.
    pub fn apply<'t>(&self, text: &'t [u8]) -> Cow<'t, [u8]> {
        let mut text = Cow::Borrowed(text);
        for (path, name) in &self.by_path {
            if let Some(replaced) = replace_root(&text, path, name) {
                text = Cow::Owned(replaced);
            }
        }
        text
    }
}

/// The text with a root's name in place of its path. `None` if the path's bytes are nowhere in it.
pub(crate) fn replace_root(text: &[u8], path: &[u8], name: &str) -> Option<Vec<u8>> {
    find_bytes(text, path)?;
    // No argument and no path can hold a NUL, so nothing else looks like the name.
    let name = format!("\0{name}\0");
    let ends_with_separator = path.ends_with(b"/") || path.ends_with(b"\\");
    // `/a/b` is no root of `/a/b2`, which another checkout need not have beside it.
    let is_whole = |next: &u8| ends_with_separator || PATH_ENDS.contains(next);
    Some(replace_before(text, path, name.as_bytes(), is_whole))
}

pub(crate) fn replace_bytes<'t>(text: &'t [u8], old: &[u8], new: &[u8]) -> Cow<'t, [u8]> {
    match find_bytes(text, old) {
        Some(_) => Cow::Owned(replace_before(text, old, new, |_| true)),
        None => Cow::Borrowed(text),
    }
}

/// Replaces `old` where it ends the text, or stands before a byte that `may_follow`.
fn replace_before(
    mut text: &[u8],
    old: &[u8],
    new: &[u8],
    may_follow: impl Fn(&u8) -> bool,
) -> Vec<u8> {
    let mut replaced = Vec::with_capacity(text.len());
    // An empty `old` would be found for ever.
    while !old.is_empty()
        && let Some(start) = find_bytes(text, old)
    {
        replaced.extend_from_slice(&text[..start]);
        text = &text[start + old.len()..];
        if text.first().is_none_or(&may_follow) {
            replaced.extend_from_slice(new);
        } else {
            replaced.extend_from_slice(old);
        }
    }
    replaced.extend_from_slice(text);
    replaced
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_root_is_named_and_only_where_its_path_is_whole() {
        let mut names = RootNames::default();
        for (name, path) in [("A", "/a/b"), ("IN", "/a/b/in"), ("TOP", "/"), ("C", "/c/")] {
            names.add(name, path.as_ref());
        }
        for (text, expected) in [
            ("-I/a/b/x\0/a/b\0/a/b", "-I<A</x<<A<<<A<"),
            ("/a/b/in/x /a/b/inner", "<IN</x <A</inner"),
            ("/a/b2 /c/d ${X:-/a/b}", "/a/b2 <C<d ${X:-<A<}"),
        ] {
            let replaced = names.apply(text.as_bytes());
            assert_eq!(
                String::from_utf8_lossy(&replaced).replace('\0', "<"),
                expected
            );
        }
        assert!(matches!(names.apply(b"/usr/include"), Cow::Borrowed(_)));
    }
}
