//! Counting: a context that reports each call, and passes it on.

use std::cell::Cell;
use std::ops::{AddAssign, Sub};
use std::ptr::{self, NonNull};
use std::rc::Rc;

use crate::header::{Chunk, Header, Methods};

/// One call on an observed context. Consumed bytes include the chunk's header and rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    Palloc {
        requested: usize,
        consumed: usize,
        by_list: bool,
    },
    /// `released` is 0 where the allocator cannot free.
    Repalloc {
        requested: usize,
        consumed: usize,
        released: usize,
    },
    Pfree {
        released: usize,
    },
    Reset {
        released: usize,
    },
}

/// Is told of each call, while the caller is still on the stack. It may panic, and does if it reads a [`Kept`](crate::Kept).
pub trait Observer {
    fn observe(&self, event: Event);
}

/// Sums of [`Event`]s. As in a server's recorded counts, a repalloc is no palloc and adds no requested bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub pallocs: u64,
    pub list_pallocs: u64,
    pub repallocs: u64,
    pub pfrees: u64,
    /// Bytes asked of palloc.
    pub requested: u64,
    /// The part of `requested` that lists asked for.
    pub list_requested: u64,
    /// Bytes that chunks took, with their headers, rounding and growth.
    pub consumed: u64,
}

impl Traffic {
    /// Adds one event.
    pub fn record(&mut self, event: Event) {
        match event {
            Event::Palloc { requested, consumed, by_list } => {
                self.pallocs += 1;
                self.requested += requested as u64;
                self.consumed += consumed as u64;
                if by_list {
                    self.list_pallocs += 1;
                    self.list_requested += requested as u64;
                }
            }
            Event::Repalloc { consumed, released, .. } => {
                self.repallocs += 1;
                self.consumed += consumed.saturating_sub(released) as u64;
            }
            Event::Pfree { .. } => self.pfrees += 1,
            Event::Reset { .. } => {}
        }
    }

    fn combine(self, other: Traffic, with: fn(u64, u64) -> u64) -> Traffic {
        Traffic {
            pallocs: with(self.pallocs, other.pallocs),
            list_pallocs: with(self.list_pallocs, other.list_pallocs),
            repallocs: with(self.repallocs, other.repallocs),
            pfrees: with(self.pfrees, other.pfrees),
            requested: with(self.requested, other.requested),
            list_requested: with(self.list_requested, other.list_requested),
            consumed: with(self.consumed, other.consumed),
        }
    }
}

impl AddAssign for Traffic {
    fn add_assign(&mut self, other: Traffic) {
        *self = self.combine(other, |left, right| left + right);
    }
}

impl Sub for Traffic {
    type Output = Traffic;

    fn sub(self, earlier: Traffic) -> Traffic {
        self.combine(earlier, |left, right| left - right)
    }
}

/// An observer that adds up what it sees.
#[derive(Debug, Default)]
pub struct Meter {
    traffic: Cell<Traffic>,
    live: Cell<usize>,
    peak: Cell<usize>,
}

impl Meter {
    /// All traffic so far.
    pub fn traffic(&self) -> Traffic {
        self.traffic.get()
    }

    /// Bytes consumed by the chunks that are live now.
    pub fn live(&self) -> usize {
        self.live.get()
    }

    /// The most that [`live`](Self::live) has been since the last call.
    pub fn take_peak(&self) -> usize {
        self.peak.replace(self.live.get())
    }
}

impl Observer for Meter {
    fn observe(&self, event: Event) {
        let mut traffic = self.traffic.get();
        traffic.record(event);
        self.traffic.set(traffic);
        self.live.set(live_after(self.live.get(), event));
        self.peak.set(self.peak.get().max(self.live.get()));
    }
}

fn live_after(live: usize, event: Event) -> usize {
    match event {
        Event::Palloc { consumed, .. } => live + consumed,
        Event::Repalloc { consumed, released, .. } => live + consumed - released,
        Event::Pfree { released } | Event::Reset { released } => live - released,
    }
}

#[repr(C)]
pub(crate) struct Watcher {
    header: Header,
    inner: *mut Header,
    observer: Rc<dyn Observer>,
    live: Cell<usize>,
}

static METHODS: Methods = Methods {
    alloc: alloc::<false>,
    pallocs: [alloc::<false>, alloc::<true>],
    free,
    realloc,
    space,
    usage,
    reset,
    delete,
};

