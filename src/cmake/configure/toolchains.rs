//! The kernel builders' toolchains, in CMake's terms.

use std::path::Path;

use super::arguments::{GpuSetup, cmake_path};
use super::compilers::quote_flag;
use super::tree::Tree;
use crate::amdgpu::for_cmake::Rocm;
use crate::cuda::for_cmake::Cuda;
use crate::inputs::InputSet;
use crate::toolchain::rocm::WAVE_SIZE_HEADER;
use crate::util::fs;
use crate::{Result, amdgpu, cuda};

/// One line of the `needs` file: a language that the project asked for.
pub(super) struct Need<'a> {
    tree: &'a Tree<'a>,
    /// `CUDA` or `HIP`.
    pub language: &'a str,
    /// Those of the toolchain's variables that were already set, with spaces between them.
    already_set: &'a str,
    /// The value of `CMAKE_<LANG>_COMPILER` at that moment.
    compiler: &'a str,
}

impl<'a> Need<'a> {
    pub fn parse(tree: &'a Tree<'a>, line: &'a str) -> Option<Self> {
        let (language, rest) = line.split_once('\t')?;
        let (already_set, compiler) = rest.split_once('\t')?;
        Some(Self {
            tree,
            language,
            already_set,
            compiler,
        })
    }

    /// Finds the toolchain as the kernel builder would, and adds it to `setup`.
    pub fn add_toolchain(&self, setup: &mut GpuSetup) -> Result<()> {
        let session = self.tree.session;
        let name = &self.tree.name;
        let compiler = self.named_compiler();
        let compiler = compiler.as_deref();
        let needs_archs = self.needs_archs();
        let prebuilt_archs = self.prebuilt_archs();
        let missing = if self.language == "CUDA" {
            match cuda::for_cmake::find(session, name, compiler, needs_archs, prebuilt_archs) {
                Ok(cuda) => return add_cuda(self, cuda, setup),
                Err(error) => error,
            }
        } else {
            match amdgpu::for_cmake::find(session, compiler, needs_archs, prebuilt_archs) {
                Ok(rocm) => return add_hip(self, rocm, setup),
                Err(error) => error,
            }
        };
        // This is no error yet, since the language may be optional for the project.
        if compiler.is_none() {
            setup.missing = Some(missing);
        }
        Ok(())
    }

    /// The compiler that CMake had been given, or else the one in `CUDACXX` or `HIPCXX`.
    fn named_compiler(&self) -> Option<String> {
        // The value is a list: the program, and then its arguments.
        let program = self.compiler.split(';').next().unwrap_or_default();
        if !program.is_empty() && !program.ends_with("NOTFOUND") {
            return Some(program.into());
        }
        self.tree.session.env.var(&format!("{}CXX", self.language))
    }

    /// Tells CMake the compiler, unless the user named one.
    fn offer_compiler(&self, setup: &mut GpuSetup, program: &Path) -> Result<()> {
        if self.named_compiler().is_none() {
            let name = format!("CMAKE_{}_COMPILER", self.language);
            setup.arguments.set(&name, &cmake_path(program)?);
        }
        Ok(())
    }

    fn is_set(&self, name: &str) -> bool {
        self.already_set.split(' ').any(|set| set == name)
    }

    /// Defines `name` as `path`, unless it or the environment `variable` is set.
    ///
    /// CMake reads that variable only while its cache has no entry, so our define would override it.
    fn offer(&self, setup: &mut GpuSetup, name: &str, variable: &str, path: &Path) -> Result<()> {
        if !self.is_set(name) && self.tree.session.env.var(variable).is_none() {
            setup.arguments.set_default(name, &cmake_path(path)?);
        }
        Ok(())
    }

    fn archs_variable(&self) -> String {
        format!("CMAKE_{}_ARCHITECTURES", self.language)
    }

    /// Whether the architectures are ours to choose, since the user has not.
    fn needs_archs(&self) -> bool {
        let arguments = self.tree.arguments;
        let name = self.archs_variable();
        if arguments.get(&name).is_some() {
            return false;
        }
        // Without a toolchain file, a value that is set but not defined is only the project's default.
        let is_from_toolchain_file =
            arguments.get("CMAKE_TOOLCHAIN_FILE").is_some() && self.is_set(&name);
        !is_from_toolchain_file
    }

    /// `None` if there is no prebuilt folder.
    fn prebuilt_archs(&self) -> Option<&[String]> {
        let lists = self.tree.arguments.prebuilt_archs.as_ref()?;
        Some(lists.get(self.language).map_or(&[], Vec::as_slice))
    }

    /// `is_default` says that no variable and no GPU chose them. `needs.cmake` then lets the project choose.
    fn offer_archs(&self, setup: &mut GpuSetup, archs: &[String], is_default: bool) {
        let name = if is_default {
            format!("KERNELSMITH_DEFAULT_{}_ARCHITECTURES", self.language)
        } else {
            self.archs_variable()
        };
        setup.arguments.set(&name, &archs.join(";"));
    }

