//! From a static library's link line to what Cargo is told, on the machine that links.
//!
//! Only libraries and directories reach a dependant's link. What they cannot say, such as a file's
//! path or a group, goes into a linker script, which a linker takes in place of a library.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::flags::LinkFlags;
use super::item::{Item, LibraryName, is_system_name};
use super::search::{Found, LibrarySearch, Origin, path_in_script};
use super::{keep, loader};
use crate::pipeline::Context;
use crate::product::{CargoLink, Product};
use crate::util::{digest, fs, lock, text};
use crate::{Error, Result};

/// Fills in [`Product::cargo_link`], from [`Product::link_libs`] and the user's flags.
///
/// `runtime_files` are those of the vendor's runtime that are not copied beside the library.
pub(crate) fn resolve(
    cx: &Context<'_>,
    product: &mut Product,
    flags: &LinkFlags,
    search: &LibrarySearch<'_>,
    runtime_files: &[PathBuf],
) -> Result<()> {
    let (Some(archive), Some((own, stored))) = (&product.library, product.link_libs.split_first())
    else {
        return Ok(());
    };
    let name = LibraryName::parse(own).name;
    let mut line = Line::new(cx, search);

    let mut users = Vec::new();
    for item in &flags.items {
        if let Item::Named(library) = item {
            users.push(LibraryName::parse(library).name);
        }
    }
    let runtime_files = [runtime_files, &product.other_files].concat();
    let mut implied = Vec::new();
    let mut runtimes = Vec::new();
    for text in stored {
        let library = LibraryName::parse(text);
        if library.is_left_to_linker() || is_one_of(&library, &runtime_files) {
            runtimes.push(text.as_str());
        } else if !users.contains(&library.name) {
            // Earlier releases stored the user's libraries too.
            implied.push(text.as_str());
        }
    }

    let mut other_names = users;
    other_names.extend(stored.iter().map(|text| LibraryName::parse(text).name));
    if line.would_hide_another(name, &other_names) {
        line.add_own_under_another_name(name, archive, &product.other_files)?;
    } else {
        line.link.dirs.push(cx.out_dir.clone());
        line.link.libraries.push(own.clone());
    }
    line.add_to_group(archive)?;
    line.link.dirs.extend_from_slice(&search.user_dirs);

    // The driver has these first too. A sanitizer's runtime refuses to start behind another library.
    for text in implied {
        line.add_named(text, search.find_implied(&LibraryName::parse(text)))?;
    }
    for item in &flags.items {
        line.add_item(item)?;
    }
    line.keep_shared_libraries(&flags.items)?;
    line.offer_users_dirs()?;
    for text in runtimes {
        line.add_runtime(text)?;
    }
    for file in runtime_files
        .iter()
        .filter(|file| !file.starts_with(&cx.out_dir))
    {
        line.link.dirs.extend(file.parent().map(Path::to_owned));
    }

    if !flags.linker_words.is_empty() {
        cx.env.warn(format!(
            "Cargo passes `{}` only to the programs of the package that builds `{name}`, and not to its dependants",
            flags.linker_words.join(" ")
        ));
    }
    line.link.arguments = flags.linker_words.clone();
    // These arguments follow all libraries, so one that they are meant for must come again.
    for file in line.shared_files(&flags.always_needed) {
        let file = file.display().to_string();
        let words = ["-Wl,--push-state,--no-as-needed", &file, "-Wl,--pop-state"];
        line.link.arguments.extend(words.map(String::from));
    }
    product.cargo_link = line.finish(name)?;
    Ok(())
}

fn is_one_of(library: &LibraryName<'_>, files: &[PathBuf]) -> bool {
    let name = library.name;
    let file_names = [
        format!("lib{name}.a"),
        format!("lib{name}.so"),
        format!("{name}.lib"),
    ];
    files
        .iter()
        .any(|file| file_names.contains(&fs::file_name(file)))
}

struct Line<'a> {
    cx: &'a Context<'a>,
    search: &'a LibrarySearch<'a>,
    /// Our directory of symlinks.
    links: PathBuf,
    link: CargoLink,
    /// Every library, as a linker script names it. nvcc links them as a group, so their order does not matter.
    group: Vec<String>,
    /// Whether `link` alone would not do.
    needs_group: bool,
}

