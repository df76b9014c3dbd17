//! Calls with OVER, and the windows that they use.

use pgloop_catalog::{CastContext, oids};
use pgloop_nodes::expr::{Expr, WindowFunc};
use pgloop_nodes::prelude::*;
use pgloop_nodes::query::{SortGroupClause, SortGroupClauses, WindowClause};
use pgloop_nodes::raw::{self, frame};

use super::locate::first_window_call;
use super::sort::Keys;
use crate::state::{Analyzer, Clause};

impl<'m, D: Design> Analyzer<'_, 'm, D> {
    /// Completes `call` with the number of its window.
    #[doc(alias = "transformWindowFuncCall")]
    pub(crate) fn window_call(&self, call: WindowFunc<'m, D>, over: &'m raw::WindowDef<'m, D>) -> Result<Expr<'m, D>> {
        if self.query.has_window_funcs.get()
            && let Some(location) = first_window_call(&call.args)
        {
            bail!(WINDOWING_ERROR, at location, "window function calls cannot be nested");
        }
        let clause = self.clause.get();
        if !matches!(clause, Clause::SelectTarget | Clause::OrderBy | Clause::DistinctOn) {
            let place = if clause.defines_window() { "window definitions" } else { clause.place() };
            bail!(WINDOWING_ERROR, at call.location, "window functions are not allowed in {place}");
        }
        let mut known = self.window_defs.iter();
        let index = match over.name {
            Some(name) => {
                known.position(|def| def.name == over.name).ok_or_else(|| unknown_window(name, over.location))?
            }
            None => known.position(|def| is_same_window(def, over)).unwrap_or_else(|| {
                self.window_defs.lappend(self.mcx, over);
                self.window_defs.len() - 1
            }),
        };
        self.query.has_window_funcs.set(true);
        Ok(Expr::new(self.mcx, WindowFunc { window_ref: index as u32 + 1, ..call }))
    }

    #[doc(alias = "transformWindowDefinitions")]
    pub(super) fn define_windows(&self) -> Result<()> {
        let mut windows = OwnedList::<&WindowClause<'m, D>, D>::new();
        for def in self.window_defs.iter() {
            let find = |name| windows.iter().find(|window| window.name == Some(name));
            if let Some(name) = def.name.filter(|&name| find(name).is_some()) {
                bail!(WINDOWING_ERROR, at def.location, "window \"{name}\" is already defined");
            }
            let base =
                def.refname.map(|name| find(name).ok_or_else(|| unknown_window(name, def.location))).transpose()?;
            let window = self.window(def, base, windows.len() as u32 + 1)?;
            windows.lappend(self.mcx, self.mcx.node(window));
        }
        self.query.windows.set(windows.share());
        Ok(())
    }

    fn window(
        &self,
        def: &raw::WindowDef<'m, D>,
        base: Option<&WindowClause<'m, D>>,
        window_ref: u32,
    ) -> Result<WindowClause<'m, D>> {
        let mut order_by =
            self.sort_keys(def.order_clause, Keys::of_input(&self.query.target_list, Clause::WindowOrder))?;
        let mut partition_by = self.partition_keys(def.partition_clause, order_by)?;
        if let Some((base, name)) = base.zip(def.refname) {
            check_refinement(def, base, name)?;
            partition_by = base.partition_by.copy_to(self.mcx);
            if order_by.is_empty() {
                order_by = base.order_by.copy_to(self.mcx);
            }
        }
        let has_offset = def.start_offset.is_some() || def.end_offset.is_some();
        if def.frame_options & frame::RANGE != 0 && has_offset && order_by.len() != 1 {
            bail!(WINDOWING_ERROR, at def.location, "RANGE with offset PRECEDING/FOLLOWING requires exactly one ORDER BY column");
        }
        if def.frame_options & frame::GROUPS != 0 && order_by.is_empty() {
            bail!(WINDOWING_ERROR, at def.location, "GROUPS mode requires an ORDER BY clause");
        }
        let offset = |raw: Option<_>| {
            raw.map(|raw| self.frame_offset(raw, def.frame_options, order_by)).transpose().map(Cell::new)
        };
        let (start_offset, end_offset) = (offset(def.start_offset)?, offset(def.end_offset)?);
        Ok(WindowClause {
            name: def.name,
            partition_by,
            order_by,
            frame_options: def.frame_options,
            start_offset,
            end_offset,
            window_ref,
        })
    }

    #[doc(alias = "transformFrameOffset")]
    fn frame_offset(
        &self,
        raw: raw::Expr<'m, D>,
        options: u32,
        order_by: SortGroupClauses<'m, D>,
    ) -> Result<Expr<'m, D>> {
        match order_by.first() {
            Some(key) if options & frame::RANGE != 0 => {
                let offset = self.expr_in(raw, Clause::FrameRange)?;
                self.fixed_argument(offset, self.range_offset_type(key, offset)?, "RANGE")
            }
            _ if options & frame::GROUPS != 0 => {
                self.fixed_argument(self.expr_in(raw, Clause::FrameGroups)?, oids::INT8, "GROUPS")
            }
            _ => self.fixed_argument(self.expr_in(raw, Clause::FrameRows)?, oids::INT8, "ROWS"),
        }
    }

    /// The type, among those that can be added to the sort key, that `offset` has or can take.
    fn range_offset_type(&self, key: &SortGroupClause, offset: Expr<'m, D>) -> Result<Oid> {
        const FRAME: &str = "RANGE with offset PRECEDING/FOLLOWING";
        let catalog = self.catalog;
        let member = key.ordering.and_then(|operator| catalog.ordering_membership(operator));
        let (family, column) = member.map(|member| (member.family, member.left)).unwrap_or_default();
        let given = offset.type_oid();
        let preferred = if given == oids::UNKNOWN { column } else { given };
        let offered = catalog.in_range_functions(family, column).map(|function| function.offset_type);
        let mut usable = offered.clone().filter(|&oid| self.can_coerce(given, oid, CastContext::Implicit));
        if usable.clone().any(|oid| oid == preferred) {
            return Ok(preferred);
        }
        let fail = |problem: &str, about_offset: bool| {
            let also =
                if about_offset { format!(" and offset type {}", catalog.format_type(given)) } else { String::new() };
            error!(FEATURE_NOT_SUPPORTED, at offset.location(), "{FRAME} {problem} for column type {}{also}", catalog.format_type(column))
        };
        match (usable.next(), usable.next()) {
            (Some(only), None) => Ok(only),
            (Some(_), Some(_)) => Err(fail("has multiple interpretations", true)
                .with_hint("Cast the offset value to the exact intended type.")),
            _ if offered.count() == 0 => Err(fail("is not supported", false)),
            _ => Err(fail("is not supported", true).with_hint("Cast the offset value to an appropriate type.")),
        }
    }
}

