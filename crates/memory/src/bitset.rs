//! Sets of small integers, such as relations or columns: a server's Bitmapset.

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::{fmt, slice};

use crate::mcx::Brand;
use crate::{Calling, Item, Mcx};

/// An immutable set. As in a server, the empty set is null and any other is one chunk: a count, then that many words.
///
/// The first word always exists, and the last is never zero.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct Bitset<'m>(Option<NonNull<u64>>, PhantomData<&'m [u64]>);

impl<'m> Bitset<'m> {
    pub const EMPTY: Self = Bitset(None, PhantomData);

    /// The set of just `member`: one palloc.
    #[inline]
    pub fn of<D: Calling>(mcx: Mcx<'m, D>, member: usize) -> Self {
        if member < 64 { narrow(mcx, bit(member)) } else { Bitset::EMPTY.with_high(mcx, member) }
    }

    /// The set of `members`.
    #[inline]
    pub fn collect<D: Calling>(mcx: Mcx<'m, D>, members: impl IntoIterator<Item = usize>) -> Self {
        let mut set = OwnedBitset::new();
        members.into_iter().for_each(|member| set.insert(mcx, member));
        set.share()
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0.is_none()
    }

    #[inline]
    pub fn len(self) -> usize {
        self.words().iter().map(|word| word.count_ones() as usize).sum()
    }

    #[inline]
    pub fn contains(self, member: usize) -> bool {
        self.word(member / 64) & bit(member) != 0
    }

    /// The lowest member.
    #[inline]
    pub fn first(self) -> Option<usize> {
        self.iter().next()
    }

    /// The member, if there is exactly one.
    #[inline]
    pub fn single(self) -> Option<usize> {
        let (last, rest) = self.words().split_last()?;
        let is_single = last.is_power_of_two() && (rest.is_empty() || !have_common(rest, rest));
        if is_single { Some(64 * rest.len() + last.trailing_zeros() as usize) } else { None }
    }

    #[inline]
    pub fn is_subset(self, of: Bitset<'_>) -> bool {
        match (self.first_word(), of.first_word()) {
            (None, _) => true,
            (_, None) => false,
            (Some(own), Some(other)) => own & !other == 0 && (self.is_narrow() || is_wide_subset(self, of)),
        }
    }

    #[inline]
    pub fn overlaps(self, other: Bitset<'_>) -> bool {
        let (Some(own), Some(others)) = (self.first_word(), other.first_word()) else { return false };
        own & others != 0 || !self.is_narrow() && have_common(self.words(), other.words())
    }