impl Watcher {
    /// # Safety
    /// `inner` is a live context; the result takes it over.
    pub(crate) unsafe fn wrap(inner: NonNull<Header>, observer: Rc<dyn Observer>) -> NonNull<Header> {
        let header = Header::new(&METHODS, ptr::null_mut(), 0);
        let watcher = Box::into_raw(Box::new(Watcher { header, inner: inner.as_ptr(), observer, live: Cell::new(0) }));
        // SAFETY: the box was just made, and starts with its header.
        unsafe {
            (*watcher).header.current = watcher.cast();
            NonNull::new_unchecked(watcher.cast())
        }
    }

    /// The watcher behind `this`, the context inside it, and that context's methods.
    unsafe fn open<'w>(this: *mut Header) -> (&'w Watcher, *mut Header, &'static Methods) {
        // SAFETY: `METHODS` is only called on live watchers, and each owns a live context.
        unsafe {
            let watcher = &*this.cast::<Watcher>();
            (watcher, watcher.inner, (*watcher.inner).methods)
        }
    }

    fn report(&self, event: Event) {
        self.live.set(live_after(self.live.get(), event));
        struct Restore(bool);
        impl Drop for Restore {
            fn drop(&mut self) {
                IS_OBSERVING.set(self.0);
            }
        }
        let _restore = Restore(IS_OBSERVING.replace(true));
        self.observer.observe(event);
    }
}

thread_local! {
    static IS_OBSERVING: Cell<bool> = const { Cell::new(false) };
}

/// An observer runs in the middle of a list's operation, so it must not get at any tree.
#[inline]
pub(crate) fn assert_not_observing() {
    assert!(!IS_OBSERVING.get(), "an observer cannot read a kept tree");
}

unsafe fn alloc<const LIST: bool>(this: *mut Header, requested: usize) -> Chunk {
    // SAFETY: the contract of `Methods`, passed on to the inner context.
    unsafe {
        let (watcher, inner, methods) = Watcher::open(this);
        let chunk = methods.pallocs[usize::from(LIST)](inner, requested);
        watcher.report(Event::Palloc { requested, consumed: (methods.space)(inner, chunk, requested), by_list: LIST });
        chunk
    }
}

unsafe fn free(this: *mut Header, chunk: Chunk) {
    // SAFETY: the contract of `Methods`, passed on to the inner context.
    unsafe {
        let (watcher, inner, methods) = Watcher::open(this);
        watcher.report(Event::Pfree { released: (methods.space)(inner, chunk, 0) });
        (methods.free)(inner, chunk);
    }
}

unsafe fn realloc(this: *mut Header, chunk: Chunk, keep: usize, requested: usize) -> Chunk {
    // SAFETY: the contract of `Methods`, passed on to the inner context.
    unsafe {
        let (watcher, inner, methods) = Watcher::open(this);
        let released = (methods.space)(inner, chunk, 0);
        let chunk = (methods.realloc)(inner, chunk, keep, requested);
        watcher.report(Event::Repalloc { requested, consumed: (methods.space)(inner, chunk, requested), released });
        chunk
    }
}

unsafe fn space(this: *mut Header, chunk: Chunk, requested: usize) -> usize {
    // SAFETY: the contract of `Methods`, passed on to the inner context.
    unsafe {
        let (_, inner, methods) = Watcher::open(this);
        (methods.space)(inner, chunk, requested)
    }
}

unsafe fn usage(this: *mut Header) -> [usize; 2] {
    // SAFETY: the contract of `Methods`, passed on to the inner context.
    unsafe {
        let (_, inner, methods) = Watcher::open(this);
        (methods.usage)(inner)
    }
}

unsafe fn reset(this: *mut Header) {
    // SAFETY: the contract of `Methods`, passed on to the inner context.
    unsafe {
        let (watcher, inner, methods) = Watcher::open(this);
        (methods.reset)(inner);
        watcher.report(Event::Reset { released: watcher.live.get() });
    }
}

unsafe fn delete(this: *mut Header) {
    // SAFETY: the contract of `Methods`; `wrap` made the box, and nothing uses it after this.
    unsafe {
        let watcher = Box::from_raw(this.cast::<Watcher>());
        ((*watcher.inner).methods.delete)(watcher.inner);
        watcher.report(Event::Reset { released: watcher.live.get() });
    }
}
