//! Tests through the public interface.

mod expressions;
mod scripts;

use pgloop_base::SourceFile;
use pgloop_workload::{Client, Input, LoadError, Options, ScriptError, Seed, Workload};

/// Seed 42, and the given `-D`s.
fn options(defines: &[&str]) -> Options {
    Options {
        seed: Seed(42),
        defines: defines.iter().map(|text| text.parse().unwrap()).collect(),
        ..Options::default()
    }
}

fn script(text: &str, weight: u32) -> Input {
    Input::Script { source: SourceFile::new("s.sql", text), weight }
}

fn load(text: &str, options: &Options) -> Result<Workload, LoadError> {
    Workload::load(&[script(text, 1)], options)
}

fn texts(workload: &Workload) -> Vec<&str> {
    workload.statements().iter().map(|statement| statement.text.as_str()).collect()
}

fn warnings(workload: &Workload) -> Vec<String> {
    workload.warnings().iter().map(ToString::to_string).collect()
}

/// The statements of the next `count` transactions.
fn sent(client: &mut Client, count: usize) -> Vec<String> {
    let mut all = Vec::new();
    for _ in 0..count {
        let collect = |_, text: &str| {
            all.push(text.to_owned());
            Ok::<_, ScriptError>(())
        };
        client.transaction(collect).unwrap();
    }
    all
}

fn first_client(workload: &Workload) -> Client {
    workload.clients().unwrap().remove(0)
}
