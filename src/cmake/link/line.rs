//! Reading the link line that CMake would use for an executable.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::implied;
use super::item::Item;
use crate::Result;
use crate::cmake::file_api::{Model, OBJECTS, items, split_fragment};
use crate::cmake::platform::var_for_target;
use crate::env::BuildEnv;
use crate::toolchain::flags;
use crate::util::fs;

/// What a compiler for another language links unasked, and that only its own driver finds or rustc already links.
const C_RUNTIME: &str =
    "c gcc gcc_s gcc_eh System mingw32 mingwex moldname msvcrt unwind pthread dl";

/// `built` are the targets that were built for the probe.
pub(in crate::cmake) fn of(
    env: &BuildEnv,
    model: &Model,
    probe: &Value,
    built: &[String],
) -> Result<Vec<Item>> {
    let mut reader = Reader {
        build_dir: model.build_dir.clone(),
        ..Reader::default()
    };
    for name in built {
        let target = model.target(name)?;
        for target in target.iter() {
            implied::warn_of_slim_objects(env, model, target);
        }
        let target = target.filter(|target| target["type"] == "STATIC_LIBRARY");
        let Some(file) = target.and_then(|target| model.file_of(target)) else {
            continue;
        };
        // An executable gets every one of these objects, whether it refers to them or not.
        reader
            .items
            .extend((name == OBJECTS).then(|| Item::Archive {
                file: file.clone(),
                whole: true,
            }));
        reader.archives.push(file);
    }
    let language = probe["link"]["language"].as_str().unwrap_or("C");
    let (ambient, mut implied) = (
        split_fragment(&env.var("LDFLAGS").unwrap_or_default(), cfg!(windows)),
        Vec::new(),
    );
    for fragment in items(&probe["link"]["commandFragments"]) {
        let is_from_variable = fragment["role"] == "flags" && fragment["backtrace"].is_null();
        // Both Ninja and make take `$$` for one `$`.
        let words = split_fragment(
            &fragment["fragment"]
                .as_str()
                .unwrap_or_default()
                .replace("$$", "$"),
            cfg!(windows),
        );
        for (at, word) in words.iter().enumerate() {
            // Variables also hold the compiler's flags, which rustc has its own of. Cargo never applies LDFLAGS.
            let option = at
                .checked_sub(1)
                .map(|before| words[before].as_str())
                .unwrap_or_default();
            reader.keeps_flags =
                !is_from_variable || (changes_symbols(option, word) && !ambient.contains(word));
            match implied::openmp(model, language, word) {
                Some(items) => implied.extend(items),
                None if implied::is_for_gpu_driver(word) => {}
                None => reader.word(word),
            }
        }
    }
    reader.items.extend(implied);
    let runtime = match (language, var_for_target(env, "CXXSTDLIB")) {
        ("C", _) => Vec::new(),
        ("CXX", Some((_, name))) => vec![name],
        _ => model.implicit_libraries(language),
    };
    let needed = runtime
        .iter()
        .filter(|name| !C_RUNTIME.split(' ').any(|own| own == *name) && !name.contains(['/', ':']));
    reader.items.extend(needed.map(|name| {
        Item::Named(if name.contains('=') {
            name.clone()
        } else {
            dylib(name)
        })
    }));
    let dirs = implied::toolkit_dirs(model, &reader.items);
    reader.items.extend(dirs);
    Ok(reader.items)
}

/// Whether a word for the compiler's driver, which follows `previous`, changes how symbols or libraries are found.
///
/// Other options in variables, such as a map file or a version script, are for the project's own programs.
fn changes_symbols(previous: &str, word: &str) -> bool {
    const OPTIONS: [&str; 7] = [
        "wrap",
        "defsym",
        "u",
        "undefined",
        "rpath",
        "export-dynamic",
        "rdynamic",
    ];
    let option = word.strip_prefix("-Wl,").unwrap_or(word);
    let name = option
        .strip_prefix('-')
        .and_then(|rest| rest.trim_start_matches('-').split(['=', ',']).next());
    // Its value would be a further word, which could not be told from another option's.
    let is_cut = previous == "-Xlinker" && !word.contains('=') || word == "-Wl,-rpath";
    previous == "-u" || !is_cut && name.is_some_and(|name| OPTIONS.contains(&name))
}

fn dylib(name: &str) -> String {
    format!("dylib={name}")
}

