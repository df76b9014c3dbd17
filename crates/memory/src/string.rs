//! Strings that fit a cell.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::NonNull;
use std::{slice, str};

use pgloop_base::Name;

use crate::{Buffer, Calling, Item, Mcx, NonZeroItem, Thin};

#[derive(Clone, Copy)]
#[repr(C)]
struct Prefix {
    len: u32,
    hash: u32,
}

const PREFIX_BYTES: usize = size_of::<Prefix>();

/// Text in a context, as one word: a pointer to its length, its hash and its bytes.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Str<'m>(NonNull<Prefix>, PhantomData<&'m str>);

impl<'m> Str<'m> {
    #[inline(always)]
    pub const fn as_str(self) -> &'m str {
        // SAFETY: `len` bytes of UTF-8 follow the prefix, and never change.
        unsafe {
            str::from_utf8_unchecked(slice::from_raw_parts(self.0.add(1).cast().as_ptr(), self.prefix().len as usize))
        }
    }

    /// The text with its hash, as the catalog's lookups take it.
    #[inline(always)]
    pub const fn name(self) -> Name<'m> {
        Name::with_hash(self.as_str(), self.prefix().hash)
    }

    #[inline(always)]
    const fn prefix(self) -> Prefix {
        // SAFETY: the prefix lives for `'m`, and never changes.
        unsafe { self.0.read() }
    }

    /// # Safety
    /// `start` has room for a prefix, followed by `len` bytes of UTF-8; all of it lasts unchanged for `'m`.
    #[inline(always)]
    unsafe fn finish(start: NonNull<u8>, len: usize, hash: Option<u32>) -> Self {
        // SAFETY: the caller's contract. No chunk is as long as 4 GiB, so the length fits.
        unsafe {
            let text = str::from_utf8_unchecked(slice::from_raw_parts(start.add(PREFIX_BYTES).as_ptr(), len));
            let hash = hash.unwrap_or_else(|| Name::new(text).hash32());
            start.cast().write(Prefix { len: len as u32, hash });
        }
        Str(start.cast(), PhantomData)
    }
}

impl<'m, D: Calling> Mcx<'m, D> {
    /// Copies `text`: one palloc.
    #[inline(always)]
    pub fn str(self, text: &str) -> Str<'m> {
        // SAFETY: the chunk is new, and the bytes are a `str`'s.
        unsafe { Str::finish(self.prefixed_copy(text), text.len(), Some(Name::new(text).hash32())) }
    }

    /// Copies text that is already hashed: one palloc.
    #[inline(always)]
    pub fn name(self, name: Name<'_>) -> Str<'m> {
        // SAFETY: the chunk is new, and the bytes are a `str`'s.
        unsafe { Str::finish(self.prefixed_copy(&name), name.len(), Some(name.hash32())) }
    }

    /// Copies `text` with its ASCII letters in lower case: one palloc.
    #[inline]
    pub fn lowercase_str(self, text: &str) -> Str<'m> {
        let start = self.prefixed_copy(text);
        // SAFETY: the chunk is new, and changing the case of ASCII letters keeps UTF-8 valid.
        unsafe {
            slice::from_raw_parts_mut(start.add(PREFIX_BYTES).as_ptr(), text.len()).make_ascii_lowercase();
            Str::finish(start, text.len(), None)
        }
    }

    /// psprintf: `mcx.format(format_args!("column{number}"))`.
    pub fn format(self, arguments: fmt::Arguments<'_>) -> Str<'m> {
        let mut text = StrBuf::with_capacity(self, 24);
        // Writing to a `StrBuf` cannot fail, so an error is the argument's, and leaves what it wrote.
        let _ = fmt::Write::write_fmt(&mut text, arguments);
        text.finish()
    }

    #[inline(always)]
    fn prefixed_copy(self, text: &str) -> NonNull<u8> {
        let start = self.palloc(PREFIX_BYTES + text.len());
        // SAFETY: the chunk is new, and has room for the text after the prefix.
        unsafe { copy_short(text.as_bytes(), start.add(PREFIX_BYTES).as_ptr()) };
        start
    }
}

/// Most names are too short to repay a call of `memcpy`; two overlapping moves cover each range of lengths.
#[inline(always)]
unsafe fn copy_short(from: &[u8], to: *mut u8) {
    #[inline(always)]
    unsafe fn ends<const N: usize>(from: &[u8], to: *mut u8) {
        let last = from.len() - N;
        // SAFETY: both sides have `from.len()` bytes, which is at least `N`.
        unsafe {
            to.copy_from_nonoverlapping(from.as_ptr(), N);
            to.add(last).copy_from_nonoverlapping(from.as_ptr().add(last), N);
        }
    }
    // SAFETY: the caller gives room for `from.len()` bytes, and each arm's `N` is within its lengths.
    unsafe {
        match from.len() {
            len if len > 32 => to.copy_from_nonoverlapping(from.as_ptr(), len),
            len if len > 16 => ends::<16>(from, to),
            len if len >= 8 => ends::<8>(from, to),
            len if len >= 4 => ends::<4>(from, to),
            len if len >= 2 => ends::<2>(from, to),
            1 => ends::<1>(from, to),
            _ => {}
        }
    }
}

