//! `kernelsmith amdgpu`.

use std::path::{Path, PathBuf};

use super::scratch::Scratch;
use crate::pipeline::Setup;
use crate::{AmdgpuBuild, Error, Result};

const SOURCE_LIST: &str = "runtime/src/iree/hal/drivers/amdgpu/device/device_bitcode_sources.bzl";
const SOURCE_VARIABLE: &str = "IREE_HAL_AMDGPU_DEVICE_BITCODE_SRCS";
const INCLUDE: &str = "runtime/src";

#[derive(clap::Args)]
pub(super) struct Args {
    /// C, OpenCL C or HIP sources [default: IREE's device library]
    sources: Vec<PathBuf>,
    /// The IREE tree [default: the one around the current directory]
    #[arg(long, value_name = "DIR")]
    repo_root: Option<PathBuf>,
    /// IREE's build tree, for generated headers [default: $IREE_BINARY_DIR]
    #[arg(long, value_name = "DIR")]
    binary_root: Option<PathBuf>,
    /// Where the code objects go
    #[arg(long, value_name = "DIR")]
    output_dir: PathBuf,
    /// Chips, generic targets or families
    #[arg(long, value_name = "LIST")]
    targets: Option<String>,
    /// Build every target that the compiler has
    #[arg(long)]
    all_targets: bool,
    /// Build a named chip as it is, not as its generic target
    #[arg(long)]
    no_fold: bool,
    /// A directory with the LLVM tools; may be repeated
    #[arg(long, value_name = "DIR")]
    tool_dir: Vec<PathBuf>,
    /// A ROCm installation; may be repeated
    #[arg(long, value_name = "DIR")]
    rocm_path: Vec<PathBuf>,
    /// The clang to use
    #[arg(long, value_name = "PROGRAM")]
    clang: Option<PathBuf>,
    /// Accepted and not used, since lld links the bitcode
    #[arg(long, value_name = "PROGRAM")]
    llvm_link: Option<PathBuf>,
    /// The lld to use
    #[arg(long, value_name = "PROGRAM")]
    lld: Option<PathBuf>,
    /// The llvm-objcopy to use
    #[arg(long, value_name = "PROGRAM")]
    llvm_objcopy: Option<PathBuf>,
    /// The directory of clang's own headers
    #[arg(long, value_name = "DIR")]
    clang_resource_include: Option<PathBuf>,
    /// Keep only the kernels' descriptors as symbols, which suits HSA but not HIP (the default)
    #[arg(long, overrides_with = "no_minimize")]
    minimize: bool,
    /// Keep all symbols, so that HIP finds the kernels too
    #[arg(long)]
    no_minimize: bool,
    /// Keep the bitcode in OBJECT.work
    #[arg(long)]
    keep_intermediates: bool,
    /// One more argument for clang; may be repeated
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    copt: Vec<String>,
    /// One more argument for lld; may be repeated
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    linkopt: Vec<String>,
    /// Print the commands and run none
    #[arg(long)]
    dry_run: bool,
    /// Print each command that runs, and why
    #[arg(long)]
    verbose: bool,
}

pub(super) fn run(args: Args) -> Result<String> {
    let scratch = Scratch::new();
    let mut kernels = scratch.kernels();
    kernels.add(&builder(&args)?).verbose(args.verbose);
    if args.dry_run {
        // The commands must name a directory that outlasts us.
        return Ok(kernels.out_dir(&args.output_dir).dry_run()?.join("\n"));
    }
    let artifacts = kernels.compile()?;
    let (mut report, mut total) = (String::new(), 0);
    for file in artifacts
        .modules()
        .flat_map(|module| &module.objects)
        .map(|object| &object.path)
    {
        let size = file.metadata().map_err(Error::io("read", file))?.len();
        report += &format!("{}: {size} bytes\n", file.display());
        total += size;
    }
    Ok(format!("{report}total: {total} bytes"))
}

fn builder(args: &Args) -> Result<AmdgpuBuild> {
    let env = Setup::default().env()?;
    let mut build = AmdgpuBuild::new("device");
    build
        .files(&args.sources)
        .out_dir(&args.output_dir)
        .flags(&args.copt);
    // IREE loads its objects through HSA, and this command writes the same bytes as IREE's script.
    build.hsa_only(true);
    build
        .fold_to_generic(!args.no_fold)
        .minimize(!args.no_minimize)
        .keep_intermediates(args.keep_intermediates);
    let around = env
        .root()
        .ancestors()
        .find(|dir| args.sources.is_empty() && dir.join(SOURCE_LIST).is_file());
    match args.repo_root.as_deref().or(around) {
        Some(tree) if args.sources.is_empty() => build
            .files_from_bzl(tree.join(SOURCE_LIST), SOURCE_VARIABLE)
            .include(tree.join(INCLUDE)),
        Some(tree) => build.include(tree.join(INCLUDE)),
        None if args.sources.is_empty() => {
            return Err(
                Error::input("there is nothing to build").help("list sources, or give --repo-root")
            );
        }
        None => &mut build,
    };
    if let Some(tree) = args
        .binary_root
        .clone()
        .or_else(|| env.var_path("IREE_BINARY_DIR"))
    {
        // A build tree has this directory only once something was generated into it.
        build.includes(Some(tree.join(INCLUDE)).filter(|dir| dir.is_dir() || !tree.is_dir()));
    }
    if args.all_targets {
        build.arch("all");
    } else if let Some(list) = &args.targets {
        // The script also splits at a colon, which we keep where it starts a feature.
        build.arch(
            list.to_ascii_lowercase()
                .replace(':', " ")
                .replace(" xnack", ":xnack")
                .replace(" sramecc", ":sramecc"),
        );
    }
    for flag in args.linkopt.iter() {
        build.link_flag(flag);
    }
    for dir in args.tool_dir.iter() {
        build.tool_dir(dir);
    }
    for dir in args.rocm_path.iter() {
        build.rocm_path(dir);
    }
    let mut set = |path: &Option<PathBuf>, setter: fn(&mut AmdgpuBuild, &Path)| {
        path.iter().for_each(|path| setter(&mut build, path))
    };
    set(&args.clang, |build, path| _ = build.clang(path));
    set(&args.lld, |build, path| _ = build.lld(path));
    set(&args.llvm_objcopy, |build, path| _ = build.objcopy(path));
    set(&args.clang_resource_include, |build, path| {
        _ = build.resource_include(path)
    });
    Ok(build)
}
