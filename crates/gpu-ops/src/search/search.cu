// Exact search. `screen.rs` explains the rules, and `distance.rs` has the same metrics.

#define INLINE __device__ __forceinline__
#define FULL_WARP 0xffffffffu
#define WARPS (THREADS / 32)
#define INFINITE __uint_as_float(0x7f800000u)

// The most rows screened between two merges.
#define ROUND 2048u
// Up to this k, a query's hits are kept in shared memory.
#define SHARED_K 512u
// Ranks after every hit.
#define NO_HIT (~0ull)

typedef unsigned long long u64;

enum Metric { L2, Cosine, InnerProduct };

// `first` numbers the first of `rows`.
struct Sizes { unsigned first, rows, dim, k; };
struct Bounded { float least, most; };
struct Margins { float slack, tiny; };

template <class T> INLINE T warp_sum(T value) {
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(FULL_WARP, value, distance);
    return value;
}

// The cosine, the squared distance or the inner product, computed by a whole warp.
template <Metric M> INLINE double compare(const float* a, const float* b, unsigned dim) {
    double sum = 0, a_square = 0, b_square = 0;
    for (unsigned i = threadIdx.x % 32; i < dim; i += 32) {
        const double x = a[i], y = b[i];
        sum = M == L2 ? fma(x - y, x - y, sum) : fma(x, y, sum);
        a_square = fma(x, x, a_square);
        b_square = fma(y, y, b_square);
    }
    sum = warp_sum(sum);
    if (M != Cosine || sum == 0) return sum;
    const double cosine = sum / sqrt(warp_sum(a_square) * warp_sum(b_square));
    return cosine > 1 ? 1 : cosine < -1 ? -1 : cosine;
}

// A warp for each row.
extern "C" __global__ void __launch_bounds__(THREADS)
similarities(const float* __restrict__ vectors, const float* __restrict__ query, float* scores, unsigned rows, unsigned dim) {
    const unsigned row = blockIdx.x * WARPS + threadIdx.x / 32;
    if (row >= rows) return;
    const double cosine = compare<Cosine>(query, vectors + (u64)row * dim, dim);
    if (threadIdx.x % 32 == 0) scores[row] = (float)cosine;
}

// A warp for each row. `fault` falls to the number of any row that is not finite.
extern "C" __global__ void __launch_bounds__(THREADS)
prepare(const float* __restrict__ raw, const float* __restrict__ centre, float* __restrict__ prepared, float* squares,
        unsigned* fault, const Sizes sizes, const Bounded bounded) {
    const unsigned row = blockIdx.x * WARPS + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= sizes.rows) return;
    raw += (u64)row * sizes.dim;
    prepared += (u64)row * sizes.dim;

    float square = 0;
    bool finite = true;
    for (unsigned i = lane; i < sizes.dim; i += 32) {
        const float value = raw[i] - centre[i];
        square = fma(value, value, square);
        finite = finite && isfinite(raw[i]);
    }
    if (!finite) atomicMin(fault, sizes.first + row);
    square = warp_sum(square);

    const bool has_bound = square >= bounded.least && square <= bounded.most;
    const float scale = METRIC == Cosine ? 1 / sqrt(square) : 1.0f;
    for (unsigned i = lane; i < sizes.dim; i += 32) prepared[i] = has_bound ? (raw[i] - centre[i]) * scale : 0.0f;
    if (lane == 0) squares[row] = has_bound ? square : INFINITE;
}

INLINE float weight(const Margins& m, float square) {
    return METRIC == InnerProduct && square != INFINITE ? m.slack * sqrt(square + m.tiny) : 1.0f;
}

INLINE float bonus(const Margins& m, float square) {
    if (square == INFINITE) return INFINITE;
    return METRIC == L2 ? -0.5f * (1 - m.slack) * square : METRIC == Cosine ? 0.0f : sqrt(square + m.tiny);
}

