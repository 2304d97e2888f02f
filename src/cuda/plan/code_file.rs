//! A file with device code that a step makes, and reading it back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::cuda::merge::share_cooperative_kernels;
use crate::cuda::reader;
use crate::cuda::reader::{Compressed, Compression, Properties};
use crate::cuda::targets::Target;
use crate::embedded::cuda::Arch;
use crate::pipeline::Context;
use crate::product::ObjectInfo;
use crate::util::fs;
use crate::{Error, Result};

/// A cubin, PTX, a fatbin or a host object.
#[derive(Debug)]
pub(super) struct CodeFile {
    pub path: PathBuf,
    pub targets: Vec<Target>,
    /// Intermediates that tell the kernels of an architecture, for where this file has it compressed.
    pub uncompressed: Vec<(Arch, PathBuf)>,
}

impl CodeFile {
    pub fn new(path: &Path, targets: &[Target]) -> Self {
        Self {
            path: path.to_owned(),
            targets: targets.to_vec(),
            uncompressed: Vec::new(),
        }
    }

    pub fn read(&self, cx: &Context<'_>) -> Result<Vec<ObjectInfo>> {
        self.read_with(cx, "cuda", reader::read_with)
    }

    pub fn read_host_object(&self, cx: &Context<'_>) -> Result<Vec<ObjectInfo>> {
        self.read_with(cx, "cuda host object", reader::read_host_code)
    }

    /// What `parse` finds is cached under `cache_name`.
    fn read_with(
        &self,
        cx: &Context<'_>,
        cache_name: &str,
        parse: fn(&[u8], Compressed) -> Result<Vec<ObjectInfo>>,
    ) -> Result<Vec<ObjectInfo>> {
        // Decompression is slow in a build script, which is not optimized, and the intermediates mostly make it needless.
        let quick_name = format!("{cache_name}, not decompressed");
        let mut objects = cx.read_objects(&self.path, &quick_name, |bytes| {
            parse(bytes, Compressed::Skip)
        })?;
        if objects.is_empty() {
            return Ok(objects);
        }
        self.check_archs(&objects)?;

        if objects.iter().any(|object| self.must_decompress(object)) {
            let decompressed = cx.read_objects(&self.path, cache_name, |bytes| {
                parse(bytes, Compressed::Read)
            });
            match decompressed {
                Ok(decompressed) => objects = decompressed,
                // What nvcc has just made loads, even if it is over our limit.
                Err(error) => cx.env.warn(error.to_string()),
            }
        }
        for object in &mut objects {
            let mut properties = Properties::of(object);
            match properties.compression {
                Compression::None => {}
                // The facts are then the same whichever of the two ways gave them.
                Compression::Decompressed => {
                    properties.compression = Compression::None;
                    properties.store_in(object);
                }
                Compression::HidesKernels => self.take_facts_from_intermediate(cx, object)?,
            }
        }
        reader::mark_disagreements(&mut objects);
        share_cooperative_kernels(&mut objects);
        reader::warn_of_hidden_kernels(cx.env, &self.path, &objects);
        Ok(objects)
    }

    /// An options file or a wrapper script can choose architectures behind our back.
    fn check_archs(&self, objects: &[ObjectInfo]) -> Result<()> {
        let made: BTreeSet<_> = objects.iter().map(|object| object.arch.clone()).collect();
        let planned: BTreeSet<_> = self
            .targets
            .iter()
            .map(|target| target.arch.to_string())
            .collect();
        if made == planned {
            return Ok(());
        }
        let headline = format!(
            "{} is for {}, not {}",
            fs::file_name(&self.path),
            Vec::from_iter(made).join(", "),
            Vec::from_iter(planned).join(", ")
        );
        Err(Error::object(headline).help(
            "move the option that sets an architecture from the options file or nvcc's wrapper script \
             to `flag` or NVCC_APPEND_FLAGS",
        ))
    }

    fn intermediate_for(&self, object: &ObjectInfo) -> Option<&Path> {
        let object_arch = Arch::parse(&object.arch)?;
        let (_, file) = self
            .uncompressed
            .iter()
            .find(|(arch, file)| *arch == object_arch && file.is_file())?;
        Some(file)
    }

    /// Whether an object is compressed, and no intermediate holds its very code.
    fn must_decompress(&self, object: &ObjectInfo) -> bool {
        reader::hides_kernels(object) && self.intermediate_for(object).is_none()
    }

    fn take_facts_from_intermediate(
        &self,
        cx: &Context<'_>,
        object: &mut ObjectInfo,
    ) -> Result<()> {
        let Some(file) = self.intermediate_for(object) else {
            return Ok(());
        };
        if let Some(intermediate) = cx.read_objects(file, "cuda", reader::read)?.pop() {
            let properties = Properties {
                is_zstd: Properties::of(object).is_zstd,
                ..Properties::of(&intermediate)
            };
            properties.store_in(object);
            object.kernels = intermediate.kernels;
            object.variables = intermediate.variables;
        }
        Ok(())
    }
}
