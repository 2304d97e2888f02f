//! A file with device code that a step makes, and reading it back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::cuda::reader;
use crate::cuda::reader::{Compressed, Compression, Properties};
use crate::cuda::targets::Target;
use crate::embedded::cuda::Arch;
use crate::pipeline::Context;
use crate::product::ObjectInfo;
use crate::util::fs;
use crate::{Error, Result};

type Reader = fn(&[u8], Compressed) -> Result<Vec<ObjectInfo>>;

#[derive(Debug)]
pub(super) struct Image {
    pub file: PathBuf,
    pub targets: Vec<Target>,
    /// Uncompressed files that tell the kernels of an architecture, for where the image is compressed.
    /// The piece for machine code may be the PTX from which it was made.
    pub pieces: Vec<(Arch, PathBuf)>,
}

impl Image {
    pub fn new(file: &Path, targets: &[Target]) -> Self {
        Self {
            file: file.to_owned(),
            targets: targets.to_vec(),
            pieces: Vec::new(),
        }
    }

    pub fn read(&self, cx: &Context<'_>) -> Result<Vec<ObjectInfo>> {
        self.read_with(cx, "cuda", reader::read_with)
    }

    pub fn read_host_object(&self, cx: &Context<'_>) -> Result<Vec<ObjectInfo>> {
        self.read_with(cx, "cuda host object", reader::read_host_code)
    }

    fn read_with(
        &self,
        cx: &Context<'_>,
        reader_name: &str,
        read: Reader,
    ) -> Result<Vec<ObjectInfo>> {
        // Decompression is slow in a build script, which is not optimized, and the pieces mostly make it needless.
        let skipping_name = format!("{reader_name}, not decompressed");
        let mut objects = cx.read_objects(&self.file, &skipping_name, |bytes| {
            read(bytes, Compressed::Skip)
        })?;
        if objects.is_empty() {
            return Ok(objects);
        }
        self.check_archs(&objects)?;
        if objects
            .iter()
            .any(|object| reader::hides_kernels(object) && !self.has_exact_piece(object))
        {
            match cx.read_objects(&self.file, reader_name, |bytes| {
                read(bytes, Compressed::Read)
            }) {
                Ok(decompressed) => objects = decompressed,
                // What nvcc has just made loads, even if it is over our limit.
                Err(error) => cx.env.warn(error.to_string()),
            }
        }
        for object in &mut objects {
            match Properties::of(object).compression {
                Compression::None => {}
                Compression::Decompressed => {
                    Properties {
                        compression: Compression::None,
                        ..Properties::of(object)
                    }
                    .store_in(object);
                }
                Compression::HidesKernels => self.take_facts_from_piece(cx, object)?,
            }
        }
        reader::mark_disagreements(&mut objects);
        reader::warn_of_hidden_kernels(cx.env, &self.file, &objects);
        Ok(objects)
    }

    fn check_archs(&self, objects: &[ObjectInfo]) -> Result<()> {
        let made: BTreeSet<_> = objects.iter().map(|object| object.arch.clone()).collect();
        let wanted: BTreeSet<_> = self
            .targets
            .iter()
            .map(|target| target.arch.to_string())
            .collect();
        if made != wanted {
            let [made, wanted] = [made, wanted].map(|archs| Vec::from_iter(archs).join(", "));
            return Err(
                Error::object(format!("{} is for {made}, not {wanted}", fs::file_name(&self.file))).help("move the option that sets an architecture from the options file or nvcc's wrapper to `flag` or NVCC_APPEND_FLAGS")
            );
        }
        Ok(())
    }

    fn piece_for(&self, object: &ObjectInfo) -> Option<&Path> {
        let wanted = Arch::parse(&object.arch)?;
        let (_, piece) = self
            .pieces
            .iter()
            .find(|(arch, piece)| *arch == wanted && piece.is_file())?;
        Some(piece)
    }

    /// Whether a piece holds the very code of an object. PTX tells nothing of machine code's registers.
    fn has_exact_piece(&self, object: &ObjectInfo) -> bool {
        let extension = if reader::machine_code_major(object).is_some() {
            "cubin"
        } else {
            "ptx"
        };
        self.piece_for(object)
            .is_some_and(|piece| piece.extension() == Some(extension.as_ref()))
    }

    fn take_facts_from_piece(&self, cx: &Context<'_>, object: &mut ObjectInfo) -> Result<()> {
        let Some(piece) = self.piece_for(object) else {
            return Ok(());
        };
        if let Some(piece) = cx.read_objects(piece, "cuda", reader::read)?.pop() {
            object.kernels = piece.kernels;
            object.properties = piece.properties;
        }
        Ok(())
    }
}
