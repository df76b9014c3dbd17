//! A recorded series of calls, made again on real contexts. The memory that they give is touched, and never read.

use std::marker::PhantomData;
use std::ptr::NonNull;

use pgloop_base::limits::{MAX_CONTEXT_BYTES, MAX_PALLOC_BYTES};

use crate::header::{Chunk, Header};
use crate::palloc::Calls;
use crate::{Calling, Context};

const CACHE_LINE: usize = 64;

/// One call. Contexts are numbered by the caller, and chunks from 0, in the order of their pallocs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Call {
    Create { context: u32 },
    Reset { context: u32 },
    Delete { context: u32 },
    Palloc { context: u32, size: u32 },
    Palloc0 { context: u32, size: u32 },
    Repalloc { chunk: u32, size: u32 },
    Pfree { chunk: u32 },
}

/// Calls that use only live contexts and chunks, and leave behind no more than one run's chunks.
#[derive(Clone, Debug)]
pub struct Program {
    steps: Vec<Step>,
    /// The most chunks that are live at once.
    places: usize,
    /// Whether each context is there before and after.
    lasting: Vec<bool>,
}

#[derive(Clone, Copy, Debug)]
struct Step {
    action: Action,
    context: u16,
    /// Where the chunk's address is kept. Places are used again, so that they stay in the cache.
    place: u32,
    size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Create,
    Reset,
    Delete,
    Palloc,
    PallocForList,
    Palloc0,
    Repalloc,
    Pfree,
}

/// The state of the calls so far.
#[derive(Default)]
struct Checker {
    steps: Vec<Step>,
    exists: Vec<bool>,
    is_ever_reset: Vec<bool>,
    /// Each context's chunks since its last reset, freed ones included.
    members: Vec<Vec<u32>>,
    /// Each chunk's context and place, while it is live.
    chunks: Vec<Option<(u16, u32)>>,
    spare_places: Vec<u32>,
    /// By place. A spare one has 0.
    sizes: Vec<u32>,
    live_bytes: usize,
}

impl Program {
    /// `lasting` says for each context whether it outlives the calls. Each call comes with whether list code made it.
    ///
    /// What they leave is cleared by further steps. An error has the number of the wrong call, from 0.
    pub fn new(lasting: &[bool], calls: impl Iterator<Item = (Call, bool)>) -> Result<Program, (usize, &'static str)> {
        if lasting.len() > usize::from(u16::MAX) {
            return Err((0, "there are more than 65,535 contexts"));
        }
        let (exists, is_ever_reset, members) =
            (lasting.to_vec(), vec![false; lasting.len()], vec![Vec::new(); lasting.len()]);
        let mut checker = Checker { exists, is_ever_reset, members, ..Checker::default() };
        for (at, (call, by_list)) in calls.enumerate() {
            checker.add(call, by_list, lasting).map_err(|cause| (at, cause))?;
        }
        for (context, &is_lasting) in (0..).zip(lasting) {
            let at = context as usize;
            let left = match is_lasting {
                false => Vec::from_iter(checker.exists[at].then_some(Call::Delete { context })),
                true if checker.is_ever_reset[at] => Vec::new(),
                true => {
                    let live = checker.members[at].iter().filter(|chunk| checker.chunks[**chunk as usize].is_some());
                    live.map(|&chunk| Call::Pfree { chunk }).collect()
                }
            };
            left.into_iter().for_each(|call| checker.add(call, false, lasting).expect("it is live"));
        }
        Ok(Program { steps: checker.steps, places: checker.sizes.len(), lasting: lasting.to_vec() })
    }
}

