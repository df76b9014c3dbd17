//! Finds a compiled copy of the front end by its flags.

use pgloop_driver::FrontEnd;
#[cfg(feature = "cli")]
use pgloop_list::Using;
#[cfg(feature = "cli")]
use pgloop_memory::{Allocator, Function};

use crate::layout::{self, Array, LAYOUTS, Layout, Slim};

/// The front ends and allocators that a program can choose from.
#[derive(Clone, Debug)]
pub(crate) struct Designs {
    front_ends: Vec<FrontEnd>,
    #[cfg(feature = "compare")]
    control: Option<FrontEnd>,
    #[cfg(feature = "cli")]
    allocators: Vec<Allocator>,
}

impl Designs {
    /// Those that the features ask for, and the control of a comparison.
    pub(crate) fn compiled() -> Self {
        let other_forms: &[Option<FrontEnd>] = &[
            #[cfg(feature = "palloc-forms")]
            pgloop_copy_array_macro::front_end(),
            #[cfg(feature = "palloc-forms")]
            pgloop_copy_array_inline::front_end(),
            #[cfg(feature = "palloc-forms")]
            pgloop_copy_slim_macro::front_end(),
            #[cfg(feature = "palloc-forms")]
            pgloop_copy_slim_inline::front_end(),
        ];
        Designs {
            front_ends: layout::compiled().chain(other_forms.iter().copied().flatten()).collect(),
            #[cfg(feature = "compare")]
            control: pgloop_copy_control::front_end(),
            #[cfg(feature = "cli")]
            allocators: Allocator::ALL.to_vec(),
        }
    }

    /// Adds an allocator from another crate, in place of any with its name.
    #[cfg(feature = "cli")]
    pub(crate) fn add_allocator(&mut self, allocator: Allocator) {
        self.allocators.retain(|other| other.name() != allocator.name());
        self.allocators.push(allocator);
    }

    /// Those that take chunks of any size.
    #[cfg(feature = "cli")]
    pub(crate) fn allocators(&self) -> &[Allocator] {
        &self.allocators
    }

    #[cfg(feature = "cli")]
    pub(crate) fn find_allocator(&self, name: &str) -> Result<Allocator, String> {
        let all = || self.allocators.iter().copied().chain([Allocator::Slab]);
        all().find(|allocator| allocator.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
            format!(
                "no allocator is named \"{name}\"; there are {}",
                Vec::from_iter(all().map(Allocator::name)).join(", ")
            )
        })
    }

    /// Adds a layout from another crate, in place of any with its name.
    #[cfg(feature = "cli")]
    pub(crate) fn add<L: Layout>(&mut self) {
        self.front_ends.retain(|front_end| front_end.list != L::NAME);
        self.front_ends.push(FrontEnd::of::<Using<L>>());
        // Compiled in the caller's crate, as `L` is, it shows what that does to a layout.
        const IS_ALONE: bool = cfg!(all(feature = "list-array", not(feature = "_rival")));
        self.control =
            self.control.or(const { if IS_ALONE { Some(FrontEnd::of::<Using<Array, Function, 1>>()) } else { None } });
    }

    /// `array`, and a second compiled copy of it.
    #[cfg(feature = "compare")]
    pub(crate) fn twins(&self) -> Option<[FrontEnd; 2]> {
        Some([pgloop_list_array::front_end()?, self.control?])
    }

    #[cfg(feature = "cli")]
    pub(crate) fn all(&self) -> &[FrontEnd] {
        &self.front_ends
    }

    /// One for each layout, with today's palloc.
    pub(crate) fn layouts(&self) -> impl Iterator<Item = FrontEnd> {
        self.front_ends.iter().copied().filter(|front_end| front_end.palloc == "function")
    }

    /// What `--list` means when it is not given: `array`, or else the first that is compiled in.
    pub(crate) fn default_layout(&self) -> FrontEnd {
        self.layouts().find(|front_end| front_end.list == Array::NAME).unwrap_or(self.front_ends[0])
    }

    /// The front end for these values of `--list` and `--palloc`, or what to do to get it.
    pub(crate) fn find(&self, list: &str, palloc: &str) -> Result<FrontEnd, String> {
        let has_list = |front_end: &FrontEnd| front_end.list.eq_ignore_ascii_case(list);
        if let Some(found) = self.front_ends.iter().find(|front_end| has_list(front_end) && front_end.palloc == palloc)
        {
            return Ok(*found);
        }
        let known = LAYOUTS.iter().map(|layout| layout.name).find(|name| name.eq_ignore_ascii_case(list));
        let compiled = self.layouts().map(|front_end| front_end.list).collect::<Vec<_>>().join(", ");
        Err(match known {
            Some(Array::NAME | Slim::NAME) if palloc != "function" => {
                format!("--palloc {palloc} is not compiled in; build with `--features palloc-forms`")
            }
            _ if palloc != "function" => format!("--palloc {palloc} is compiled only for the lists array and slim"),
            Some(name) => {
                format!(
                    "the list {name} is not compiled in; build with `--features list-{name}` (this build has {compiled})"
                )
            }
            None => {
                format!("no list is named \"{list}\"; this build has {compiled}, and `pgloop list` shows the others")
            }
        })
    }
}
