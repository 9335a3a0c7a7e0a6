// Factorisations of many small matrices in one launch. `T`, `SHARED_ELEMENTS` and `Layout` are defined
// ahead of this text.
//
// A block is one warp, and a team of its threads takes a matrix. A thread works on whole columns, so
// nothing is summed across threads, and barriers are all that order them. Every thread of a block comes
// to every barrier: a team past the end of the batch works on zeros.

#define INLINE __device__ __forceinline__

constexpr int THREADS = 32;
constexpr bool IS_DOUBLE = sizeof(T) == 8;
constexpr T EPSILON = IS_DOUBLE ? 0x1p-53 : 0x1p-24;
constexpr int MAX_SWEEPS = 60;

// Each team has `workspace` elements: of `spill`, or of shared memory if that is null.
struct Teams { Index size, workspace; };

struct Team {
    int member, size;
    Index matrix;
    T* workspace;
};

INLINE Team join_team(Teams teams, T* spill) {
    __shared__ T shared[SHARED_ELEMENTS];
    const int size = int(teams.size), team_index = threadIdx.x / size;
    const Index matrix = Index(blockIdx.x) * (THREADS / size) + team_index;
    return {int(threadIdx.x) % size, size, matrix, spill ? spill + matrix * teams.workspace : shared + team_index * teams.workspace};
}

// A working copy. Its rows are contiguous and an odd distance apart, which keeps threads off each
// other's banks whether they take columns or rows.
struct Matrix {
    T* first;
    int rows, columns;

    INLINE T& operator()(int row, int column) const { return first[row * (columns | 1) + column]; }
    INLINE T* end() const { return first + rows * (columns | 1); }
};

template <class Element> INLINE void fill(Team team, Matrix a, Element element) {
    for (int item = team.member; item < a.rows * a.columns; item += team.size) {
        a(item % a.rows, item / a.rows) = element(item % a.rows, item / a.rows);
    }
    __syncthreads();
}

INLINE void load(Team team, Matrix a, const T* from, Layout layout) {
    fill(team, a, [&](int row, int column) {
        return team.matrix < layout.count ? from[layout.at(row, column, team.matrix)] : T(0);
    });
}

template <class Element> INLINE void store(Team team, T* to, Layout layout, Element element) {
    const int rows = int(layout.rows), len = team.matrix < layout.count ? rows * int(layout.columns) : 0;
    for (int item = team.member; item < len; item += team.size) {
        to[layout.at(item % rows, item / rows, team.matrix)] = element(item % rows, item / rows);
    }
}

// Householder QR

// Applies the reflection that is stored in column `j` to the later columns.
INLINE void reflect(Team team, Matrix a, int j, T tau) {
    for (int column = j + 1 + team.member; column < a.columns; column += team.size) {
        T product = a(j, column);
        for (int row = j + 1; row < a.rows; ++row) product = fma(a(row, j), a(row, column), product);
        product *= -tau;
        a(j, column) += product;
        for (int row = j + 1; row < a.rows; ++row) a(row, column) = fma(product, a(row, j), a(row, column));
    }
    __syncthreads();
}

// LAPACK's geqr2, for `count` columns. Each thread finds the whole reflection for itself, in
// units that keep squares in range.
INLINE void triangularize(Team team, Matrix a, T* taus, int count) {
    constexpr T LARGE = IS_DOUBLE ? 0x1p400 : 0x1p40, SCALE = IS_DOUBLE ? 0x1p600 : 0x1p90;
    for (int j = 0; j < count; ++j) {
        T below = 0;
        for (int row = j + 1; row < a.rows; ++row) below = fmax(below, fabs(a(row, j)));
        const T largest = fmax(below, fabs(a(j, j)));
        const T scale = largest < 1 / LARGE ? SCALE : largest > LARGE ? 1 / SCALE : T(1);
        const T alpha = a(j, j) * scale;
        T square = 0;
        for (int row = a.rows - 1; row >= j; --row) square = fma(a(row, j) * scale, a(row, j) * scale, square);
        const T beta = -copysign(sqrt(square), alpha), tau = below > 0 ? (beta - alpha) / beta : T(0);
        __syncthreads();

        for (int row = j + team.member; row < a.rows && below > 0; row += team.size) {
            a(row, j) = row == j ? beta / scale : a(row, j) * scale / (alpha - beta);
        }
        if (team.member == 0) taus[j] = tau;
        __syncthreads();
        reflect(team, a, j, tau);
    }
}

