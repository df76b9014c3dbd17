//! Schemas, and the types of statements.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use pgloop_base::SourceFile;
use pgloop_schema::Options;

use crate::Error;
use crate::script::Design;

/// PostgreSQL 18's built-in objects, and those of a schema. It is cheap to clone, and can be shared between threads.
#[derive(Clone)]
pub struct Catalog {
    pub(crate) objects: Arc<pgloop_catalog::Catalog>,
    warnings: Arc<[String]>,
}

/// What a server's Describe says of a statement.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Description {
    /// The columns that it returns.
    pub columns: Vec<Column>,
    /// The types of `$1`, `$2` and so on.
    pub params: Vec<String>,
}

/// A column of a statement's result.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Column {
    /// Its name, unquoted.
    pub name: String,
    /// Its type, as `format_type(oid, NULL)` spells it. A column of a domain has the base type.
    pub type_name: String,
}

impl Catalog {
    /// Only the built-in objects.
    pub fn new() -> Self {
        Catalog::from_ddl("")
    }

    /// The objects that `ddl` creates. What cannot be loaded is in [`warnings`](Self::warnings), and the rest loads.
    pub fn from_ddl(ddl: &str) -> Self {
        Catalog::builder().ddl(ddl).allow_partial(true).build().expect("only reading a path can fail")
    }

    /// For files, folders of migrations and a search path.
    pub fn builder() -> CatalogBuilder {
        CatalogBuilder::default()
    }

    /// A line for each statement of the schema that was not loaded as written, with its file and line.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Parses, analyzes and rewrites `sql`. If it holds several statements, all are checked and the last is described.
    ///
    /// Transaction control has no columns. Other utility statements are `0A000`.
    pub fn describe(&self, sql: &str) -> Result<Description, Error> {
        let found = pgloop_driver::describe::<Design>(&self.objects, sql).map_err(|error| Error::in_sql(error, sql))?;
        Ok(Description::new(&self.objects, found))
    }
}

impl Default for Catalog {
    fn default() -> Self {
        Catalog::new()
    }
}

impl fmt::Debug for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Catalog").field("warnings", &self.warnings).finish_non_exhaustive()
    }
}

impl Description {
    pub(crate) fn new(catalog: &pgloop_catalog::Catalog, found: pgloop_driver::Description) -> Self {
        let column = |column: pgloop_driver::DescribedColumn| Column {
            type_name: catalog.format_type(catalog.base_type(column.type_oid)),
            name: column.name,
        };
        Description {
            columns: found.columns.into_iter().map(column).collect(),
            params: found.params.into_iter().map(|oid| catalog.format_type(oid)).collect(),
        }
    }
}

/// Collects the parts of a schema, which are loaded in the order given.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CatalogBuilder {
    parts: Vec<Part>,
    options: Options,
}

#[derive(Clone, Debug)]
enum Part {
    Text(SourceFile),
    Path(PathBuf),
}

impl CatalogBuilder {
    /// Adds DDL.
    pub fn ddl(mut self, ddl: &str) -> Self {
        self.parts.push(Part::Text(SourceFile::new("<ddl>", ddl)));
        self
    }

    /// Adds a file of DDL, a dump or a folder of migrations.
    pub fn path(mut self, path: impl Into<PathBuf>) -> Self {
        self.parts.push(Part::Path(path.into()));
        self
    }

    /// The schemas, unquoted, that statements look names up in, and that each part starts with. The default is `public`.
    pub fn search_path<S: Into<String>>(mut self, schemas: impl IntoIterator<Item = S>) -> Self {
        self.options.search_path = schemas.into_iter().map(Into::into).collect();
        self
    }

    /// Whether DDL that only a server could follow is a warning. By default it is an error.
    pub fn allow_partial(mut self, allow: bool) -> Self {
        self.options.allows_partial = allow;
        self
    }

    /// Loads it all. It fails if a path cannot be read as SQL, or if a table, a type or a function may depend on
    /// something that cannot be followed.
    pub fn build(self) -> Result<Catalog, Error> {
        let mut files = Vec::new();
        for part in self.parts {
            match part {
                Part::Text(file) => files.push(file.into()),
                Part::Path(path) => files.extend(pgloop_schema::read_path(&path).map_err(Error::unreadable)?),
            }
        }
        let loaded = pgloop_schema::load(&files, &self.options);
        Ok(Catalog {
            objects: Arc::new(loaded.catalog.map_err(Error::unreadable)?),
            warnings: loaded.warnings.iter().map(ToString::to_string).collect(),
        })
    }
}
