//! The kernel builders' toolchains, in CMake's terms.

use std::path::Path;

use super::arguments::{Answer, slashed};
use super::compilers::word;
use super::tree::Tree;
use crate::Result;
use crate::engine::Session;
use crate::util::fs;

/// HIP 6's headers need this macro, which clang 22 no longer defines. CMake compiles all
/// architectures with one command, so only the preprocessor can choose the value.
#[cfg(feature = "amdgpu")]
const WAVE_SIZE_HEADER: &str = "#ifndef __AMDGCN_WAVEFRONT_SIZE
#if defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__)
#define __AMDGCN_WAVEFRONT_SIZE 32
#else
#define __AMDGCN_WAVEFRONT_SIZE 64
#endif
#endif
";

/// One language that a project asked for.
struct Need<'a> {
    tree: &'a Tree<'a>,
    language: &'a str,
    /// The variables that were set when it did.
    chosen: &'a str,
}

impl Need<'_> {
    /// The compiler that CMake had been told, or else the one in its own variable.
    fn named_compiler(&self, defined: &str) -> Option<String> {
        let defined = defined
            .split(';')
            .next()
            .filter(|name| !name.is_empty() && !name.ends_with("NOTFOUND"));
        defined
            .map(String::from)
            .or_else(|| self.tree.session.env.var(&format!("{}CXX", self.language)))
    }

    /// Has `search` find the toolchain, and tells CMake its compiler unless the user named one.
    /// Finding none is no error here, since the project may only be probing.
    fn find<T>(
        &self,
        answer: &mut Answer,
        defined: &str,
        search: fn(&Session<'_>, &str, Option<&str>, bool) -> Result<T>,
        compiler_of: fn(&T) -> &Path,
    ) -> Result<Option<T>> {
        let named = self.named_compiler(defined);
        let found = search(
            self.tree.session,
            &self.tree.name,
            named.as_deref(),
            self.needs_archs(),
        );
        if named.is_none() {
            match &found {
                Ok(toolchain) => {
                    let name = format!("CMAKE_{}_COMPILER", self.language);
                    answer
                        .arguments
                        .set(&name, &slashed(compiler_of(toolchain))?);
                }
                Err(error) => answer.missing = Some(error.clone()),
            }
        }
        Ok(found.ok())
    }

    fn is_open(&self, name: &str) -> bool {
        !self.chosen.split(' ').any(|set| set == name)
    }

    /// CMake reads a path's own variable only while the cache has no entry for it.
    fn offer(&self, answer: &mut Answer, name: &str, variable: &str, path: &Path) -> Result<()> {
        if self.is_open(name) && self.tree.session.env.var(variable).is_none() {
            answer.arguments.set_default(name, &slashed(path)?);
        }
        Ok(())
    }

    fn archs_variable(&self) -> String {
        format!("CMAKE_{}_ARCHITECTURES", self.language)
    }

    /// Without a toolchain file, a value that is set but not defined is only the project's default.
    fn needs_archs(&self) -> bool {
        let (arguments, name) = (self.tree.arguments, self.archs_variable());
        let is_in_toolchain_file =
            arguments.get("CMAKE_TOOLCHAIN_FILE").is_some() && !self.is_open(&name);
        arguments.get(&name).is_none() && !is_in_toolchain_file
    }

    fn offer_archs(&self, answer: &mut Answer, archs: Option<Result<Vec<String>>>) -> Result<()> {
        if let Some(archs) = archs {
            answer
                .arguments
                .set(&self.archs_variable(), &archs?.join(";"));
        }
        Ok(())
    }

    fn add_flags(&self, answer: &mut Answer, flags: &[String]) {
        let variable = format!("{}FLAGS", self.language);
        let mut words: Vec<_> = flags.iter().map(|flag| word(flag, true)).collect();
        if answer
            .arguments
            .get(&format!("CMAKE_{}_FLAGS", self.language))
            .is_none()
        {
            words.extend(self.tree.session.env.var(&variable));
        }
        answer
            .arguments
            .add_flags(self.language, &variable, &words.join(" "));
    }
}

