//! How code that uses the linked targets is compiled.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::Result;
use crate::cmake::file_api::{CXX_PROBE, Model, fields, items, split_fragment};
use crate::toolchain::flags;
use crate::toolchain::flags::Flag;
use crate::util::{fs, text};

/// The starts of flags that may change what a header declares.
const LAYOUT_FLAGS: &str = "-m -std= -stdlib= -ansi --sysroot= -fshort- -fno-short- -fpack-struct -funsigned-char \
    -fsigned-char -fno-unsigned-char -fno-signed-char -fms-extensions -fno-exceptions -fno-rtti -fchar8_t -fno-char8_t";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in crate::cmake) struct Usage {
    pub includes: Vec<PathBuf>,
    /// `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    pub layout_flags: Vec<String>,
}

/// A target may ask different things of its users in C and in C++.
#[derive(Clone, Debug, Default)]
pub(in crate::cmake) struct Usages {
    pub c: Usage,
    pub cxx: Usage,
    pub links_as_c: bool,
}

impl Usages {
    /// A language that the project does not enable takes the other's.
    pub fn of(model: &Model, probe: &Value) -> Result<Self> {
        let c = Usage::of(probe, &model.build_dir);
        let cxx = model
            .target(CXX_PROBE)?
            .map_or(c.clone(), |probe| Usage::of(probe, &model.build_dir));
        Ok(Self {
            c,
            cxx,
            links_as_c: probe["link"]["language"] == "C",
        })
    }

    /// That of the language in which the targets are linked.
    pub fn main(&self) -> &Usage {
        if self.links_as_c { &self.c } else { &self.cxx }
    }
}

impl Usage {
    fn of(probe: &Value, build_dir: &Path) -> Self {
        let mut usage = Self::default();
        // Interface sources may add groups of other languages.
        let is_ours = |source: &&Value| {
            source["path"]
                .as_str()
                .is_some_and(|path| path.contains("probe.c") || path.ends_with("probe.hip"))
        };
        let index = items(&probe["sources"])
            .find(is_ours)
            .and_then(|source| source["compileGroupIndex"].as_u64());
        let group = &probe["compileGroups"][index.unwrap_or(0) as usize];
        usage
            .includes
            .extend(fields(&group["includes"], "path").map(PathBuf::from));
        usage
            .defines
            .extend(fields(&group["defines"], "define").map(String::from));
        usage.layout_flags.extend(
            group["sysroot"]["path"]
                .as_str()
                .map(|path| format!("--sysroot={path}")),
        );

        // Projects also pass directories and macros as plain options, and the build type adds `NDEBUG`.
        let fragments = fields(&group["compileCommandFragments"], "fragment");
        let mut words: Vec<String> = Vec::new();
        for mut word in fragments
            .flat_map(|fragment| split_fragment(&fragment.replace("$$", "$"), cfg!(windows)))
        {
            // MSVC's spellings, which as a value would be paths.
            let is_value = words.last().is_some_and(|last| flags::takes_next(last));
            if !is_value && (word.starts_with("/I") || word.starts_with("/D")) {
                word.replace_range(..1, "-");
            }
            words.push(word);
        }
        for Flag {
            name, value, words, ..
        } in flags::parse(&words)
        {
            match name {
                "-I" | "-isystem" => usage.includes.push(build_dir.join(value)),
                "-D" => usage.defines.push(value.into()),
                "-U" => usage
                    .defines
                    .retain(|define| define.split('=').next() != Some(value)),
                "-include" | "-isysroot" => usage.layout_flags.extend([name.into(), value.into()]),
                "-std:" | "/std:" => usage.layout_flags.push(format!("-std={value}")),
                "-mllvm" => {}
                _ if LAYOUT_FLAGS
                    .split(' ')
                    .any(|start| words[0].starts_with(start)) =>
                {
                    usage.layout_flags.extend_from_slice(words)
                }
                _ => {}
            }
        }
        // A kernel builder refuses a directory that is not there, where CMake does not mind.
        usage.includes = text::unique(
            usage
                .includes
                .iter()
                .filter(|path| path.is_dir())
                .map(|path| fs::tidy(path)),
        );
        usage.defines = text::unique(usage.defines);
        usage
    }
}

/// Goes by the name, since a directory of headers often holds sources and objects too.
pub(in crate::cmake) fn is_header(file: &Path) -> bool {
    const ENDS: &str = "h hh hpp hxx h++ cuh inc inl ipp tcc tpp def";
    match file.extension() {
        Some(end) => ENDS.split(' ').any(|known| end.eq_ignore_ascii_case(known)),
        // As in `<Eigen/Core>`.
        None => {
            fs::file_name(file) != "Makefile"
                && fs::read_limited(file, 1 << 20).is_ok_and(|bytes| !bytes.contains(&0))
        }
    }
}
