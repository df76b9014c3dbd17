//! Finds a compiled copy of the front end by its flags.

pub(crate) use pgloop_designs::KNOWN_LAYOUTS;
use pgloop_driver::FrontEnd;
#[cfg(feature = "cli")]
use pgloop_list::Using;
use pgloop_list::{Layout, layouts};
#[cfg(feature = "cli")]
use pgloop_memory::Allocator;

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
        Designs {
            front_ends: pgloop_copies::compiled(),
            #[cfg(feature = "compare")]
            control: pgloop_copies::control(),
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
        let first_again = const { if pgloop_designs::CONTROL.is_none() { pgloop_designs::CHOSEN[0] } else { None } };
        self.control = self.control.or(first_again);
    }

    /// The build's first layout, and a second compiled copy of it.
    #[cfg(feature = "compare")]
    pub(crate) fn twins(&self) -> Option<[FrontEnd; 2]> {
        Some([pgloop_copies::compiled()[0], self.control?])
    }

    #[cfg(feature = "cli")]
    pub(crate) fn all(&self) -> &[FrontEnd] {
        &self.front_ends
    }

    /// One for each layout, with today's palloc.
    pub(crate) fn layouts(&self) -> impl Iterator<Item = FrontEnd> {
        self.front_ends.iter().copied().filter(|front_end| front_end.palloc == "function")
    }

    /// The layout `preferred` if it is compiled in, or else the first that is.
    fn preferring(&self, preferred: &str) -> FrontEnd {
        self.layouts().find(|front_end| front_end.list == preferred).unwrap_or(self.front_ends[0])
    }

    /// What `--list` means when it is not given.
    pub(crate) fn default_layout(&self) -> FrontEnd {
        self.preferring(layouts::Array::NAME)
    }

    /// What the library uses where no layout is asked for.
    pub(crate) fn fastest_layout(&self) -> FrontEnd {
        self.preferring(layouts::Slim::NAME)
    }

    /// The copy whose lists record their use.
    #[cfg(feature = "cli")]
    pub(crate) fn recorded() -> FrontEnd {
        pgloop_recorded::front_end()
    }

    /// The front end for these values of `--list` and `--palloc`, or what to do to get it.
    pub(crate) fn find(&self, list: &str, palloc: &str) -> Result<FrontEnd, String> {
        let has_list = |front_end: &FrontEnd| front_end.list.eq_ignore_ascii_case(list);
        if let Some(found) = self.front_ends.iter().find(|front_end| has_list(front_end) && front_end.palloc == palloc)
        {
            return Ok(*found);
        }
        let known = KNOWN_LAYOUTS.iter().map(|(name, _)| *name).find(|name| name.eq_ignore_ascii_case(list));
        let compiled = self.layouts().map(|front_end| front_end.list).collect::<Vec<_>>().join(", ");
        Err(match known {
            Some(layouts::Array::NAME | layouts::Slim::NAME) if palloc != "function" => {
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
