//! The design flags that a result was taken with.

use pgloop_driver::{Job, Setup, Variant, Xact};
use serde::{Deserialize, Serialize};

/// Those beyond the layout, the allocator and the form of palloc. Each is absent at its default.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_block: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_block: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chunk_limit: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub xact: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra_pallocs: Option<u32>,
}

impl Settings {
    pub fn new(setup: Setup) -> Self {
        let [first_block, max_block, chunk_limit] = setup.tuning.flags().map(|(_, size)| size);
        let xact = (setup.xact != Xact::default()).then(|| setup.xact.name().into());
        let extra_pallocs = Some(setup.extra_pallocs).filter(|count| *count > 0);
        Settings { first_block, max_block, chunk_limit, xact, extra_pallocs }
    }

    /// Each with its value, as it would be typed.
    pub fn flags(&self) -> Vec<String> {
        let number = |number: Option<u32>| number.map(|number| number.to_string());
        let values = [
            ("first-block", number(self.first_block)),
            ("max-block", number(self.max_block)),
            ("chunk-limit", number(self.chunk_limit)),
            ("xact", self.xact.clone()),
            ("extra-pallocs", number(self.extra_pallocs)),
        ];
        values.into_iter().filter_map(|(flag, value)| Some(format!("--{flag} {}", value?))).collect()
    }
}

/// The flags that all `variants` have alike, and that bear on `job`.
pub(crate) fn shared_flags(job: &Job, variants: &[Variant]) -> String {
    let flags = |Variant { front_end, setup }: &Variant| {
        let list = matches!(job, Job::Sql(_)).then(|| format!("--list {}", front_end.list));
        let memory = [format!("--alloc {}", setup.allocator), format!("--palloc {}", front_end.palloc)];
        Vec::from_iter(list.into_iter().chain(memory).chain(Settings::new(*setup).flags()))
    };
    let mut shared = variants.first().map(flags).unwrap_or_default();
    shared.retain(|flag| variants.iter().all(|variant| flags(variant).contains(flag)));
    shared.join(" ")
}
