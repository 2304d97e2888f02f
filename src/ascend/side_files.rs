//! The files beside an op-info ini that give an operator its flags and its source on each SoC.

use std::path::{Path, PathBuf};

use super::ini::{self, IniFile};
use super::socs::Soc;
use crate::embedded::ascend::OLD_910B;
use crate::host::{Host, fs};
use crate::{Error, Result};

pub(super) const COMPILE_OPTIONS: &str = "custom_compile_options.ini";
pub(super) const OPC_OPTIONS: &str = "custom_opc_options.ini";
const SOURCE_MAP_SUFFIX: &str = "_custom_source_files.ini";

/// The side files that exist.
#[derive(Clone, Debug)]
pub(super) struct SideFiles {
    pub compile_options: Option<PathBuf>,
    pub opc_options: Option<PathBuf>,
    pub source_maps: Vec<PathBuf>,
}

impl SideFiles {
    /// `source_maps` are those that the user named, if any.
    pub fn find(host: &Host, folder: &Path, source_maps: Option<&[PathBuf]>) -> Self {
        host.watch(folder);
        let present = |name| Some(folder.join(name)).filter(|file| file.is_file());
        let is_map =
            |file: &PathBuf| fs::file_name(file).ends_with(SOURCE_MAP_SUFFIX) && !fs::file_name(file).starts_with('.');
        let source_maps = match source_maps {
            Some(named) => named.iter().map(|file| host.absolute(file)).collect(),
            None => fs::entries(folder).into_iter().filter(is_map).collect(),
        };
        let found = Self { compile_options: present(COMPILE_OPTIONS), opc_options: present(OPC_OPTIONS), source_maps };
        found.all().for_each(|file| host.watch(file));
        found
    }

    pub fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.compile_options.iter().chain(&self.opc_options).chain(&self.source_maps)
    }
}

/// The operator and the SoC that side files are read for.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub host: &'a Host,
    pub op_type: &'a str,
    pub soc: &'static Soc,
}

/// A line `OP SEPARATOR SOCS SEPARATOR REST` that applies to the subject.
pub(super) struct Rule<'a> {
    pub line: usize,
    pub for_all_ops: bool,
    pub for_all_socs: bool,
    pub rest: &'a str,
}

