//! Word vectors in text and binary, and telling formats apart.

#![no_main]

use gpu_formats::Format;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (file, choice) = gpu_fuzz::split(input);
    std::hint::black_box(Format::detect(&gpu_fuzz::input(file)).ok());
    gpu_fuzz::read(file, Format::Words, choice);
    gpu_fuzz::read(file, Format::Word2vec, choice);
});
