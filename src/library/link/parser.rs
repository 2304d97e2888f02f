//! Sorting the words of a GNU, Apple or MSVC link line into libraries, directories and other arguments.

use std::path::{Path, PathBuf};

use super::item::Item;
use crate::toolchain::flags;
use crate::util::fs;

/// Apple's options that link the library in the next word in a way that rustc has no kind for.
const APPLE_LIBRARY_OPTIONS: [&str; 7] = [
    "-weak_library",
    "-needed_library",
    "-reexport_library",
    "-upward_library",
    "-lazy_library",
    "-delay_library",
    "-load_hidden",
];

/// Options whose value, in the next word, may look like a library but is not to be linked.
const OPTIONS_WITH_FILE_NAME: [&str; 10] = [
    "dynamic-linker",
    "exclude-libs",
    "just-symbols",
    "soname",
    "out-implib",
    "plugin",
    "install_name",
    "dylib_file",
    "bundle_loader",
    "lto_library",
];

#[derive(Debug, Default)]
pub(crate) struct Parser {
    pub items: Vec<Item>,
    /// Whether a word that names no library and no directory is passed on.
    pub keeps_flags: bool,
    build_dir: PathBuf,
    /// The project's static libraries. With MSVC, only this tells one from an import library.
    archives: Vec<PathBuf>,
    /// An option whose value is the next word, which may come through another `-Xlinker`.
    pending_option: Option<String>,
    /// Whether the last option was one of [`OPTIONS_WITH_FILE_NAME`].
    next_is_file_name: bool,
    /// Whether the last word was `-Xlinker`.
    next_is_for_linker: bool,
    mode: Mode,
    /// The modes that `--push-state` has saved.
    saved_modes: Vec<Mode>,
    /// Where in `items` the open `--start-group` is.
    group_start: Option<usize>,
}

/// The linker's options that apply to all the libraries after them.
#[derive(Clone, Copy, Debug, Default)]
struct Mode {
    whole_archive: bool,
    only_static: bool,
}

impl Parser {
    pub fn new(build_dir: &Path, archives: Vec<PathBuf>) -> Self {
        Self {
            build_dir: build_dir.into(),
            archives,
            keeps_flags: true,
            ..Self::default()
        }
    }

    /// Takes the next argument of the compiler's driver.
    pub fn add_word(&mut self, word: &str) {
        if self.next_is_for_linker {
            self.next_is_for_linker = false;
            if !self.linker_option(word) {
                self.pass_on("-Xlinker");
                self.pass_on(word);
            }
        } else if word == "-Xlinker" {
            self.next_is_for_linker = true;
        } else if let Some(options) = word.strip_prefix("-Wl,") {
            let mut others = Vec::new();
            for option in options.split(',') {
                if !self.linker_option(option) {
                    others.push(option);
                }
            }
            if !others.is_empty() {
                self.pass_on(&format!("-Wl,{}", others.join(",")));
            }
        } else if !self.driver_word(word) {
            self.pass_on(word);
        }
    }

    /// Takes the next word of the linker's own command, if it is about a library.
    #[cfg(feature = "_build")]
    pub fn add_linker_word(&mut self, word: &str) {
        let is_value = self.next_is_file_name;
        if !self.linker_option(word) && !is_value {
            self.file(word, false);
        }
    }

    /// Takes an argument that is not forwarded to the linker, and returns whether it was understood.
    fn driver_word(&mut self, word: &str) -> bool {
        if self.is_option_with_file_name(word) {
            return false;
        }
        self.library_option(word) || self.file(word, false)
    }

    /// Whether the word is one of [`OPTIONS_WITH_FILE_NAME`], or the value that follows one.
    fn is_option_with_file_name(&mut self, word: &str) -> bool {
        let is_value = self.next_is_file_name;
        self.next_is_file_name = OPTIONS_WITH_FILE_NAME.contains(&option_name(word));
        is_value || self.next_is_file_name
    }

    fn pass_on(&mut self, word: &str) {
        if self.keeps_flags {
            self.items.push(Item::Argument(word.into()));
        }
    }

