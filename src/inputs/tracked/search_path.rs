//! Reading the list of directories that gcc's and clang's preprocessors print under `-v`.

/// What a preprocessor printed.
#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct SearchPath {
    /// Its include path, with the directories that it ignored, since a missing one may appear.
    /// `None` if it printed no list.
    pub dirs: Option<Vec<String>>,
    /// All else, such as warnings.
    pub messages: String,
}

impl SearchPath {
    pub fn parse(output: &str) -> Self {
        let mut found = Self::default();
        let mut dirs = Vec::new();
        let mut is_in_list = false;
        let mut has_list = false;
        for line in output.lines() {
            if line.starts_with('#') && line.ends_with(" search starts here:") {
                is_in_list = true;
            } else if is_in_list && line.starts_with("End of ") {
                is_in_list = false;
                has_list = true;
            } else if is_in_list && let Some(dir) = line.strip_prefix(' ') {
                dirs.push(dir.trim_end_matches(" (framework directory)").to_owned());
            } else if let Some(dir) = ignored_dir(line) {
                dirs.push(dir.to_owned());
            } else if !is_chatter(line) {
                found.messages += &format!("{line}\n");
            }
        }
        if has_list {
            found.dirs = Some(dirs);
        }
        found
    }
}

/// As in `ignoring nonexistent directory "/usr/local/include"`.
fn ignored_dir(line: &str) -> Option<&str> {
    let (_, dir) = line
        .strip_prefix("ignoring ")?
        .split_once(" directory \"")?;
    dir.strip_suffix('"')
}

/// Whether a line is printed only because of the options that we add, and so is not for the user.
fn is_chatter(line: &str) -> bool {
    // gcc remarks on that option, which we pass for clang, whenever it has something else to say.
    line.contains("-Wno-unused-command-line-argument")
        || line.starts_with("clang -cc1 version ")
        || line.starts_with("  as it is a non-system directory")
}

#[cfg(test)]
mod tests {
    use super::*;

    const OUTPUT: &str = "ignoring nonexistent directory \"gone\"\n\
        ignoring duplicate directory \"/usr/include\"\n  as it is a non-system directory that duplicates one\n\
        #include \"...\" search starts here:\n quoted\n#include <...> search starts here:\n a b\n\
        \x20/F (framework directory)\nEnd of search list.\nk.c:1: warning: x\n  1 | x\n";

    #[test]
    fn the_list_is_taken_out_of_the_messages() {
        let found = SearchPath::parse(OUTPUT);
        let dirs = ["gone", "/usr/include", "quoted", "a b", "/F"];
        assert_eq!(found.dirs.unwrap(), dirs);
        assert_eq!(found.messages, "k.c:1: warning: x\n  1 | x\n");
        assert_eq!(SearchPath::parse("k.c: error\n").dirs, None);
    }

    #[test]
    fn fuzzed_input_does_no_harm() {
        use crate::util::fuzz;
        fuzz::text(&[OUTPUT.into()], |text| {
            SearchPath::parse(text).dirs.is_some()
        });
    }
}
