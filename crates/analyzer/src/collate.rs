//! Collations.
//!
//! Each node gets its collations when it is built, as if no COLLATE were written and no two inputs disagreed. Where
//! either happens, the query level is marked, and its expressions are worked out again by the manual's full rules.

use pgloop_catalog::{AggregateKind, Catalog, oids};
use pgloop_nodes::expr::*;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{Query, TargetEntry};
use pgloop_nodes::tree::{CONTINUE, Flow, STOP, Visitor, Walk};

use crate::state::Analyzer;

/// An expression's collation, and how strongly it holds.
#[derive(Clone, Copy, Default)]
enum Derivation {
    #[default]
    None,
    Implicit(Source),
    /// Two implicit collations disagree, which is an error only if a collation is needed.
    Conflict(Source, Source),
    Explicit(Source),
}

#[derive(Clone, Copy)]
struct Source {
    collation: Oid,
    location: Location,
}

impl Derivation {
    fn implicit(collation: Oid, location: Location) -> Self {
        collation.valid().map_or(Derivation::None, |collation| Derivation::Implicit(Source { collation, location }))
    }

    fn collation(self) -> Oid {
        match self {
            Derivation::Implicit(source) | Derivation::Explicit(source) => source.collation,
            Derivation::None | Derivation::Conflict(..) => Oid::INVALID,
        }
    }

    fn merge(self, catalog: &Catalog, next: Derivation) -> Result<Derivation> {
        use Derivation::*;
        Ok(match (self, next) {
            (Explicit(first), Explicit(second)) if first.collation != second.collation => {
                return Err(mismatch(catalog, "explicit", first, second));
            }
            (Implicit(first), Implicit(second)) if first.collation != second.collation => {
                match (first.collation, second.collation) {
                    (oids::collation::DEFAULT, _) => next,
                    (_, oids::collation::DEFAULT) => self,
                    _ => Conflict(first, second),
                }
            }
            (Explicit(_), _) | (_, None) => self,
            (None, _) | (_, Explicit(_)) | (Implicit(_), Conflict(..)) => next,
            _ => self,
        })
    }

    /// Where values are sorted or grouped, a conflict cannot be left to run time.
    fn decided(self, catalog: &Catalog) -> Result<Derivation> {
        match self {
            Derivation::Conflict(first, second) => Err(mismatch(catalog, "implicit", first, second)
                .with_hint("You can choose the collation by applying the COLLATE clause to one or both expressions.")),
            _ => Ok(self),
        }
    }
}

