//! The setters that the two GPU builders share, beyond those of every builder.

/// For a builder with the fields `request: Request` and `gpu: GpuSettings`.
macro_rules! gpu_builder {
    ($builder:ty) => {
        impl $builder {
            /// Reads variables that start with this prefix in place of `KERNELSMITH`.
            ///
            /// That holds for those that name the builder's tools and its architectures, such as `PREFIX_NVCC` or
            /// `PREFIX_AMDGPU_ARCH_LIST`, and for the `PREFIX_EXTRA_` variables, which hold flags.
            pub fn env_prefix(&mut self, prefix: impl AsRef<str>) -> &mut Self {
                self.gpu.env_prefix = $crate::env::EnvPrefix::new(prefix.as_ref());
                self
            }

            /// Adds a directory of headers whose warnings are not shown, such as a library's. It must exist.
            pub fn system_include(&mut self, dir: impl AsRef<std::path::Path>) -> &mut Self {
                self.gpu.system_includes.push(dir.as_ref().into());
                self
            }

            /// Adds include directories from one commit of a git repository, after those of `include`.
            ///
            /// `commit` is a full hash, and `dirs` are named from the repository's top. Only the files below them
            /// are there to include. They are fetched by `git` when a compile needs them, and kept in the cache.
            pub fn git_headers(
                &mut self,
                url: impl AsRef<str>,
                commit: impl AsRef<str>,
                dirs: impl IntoIterator<Item = impl AsRef<str>>,
            ) -> &mut Self {
                let dirs = dirs.into_iter().map(|dir| dir.as_ref().into()).collect();
                let headers = $crate::pipeline::git_headers::GitHeaders::new(
                    url.as_ref(),
                    commit.as_ref(),
                    dirs,
                );
                self.request.git_headers.push(headers);
                self
            }

            /// Passes one argument to the compiler of a library's C and C++ files.
            ///
            /// For the host code in `.cu` and `.hip` files, use `flag`: with `-Xcompiler=…` for nvcc, or after
            /// `-Xarch_host` for clang.
            pub fn host_flag(&mut self, text: impl AsRef<str>) -> &mut Self {
                self.gpu.host_flags.push(text.as_ref().into());
                self
            }

            /// Passes one argument to the C++ compiler that links a shared library, or to lld for an AMD code object.
            ///
            /// For a static library, the libraries that it names become Cargo's link lines. The toolkit's libraries need no `-L`.
            pub fn link_flag(&mut self, text: impl AsRef<str>) -> &mut Self {
                self.gpu.link_flags.push(text.as_ref().into());
                self
            }

            /// Passes one argument to the compiler of the files that a glob names, by the rule of [`Self::exclude`].
            pub fn file_flag(&mut self, glob: impl AsRef<str>, text: impl AsRef<str>) -> &mut Self {
                self.gpu
                    .file_flags
                    .push((glob.as_ref().into(), text.as_ref().into()));
                self
            }

            /// Lets device code call across files, as nvcc's `-rdc` and clang's `-fgpu-rdc` do.
            ///
            /// For CUDA, the result is machine code only, and is one module. For AMD it applies to a library, since
            /// the sources of a code object are linked in any case.
            pub fn device_link(&mut self, link: bool) -> &mut Self {
                self.gpu.device_link = link;
                self
            }

            /// Compresses fatbins and offload bundles, also those inside a library. That is the default.
            ///
            /// Every NVIDIA driver of the toolkit's major release loads the result, and so does ROCm from 6.2 on.
            /// With `false`, the code is packed as the vendor's compiler would pack it. A flag such as
            /// `--no-compress` or `--no-offload-compress` overrules this.
            pub fn compress(&mut self, compress: bool) -> &mut Self {
                self.gpu.compress = Some(compress);
                self
            }

            /// Sets `_GLIBCXX_USE_CXX11_ABI`, to match the program that loads an extension.
            pub fn cxx11_abi(&mut self, new_abi: bool) -> &mut Self {
                self.gpu.cxx11_abi = Some(new_abi);
                self
            }

            /// Uses this Python for its headers and for TVM-FFI. `CudaExt` also looks among its wheels for NVIDIA's.
            pub fn python(&mut self, program: impl AsRef<std::path::Path>) -> &mut Self {
                self.gpu.python = Some(program.as_ref().into());
                self
            }

            /// Offers `Python.h`, with the limited API of Python 3.9 unless the interpreter is free-threaded.
            pub fn python_headers(&mut self, wanted: bool) -> &mut Self {
                self.gpu.python_headers = wanted;
                self
            }

            /// Offers the TVM-FFI and DLPack headers of Python's package `apache-tvm-ffi`.
            pub fn tvm_ffi(&mut self, wanted: bool) -> &mut Self {
                self.gpu.tvm_ffi = wanted;
                self
            }

            /// Makes it an error if nothing names an architecture and no GPU is found.
            ///
            /// Cargo hides a dependency's warnings, so its users would never learn of a default.
            pub fn require_arch(&mut self, require: bool) -> &mut Self {
                self.request.require_arch = require;
                self
            }

            /// Chooses which other tools' variables may name the architectures. The first that is
            /// set wins. kernelsmith's own variable always counts, and comes before them.
            pub fn arch_variables(
                &mut self,
                names: impl IntoIterator<Item = impl AsRef<str>>,
            ) -> &mut Self {
                let names = names.into_iter().map(|name| name.as_ref().into());
                self.request.arch_variables = Some(names.collect());
                self
            }

            /// Generates a type for each module, with a typed method for each kernel, for
            /// [`include_launchers!`](crate::include_launchers).
            pub fn launchers(&mut self, kind: $crate::Launchers) -> &mut Self {
                self.request.launchers = Some(kind);
                self
            }

            /// Generates a Rust declaration for each `extern "C"` function that a library's sources define, for
            /// [`include_host_functions!`](crate::include_host_functions).
            pub fn host_functions(&mut self, wanted: bool) -> &mut Self {
                self.request.host_functions = wanted;
                self
            }

            /// Builds an instance of a kernel template, such as `scale<float, 256>`, and gives it a name.
            pub fn instantiate(
                &mut self,
                name: impl AsRef<str>,
                instance: impl AsRef<str>,
            ) -> &mut Self {
                self.request
                    .instances
                    .push((name.as_ref().into(), instance.as_ref().into()));
                self
            }

            /// Builds every instance of a kernel template, and gives them one launcher.
            pub fn family(&mut self, family: $crate::Family) -> &mut Self {
                self.request.families.push(family);
                self
            }

            /// Gives a module's type a Rust constant with the value that the device compiler computes, as `Ops::TILE`.
            ///
            /// It may be a macro, a `constexpr` or an enumerator, and must be a number, a `bool` or an enum.
            pub fn constant(&mut self, name: impl AsRef<str>) -> &mut Self {
                self.request.constants.push(name.as_ref().into());
                self
            }

            /// Has launchers and host functions use your own Rust type for a struct, union, enum or typedef of the source.
            ///
            /// `rust_type` is a path as you would write it beside the macro that includes them.
            /// The crate does not compile unless both types have the same size and alignment.
            pub fn map_type(
                &mut self,
                name: impl AsRef<str>,
                rust_type: impl AsRef<str>,
            ) -> &mut Self {
                let pair = (name.as_ref().into(), rust_type.as_ref().into());
                self.request.mapped_types.push(pair);
                self
            }

            /// Keeps the signatures in a file that you check in, so that launchers and host functions
            /// exist when nothing is compiled. `KERNELSMITH_PREBUILT=update` writes it.
            pub fn signatures(&mut self, file: impl AsRef<std::path::Path>) -> &mut Self {
                self.request.signatures = Some(file.as_ref().into());
                self
            }

            /// Starts a compile of this builder only while fewer than this many run.
            pub fn max_jobs(&mut self, jobs: usize) -> &mut Self {
                self.request.limits.jobs = Some(jobs);
                self
            }

            /// Says how many bytes of memory one compile may need. On Linux, a compile waits while
            /// that much is not free, unless it is the only one.
            pub fn memory_per_job(&mut self, bytes: u64) -> &mut Self {
                self.request.limits.memory = bytes;
                self
            }
        }
    };
}

pub(crate) use gpu_builder;
