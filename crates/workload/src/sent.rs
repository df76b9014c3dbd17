//! A statement as a client sends it.

/// One execution of a statement.
#[derive(Clone, Copy, Debug)]
pub struct Sent<'a> {
    /// Its place among the workload's statements.
    pub index: usize,
    pub text: &'a str,
    pub parameters: &'a Parameters,
    /// Whether the client sends the next without waiting: after `\;`, or in a pipeline. Both then share a transaction.
    pub is_joined: bool,
}

/// The values of `$1`, `$2` and so on, as text. There are none unless a script gives them all.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parameters {
    text: String,
    ends: Vec<usize>,
}

impl Parameters {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.ends.iter().scan(0, |start, &end| Some(&self.text[std::mem::replace(start, end)..end]))
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.text.clear();
        self.ends.clear();
    }

    /// Adds the value that `write` appends.
    #[inline]
    pub(crate) fn push(&mut self, write: impl FnOnce(&mut String)) {
        write(&mut self.text);
        self.ends.push(self.text.len());
    }
}
