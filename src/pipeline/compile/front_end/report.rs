//! What one compile's debug info says, in the form in which it is cached.

use std::path::Path;

use crate::debug_info::Description;
use crate::debug_info::Outline;
use crate::launchers::signatures::Signatures;
use crate::product::MAX_OBJECT_SIZE;
use crate::util::fs;
use crate::util::record::{self, Writer};
use crate::{Error, Result};

impl Description {
    pub(super) fn to_text(&self) -> String {
        let mut writer = Writer::default();
        writer.line(&["signatures", &self.signatures.to_text()]);
        for (number, symbol) in &self.instances {
            writer.line(&["instance", &number.to_string(), symbol]);
        }
        for symbol in &self.locals {
            writer.line(&["local", symbol]);
        }
        for symbol in &self.cooperative {
            writer.line(&["cooperative", symbol]);
        }
        for symbol in &self.kernel_names {
            writer.line(&["kernel", symbol]);
        }
        for (symbol, outline) in &self.outlines {
            writer.list(&["outline", symbol], &outline.0);
        }
        for question in &self.questions {
            writer.list(&["question"], question);
        }
        writer.seal()
    }

    pub(super) fn read(file: &Path) -> Result<Self> {
        let mut report = Self::default();
        let parsed = record::read(&fs::read_text(file, MAX_OBJECT_SIZE)?, |line| {
            match *line {
                ["signatures", text] => report.signatures = Signatures::parse(text)?,
                ["instance", number, symbol] => {
                    report.instances.insert(number.parse().ok()?, symbol.into());
                }
                ["local", symbol] => report.locals.push(symbol.into()),
                ["cooperative", symbol] => report.cooperative.push(symbol.into()),
                ["kernel", symbol] => report.kernel_names.push(symbol.into()),
                ["outline", symbol, ref types @ ..] => {
                    let types = types.iter().map(|kind| kind.to_string());
                    report
                        .outlines
                        .insert(symbol.into(), Outline(types.collect()));
                }
                ["question", ref routes @ ..] => {
                    let routes = routes.iter().map(|route| route.to_string());
                    report.questions.push(routes.collect());
                }
                _ => return None,
            }
            Some(())
        });
        match parsed {
            Some(()) => Ok(report),
            None => Err(Error::object(format!("{} is damaged", file.display()))),
        }
    }
}