impl Subject<'_> {
    /// Whether a list of SoCs holds ours.
    fn is_among(&self, file: &IniFile, line: usize, list: &str) -> Result<bool> {
        let (mut found, mut is_trapped) = (false, false);
        for name in ini::items(list, &[';', ',']) {
            // Side files hold full names in any case, so here the short name of one family is a chip of another.
            let is_ambiguous = name.eq_ignore_ascii_case(OLD_910B);
            let soc = Soc::named(if is_ambiguous { OLD_910B } else { name });
            found |= soc.map_err(|error| error.about(file.place(line)))? == self.soc;
            is_trapped |= is_ambiguous && self.soc.short.eq_ignore_ascii_case(OLD_910B);
        }
        if is_trapped && !found {
            self.host.warn(format!("{}: this line does not apply, since {TRAP}", file.place(line)));
        }
        Ok(found)
    }

    pub fn rules<'f>(&self, file: &'f IniFile, separator: char) -> Result<Vec<Rule<'f>>> {
        let mut rules = Vec::new();
        for (line, text) in file.lines() {
            let fields: Vec<_> = ini::without_comment(text, &[]).splitn(3, separator).map(ini::trim).collect();
            let [op, socs, rest] = fields[..] else {
                return Err(file.error(line, format!("this line is not `OP{separator}SOCS{separator}OPTIONS`")));
            };
            let (op, socs) = (ini::unquoted(op), ini::unquoted(socs));
            let (for_all_ops, for_all_socs) = (op.eq_ignore_ascii_case("ALL"), socs.is_empty());
            if !for_all_ops && op != self.op_type {
                if op.eq_ignore_ascii_case(self.op_type) {
                    let (place, op_type) = (file.place(line), self.op_type);
                    self.host.warn(format!("{place}: this line does not apply, since `{op}` is not `{op_type}`"));
                }
            } else if for_all_socs || self.is_among(file, line, socs)? {
                rules.push(Rule { line, for_all_ops, for_all_socs, rest: ini::unquoted(rest) });
            }
        }
        Ok(rules)
    }

    /// In CANN's order: ALL for the SoC, ALL, the operator for the SoC, the operator.
    pub fn compile_options(&self, path: &Path) -> Result<Vec<String>> {
        let file = IniFile::read(path)?;
        let mut slots: [Option<Rule<'_>>; 4] = Default::default();
        for rule in self.rules(&file, ',')? {
            let (line, rest) = (rule.line, rule.rest);
            let slot = &mut slots[2 * usize::from(!rule.for_all_ops) + usize::from(rule.for_all_socs)];
            if let Some(earlier) = slot.replace(rule).filter(|earlier| earlier.rest != rest) {
                let (place, soc) = (file.place(earlier.line), self.soc.short);
                self.host.warn(format!("{place}: this line does not apply to {soc}, since line {line} replaces it"));
            }
        }
        let flags = slots.iter().flatten().flat_map(|rule| ini::items(rule.rest, &[';']));
        Ok(flags.map(|flag| self.expand_variables(flag)).collect())
    }

    /// Replaces `$NAME` and `${NAME}` as newer adapters would, so that the values are keyed.
    fn expand_variables(&self, flag: &str) -> String {
        let mut parts = flag.split('$');
        let mut expanded = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let end = part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len());
            let braced = part.strip_prefix('{').and_then(|inner| inner.split_once('}'));
            let (name, rest) = braced.unwrap_or(part.split_at(end));
            let value = crate::host::text::is_identifier(name).then(|| self.host.var(name)).flatten();
            expanded += &value.map_or_else(|| format!("${part}"), |value| value + rest);
        }
        expanded
    }

    /// The source that the maps give, or `None` when none lists the operator.
    pub fn mapped_source(&self, maps: &[PathBuf]) -> Result<Option<MappedSource>> {
        let mut found: Option<MappedSource> = None;
        for path in maps {
            let Some(source) = self.source_in(&IniFile::read(path)?)? else { continue };
            if let Some(other) = found.as_ref().filter(|other| other.path != source.path) {
                return Err(Error::input(format!("{} and {} name different sources", other.place, source.place))
                    .help("choose one file with `source_map`"));
            }
            found = Some(source);
        }
        Ok(found)
    }

    fn source_in(&self, file: &IniFile) -> Result<Option<MappedSource>> {
        let (mut first_line, mut fallback, mut advice) = (None, None, String::new());
        for section in file.sections()? {
            let hashed = section.name.split_once('_').filter(|(hash, _)| hash.len() == 64);
            if hashed.map_or(section.name, |(_, op_type)| op_type) != self.op_type {
                continue;
            }
            first_line.get_or_insert(section.line);
            let entries = file.entries(&section)?;
            let get = |key: &str| {
                let entry = entries.iter().rfind(|entry| entry.key.eq_ignore_ascii_case(key))?;
                Some((entry.line, ini::unquoted(ini::without_comment(entry.value, &[';']))))
                    .filter(|(_, text)| !text.is_empty())
            };
            let (line, name) =
                get("kernel_file").ok_or_else(|| file.error(section.line, "there is no `kernel_file`"))?;
            let path = Path::new(get("kernel_dir").map_or("", |(_, folder)| folder)).join(name);
            let source = MappedSource { path: fs::tidy(&path), place: file.place(line) };
            match get("compute_unit") {
                Some((line, list)) if self.is_among(file, line, list)? => return Ok(Some(source)),
                Some((_, list))
                    if ini::items(list, &[',', ';']).any(|name| name.eq_ignore_ascii_case(self.soc.short)) =>
                {
                    advice = format!("; {TRAP}");
                }
                Some(_) => {}
                None => _ = fallback.get_or_insert(source),
            }
        }
        match (fallback, first_line) {
            (None, Some(line)) => Err(file
                .error(line, format!("`{}` has no source for {}", self.op_type, self.soc.short))
                .help(format!("add {} to a `compute_unit`, or add a section without one{advice}", self.soc.chip))),
            (source, _) => Ok(source),
        }
    }
}

const TRAP: &str = "in this file `ascend910b` is the old Ascend910B chip: write Ascend910B1 for the 910B1 to 910B4";

pub(super) struct MappedSource {
    /// From the folder of the operator's source.
    pub path: PathBuf,
    /// The file and line that name it.
    pub place: String,
}
