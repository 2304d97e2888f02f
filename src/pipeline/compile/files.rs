//! Naming and reading the files that a compile makes.

use std::path::Path;

use crate::pipeline::context::Context;
use crate::pipeline::module_names;
use crate::product::{MAX_OBJECT_SIZE, ObjectInfo, Product, encoding, writing};
use crate::util::record::{self, Writer};
use crate::util::{decompress, digest, fs};
use crate::{Error, Result};

/// Raise this whenever any vendor's reader finds other facts in the same bytes, or a warm cache hides the change.
const READER_REVISION: &str = "6";

impl Context<'_> {
    /// A name for a source's intermediates: unique, and the same whatever other sources there are.
    pub fn intermediate_name(&self, source: &Path) -> String {
        // The stem is only for people. The digest makes the name unique.
        let stem: String = module_names::stem(source).chars().take(40).collect();
        let plain = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let hash = digest(self.session.roots.portable(source).as_bytes());
        format!("{plain}-{}", &hash[..8])
    }

    /// What `reader` finds in a file. It is remembered by the file's contents, under the reader's `name`.
    pub fn read_objects(
        &self,
        file: &Path,
        name: &str,
        reader: impl FnOnce(&[u8]) -> Result<Vec<ObjectInfo>>,
    ) -> Result<Vec<ObjectInfo>> {
        let bytes = fs::read_limited(file, MAX_OBJECT_SIZE)?;
        let read = || reader(&bytes).map(|objects| objects_to_text(&objects));
        // Crates with different features share the cache.
        let features = if decompress::IS_AVAILABLE {
            "decompress"
        } else {
            ""
        };
        let text = self.session.memoize(
            &["objects", READER_REVISION, features, name, &digest(&bytes)],
            read,
        );
        let text = text.map_err(|error| error.about(self.env.show(file)))?;
        let mut objects = objects_from_text(&text)
            .ok_or_else(|| Error::object("could not store an object's facts"))?;
        for object in &mut objects {
            object.path = file.to_owned();
        }
        Ok(objects)
    }
}

/// For objects that have no path yet.
fn objects_to_text(objects: &[ObjectInfo]) -> String {
    let mut writer = Writer::default();
    for object in objects {
        writing::write_object(&mut writer, object);
    }
    writer.seal()
}

fn objects_from_text(text: &str) -> Option<Vec<ObjectInfo>> {
    let mut product = Product::default();
    record::read(text, |fields| encoding::read_line(&mut product, fields))?;
    Some(product.linked)
}
