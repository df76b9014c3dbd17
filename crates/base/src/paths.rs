//! Paths as others may see them.

use std::path::Path;

/// An absolute path from the current folder if it lies below that, and otherwise its last part.
pub fn short_path(path: &str) -> String {
    let whole = Path::new(path);
    if !whole.has_root() {
        return path.to_owned();
    }
    // From the root or a folder just below it, the rest of a path would still say whose it is.
    let folder = std::env::current_dir().ok().filter(|folder| folder.components().count() > 2);
    let below = folder.and_then(|folder| whole.strip_prefix(folder).ok()).filter(|rest| !rest.as_os_str().is_empty());
    below
        .map(Path::as_os_str)
        .or(whole.file_name())
        .map_or_else(|| ".".into(), |rest| rest.to_string_lossy().into_owned())
}
