//! Finding the kernels that synchronize the grid, and so need a cooperative launch.
//!
//! Neither PTX nor a cubin has a mark for it. But the code of `grid_group::sync` can be recognized: it reads the
//! address of the driver's workspace, traps if there is none, and arrives at the barrier in it. The first alone proves
//! nothing, since `is_valid()` does it too, and under `-G` so does every `this_grid()`.

use std::collections::{BTreeMap, BTreeSet};

use crate::util::os::find_bytes;

/// The high half of the workspace's address.
const READS_WORKSPACE: &[&str] = &["%envreg1"];
const TRAPS: &[&str] = &["trap"];
/// Below 7.0, a fence stands before a plain atomic.
const ARRIVES: &[&str] = &["atom.add.release.gpu", "membar.gl"];

/// The kernels that synchronize the grid, themselves or in a function that they call.
///
/// An indirect call counts as a call of every function whose address is taken. To follow calls from one relocatable
/// unit into another, pass the PTX of all, one after the other.
pub(in crate::cuda) fn cooperative_kernels(ptx: &[u8]) -> BTreeSet<String> {
    if find_bytes(ptx, READS_WORKSPACE[0].as_bytes()).is_none() {
        return BTreeSet::new();
    }
    let graph = CallGraph::read(ptx);
    let mut kernels = graph.kernels.clone();
    // Each step may be in a function of its own.
    for step in [READS_WORKSPACE, TRAPS, ARRIVES] {
        let reaching = graph.functions_that_reach(step);
        kernels.retain(|kernel| reaching.contains(kernel));
    }
    kernels
        .into_iter()
        .map(|name| String::from_utf8_lossy(name).into_owned())
        .collect()
}

type Name<'a> = &'a [u8];

struct CallGraph<'a> {
    ptx: &'a [u8],
    /// Each declaration and definition, by its offset. Its text ends where the next one starts.
    headers: BTreeMap<usize, Name<'a>>,
    kernels: BTreeSet<Name<'a>>,
    /// For each function, the caller of each direct call.
    callers: BTreeMap<Name<'a>, Vec<Name<'a>>>,
    indirect_callers: Vec<Name<'a>>,
}

impl<'a> CallGraph<'a> {
    fn read(ptx: &'a [u8]) -> Self {
        let mut graph = Self {
            ptx,
            headers: BTreeMap::new(),
            kernels: BTreeSet::new(),
            callers: BTreeMap::new(),
            indirect_callers: Vec::new(),
        };
        for directive in [".entry", ".func"] {
            for end in ends_of_word(ptx, directive.as_bytes()) {
                let name = function_name(&ptx[end..]);
                graph.headers.insert(end, name);
                graph.callers.entry(name).or_default();
                if directive == ".entry" {
                    graph.kernels.insert(name);
                }
            }
        }
        for end in ends_of_word(ptx, b"call") {
            let Some(caller) = graph.function_at(end) else {
                continue;
            };
            // What has no header is a register.
            match graph.callers.get_mut(function_name(&ptx[end..])) {
                Some(callers) => callers.push(caller),
                None => graph.indirect_callers.push(caller),
            }
        }
        graph
    }

    fn function_at(&self, offset: usize) -> Option<Name<'a>> {
        let (_, name) = self.headers.range(..offset).next_back()?;
        Some(name)
    }

    /// The functions that have one of the words, and all that call them, at any depth.
    fn functions_that_reach(&self, words: &[&str]) -> BTreeSet<Name<'a>> {
        let mut pending = Vec::new();
        for word in words {
            let ends = ends_of_word(self.ptx, word.as_bytes());
            pending.extend(ends.into_iter().filter_map(|end| self.function_at(end)));
        }
        let mut reached = BTreeSet::new();
        let mut indirect_callers = self.indirect_callers.clone();
        while let Some(function) = pending.pop() {
            if !reached.insert(function) {
                continue;
            }
            pending.extend(&self.callers[function]);
            if !indirect_callers.is_empty() && self.may_be_called_indirectly(function) {
                pending.append(&mut indirect_callers);
            }
        }
        reached
    }

    /// Whether it is a device function that is named anywhere but in its headers and in direct calls.
    fn may_be_called_indirectly(&self, function: Name<'a>) -> bool {
        if self.kernels.contains(function) {
            return false;
        }
        let headers = self.headers.values().filter(|name| **name == function);
        ends_of_word(self.ptx, function).len() > headers.count() + self.callers[function].len()
    }
}

