//! What a statement returns and takes.

use std::sync::Arc;

use pgloop_analyzer::{Analyzed, analyze_under};
use pgloop_base::abort;
use pgloop_catalog::Catalog;
use pgloop_memory::{Allocator, Context};
use pgloop_nodes::plan::Shortcuts;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::Command;
use pgloop_nodes::raw::StmtKind;

use crate::definitions::DefinitionCache;

/// What a server's Describe would say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Description {
    pub columns: Vec<DescribedColumn>,
    pub params: Vec<Oid>,
    /// Empty unless it was planned.
    pub shortcuts: Shortcuts,
}

/// A column of a statement's result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DescribedColumn {
    pub name: String,
    /// A domain is still a domain here.
    pub type_oid: Oid,
}

impl Description {
    pub(crate) fn of<D: Design>(analyzed: Analyzed<'_, D>) -> Self {
        let columns = analyzed.query.output().map(|entry| DescribedColumn {
            name: entry.name.get().map_or("?column?", Str::as_str).to_owned(),
            type_oid: entry.expr.get().type_oid(),
        });
        Description { columns: columns.collect(), params: analyzed.params.into(), shortcuts: Shortcuts::default() }
    }
}

/// Takes `text` through rewrite on `bump`, with no session and no planner, and describes its last statement.
///
/// A text of nothing but utility statements is an error.
pub fn describe<D: Design>(catalog: &Arc<Catalog>, text: &str) -> Result<Description> {
    let definitions = DefinitionCache::<D>::new(Arc::clone(catalog), Allocator::Bump);
    abort::catch(|| {
        Context::new(Allocator::Bump).scope(&(&**catalog, &definitions), |mcx: Mcx<'_, D>, &(catalog, definitions)| {
            let (statements, mut description) = (pgloop_parser::parse(mcx, text)?, Description::default());
            for raw in statements {
                let analyzed = analyze_under(mcx, catalog, None, raw)?;
                description = Description::of(analyzed);
                if analyzed.query.command.get() != Command::Utility {
                    pgloop_rewriter::rewrite(mcx, catalog, definitions, analyzed.query)?;
                }
            }
            let tags = statements.iter().map(|raw| match raw.stmt.kind() {
                StmtKind::Utility(statement) => Some(&statement.tag),
                _ => None,
            });
            match tags.reduce(|first, next| next.and(first)).flatten() {
                Some(tag) => Err(Error::unsupported(&format!("describing {tag}"))),
                None => Ok(description),
            }
        })
    })
}
