//! Delimited tables, as a matrix and by column.

#![no_main]

use gpu_formats::Format;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (file, choice) = gpu_fuzz::split(input);
    gpu_fuzz::read(file, Format::Table, choice);
    gpu_fuzz::read_columns(file, Format::Table, choice);
});
