//! The setters that all kernel builders have.

/// Gives a `Clone` builder with a field `request: Request` the shared setters, `compile` and [`Builder`](super::Builder).
macro_rules! kernel_builder {
    ($builder:ty) => {
        impl $crate::Builder for $builder {
            fn __erase(&self) -> $crate::pipeline::Erased {
                $crate::pipeline::Erased(::std::sync::Arc::new(self.clone()))
            }
        }

        /// What all kernel builders have. Relative paths start from the package's root.
        impl $builder {
            /// Adds a source file.
            pub fn file(&mut self, path: impl AsRef<::std::path::Path>) -> &mut Self {
                self.request
                    .files
                    .push($crate::pipeline::Listed::Path(path.as_ref().into()));
                self
            }

            /// Adds source files, each a path or a glob such as `kernels/**/*.c`.
            ///
            /// A glob's matches are sorted, and leave out hidden files. One that matches nothing is an error.
            pub fn files(
                &mut self,
                paths: impl IntoIterator<Item = impl AsRef<::std::path::Path>>,
            ) -> &mut Self {
                let listed = paths
                    .into_iter()
                    .map(|path| $crate::pipeline::Listed::PathOrGlob(path.as_ref().into()));
                self.request.files.extend(listed);
                self
            }

            /// Leaves out the sources that match a glob. One with no `/` is matched against file names,
            /// and any other against paths and their directories.
            pub fn exclude(&mut self, glob: impl AsRef<str>) -> &mut Self {
                self.request.excludes.push(glob.as_ref().into());
                self
            }

            /// Embeds objects that were compiled elsewhere, each a path or a glob. They need no toolchain.
            ///
            /// With `CudaExt`, or with `module_per_file(true)`, an object's module is its
            /// file's name up to the first dot, so `k.sm_80.cubin` and
            /// `k.sm_90.cubin` are the module `k`. If two files would give one module the same architecture, all
            /// files of that module take a longer name. It is the first of these that tells them apart: the name
            /// without its extension and architecture (`k.gemm` for `k.gemm.sm_80.cubin`), the whole file name, or
            /// that with its directories.
            pub fn objects(
                &mut self,
                paths: impl IntoIterator<Item = impl AsRef<::std::path::Path>>,
            ) -> &mut Self {
                let listed = paths
                    .into_iter()
                    .map(|path| $crate::pipeline::Listed::PathOrGlob(path.as_ref().into()));
                self.request.objects.extend(listed);
                self
            }

            /// Adds a directory to search for headers. It must exist.
            pub fn include(&mut self, dir: impl AsRef<::std::path::Path>) -> &mut Self {
                self.request.includes.push(dir.as_ref().into());
                self
            }

            /// Adds directories to search for headers.
            pub fn includes(
                &mut self,
                dirs: impl IntoIterator<Item = impl AsRef<::std::path::Path>>,
            ) -> &mut Self {
                self.request
                    .includes
                    .extend(dirs.into_iter().map(|dir| dir.as_ref().into()));
                self
            }

            /// Defines a macro. The value is a `&str`, `Some(&str)` or `None`.
            pub fn define<'a>(
                &mut self,
                name: &str,
                value: impl Into<Option<&'a str>>,
            ) -> &mut Self {
                self.request
                    .defines
                    .push((name.into(), value.into().map(Into::into)));
                self
            }

            /// Passes one argument to the device compiler. It is never split at spaces.
            pub fn flag(&mut self, text: impl AsRef<str>) -> &mut Self {
                self.request.flags.push(text.as_ref().into());
                self
            }

            /// Passes arguments to the device compiler.
            pub fn flags(&mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
                self.request
                    .flags
                    .extend(texts.into_iter().map(|text| text.as_ref().into()));
                self
            }

            /// Builds for this architecture, or list of them, whatever any variable says.
            pub fn arch(&mut self, text: impl AsRef<str>) -> &mut Self {
                self.archs([text])
            }

            /// Builds for these architectures, whatever any variable says.
            pub fn archs(&mut self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> &mut Self {
                self.request
                    .archs
                    .extend(texts.into_iter().map(|text| text.as_ref().into()));
                self
            }

            /// Builds for these architectures unless a variable names others.
            pub fn default_archs(
                &mut self,
                texts: impl IntoIterator<Item = impl AsRef<str>>,
            ) -> &mut Self {
                self.request
                    .default_archs
                    .extend(texts.into_iter().map(|text| text.as_ref().into()));
                self
            }

            /// Sets a variable for this builder and its tools. An empty value counts as unset.
            ///
            /// It overrides [`Kernels::env`](crate::Kernels::env), and no other builder sees it. Builders whose
            /// variables differ are compiled one after the other.
            pub fn env(
                &mut self,
                name: impl AsRef<::std::ffi::OsStr>,
                value: impl AsRef<::std::ffi::OsStr>,
            ) -> &mut Self {
                self.request
                    .env
                    .push((name.as_ref().into(), value.as_ref().into()));
                self
            }

            /// Also puts the output files in this directory. With it, the builder works outside Cargo too.
            ///
            /// Nothing is removed from it: `Artifacts::files` lists the current outputs. Outside Cargo, the
            /// build runs in `dir/.kernelsmith`.
            pub fn out_dir(&mut self, dir: impl AsRef<::std::path::Path>) -> &mut Self {
                self.request.out_dir = Some(dir.as_ref().into());
                self
            }

            /// Uses the objects checked in to this directory, with no toolchain, while they match the sources.
            ///
            /// `KERNELSMITH_PREBUILT=update cargo build` writes the directory.
            pub fn prebuilt(&mut self, dir: impl AsRef<::std::path::Path>) -> &mut Self {
                self.request.prebuilt = Some(dir.as_ref().into());
                self
            }

            /// Downloads each object that the [`prebuilt`](Self::prebuilt) folder lacks from `URL/FILE`, by its file's name.
            ///
            /// Only the manifest is then checked in. It pins each object by its hash, so the server need not be trusted.
            /// If an object cannot be had, the sources are compiled.
            #[cfg(feature = "remote")]
            pub fn prebuilt_url(&mut self, url: impl AsRef<str>) -> &mut Self {
                self.request.prebuilt_url = Some(url.as_ref().into());
                self
            }

            /// Makes a missing toolchain a warning and not an error.
            ///
            /// The modules are then empty, `cfg(kernelsmith_skipped = "NAME")` is set, and every build looks again.
            pub fn skip_if_missing(&mut self, skip: bool) -> &mut Self {
                self.request.skip_if_missing = skip;
                self
            }

            /// Fails the build unless each architecture has a kernel of this name or glob.
            pub fn require_kernel(&mut self, pattern: impl AsRef<str>) -> &mut Self {
                self.request
                    .requirements
                    .kernels
                    .push(pattern.as_ref().into());
                self
            }

            /// Fails the build when a kernel of this name or glob is over the budget.
            pub fn budget(
                &mut self,
                pattern: impl AsRef<str>,
                budget: $crate::Budget,
            ) -> &mut Self {
                self.request
                    .requirements
                    .budgets
                    .push((pattern.as_ref().into(), budget));
                self
            }

            /// Compiles and embeds, as a [`Kernels`](crate::Kernels) of this one builder under its name.
            pub fn compile(&self) -> $crate::Result<$crate::Artifacts> {
                $crate::Kernels::new(&self.request.name).add(self).compile()
            }

            /// The shell commands that a clean build amounts to. None of them is run.
            #[cfg(feature = "_build")]
            pub fn dry_run(&self) -> $crate::Result<Vec<String>> {
                $crate::Kernels::new(&self.request.name).add(self).dry_run()
            }
        }
    };
}
pub(crate) use kernel_builder;
