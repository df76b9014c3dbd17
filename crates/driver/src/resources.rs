//! What is freed piece by piece, because its context lasts as long as the client.

use pgloop_memory::{Buffer, Calling, Context, Mcx, Owned, Sizes};

/// An allocator that reuses nothing gets its memory back once it holds this much.
const MOST_HELD: usize = 1 << 20;
/// What an owner holds before it needs more memory, as in a server.
const HELD_IN_PLACE: usize = 32;

/// A context that a server never resets. Whoever borrows it frees all that it allocates.
pub(crate) struct Lasting(Context);

impl Lasting {
    pub(crate) fn beside(other: &Context) -> Self {
        Lasting(other.sibling(Sizes::Default))
    }

    #[inline]
    pub(crate) fn lend<D: Calling, E: ?Sized, R>(
        &mut self,
        env: &E,
        work: impl for<'m> FnOnce(Mcx<'m, D>, &'m E) -> R,
    ) -> R {
        if self.0.usage().held > MOST_HELD {
            self.0.reset();
        }
        self.0.lend(env, work)
    }
}

/// The locks of a transaction, or the snapshots of a portal, which are released when it ends.
pub(crate) struct ResourceOwner<'m, T> {
    in_place: [Option<Owned<'m, T>>; HELD_IN_PLACE],
    count: usize,
    others: Buffer<'m, Owned<'m, T>>,
}

impl<'m, T> ResourceOwner<'m, T> {
    pub(crate) fn new<D: Calling>(mcx: Mcx<'m, D>) -> Owned<'m, Self> {
        Owned::new(mcx, ResourceOwner { in_place: [const { None }; HELD_IN_PLACE], count: 0, others: Buffer::new() })
    }

    /// Moves `resource` into the context, and returns its address.
    pub(crate) fn hold<D: Calling>(&mut self, mcx: Mcx<'m, D>, resource: T) -> *const T {
        let resource = Owned::new(mcx, resource);
        let address = &raw const *resource;
        match self.in_place.get_mut(self.count) {
            Some(place) => *place = Some(resource),
            None => self.others.push(mcx, resource),
        }
        self.count += 1;
        address
    }

    /// Shows `each` every resource, the newest first, and frees it and at last the owner.
    pub(crate) fn release<D: Calling>(mut owner: Owned<'m, Self>, mcx: Mcx<'m, D>, mut each: impl FnMut(&T)) {
        for place in (0..owner.count).rev() {
            if let Some(resource) = owner.others.pop().or_else(|| owner.in_place[place].take()) {
                each(&resource);
                resource.free(mcx);
            }
        }
        std::mem::take(&mut owner.others).free(mcx);
        owner.free(mcx);
    }
}
