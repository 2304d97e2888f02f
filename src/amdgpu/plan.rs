//! The steps of an AMD build. Per target: compile each source to bitcode, list the kernels, link, minimize.

use std::path::{Path, PathBuf};

use super::device_libs::DeviceLibs;
use super::toolchain::{Found, Toolchain};
use super::{AmdgpuBuild, TRIPLE, archs, bitcode, bundle, reader};
use crate::builder::{Built, Context, ModuleInfo, Plan};
use crate::embedded::amdgpu::TargetId;
use crate::engine::{DepfileStyle, Graph, Hook, Step, Tool, Word};
use crate::host::{fs, text};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Language {
    C,
    OpenCl,
    Hip,
}

const EXTENSIONS: [(&str, Language); 7] = [
    ("c", Language::C),
    ("cl", Language::OpenCl),
    ("hip", Language::Hip),
    ("cpp", Language::Hip),
    ("cc", Language::Hip),
    ("cxx", Language::Hip),
    ("cu", Language::Hip),
];
/// What `hip_runtime.h` would define, for where it is not installed.
const HIP_KEYWORDS: [&str; 5] = ["global", "device", "host", "shared", "constant"];
const CLANG_VARIABLES: [&str; 3] = ["CCC_OVERRIDE_OPTIONS", "CLANG_NO_DEFAULT_CONFIG", "SOURCE_DATE_EPOCH"];
const LINK_FLAGS: &str = "--build-id=none --no-undefined -shared -plugin-opt=O3 --lto-CGO3 --no-whole-archive \
                          --gc-sections --strip-debug --discard-all --discard-locals";
const MINIMIZE_FLAGS: &str = "-R .comment -R .AMDGPU.gpr_maximums --discard-all -N _DYNAMIC";
/// What [`bitcode::kernel_names`] does, for a shell. It takes the output, clang, and the bitcode files.
const LIST_KERNELS: &str = r#"out=$1 clang=$2; shift 2; for file; do "$clang" -target amdgcn-amd-amdhsa -nogpulib -w -S -emit-llvm -Xclang -disable-llvm-passes "$file" -o -; done | sed -n 's/^define .*amdgpu_kernel [^@]*@\([^(]*\)(.*/-u \1/p' >"$out""#;

pub(super) fn plan(build: &AmdgpuBuild, cx: &Context<'_>) -> Result<Plan> {
    let languages = cx.sources.iter().map(|source| language(cx, source)).collect::<Result<_>>()?;
    let toolchain = Toolchain::find(cx.engine, &build.tools, build.minimize)?;
    let targets = archs::resolve(cx, build.fold_to_generic, &toolchain)?;
    let libs = DeviceLibs::find(cx.host, &build.device_libs, &toolchain)?;
    let mut planner =
        Planner { build, cx, toolchain: &toolchain, languages, libs, graph: Graph::default(), kept: Vec::new() };
    let mut files = targets.iter().map(|target| planner.target(target)).collect::<Result<Vec<_>>>()?;
    if build.bundle {
        files = vec![planner.bundle(&targets, &files)?];
    }
    let Planner { graph, kept, .. } = planner;
    #[cfg(feature = "python-pass")]
    let graph = super::python::attach(build, cx, &toolchain, graph)?;

    let (name, toolchain) = (build.common.name.clone(), toolchain.name());
    let read_back = move |cx: &Context<'_>| {
        let objects =
            files.iter().map(|file| cx.read_objects(file, "amdgpu", reader::read)).collect::<Result<Vec<_>>>()?;
        let modules = vec![ModuleInfo { name, objects: objects.concat() }];
        Ok(Built { toolchain, archs: targets, modules, other_files: kept, ..Built::default() })
    };
    Ok(Plan { graph, read_back: Box::new(read_back) })
}

fn language(cx: &Context<'_>, source: &Path) -> Result<Language> {
    let known = EXTENSIONS.iter().find(|(end, _)| source.extension().is_some_and(|own| own.eq_ignore_ascii_case(end)));
    known.map(|(_, language)| *language).ok_or_else(|| {
        Error::input(format!("{} is not in a language that AmdgpuBuild compiles", cx.host.show(source)))
            .help("name it *.c for C, *.cl for OpenCL C, or *.hip for HIP; headers are found through `include`")
    })
}

struct Planner<'a> {
    build: &'a AmdgpuBuild,
    cx: &'a Context<'a>,
    toolchain: &'a Toolchain,
    /// One for each source.
    languages: Vec<Language>,
    libs: Option<DeviceLibs>,
    graph: Graph,
    kept: Vec<PathBuf>,
}

