//! Where a builder's product comes from, and what the compiler says of its kernels.

use super::backend::{Backend, ReadBack};
use super::context::Context;
use super::signatures::{Described, Query};
use super::skip::{self, Skip};
use crate::Result;
use crate::product::{ModuleInfo, Product};

pub(super) enum Origin {
    /// The builder only imports objects.
    NoSources,
    Steps(ReadBack),
    Prebuilt {
        product: Box<Product>,
        /// Otherwise a compiler, if there is one, overrules its signatures.
        is_confirmed: bool,
    },
    /// With the reason.
    Skipped(String),
    /// Only the compiler's front end runs.
    Checked,
}

impl Origin {
    /// Call it once the steps have run.
    pub fn product(
        self,
        cx: &Context<'_>,
        backend: &dyn Backend,
        query: &Query<'_>,
    ) -> Result<(Product, Option<Described>)> {
        let request = backend.request();
        match self {
            Self::NoSources => Ok((Product::default(), None)),
            Self::Steps(read_back) => {
                let mut product = read_back(cx)?;
                // These go into a prebuilt folder too, since a build that only reads one cannot demangle.
                #[cfg(any(feature = "amdgpu", feature = "cuda"))]
                crate::product::cpp_names::add(product.objects_mut());
                if !request.needs_signatures() {
                    return Ok((product, None));
                }
                let mut described = backend.describe(cx, query)?;
                described.add_to(cx, request, &mut product)?;
                Ok((product, Some(described)))
            }
            Self::Prebuilt {
                product,
                is_confirmed,
            } => {
                if is_confirmed || request.launchers.is_none() {
                    return Ok((*product, None));
                }
                let described = confirm_signatures(cx, backend, query, &product)?;
                Ok((*product, described))
            }
            Self::Skipped(_) => Ok((with_empty_modules(cx, backend, Product::default())?, None)),
            Self::Checked => {
                let described = skip::check(cx, backend, query)?;
                let planned = described.as_ref().map(|own| own.planned.clone());
                let product = with_empty_modules(cx, backend, planned.unwrap_or_default())?;
                Ok((product, described))
            }
        }
    }
}

/// Adds the modules that a build would make, with no code.
fn with_empty_modules(
    cx: &Context<'_>,
    backend: &dyn Backend,
    mut product: Product,
) -> Result<Product> {
    for name in backend.module_names(cx)? {
        let objects = Vec::new();
        product.modules.push(ModuleInfo { name, objects });
    }
    Ok(product)
}

/// The signatures of a prebuilt folder's code. A crate that ships one need not compile here, so no failure counts.
fn confirm_signatures(
    cx: &Context<'_>,
    backend: &dyn Backend,
    query: &Query<'_>,
    product: &Product,
) -> Result<Option<Described>> {
    if let Some(Skip::ForDocs | Skip::All) = Skip::read(cx.env)? {
        return Ok(None);
    }
    match backend.describe(cx, query) {
        Ok(mut described) if described.failed.is_empty() => {
            described.compare_with(product);
            Ok(Some(described))
        }
        _ => Ok(None),
    }
}