#[cfg(feature = "cuda")]
pub(super) fn add_cuda(
    tree: &Tree<'_>,
    chosen: &str,
    compiler: &str,
    answer: &mut Answer,
) -> Result<()> {
    let need = Need {
        tree,
        language: "CUDA",
        chosen,
    };
    let search = crate::cuda::for_cmake::find;
    let Some(cuda) = need.find(answer, compiler, search, |cuda| &cuda.nvcc)? else {
        return Ok(());
    };
    need.offer(answer, "CUDAToolkit_ROOT", "CUDAToolkit_ROOT", &cuda.root)?;
    if let Some(compiler) = &cuda.host_compiler {
        need.offer(answer, "CMAKE_CUDA_HOST_COMPILER", "CUDAHOSTCXX", compiler)?;
    }
    need.offer_archs(answer, cuda.archs)?;

    let mut flags = Vec::from_iter(
        cuda.target_dir
            .map(|name| format!("--target-directory={name}")),
    );
    // The wheels keep their libraries where their nvcc does not look, and have no name for `-lcudart` to find.
    let soname = format!("libcudart.so.{}", cuda.major);
    let is_of_wheels = |dir: &&std::path::PathBuf| {
        dir.join(&soname).is_file() && !dir.join("libcudart.so").exists()
    };
    if let Some(dir) = cuda.library_dirs.iter().find(is_of_wheels) {
        let links = tree.home.join("cuda");
        for name in ["libcudart.so", &soname] {
            if std::fs::read_link(links.join(name)).ok() != Some(dir.join(&soname)) {
                fs::link(&dir.join(&soname), &links.join(name))?;
            }
        }
        flags.extend([
            format!("-L{}", slashed(&links)?),
            format!("-L{}", slashed(dir)?),
        ]);
        answer.arguments.set_default(
            "CUDA_CUDART:FILEPATH",
            &slashed(&links.join("libcudart.so"))?,
        );
        answer.arguments.set_default(
            "CUDA_cudart_LIBRARY:FILEPATH",
            &slashed(&links.join("libcudart.so"))?,
        );
    }
    need.add_flags(answer, &flags);
    answer.identity += &cuda.identity;
    answer.roots.push(cuda.root);
    Ok(())
}

#[cfg(feature = "amdgpu")]
pub(super) fn add_hip(
    tree: &Tree<'_>,
    chosen: &str,
    compiler: &str,
    answer: &mut Answer,
) -> Result<()> {
    let need = Need {
        tree,
        language: "HIP",
        chosen,
    };
    let search = crate::amdgpu::for_cmake::find;
    let Some(rocm) = need.find(answer, compiler, search, |rocm| &rocm.clang)? else {
        return Ok(());
    };
    // CMake expects clang++, and the builders' is the plain clang.
    let mut flags = vec!["--driver-mode=g++".to_owned()];
    if need.is_open("CMAKE_HIP_COMPILER_ROCM_ROOT") {
        need.offer(
            answer,
            "CMAKE_HIP_COMPILER_ROCM_ROOT",
            "CMAKE_HIP_COMPILER_ROCM_ROOT",
            &rocm.root,
        )?;
        flags.push(format!("--rocm-path={}", slashed(&rocm.root)?));
        if let Some(dir) = rocm.device_libs.first().and_then(|file| file.parent()) {
            flags.push(format!("--rocm-device-lib-path={}", slashed(dir)?));
        }
        // Where `find_package` looks last, for HIP itself and for ROCm's libraries.
        answer
            .arguments
            .set_default("CMAKE_SYSTEM_PREFIX_PATH", &slashed(&rocm.root)?);
    }
    need.offer_archs(answer, rocm.targets)?;
    let targets = answer.arguments.get(&need.archs_variable());
    let has_generic = targets.is_some_and(|list| list.contains("generic"));
    if has_generic && rocm.clang_major < 20 {
        flags.push("-mcode-object-version=6".into());
    }
    if rocm.clang_major >= 22 {
        let header = tree.home.join("wave-size.h");
        fs::write(&header, WAVE_SIZE_HEADER)?;
        flags.push(format!("--include={}", slashed(&header)?));
    }
    need.add_flags(answer, &flags);

    // No list of headers names the device libraries.
    let libs = crate::inputs::InputSet::of_files(
        tree.session.observer(),
        rocm.device_libs.iter().map(AsRef::as_ref),
    );
    libs.watch(tree.session.observer());
    answer.identity += &rocm.identity;
    answer
        .identity
        .extend(libs.digests().map(|(_, digest)| digest));
    answer.roots.push(rocm.root);
    Ok(())
}
