//! `src/counterparts.txt` is what the stages' `doc(alias)` attributes say. `INSTA_UPDATE=always` rewrites it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

#[test]
fn the_table_of_counterparts_is_current() {
    let (crates, mut aliases) = (Path::new(env!("CARGO_MANIFEST_DIR")).join(".."), BTreeMap::<_, BTreeSet<_>>::new());
    for stage in ["parser", "analyzer", "rewriter", "planner"] {
        let sources = crates.join(stage).join("src");
        for file in walkdir::WalkDir::new(&sources).into_iter().map(|entry| entry.unwrap().into_path()) {
            let Ok(text) = fs::read_to_string(&file) else { continue };
            let module = file.strip_prefix(&sources).unwrap().with_extension("");
            let module = module.iter().map(|part| part.to_str().unwrap()).filter(|part| !["mod", "lib"].contains(part));
            let module = Vec::from_iter([stage].into_iter().chain(module)).join("::");
            for (names, rest) in text.split("#[doc(alias").skip(1).map(|item| item.split_once(")]").unwrap()) {
                let item = rest.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with(['#', '/']));
                if let Some((_, signature)) = item.unwrap().split_once("fn ") {
                    let function = format!("{module}::{}", signature.split(['(', '<']).next().unwrap());
                    aliases.entry(function).or_default().extend(names.split('"').skip(1).step_by(2).map(String::from));
                }
            }
        }
    }
    let lines =
        aliases.into_iter().map(|(function, names)| format!("{function} {}\n", Vec::from_iter(names).join(" ")));
    let (table, path) = (String::from_iter(lines), crates.join("postgres/src/counterparts.txt"));
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs::write(&path, &table).unwrap();
    }
    assert!(table.contains("analyzer::select::targets::add_targets transformTargetList\n"));
    assert!(fs::read_to_string(path).unwrap() == table, "run this test with INSTA_UPDATE=always");
}