#[cold]
fn mismatch(catalog: &Catalog, strength: &str, first: Source, second: Source) -> Error {
    let [one, other] = [first, second].map(|source| &catalog.collation(source.collation).name);
    error!(
        COLLATION_MISMATCH, at second.location,
        "collation mismatch between {strength} collations \"{one}\" and \"{other}\""
    )
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// The collation that a node's inputs give it, provided that they agree.
    #[inline(always)]
    pub(crate) fn input_collation(&self, inputs: impl IntoIterator<Item = Expr<'m, D>>) -> Oid {
        let mut collation = Oid::INVALID;
        for input in inputs {
            collation = self.stronger_collation(collation, input.collation());
        }
        collation
    }

    #[inline(always)]
    pub(crate) fn stronger_collation(&self, first: Oid, second: Oid) -> Oid {
        match (first, second) {
            (only, Oid::INVALID) | (Oid::INVALID, only) => only,
            (other, oids::collation::DEFAULT) | (oids::collation::DEFAULT, other) => other,
            _ => {
                self.shared.unusual_collations.set(self.shared.unusual_collations.get() || first != second);
                first
            }
        }
    }

    /// The collation of a node's result.
    #[inline(always)]
    pub(crate) fn result_collation(&self, result_type: Oid, input: Oid) -> Oid {
        let own = self.catalog.ty(result_type).collation;
        if own.is_valid() && input.is_valid() { input } else { own }
    }

    /// Settles the collations of one query level.
    #[inline(always)]
    pub(crate) fn assign_query_collations(&self, query: &Query<'m, D>) -> Result<()> {
        if self.shared.unusual_collations.get() { Assigner::new(self.catalog).query(query) } else { Ok(()) }
    }

    /// Settles the collations of an expression whose own is needed before its query is finished.
    #[inline]
    #[doc(alias = "assign_expr_collations")]
    pub(crate) fn assign_collations(&self, expr: Expr<'m, D>) -> Result<()> {
        if self.shared.unusual_collations.get() { Assigner::new(self.catalog).derive(expr).map(drop) } else { Ok(()) }
    }

    /// The collation that `exprs` have together. If they conflict, it is invalid when `none_ok`, and otherwise an error.
    #[doc(alias = "select_common_collation")]
    pub(crate) fn common_collation(&self, exprs: impl IntoIterator<Item = Expr<'m, D>>, none_ok: bool) -> Result<Oid> {
        let mut assigner = Assigner::new(self.catalog);
        for expr in exprs {
            if self.shared.unusual_collations.get() {
                assigner.add(expr)?;
            } else if let Some(collation) = expr.collation().valid() {
                assigner.merge(Derivation::implicit(collation, expr.location()))?;
            }
        }
        Ok(if none_ok { assigner.merged } else { assigner.merged.decided(self.catalog)? }.collation())
    }
}

/// Works out the collations of the expressions that it is shown, and merges them.
struct Assigner<'c> {
    catalog: &'c Catalog,
    merged: Derivation,
    /// Whether the expressions are independent, so that their collations are not merged.
    keeps_apart: bool,
    error: Option<Error>,
}

impl<'m, D: Design> Visitor<'m, D> for Assigner<'_> {
    fn expr(&mut self, expr: Expr<'m, D>) -> Flow {
        self.error = if self.keeps_apart { self.derive(expr).err() } else { self.add(expr).err() };
        if self.error.is_some() { STOP } else { CONTINUE }
    }
}

impl<'c> Assigner<'c> {
    fn new(catalog: &'c Catalog) -> Self {
        Assigner { catalog, merged: Derivation::None, keeps_apart: false, error: None }
    }

    fn merge(&mut self, next: Derivation) -> Result<()> {
        self.merged = self.merged.merge(self.catalog, next)?;
        Ok(())
    }

    fn add<D: Design>(&mut self, expr: Expr<'_, D>) -> Result<()> {
        self.merge(self.derive(expr)?)
    }

    /// Runs `walk` with a new assigner, and returns what that has merged.
    fn nested(&self, keeps_apart: bool, walk: impl FnOnce(&mut Self) -> Flow) -> Result<Derivation> {
        let mut inner = Assigner { keeps_apart, ..Assigner::new(self.catalog) };
        let _ = walk(&mut inner);
        inner.error.map_or(Ok(inner.merged), Err)
    }

