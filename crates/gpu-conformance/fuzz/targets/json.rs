//! JSON Lines, as a matrix and by column.

#![no_main]

use gpu_formats::Format;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (file, choice) = gpu_fuzz::split(input);
    gpu_fuzz::read(file, Format::JsonLines, choice);
    gpu_fuzz::read_columns(file, Format::JsonLines, choice);
});
