//! Windows and their frames.

use super::expr::{Power, power};
use super::*;

/// One end of a frame.
struct Bound<'m, D: Design> {
    /// A `START_` bit, whichever end this is.
    kind: u32,
    offset: Option<Expr<'m, D>>,
    location: Location,
}

impl<'m, D: Design> Parser<'m, '_, D> {
    /// `[OVER (ColId | window_specification)]`
    pub(super) fn opt_over_clause(&mut self) -> Result<Option<&'m WindowDef<'m, D>>> {
        self.opt_after(T::Over, |parser| {
            if parser.token == T::Open {
                return parser.window_specification(None);
            }
            let location = parser.location();
            Ok(parser.mcx.node(default_window(Some(parser.col_id()?), location)))
        })
    }

    /// `window_definition: ColId AS window_specification`
    pub(super) fn window_definition(&mut self) -> Result<&'m WindowDef<'m, D>> {
        let name = self.col_id()?;
        self.expect(T::As)?;
        self.window_specification(Some(name))
    }

    /// `'(' [ColId] [PARTITION BY expr_list] [sort_clause] [frame_clause] ')'`
    fn window_specification(&mut self, name: Option<Str<'m>>) -> Result<&'m WindowDef<'m, D>> {
        let mut window = default_window(name, self.expect(T::Open)?);
        if self.token.is(Class::COL_ID) && !matches!(self.token, T::Partition | T::Range | T::Rows | T::Groups) {
            window.refname = Some(self.col_id()?);
        }
        if self.eat(T::Partition) {
            self.expect(T::By)?;
            window.partition_clause = self.expr_list()?;
        }
        window.order_clause = self.opt_sort_clause()?;
        if let Some(mode) =
            self.opt_choice(&[(T::Range, frame::RANGE), (T::Rows, frame::ROWS), (T::Groups, frame::GROUPS)])
        {
            let extent = self.frame_extent(&mut window)?;
            window.frame_options = frame::NONDEFAULT | mode | extent | self.opt_exclusion()?;
        }
        self.expect(T::Shut)?;
        Ok(self.mcx.node(window))
    }

    /// `frame_bound | BETWEEN frame_bound AND frame_bound`. Sets the offsets, and gives the bits.
    fn frame_extent(&mut self, window: &mut WindowDef<'m, D>) -> Result<u32> {
        let between = self.opt_between()?;
        let start = self.frame_bound()?;
        let end = if between { Some(self.expect(T::And).and_then(|_| self.frame_bound())?) } else { None };
        check_frame(&start, end.as_ref())?;
        window.start_offset = start.offset;
        window.end_offset = end.as_ref().and_then(|end| end.offset);
        Ok(start.kind | end.map_or(frame::END_CURRENT_ROW, |end| frame::BETWEEN | end.kind << 1))
    }

    /// `[BETWEEN]`, which is a column if what follows can only go on with an expression.
    fn opt_between(&mut self) -> Result<bool> {
        if self.token != T::Between {
            return Ok(false);
        }
        match self.lexer.peek() {
            // These have the keyword's own precedence, and do not associate.
            next if power(next) == Power::Predicate => self.expect(T::Between).and_then(|_| self.unexpected()),
            T::Plus | T::Minus | T::Op | T::Operator | T::At => Ok(self.take(true)),
            T::And | T::Or | T::Dot | T::OpenBracket => Ok(false),
            next => Ok(power(next) == Power::None && self.take(true)),
        }
    }

    /// `(UNBOUNDED | a_expr) (PRECEDING | FOLLOWING) | CURRENT ROW`
    fn frame_bound(&mut self) -> Result<Bound<'m, D>> {
        let location = self.location();
        if self.at_pair(T::Current, T::Row) {
            self.expect_all(&[T::Current, T::Row])?;
            return Ok(Bound { kind: frame::START_CURRENT_ROW, offset: None, location });
        }
        let (offset, preceding, following) =
            if self.token == T::Unbounded && matches!(self.lexer.peek(), T::Preceding | T::Following) {
                (self.take(None), frame::START_UNBOUNDED_PRECEDING, frame::START_UNBOUNDED_FOLLOWING)
            } else {
                (Some(self.a_expr()?), frame::START_OFFSET_PRECEDING, frame::START_OFFSET_FOLLOWING)
            };
        Ok(Bound { kind: self.choice(&[(T::Preceding, preceding), (T::Following, following)])?, offset, location })
    }

    /// `[EXCLUDE (CURRENT ROW | GROUP | TIES | NO OTHERS)]`
    fn opt_exclusion(&mut self) -> Result<u32> {
        if !self.eat(T::Exclude) {
            return Ok(0);
        }
        match self.token {
            T::Current => self.expect_all(&[T::Current, T::Row]).map(|()| frame::EXCLUDE_CURRENT_ROW),
            T::No => self.expect_all(&[T::No, T::Others]).map(|()| 0),
            _ => self.choice(&[(T::Group, frame::EXCLUDE_GROUP), (T::Ties, frame::EXCLUDE_TIES)]),
        }
    }
}

fn default_window<'m, D: Design>(name: Option<Str<'m>>, location: Location) -> WindowDef<'m, D> {
    WindowDef {
        name,
        refname: None,
        partition_clause: List::NIL,
        order_clause: List::NIL,
        frame_options: frame::DEFAULTS,
        start_offset: None,
        end_offset: None,
        location,
    }
}

/// Refuses a frame that ends before it starts.
fn check_frame<D: Design>(start: &Bound<'_, D>, end: Option<&Bound<'_, D>>) -> Result<()> {
    use frame::*;
    let (location, problem) = match (start.kind, end.map(|end| (end.kind, end.location))) {
        (START_UNBOUNDED_FOLLOWING, _) => (start.location, "start cannot be UNBOUNDED FOLLOWING"),
        (START_OFFSET_FOLLOWING, None) => (start.location, "starting from following row cannot end with current row"),
        (_, Some((START_UNBOUNDED_PRECEDING, at))) => (at, "end cannot be UNBOUNDED PRECEDING"),
        (START_CURRENT_ROW, Some((START_OFFSET_PRECEDING, at))) => {
            (at, "starting from current row cannot have preceding rows")
        }
        (START_OFFSET_FOLLOWING, Some((START_OFFSET_PRECEDING | START_CURRENT_ROW, at))) => {
            (at, "starting from following row cannot have preceding rows")
        }
        _ => return Ok(()),
    };
    bail!(WINDOWING_ERROR, at location, "frame {problem}")
}
