//! The common methods of [`VectorIndex`](crate::VectorIndex) as inherent ones, callable without
//! importing the trait.

/// Defines them, in an index's `impl` block.
#[macro_export]
#[doc(hidden)]
macro_rules! inherent_index_methods {
    () => {
        $crate::inherent_index_methods! { &self:
            /// How distances are measured.
            metric() -> $crate::Metric;
            /// The number of rows.
            len() -> usize;
            /// Whether there are no rows.
            is_empty() -> bool;
            /// The length of a row.
            dim() -> usize;
            /// The ids of the rows.
            ids() -> impl Iterator<Item = u64> + Clone;
            /// Whether there is a row with `id`.
            contains(id: u64) -> bool;
            /// The row with `id`, as it was given. It is an error if there is none.
            row(id: u64) -> Result<std::borrow::Cow<'_, [f32]>, $crate::GpuError>;
            /// The label of the row with `id`, if it has one.
            label(id: u64) -> Option<&str>;
            /// The name of each element of a vector, if they have been set.
            column_names() -> Option<&[String]>;
            /// The `k` rows nearest to `query`, nearest first, or all that pass the filter.
            search(query: &[f32], k: usize, params: &$crate::SearchParams<'_>)
                -> Result<Vec<$crate::Hit>, $crate::GpuError>;
            /// [`search`](Self::search) for each row of `queries`, on all threads.
            search_batch(queries: impl $crate::Rows, k: usize, params: &$crate::SearchParams<'_>)
                -> Result<$crate::Neighbors, $crate::GpuError>;
        }
        $crate::inherent_index_methods! { &mut self:
            /// Adds `rows`, with one id for each. An id that is here already is an error.
            add(ids: impl IntoIterator<Item: std::borrow::Borrow<u64>>, rows: impl $crate::Rows)
                -> Result<(), $crate::GpuError>;
            /// Adds `rows` under new ids, which follow the highest that the index has ever had.
            add_rows(rows: impl $crate::Rows) -> Result<std::ops::Range<u64>, $crate::GpuError>;
            /// Adds `rows`, with one id for each, replacing any that have those ids.
            upsert(ids: impl IntoIterator<Item: std::borrow::Borrow<u64>>, rows: impl $crate::Rows)
                -> Result<(), $crate::GpuError>;
            /// Removes the rows with `ids`. An id that is not here, or is given twice, is an error.
            remove(ids: impl IntoIterator<Item: std::borrow::Borrow<u64>>)
                -> Result<(), $crate::GpuError>;
            /// Labels the row with `id`. The label outlasts an upsert, and goes with the row.
            set_label(id: u64, label: &str) -> Result<(), $crate::GpuError>;
            /// Names the elements of a vector, as a table's header does.
            set_column_names(names: Vec<String>) -> Result<(), $crate::GpuError>;
        }
    };
    (&self: $($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self, $($argument: $type),*) -> $output {
            $crate::VectorIndex::$name(self, $($argument),*)
        }
    )*};
    (&mut self: $($(#[$doc:meta])* $name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        $(#[$doc])*
        pub fn $name(&mut self, $($argument: $type),*) -> $output {
            $crate::VectorIndex::$name(self, $($argument),*)
        }
    )*};
}
