//! The owner of a context, and of its children.

use std::ptr::NonNull;
use std::rc::Rc;

use crate::header::Header;
use crate::observer::Watcher;
use crate::{Allocator, Calling, Mcx, Observer, Sizes, Tuning};

/// A memory context. Dropping it deletes it and its children.
pub struct Context {
    header: NonNull<Header>,
    allocator: Allocator,
    tuning: Tuning,
    observer: Option<Rc<dyn Observer>>,
    children: Vec<Context>,
}

/// What a context and its children hold of the system's memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// Bytes in blocks now.
    pub held: usize,
    /// The sum of each context's most.
    pub peak_held: usize,
}

impl Context {
    /// A context with a server's default block sizes.
    pub fn new(allocator: Allocator) -> Self {
        Context::with_sizes(allocator, Sizes::Default)
    }

    /// A context with the given block sizes.
    pub fn with_sizes(allocator: Allocator, sizes: Sizes) -> Self {
        Context::tuned(allocator, sizes, Tuning::NONE)
    }

    /// The same, with `tuning` applied to those sizes and to the sizes of the contexts that are made from it.
    #[inline]
    pub fn tuned(allocator: Allocator, sizes: Sizes, tuning: Tuning) -> Self {
        Context {
            header: allocator.create(tuning.apply(sizes)),
            allocator,
            tuning,
            observer: None,
            children: Vec::new(),
        }
    }

    /// Makes this context, and those made from it later, report every call to `observer`.
    #[must_use]
    pub fn observed(mut self, observer: Rc<dyn Observer>) -> Self {
        // SAFETY: `self` owns the header, and hands it over to the watcher.
        self.header = unsafe { Watcher::wrap(self.header, Rc::clone(&observer)) };
        self.observer = Some(observer);
        self
    }

    /// A context with the same allocator, tuning and observer, and a lifespan of its own.
    pub fn sibling(&self, sizes: Sizes) -> Context {
        let context = Context::tuned(self.allocator, sizes, self.tuning);
        match &self.observer {
            Some(observer) => context.observed(Rc::clone(observer)),
            None => context,
        }
    }

    /// Adds a context that is deleted when this one is reset or deleted.
    pub fn add_child(&mut self, sizes: Sizes) -> &mut Context {
        let child = self.sibling(sizes);
        self.children.push_mut(child)
    }

    /// The children, oldest first.
    pub fn children(&mut self) -> &mut [Context] {
        &mut self.children
    }

    /// Lends the context to `work`, then [resets](Self::reset) it. `env` comes along so that trees can borrow it.
    ///
    /// Nothing allocated inside can get out:
    /// ```compile_fail
    /// # use pgloop_memory::*;
    /// let escaped = Context::new(Allocator::Aset).scope(&(), |mcx: Mcx<'_, Function>, _| mcx.node(1));
    /// ```
    /// ```compile_fail,E0521
    /// # use pgloop_memory::*;
    /// let mut escaped = None;
    /// Context::new(Allocator::Aset).scope(&(), |mcx: Mcx<'_, Function>, _| escaped = Some(mcx.str("gone")));
    /// ```
    /// A copy can:
    /// ```
    /// # use pgloop_memory::*;
    /// assert_eq!(Context::new(Allocator::Aset).scope(&(), |mcx: Mcx<'_, Function>, _| *mcx.node(1)), 1);
    /// ```
    #[inline]
    pub fn scope<D: Calling, E: ?Sized, R>(&mut self, env: &E, work: impl for<'m> FnOnce(Mcx<'m, D>, &'m E) -> R) -> R {
        struct ResetOnExit<'c>(&'c mut Context);
        impl Drop for ResetOnExit<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.reset();
            }
        }
        ResetOnExit(self).0.lend(env, work)
    }

    /// Like [`scope`](Self::scope), but what `work` allocated stays taken until the next reset.
    #[inline]
    pub fn lend<D: Calling, E: ?Sized, R>(&mut self, env: &E, work: impl for<'m> FnOnce(Mcx<'m, D>, &'m E) -> R) -> R {
        // SAFETY: `self` is borrowed for the call, and `work` accepts any `'m`, so it cannot equate it with another.
        work(unsafe { Mcx::new(self.header) }, env)
    }

    /// Frees every chunk, and deletes the children.
    #[inline]
    pub fn reset(&mut self) {
        if !self.children.is_empty() {
            self.children.clear();
        }
        let header = self.header.as_ptr();
        // SAFETY: chunks are only lent while `self` is borrowed, so none is in use.
        unsafe { ((*header).methods.reset)(header) }
    }

    /// What this context and its children hold.
    pub fn usage(&self) -> Usage {
        let header = self.header.as_ptr();
        // SAFETY: the header is live, and no method of the context is running, since none calls back.
        let [held, peak_held] = unsafe { ((*header).methods.usage)(header) };
        let own = Usage { held, peak_held };
        self.children
            .iter()
            .map(Context::usage)
            .fold(own, |sum, child| Usage { held: sum.held + child.held, peak_held: sum.peak_held + child.peak_held })
    }

    /// The allocator that it was made with.
    pub fn allocator(&self) -> Allocator {
        self.allocator
    }

    pub(crate) fn header(&self) -> NonNull<Header> {
        self.header
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.children.clear();
        let header = self.header.as_ptr();
        // SAFETY: `self` owns the context, and nothing borrows it any more.
        unsafe { ((*header).methods.delete)(header) }
    }
}
