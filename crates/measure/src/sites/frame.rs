//! Names for return addresses. A frame is classified by its file, since inlined frames have only short names.

use std::collections::HashMap;
use std::ffi::c_void;
use std::path::Path;

/// What a frame's code is for, from the inside out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// The standard library, the stack guard, the marking of phases and the tracer itself.
    Plumbing,
    Memory,
    /// A list layout: ours, or another crate's.
    Layout,
    /// The List API.
    List,
    /// Constructors, copies and mutators of trees.
    Nodes,
    Stage,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Frame {
    pub(super) role: Role,
    /// `crate::module::function`, without `pgloop-`, types and generics.
    pub(super) path: String,
}

impl Frame {
    /// `symbol` is a short name or a full one. Without a file, only a full name says where it is from.
    fn new(symbol: &str, file: Option<&Path>) -> Frame {
        let module = file.map_or_else(|| module_of_symbol(symbol), module_of_file);
        let name = without_generics(symbol).rsplit("::").find(|part| !part.is_empty()).unwrap_or("?").to_owned();
        let role = match module.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["driver", ..] if matches!(&*name, "in_phase" | "within") => Role::Plumbing,
            ["driver", "protocol"] if matches!(&*name, "of" | "append") => Role::Nodes,
            ["memory", ..] => Role::Memory,
            ["list", "layout" | "erased" | "parts", ..] => Role::Layout,
            ["list", ..] => Role::List,
            // The top of the grammar has only helpers, such as the one for any list with commas.
            ["nodes", ..] | ["parser", "grammar"] => Role::Nodes,
            ["parser" | "analyzer" | "rewriter" | "planner" | "driver", ..] => Role::Stage,
            [] | ["base" | "measure" | "core" | "alloc" | "std" | "backtrace" | "stacker" | "psm", ..] => {
                Role::Plumbing
            }
            _ => Role::Layout,
        };
        Frame { role, path: [module, vec![name]].concat().join("::") }
    }

    pub(super) fn name(&self) -> &str {
        self.path.rsplit("::").next().unwrap_or(&self.path)
    }

    pub(super) fn module(&self) -> &str {
        self.path.rsplit_once("::").map_or("", |(module, _)| module)
    }

    pub(super) fn is_closure(&self) -> bool {
        self.name().starts_with('{')
    }

    pub(super) fn is_driver(&self) -> bool {
        self.path.starts_with("driver::")
    }

    /// The name of the whole-tree operation that this frame is part of, if any.
    pub(super) fn tree_call(&self) -> Option<&'static str> {
        ["copy_to", "mutate"].into_iter().find(|call| self.role == Role::Nodes && self.name().starts_with(call))
    }
}

/// The crate is the folder above `src`: `crates/list` in a checkout, and `pgloop-list-0.1.0` in a package.
fn module_of_file(file: &Path) -> Vec<String> {
    let file = file.with_extension("");
    let parts: Vec<_> = file.iter().map(|part| part.to_string_lossy()).collect();
    let Some(src) = parts.iter().rposition(|part| part == "src").filter(|&src| src > 0) else { return Vec::new() };
    let folder = parts[src - 1].trim_start_matches("pgloop-");
    let unversioned =
        folder.rsplit_once('-').filter(|(_, version)| version.contains('.')).map_or(folder, |(name, _)| name);
    let modules = parts[src + 1..].iter().map(AsRef::as_ref).filter(|part| !matches!(*part, "mod" | "lib"));
    [unversioned].into_iter().chain(modules).map(str::to_owned).collect()
}

fn module_of_symbol(symbol: &str) -> Vec<String> {
    let path = symbol.trim_start_matches(['<', '&']).split(['<', '>', ' ']).next().unwrap_or("");
    let mut modules: Vec<_> = path.trim_start_matches("pgloop_").split("::").map(str::to_owned).collect();
    modules.pop();
    modules.retain(|part| part.starts_with(char::is_lowercase));
    modules
}

fn without_generics(symbol: &str) -> String {
    let mut depth = 0_usize;
    let outside = |character: &char| {
        depth += usize::from(*character == '<');
        let is_outside = depth == 0;
        depth = depth.saturating_sub(usize::from(*character == '>'));
        is_outside
    };
    symbol.replace("->", "").chars().filter(outside).collect()
}

/// The frames at each address: those that were inlined there, and then the function itself.
pub(super) struct Names(HashMap<usize, Vec<Frame>>);

impl Names {
    pub(super) fn of(addresses: impl Iterator<Item = usize>) -> Names {
        let mut names = HashMap::new();
        for address in addresses {
            names.entry(address).or_insert_with(|| {
                let mut frames = Vec::new();
                backtrace::resolve(std::ptr::without_provenance_mut::<c_void>(address), |symbol| {
                    frames.extend(symbol.name().map(|name| Frame::new(&format!("{name:#}"), symbol.filename())));
                });
                frames
            });
        }
        Names(names)
    }

    pub(super) fn at(&self, address: usize) -> &[Frame] {
        &self.0[&address]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_frame_has_one_name_however_it_was_built() {
        let full = "pgloop_parser::grammar::select::<impl pgloop_parser::grammar::Parser<D>>::target_list";
        let frames = [
            Frame::new(
                "target_list<Using<Array, fn() -> u8>>",
                Some(Path::new("/src/pgloop/crates/parser/src/grammar/select.rs")),
            ),
            Frame::new(full, Some(Path::new("/registry/src/index/pgloop-parser-0.1.0/src/grammar/select/mod.rs"))),
            Frame::new(full, None),
        ];
        for frame in frames {
            assert_eq!(frame, Frame { role: Role::Stage, path: "parser::grammar::select::target_list".into() });
        }
    }

    #[test]
    fn another_crates_frames_are_its_layout() {
        assert_eq!(
            Frame::new("insert<Function>", Some(Path::new("examples/own-layout/src/lib.rs"))).role,
            Role::Layout
        );
        assert_eq!(Frame::new("fold", Some(Path::new("/rustc/1/library/core/src/iter/mod.rs"))).role, Role::Plumbing);
    }
}