    /// The members, lowest first.
    #[inline]
    pub fn iter(self) -> Members<'m> {
        let (&word, rest) = self.words().split_first().unwrap_or((&0, &[]));
        Members { word, base: 0, rest }
    }

    /// A hash of the members.
    #[inline]
    pub fn hash(self) -> u64 {
        let mix = |hash: u64, word: &u64| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32);
        self.words().iter().fold(0, mix)
    }

    /// A new set, unless it is empty.
    pub fn union<D: Calling>(self, mcx: Mcx<'m, D>, other: Bitset<'_>) -> Self {
        self.combine(mcx, other, |own, other| own | other)
    }

    /// A new set, unless it is empty.
    pub fn intersection<D: Calling>(self, mcx: Mcx<'m, D>, other: Bitset<'_>) -> Self {
        self.combine(mcx, other, |own, other| own & other)
    }

    /// A new set, unless it is empty.
    pub fn difference<D: Calling>(self, mcx: Mcx<'m, D>, other: Bitset<'_>) -> Self {
        self.combine(mcx, other, |own, other| own & !other)
    }

    /// This set if it has `member`, else a new one that does.
    pub fn with<D: Calling>(self, mcx: Mcx<'m, D>, member: usize) -> Self {
        match self.only_word() {
            Some(word) if member < 64 && word & bit(member) != 0 => self,
            Some(word) if member < 64 => narrow(mcx, word | bit(member)),
            _ => self.with_high(mcx, member),
        }
    }

    #[cold]
    #[inline(never)]
    fn with_high<D: Calling>(self, mcx: Mcx<'m, D>, member: usize) -> Self {
        if self.contains(member) {
            return self;
        }
        let words = self.words().len().max(member / 64 + 1);
        build(mcx, words, |at| self.word(at) | if at == member / 64 { bit(member) } else { 0 })
    }

    /// This set if it has all of `other`, else their union.
    #[inline]
    pub fn with_all<D: Calling>(self, mcx: Mcx<'m, D>, other: Bitset<'_>) -> Self {
        if other.is_subset(self) { self } else { self.union(mcx, other) }
    }

    /// This set if it lacks `member`, else a new one that does.
    pub fn without<D: Calling>(self, mcx: Mcx<'m, D>, member: usize) -> Self {
        if !self.contains(member) {
            return self;
        }
        build(mcx, self.words().len(), |at| self.word(at) & if at == member / 64 { !bit(member) } else { !0 })
    }

    /// A copy that can be changed in place, in any context.
    #[inline]
    pub fn copy<'n, D: Calling>(self, mcx: Mcx<'n, D>) -> OwnedBitset<'n> {
        OwnedBitset(if self.is_empty() { Bitset::EMPTY } else { Bitset::EMPTY.union(mcx, self) }, PhantomData)
    }

    #[inline(always)]
    fn combine<D: Calling>(self, mcx: Mcx<'m, D>, other: Bitset<'_>, join: impl Fn(u64, u64) -> u64) -> Self {
        match (self.only_word(), other.only_word()) {
            (Some(own), Some(other)) => narrow(mcx, join(own, other)),
            _ => self.combine_wide(mcx, other, join),
        }
    }

    #[cold]
    #[inline(never)]
    fn combine_wide<D: Calling>(self, mcx: Mcx<'m, D>, other: Bitset<'_>, join: impl Fn(u64, u64) -> u64) -> Self {
        build(mcx, self.words().len().max(other.words().len()), |at| join(self.word(at), other.word(at)))
    }

    /// All the bits, if no member is above 63. That is nearly always so, and the code for the rest stays out of line.
    #[inline(always)]
    fn only_word(self) -> Option<u64> {
        match self.words() {
            [] => Some(0),
            [word] => Some(*word),
            _ => None,
        }
    }

    #[inline(always)]
    fn first_word(self) -> Option<u64> {
        // SAFETY: the first word follows the count, and always exists.
        self.0.map(|start| unsafe { start.add(1).read() })
    }

    #[inline(always)]
    fn is_narrow(self) -> bool {
        self.words().len() <= 1
    }

    #[inline(always)]
    fn words(self) -> &'m [u64] {
        match self.0 {
            // SAFETY: the chunk holds a count of at least 1 and then that many words, unchanged for `'m`.
            Some(start) => unsafe {
                let count = start.read() as usize;
                std::hint::assert_unchecked(count > 0);
                slice::from_raw_parts(start.add(1).as_ptr(), count)
            },
            None => &[],
        }
    }

    #[inline(always)]
    fn word(self, at: usize) -> u64 {
        self.words().get(at).copied().unwrap_or(0)
    }
}

#[inline(always)]
fn bit(member: usize) -> u64 {
    1 << (member % 64)
}

#[cold]
#[inline(never)]
fn is_wide_subset(left: Bitset<'_>, right: Bitset<'_>) -> bool {
    let (left, right) = (left.words(), right.words());
    left.len() <= right.len() && left.iter().zip(right).all(|(left, right)| left & !right == 0)
}

#[cold]
#[inline(never)]
fn have_common(left: &[u64], right: &[u64]) -> bool {
    left.iter().zip(right).any(|(left, right)| left & right != 0)
}

/// The set with the bits of one word.
#[inline(always)]
fn narrow<'m, D: Calling>(mcx: Mcx<'m, D>, word: u64) -> Bitset<'m> {
    if word == 0 {
        return Bitset::EMPTY;
    }
    // Not through a reference, which would not reach the chunk's header when the set is freed.
    let start = mcx.room_for::<[u64; 2]>(1);
    // SAFETY: the chunk is new, and has room for both words.
    unsafe { start.write([1, word]) };
    Bitset(Some(start.cast()), PhantomData)
}

/// The set with the first `count` of the given words.
#[inline]
fn build<'m, D: Calling>(mcx: Mcx<'m, D>, count: usize, word: impl Fn(usize) -> u64) -> Bitset<'m> {
    let Some(last) = (0..count).rfind(|&at| word(at) != 0) else { return Bitset::EMPTY };
    let start = mcx.room_for::<u64>(last + 2);
    // SAFETY: the chunk is new, and has room for the count and the words up to `last`.
    unsafe {
        start.write(last as u64 + 1);
        (0..=last).for_each(|at| start.add(at + 1).write(word(at)));
    }
    Bitset(Some(start), PhantomData)
}

#[cold]
#[inline(never)]
fn add_words(own: &mut [u64], other: &[u64]) {
    own.iter_mut().zip(other).for_each(|(word, other)| *word |= other);
}

