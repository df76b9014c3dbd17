//! Lists of statements, and transaction control.

use TransactionStmtKind as Kind;

use super::*;

impl<'m, D: Design> Parser<'m, '_, D> {
    /// `[stmt] {';' [stmt]}`
    #[inline(always)]
    #[doc(alias = "base_yyparse")]
    pub(crate) fn statements(&mut self) -> Result<List<'m, &'m RawStmt<'m, D>, D>> {
        let mut statements = OwnedList::new();
        loop {
            if !matches!(self.token, T::Semicolon | T::Eof) {
                let (location, stmt) = (self.location(), self.stmt()?);
                statements.lappend(self.mcx, self.mcx.node(RawStmt { stmt, location }));
            }
            if !self.eat(T::Semicolon) {
                return Ok(statements.share());
            }
        }
    }

    #[inline(always)]
    fn stmt(&mut self) -> Result<Stmt<'m, D>> {
        match self.token {
            T::Select | T::Values | T::Table | T::Open | T::With | T::WithBeforeTime => {
                self.preparable_stmt().map(Stmt::from)
            }
            T::Insert | T::Update | T::Delete | T::Merge => self.preparable_stmt().map(Stmt::from),
            T::Begin | T::Start | T::Commit | T::End | T::Rollback | T::Abort | T::Savepoint | T::Release => {
                self.transaction_stmt()
            }
            T::Prepare if self.lexer.peek() == T::Transaction => self.transaction_stmt(),
            _ => self.utility_stmt(),
        }
    }

    /// `PreparableStmt`
    pub(super) fn preparable_stmt(&mut self) -> Result<PreparableStmt<'m, D>> {
        let with = self.opt_with_clause()?;
        match self.token {
            T::Insert => self.insert_stmt(with),
            T::Update => self.update_stmt(with),
            T::Delete => self.delete_stmt(with),
            T::Merge => self.merge_stmt(with),
            _ => self.select_after_with(with).map(|select| PreparableStmt::from(&*select)),
        }
    }

    /// `TransactionStmt`
    fn transaction_stmt(&mut self) -> Result<Stmt<'m, D>> {
        let keyword = self.take(self.token);
        let stmt = match (keyword, self.token) {
            (T::Prepare, T::Transaction) => {
                self.advance();
                // `transaction` can also name a prepared statement.
                if matches!(self.token, T::As | T::Open) {
                    return self.utility_rest("PREPARE");
                }
                self.two_phase_rest(Kind::Prepare)?
            }
            (T::Commit, T::Prepared) => {
                self.expect(T::Prepared).and_then(|_| self.two_phase_rest(Kind::CommitPrepared))?
            }
            (T::Rollback, T::Prepared) => {
                self.expect(T::Prepared).and_then(|_| self.two_phase_rest(Kind::RollbackPrepared))?
            }
            (T::Savepoint, _) => self.savepoint_rest(Kind::Savepoint)?,
            (T::Release, _) => self.savepoint_rest(Kind::Release)?,
            (T::Start, _) => self.expect(T::Transaction).and_then(|_| self.modes_rest(Kind::Start))?,
            _ => {
                self.opt_choice(&[(T::Work, ()), (T::Transaction, ())]);
                match keyword {
                    T::Begin => self.modes_rest(Kind::Begin)?,
                    T::Commit | T::End => self.chain_rest(Kind::Commit)?,
                    T::Rollback if self.eat(T::To) => self.savepoint_rest(Kind::RollbackTo)?,
                    _ => self.chain_rest(Kind::Rollback)?,
                }
            }
        };
        Ok(Stmt::new(self.mcx, stmt))
    }

    /// `Sconst`
    fn two_phase_rest(&mut self, kind: Kind) -> Result<TransactionStmt<'m, D>> {
        Ok(TransactionStmt { location: self.location(), gid: Some(self.string()?), ..plain(kind) })
    }

    /// `[SAVEPOINT] ColId`
    fn savepoint_rest(&mut self, kind: Kind) -> Result<TransactionStmt<'m, D>> {
        if kind != Kind::Savepoint && self.token == T::Savepoint && self.lexer.peek().is(Class::COL_ID) {
            self.advance();
        }
        Ok(TransactionStmt { location: self.location(), savepoint_name: Some(self.col_id()?), ..plain(kind) })
    }

    /// `[AND [NO] CHAIN]`
    fn chain_rest(&mut self, kind: Kind) -> Result<TransactionStmt<'m, D>> {
        let mut stmt = plain(kind);
        if self.eat(T::And) {
            stmt.chain = !self.eat(T::No);
            self.expect(T::Chain)?;
        }
        Ok(stmt)
    }

    /// `[transaction_mode {[','] transaction_mode}]`
    fn modes_rest(&mut self, kind: Kind) -> Result<TransactionStmt<'m, D>> {
        let mut options = OwnedList::new();
        while matches!(self.token, T::Isolation | T::Read | T::Deferrable | T::Not)
            || !options.is_empty() && self.eat(T::Comma)
        {
            options.lappend(self.mcx, self.transaction_mode()?);
        }
        Ok(TransactionStmt { options: options.share(), ..plain(kind) })
    }

    /// `ISOLATION LEVEL level | READ (ONLY | WRITE) | [NOT] DEFERRABLE`
    fn transaction_mode(&mut self) -> Result<&'m DefElem<'m, D>> {
        let location = self.location();
        let (defname, location_of_value, val) = if self.eat(T::Isolation) {
            self.expect(T::Level)?;
            (name!("transaction_isolation"), self.location(), Value::String(self.isolation_level()?))
        } else if self.eat(T::Read) {
            (name!("transaction_read_only"), location, Value::Integer(self.choice(&[(T::Only, 1), (T::Write, 0)])?))
        } else {
            let deferrable = !self.eat(T::Not);
            self.expect(T::Deferrable)?;
            (name!("transaction_deferrable"), location, Value::Integer(deferrable.into()))
        };
        let arg = Some(DefArg::new(self.mcx, AConst { val, location: location_of_value }));
        Ok(self.mcx.node(DefElem { defnamespace: None, defname, arg, location }))
    }

    fn isolation_level(&mut self) -> Result<Str<'m>> {
        if self.eat(T::Read) {
            self.choice(&[(T::Committed, name!("read committed")), (T::Uncommitted, name!("read uncommitted"))])
        } else if self.eat(T::Repeatable) {
            self.choice(&[(T::Read, name!("repeatable read"))])
        } else {
            self.choice(&[(T::Serializable, name!("serializable"))])
        }
    }
}

fn plain<'m, D: Design>(kind: Kind) -> TransactionStmt<'m, D> {
    TransactionStmt {
        kind,
        options: List::NIL,
        savepoint_name: None,
        gid: None,
        chain: false,
        location: Location::NONE,
    }
}