impl Planner<'_> {
    /// Adds the steps of one target, and returns its code object.
    fn target(&mut self, target: &str) -> Result<PathBuf> {
        let Self { build, cx, .. } = *self;
        // Windows allows no colon in a name.
        let name = format!("{TRIPLE}--{}.so", target.replace(':', "_"));
        let object = if build.bundle { &cx.work_dir } else { &cx.out_dir }.join(&name);
        let work = if build.keep_intermediates { &cx.out_dir } else { &cx.work_dir }.join(name + ".work");
        let first_step = self.graph.steps.len();
        let libs = self
            .libs
            .as_ref()
            .map(|libs| libs.for_target(archs::processor(target), self.object_version(target), &build.common.flags));
        let libs = libs.transpose()?.flatten();

        let mut bitcode = Vec::new();
        for (source, &language) in cx.sources.iter().zip(&self.languages) {
            bitcode.push(work.join(cx.intermediate_name(source) + ".bc"));
            let mut step = self.compile(source, language, target, libs.is_some());
            if language == Language::Hip {
                // The driver drops `-MD` from HIP's device pass. A launcher would not know to write this file.
                step.args(
                    "-Xclang -sys-header-deps -Xclang -MT -Xclang bitcode -Xclang -dependency-file -Xclang".split(' '),
                );
                step.launchable = false;
            } else {
                step.args(["-MD", "-MF"]);
            }
            step.depfile_arg(DepfileStyle::Make)
                .args(["-c", "-emit-llvm", "-o"])
                .output_arg(&bitcode[bitcode.len() - 1])
                .source_arg(source);
            self.graph.steps.push(step);
        }
        let kernel_list = work.join("kernels.rsp");
        self.graph.steps.push(self.list_kernels(target, &bitcode, &kernel_list));
        let linked = if build.minimize { work.join("linked.so") } else { object.clone() };
        let mut last = self.link(target, &bitcode, &kernel_list, libs.as_deref(), &linked)?;
        if let Some(objcopy) = &self.toolchain.objcopy {
            let mut step = step_of(format!("minimize {} for {target}", build.common.name), objcopy);
            step.args(MINIMIZE_FLAGS.split(' ')).input_arg(&linked).output_arg(&object);
            self.graph.steps.push(std::mem::replace(&mut last, step));
        }
        last.check = Some(check(fs::file_name(&object), target.to_owned()));
        self.graph.steps.push(last);
        let outputs = self.graph.steps[first_step..].iter().flat_map(|step| &step.outputs).map(|output| &output.path);
        self.kept.extend(outputs.filter(|path| build.keep_intermediates && path.starts_with(&work)).cloned());
        Ok(object)
    }

    /// Generic targets need version 6, which is the default only from LLVM 20 on.
    fn object_version(&self, target: &str) -> u32 {
        let named = self
            .build
            .common
            .flags
            .iter()
            .rev()
            .find_map(|flag| flag.strip_prefix("-mcode-object-version=")?.parse().ok());
        named.unwrap_or(if self.toolchain.major >= 20 || target.contains("generic") { 6 } else { 5 })
    }

    fn compile(&self, source: &Path, language: Language, target: &str, has_libs: bool) -> Step {
        let Self { build, cx, toolchain, .. } = *self;
        let mut step = step_of(format!("compile {} for {target}", cx.host.show(source)), &toolchain.clang);
        step.launchable = true;
        let libs = self.libs.as_ref().filter(|_| has_libs && language != Language::C);
        // `-mcpu` checks a target ID, where `-march` takes anything.
        let device = ["-target", TRIPLE, &format!("-mcpu={target}"), "-nostdlibinc"].map(String::from);
        match language {
            Language::C => step
                .args(["-x", "c", if toolchain.major >= 18 { "-std=c23" } else { "-std=c2x" }])
                .args(&device)
                .arg("-Wno-gnu-pointer-arith"),
            Language::OpenCl => step.args(["-x", "cl", "-cl-std=CL2.0"]).args(&device),
            Language::Hip => self.hip_flags(&mut step, source, target, libs.is_some()),
        };
        if let Some(libs) = libs {
            step.arg(Word::from("--rocm-device-lib-path=").then(Word::path(&libs.folder)));
            step.inputs.extend(libs.all_files());
            step.launchable = false;
        } else {
            step.arg("-nogpulib");
        }
        step.args([
            format!("-mcode-object-version={}", self.object_version(target)).as_str(),
            "-fno-ident",
            // An older clang lets this hide a C kernel from the loader too.
            if language == Language::C && toolchain.major < 22 {
                "-fvisibility=protected"
            } else {
                "-fvisibility=hidden"
            },
            "-O3",
        ]);
        for (option, folder) in toolchain
            .resource_include
            .iter()
            .map(|folder| ("-isystem", folder))
            .chain(cx.includes.iter().map(|folder| ("-I", folder)))
        {
            step.arg(option).arg(Word::path(folder)).search_dirs.push(folder.clone());
        }
        // Keeps `__FILE__` in a generated header the same in every profile.
        if let Some(out) = cx
            .host
            .cargo_out_dir()
            .filter(|out| cx.includes.iter().chain(&cx.sources).any(|path| path.starts_with(out)))
        {
            step.arg(Word::from("-ffile-prefix-map=").then(Word::path(out)).then("=OUT_DIR"));
        }
        step.args(build.common.definitions().map(|definition| format!("-D{definition}")));
        cx.user_flags(&mut step, &build.common.flags);
        step.folder_bound = build.common.flags.iter().any(|flag| flag.starts_with("-g") && flag != "-g0");
        cx.key_preprocessor_variables(&mut step);
        cx.key_variables(&mut step, &CLANG_VARIABLES);
        step.hints.push((
            "hip/hip_runtime.h' file not found",
            "install ROCm's HIP headers and device libraries, and set ROCM_PATH".into(),
        ));
        step
    }

    fn hip_flags<'s>(&self, step: &'s mut Step, source: &Path, target: &str, has_libs: bool) -> &'s mut Step {
        step.args([
            "-x",
            "hip",
            "--offload-device-only",
            "--no-gpu-bundle-output",
            "-fgpu-rdc",
            &format!("--offload-arch={target}"),
        ]);
        // Left to itself, clang derives this from the absolute path.
        step.arg(format!("-cuid={}", self.cx.intermediate_name(source)));
        match self.toolchain.rocm_roots.iter().find(|root| has_libs && root.join("include/hip/hip_runtime.h").is_file())
        {
            Some(root) => step.arg(Word::from("--rocm-path=").then(Word::path(root))),
            None => {
                step.arg("-nogpuinc").args(HIP_KEYWORDS.map(|word| format!("-D__{word}__=__attribute__(({word}))")))
            }
        }
    }

    fn list_kernels(&self, target: &str, bitcode: &[PathBuf], list: &Path) -> Step {
        let mut step =
            Step::new(format!("list the kernels of {} for {target}", self.build.common.name), &Tool::unused("sh"));
        step.args(["-c", LIST_KERNELS, "sh"]).output_arg(list).arg(Word::path(&self.toolchain.clang.tool.program));
        bitcode.iter().for_each(|file| _ = step.input_arg(file));
        let (bitcode, name) = (bitcode.to_vec(), fs::file_name(list));
        step.shortcut = Some(Hook::new(move |scratch| {
            let mut options = String::new();
            for file in &bitcode {
                let names = bitcode::kernel_names(&fs::read(file)?).ok_or_else(|| {
                    Error::object(format!("{} is not LLVM bitcode", file.display()))
                        .help("remove any flag that changes the kind of output")
                })?;
                options.extend(
                    names.iter().map(|name| format!("-u \"{}\"\n", name.replace('\\', "\\\\").replace('"', "\\\""))),
                );
            }
            fs::write(&scratch.join(&name), options)
        }));
        step
    }

    fn link(
        &mut self,
        target: &str,
        bitcode: &[PathBuf],
        kernel_list: &Path,
        libs: Option<&[PathBuf]>,
        linked: &Path,
    ) -> Result<Step> {
        let Self { build, cx, .. } = *self;
        let mut step = step_of(format!("link {} for {target}", build.common.name), &self.toolchain.lld);
        step.args(["-flavor", "gnu", "-m", "elf64_amdgpu", &format!("-plugin-opt=mcpu={}", archs::processor(target))]);
        step.args(LINK_FLAGS.split(' '));
        if build.minimize {
            let script = step.input(&self.version_script()?);
            step.arg(Word::from("--version-script=").then(script));
        }
        let kernels = step.input(kernel_list);
        step.arg(Word::from("@").then(kernels));
        if !build.link_flags.is_empty() {
            cx.user_flags(&mut step, &build.link_flags);
            step.arg("--dependency-file").depfile_arg(DepfileStyle::Make);
        }
        step.arg("-o").output_arg(linked);
        bitcode.iter().for_each(|file| _ = step.input_arg(file));
        if let Some(libs) = libs.filter(|_| self.languages.contains(&Language::C)) {
            // As an archive, so that an object that calls none of them is the same with and without ROCm.
            step.arg("--start-lib");
            libs.iter().for_each(|file| _ = step.input_arg(file));
            step.arg("--end-lib");
            step.hints.push((
                "Producer:",
                "these device libraries need a newer LLVM: set KERNELSMITH_AMDGPU_DEVICE_LIBS to others, or to `off`"
                    .into(),
            ));
        } else if libs.is_none() {
            let advice = "if ROCm's device libraries define it, install 6.3 or later, and set ROCM_PATH or KERNELSMITH_AMDGPU_DEVICE_LIBS";
            step.hints.push(("undefined", advice.into()));
        }
        cx.key_variables(&mut step, &["LLD_VERSION"]);
        Ok(step)
    }

    fn version_script(&mut self) -> Result<PathBuf> {
        if let Some(name) = self.build.exported.iter().find(|name| !text::is_identifier(name)) {
            return Err(Error::input(format!("export_symbol(): `{name}` is not a symbol's name")));
        }
        let globals: String = self.build.exported.iter().map(|name| format!("global: {name}; ")).collect();
        let path = self.cx.work_dir.join("exports.map");
        if self.graph.staged.is_empty() {
            self.graph.staged.push((path.clone(), format!("{{ {globals}local: *; }};\n").into()));
        }
        Ok(path)
    }

    fn bundle(&mut self, targets: &[String], objects: &[PathBuf]) -> Result<PathBuf> {
        let ids: Vec<_> = targets.iter().filter_map(|target| TargetId::parse(target)).collect();
        let pins = |id: &TargetId<'_>| (id.sramecc.is_some(), id.xnack.is_some());
        for one in &ids {
            if let Some(other) = ids.iter().find(|other| other.processor == one.processor && pins(other) != pins(one)) {
                return Err(Error::input(format!(
                    "`{one}` and `{other}` cannot share a bundle, since a device could match both"
                ))
                .help("pin the same features in both, or turn `bundle` off"));
            }
        }
        let file = self.cx.out_dir.join(format!("{}.hipfb", self.build.common.name));
        let bundler = Tool::unused(self.toolchain.prefix.join("bin/clang-offload-bundler"));
        let mut step = Step::new(format!("bundle {}", self.build.common.name), &bundler);
        let ids: Vec<_> = targets.iter().map(|target| bundle::id(target)).collect();
        step.args([
            "--type=o",
            &format!("--bundle-align={}", bundle::ALIGNMENT),
            &format!("--targets={},{}", bundle::HOST_ID, ids.join(",")),
        ]);
        step.args(["--input", "/dev/null"]);
        objects.iter().for_each(|object| _ = step.arg("--input").input_arg(object));
        step.arg("--output").output_arg(&file);
        let (entries, name): (Vec<_>, _) =
            (targets.iter().cloned().zip(objects.to_vec()).collect(), fs::file_name(&file));
        step.shortcut = Some(Hook::new(move |scratch| {
            let objects = entries.iter().map(|(target, object)| Ok((target.clone(), fs::read(object)?)));
            fs::write(&scratch.join(&name), bundle::write(&objects.collect::<Result<Vec<_>>>()?))
        }));
        self.graph.steps.push(step);
        Ok(file)
    }
}

