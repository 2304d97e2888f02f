//! Reading PTX as nvcc prints it: the header, the variables, and each kernel's parameters and statements.

use crate::error::{Code, Result};
use crate::settings::parse_version;
use crate::variables::{SharedLayout, Space, Variable};

#[derive(Clone)]
pub struct Module {
    pub version: (u32, u32),
    /// As in `sm_90a`.
    pub target: String,
    pub kernels: Vec<Kernel>,
    /// Those in `.const` and `.global` memory.
    pub variables: Vec<Variable>,
}

#[derive(Clone)]
pub struct Kernel {
    pub name: String,
    pub params: Vec<Param>,
    /// Declarations and instructions without their `;`, and labels with their `:`.
    pub statements: Vec<String>,
    pub shared: SharedLayout,
    /// `.maxntid`, from `__launch_bounds__`.
    pub max_block: Option<[u32; 3]>,
    /// `.explicitcluster`.
    pub needs_cluster: bool,
    /// `.reqnctapercluster`, from `__cluster_dims__`.
    pub required_cluster: Option<[u32; 3]>,
    /// `.maxclusterrank`, from `__launch_bounds__`.
    pub max_cluster_blocks: Option<u32>,
}

#[derive(Clone)]
pub struct Param {
    pub name: String,
    pub size: usize,
    pub align: usize,
}

impl Module {
    pub fn parse(text: &str) -> Result<Self> {
        parse_module(text).ok_or_else(|| {
            Code::InvalidPtx.because("the PTX has no header, or a kernel is cut short")
        })
    }
}

fn parse_module(text: &str) -> Option<Module> {
    let mut code = String::new();
    for line in text.lines() {
        let line = line.split("//").next()?.trim();
        // `.loc`, from `-lineinfo`, is the one statement that ends with its line.
        if line.split_whitespace().next() != Some(".loc") {
            code += line;
            code += "\n";
        }
    }
    let mut parts = code.split(".entry");
    let header = parts.next()?;
    let version = parse_version(word_after(header, ".version")?)?;
    let target = word_after(header, ".target")?
        .trim_end_matches(',')
        .to_owned();

    let (shared, mut variables): (Vec<_>, Vec<_>) = module_variables(&code)
        .into_iter()
        .partition(|variable| variable.space == Space::Shared);
    // An array without a length is defined elsewhere.
    variables.retain(|variable| variable.size() > 0);
    let mut kernels = Vec::new();
    for part in parts {
        kernels.push(parse_kernel(part, &shared)?);
    }
    Some(Module {
        version,
        target,
        kernels,
        variables,
    })
}

/// The variables that are declared outside any function. nvcc gives each a line of its own.
fn module_variables(code: &str) -> Vec<Variable> {
    let mut variables = Vec::new();
    let mut depth = 0;
    for line in code.lines() {
        if depth == 0 {
            variables.extend(Variable::parse(line));
        }
        depth += line.matches('{').count() as isize - line.matches('}').count() as isize;
    }
    variables
}

pub fn word_after<'a>(text: &'a str, directive: &str) -> Option<&'a str> {
    text.split_whitespace()
        .skip_while(|word| *word != directive)
        .nth(1)
}

/// `text` starts after `.entry`.
fn parse_kernel(text: &str, module_shared: &[Variable]) -> Option<Kernel> {
    let (name, rest) = text.split_once('(')?;
    let (list, rest) = rest.split_once(')')?;
    let mut params = Vec::new();
    for declaration in list
        .split(',')
        .filter(|declaration| !declaration.trim().is_empty())
    {
        params.push(parse_param(declaration)?);
    }
    let (directives, _) = rest.split_once('{')?;
    let body = body(rest)?;

    // Of the module's shared variables, only those that the kernel uses take room in its blocks.
    let mut shared = module_shared.to_vec();
    shared.retain(|variable| mentions(body, &variable.name));
    let mut statements = Vec::new();
    for statement in split_statements(body) {
        match Variable::parse(&statement) {
            Some(variable) if variable.space == Space::Shared => shared.push(variable),
            _ => statements.push(statement),
        }
    }
    Some(Kernel {
        name: name.trim().to_owned(),
        params,
        statements,
        shared: SharedLayout::new(&shared),
        max_block: size_after(directives, ".maxntid"),
        needs_cluster: directives.contains(".explicitcluster"),
        required_cluster: size_after(directives, ".reqnctapercluster"),
        max_cluster_blocks: size_after(directives, ".maxclusterrank").map(|size| size[0]),
    })
}

fn mentions(code: &str, name: &str) -> bool {
    code.split([' ', '\t', '\n', ',', ';', '[', ']', '+'])
        .any(|word| word == name)
}

/// The numbers of a directive such as `.maxntid 128, 1, 1`. Those that it leaves out are 1.
fn size_after(directives: &str, name: &str) -> Option<[u32; 3]> {
    let (_, rest) = directives.split_once(name)?;
    let numbers = rest.split('.').next()?.split(',');
    let mut size = [1; 3];
    for (length, number) in size.iter_mut().zip(numbers) {
        *length = number.trim().parse().ok()?;
    }
    Some(size)
}

fn split_statements(body: &str) -> Vec<String> {
    let mut statements = Vec::new();
    // A label has no `;` of its own.
    for statement in body.replace(":\n", ":;").split(';') {
        // Braces before a statement open and close scopes. Those within it hold vectors.
        let words: Vec<_> = statement
            .trim_start_matches(['{', '}', ' ', '\t', '\n'])
            .split_whitespace()
            .collect();
        if !words.is_empty() {
            statements.push(words.join(" "));
        }
    }
    statements
}

/// What is between the first `{` and the `}` that closes it.
fn body(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once('{')?;
    let mut depth = 0;
    for (index, character) in rest.char_indices() {
        match character {
            '{' => depth += 1,
            '}' if depth == 0 => return Some(&rest[..index]),
            '}' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// `.param .u32 n`, `.param .u64 .ptr .align 1 x`, or `.param .align 8 .b8 s[24]` for a struct.
fn parse_param(declaration: &str) -> Option<Param> {
    let last_word = declaration.split_whitespace().last()?;
    let (name, count) = match last_word.split_once('[') {
        Some((name, count)) => (name, count.strip_suffix(']')?.parse().ok()?),
        None => (last_word, 1),
    };
    // An `.align` after `.ptr` is that of the memory pointed to.
    let own = declaration.split(".ptr").next()?;
    let element = own
        .split_whitespace()
        .find_map(|word| Type::parse(word.strip_prefix('.')?))?
        .bytes();
    let align = match word_after(own, ".align") {
        Some(number) => number.parse().ok()?,
        None => element,
    };
    Some(Param {
        name: name.to_owned(),
        size: element * count,
        align,
    })
}

/// `s32`, `f64` and the like.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    /// `b`, `u`, `s` or `f`.
    pub kind: char,
    pub bits: u32,
}

impl Type {
    pub const U32: Self = Self {
        kind: 'u',
        bits: 32,
    };
    pub const U64: Self = Self {
        kind: 'u',
        bits: 64,
    };

    pub fn parse(text: &str) -> Option<Self> {
        let kind = text.chars().next().filter(|kind| "busf".contains(*kind))?;
        let bits = text[1..]
            .parse()
            .ok()
            .filter(|bits| [8, 16, 32, 64].contains(bits))?;
        Some(Self { kind, bits })
    }

    pub fn bytes(self) -> usize {
        self.bits as usize / 8
    }
}