    /// Takes an argument of the linker itself, and returns whether it was understood.
    fn linker_option(&mut self, option: &str) -> bool {
        if self.is_option_with_file_name(option) {
            return false;
        }
        match option_name(option) {
            "whole-archive" => self.mode.whole_archive = true,
            "no-whole-archive" => self.mode.whole_archive = false,
            "Bstatic" => self.mode.only_static = true,
            "Bdynamic" => self.mode.only_static = false,
            "push-state" => self.saved_modes.push(self.mode),
            "pop-state" => self.mode = self.saved_modes.pop().unwrap_or_default(),
            "start-group" | "(" => self.group_start = Some(self.items.len()),
            "end-group" | ")" => self.end_group(),
            _ => {
                if self.library_option(option) {
                    return true;
                }
                // Elsewhere a file may be the value of an option that we do not know.
                let expects_files = self.mode.whole_archive || self.group_start.is_some();
                return expects_files && self.file(option, false);
            }
        }
        true
    }

    /// The members stay on the line, and the group follows them.
    fn end_group(&mut self) {
        let start = self.group_start.take().unwrap_or(self.items.len());
        let mut members = Vec::new();
        for item in &self.items[start..] {
            match item {
                // All of a whole archive is linked already, so a second search finds nothing in it.
                Item::Archive { whole: true, .. } => {}
                Item::Named(library) if library.contains("+whole-archive") => {}
                // `--as-needed` drops a shared library that only a later search comes to need.
                Item::Archive { .. } | Item::Named(_) | Item::Shared(_) => {
                    members.push(item.clone())
                }
                Item::Object(_) | Item::Search(_) | Item::Group(_) | Item::Argument(_) => {}
            }
        }
        self.items.push(Item::Group(members));
    }

    /// Whether the word names a library or a directory through an option, or announces one.
    fn library_option(&mut self, word: &str) -> bool {
        if let Some(option) = self.pending_option.take() {
            return self.library_value(&option, word);
        }
        // Before `flags::split`, which would read `-lazy_library` as `-l`.
        if APPLE_LIBRARY_OPTIONS.contains(&word) {
            self.pending_option = Some(word.into());
            return true;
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
            // No value is attached, so it is the next word.
            (_, option @ ("-l" | "-L" | "-F" | "-framework" | "-force_load"), None) => {
                self.pending_option = Some(option.into());
                true
            }
            _ => false,
        }
    }

    fn library_value(&mut self, option: &str, value: &str) -> bool {
        let path = self.build_dir.join(value);
        match option {
            "-l" => self.items.push(named_library(value, self.mode)),
            "-L" => self.items.push(Item::library_dir(&path)),
            "-F" => self.items.push(Item::framework_dir(&path)),
            "-framework" => self.items.push(Item::framework(value)),
            "-force_load" => return self.file(value, true),
            _ if APPLE_LIBRARY_OPTIONS.contains(&option) => {
                // This names a library, so it is kept whatever `keeps_flags` says.
                let file = fs::tidy(&path).display().to_string();
                for word in ["-Xlinker", option, "-Xlinker", &file] {
                    self.items.push(Item::Argument(word.into()));
                }
            }
            _ => return false,
        }
        true
    }

    /// Takes a word that names a library's or an object's file, and returns whether it does.
    fn file(&mut self, word: &str, whole: bool) -> bool {
        if word.starts_with('-') || is_msvc_option(word) {
            return false;
        }
        let lower = word.to_ascii_lowercase();
        let file = fs::tidy(&self.build_dir.join(word));
        let whole = whole || self.mode.whole_archive;
        let ends_with_any = |ends: &[&str]| ends.iter().any(|end| lower.ends_with(end));

        // `.dll.a` is MinGW's import library. A `.lib` may be one too, but not if it is linked whole.
        let is_lib = lower.ends_with(".lib");
        let is_unix_archive = lower.ends_with(".a") && !lower.ends_with(".dll.a");
        let is_archive = is_unix_archive || (is_lib && whole) || self.archives.contains(&file);
        let is_shared = ends_with_any(&[".so", ".dylib", ".tbd", ".lib", ".dll.a", ".dll"])
            || fs::file_name(&file).contains(".so.");
        let framework = file
            .ancestors()
            .find(|dir| dir.extension().is_some_and(|end| end == "framework"));

        if is_archive {
            self.items.push(Item::Archive { file, whole });
        } else if is_lib && !word.contains(['/', '\\']) && !file.exists() {
            // A bare name such as `kernel32.lib` is for the linker to find.
            let name = &word[..word.len() - ".lib".len()];
            self.items.push(Item::dylib(name));
        } else if let Some(framework) = framework {
            let dir = framework.parent().unwrap_or(framework);
            let name = fs::file_name(&framework.with_extension(""));
            self.items.push(Item::framework_dir(dir));
            self.items.push(Item::framework(&name));
        } else if is_shared {
            self.items.push(Item::Shared(file));
        } else if ends_with_any(&[".o", ".obj", ".res"]) {
            // Unlike a flag, an object is kept whatever `keeps_flags` says, since code may need it.
            self.items.push(Item::Object(file));
        } else {
            return false;
        }
        true
    }
}

