//! LAPACK's option letters, as types.

/// Whether a matrix enters a routine transposed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transpose {
    /// As it is stored.
    No,
    /// Transposed.
    Yes,
}

impl Transpose {
    pub(crate) fn flipped(self) -> Self {
        if self == Self::Yes { Self::No } else { Self::Yes }
    }

    /// The stored shape of a matrix that is `rows` × `columns` once this is applied.
    pub(crate) fn stored(self, rows: usize, columns: usize) -> (usize, usize) {
        if self == Self::Yes { (columns, rows) } else { (rows, columns) }
    }
}

/// The side from which a matrix multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// `A · X`.
    Left,
    /// `X · A`.
    Right,
}

impl Side {
    /// The order of a square matrix that multiplies an `m` × `n` one from this side.
    pub(crate) fn order(self, m: usize, n: usize) -> usize {
        if self == Self::Left { m } else { n }
    }
}

/// The triangle of a matrix that is used. The other is not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Triangle {
    /// On and above the diagonal.
    Upper,
    /// On and below the diagonal.
    Lower,
}

impl Triangle {
    pub(crate) fn flipped(self) -> Self {
        if self == Self::Upper { Self::Lower } else { Self::Upper }
    }
}

/// Where a triangular matrix's diagonal comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Diagonal {
    /// It is stored.
    NonUnit,
    /// It is all ones, and what is stored there is not read.
    Unit,
}

/// Whether [`syevd`](crate::syevd) finds eigenvectors as well as eigenvalues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Eigenvectors {
    /// The values alone.
    No,
    /// The vectors too.
    Yes,
}

/// Which singular vectors [`gesvd`](crate::gesvd) finds on one side of an `m` × `n` matrix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SingularVectors {
    /// None. Their buffer is not used, and may be empty.
    None,
    /// The first `min(m, n)`.
    Thin,
    /// A whole orthogonal matrix.
    Full,
}

impl SingularVectors {
    /// How many vectors of `len` elements that is, for a matrix with `values` singular values.
    pub(crate) fn count(self, len: usize, values: usize) -> usize {
        match self {
            Self::None => 0,
            Self::Thin => values,
            Self::Full => len,
        }
    }
}
