//! Which files of a folder are applied and in what order, and which parts of a file.

use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use pgloop_base::{ReadError, SourceFile};
use pgloop_parser::split::{PieceKind, Token, split, tokens};

use crate::LoadError;

/// Reads a file (`-` is standard input), or the migrations in a folder in the order in which they apply.
pub fn read_path(path: &Path) -> Result<Vec<SourceFile>, LoadError> {
    files(path)?.iter().map(|file| read(file)).collect()
}

/// `path` itself if it is a file, or else the folder's forward migrations in order.
pub(crate) fn files(path: &Path) -> Result<Vec<PathBuf>, LoadError> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    if path.join("toc.dat").is_file() {
        return Err(LoadError::Archive(path.to_owned()));
    }
    let mut found: Vec<_> = sql_files(path)?.into_iter().filter_map(|file| Some((place(path, &file)?, file))).collect();
    found.sort();
    // Flyway starts an empty database from its last baseline.
    let baseline = found.iter().rposition(|(place, _)| matches!(place, Place::Versioned { baseline: true, .. }));
    let applies = |at: usize, place: &Place| !matches!(place, Place::Versioned { .. }) || Some(at) >= baseline;
    let files: Vec<_> = found
        .into_iter()
        .enumerate()
        .filter(|(at, (place, _))| applies(*at, place))
        .map(|(_, (_, file))| file)
        .collect();
    if files.is_empty() { Err(LoadError::NoMigrations(path.to_owned())) } else { Ok(files) }
}

pub(crate) fn read(path: &Path) -> Result<SourceFile, LoadError> {
    if path.is_file() && is_archive(path).unwrap_or(false) {
        return Err(LoadError::Archive(path.to_owned()));
    }
    Ok(SourceFile::read(path)?)
}

/// pg_dump's custom format starts with `PGDMP`, and its tar format with the member `toc.dat`.
fn is_archive(path: &Path) -> io::Result<bool> {
    let mut start = [0; 8];
    File::open(path)?.read_exact(&mut start)?;
    Ok(start.starts_with(b"PGDMP") || &start == b"toc.dat\0")
}

/// The `.sql` files under `root`. Hidden entries are left out, and so are links to folders, which could loop.
fn sql_files(root: &Path) -> Result<Vec<PathBuf>, ReadError> {
    let (mut folders, mut files) = (vec![root.to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        let failed = |cause| ReadError::Io { file: folder.display().to_string().into(), cause };
        for entry in fs::read_dir(&folder).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let path = entry.path();
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            } else if entry.file_type().map_err(failed)?.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sql")) {
                files.push(path);
            }
        }
    }
    Ok(files)
}

/// When a file is applied; the variants are in that order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    /// By the natural order of its path.
    Plain(Vec<Chunk>),
    /// Flyway's `V1_2__name.sql` and `B1__name.sql`, by version in whatever folder.
    Versioned { version: Vec<u128>, baseline: bool },
    /// Flyway's `R__name.sql`.
    Repeatable(String),
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Chunk {
    /// The count of its digits and the digits, without leading zeros.
    Number(usize, String),
    Other(String),
}

/// `None` for a migration that goes backwards.
fn place(root: &Path, file: &Path) -> Option<Place> {
    let stem = file.file_stem()?.to_string_lossy();
    if let Some((head, description)) = stem.split_once("__")
        && let Some((prefix, version)) = head.split_at_checked(1)
    {
        let version: Result<Vec<u128>, _> = version.split(['.', '_']).map(str::parse).collect();
        match (prefix, version) {
            ("V" | "B", Ok(version)) => return Some(Place::Versioned { version, baseline: prefix == "B" }),
            ("U", Ok(_)) => return None,
            _ if head == "R" => return Some(Place::Repeatable(description.to_owned())),
            _ => {}
        }
    }
    let last_word = stem.rsplit('.').next().unwrap_or_default().to_lowercase();
    if matches!(&*last_word, "down" | "undo" | "rollback") {
        return None;
    }
    let path = file.strip_prefix(root).unwrap_or(file).with_extension("").to_string_lossy().to_lowercase();
    let chunks = path.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).map(|chunk| {
        let text = String::from_utf8_lossy(chunk);
        let digits = text.trim_start_matches('0');
        if chunk[0].is_ascii_digit() { Chunk::Number(digits.len(), digits.into()) } else { Chunk::Other(text.into()) }
    });
    Some(Place::Plain(chunks.collect()))
}

/// A comment that is addressed to a migration tool. Each also ends a statement that lacks its semicolon.
#[derive(Clone, Copy)]
enum Marker {
    Up,
    Down,
    StatementEnd,
}

fn marker(comment: &str) -> Option<Marker> {
    let text = comment.strip_prefix("--")?.trim_start_matches('-');
    let words: Vec<_> = text.split_whitespace().take(5).map(str::to_ascii_lowercase).collect();
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["+goose" | "+migrate", "up", ..] | ["migrate:up", ..] => Some(Marker::Up),
        ["+goose" | "+migrate", "down", ..] | ["migrate:down", ..] => Some(Marker::Down),
        ["create", "above", "/", "drop", "below"] => Some(Marker::Down),
        ["+goose" | "+migrate", "statementend", ..] => Some(Marker::StatementEnd),
        _ => None,
    }
}

/// The statements and psql commands of a file, without those of a migration's rollback.
pub fn forward_pieces(text: &str) -> impl Iterator<Item = (PieceKind, Range<usize>)> {
    let (mut start, mut pieces, mut forward) = (0, split(text), true);
    std::iter::from_fn(move || {
        loop {
            let piece = pieces.next()?;
            let (mut range, applies) = (start + piece.range.start..start + piece.range.end, forward);
            let source = &text[range.clone()];
            if matches!(piece.kind, PieceKind::Statement(_) | PieceKind::Comment) && source.contains("--") {
                let mut comments = tokens(source).filter(|(token, _)| *token == Token::Comment);
                if let Some((marker, at)) = comments.find_map(|(_, at)| Some((marker(&source[at.clone()])?, at))) {
                    forward = matches!(marker, Marker::Up) || forward && !matches!(marker, Marker::Down);
                    (start, range.end) = (range.start + at.end, range.start + at.start);
                    pieces = split(&text[start..]);
                }
            }
            if applies && matches!(piece.kind, PieceKind::Statement(_) | PieceKind::Command) {
                return Some((piece.kind, range));
            }
        }
    })
}
