//! `.npy`, alone and within `.npz`.

#![no_main]

use gpu_formats::Format;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (file, choice) = gpu_fuzz::split(input);
    gpu_fuzz::read(file, if file.starts_with(b"PK") { Format::Npz } else { Format::Npy }, choice);
});
