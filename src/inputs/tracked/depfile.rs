//! Reading the Make rules in which clang, gcc and lld list the files that they read.

/// The prerequisites of the first rule, or `None` when there is no rule.
pub(crate) fn parse(text: &str) -> Option<Vec<String>> {
    // A backslash at the end of a line continues it.
    let joined = text.replace("\\\r\n", " ").replace("\\\n", " ");
    // Later rules, from `-MP`, only repeat the paths.
    let first_rule = joined.lines().next()?;
    // The colon of a Windows drive has no space after it.
    let (_target, prerequisites) = first_rule.split_once(": ")?;
    let mut paths = Vec::new();
    let mut path = String::new();
    let mut chars = prerequisites.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            ' ' => paths.push(std::mem::take(&mut path)),
            '\\' => match chars.next_if(|next| " #:".contains(*next)) {
                Some(escaped) => path.push(escaped),
                // Any other backslash separates the directories of a Windows path.
                None => path.push('\\'),
            },
            '$' => {
                // Make writes a dollar sign twice.
                chars.next_if_eq(&'$');
                path.push('$');
            }
            _ => path.push(c),
        }
    }
    paths.push(path);
    paths.retain(|path| !path.is_empty());
    Some(paths)
}

#[cfg(test)]
mod tests {
    #[test]
    fn make_rules_are_unescaped() {
        let text = "C:\\o\\ ut.bc: k.c a\\ b/\\#1$$.h \\\r\n  C:\\inc\\é.h\n\nk.c:\n";
        let paths = super::parse(text).unwrap();
        assert_eq!(paths, ["k.c", "a b/#1$.h", "C:\\inc\\é.h"]);
        assert_eq!(super::parse(""), None);
    }

    #[test]
    fn fuzzed_input_does_no_harm() {
        use crate::util::fuzz;
        let sample = "a.o: a.c b\\ c.h \\\n C:\\d\\e.h f\\#g.h $$h.h\n\nb.h:\n";
        fuzz::text(&[sample.into()], |text| super::parse(text).is_some());
    }
}
