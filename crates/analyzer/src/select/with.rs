//! WITH, and its SEARCH and CYCLE clauses.

use pgloop_base::limits::MAX_CTES;
use pgloop_catalog::oids;
use pgloop_nodes::expr::FullType;
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{
    ColumnNames, ColumnTypes, Command, CommonTableExpr, CteCycle, CteSearch, Query, RangeTblRef, StringNode,
};
use pgloop_nodes::raw;

use super::recursion::order_and_check;
use crate::resolve::common_typmod;
use crate::state::{Analyzer, Clause};

/// A member of WITH. A recursive one is referred to before it is finished, so its fields are set one by one.
pub(crate) struct Cte<'m, D: Design> {
    pub raw: &'m raw::CommonTableExpr<'m, D>,
    /// Whether it refers to itself.
    pub recursive: Cell<bool>,
    pub cycle: Cell<Option<&'m CteCycle<'m, D>>>,
    pub column_names: Cell<ColumnNames<'m, D>>,
    pub columns: Cell<ColumnTypes<'m, D>>,
    /// Set once it is finished.
    pub node: Cell<Option<&'m CommonTableExpr<'m, D>>>,
}

impl<'m, D: Design> Cte<'m, D> {
    pub(super) fn new(raw: &'m raw::CommonTableExpr<'m, D>) -> Self {
        let (recursive, cycle, column_names, columns, node) = Default::default();
        Cte { raw, recursive, cycle, column_names, columns, node }
    }

    /// Takes its columns from the `outputs` of its query, or of its non-recursive term.
    #[doc(alias = "analyzeCTETargetList")]
    pub(super) fn set_columns(
        &self,
        mcx: Mcx<'m, D>,
        outputs: impl Iterator<Item = (Str<'m>, FullType)>,
    ) -> Result<()> {
        let &raw::CommonTableExpr { ctename, aliascolnames, location, .. } = self.raw;
        let (mut aliases, mut names) = (aliascolnames.iter(), OwnedList::new());
        let types = outputs.map(|(name, ty)| {
            names.lappend(mcx, mcx.node(StringNode(aliases.next().unwrap_or_else(|| name.copy_to(mcx)))));
            if ty.oid == oids::UNKNOWN {
                FullType { oid: oids::TEXT, typmod: -1, collation: oids::collation::DEFAULT }
            } else {
                ty
            }
        });
        self.columns.set(ColumnTypes::collect(mcx, types));
        if aliases.len() > 0 {
            bail!(INVALID_COLUMN_REFERENCE, at location,
                "WITH query \"{ctename}\" has {} columns available but {} columns specified", names.len(), aliascolnames.len());
        }
        self.column_names.set(ColumnNames(names.share()));
        Ok(())
    }
}

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    #[inline]
    pub(crate) fn with(&self, clause: Option<&'m raw::WithClause<'m, D>>) -> Result<()> {
        clause.map_or(Ok(()), |clause| self.define_ctes(clause))
    }

    /// The innermost CTE of this name, and how many levels up it is.
    #[inline]
    #[doc(alias = "scanNameSpaceForCTE")]
    pub(crate) fn find_cte(&self, name: Str<'m>) -> Option<(&'m Cte<'m, D>, u32)> {
        self.levels()
            .zip(0..)
            .find_map(|(level, up)| Some((level.ctes.iter().find(|cte| cte.raw.ctename == name)?, up)))
    }

    #[doc(alias = "transformWithClause")]
    fn define_ctes(&self, clause: &'m raw::WithClause<'m, D>) -> Result<()> {
        let mcx = self.mcx;
        self.shared.cte_count.update(|count| count + clause.ctes.len());
        if self.shared.cte_count.get() > MAX_CTES {
            bail!(PROGRAM_LIMIT_EXCEEDED, at clause.location, "a statement can have at most {MAX_CTES} WITH queries");
        }
        for (at, cte) in clause.ctes.iter().enumerate() {
            if let Some(again) = clause.ctes.iter().skip(at + 1).find(|later| later.ctename == cte.ctename) {
                bail!(DUPLICATE_ALIAS, at again.location, "WITH query name \"{}\" specified more than once", cte.ctename);
            }
        }
        self.query.has_recursive.set(clause.recursive);
        if clause.recursive {
            self.ctes.put(order_and_check(mcx, clause)?);
            return self.ctes.iter().try_for_each(|cte| self.define_cte(cte));
        }
        self.written_ctes.set(clause.ctes);
        for raw in clause.ctes {
            let cte = mcx.node(Cte::new(raw));
            self.define_cte(cte)?;
            self.ctes.lappend(mcx, cte);
        }
        Ok(())
    }