#[derive(Debug, Default)]
struct Reader {
    build_dir: PathBuf,
    /// The project's static libraries. With MSVC, only this tells one from an import library.
    archives: Vec<PathBuf>,
    items: Vec<Item>,
    keeps_flags: bool,
    /// An option whose value is the next word, which may come through another `-Xlinker`.
    pending_option: Option<String>,
    next_is_for_linker: bool,
    whole: bool,
    only_static: bool,
    saved: Vec<(bool, bool)>,
    group_start: Option<usize>,
}

impl Reader {
    fn word(&mut self, word: &str) {
        if std::mem::take(&mut self.next_is_for_linker) {
            if !self.linker_option(word) {
                for word in ["-Xlinker", word].iter() {
                    self.flag(word);
                }
            }
        } else if word == "-Xlinker" {
            self.next_is_for_linker = true;
        } else if let Some(options) = word.strip_prefix("-Wl,") {
            let others: Vec<_> = options
                .split(',')
                .filter(|option| !self.linker_option(option))
                .collect();
            if !others.is_empty() {
                self.flag(&format!("-Wl,{}", others.join(",")));
            }
        } else if !self.library_option(word) && !self.file(word, false) {
            self.flag(word);
        }
    }

    fn flag(&mut self, word: &str) {
        self.items
            .extend(self.keeps_flags.then(|| Item::Argument(word.into())));
    }

    /// Whether the option was understood.
    fn linker_option(&mut self, option: &str) -> bool {
        match option
            .strip_prefix('-')
            .map(|name| name.trim_start_matches('-'))
            .unwrap_or_default()
        {
            "whole-archive" => self.whole = true,
            "no-whole-archive" => self.whole = false,
            "Bstatic" => self.only_static = true,
            "Bdynamic" => self.only_static = false,
            "push-state" => self.saved.push((self.whole, self.only_static)),
            "pop-state" => (self.whole, self.only_static) = self.saved.pop().unwrap_or_default(),
            "start-group" | "(" => self.group_start = Some(self.items.len()),
            "end-group" | ")" => {
                let members = &self.items[self.group_start.take().unwrap_or(self.items.len())..];
                let archives = members
                    .iter()
                    .filter(|item| matches!(item, Item::Archive { whole: false, .. }));
                self.items.push(Item::Group(
                    archives
                        .filter_map(Item::file)
                        .map(Path::to_owned)
                        .collect(),
                ));
            }
            _ => return self.library_option(option) || (self.whole && self.file(option, true)),
        }
        true
    }

    /// Whether the word names a library or a directory through an option, or announces one.
    fn library_option(&mut self, word: &str) -> bool {
        if let Some(option) = self.pending_option.take() {
            return self.library_value(&option, word);
        }
        // MSVC's options have no case, and start with `/` or `-`.
        let msvc = word
            .strip_prefix(['/', '-'])
            .and_then(|rest| rest.split_once(':'));
        match msvc {
            Some((name, file)) if name.eq_ignore_ascii_case("WHOLEARCHIVE") => {
                return self.file(file, true);
            }
            Some((name, dir)) if name.eq_ignore_ascii_case("LIBPATH") => {
                return self.library_value("-L", dir);
            }
            _ => {}
        }
        match flags::split(word) {
            // Rust's standard library links the thread library where there is one.
            (_, "-pthread", _) => true,
            (_, option, Some(value)) => self.library_value(option, value),
            (_, option @ ("-l" | "-L" | "-F" | "-framework" | "-force_load"), None) => {
                self.pending_option = Some(option.into());
                true
            }
            _ => false,
        }
    }

    fn library_value(&mut self, option: &str, value: &str) -> bool {
        let dir = self.build_dir.join(value);
        match option {
            "-l" => self.named(value),
            "-L" => self
                .items
                .push(Item::Search(format!("native={}", dir.display()))),
            "-F" => self
                .items
                .push(Item::Search(format!("framework={}", dir.display()))),
            "-framework" => self.items.push(Item::Named(format!("framework={value}"))),
            "-force_load" => return self.file(value, true),
            _ => return false,
        }
        true
    }

    fn named(&mut self, name: &str) {
        let (name, verbatim) = name
            .strip_prefix(':')
            .map_or((name, ""), |file| (file, "+verbatim"));
        // Only the linker knows where such an archive is, so rustc cannot bundle it.
        let (kind, modifiers) = match (self.whole, self.only_static) {
            (true, _) => ("static", ["-bundle", "+whole-archive", verbatim]),
            (_, true) => ("static", ["-bundle", "", verbatim]),
            _ => ("dylib", ["", "", verbatim]),
        };
        let modifiers = modifiers
            .into_iter()
            .filter(|one| !one.is_empty())
            .collect::<Vec<_>>()
            .join(",");
        let colon = if modifiers.is_empty() { "" } else { ":" };
        self.items
            .push(Item::Named(format!("{kind}{colon}{modifiers}={name}")));
    }

