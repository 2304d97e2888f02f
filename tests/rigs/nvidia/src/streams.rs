//! Streams and events. Work runs as late as CUDA allows: only when something waits for it.

use std::collections::VecDeque;

use crate::driver::{Driver, Handle, Launch};
use crate::error::{Code, Result};

/// The stream that a null handle stands for.
pub const DEFAULT_STREAM: Handle = 0;

/// A place in a stream: it is reached once this many items have run.
#[derive(Clone, Copy)]
pub struct Mark {
    stream: Handle,
    count: usize,
}

pub enum Work {
    Launch(Box<Launch>),
    Write { to: u64, bytes: Vec<u8> },
    Copy { to: u64, from: u64, size: usize },
    Wait(Mark),
}

#[derive(Default)]
struct Stream {
    waiting: VecDeque<Work>,
    finished: usize,
}

pub struct Streams {
    streams: Vec<Stream>,
    /// Where each event was last recorded. A handle counts from 1.
    events: Vec<Option<Mark>>,
}

impl Streams {
    pub fn new() -> Self {
        Self {
            streams: vec![Stream::default()],
            events: Vec::new(),
        }
    }

    pub fn create_stream(&mut self) -> Handle {
        self.streams.push(Stream::default());
        self.streams.len() - 1
    }

    pub fn create_event(&mut self) -> Handle {
        self.events.push(None);
        self.events.len()
    }

    fn stream(&mut self, handle: Handle) -> Result<&mut Stream> {
        let stream = self.streams.get_mut(handle);
        stream.ok_or_else(|| Code::InvalidHandle.because("not a stream"))
    }

    pub fn event(&mut self, handle: Handle) -> Result<&mut Option<Mark>> {
        let event = self.events.get_mut(handle.wrapping_sub(1));
        event.ok_or_else(|| Code::InvalidHandle.because("not an event"))
    }

    pub fn push(&mut self, stream: Handle, work: Work) -> Result<()> {
        self.stream(stream)?.waiting.push_back(work);
        Ok(())
    }

    /// The place after all that the stream has been given.
    pub fn end_of(&mut self, handle: Handle) -> Result<Mark> {
        let stream = self.stream(handle)?;
        Ok(Mark {
            stream: handle,
            count: stream.finished + stream.waiting.len(),
        })
    }
}

impl Driver {
    pub fn run_to(&mut self, mark: Mark) -> Result<()> {
        loop {
            let stream = self.streams.stream(mark.stream)?;
            if stream.finished >= mark.count {
                return Ok(());
            }
            stream.finished += 1;
            match stream
                .waiting
                .pop_front()
                .expect("a mark lies within its stream")
            {
                Work::Launch(launch) => self.execute(&launch)?,
                Work::Write { to, bytes } => {
                    self.memory.slice(to, bytes.len())?.copy_from_slice(&bytes)
                }
                Work::Copy { to, from, size } => {
                    let bytes = self.memory.slice(from, size)?.to_vec();
                    self.memory.slice(to, size)?.copy_from_slice(&bytes);
                }
                Work::Wait(other) => self.run_to(other)?,
            }
        }
    }

    pub fn synchronize(&mut self, stream: Handle) -> Result<()> {
        let end = self.streams.end_of(stream)?;
        self.run_to(end)
    }

    pub fn synchronize_all(&mut self) -> Result<()> {
        (0..self.streams.streams.len()).try_for_each(|stream| self.synchronize(stream))
    }
}
