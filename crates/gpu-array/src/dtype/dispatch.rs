//! From a dtype, known at run time, to code that is generic over the Rust type.

/// `with_type!(class, dtype, T => expression)` evaluates the expression with `T` naming the Rust type
/// that kernels use for `dtype`. It is `None` if the type is not of that class.
///
/// `with_type!(float, dtype, T => size_of::<T>())` becomes:
///
/// ```text
/// match dtype {
///     DType::F32 => { type T = f32; Some(size_of::<T>()) }
///     DType::F64 => { type T = f64; Some(size_of::<T>()) }
///     _ => None,
/// }
/// ```
///
/// In place of a class, a caller may list the pairs itself, as the rules here do.
macro_rules! with_type {
    (float, $($rest:tt)*) => { with_type!([F32 f32, F64 f64], $($rest)*) };
    (complex, $($rest:tt)*) => { with_type!([ComplexF32 $crate::Complex<f32>, ComplexF64 $crate::Complex<f64>], $($rest)*) };
    (integer, $($rest:tt)*) => { with_type!([I32 i32, I64 i64, U8 u8, U32 u32, U64 u64], $($rest)*) };
    (number, $($rest:tt)*) => { with_type!([F32 f32, F64 f64, I32 i32, I64 i64, U8 u8, U32 u32, U64 u64], $($rest)*) };
    (bits, $($rest:tt)*) => { with_type!([I32 i32, I64 i64, U8 | Bool u8, U32 u32, U64 u64], $($rest)*) };
    (any, $($rest:tt)*) => { with_type!([F32 f32, F64 f64, I32 i32, I64 i64, U8 | Bool u8, U32 u32, U64 u64], $($rest)*) };
    // Reductions take a `u64` as an `i64`.
    (lane, $($rest:tt)*) => { with_type!([F32 f32, F64 f64, I32 i32, I64 i64, U8 | Bool u8, U32 u32], $($rest)*) };
    (signed, $($rest:tt)*) => { with_type!([I32 i32, I64 i64], $($rest)*) };
    (index, $($rest:tt)*) => { with_type!([U32 u32, I64 i64], $($rest)*) };
    (f32, $($rest:tt)*) => { with_type!([F32 f32], $($rest)*) };
    (f64, $($rest:tt)*) => { with_type!([F64 f64], $($rest)*) };
    (i64, $($rest:tt)*) => { with_type!([I64 i64], $($rest)*) };
    (bool, $($rest:tt)*) => { with_type!([Bool u8], $($rest)*) };
    ([$($($variant:ident)|+ $ty:ty),*], $dtype:expr, $alias:ident => $body:expr) => {
        match $dtype {
            $($($crate::DType::$variant)|+ => {
                #[allow(dead_code)]
                type $alias = $ty;
                Some($body)
            })*
            _ => None,
        }
    };
}

/// `with_size!(bytes, T => expression)` names a plain `T` of an element's size, for kernels that only
/// move elements.
macro_rules! with_size {
    ($bytes:expr, $alias:ident => $body:expr) => {
        with_size!(@sizes [1 u8, 2 u16, 4 u32, 8 u64], [u64; 2], $bytes, $alias => $body)
    };
    (@sizes [$($size:literal $ty:ty),*], $largest:ty, $bytes:expr, $alias:ident => $body:expr) => {
        match $bytes {
            $($size => {
                type $alias = $ty;
                $body
            })*
            _ => {
                type $alias = $largest;
                $body
            }
        }
    };
}

pub(crate) use {with_size, with_type};