// LAPACK's org2r: the first `count` reflections become their product.
INLINE void accumulate(Team team, Matrix a, const T* taus, int count) {
    for (int j = a.columns - 1; j >= 0; --j) {
        const T tau = j < count ? taus[j] : T(0);
        if (j < count) reflect(team, a, j, tau);
        for (int row = team.member; row < a.rows; row += team.size) {
            a(row, j) = row == j ? 1 - tau : row > j && j < count ? -tau * a(row, j) : T(0);
        }
        __syncthreads();
    }
}

extern "C" __global__ void __launch_bounds__(THREADS)
factor_qr(Teams teams, T* spill, T* matrices, Layout layout, T* taus) {
    const Team team = join_team(teams, spill);
    const Matrix a = {team.workspace, int(layout.rows), int(layout.columns)};
    const Index count = min(layout.rows, layout.columns);
    load(team, a, matrices, layout);
    triangularize(team, a, a.end(), int(count));
    store(team, matrices, layout, a);
    store(team, taus, {count, 1, layout.count, 1, 0, count}, [&](int j, int) { return a.end()[j]; });
}

extern "C" __global__ void __launch_bounds__(THREADS)
form_q(Teams teams, T* spill, T* matrices, Layout layout, const T* taus, Index count) {
    const Team team = join_team(teams, spill);
    const Matrix a = {team.workspace, int(layout.rows), int(layout.columns)};
    load(team, a, matrices, layout);
    accumulate(team, a, taus + min(team.matrix, layout.count - 1) * count, int(count));
    store(team, matrices, layout, a);
}

// Jacobi's methods. A matrix is finite, and its largest element is near one. The team has a thread for
// each pair of columns.

struct Pair { int p, q; };

// In round-robin order, all the pairs of a round are disjoint. A `q` of `n` or more means none.
INLINE Pair pair_of(int round, int member, int n) {
    const int last = (n - 1) | 1;
    if (2 * member > last) return {0, n};
    const int one = (round + member) % last, other = member == 0 ? last : (round + last - member) % last;
    return {min(one, other), max(one, other)};
}

// Rutishauser's form, whose rounding errors do not pile up in the vectors' lengths.
struct Rotation {
    T tangent, sine, half_tangent;

    // It makes the symmetric matrix [[pp, pq], [pq, qq]] diagonal, by the lesser angle.
    INLINE Rotation(T pp, T qq, T pq) {
        const T gap = (qq - pp) / 2;
        tangent = pq == 0 ? T(0) : pq / (gap + copysign(hypot(gap, pq), gap));
        const T secant = sqrt(fma(tangent, tangent, T(1)));
        sine = tangent / secant;
        half_tangent = tangent / (1 + secant);
    }

    INLINE void apply(T& x, T& y) const {
        const T old_x = x, old_y = y;
        x = fma(-sine, fma(half_tangent, old_x, old_y), old_x);
        y = fma(sine, fma(-half_tangent, old_y, old_x), old_y);
    }

    INLINE void apply_to_columns(Matrix a, Pair pair) const {
        for (int row = 0; row < a.rows; ++row) apply(a(row, pair.p), a(row, pair.q));
    }
};

// Runs sweeps of `step`, which has a barrier at its end and says whether it rotated, until none does.
template <class Step> INLINE void iterate(Team team, int n, Index count, int* info, Step step) {
    if (team.member == 0 && team.matrix < count) info[team.matrix] = 0;
    bool has_rotated = true;
    for (int sweep = 0; sweep < MAX_SWEEPS && __syncthreads_or(has_rotated); ++sweep) {
        has_rotated = false;
        for (int round = 0; round < ((n - 1) | 1); ++round) has_rotated |= step(pair_of(round, team.member, n));
    }
    if (has_rotated) info[team.matrix] = 1;
}

// `sources[i]` becomes the index of the value of rank `i`, in ascending order.
INLINE void rank(Team team, const T* values, int n, T* sources) {
    __syncthreads();
    for (int j = team.member; j < n; j += team.size) {
        int before = 0;
        for (int other = 0; other < n; ++other) before += values[other] < values[j] || (values[other] == values[j] && other < j);
        sources[before] = T(j);
    }
    __syncthreads();
}

