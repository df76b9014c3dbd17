//! Statements, and transaction control.

use super::*;
use crate::prelude::*;

/// One statement of a text.
#[derive(Clone, Tree)]
pub struct RawStmt<'m, D: Design> {
    pub stmt: Stmt<'m, D>,
    /// Its first token.
    pub location: Location,
}

family! {
    /// A statement of any kind.
    pub struct Stmt<'m, D>;
    pub enum StmtKind {
        Select(&'m SelectStmt<'m, D>),
        Insert(&'m InsertStmt<'m, D>),
        Update(&'m UpdateStmt<'m, D>),
        Delete(&'m DeleteStmt<'m, D>),
        Merge(&'m MergeStmt<'m, D>),
        Transaction(&'m TransactionStmt<'m, D>),
        Utility(&'m UtilityStmt<'m>),
    }
}

family! {
    /// A statement that can be planned, and so can stand in `WITH`.
    pub struct PreparableStmt<'m, D>;
    pub enum PreparableStmtKind {
        Select(&'m SelectStmt<'m, D>),
        Insert(&'m InsertStmt<'m, D>),
        Update(&'m UpdateStmt<'m, D>),
        Delete(&'m DeleteStmt<'m, D>),
        Merge(&'m MergeStmt<'m, D>),
    }
}

impl<'m, D: Design> Stmt<'m, D> {
    /// This statement, unless it is transaction control or a utility.
    #[inline]
    pub fn preparable(self) -> Option<PreparableStmt<'m, D>> {
        match self.kind() {
            StmtKind::Select(stmt) => Some(stmt.into()),
            StmtKind::Insert(stmt) => Some(stmt.into()),
            StmtKind::Update(stmt) => Some(stmt.into()),
            StmtKind::Delete(stmt) => Some(stmt.into()),
            StmtKind::Merge(stmt) => Some(stmt.into()),
            StmtKind::Transaction(_) | StmtKind::Utility(_) => None,
        }
    }
}

impl<'m, D: Design> From<PreparableStmt<'m, D>> for Stmt<'m, D> {
    #[inline]
    fn from(stmt: PreparableStmt<'m, D>) -> Self {
        match stmt.kind() {
            PreparableStmtKind::Select(stmt) => stmt.into(),
            PreparableStmtKind::Insert(stmt) => stmt.into(),
            PreparableStmtKind::Update(stmt) => stmt.into(),
            PreparableStmtKind::Delete(stmt) => stmt.into(),
            PreparableStmtKind::Merge(stmt) => stmt.into(),
        }
    }
}

/// A statement that is only recognized by its first words.
#[derive(Clone, Tree)]
pub struct UtilityStmt<'m> {
    /// The server's command tag, such as `CREATE TABLE`.
    pub tag: Str<'m>,
}

/// `BEGIN`, `COMMIT`, `SAVEPOINT` and their kin.
#[derive(Clone, Tree)]
pub struct TransactionStmt<'m, D: Design> {
    pub kind: TransactionStmtKind,
    /// The modes of `BEGIN`.
    pub options: List<'m, &'m DefElem<'m, D>, D>,
    pub savepoint_name: Option<Str<'m>>,
    /// The name of a prepared transaction.
    pub gid: Option<Str<'m>>,
    pub chain: bool,
    /// Of either name.
    pub location: Location,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Tree)]
pub enum TransactionStmtKind {
    Begin,
    Start,
    Commit,
    Rollback,
    Savepoint,
    Release,
    RollbackTo,
    Prepare,
    CommitPrepared,
    RollbackPrepared,
}

/// A transaction's mode, or an option of an operator class.
#[derive(Clone, Tree)]
pub struct DefElem<'m, D: Design> {
    pub defnamespace: Option<Str<'m>>,
    pub defname: Str<'m>,
    pub arg: Option<DefArg<'m, D>>,
    pub location: Location,
}

family! {
    /// The value of a [`DefElem`].
    pub struct DefArg<'m, D>;
    pub enum DefArgKind {
        Const(&'m AConst<'m>),
        Value(&'m Value<'m>),
        Type(&'m TypeName<'m, D>),
        Operator(&'m Names<'m, D>),
    }
}
