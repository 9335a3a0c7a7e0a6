//! `.safetensors`, and the `.fvecs` and `.fbin` families.

#![no_main]

use gpu_formats::Format::*;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (file, choice) = gpu_fuzz::split(input);
    for format in [Safetensors, Fvecs, Ivecs, Bvecs, Fbin, Ibin, U8bin, I8bin] {
        gpu_fuzz::read(file, format, choice);
    }
});