    /// Whether the word is a library's or an object's file.
    fn file(&mut self, word: &str, whole: bool) -> bool {
        let (file, lower) = (
            fs::tidy(&self.build_dir.join(word)),
            word.to_ascii_lowercase(),
        );
        let ends = |ends: &[&str]| ends.iter().any(|end| lower.ends_with(end));
        let whole = whole || self.whole;
        let framework = file
            .ancestors()
            .find(|dir| dir.extension().is_some_and(|end| end == "framework"));
        if word.starts_with('-')
            || lower.starts_with("/nodefaultlib:")
            || lower.starts_with("/defaultlib:")
        {
            return false;
        } else if self.archives.contains(&file)
            || (ends(&[".a"]) && !ends(&[".dll.a"]))
            || (whole && ends(&[".lib"]))
        {
            self.items.push(Item::Archive { file, whole });
        } else if ends(&[".lib"]) && !word.contains(['/', '\\']) && !file.exists() {
            self.items
                .push(Item::Named(dylib(&word[..word.len() - ".lib".len()])));
        } else if let Some(framework) = framework {
            self.items.push(Item::Search(format!(
                "framework={}",
                framework.parent().unwrap_or(framework).display()
            )));
            self.items.push(Item::Named(format!(
                "framework={}",
                fs::file_name(&framework.with_extension(""))
            )));
        } else if ends(&[".so", ".dylib", ".tbd", ".lib", ".dll.a", ".dll"])
            || fs::file_name(&file).contains(".so.")
        {
            self.items.push(Item::Shared(file));
        } else if ends(&[".o", ".obj", ".res"]) {
            self.items.push(Item::Argument(file.display().to_string()));
        } else {
            return false;
        }
        true
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn read(line: &str, on_windows: bool) -> Vec<String> {
        let archives = vec!["/b/own.lib".into()];
        let mut reader = Reader {
            build_dir: "/b".into(),
            archives,
            keeps_flags: true,
            ..Reader::default()
        };
        for word in split_fragment(line, on_windows).iter() {
            reader.word(word);
        }
        let show = |item: Item| match item {
            Item::Archive { file, whole } => format!(
                "{} {}",
                if whole { "whole" } else { "archive" },
                file.display()
            ),
            Item::Shared(file) => format!("shared {}", file.display()),
            Item::Group(files) => format!("group of {}", files.len()),
            Item::Named(text) | Item::Search(text) | Item::Argument(text) => text,
        };
        reader.items.into_iter().map(show).collect()
    }

    #[test]
    fn gnu_lines() {
        assert_eq!(
            read(
                r#"-Wl,--push-state,--whole-archive "x y/liba.a" -Wl,--pop-state libb.a /l/libz.so.1 -pthread"#,
                false
            ),
            [
                "whole /b/x y/liba.a",
                "archive /b/libb.a",
                "shared /l/libz.so.1"
            ]
        );
        assert_eq!(
            read(
                "-Wl,--start-group a.a b.a -Wl,--end-group -Wl,-Bstatic -lz -Wl,-Bdynamic -l:libq.so.2 -L x",
                false
            )[2..],
            [
                "group of 2",
                "static:-bundle=z",
                "dylib:+verbatim=libq.so.2",
                "native=/b/x"
            ]
        );
        assert_eq!(
            read(
                "-Wl,--whole-archive,a.a,--no-whole-archive -Wl,--exclude-libs,b.a",
                false
            ),
            ["whole /b/a.a", "-Wl,--exclude-libs,b.a"]
        );
    }

    #[test]
    fn apple_lines() {
        assert_eq!(
            read(
                "-Xlinker -force_load -Xlinker a.a -Wl,-force_load,b.a -framework Metal /F/X.framework/X /s/libz.tbd",
                false
            ),
            [
                "whole /b/a.a",
                "whole /b/b.a",
                "framework=Metal",
                "framework=/F",
                "framework=X",
                "shared /s/libz.tbd"
            ]
        );
    }

    #[test]
    fn msvc_lines() {
        assert_eq!(
            read(
                r#"own.lib /WHOLEARCHIVE:w.lib "it's x\dll.lib" Kernel32.Lib -LIBPATH:d /NODEFAULTLIB:c.lib"#,
                true
            ),
            [
                "archive /b/own.lib",
                "whole /b/w.lib",
                r"shared /b/it's x\dll.lib",
                "dylib=Kernel32",
                "native=/b/d",
                "/NODEFAULTLIB:c.lib"
            ]
        );
    }
}