/// Builds a [`Str`] piece by piece.
pub struct StrBuf<'m, D> {
    mcx: Mcx<'m, D>,
    bytes: Buffer<'m, u8>,
}

const LOST: &str = "the text was lost when growing it failed";

impl<'m, D: Calling> StrBuf<'m, D> {
    /// One palloc; text past `capacity` bytes costs a repalloc.
    #[inline]
    pub fn with_capacity(mcx: Mcx<'m, D>, capacity: usize) -> Self {
        let mut bytes = Buffer::with_capacity(mcx, capacity.saturating_add(PREFIX_BYTES));
        bytes.extend_from_slice(mcx, &[0; PREFIX_BYTES]);
        StrBuf { mcx, bytes }
    }

    #[inline]
    pub fn push_str(&mut self, text: &str) {
        assert!(self.bytes.len() >= PREFIX_BYTES, "{LOST}");
        self.bytes.extend_from_slice(self.mcx, text.as_bytes());
    }

    #[inline]
    pub fn push(&mut self, character: char) {
        self.push_str(character.encode_utf8(&mut [0; 4]));
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        // SAFETY: only whole `str`s follow the prefix.
        unsafe { str::from_utf8_unchecked(&self.bytes[PREFIX_BYTES..]) }
    }

    /// Starts again, in the same chunk.
    #[inline]
    pub fn clear(&mut self) {
        self.bytes.truncate(PREFIX_BYTES);
    }

    #[inline]
    pub fn finish(self) -> Str<'m> {
        let (start, len) = self.bytes.into_raw();
        // SAFETY: the chunk has the prefix's room and then whole `str`s, and this was its only handle.
        unsafe { Str::finish(start, len.checked_sub(PREFIX_BYTES).expect(LOST), None) }
    }

    /// pfree.
    #[inline]
    pub fn free(self) {
        self.bytes.free(self.mcx);
    }
}

impl<D: Calling> fmt::Write for StrBuf<'_, D> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_str(text);
        Ok(())
    }
}

/// A `Str<'static>` from a constant, which suits any context and costs no palloc: `name!("pg_catalog")`.
#[macro_export]
macro_rules! name {
    ($text:expr) => {{
        const STORED: &$crate::StaticStr<{ $text.len() }> = &$crate::StaticStr::new($text);
        STORED.get()
    }};
}

#[repr(C)]
pub struct StaticStr<const N: usize>(Prefix, [u8; N]);

impl<const N: usize> StaticStr<N> {
    pub const fn new(text: &str) -> Self {
        assert!(text.len() == N);
        let Some(bytes) = text.as_bytes().first_chunk() else { unreachable!() };
        StaticStr(Prefix { len: N as u32, hash: Name::new(text).hash32() }, *bytes)
    }

    pub const fn get(&'static self) -> Str<'static> {
        Str(NonNull::from_ref(self).cast(), PhantomData)
    }
}

// SAFETY: a transparent wrapper of a plain, non-null address.
unsafe impl Item for Str<'_> {}
// SAFETY: as above.
unsafe impl NonZeroItem for Str<'_> {}
// SAFETY: as above.
unsafe impl Thin for Str<'_> {}
// SAFETY: it is shared, unchanging text, like `&str`.
unsafe impl Send for Str<'_> {}
// SAFETY: as above.
unsafe impl Sync for Str<'_> {}

impl Deref for Str<'_> {
    type Target = str;

    #[inline(always)]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl PartialEq<Str<'_>> for Str<'_> {
    #[inline]
    fn eq(&self, other: &Str<'_>) -> bool {
        self.prefix().hash == other.prefix().hash && (self.0 == other.0 || self.name() == other.name())
    }
}

impl Eq for Str<'_> {}

impl PartialEq<Name<'_>> for Str<'_> {
    #[inline]
    fn eq(&self, other: &Name<'_>) -> bool {
        self.name() == *other
    }
}

impl PartialEq<&str> for Str<'_> {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl<'m> From<Str<'m>> for Name<'m> {
    #[inline]
    fn from(text: Str<'m>) -> Self {
        text.name()
    }
}

impl fmt::Display for Str<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Debug for Str<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.as_str(), f)
    }
}
