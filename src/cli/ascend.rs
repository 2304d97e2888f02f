//! `kernelsmith ascend`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::ArgAction;
use clap::builder::BoolishValueParser;

use super::scratch::Scratch;
use crate::ascend::{TBE, source_maps_in};
use crate::util::fs;
use crate::{AscendKernel, Error, Result};

const NAME: &str = "op";
/// The script's flags of one dash and two letters, which clap has no way to declare.
const LONG_FORMS: [(&str, &str); 3] = [
    ("-dy", "--dynamic-dir"),
    ("-eb", "--enable-binary"),
    ("-tn", "--target-name"),
];

// CMake passes an empty text for what is not set, which a `PathBuf` would refuse.
#[derive(clap::Args)]
pub(super) struct Args {
    /// The operator, such as AddCustom
    #[arg(short = 'n', long, alias = "op-name", value_name = "NAME")]
    op_type: String,
    /// The kernel's source
    #[arg(short, long, value_name = "FILE")]
    src_file: PathBuf,
    /// SoCs, such as ascend910b [default: the one in the ini's name]
    #[arg(short = 'u', long, value_name = "LIST")]
    compute_unit: Option<String>,
    /// Options for the compiler, split at blanks and semicolons
    #[arg(short, long, value_name = "LIST", allow_hyphen_values = true)]
    compile_options: Vec<String>,
    /// opc's debug items; dump_cce keeps the work directory <Op>_<soc> in the current directory
    #[arg(short, long, value_name = "LIST", allow_hyphen_values = true)]
    debug_config: Vec<String>,
    /// The op-info ini, or the directory that holds one for each SoC
    #[arg(short = 'i', long, value_name = "PATH")]
    config_ini: PathBuf,
    /// The tiling library
    #[arg(short, long, value_name = "FILE")]
    tiling_lib: Option<String>,
    /// Where <soc>/<opFile>/<bin>.o and .json go [default: the current directory]
    #[arg(short, long, value_name = "DIR")]
    output_path: Option<String>,
    /// (-dy) Where the adapter <opFile>.py goes
    #[arg(long, value_name = "DIR")]
    dynamic_dir: Option<String>,
    /// (-eb) With False, only the adapter is written
    #[arg(long, value_name = "BOOL", default_value = "True", action = ArgAction::Set, value_parser = BoolishValueParser::new())]
    enable_binary: bool,
    /// The op-info JSON [default: derived from the ini]
    #[arg(short, long, value_name = "FILE")]
    json_file: Option<String>,
    /// Accepted and not used, since no make is run
    #[arg(short, long, value_name = "PROGRAM")]
    build_tool: Option<String>,
    /// (-tn) Takes each SoC's source from NAME_custom_source_files.ini, if that exists
    #[arg(long, value_name = "NAME")]
    target_name: Option<String>,
    /// The directory of that file; without -tn, every such file in it is read [default: the ini's]
    #[arg(short, long, value_name = "DIR")]
    auto_gen_path: Option<String>,
    /// Print each command that runs, and why
    #[arg(long)]
    verbose: bool,
}

/// Respells `-dy` and `-dy=DIR` for clap.
pub(super) fn long_form(arg: OsString) -> OsString {
    let respelled = LONG_FORMS.iter().find_map(|(short, long)| {
        let rest = arg.to_str()?.strip_prefix(short)?;
        (rest.is_empty() || rest.starts_with('=')).then(|| format!("{long}{rest}").into())
    });
    respelled.unwrap_or(arg)
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

pub(super) fn run(args: Args) -> Result<String> {
    let (builder, mut written) = (builder(&args)?, Vec::new());
    // Builds, and copies each output to where `place` puts its path in the vendor tree.
    let mut build = |builder: &AscendKernel,
                     place: &dyn Fn(&Path) -> Option<PathBuf>|
     -> Result<()> {
        let scratch = Scratch::new();
        for file in scratch
            .kernels()
            .add(builder)
            .verbose(args.verbose)
            .compile()?
            .files()
        {
            let Some(copy) = file.strip_prefix(scratch.0.join(NAME)).ok().and_then(place) else {
                continue;
            };
            fs::copy(&file, &copy)?;
            written.push(copy.display().to_string());
        }
        Ok(())
    };
    if let Some(dir) = given(&args.dynamic_dir) {
        let is_adapter = |file: &Path| file.extension().is_some_and(|end| end == "py");
        let place =
            |file: &Path| is_adapter(file).then(|| Path::new(dir).join(fs::file_name(file)));
        build(&builder.bare_adapter(), &place)?;
    } else if !args.enable_binary {
        // CANN's script still makes the adapter, and so reports bad input.
        build(&builder.bare_adapter(), &|_| None)?;
    }
    if args.enable_binary {
        let output = Path::new(given(&args.output_path).unwrap_or("."));
        build(&builder, &|file| match file.strip_prefix(TBE) {
            Ok(in_tree) => Some(output.join(in_tree.strip_prefix("kernel").ok()?)),
            Err(_) => Some(file.to_owned()),
        })?;
    }
    written.sort();
    Ok(written.join("\n"))
}

fn builder(args: &Args) -> Result<AscendKernel> {
    let mut builder = AscendKernel::new(NAME);
    builder
        .op(&args.op_type, &args.config_ini)
        .archs(given(&args.compute_unit));
    builder.nominal_source = Some(args.src_file.clone());
    for list in &args.compile_options {
        let words = shlex::split(list);
        let words = words.ok_or_else(|| {
            Error::input(format!("--compile-options has an unbalanced quote: {list}"))
        })?;
        builder.flags(
            words
                .iter()
                .flat_map(|word| word.split(';'))
                .filter(|flag| !flag.is_empty()),
        );
    }
    for list in args.debug_config.iter() {
        builder.debug_config(list);
    }
    given(&args.tiling_lib).map(|file| builder.tiling_lib(file));
    given(&args.json_file).map(|file| builder.ops_info_json(file));
    if let Some(target) = given(&args.target_name) {
        let ini = &args.config_ini;
        let beside_ini = ini.parent().filter(|_| !ini.is_dir()).unwrap_or(ini);
        let map = given(&args.auto_gen_path)
            .map_or(beside_ini, Path::new)
            .join(format!("{target}_custom_source_files.ini"));
        builder.source_maps = Some(map.exists().then_some(map).into_iter().collect());
    } else if let Some(dir) = given(&args.auto_gen_path) {
        builder.source_maps = Some(source_maps_in(Path::new(dir)));
    }
    Ok(builder)
}