impl<'a> Line<'a> {
    fn new(cx: &'a Context<'a>, search: &'a LibrarySearch<'a>) -> Self {
        let links = cx.work_dir.join("libraries");
        let _ = std::fs::remove_dir_all(&links);
        Self {
            cx,
            search,
            links,
            link: CargoLink::default(),
            group: Vec::new(),
            needs_group: false,
        }
    }

    /// MSVC's linker has no scripts, and needs none: it searches all libraries in any order.
    fn has_scripts(&self) -> bool {
        !self.search.platform.is_windows()
    }

    /// Whether `-lNAME` means something else, to this link or to another crate's.
    fn would_hide_another(&self, name: &str, other_names: &[&str]) -> bool {
        // A symlink can be made before its file, and a copy cannot.
        if !cfg!(unix) || !self.has_scripts() {
            return false;
        }
        let library = LibraryName::parse(name);
        other_names.contains(&name)
            || is_system_name(name)
            || self.search.is_vendors_name(name)
            || self.search.find(&library).is_some()
    }

    /// The builder's directory must then stay off the search path, so its other files get symlinks too.
    fn add_own_under_another_name(
        &mut self,
        name: &str,
        archive: &Path,
        other_files: &[PathBuf],
    ) -> Result<()> {
        let alias = self.alias(name, archive)?;
        self.link.libraries.push(format!("static={alias}"));
        for file in other_files {
            fs::link(file, &self.links.join(fs::file_name(file)))?;
        }
        Ok(())
    }

    /// Gives an archive a name that no other library has.
    fn alias(&mut self, name: &str, archive: &Path) -> Result<String> {
        let alias = unique_name(name, archive);
        let file_name = self.search.platform.static_library(&alias);
        fs::link(archive, &self.links.join(file_name))?;
        self.link.dirs.push(self.links.clone());
        Ok(alias)
    }

    fn add_item(&mut self, item: &Item) -> Result<()> {
        let Some(found) = self.search.find_item(item) else {
            if let Item::Named(text) = item {
                self.add_named(text, None)?;
            }
            return Ok(());
        };
        match item {
            Item::Named(text) => self.add_named(text, Some(found)),
            Item::Archive { file, whole: true } => self.add_whole_archive(file),
            Item::Archive { file, .. } | Item::Object(file) if self.has_scripts() => {
                self.add_file(file)
            }
            _ => self.add_named(&format!("dylib:+verbatim={}", found.linked_as), Some(found)),
        }
    }

    /// `text` is a value of `rustc-link-lib`.
    fn add_named(&mut self, text: &str, found: Option<Found>) -> Result<()> {
        let library = LibraryName::parse(text);
        let Some(found) = found else {
            // It is no error, since another crate or Cargo's linker may know where it is.
            if let Some(advice) = self.search.advice(&library) {
                let name = library.name;
                let warning =
                    format!("the library `{name}` was not found. If the link fails, {advice}");
                self.cx.env.warn(warning);
            }
            return self.add_by_name(text);
        };
        if library.is_whole {
            return self.add_whole_archive(&found.file);
        }
        if found.is_archive() {
            self.needs_group = true;
        } else if cfg!(unix) && !self.search.platform.is_cross() {
            let dir = loader::make_loadable(self.cx.env, &found, &self.links)?;
            self.link.dirs.extend(dir);
        }
        if found.origin == Origin::User && self.has_scripts() {
            return self.add_users_library(&found);
        }
        let dir = self.search.expose(&library, &found, &self.links)?;
        self.link.dirs.extend(dir);
        self.add_by_name(text)
    }