fn step_of(action: String, found: &Found) -> Step {
    let mut step = Step::new(action, &found.tool);
    let variable = if cfg!(target_vendor = "apple") { "DYLD_LIBRARY_PATH" } else { "LD_LIBRARY_PATH" };
    step.unkeyed_env.extend(found.library_path.iter().map(|folder| (variable.to_owned(), Word::path(folder))));
    step
}

fn check(file_name: String, target: String) -> Hook {
    Hook::new(move |scratch| {
        let bytes = fs::read(&scratch.join(&file_name))?;
        let object = reader::code_object(&bytes, crate::Format::Hsaco)?;
        if object.arch != target {
            return Err(Error::object(format!("the object is for {}, not {target}", object.arch))
                .help("remove the flag or the compiler wrapper that changes the architecture"));
        }
        if object.kernels.is_empty() {
            return Err(Error::object("the object has no kernel")
                .help("mark one `[[clang::amdgpu_kernel]]` in C, `kernel` in OpenCL C, or `__global__` in HIP"));
        }
        let exported = reader::exported_symbols(&bytes).unwrap_or_default();
        match object.kernels.iter().find(|kernel| !exported.contains(format!("{}.kd", kernel.name).as_bytes())) {
            Some(kernel) => Err(Error::object(format!("the loader could not find the kernel `{}`", kernel.name))
                .help("give it `[[gnu::visibility(\"protected\")]]`, and do not make it `static`")),
            None => Ok(()),
        }
    })
}
