//! The solver's routines, judged as LAPACK's are: by residuals in units of n·ε.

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

mod arguments;
mod cholesky;
mod eigen;
mod handle;
mod lu;
mod product;
mod qr;
mod reference;
mod samples;
mod scipy;
mod stored;
mod svd;
mod triangular;
mod tsqr;