    fn shared_files(&self, items: &[Item]) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for found in items.iter().filter_map(|item| self.search.find_item(item)) {
            if found.is_shared_library() {
                files.push(found.file);
            }
        }
        files
    }

    fn keep_shared_libraries(&mut self, items: &[Item]) -> Result<()> {
        let files = self.shared_files(items);
        if let Some(object) = keep::object_for(self.cx.env, &files, &self.links)? {
            self.needs_group = true;
            self.add_to_group(&object)?;
        }
        Ok(())
    }

    /// A library there may be one that only another library, or a linker script, names.
    fn offer_users_dirs(&mut self) -> Result<()> {
        if cfg!(unix) && !self.search.platform.is_cross() {
            for dir in &self.search.user_dirs {
                let alias = loader::offer_dir(self.cx.env, dir, &self.links)?;
                self.link.dirs.extend(alias);
            }
        }
        Ok(())
    }

    /// By its path or its file's name, so that it cannot be taken for another builder's archive.
    fn add_users_library(&mut self, found: &Found) -> Result<()> {
        if found.is_archive() || !self.search.may_search(found.dir()) {
            return self.add_file(&found.file);
        }
        self.cx.env.watch(&found.file);
        self.link.dirs.push(found.dir().to_owned());
        let file_name = fs::file_name(&found.file);
        self.add_by_name(&format!("dylib:+verbatim={file_name}"))
    }

    fn add_by_name(&mut self, text: &str) -> Result<()> {
        let library = LibraryName::parse(text);
        if library.is_whole {
            self.link.libraries.push(text.to_owned());
            return Ok(());
        }
        let option = library.linker_option();
        if option.contains(|c: char| c.is_whitespace() || "\"(),;".contains(c)) {
            let headline = format!("a linker cannot be told the library {:?}", library.name);
            return Err(Error::input(headline).help("give `link_flag` one argument at a time"));
        }
        self.group.push(option);

        // rustc refuses a name that is repeated with a modifier, as `cc` may repeat that of the C++ runtime.
        if text.starts_with("static:") && self.has_scripts() {
            self.needs_group = true;
            return Ok(());
        }
        // For that reason Cargo hears of this one only once, which may be before this library.
        if library.is_verbatim && was_linked_by_another(text, &self.links) {
            self.needs_group = true;
        }
        let text = text.trim_start_matches("dylib=");
        self.link.libraries.push(text.to_owned());
        Ok(())
    }

    /// A library that needs no search.
    fn add_runtime(&mut self, text: &str) -> Result<()> {
        let library = LibraryName::parse(text);
        let platform = &self.search.platform;
        let env = self.cx.env;
        if !library.is_static && library.is_cxx_runtime() && platform.has_static_cxx_runtime(env) {
            return self.add_by_name(&format!("static:-bundle={}", library.name));
        }
        self.add_by_name(text)
    }

    /// A library or an object, by its path.
    fn add_file(&mut self, file: &Path) -> Result<()> {
        self.cx.env.watch(file);
        self.needs_group = true;
        self.add_to_group(file)
    }

    fn add_to_group(&mut self, file: &Path) -> Result<()> {
        self.group.push(path_in_script(file)?);
        Ok(())
    }

    /// A script cannot ask for this, so rustc must.
    fn add_whole_archive(&mut self, file: &Path) -> Result<()> {
        self.cx.env.watch(file);
        let alias = self.alias("whole", file)?;
        let library = format!("static:+whole-archive={alias}");
        self.link.libraries.push(library);
        self.needs_group = true;
        Ok(())
    }

    fn finish(mut self, name: &str) -> Result<CargoLink> {
        if self.needs_group && self.has_scripts() {
            let script = unique_name(&format!("{name}-libraries"), &self.links);
            let members = text::unique(self.group).join(" ");
            let file = self.links.join(format!("lib{script}.a"));
            fs::write(&file, format!("GROUP( {members} )\n"))?;
            self.link.dirs.push(self.links);
            self.link.libraries.push(script);
        }
        self.link.dirs = text::unique(self.link.dirs);
        self.link.libraries = text::unique(self.link.libraries);
        Ok(self.link)
    }
}

/// Dependants search our directories too, so a name must differ from those of other packages.
fn unique_name(name: &str, path: &Path) -> String {
    let mark = digest(path.as_os_str().as_encoded_bytes());
    format!("{name}-{}", &mark[..8])
}

/// Whether another builder of this script has this library. `links` stands for the one that asks.
fn was_linked_by_another(library: &str, links: &Path) -> bool {
    static LINKED: Mutex<Vec<(String, PathBuf)>> = Mutex::new(Vec::new());
    let mut linked = lock(&LINKED);
    if let Some((_, first)) = linked.iter().find(|(known, _)| known == library) {
        return first != links;
    }
    linked.push((library.to_owned(), links.to_owned()));
    false
}
