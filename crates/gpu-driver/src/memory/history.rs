//! Orders the uses of a block of memory across streams.
//!
//! Only the streams are remembered. An event is recorded when a second stream comes along, not after
//! every use, so a program on one stream pays for none. The price is that the new stream waits for all
//! that the other stream has queued by then, not just for its use of this block.

use std::sync::Mutex;

use smallvec::SmallVec;

use crate::internal::lock;
use crate::{Result, Stream};

/// The streams that may still have work queued on a block. It stays with the block in the pool, so
/// the next owner's first write waits for the last owner's readers.
#[derive(Debug, Default)]
pub(super) struct StreamHistory(Mutex<Streams>);

#[derive(Debug, Default)]
struct Streams {
    writer: Option<Stream>,
    /// The other streams that have read since, each of which already waits for the writer.
    readers: SmallVec<[Stream; 2]>,
}

/// A block that is only ever read, each time on a new stream, must not keep them all alive.
const MAX_READERS: usize = 32;

impl StreamHistory {
    /// Records a read on `stream`, and makes it wait for the last write.
    pub fn read(&self, stream: &Stream) -> Result<()> {
        let mut streams = lock(&self.0);
        if streams.all().any(|known| known == stream) {
            return Ok(());
        }
        if let Some(writer) = &streams.writer {
            stream.wait_for_stream(writer)?;
        }
        if streams.readers.len() >= MAX_READERS {
            // Nobody can queue more on a stream that only we hold, so one wait is enough.
            streams.readers.retain(|reader| {
                !(reader.is_sole_owner() && stream.wait_for_stream(reader).is_ok())
            });
        }
        streams.readers.push(stream.clone());
        Ok(())
    }

    /// Records a write on `stream`, and makes it wait for every earlier use.
    pub fn write(&self, stream: &Stream) -> Result<()> {
        let mut streams = lock(&self.0);
        streams.all().try_for_each(|earlier| stream.wait_for_stream(earlier))?;
        streams.readers.clear();
        if streams.writer.as_ref() != Some(stream) {
            streams.writer = Some(stream.clone());
        }
        Ok(())
    }

    /// Waits until no work on the block is queued.
    pub fn synchronize(&self) {
        // A stream that has failed runs nothing more, and its next user gets the error.
        lock(&self.0).all().for_each(|stream| drop(stream.synchronize()));
    }
}

impl Streams {
    fn all(&self) -> impl Iterator<Item = &Stream> {
        self.writer.iter().chain(&self.readers)
    }
}