/// The name after `.entry`, `.func` or `call`. Modifiers such as `.uni`, and a result in parentheses, come before it.
fn function_name(mut text: &[u8]) -> Name<'_> {
    loop {
        text = match text {
            [b' ' | b'\t' | b'\r' | b'\n' | b',' | b')', rest @ ..] => rest,
            [b'.', rest @ ..] => &rest[identifier(rest).len()..],
            [b'(', rest @ ..] => &rest[find_bytes(rest, b")").unwrap_or(rest.len())..],
            _ => return identifier(text),
        };
    }
}

/// The one with which `text` starts. It may be empty.
fn identifier(text: &[u8]) -> &[u8] {
    let length = text.iter().take_while(|byte| is_in_word(**byte)).count();
    &text[..length]
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'%')
}

/// The offset after each use of a whole word, outside comments.
///
/// In a build script only `find_bytes` is quick, so nothing here walks through all of the text.
fn ends_of_word(text: &[u8], word: &[u8]) -> Vec<usize> {
    let mut ends = Vec::new();
    if word.is_empty() {
        return ends;
    }
    let mut end = 0;
    while let Some(distance) = find_bytes(&text[end..], word) {
        let before = &text[..end + distance];
        end += distance + word.len();
        let mut neighbours = before.last().into_iter().chain(text.get(end));
        if !neighbours.any(|byte| is_in_word(*byte)) && !ends_in_comment(before) {
            ends.push(end);
        }
    }
    ends
}

fn ends_in_comment(text: &[u8]) -> bool {
    /// Bounds the work on a table of functions, which is one long line.
    const LONGEST_LEAD: usize = 200;
    let lead = &text[text.len().saturating_sub(LONGEST_LEAD)..];
    let line = lead.rsplit(|byte| *byte == b'\n').next().unwrap_or(lead);
    find_bytes(line, b"//").is_some()
}

#[cfg(test)]
mod tests {
    const SYNC: &str = "mov.u32 %r1, %envreg1;\ntrap;\natom.add.release.gpu.u32 %r1,[%rd1],%r2;\n";

    fn kernels(ptx: &str) -> Vec<String> {
        Vec::from_iter(super::cooperative_kernels(ptx.as_bytes()))
    }

    #[test]
    fn calls_are_followed_through_recursion_and_across_units() {
        let ptx = format!(
            ".extern .func (.param .b32 r) far(.param .b32 x);\n\
             .func near() {{\ncall.uni near, ();\n@%p1 call.uni (r),\nfar,\n(x);\n}}\n\
             .entry caller() {{\ncall near;\n}}\n\
             .entry asks() {{\nmov.u32 %r1, %envreg1;\n// call near;\n}}\n\
             .entry other_register() {{\n{}}}\n\
             .visible .func (.param .b32 r) far(.param .b32 x) {{\n{SYNC}}}\n",
            SYNC.replace("envreg1", "envreg10")
        );
        assert_eq!(kernels(&ptx), ["caller"]);
    }

    #[test]
    fn an_indirect_call_reaches_only_functions_whose_address_is_taken() {
        let ptx = format!(
            "// .globl f\n.func f(.param .b32 f_param_0) {{\n{SYNC}}}\n\
             .entry direct() {{\ncall f, (x);\n}}\n\
             .entry indirect() {{\ncall (r), %rd1, (x), prototype_0;\n}}\n"
        );
        assert_eq!(kernels(&ptx), ["direct"]);
        let with_table = format!(".global .u64 table[1] = {{f}};\n{ptx}");
        assert_eq!(kernels(&with_table), ["direct", "indirect"]);
    }
}