/// Without its dashes, of which GNU ld takes one or two. Empty for a word that is no option.
fn option_name(word: &str) -> &str {
    match word.strip_prefix('-') {
        Some(rest) => rest.trim_start_matches('-'),
        None => "",
    }
}

/// As `/DELAYLOAD:nvcuda.dll` is, though it starts like an absolute path and ends like a library.
fn is_msvc_option(word: &str) -> bool {
    let Some((name, _)) = word.strip_prefix('/').and_then(|rest| rest.split_once(':')) else {
        return false;
    };
    // On Unix, a directory may have a colon in its name.
    name.chars().all(|c| c.is_ascii_alphanumeric()) && !Path::new(word).exists()
}

/// What `-lNAME` or `-l:FILE` is for rustc.
fn named_library(mut name: &str, mode: Mode) -> Item {
    let mut kind = "dylib";
    let mut modifiers = Vec::new();
    if mode.whole_archive || mode.only_static {
        kind = "static";
        // Only the linker knows where such an archive is, so rustc cannot bundle it.
        modifiers.push("-bundle");
    }
    if mode.whole_archive {
        modifiers.push("+whole-archive");
    }
    if let Some(file) = name.strip_prefix(':') {
        name = file;
        modifiers.push("+verbatim");
    }
    if modifiers.is_empty() {
        Item::Named(format!("{kind}={name}"))
    } else {
        Item::Named(format!("{kind}:{}={name}", modifiers.join(",")))
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::util::text::split_words;

    fn read(line: &str, on_windows: bool) -> Vec<String> {
        let archives = vec!["/b/own.lib".into()];
        let mut parser = Parser::new(Path::new("/b"), archives);
        for word in split_words(line, on_windows).unwrap() {
            parser.add_word(&word);
        }
        let show = |item: Item| match item {
            Item::Archive { file, whole } => format!(
                "{} {}",
                if whole { "whole" } else { "archive" },
                file.display()
            ),
            Item::Shared(file) => format!("shared {}", file.display()),
            Item::Object(file) => file.display().to_string(),
            Item::Group(members) => format!("group of {}", members.len()),
            Item::Named(text) | Item::Search(text) | Item::Argument(text) => text,
        };
        parser.items.into_iter().map(show).collect()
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
    fn a_group_has_the_files_that_go_straight_to_the_linker() {
        for line in [
            "-Wl,--start-group,a.a,b.a,--end-group",
            "-Wl,--start-group -Xlinker a.a -Wl,b.a -Wl,--end-group",
        ] {
            let expected = ["archive /b/a.a", "archive /b/b.a", "group of 2"];
            assert_eq!(read(line, false), expected, "{line}");
        }
        assert_eq!(
            read(
                "-Wl,--start-group,a.a,--exclude-libs,b.a,--end-group",
                false
            ),
            ["archive /b/a.a", "group of 1", "-Wl,--exclude-libs,b.a"]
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
    fn an_option_keeps_the_file_that_is_its_value() {
        for option in ["-weak_library", "-lazy_library", "-load_hidden"] {
            for line in [
                format!("{option} x/libf.dylib"),
                format!("-Wl,{option},x/libf.dylib"),
                format!("-Wl,{option} /b/x/libf.dylib"),
                format!("-Xlinker {option} -Xlinker x/libf.dylib"),
            ] {
                let expected = ["-Xlinker", option, "-Xlinker", "/b/x/libf.dylib"];
                assert_eq!(read(&line, false), expected, "{line}");
            }
        }
        for line in ["-Wl,--exclude-libs b.a", "-Wl,-lto_library,/x/libLTO.dylib"] {
            assert_eq!(read(line, false).join(" "), line);
        }
    }

    #[test]
    fn an_msvc_option_is_no_file_whatever_its_value() {
        for option in [
            "/DELAYLOAD:nvcuda.dll",
            "/implib:x.lib",
            "/DEFAULTLIB:x.lib",
            "/ASSEMBLYMODULE:C:/x.obj",
        ] {
            assert_eq!(read(option, true), [option]);
        }
        assert_eq!(read("/x/a:b/libz.so", false), ["shared /x/a:b/libz.so"]);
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
