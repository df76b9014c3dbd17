//! A tree that outlives the statement that made it.

use std::marker::PhantomData;
use std::ptr::NonNull;

use crate::{Calling, Context, Mcx};

/// A kind of tree, whatever context it is in.
pub trait Keepable: 'static {
    /// The tree in the context `'m`.
    type Of<'m>: Copy + 'm;
}

/// A context with one tree in it, such as a prepared plan or a view's query. Dropping it deletes the context.
pub struct Kept<F: Keepable> {
    /// Really a `&'m F::Of<'m>`, where `'m` is the life of `context`.
    root: NonNull<()>,
    context: Context,
    family: PhantomData<F>,
}

impl<F: Keepable> Kept<F> {
    /// Keeps what `build` makes in `context`. The tree can borrow nothing else, so a tree from elsewhere is copied in.
    pub fn new<D: Calling, E>(
        context: Context,
        build: impl for<'m> FnOnce(Mcx<'m, D>) -> Result<F::Of<'m>, E>,
    ) -> Result<Self, E> {
        // SAFETY: the context moves into the result, which never resets it, and `build` accepts any `'m`.
        let mcx = unsafe { Mcx::new(context.header()) };
        let root = NonNull::from(mcx.node(build(mcx)?)).cast();
        Ok(Kept { root, context, family: PhantomData })
    }

    /// Lends the tree. `reader` can copy from it, but not take a part of it away:
    /// ```compile_fail
    /// # use pgloop_memory::*;
    /// struct Text;
    /// impl Keepable for Text { type Of<'m> = Str<'m>; }
    /// let kept = Kept::<Text>::new(Context::new(Allocator::Aset), |mcx: Mcx<'_, Function>| Ok::<_, ()>(mcx.str("a")));
    /// let escaped = kept.unwrap().read(|text| text);
    /// ```
    pub fn read<R>(&self, reader: impl for<'m> FnOnce(F::Of<'m>) -> R) -> R {
        crate::observer::assert_not_observing();
        // SAFETY: `root` holds the tree, which lives as long as `self`. `reader` accepts any `'m`, so all that it can
        // store in the tree's cells is the tree's own parts and statics.
        reader(unsafe { self.root.cast::<F::Of<'_>>().read() })
    }

    /// The context that holds the tree.
    pub fn context(&self) -> &Context {
        &self.context
    }
}
