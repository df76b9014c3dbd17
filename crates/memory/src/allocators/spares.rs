//! A thread's deleted AllocSets, kept with their keepers for reuse.

use std::marker::PhantomData;
use std::ptr::NonNull;

use super::source::Source;
use crate::header::Header;

/// A stack that has this many is emptied before it takes another.
const MOST: usize = 100;

/// The bytes of a context's first block, and its number of size classes.
pub(super) type Shape = (u32, usize);

/// One stack for each shape. Every context in it is reset, has no owner, and is one allocation from `S`.
pub(super) struct Spares<S: Source>(Vec<(Shape, Vec<NonNull<Header>>)>, PhantomData<S>);

impl<S: Source> Spares<S> {
    pub(super) const fn new() -> Self {
        Spares(Vec::new(), PhantomData)
    }

    #[inline]
    pub(super) fn take(&mut self, shape: Shape) -> Option<NonNull<Header>> {
        self.0.iter_mut().find(|(own, _)| *own == shape)?.1.pop()
    }

    /// # Safety
    /// `context` is as a stack needs it, and has this shape.
    #[inline]
    pub(super) unsafe fn put(&mut self, context: NonNull<Header>, shape: Shape) {
        let stack = match self.0.iter().position(|(own, _)| *own == shape) {
            Some(at) => &mut self.0[at].1,
            None => &mut self.0.push_mut((shape, Vec::with_capacity(MOST))).1,
        };
        if stack.len() == MOST {
            Self::free_all(stack);
        }
        stack.push(context);
    }

    #[cold]
    fn free_all(stack: &mut Vec<NonNull<Header>>) {
        // SAFETY: each is one allocation, and the stack owned it.
        stack.drain(..).rev().for_each(|context| unsafe { S::give_back(context.as_ptr().cast()) });
    }
}

impl<S: Source> Drop for Spares<S> {
    fn drop(&mut self) {
        self.0.iter_mut().for_each(|(_, stack)| Self::free_all(stack));
    }
}
