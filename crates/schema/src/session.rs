//! What lasts for a session or a transaction: the search path, the role, savepoints and temporary objects.

use pgloop_base::{Oid, Result, bail, error};
use pgloop_catalog::Namespace;

use crate::Loader;
use crate::journal::Mark;
use crate::object::Id;
use crate::syntax::{Node, Rule};

pub(crate) struct Session {
    /// What a new session starts with.
    pub(crate) default_path: Vec<String>,
    /// As it was set, with the schemas that do not exist yet.
    path: Vec<String>,
    /// What the path goes back to when the transaction ends, after SET LOCAL.
    lasting_path: Option<Vec<String>>,
    /// Who owns what is created. `None` is the role that runs the schema.
    pub(crate) role: Option<String>,
    /// What the role goes back to when the transaction ends, after SET LOCAL.
    lasting_role: Option<Option<String>>,
    /// The start of the open transaction, and then its savepoints.
    savepoints: Vec<(Option<String>, Mark)>,
    /// Whether a server would refuse all but the end of the transaction.
    pub(crate) has_failed: bool,
    /// Whether a migration tool has a transaction open around the whole file.
    pub(crate) is_wrapped: bool,
    /// Whether there is an event trigger whose function has DDL, and that has not been warned of.
    pub(crate) has_event_trigger: bool,
    /// The tables of ON COMMIT DROP.
    pub(crate) short_lived: Vec<Oid>,
}

impl Session {
    pub(crate) fn new(default_path: Vec<String>) -> Self {
        Session {
            path: default_path.clone(),
            default_path,
            lasting_path: None,
            role: None,
            lasting_role: None,
            savepoints: Vec::new(),
            has_failed: false,
            is_wrapped: false,
            has_event_trigger: false,
            short_lived: Vec::new(),
        }
    }

    pub(crate) fn in_transaction(&self) -> bool {
        !self.savepoints.is_empty()
    }
}

impl Loader {
    /// BEGIN, COMMIT, ROLLBACK and savepoints.
    pub(crate) fn transaction(&mut self, statement: &Node<'_>) -> Result<()> {
        let (name, is_open) = (statement.find(Rule::name).map(|name| name.value()), self.session.in_transaction());
        let verb = statement.children().next().map(|word| word.rule());
        match (verb, name) {
            (Some(Rule::Begin | Rule::Start), _) if is_open => {}
            (Some(Rule::Begin | Rule::Start), _) => self.open_savepoint(None),
            (Some(Rule::Savepoint), _) if self.session.has_failed => {}
            (Some(Rule::Savepoint), name) => {
                if !is_open {
                    self.open_savepoint(None);
                }
                self.open_savepoint(name);
            }
            (Some(Rule::Release), _) if self.session.has_failed => {}
            (_, Some(name)) => {
                let Some(at) = self.session.savepoints.iter().rposition(|open| open.0.as_ref() == Some(&name)) else {
                    bail!(UNDEFINED_OBJECT, "savepoint \"{name}\" does not exist");
                };
                self.close_savepoints(at, verb == Some(Rule::Rollback));
                if verb == Some(Rule::Rollback) {
                    self.open_savepoint(Some(name));
                }
            }
            (Some(Rule::Rollback | Rule::Abort), _) if !is_open => {
                bail!(OBJECT_NOT_IN_PREREQUISITE_STATE, "there is no BEGIN to roll back to");
            }
            _ => {
                self.end_transaction(matches!(verb, Some(Rule::Rollback | Rule::Abort)));
                if statement.has(Rule::Chain) && !statement.has(Rule::No) {
                    self.open_savepoint(None);
                }
            }
        }
        Ok(())
    }

    fn open_savepoint(&mut self, name: Option<String>) {
        let mark = self.mark();
        self.session.savepoints.push((name, mark));
    }

    fn close_savepoints(&mut self, first: usize, rolls_back: bool) {
        for (_, mark) in self.session.savepoints.split_off(first).into_iter().rev() {
            if rolls_back {
                self.roll_back_to(&mark);
            }
            self.release(mark);
        }
        self.session.has_failed = false;
    }

