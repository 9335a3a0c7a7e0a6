//! Has a C++ compiler compare each of our entry points with its declaration in NVIDIA's own headers.

use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::codegen::{self, Entry};
use crate::process::Run;
use crate::python::Environment;

/// Only `const` may differ, which is no part of how a function is called.
const PRELUDE: &str = "#include <cstdint>
#include <type_traits>

#include <cublas_v2.h>
#include <cuda.h>
#include <cufft.h>
#include <cusolverDn.h>
#include <nvrtc.h>

// We call the first version on purpose.
#undef cuEventElapsedTime
extern \"C\" decltype(cuEventElapsedTime_v2) cuEventElapsedTime;

template <class T> struct Bare { using Type = std::remove_const_t<T>; };
template <class T> struct Bare<T*> { using Type = typename Bare<std::remove_const_t<T>>::Type*; };
template <class R, class... P> struct Bare<R(P...)> { using Type = R(typename Bare<P>::Type...); };
template <class A, class B> constexpr bool agree = std::is_same_v<typename Bare<A>::Type, typename Bare<B>::Type>;

// The only values that we declare ourselves.
static_assert(CUSOLVER_EIG_MODE_NOVECTOR == 0 && CUSOLVER_EIG_MODE_VECTOR == 1);
static_assert(CUFFT_FORWARD == -1 && CUFFT_INVERSE == 1);
";

/// The `environment` has the wheels of one CUDA release.
pub fn check(environment: &Environment) -> Result<()> {
    let entries = codegen::entry_points(crate::root())?;
    let assertions =
        entries.iter().map(|(entry, status)| assertion(entry, status)).collect::<String>();
    let file = environment.folder.join("entry_points.cpp");
    fs::write(&file, format!("{PRELUDE}{assertions}"))?;

    let mut compiler = Command::new("g++");
    for wheel in fs::read_dir(environment.site_packages()?.join("nvidia"))? {
        let headers = wheel?.path().join("include");
        if headers.is_dir() {
            compiler.arg("-isystem").arg(headers);
        }
    }
    compiler.args(["-std=c++17", "-fsyntax-only"]).arg(file).run()?;
    println!("All {} entry points agree with NVIDIA's headers", entries.len());
    Ok(())
}

/// The headers overload some names for C++. `pick` takes the one whose parameters, pointers aside, are ours.
fn assertion(Entry { symbol, parameters }: &Entry, status: &str) -> String {
    let types: Vec<_> = parameters.iter().map(|(_, rust)| c_type(rust)).collect();
    let mut deduced = vec!["class R".to_owned()];
    let mut pattern = types.clone();
    for (index, pointer) in pattern.iter_mut().enumerate().filter(|(_, it)| it.ends_with('*')) {
        *pointer = format!("P{index}");
        deduced.push(format!("class P{index}"));
    }
    let [types, deduced, pattern] = [types, deduced, pattern].map(|list| list.join(", "));
    format!(
        "template <{deduced}> auto pick_{symbol}(R (*function)({pattern})) -> decltype(function);\n\
         static_assert(agree<decltype(pick_{symbol}({symbol})), {status} (*)({types})>, \"{symbol}\");\n"
    )
}

fn c_type(rust: &str) -> String {
    if let Some(target) = rust.strip_prefix("*mut ").or(rust.strip_prefix("*const ")) {
        return c_type(target) + "*";
    }
    let name = match rust {
        "c_uint" => "unsigned",
        "c_uchar" => "unsigned char",
        "c_schar" => "signed char",
        "c_longlong" => "long long",
        "usize" => "size_t",
        "f32" => "float",
        "f64" => "double",
        other => other.strip_prefix("c_").unwrap_or(other),
    };
    name.into()
}