impl Checker {
    fn add(&mut self, call: Call, by_list: bool, lasting: &[bool]) -> Result<(), &'static str> {
        let step = |action, (context, place), size| Step { action, context, place, size };
        let step = match call {
            Call::Create { context } => match self.exists.get_mut(context as usize) {
                Some(exists @ false) => {
                    *exists = true;
                    step(Action::Create, (context as u16, 0), 0)
                }
                _ => return Err("the context is unknown, or exists already"),
            },
            Call::Reset { context } => step(Action::Reset, (self.empty(context)?, 0), 0),
            Call::Delete { context } => {
                let context = self.empty(context)?;
                if lasting[usize::from(context)] {
                    return Err("the context is one that lasts");
                }
                self.exists[usize::from(context)] = false;
                step(Action::Delete, (context, 0), 0)
            }
            Call::Palloc { context, size } if by_list => step(Action::PallocForList, self.new_chunk(context)?, size),
            Call::Palloc { context, size } => step(Action::Palloc, self.new_chunk(context)?, size),
            Call::Palloc0 { context, size } => step(Action::Palloc0, self.new_chunk(context)?, size),
            Call::Repalloc { chunk, size } => step(Action::Repalloc, self.live_chunk(chunk)?, size),
            Call::Pfree { chunk } => {
                let freed = step(Action::Pfree, self.live_chunk(chunk)?, 0);
                self.forget(chunk);
                freed
            }
        };
        if matches!(call, Call::Palloc { .. } | Call::Palloc0 { .. } | Call::Repalloc { .. }) {
            self.resize(step.place, step.size);
        }
        self.steps.push(step);
        match step.size as usize > MAX_PALLOC_BYTES || self.live_bytes > MAX_CONTEXT_BYTES {
            true => Err("it is past the limit of 1 GiB for a chunk, or of 2 GiB for all that are live"),
            false => Ok(()),
        }
    }

    fn resize(&mut self, place: u32, size: u32) {
        self.live_bytes =
            self.live_bytes + size as usize - std::mem::replace(&mut self.sizes[place as usize], size) as usize;
    }

    fn live_context(&self, context: u32) -> Result<u16, &'static str> {
        if self.exists.get(context as usize) == Some(&true) {
            Ok(context as u16)
        } else {
            Err("the context does not exist")
        }
    }

    fn live_chunk(&self, chunk: u32) -> Result<(u16, u32), &'static str> {
        self.chunks.get(chunk as usize).copied().flatten().ok_or("the chunk does not exist")
    }

    fn new_chunk(&mut self, context: u32) -> Result<(u16, u32), &'static str> {
        let context = self.live_context(context)?;
        self.members[usize::from(context)].push(u32::try_from(self.chunks.len()).or(Err("there are too many chunks"))?);
        let place = self.spare_places.pop().unwrap_or_else(|| {
            self.sizes.push(0);
            self.sizes.len() as u32 - 1
        });
        self.chunks.push(Some((context, place)));
        Ok((context, place))
    }

    fn forget(&mut self, chunk: u32) {
        if let Some((_, place)) = self.chunks[chunk as usize].take() {
            self.resize(place, 0);
            self.spare_places.push(place);
        }
    }

    fn empty(&mut self, context: u32) -> Result<u16, &'static str> {
        let context = self.live_context(context)?;
        std::mem::take(&mut self.members[usize::from(context)]).into_iter().for_each(|chunk| self.forget(chunk));
        self.is_ever_reset[usize::from(context)] = true;
        Ok(context)
    }
}

/// The contexts that [`Program`]s run on.
pub struct Player<D> {
    contexts: Vec<Option<Context>>,
    /// Of each context that exists.
    headers: Vec<*mut Header>,
    /// Each live chunk, and its size.
    chunks: Vec<(Chunk, usize)>,
    design: PhantomData<D>,
}

impl<D: Calling> Default for Player<D> {
    fn default() -> Self {
        Player { contexts: Vec::new(), headers: Vec::new(), chunks: Vec::new(), design: PhantomData }
    }
}

impl<D: Calling> Player<D> {
    /// Makes the calls. `create` makes the context with a number, and `before` is told each call's number, which for the
    /// steps that clear up is past the last.
    #[inline]
    pub fn play(&mut self, program: &Program, create: impl Fn(usize) -> Context, mut before: impl FnMut(usize)) {
        if self.contexts.len() < program.lasting.len() || self.chunks.len() < program.places {
            self.contexts.resize_with(self.contexts.len().max(program.lasting.len()), || None);
            self.headers.resize(self.contexts.len(), std::ptr::null_mut());
            self.chunks.resize(self.chunks.len().max(program.places), (NonNull::dangling(), 0));
        }
        for (context, &is_lasting) in program.lasting.iter().enumerate() {
            if is_lasting && self.contexts[context].is_none() {
                self.put(context, create(context));
            }
        }
        for (at, &Step { action, context, place, size }) in program.steps.iter().enumerate() {
            before(at);
            let (context, place, size) = (usize::from(context), place as usize, size as usize);
            // SAFETY: the program was checked, so the numbers are within the tables, and what a step uses was made
            // earlier in this run, or just above, and is still live. A chunk has the size that is kept beside it.
            unsafe {
                let header = *self.headers.get_unchecked(context);
                let chunk = match action {
                    Action::Palloc => touched(Calls::<D>::palloc::<false>(header, size), 0, size),
                    Action::PallocForList => touched(Calls::<D>::palloc::<true>(header, size), 0, size),
                    Action::Palloc0 => Calls::<D>::palloc0(header, size),
                    Action::Repalloc => {
                        let (chunk, old_size) = *self.chunks.get_unchecked(place);
                        touched(Calls::<D>::repalloc(header, chunk, old_size, size), old_size, size)
                    }
                    other => {
                        match other {
                            Action::Pfree => Calls::<D>::pfree(header, self.chunks.get_unchecked(place).0),
                            Action::Create => self.put(context, create(context)),
                            Action::Reset => ((*header).methods.reset)(header),
                            _ => self.contexts[context] = None,
                        }
                        continue;
                    }
                };
                *self.chunks.get_unchecked_mut(place) = (chunk, size);
            }
        }
    }

    fn put(&mut self, number: usize, context: Context) {
        self.headers[number] = context.header().as_ptr();
        self.contexts[number] = Some(context);
    }
}

/// Writes to each cache line from `start` up to `size`, as a server's code would on filling the chunk.
#[inline(always)]
unsafe fn touched(chunk: Chunk, start: usize, size: usize) -> Chunk {
    // SAFETY: the caller passes a chunk of `size` bytes.
    let touch = |at: usize| unsafe { chunk.add(at).write_volatile(1) };
    if start < size {
        (start..size - 1).step_by(CACHE_LINE).for_each(touch);
        touch(size - 1);
    }
    chunk
}
