//! The conformance suite. Every case takes its expected values from outside the code under test.

/// Makes a test of each generic function, for each precision.
macro_rules! in_both_precisions {
    ($($case:ident),* $(,)?) => {$(
        mod $case {
            #[test]
            fn f32() {
                super::$case::<f32>();
            }

            #[test]
            fn f64() {
                super::$case::<f64>();
            }
        }
    )*};
}

mod array;
mod driver;
mod dynamic;
mod linalg;
mod ops;
mod search;
mod solver;
