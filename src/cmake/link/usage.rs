//! How code that uses the linked targets is compiled.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::Result;
use crate::cmake::file_api::{CXX_PROBE, Model, compile_fragments, fields, items, split_fragment};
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
    /// The other flags that may change what a header declares.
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
        let cxx = match model.target(CXX_PROBE)? {
            Some(cxx_probe) => Usage::of(cxx_probe, &model.build_dir),
            None => c.clone(),
        };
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
        let group = own_compile_group(probe);
        let mut usage = Self {
            includes: fields(&group["includes"], "path")
                .map(PathBuf::from)
                .collect(),
            defines: fields(&group["defines"], "define")
                .map(String::from)
                .collect(),
            layout_flags: Vec::new(),
        };
        if let Some(sysroot) = group["sysroot"]["path"].as_str() {
            usage.layout_flags.push(format!("--sysroot={sysroot}"));
        }
        // Projects also pass directories and macros as plain options, and the build type adds `NDEBUG`.
        for flag in flags::parse(&compile_arguments(group)) {
            usage.add_flag(flag, build_dir);
        }

        // A kernel builder refuses a directory that is not there, where CMake does not mind.
        usage.includes.retain(|dir| dir.is_dir());
        usage.includes = text::unique(usage.includes.iter().map(|dir| fs::tidy(dir)));
        usage.defines = text::unique(usage.defines);
        usage
    }

    fn add_flag(&mut self, flag: Flag<'_>, build_dir: &Path) {
        let Flag {
            name, value, words, ..
        } = flag;
        match name {
            "-I" | "-isystem" => self.includes.push(build_dir.join(value)),
            "-D" => self.defines.push(value.into()),
            "-U" => self
                .defines
                .retain(|define| define.split('=').next() != Some(value)),
            "-include" | "-isysroot" => self.layout_flags.extend([name.into(), value.into()]),
            "-std:" | "/std:" => self.layout_flags.push(format!("-std={value}")),
            // It starts with `-m`, but says nothing of the target.
            "-mllvm" => {}
            _ if is_layout_flag(&words[0]) => self.layout_flags.extend_from_slice(words),
            _ => {}
        }
    }
}

fn is_layout_flag(word: &str) -> bool {
    LAYOUT_FLAGS.split(' ').any(|start| word.starts_with(start))
}

/// The group that compiles the probe's own source. Interface sources may add groups of other languages.
fn own_compile_group(probe: &Value) -> &Value {
    let own_source = items(&probe["sources"]).find(|source| {
        let path = source["path"].as_str().unwrap_or_default();
        path.contains("probe.c") || path.ends_with("probe.hip")
    });
    let index = own_source.and_then(|source| source["compileGroupIndex"].as_u64());
    &probe["compileGroups"][index.unwrap_or(0) as usize]
}

/// A group's flags, with MSVC's `/I` and `/D` spelled as gcc does.
fn compile_arguments(group: &Value) -> Vec<String> {
    let mut words: Vec<String> = Vec::new();
    for fragment in compile_fragments(group) {
        // Both Ninja and make take `$$` for one `$`.
        for mut word in split_fragment(&fragment.replace("$$", "$"), cfg!(windows)) {
            // As another option's value, such a word is a path.
            let is_value = words.last().is_some_and(|last| flags::takes_next(last));
            if !is_value && (word.starts_with("/I") || word.starts_with("/D")) {
                word.replace_range(..1, "-");
            }
            words.push(word);
        }
    }
    words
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
