//! Arrays, judged against plain loops, ndarray and NumPy.

/// Makes a test of each generic function, for each element type.
macro_rules! for_every_type {
    ($($case:ident),* $(,)?) => {
        $(for_every_type!(@one $case: f32, f64, f16, bf16, i32, i64, u8, u32, bool);)*
    };
    (@one $case:ident: $($ty:ident),*) => {
        #[allow(non_camel_case_types)]
        mod $case {
            type f16 = gpu_array::f16;
            type bf16 = gpu_array::bf16;

            $(
                #[test]
                fn $ty() {
                    super::$case::<$ty>();
                }
            )*
        }
    };
}

mod accuracy;
mod contract;
mod errors;
mod files;
mod fusion;
mod interchange;
mod numpy;
mod operations;
mod pitfalls;
pub(crate) mod process;
mod products;
mod random;
mod reductions;
mod reference;
mod samples;
mod selection;
mod views;