    fn end_transaction(&mut self, rolls_back: bool) {
        self.close_savepoints(0, rolls_back || self.session.has_failed);
        self.drop_short_lived();
        if let Some(role) = self.session.lasting_role.take() {
            self.session.role = role;
        }
        if let Some(path) = self.session.lasting_path.take() {
            self.set_search_path(path);
        }
    }

    /// Outside a transaction, each statement is one.
    pub(crate) fn end_statement(&mut self) {
        if !self.session.in_transaction() && !self.session.is_wrapped {
            self.drop_short_lived();
        }
    }

    fn drop_short_lived(&mut self) {
        for table in std::mem::take(&mut self.session.short_lived) {
            self.drop_object(Id::Relation(table));
        }
    }

    pub(crate) fn close_session(&mut self) {
        if self.session.in_transaction() && !self.session.is_wrapped && !self.session.has_failed {
            self.warn_of_unknown(
                error!(OBJECT_NOT_IN_PREREQUISITE_STATE, "a transaction is still open"),
                "it is taken to commit",
            );
        }
        self.end_transaction(false);
        self.drop_temporary_objects();
        self.session.role = None;
        self.set_search_path_for(self.session.default_path.clone(), false);
    }

    fn drop_temporary_objects(&mut self) {
        if let Some(oid) = self.catalog.find_namespace(Namespace::TEMPORARY.into()).map(|found| found.oid) {
            self.drop_object(Id::Namespace(oid));
        }
    }

    /// SET, RESET and DISCARD.
    pub(crate) fn set(&mut self, statement: &Node<'_>) -> Result<()> {
        if statement.has(Rule::Discard) {
            self.drop_temporary_objects();
        }
        if statement.choose(&[(Rule::Reset, ()), (Rule::Default, ()), (Rule::All, ())]).is_some() {
            self.set_search_path_for(self.session.default_path.clone(), statement.has(Rule::Local));
        } else if statement.has(Rule::Set) {
            self.set_search_path_for(statement.values(), statement.has(Rule::Local));
        }
        Ok(())
    }

    /// SET ROLE and SET SESSION AUTHORIZATION.
    pub(crate) fn set_role(&mut self, statement: &Node<'_>) -> Result<()> {
        let role = statement.values().pop().filter(|name| !matches!(name.as_str(), "none" | "default"));
        let (old, old_lasting) = (std::mem::replace(&mut self.session.role, role), self.session.lasting_role.take());
        self.session.lasting_role = statement.has(Rule::Local).then(|| old_lasting.clone().unwrap_or(old.clone()));
        self.on_rollback(|loader| (loader.session.role, loader.session.lasting_role) = (old, old_lasting));
        Ok(())
    }

    /// As `set_config` does, from the text of the setting.
    pub(crate) fn configure_search_path(&mut self, list: &str, one_transaction: bool) {
        self.set_search_path_for(pgloop_base::split_search_path(list), one_transaction);
    }

    fn set_search_path_for(&mut self, path: Vec<String>, one_transaction: bool) {
        let (old, old_lasting) = (self.set_search_path(path), self.session.lasting_path.take());
        self.session.lasting_path = one_transaction.then(|| old_lasting.clone().unwrap_or_else(|| old.clone()));
        self.on_rollback(|loader| (loader.session.path, loader.session.lasting_path) = (old, old_lasting));
    }

    /// Returns the path that this one replaces.
    pub(crate) fn set_search_path(&mut self, path: Vec<String>) -> Vec<String> {
        self.catalog.set_search_path(&path);
        std::mem::replace(&mut self.session.path, path)
    }

    /// Finds the schemas of the search path again, after one was created, renamed or dropped.
    pub(crate) fn refresh_search_path(&mut self) {
        self.catalog.set_search_path(&self.session.path);
    }

    pub(crate) fn search_path_names(&self) -> &[String] {
        &self.session.path
    }
}
