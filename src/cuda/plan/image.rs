//! A file with device code that a step makes, and reading it back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::builder::{Context, ObjectInfo};
use crate::cuda::reader;
use crate::cuda::targets::Target;
use crate::embedded::cuda::Arch;
use crate::host::fs;
use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct Image {
    pub file: PathBuf,
    pub targets: Vec<Target>,
    /// Uncompressed files that tell the kernels of an architecture, for where the image is compressed.
    pub pieces: Vec<(Arch, PathBuf)>,
}

impl Image {
    pub fn new(file: &Path, targets: &[Target]) -> Self {
        Self { file: file.to_owned(), targets: targets.to_vec(), pieces: Vec::new() }
    }

    pub fn read(&self, cx: &Context<'_>) -> Result<Vec<ObjectInfo>> {
        self.complete(cx, cx.read_objects(&self.file, "cuda", reader::read)?)
    }

    pub fn read_host_object(&self, cx: &Context<'_>) -> Result<Vec<ObjectInfo>> {
        let objects = cx.read_objects(&self.file, "cuda host object", reader::read_host_code)?;
        if objects.is_empty() { Ok(objects) } else { self.complete(cx, objects) }
    }

    fn complete(&self, cx: &Context<'_>, mut objects: Vec<ObjectInfo>) -> Result<Vec<ObjectInfo>> {
        let made: BTreeSet<_> = objects.iter().map(|object| object.arch.clone()).collect();
        let wanted: BTreeSet<_> = self.targets.iter().map(|target| target.arch.to_string()).collect();
        if made != wanted {
            let [made, wanted] = [made, wanted].map(|archs| Vec::from_iter(archs).join(", "));
            return Err(Error::object(format!("{} is for {made}, not {wanted}", fs::file_name(&self.file)))
                .help("remove the option that sets an architecture from NVCC_APPEND_FLAGS or from nvcc's wrapper"));
        }
        for object in objects.iter_mut().filter(|object| reader::hides_kernels(object)) {
            let mut pieces = self.pieces.iter().filter(|(arch, _)| Some(*arch) == Arch::parse(&object.arch));
            if let Some((_, piece)) = pieces.find(|(_, piece)| piece.is_file()) {
                let read = cx.read_objects(piece, "cuda", reader::read)?;
                object.kernels = read.into_iter().flat_map(|piece| piece.kernels).collect();
                object.properties.clear();
            }
        }
        reader::warn_of_hidden_kernels(cx.host, &self.file, &objects);
        Ok(objects)
    }
}