    #[doc(alias = "analyzeCTE")]
    fn define_cte(&self, cte: &'m Cte<'m, D>) -> Result<()> {
        let (mcx, raw) = (self.mcx, cte.raw);
        if let Some(cycle) = raw.cycle_clause {
            cte.cycle.set(Some(mcx.node(self.cycle_clause(cycle)?)));
        }
        let query = Analyzer { defines: Some(cte), ..self.nested() }.statement(raw.ctequery)?;
        query.can_set_tag.set(false);
        if query.command.get() != Command::Select {
            if self.parent.is_some() {
                bail!(FEATURE_NOT_SUPPORTED, at raw.location,
                    "WITH clause containing a data-modifying statement must be at the top level");
            }
            self.query.has_modifying_cte.set(true);
        }
        if cte.recursive.get() {
            self.check_recursive_types(cte, query)?;
        } else {
            let outputs = query
                .output()
                .map(|entry| (entry.name.get().unwrap_or(name!("?column?")), entry.expr.get().full_type()));
            cte.set_columns(mcx, outputs)?;
        }
        if raw.search_clause.is_some() || raw.cycle_clause.is_some() {
            check_search_and_cycle(cte, query)?;
        }
        let search = raw.search_clause.map(|search| {
            let (by, breadth_first) = (search.search_col_list, search.search_breadth_first);
            mcx.node(CteSearch { by, breadth_first, sequence_column: search.search_seq_column })
        });
        let node = mcx.node(CommonTableExpr {
            name: raw.ctename,
            query: Cell::new(query),
            materialize: raw.ctematerialized,
            recursive: cte.recursive.get(),
            references: Cell::new(0),
            column_names: cte.column_names.get(),
            columns: cte.columns.get(),
            search,
            cycle: cte.cycle.get(),
            location: raw.location,
        });
        cte.node.set(Some(node));
        self.query.ctes.lappend(mcx, node);
        Ok(())
    }

    /// The recursive term was analyzed with the types of the non-recursive one, so the union must not change them.
    fn check_recursive_types(&self, cte: &Cte<'m, D>, query: &Query<'m, D>) -> Result<()> {
        let name = cte.raw.ctename;
        for ((number, assumed), entry) in (1..).zip(cte.columns.get().iter()).zip(query.output()) {
            let found = entry.expr.get().full_type();
            if found == assumed {
                continue;
            }
            let location = entry.expr.get().location();
            if (found.oid, found.typmod) != (assumed.oid, assumed.typmod) {
                let [assumed, found] =
                    [assumed, found].map(|ty| self.catalog.format_type_with_typmod(ty.oid, ty.typmod));
                return Err(error!(DATATYPE_MISMATCH, at location,
                    "recursive query \"{name}\" column {number} has type {assumed} in non-recursive term but type {found} overall")
                    .with_hint("Cast the output of the non-recursive term to the correct type."));
            }
            let [assumed, found] = [assumed, found].map(|ty| &self.catalog.collation(ty.collation).name);
            return Err(
                error!(COLLATION_MISMATCH, at location, "recursive query \"{name}\" column {number} has collation \
                \"{assumed}\" in non-recursive term but collation \"{found}\" overall")
                .with_hint("Use the COLLATE clause to set the collation of the non-recursive term."),
            );
        }
        Ok(())
    }