INLINE float limit(const Margins& m, float square, u64 farthest_key) {
    if (square == INFINITE || farthest_key == NO_HIT) return -INFINITE;
    const unsigned ordered = (unsigned)(farthest_key >> 32);
    const float farthest = __uint_as_float(ordered >> 31 ? ordered ^ 0x80000000u : ~ordered);
    return METRIC == L2       ? 0.5f * ((1 - m.slack) * square - farthest * farthest) - m.tiny
           : METRIC == Cosine ? 1 - m.slack - farthest
                              : -farthest - m.tiny;
}

// Keys order as integers just as hits do: by distance, then by row. Adding zero turns -0 into 0.
INLINE u64 key_of(double compared, unsigned row) {
    const double distance = METRIC == L2 ? sqrt(compared) : METRIC == Cosine ? 1 - compared : -compared;
    const unsigned bits = __float_as_uint((float)distance + 0.0f);
    return (u64)(bits >> 31 ? ~bits : bits ^ 0x80000000u) << 32 | row;
}

// Writes the least k of the sorted `kept` and the unsorted `found` to `merged`. Each key counts
// those that come before it, which is its place.
INLINE void merge(const u64* kept, unsigned k, const u64* found, unsigned count, u64* merged) {
    for (unsigned i = threadIdx.x; i < k + count; i += THREADS) {
        const u64 key = i < k ? kept[i] : found[i - k];
        unsigned place = i < k ? i : 0;
        for (unsigned left = i < k ? 0 : k; left > 0; left /= 2) {
            const unsigned step = left - left / 2;
            if (kept[place + step - 1] < key) place += step;
        }
        for (unsigned j = 0; j < count && place < k; j++) place += found[j] < key;
        if (place < k) merged[place] = key;
    }
}

// A block for each query, which brings its sorted `keys` up to date with one tile of rows.
extern "C" __global__ void __launch_bounds__(THREADS)
keep_nearest(const float* __restrict__ scores, const float* __restrict__ rows, const float* __restrict__ row_squares,
             const float* __restrict__ queries, const float* __restrict__ query_squares, u64* keys, u64* spare,
             const Sizes sizes, const Margins margins) {
    __shared__ u64 found[ROUND], lists[2][SHARED_K];
    __shared__ unsigned passed;
    const unsigned k = sizes.k;
    const float* const query = queries + (u64)blockIdx.x * sizes.dim;
    const float square = query_squares[blockIdx.x], query_weight = weight(margins, square);
    scores += (u64)blockIdx.x * sizes.rows;
    keys += (u64)blockIdx.x * k;

    u64* kept = k <= SHARED_K ? lists[0] : keys;
    u64* next = k <= SHARED_K ? lists[1] : spare + (u64)blockIdx.x * k;
    for (unsigned i = threadIdx.x; i < k; i += THREADS) kept[i] = sizes.first == 0 ? NO_HIT : keys[i];
    if (threadIdx.x == 0) passed = 0;
    __syncthreads();

    for (unsigned start = 0, end; start < sizes.rows; start = end) {
        // A round as long as all before it passes about k rows, so the first ones are short.
        end = min(sizes.rows, start + min(max(sizes.first + start, 32u), ROUND));
        const float least = limit(margins, square, kept[k - 1]);
        bool any = false;
        for (unsigned row = start + threadIdx.x; row < end; row += THREADS) {
            if (scores[row] + query_weight * bonus(margins, row_squares[row]) < least) continue;
            found[atomicAdd(&passed, 1u)] = row;
            any = true;
        }
        if (!__syncthreads_or(any)) continue;

        const unsigned count = passed;
        for (unsigned i = threadIdx.x / 32; i < count; i += WARPS) {
            const unsigned row = (unsigned)found[i];
            const double compared = compare<METRIC>(query, rows + (u64)row * sizes.dim, sizes.dim);
            __syncwarp();
            if (threadIdx.x % 32 == 0) found[i] = key_of(compared, sizes.first + row);
        }
        __syncthreads();
        merge(kept, k, found, count, next);
        u64* const merged = next;
        next = kept;
        kept = merged;
        if (threadIdx.x == 0) passed = 0;
        __syncthreads();
    }
    for (unsigned i = threadIdx.x; i < k; i += THREADS) keys[i] = kept[i];
}
