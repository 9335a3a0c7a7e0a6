//! The pages of one column chunk, decompressed.
//!
//! The parquet crate's own zstd needs a C compiler, and it allocates whatever size a page claims. So it
//! is told that nothing is compressed, and the pages are decompressed here, by decoders in Rust.

use std::io::{self, BufReader, Read};
use std::sync::Arc;

use ::parquet::basic::Compression;
use ::parquet::column::page::{Page, PageMetadata, PageReader};
use ::parquet::errors::{ParquetError, Result as ParquetResult};
use ::parquet::file::metadata::ColumnChunkMetaData;
use ::parquet::file::reader::{ChunkReader, Length, SerializedPageReader};
use flate2::read::MultiGzDecoder;
use ruzstd::decoding::StreamingDecoder;

use crate::error::{Error, Result, refuse};
use crate::source::Source;

/// Snappy encodes its longest copy, of 64 bytes, in three bytes.
const MAX_SNAPPY_RATIO: usize = 22;

fn external(error: impl Into<Error>) -> ParquetError {
    ParquetError::External(Box::new(error.into()))
}

/// A file, as the parquet crate reads one.
pub struct Bytes(pub Source);

impl Length for Bytes {
    fn len(&self) -> u64 {
        self.0.remaining()
    }
}

impl ChunkReader for Bytes {
    type T = BufReader<Source>;

    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        // Only headers are read this way.
        Ok(BufReader::with_capacity(512, self.0.after(start)))
    }

    fn get_bytes(&self, start: u64, len: usize) -> ParquetResult<bytes::Bytes> {
        let source = self.0.after(start);
        if len as u64 > source.remaining() {
            return Err(external(io::Error::from(io::ErrorKind::UnexpectedEof)));
        }
        Ok(source.peek(len as u64).map_err(external)?.into())
    }
}

pub struct Pages {
    compressed: SerializedPageReader<Bytes>,
    compression: Compression,
    /// What the footer claims of the whole chunk, which no page can exceed.
    max_bytes: u64,
    max_values: u64,
}

impl Pages {
    pub fn new(file: Arc<Bytes>, chunk: &ColumnChunkMetaData, rows: u64) -> Result<Self> {
        use Compression::{GZIP, SNAPPY, UNCOMPRESSED, ZSTD};
        let compression = chunk.compression();
        if !matches!(compression, UNCOMPRESSED | SNAPPY | GZIP(_) | ZSTD(_)) {
            let codec = chunk.compression_codec();
            refuse!("it is compressed with {codec:?}, and only snappy, gzip and zstd can be read");
        }
        let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        let len = chunk.compressed_size();
        if start < 0 || len < 0 || start as u64 + len as u64 > file.len() {
            refuse!("it is damaged: {} claims {len} bytes at {start}", chunk.column_path());
        }
        let plain = chunk.clone().into_builder().set_compression(UNCOMPRESSED).build()?;
        Ok(Self {
            compressed: SerializedPageReader::new(file, &plain, rows as usize, None)?,
            compression,
            max_bytes: chunk.uncompressed_size().clamp(0, i32::MAX.into()) as u64,
            max_values: chunk.num_values() as u64,
        })
    }

    fn decompressed(&self, mut page: Page) -> Result<Page> {
        // A version 2 data page starts with its levels, which are not compressed.
        let (buffer, levels, is_compressed) = match &mut page {
            Page::DataPage { buf, .. } | Page::DictionaryPage { buf, .. } => (buf, 0, true),
            Page::DataPageV2 {
                buf,
                def_levels_byte_len,
                rep_levels_byte_len,
                is_compressed,
                ..
            } => {
                let levels = *def_levels_byte_len as usize + *rep_levels_byte_len as usize;
                (buf, levels, *is_compressed)
            }
        };
        let Some((levels, compressed)) = buffer.split_at_checked(levels) else {
            refuse!("it is damaged: a page is shorter than its levels");
        };
        if is_compressed && !compressed.is_empty() && self.compression != Compression::UNCOMPRESSED
        {
            let mut bytes = levels.to_vec();
            self.decompress(compressed, &mut bytes)?;
            *buffer = bytes.into();
        }
        // Decoders allocate by this count, and each entry of a dictionary takes a byte at least.
        let limit =
            if page.is_dictionary_page() { page.buffer().len() as u64 } else { self.max_values };
        if u64::from(page.num_values()) > limit {
            refuse!(
                "it is damaged: a page claims {} values, and has room for {limit}",
                page.num_values()
            );
        }
        Ok(page)
    }

    fn decompress(&self, compressed: &[u8], out: &mut Vec<u8>) -> io::Result<()> {
        let too_long = || io::Error::other("a page unpacks to more than it claims");
        let decoder: Box<dyn Read> = match self.compression {
            Compression::SNAPPY => {
                let start = out.len();
                let len = snap::raw::decompress_len(compressed)?;
                if len > compressed.len().saturating_mul(MAX_SNAPPY_RATIO) {
                    return Err(too_long());
                }
                out.try_reserve_exact(len)?;
                out.resize(start + len, 0);
                snap::raw::Decoder::new().decompress(compressed, &mut out[start..])?;
                return Ok(());
            }
            Compression::GZIP(_) => Box::new(MultiGzDecoder::new(compressed)),
            _ => Box::new(StreamingDecoder::new(compressed).map_err(io::Error::other)?),
        };
        let len = decoder.take(self.max_bytes + 1).read_to_end(out)?;
        if len as u64 > self.max_bytes {
            return Err(too_long());
        }
        Ok(())
    }
}

impl Iterator for Pages {
    type Item = ParquetResult<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> ParquetResult<Option<Page>> {
        self.compressed
            .get_next_page()?
            .map(|page| self.decompressed(page).map_err(external))
            .transpose()
    }

    fn peek_next_page(&mut self) -> ParquetResult<Option<PageMetadata>> {
        self.compressed.peek_next_page()
    }

    fn skip_next_page(&mut self) -> ParquetResult<()> {
        self.compressed.skip_next_page()
    }

    fn at_record_boundary(&mut self) -> ParquetResult<bool> {
        self.compressed.at_record_boundary()
    }

    fn supports_deferred_dictionary(&self) -> bool {
        self.compressed.supports_deferred_dictionary()
    }

    fn take_deferred_dictionary(&mut self) -> ParquetResult<Option<Page>> {
        let page = self.compressed.take_deferred_dictionary()?;
        page.map(|page| self.decompressed(page).map_err(external)).transpose()
    }
}