fn is_same_window<'m, D: Design>(one: &raw::WindowDef<'m, D>, other: &raw::WindowDef<'m, D>) -> bool {
    raw::WindowDef { name: other.name, ..one.clone() }.equal(other)
}

/// A window that starts from `base` may only add an order, if that has none, and a frame.
fn check_refinement<'m, D: Design>(
    def: &raw::WindowDef<'m, D>,
    base: &WindowClause<'m, D>,
    name: Str<'m>,
) -> Result<()> {
    let location = def.location;
    if !def.partition_clause.is_empty() {
        bail!(WINDOWING_ERROR, at location, "cannot override PARTITION BY clause of window \"{name}\"");
    }
    if !def.order_clause.is_empty() && !base.order_by.is_empty() {
        bail!(WINDOWING_ERROR, at location, "cannot override ORDER BY clause of window \"{name}\"");
    }
    if base.frame_options == frame::DEFAULTS {
        return Ok(());
    }
    let error = error!(WINDOWING_ERROR, at location, "cannot copy window \"{name}\" because it has a frame clause");
    let adds_nothing = def.name.is_none() && def.order_clause.is_empty() && def.frame_options == frame::DEFAULTS;
    Err(if adds_nothing { error.with_hint("Omit the parentheses in this OVER clause.") } else { error })
}

#[cold]
fn unknown_window(name: Str<'_>, location: Location) -> Error {
    error!(UNDEFINED_OBJECT, at location, "window \"{name}\" does not exist")
}