/// The only handle to a set, which therefore changes in place.
#[derive(Default)]
pub struct OwnedBitset<'m>(Bitset<'m>, Brand<'m>);

impl<'m> OwnedBitset<'m> {
    #[inline]
    pub const fn new() -> Self {
        OwnedBitset(Bitset::EMPTY, PhantomData)
    }

    /// The set as it is now.
    #[inline]
    pub fn view(&self) -> Bitset<'_> {
        self.0
    }

    #[inline]
    pub fn share(self) -> Bitset<'m> {
        self.0
    }

    #[inline]
    pub fn insert<D: Calling>(&mut self, mcx: Mcx<'m, D>, member: usize) {
        match self.words_mut().get_mut(member / 64) {
            Some(word) => *word |= bit(member),
            None => self.0 = self.0.with(mcx, member),
        }
    }

    #[inline]
    pub fn insert_all<D: Calling>(&mut self, mcx: Mcx<'m, D>, other: Bitset<'_>) {
        match (self.words_mut(), other.words()) {
            (_, []) => {}
            ([own, ..], [other]) => *own |= other,
            (own, other) if own.len() >= other.len() => add_words(own, other),
            _ => self.0 = self.0.union(mcx, other),
        }
    }

    #[inline]
    pub fn remove(&mut self, member: usize) {
        self.mask(|at| if at == member / 64 { !bit(member) } else { !0 });
    }

    #[inline]
    pub fn remove_all(&mut self, other: Bitset<'_>) {
        self.mask(|at| !other.word(at));
    }

    /// Keeps only what is also in `other`.
    #[inline]
    pub fn keep_only(&mut self, other: Bitset<'_>) {
        self.mask(|at| other.word(at));
    }

    /// pfree.
    #[inline]
    pub fn free<D: Calling>(self, mcx: Mcx<'m, D>) {
        if let Some(start) = self.0.0 {
            // SAFETY: `'m` says that the chunk is from this context, and this was its only handle.
            unsafe { mcx.pfree(start.cast()) }
        }
    }

    #[inline]
    fn mask(&mut self, mask: impl Fn(usize) -> u64) {
        match self.words_mut() {
            [] => {}
            [word] if *word & mask(0) == 0 => self.0 = Bitset::EMPTY,
            [word] => *word &= mask(0),
            _ => self.mask_wide(mask),
        }
    }

    #[cold]
    #[inline(never)]
    fn mask_wide(&mut self, mask: impl Fn(usize) -> u64) {
        let words = self.words_mut();
        words.iter_mut().enumerate().for_each(|(at, word)| *word &= mask(at));
        match (words.iter().rposition(|&word| word != 0), self.0.0) {
            // SAFETY: this is the chunk's only handle, and the count does not grow.
            (Some(last), Some(start)) => unsafe { start.write(last as u64 + 1) },
            _ => self.0 = Bitset::EMPTY,
        }
    }

    #[inline(always)]
    fn words_mut(&mut self) -> &mut [u64] {
        match self.0.0 {
            // SAFETY: the chunk holds a count and then that many words, and this is its only handle.
            Some(start) => unsafe { slice::from_raw_parts_mut(start.add(1).as_ptr(), start.read() as usize) },
            None => &mut [],
        }
    }
}

/// The members of a [`Bitset`], lowest first.
#[derive(Clone)]
pub struct Members<'m> {
    word: u64,
    base: usize,
    rest: &'m [u64],
}

impl Iterator for Members<'_> {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        while self.word == 0 {
            self.word = *self.rest.split_off_first()?;
            self.base += 64;
        }
        let member = self.base + self.word.trailing_zeros() as usize;
        self.word &= self.word - 1;
        Some(member)
    }
}

impl<'m> IntoIterator for Bitset<'m> {
    type Item = usize;
    type IntoIter = Members<'m>;

    #[inline]
    fn into_iter(self) -> Members<'m> {
        self.iter()
    }
}

impl PartialEq<Bitset<'_>> for Bitset<'_> {
    #[inline]
    fn eq(&self, other: &Bitset<'_>) -> bool {
        match (self.words(), other.words()) {
            ([left], [right]) => left == right,
            (left, right) => left.len() == right.len() && (left.is_empty() || left == right),
        }
    }
}

impl Eq for Bitset<'_> {}

impl fmt::Debug for Bitset<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

// SAFETY: a transparent wrapper of an optional `NonNull`.
unsafe impl Item for Bitset<'_> {}
