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

    /// `is_default` says that no variable and no GPU chose them. `needs.cmake` then lets the project choose.
    fn offer_archs(&self, answer: &mut Answer, archs: &[String], is_default: bool) {
        let name = if is_default {
            format!("KERNELSMITH_DEFAULT_{}_ARCHITECTURES", self.language)
        } else {
            self.archs_variable()
        };
        answer.arguments.set(&name, &archs.join(";"));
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
    if let Some(archs) = cuda.archs {
        need.offer_archs(answer, &archs?, cuda.default_ptx.is_some());
    }
    answer.default_ptx = cuda.default_ptx;

    let mut flags = Vec::from_iter(
        cuda.target_dir
            .map(|name| format!("--target-directory={name}")),
    );
    // The wheels keep their libraries where their nvcc does not look.
    let soname = format!("libcudart.so.{}", cuda.major);
    for dir in &cuda.library_dirs {
        if dir.join(&soname).is_file() && !dir.join("libcudart.so").exists() {
            let links = tree.home.join("cuda");
            name_wheels_libraries(dir, &links, answer)?;
            flags.push(format!("-L{}", slashed(&links)?));
            flags.push(format!("-L{}", slashed(dir)?));
            break;
        }
    }
    need.add_flags(answer, &flags);
    answer.identity += &cuda.identity;
    answer.roots.push(cuda.root);
    Ok(())
}

/// The wheels have `libcublas.so.13`, and no `libcublas.so` for CMake or `-lcublas` to find.
/// So each library of `dir` gets both names in `links`.
fn name_wheels_libraries(dir: &Path, links: &Path, answer: &mut Answer) -> Result<()> {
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
        let path = slashed(&plain)?;
        answer
            .arguments
            .set_default(&format!("CUDA_{name}_LIBRARY:FILEPATH"), &path);
        if name == "cudart" {
            answer.arguments.set_default("CUDA_CUDART:FILEPATH", &path);
        }
    }
    Ok(())
}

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
    let mut targets = answer
        .arguments
        .get(&need.archs_variable())
        .map(String::from);
    if let Some(chosen) = rocm.targets {
        let chosen = chosen?;
        need.offer_archs(answer, &chosen, rocm.has_default_targets);
        targets = Some(chosen.join(";"));
    }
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