    fn cycle_clause(&self, raw: &raw::CteCycleClause<'m, D>) -> Result<CteCycle<'m, D>> {
        let value = self.expr_in(raw.cycle_mark_value, Clause::CycleMark)?;
        let default = self.expr_in(raw.cycle_mark_default, Clause::CycleMark)?;
        let (oid, _) = self.common_type([value, default], "CYCLE")?;
        let mark_value = self.to_common_type(value, oid, "CYCLE/SET/TO")?;
        let mark_default = self.to_common_type(default, oid, "CYCLE/SET/DEFAULT")?;
        let marks = [mark_value, mark_default];
        let mark_type =
            FullType { oid, typmod: common_typmod(marks, oid), collation: self.common_collation(marks, true)? };
        let Some(mark_inequality) =
            self.catalog.operator(self.key_of_type(oid, Location::NONE)?.equality).negator.valid()
        else {
            bail!(
                UNDEFINED_FUNCTION,
                "could not identify an inequality operator for type {}",
                self.catalog.format_type(oid)
            );
        };
        let (by, mark_column, path_column) = (raw.cycle_col_list, raw.cycle_mark_column, raw.cycle_path_column);
        Ok(CteCycle { by, mark_column, mark_value, mark_default, mark_type, mark_inequality, path_column })
    }
}

fn check_search_and_cycle<'m, D: Design>(cte: &Cte<'m, D>, query: &Query<'m, D>) -> Result<()> {
    let Some(union) = query.set_operations.get().filter(|_| cte.recursive.get()) else {
        bail!(SYNTAX_ERROR, at cte.raw.location, "WITH query is not recursive");
    };
    if !union.left.is::<RangeTblRef>() {
        bail!(FEATURE_NOT_SUPPORTED, "with a SEARCH or CYCLE clause, the left side of the UNION must be a SELECT");
    }
    if !union.right.is::<RangeTblRef>() {
        bail!(SYNTAX_ERROR, "with a SEARCH or CYCLE clause, the right side of the UNION must be a SELECT");
    }
    let columns = cte.column_names.get();
    let sequence = cte.raw.search_clause.map(|search| (search.search_seq_column, search.location));
    if let Some(search) = cte.raw.search_clause {
        check_tracked_columns("search", search.search_col_list, columns, search.location)?;
        check_new_column("search sequence", search.search_seq_column, columns, search.location)?;
    }
    let Some(cycle) = cte.raw.cycle_clause else { return Ok(()) };
    check_tracked_columns("cycle", cycle.cycle_col_list, columns, cycle.location)?;
    let added = [("cycle mark", cycle.cycle_mark_column), ("cycle path", cycle.cycle_path_column)];
    added.iter().try_for_each(|&(role, name)| check_new_column(role, name, columns, cycle.location))?;
    if cycle.cycle_mark_column == cycle.cycle_path_column {
        bail!(SYNTAX_ERROR, at cycle.location, "cycle mark column name and cycle path column name are the same");
    }
    if let Some((sequence, location)) = sequence
        && let Some((role, _)) = added.iter().find(|&&(_, name)| name == sequence)
    {
        bail!(SYNTAX_ERROR, at location, "search sequence column name and {role} column name are the same");
    }
    Ok(())
}

fn check_tracked_columns<'m, D: Design>(
    role: &str,
    tracked: raw::Names<'m, D>,
    columns: ColumnNames<'m, D>,
    location: Location,
) -> Result<()> {
    for (at, name) in tracked.iter().enumerate() {
        if !columns.contains(name) {
            bail!(SYNTAX_ERROR, at location, "{role} column \"{name}\" not in WITH query column list");
        }
        if tracked.iter().take(at).any(|earlier| earlier == name) {
            bail!(DUPLICATE_COLUMN, at location, "{role} column \"{name}\" specified more than once");
        }
    }
    Ok(())
}

fn check_new_column<'m, D: Design>(
    role: &str,
    name: Str<'m>,
    columns: ColumnNames<'m, D>,
    location: Location,
) -> Result<()> {
    if columns.contains(name) {
        bail!(SYNTAX_ERROR, at location, "{role} column name \"{name}\" already used in WITH query column list");
    }
    Ok(())
}