    fn add_flags(&self, setup: &mut GpuSetup, flags: &[String]) {
        let variable = format!("{}FLAGS", self.language);
        let mut words: Vec<_> = flags.iter().map(|flag| quote_flag(flag)).collect();
        // The user's `CUDAFLAGS` or `HIPFLAGS` are kept, unless a define overrides them.
        let define = format!("CMAKE_{}_FLAGS", self.language);
        if setup.arguments.get(&define).is_none() {
            words.extend(self.tree.session.env.var(&variable));
        }
        setup
            .arguments
            .add_flags(self.language, &variable, &words.join(" "));
    }
}

fn add_cuda(need: &Need<'_>, cuda: Cuda, setup: &mut GpuSetup) -> Result<()> {
    need.offer_compiler(setup, &cuda.nvcc)?;
    need.offer(setup, "CUDAToolkit_ROOT", "CUDAToolkit_ROOT", &cuda.root)?;
    if let Some(compiler) = &cuda.host_compiler {
        need.offer(setup, "CMAKE_CUDA_HOST_COMPILER", "CUDAHOSTCXX", compiler)?;
    }
    if let Some(archs) = cuda.archs {
        need.offer_archs(setup, &archs?, cuda.default_ptx.is_some());
    }
    setup.default_ptx = cuda.default_ptx;

    let mut flags = Vec::new();
    if let Some(name) = &cuda.target_dir {
        flags.push(format!("--target-directory={name}"));
    }
    // The wheels keep their libraries where their nvcc does not look.
    let soname = format!("libcudart.so.{}", cuda.major);
    for dir in &cuda.library_dirs {
        if dir.join(&soname).is_file() && !dir.join("libcudart.so").exists() {
            let links = need.tree.home.join("cuda");
            link_wheel_libraries(dir, &links, setup)?;
            flags.push(format!("-L{}", cmake_path(&links)?));
            flags.push(format!("-L{}", cmake_path(dir)?));
            break;
        }
    }
    need.add_flags(setup, &flags);
    setup.identity += &cuda.identity;
    setup.roots.push(cuda.root);
    Ok(())
}

/// The wheels have `libcublas.so.13`, and no `libcublas.so` for CMake or `-lcublas` to find.
/// So each library of `dir` gets both names in `links`.
fn link_wheel_libraries(dir: &Path, links: &Path, setup: &mut GpuSetup) -> Result<()> {
    for library in fs::entries(dir) {
        let soname = fs::file_name(&library);
        let Some((name, _)) = soname
            .strip_prefix("lib")
            .and_then(|rest| rest.split_once(".so."))
        else {
            continue;
        };
        let plain = links.join(format!("lib{name}.so"));
        for link in [&plain, &links.join(&soname)] {
            if std::fs::read_link(link).ok().as_ref() != Some(&library) {
                fs::link(&library, link)?;
            }
        }
        let path = cmake_path(&plain)?;
        setup
            .arguments
            .set_default(&format!("CUDA_{name}_LIBRARY:FILEPATH"), &path);
        if name == "cudart" {
            setup.arguments.set_default("CUDA_CUDART:FILEPATH", &path);
        }
    }
    Ok(())
}

fn add_hip(need: &Need<'_>, rocm: Rocm, setup: &mut GpuSetup) -> Result<()> {
    need.offer_compiler(setup, &rocm.clang)?;
    // CMake expects clang++, and the builders' is the plain clang.
    let mut flags = vec!["--driver-mode=g++".to_owned()];
    let root_variable = "CMAKE_HIP_COMPILER_ROCM_ROOT";
    if !need.is_set(root_variable) {
        need.offer(setup, root_variable, root_variable, &rocm.root)?;
        flags.push(format!("--rocm-path={}", cmake_path(&rocm.root)?));
        if let Some(dir) = rocm.device_libs.first().and_then(|file| file.parent()) {
            flags.push(format!("--rocm-device-lib-path={}", cmake_path(dir)?));
        }
        // Where `find_package` looks last, for HIP itself and for ROCm's libraries.
        setup
            .arguments
            .set_default("CMAKE_SYSTEM_PREFIX_PATH", &cmake_path(&rocm.root)?);
    }
    let mut targets = setup
        .arguments
        .get(&need.archs_variable())
        .map(String::from);
    if let Some(chosen) = rocm.targets {
        let chosen = chosen?;
        need.offer_archs(setup, &chosen, rocm.has_default_targets);
        targets = Some(chosen.join(";"));
    }
    // Generic targets need version 6, which is the default only from clang 20 on.
    let has_generic = targets.is_some_and(|list| list.contains("generic"));
    if has_generic && rocm.clang_major < 20 {
        flags.push("-mcode-object-version=6".into());
    }
    // HIP 6's headers need a macro that clang 22 dropped. CMake compiles all architectures with one
    // command, so only the preprocessor can choose its value.
    if rocm.clang_major >= 22 {
        let header = need.tree.home.join("wave-size.h");
        fs::write(&header, WAVE_SIZE_HEADER)?;
        flags.push(format!("--include={}", cmake_path(&header)?));
    }
    need.add_flags(setup, &flags);

    // No depfile names the device libraries, so they count as part of the toolchain.
    let observer = need.tree.session.observer();
    let libs = InputSet::of_files(observer, rocm.device_libs.iter().map(AsRef::as_ref));
    libs.watch(observer);
    setup.identity += &rocm.identity;
    setup
        .identity
        .extend(libs.digests().map(|(_, digest)| digest));
    setup.roots.push(rocm.root);
    Ok(())
}