    fn each_apart<'m, D: Design>(&self, tree: &impl Walk<'m, D>) -> Result<()> {
        self.nested(true, |inner| tree.walk(inner)).map(drop)
    }

    fn together<'m, D: Design>(&self, tree: &impl Walk<'m, D>) -> Result<Derivation> {
        self.nested(false, |inner| tree.walk(inner))
    }

    #[cold]
    fn query<D: Design>(&self, query: &Query<'_, D>) -> Result<()> {
        query.target_list.iter().try_for_each(|entry| self.entry(entry).map(drop))?;
        self.each_apart(query)
    }

    fn entry<D: Design>(&self, entry: &TargetEntry<'_, D>) -> Result<Derivation> {
        let derivation = self.derive(entry.expr.get())?;
        if entry.sort_group_ref.get() == 0 { Ok(derivation) } else { derivation.decided(self.catalog) }
    }

    /// Sets the collations of `expr` and of everything under it.
    #[cold]
    fn derive<D: Design>(&self, expr: Expr<'_, D>) -> Result<Derivation> {
        let inputs = guard(|| self.inputs(expr))?;
        if let Some(cell) = expr.input_collation_cell() {
            cell.set(inputs.collation());
        }
        let own = self.catalog.ty(expr.type_oid()).collation;
        let derivation = match (expr.kind(), expr.collation_cell()) {
            (ExprKind::CollateExpr(&CollateExpr { collation, location, .. }), _) => {
                Derivation::Explicit(Source { collation, location })
            }
            (ExprKind::NamedArgExpr(_), _) => inputs,
            (ExprKind::Const(_) | ExprKind::Param(_), _) | (_, None) => {
                return Ok(Derivation::implicit(expr.collation(), expr.location()));
            }
            _ if !own.is_valid() => Derivation::None,
            (ExprKind::CoerceToDomain(_), _) if own != oids::collation::DEFAULT => {
                Derivation::implicit(own, expr.location())
            }
            _ if matches!(inputs, Derivation::None) => Derivation::implicit(own, expr.location()),
            _ => inputs,
        };
        if let Some(cell) = expr.collation_cell() {
            cell.set(derivation.collation());
        }
        Ok(derivation)
    }

    /// The merged collation of those children of `expr` that have a say in its own.
    fn inputs<D: Design>(&self, expr: Expr<'_, D>) -> Result<Derivation> {
        match expr.kind() {
            ExprKind::Aggref(call) => self.aggregate_inputs(call),
            ExprKind::WindowFunc(call) => {
                self.together(&call.args).and_then(|args| self.each_apart(&call.filter).and(Ok(args)))
            }
            ExprKind::CaseExpr(case) => {
                let whens = self.together(&case.whens)?;
                whens.merge(self.catalog, self.derive(case.default)?)
            }
            ExprKind::SubscriptingRef(part) => {
                self.each_apart(&part.upper)?;
                self.each_apart(&part.lower)?;
                self.derive(part.container)?.merge(self.catalog, self.together(&part.assigned)?)
            }
            ExprKind::RowCompareExpr(rows) => {
                for (left, right) in rows.left.iter().zip(rows.right) {
                    self.derive(left)?.merge(self.catalog, self.derive(right)?)?;
                }
                Ok(Derivation::None)
            }
            ExprKind::RowExpr(row) => self.each_apart(&row.args).and(Ok(Derivation::None)),
            _ => self.nested(false, |inner| expr.walk_children(inner)),
        }
    }

    fn aggregate_inputs<D: Design>(&self, call: &Aggref<'_, D>) -> Result<Derivation> {
        let catalog = self.catalog;
        let kind = catalog.aggregate(call.function).map_or(AggregateKind::Normal, |aggregate| aggregate.kind);
        // A WITHIN GROUP column gives the call its collation only if the aggregate takes exactly one, and is not
        // variadic.
        let has_one_column = call.args.len() == 1 && !catalog.function(call.function).variadic_element.is_valid();
        let paired = if kind == AggregateKind::Hypothetical { call.args.len() } else { 0 };
        let mut direct = call.direct_args.iter();
        let mut inputs = Assigner::new(catalog);
        for arg in direct.by_ref().take(call.direct_args.len().saturating_sub(paired)) {
            inputs.add(arg)?;
        }
        for entry in call.args {
            let derivation = match direct.next() {
                Some(hypothetical) => {
                    self.derive(hypothetical)?.merge(catalog, self.entry(entry)?)?.decided(catalog)?
                }
                None => self.entry(entry)?,
            };
            let counts = if kind == AggregateKind::Normal { !entry.junk.get() } else { has_one_column };
            if counts {
                inputs.merge(derivation)?;
            }
        }
        self.each_apart(&call.filter)?;
        Ok(inputs.merged)
    }
}
