//! Cargo's own settings for the network, which it does not pass on to a build script.

use std::path::{Path, PathBuf};

use super::build_env::BuildEnv;
use crate::util::fs;

const MAX_FILE_SIZE: u64 = 1 << 20;

pub(crate) struct CargoConfig<'a> {
    env: &'a BuildEnv,
    /// Cargo's command line. Only Linux shows it.
    args: Vec<String>,
    /// The files that Cargo may have read, the one that counts most first.
    files: Vec<PathBuf>,
}

impl<'a> CargoConfig<'a> {
    /// Outside a build script, only Cargo's variables count.
    pub fn find(env: &'a BuildEnv) -> Self {
        let mut config = Self {
            env,
            args: Vec::new(),
            files: Vec::new(),
        };
        let Some(out_dir) = env.cargo_out_dir() else {
            return config;
        };
        let (args, started_in) = parent_process().unwrap_or_default();
        config.args = args;
        // Cargo looks above the directory in which it was started. The target directory is the last guess at that.
        let by_shell = env.untracked("PWD").map(PathBuf::from);
        let start = started_in.or(by_shell).unwrap_or(out_dir.to_owned());
        let mut dirs: Vec<_> = start.ancestors().map(|dir| dir.join(".cargo")).collect();
        dirs.extend(cargo_home(env));
        for dir in dirs {
            config.files.push(dir.join("config"));
            config.files.push(dir.join("config.toml"));
        }
        config
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.own_args().iter().any(|arg| arg == flag)
    }

    /// The value of a key such as `net.offline`, from the command line, a variable or a file.
    pub fn get(&self, key: &str) -> Option<String> {
        for option in self.config_options().iter().rev() {
            // It is `KEY=VALUE`, or names a file.
            if let Some(value) = value_in(option, key).or_else(|| value_in_file(option, key)) {
                return Some(value);
            }
        }
        let variable = format!("CARGO_{}", key.replace(['.', '-'], "_").to_uppercase());
        if let Some(value) = self.env.cargo_var(&variable) {
            return Some(value.into());
        }
        self.files.iter().find_map(|file| value_in_file(file, key))
    }

    /// What follows `--` is for the program that Cargo runs.
    fn own_args(&self) -> &[String] {
        let end = self.args.iter().position(|arg| arg == "--");
        &self.args[..end.unwrap_or(self.args.len())]
    }

    fn config_options(&self) -> Vec<&str> {
        let mut options = Vec::new();
        let mut args = self.own_args().iter();
        while let Some(arg) = args.next() {
            if arg == "--config" {
                options.extend(args.next().map(String::as_str));
            } else {
                options.extend(arg.strip_prefix("--config="));
            }
        }
        options
    }
}

fn cargo_home(env: &BuildEnv) -> Option<PathBuf> {
    if let Some(home) = env.untracked("CARGO_HOME") {
        return Some(home.into());
    }
    let home = env.untracked("HOME").or(env.untracked("USERPROFILE"))?;
    Some(Path::new(home).join(".cargo"))
}

/// The command line and the directory of the process that started this one.
#[cfg(target_os = "linux")]
fn parent_process() -> Option<(Vec<String>, Option<PathBuf>)> {
    let process = PathBuf::from(format!("/proc/{}", std::os::unix::process::parent_id()));
    let line = std::fs::read(process.join("cmdline")).ok()?;
    let line = String::from_utf8_lossy(&line);
    let args = line.split('\0').map(String::from).collect();
    Some((args, process.join("cwd").read_link().ok()))
}

#[cfg(not(target_os = "linux"))]
fn parent_process() -> Option<(Vec<String>, Option<PathBuf>)> {
    None
}

fn value_in_file(file: impl AsRef<Path>, key: &str) -> Option<String> {
    value_in(&fs::read_text(file.as_ref(), MAX_FILE_SIZE).ok()?, key)
}

/// Finds a switch or a one-line string in TOML. A whole parser would cost every user seconds to compile.
fn value_in(toml: &str, wanted: &str) -> Option<String> {
    // The table, then the key of each inline table that is open.
    let mut prefixes = vec![String::new()];
    for line in toml.lines() {
        if let Some(header) = line.trim().strip_prefix('[') {
            let name = header.split(']').next().unwrap_or_default();
            prefixes = vec![format!("{}.", name.replace([' ', '"', '\''], ""))];
            continue;
        }
        let mut key = String::new();
        let mut word = String::new();
        // The comma ends the line's last value.
        let mut chars = line.chars().chain([',']);
        while let Some(c) = chars.next() {
            match c {
                '"' | '\'' => read_string(&mut chars, c, &mut word),
                '=' => key = std::mem::take(&mut word),
                '{' => prefixes.push(format!("{}.", std::mem::take(&mut key))),
                ',' | '}' | '#' => {
                    if prefixes.concat() + &key == wanted {
                        return Some(word);
                    }
                    key.clear();
                    word.clear();
                    if c == '#' {
                        break;
                    }
                    if c == '}' && prefixes.len() > 1 {
                        prefixes.pop();
                    }
                }
                ' ' | '\t' => {}
                _ => word.push(c),
            }
        }
    }
    None
}

/// Appends all up to the closing quote.
fn read_string(chars: &mut impl Iterator<Item = char>, quote: char, text: &mut String) {
    while let Some(c) = chars.next() {
        match c {
            '\\' if quote == '"' => text.extend(chars.next()),
            _ if c == quote => return,
            _ => text.push(c),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_found_however_toml_spells_it() {
        for toml in [
            "[net]\noffline = true",
            "[build]\njobs = 2\r\n[ net ] # why\r\nretry = 2\r\n\"offline\"=true # so\r\n",
            "net.offline=true",
            "net = { retry = 2, ssh = { a = \"}\" }, offline = true }",
        ] {
            assert_eq!(value_in(toml, "net.offline").unwrap(), "true", "{toml}");
        }
        for toml in [
            "[net]\n# offline = true",
            "[net]\n[alias]\noffline = true",
            "[env]\nA = \"net.offline = true\"",
            "net = { retry = 2 }\noffline = true",
        ] {
            assert_eq!(value_in(toml, "net.offline"), None, "{toml}");
        }
        let toml = "[http]\nproxy = 'http://a:b#=,@c'\ncainfo = \"C:\\\\ca.pem\"";
        assert_eq!(value_in(toml, "http.proxy").unwrap(), "http://a:b#=,@c");
        assert_eq!(value_in(toml, "http.cainfo").unwrap(), r"C:\ca.pem");
    }
}
