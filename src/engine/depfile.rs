//! Reading the lists in which compilers say what they read.

use super::DepfileStyle;

/// The paths that a depfile lists, or `None` when it holds no rule.
pub(crate) fn parse(text: &str, style: DepfileStyle) -> Option<Vec<String>> {
    match style {
        DepfileStyle::Lines => Some(text.lines().filter(|line| !line.is_empty()).map(Into::into).collect()),
        DepfileStyle::BlanksEscaped => {
            let lines = text.split_once(" : ")?.1.lines().take_while(|line| !line.trim().is_empty());
            let paths = lines.map(|line| line.trim_start().trim_end_matches(" \\").replace("\\ ", " "));
            Some(paths.filter(|path| !path.is_empty() && path != "\\").collect())
        }
        DepfileStyle::Make => {
            let joined = text.replace("\\\r\n", " ").replace("\\\n", " ");
            // Later rules, from `-MP`, only repeat the paths.
            Some(make_words(joined.lines().next()?.split_once(": ")?.1))
        }
    }
}

fn make_words(rule: &str) -> Vec<String> {
    let mut words = vec![String::new()];
    let mut chars = rule.chars().peekable();
    while let Some(c) = chars.next() {
        let escaped = match c {
            '\\' => chars.next_if(|next| matches!(next, ' ' | '#' | ':')),
            '$' => chars.next_if_eq(&'$'),
            _ => None,
        };
        match (escaped, words.last_mut()) {
            (None, _) if c == ' ' => words.push(String::new()),
            (_, Some(word)) => word.push(escaped.unwrap_or(c)),
            (_, None) => {}
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn make_rules_are_unescaped() {
        let text = "C:\\o\\ ut.bc: k.c a\\ b/\\#1$$.h \\\r\n  C:\\inc\\é.h\n\nk.c:\n";
        assert_eq!(parse(text, DepfileStyle::Make).unwrap(), ["k.c", "a b/#1$.h", "C:\\inc\\é.h"]);
        assert_eq!(parse("", DepfileStyle::Make), None);
    }

    #[test]
    fn only_blanks_are_unescaped_where_only_blanks_are_escaped() {
        let text = "o ut.ptx : k.cu \\\n    a\\ b/#1$$.h \\\n    /t/bin/..//include/x.h\n";
        assert_eq!(parse(text, DepfileStyle::BlanksEscaped).unwrap(), ["k.cu", "a b/#1$$.h", "/t/bin/..//include/x.h"]);
    }
}