// Only the triangle on `side` is read: 1 is the upper. `vectors` has no columns if none are wanted.
extern "C" __global__ void __launch_bounds__(THREADS)
decompose_symmetric(Teams teams, T* spill, T* matrices, Layout layout, int side, Layout vectors, T* w, int* info) {
    const Team team = join_team(teams, spill);
    const int n = int(layout.rows);
    const Matrix a = {team.workspace, n, n}, v = {a.end(), vectors.columns > 0 ? n : 0, n};
    fill(team, a, [&](int i, int j) {
        const int row = side > 0 ? min(i, j) : max(i, j);
        return team.matrix < layout.count ? matrices[layout.at(row, i + j - row, team.matrix)] : T(0);
    });
    fill(team, v, [](int i, int j) { return T(i == j); });

    iterate(team, n, layout.count, info, [&](Pair pair) {
        const int p = pair.p, q = min(pair.q, n - 1);
        const bool rotates = pair.q < n && fabs(a(p, q)) > EPSILON / 8;
        const T pp = rotates ? a(p, p) : T(0), qq = rotates ? a(q, q) : T(0), pq = rotates ? a(p, q) : T(0);
        const Rotation rotation(pp, qq, pq);
        if (rotates) {
            rotation.apply_to_columns(a, pair);
            rotation.apply_to_columns(v, pair);
        }
        __syncthreads();
        if (rotates) {
            for (int column = 0; column < n; ++column) rotation.apply(a(p, column), a(q, column));
            a(p, p) = fma(-rotation.tangent, pq, pp);
            a(q, q) = fma(rotation.tangent, pq, qq);
            a(p, q) = a(q, p) = 0;
        }
        __syncthreads();
        return rotates;
    });

    T* const values = v.end();
    T* const sources = values + n;
    for (int j = team.member; j < n; j += team.size) values[j] = a(j, j);
    rank(team, values, n, sources);
    store(team, w, {n, 1, layout.count, 1, 0, n}, [&](int j, int) { return values[int(sources[j])]; });
    store(team, matrices, vectors, [&](int i, int j) { return v(i, int(sources[j])); });
}

// Hestenes's one-sided method rotates the columns of a tall matrix until they are orthogonal. Their QR
// factorisation then gives U, which is orthogonal and complete whatever the rank. `left` and `right`
// are the layouts of U and V, and either may have no columns.
extern "C" __global__ void __launch_bounds__(THREADS)
decompose_tall(Teams teams, T* spill, const T* matrices, Layout layout, T* s, T* u, Layout left, T* v_out, Layout right, int* info) {
    const Team team = join_team(teams, spill);
    const int m = int(layout.rows), n = int(layout.columns);
    const Matrix a = {team.workspace, m, n}, v = {a.end(), n, n};
    load(team, a, matrices, layout);
    fill(team, v, [](int i, int j) { return T(i == j); });

    const T tolerance = 2 * EPSILON * sqrt(T(m)), negligible = EPSILON * EPSILON * EPSILON * EPSILON;
    iterate(team, n, layout.count, info, [&](Pair pair) {
        T pp = 0, qq = 0, pq = 0;
        for (int row = 0; row < m && pair.q < n; ++row) {
            const T x = a(row, pair.p), y = a(row, pair.q);
            pp = fma(x, x, pp);
            qq = fma(y, y, qq);
            pq = fma(x, y, pq);
        }
        const bool rotates = fmin(pp, qq) > negligible && fabs(pq) > tolerance * sqrt(pp) * sqrt(qq);
        if (rotates) {
            const Rotation rotation(pp, qq, pq);
            rotation.apply_to_columns(a, pair);
            if (right.columns > 0) rotation.apply_to_columns(v, pair);
        }
        __syncthreads();
        return rotates;
    });

    // The values are negated, so that the greatest ranks first.
    T* const values = team.workspace + teams.workspace - 2 * n;
    T* const sources = values + n;
    for (int j = team.member; j < n; j += team.size) {
        T square = 0;
        for (int row = 0; row < m; ++row) square = fma(a(row, j), a(row, j), square);
        values[j] = -sqrt(square);
    }
    rank(team, values, n, sources);
    store(team, s, {n, 1, layout.count, 1, 0, n}, [&](int j, int) { return -values[int(sources[j])]; });
    store(team, v_out, right, [&](int i, int j) { return v(i, int(sources[j])); });
    if (left.columns == 0) return;

    // Q takes the place of V, and its signs that of the values.
    const Matrix q = {a.end(), m, int(left.columns)};
    __syncthreads();
    fill(team, q, [&](int i, int j) { return j < n ? a(i, int(sources[j])) : T(0); });
    triangularize(team, q, a.first, n);
    for (int j = team.member; j < n; j += team.size) values[j] = q(j, j) < 0 ? T(-1) : T(1);
    __syncthreads();
    accumulate(team, q, a.first, n);
    store(team, u, left, [&](int i, int j) { return j < n ? values[j] * q(i, j) : q(i, j); });
}
