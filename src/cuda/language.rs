//! The language of a source, by its name.

use std::path::Path;

use crate::pipeline::Context;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Language {
    Cuda,
    C,
    Cxx,
}

const EXTENSIONS: [(&str, Language); 6] = [
    ("cu", Language::Cuda),
    ("c", Language::C),
    ("cc", Language::Cxx),
    ("cpp", Language::Cxx),
    ("cxx", Language::Cxx),
    ("c++", Language::Cxx),
];

impl Language {
    pub fn of(cx: &Context<'_>, source: &Path) -> Result<Self> {
        let extension = source.extension().unwrap_or_default();
        // To gcc a capital C is C++.
        if extension == "C" {
            return Ok(Self::Cxx);
        }
        let known = EXTENSIONS
            .iter()
            .find(|(end, _)| extension.eq_ignore_ascii_case(end));
        known.map(|(_, language)| *language).ok_or_else(|| {
            Error::input(format!(
                "{} is not in a language that CudaExt compiles",
                cx.env.show(source)
            ))
            .help("name it *.cu, or in a library *.c or *.cpp; headers are found through `include`")
        })
    }
}
