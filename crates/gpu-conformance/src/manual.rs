//! Makes doctests of the samples in the README and the manual, which no published crate can reach.

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!(concat!("../../../", $path))]
        struct $name;
    )*};
}

pages! {
    Readme: "README.md",
    GettingStarted: "docs/getting-started.md",
    Arrays: "docs/arrays.md",
    DynamicArrays: "docs/dynamic-arrays.md",
    Files: "docs/files.md",
    LinearAlgebra: "docs/linear-algebra.md",
    Search: "docs/search.md",
    Index: "docs/index.md",
    Ivf: "docs/ivf.md",
}
