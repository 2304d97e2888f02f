//! The one error type of every builder.

use std::path::Path;
use std::{fmt, io};

/// The result of a builder.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for programs that react to some failures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A setting, an environment variable or a file of the user's is wrong.
    InvalidInput,
    /// No toolchain was named, and none was found.
    ToolchainMissing,
    /// A compiler, a linker or CMake failed or could not start.
    ToolFailed,
    /// An object is damaged, or is not what was asked for.
    InvalidObject,
    /// A prebuilt folder cannot be used.
    Prebuilt,
    /// A required kernel is missing, or a kernel is over its budget.
    Budget,
    /// A file could not be read or written.
    Io,
}

/// An error from a builder. Its message has the failed command, the compiler's output and a
/// suggested fix.
///
/// `Debug` prints the same text as `Display`, so `fn main() -> kernelsmith::Result<()>` reads well.
#[derive(Clone, thiserror::Error)]
#[error("{headline}{}", indented(.paragraphs))]
pub struct Error {
    kind: ErrorKind,
    headline: String,
    paragraphs: Vec<Paragraph>,
}

/// What follows the headline. A cause is part of the message, so `source()` does not repeat it.
#[derive(Clone, Debug, thiserror::Error)]
enum Paragraph {
    #[error("{0}")]
    Detail(String),
    #[cfg(feature = "_build")]
    #[error("{0}")]
    ToolOutput(String),
    #[error("{0}: {1}")]
    Cause(&'static str, Error),
    #[error("help: {0}")]
    Help(String),
}

impl Error {
    /// The class of this error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    pub(crate) fn new(kind: ErrorKind, headline: impl Into<String>) -> Self {
        Self {
            kind,
            headline: headline.into(),
            paragraphs: Vec::new(),
        }
    }

    pub(crate) fn input(headline: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidInput, headline)
    }

    /// For `map_err`: "could not ACTION PATH: cause".
    pub(crate) fn io<'a>(action: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> Self + 'a {
        move |cause| {
            let path = path.display();
            Self::new(ErrorKind::Io, format!("could not {action} {path}: {cause}"))
        }
    }

    pub(crate) fn headline(&self) -> &str {
        &self.headline
    }

    pub(crate) fn has_help(&self) -> bool {
        let is_help = |paragraph: &Paragraph| matches!(paragraph, Paragraph::Help(_));
        self.paragraphs.iter().any(is_help)
    }

    pub(crate) fn detail(self, text: impl Into<String>) -> Self {
        self.with(Paragraph::Detail(text.into()))
    }

    /// Appends another error, after a few words that introduce it.
    pub(crate) fn caused_by(self, introduction: &'static str, cause: Error) -> Self {
        self.with(Paragraph::Cause(introduction, cause))
    }

    /// Appends what the user can do.
    pub(crate) fn help(self, text: impl Into<String>) -> Self {
        self.with(Paragraph::Help(text.into()))
    }

    /// Puts the file or setting at fault in front of the headline.
    pub(crate) fn about(mut self, subject: impl fmt::Display) -> Self {
        self.headline = format!("{subject}: {}", self.headline);
        self
    }

    pub(crate) fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    fn with(mut self, paragraph: Paragraph) -> Self {
        self.paragraphs.push(paragraph);
        self
    }
}

/// The errors of tools, and of what they make.
#[cfg(feature = "_build")]
impl Error {
    pub(crate) fn object(headline: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidObject, headline)
    }

    /// Appends what a tool printed, and the command that ran it.
    pub(crate) fn with_run(self, output: &str, command: &str) -> Self {
        self.with(Paragraph::ToolOutput(output.into()))
            .detail(format!("command: {command}"))
    }

    /// What the failed tool printed, or nothing.
    #[cfg(any(feature = "bindgen", feature = "python-pass"))]
    pub(crate) fn tool_output(&self) -> &str {
        for paragraph in &self.paragraphs {
            if let Paragraph::ToolOutput(text) = paragraph {
                return text;
            }
        }
        ""
    }
}

fn indented(paragraphs: &[Paragraph]) -> String {
    let mut message = String::new();
    for paragraph in paragraphs {
        for (index, line) in paragraph.to_string().trim_end().lines().enumerate() {
            message += if index == 0 { "\n\n" } else { "\n" };
            message += if line.is_empty() { "" } else { "  " };
            message += line;
        }
    }
    message
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
