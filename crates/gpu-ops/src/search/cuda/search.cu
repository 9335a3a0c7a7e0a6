// Exact search. `screen.rs` and `codes.rs` explain the rules, and `distance.rs` has the same metrics.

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

// A row of halves has this length, so its products fit a half too.
#define HALF_LENGTH 128.0f

typedef unsigned long long u64;

enum Metric { L2, Cosine, InnerProduct };

// `first` numbers the first of `rows`.
struct Sizes { unsigned first, rows, dim, k; };
struct Bounded { float least, most; };
// `rounding` bounds the error of a cosine that is computed in halves.
struct Margins { float slack, tiny, rounding; };
struct Query { float step, length, error, weight; };
struct Terms { float steps[32], lengths[32], errors[32], biases[32]; };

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

// For a number well within the range of halves, to the nearest even.
INLINE unsigned short to_half(float value) {
    const unsigned all = __float_as_uint(value), x = all & 0x7fffffffu;
    const unsigned bits = x < 0x38800000u ? __float_as_uint(__uint_as_float(x) + 0.5f) - 0x3f000000u
                                          : (x - 0x38000000u + 0xfffu + (x >> 13 & 1u)) >> 13;
    return (unsigned short)(bits | (all >> 16 & 0x8000u));
}

INLINE float from_half(unsigned short bits) { return __uint_as_float((bits & 0x8000u) << 16 | (bits & 0x7fffu) << 13) * 0x1p112f; }

// At least the length of a prepared row, however much of its square was lost to underflow.
INLINE float length_of(const Margins& m, float square) { return sqrt(square + m.tiny); }

// A warp for each row. Rows become `pitch` floats, or that many halves of their direction.
// `fault` falls to the number of any row that is not finite.
extern "C" __global__ void __launch_bounds__(THREADS)
prepare(const float* __restrict__ raw, const float* __restrict__ centre, void* prepared, unsigned pitch, unsigned in_halves,
        float* squares, unsigned* fault, const Sizes sizes, const Bounded bounded, const Margins margins) {
    const unsigned row = blockIdx.x * WARPS + threadIdx.x / 32, lane = threadIdx.x % 32;
    if (row >= sizes.rows) return;
    raw += (u64)row * sizes.dim;

    float square = 0;
    bool finite = true;
    for (unsigned i = lane; i < sizes.dim; i += 32) {
        const float value = METRIC == Cosine ? raw[i] : raw[i] - centre[i];
        square = fma(value, value, square);
        finite = finite && isfinite(raw[i]);
    }
    if (!finite) atomicMin(fault, sizes.first + row);
    square = warp_sum(square);

    const bool has_bound = square >= bounded.least && square <= bounded.most;
    const float scale = METRIC == Cosine ? 1 / sqrt(square) : 1.0f;
    const auto value = [&](unsigned i) { return has_bound && i < sizes.dim ? raw[i] * scale - centre[i] : 0.0f; };
    square = 0;
    for (unsigned i = lane; i < sizes.dim; i += 32) square = fma(value(i), value(i), square);
    square = warp_sum(square);

    const float to_direction = HALF_LENGTH / length_of(margins, square);
    for (unsigned i = lane; i < pitch; i += 32) {
        if (in_halves) ((unsigned short*)prepared)[(u64)row * pitch + i] = to_half(value(i) * to_direction);
        else ((float*)prepared)[(u64)row * pitch + i] = value(i);
    }
    if (lane == 0) squares[row] = has_bound ? square : INFINITE;
}

// A thread for each row, and so a warp for each panel of codes, which it reads once for up to SCANNED
// queries. A score is the most that the left side of the screen's test can be.
extern "C" __global__ void __launch_bounds__(THREADS)
scan(const int* __restrict__ codes, const Terms* __restrict__ terms, const int* __restrict__ words,
     const Query* __restrict__ queries, float* scores, unsigned rows, unsigned groups, unsigned count) {
    const unsigned row = blockIdx.x * THREADS + threadIdx.x, lane = row % 32;
    if (row >= rows) return;
    codes += (u64)(row - lane) * groups + lane;
    terms += row / 32;

    int sums[SCANNED];
#pragma unroll
    for (unsigned i = 0; i < SCANNED; i++) sums[i] = i < count ? words[i] : 0;
    words += count;
#pragma unroll 4
    for (unsigned group = 0; group < groups; group++) {
        const int code = codes[group * 32];
#pragma unroll
        for (unsigned i = 0; i < SCANNED; i++)
            if (i < count) sums[i] = __dp4a(code, words[group * count + i], sums[i]);
    }
    const float step = terms->steps[lane], length = terms->lengths[lane];
    const float error = terms->errors[lane], bias = terms->biases[lane];
#pragma unroll
    for (unsigned i = 0; i < SCANNED; i++) {
        if (i >= count) break;
        const Query query = queries[i];
        const float rest = query.error * length + query.length * error + query.weight * bias;
        scores[(u64)i * rows + row] = sums[i] * step * query.step + rest;
    }
}

INLINE float weight(const Margins& m, float square) {
    return METRIC == InnerProduct && square != INFINITE ? m.slack * sqrt(square + m.tiny) : 1.0f;
}

INLINE float bias(const Margins& m, float square) {
    if (square == INFINITE) return INFINITE;
    return METRIC == InnerProduct ? sqrt(square + m.tiny) : -0.5f * (1 - m.slack) * square;
}

INLINE float limit(const Margins& m, float square, u64 farthest_key) {
    if (square == INFINITE || farthest_key == NO_HIT) return -INFINITE;
    const unsigned ordered = (unsigned)(farthest_key >> 32);
    const float farthest = __uint_as_float(ordered >> 31 ? ordered ^ 0x80000000u : ~ordered);
    return METRIC == L2       ? 0.5f * ((1 - m.slack) * square - farthest * farthest) - m.tiny
           : METRIC == Cosine ? 0.5f * (1 - m.slack) * square - farthest - m.slack
                              : -farthest - m.tiny;
}

// Keys order as integers just as hits do: by distance, then by row. Adding zero turns -0 into 0.
INLINE u64 key_of(double compared, unsigned row) {
    const double distance = METRIC == L2 ? sqrt(compared) : METRIC == Cosine ? 1 - compared : -compared;
    const unsigned bits = __float_as_uint((float)distance + 0.0f);
    return (u64)(bits >> 31 ? ~bits : bits ^ 0x80000000u) << 32 | row;
}

// Writes the smallest k of the sorted `kept` and the unsorted `found` to `merged`. A key's position is
// the number of keys that are smaller.
INLINE void merge(const u64* kept, unsigned k, const u64* found, unsigned count, u64* merged) {
    for (unsigned i = threadIdx.x; i < k + count; i += THREADS) {
        const u64 key = i < k ? kept[i] : found[i - k];
        unsigned position = i < k ? i : 0;
        for (unsigned left = i < k ? 0 : k; left > 0; left /= 2) {
            const unsigned step = left - left / 2;
            if (kept[position + step - 1] < key) position += step;
        }
        for (unsigned j = 0; j < count && position < k; j++) position += found[j] < key;
        if (position < k) merged[position] = key;
    }
}

// A score is a product of floats, a product of halves, or the whole left side of the screen's test.
enum Scores { Floats, Halves, Bounds };

// A block for each query and segment of a tile of rows, which brings its own sorted `keys` up to date.
// A query's scores are `pitch` apart from the next one's. Without `allowed`, every row is. `ranked` grows
// by the rows that pass.
template <Scores KIND> INLINE void
keep_nearest(const void* __restrict__ scores, unsigned pitch, const float* __restrict__ rows, const float* __restrict__ row_squares,
             const float* __restrict__ queries, const float* __restrict__ query_squares, const unsigned* __restrict__ allowed,
             u64* keys, u64* spare, unsigned* ranked, const Sizes sizes, const Margins margins) {
    __shared__ u64 found[ROUND], lists[2][SHARED_K];
    __shared__ unsigned passed;
    const unsigned k = sizes.k;
    const float* const query = queries + (u64)blockIdx.x * sizes.dim;
    const float square = query_squares[blockIdx.x], query_weight = weight(margins, square);
    const float query_length = length_of(margins, square);
    const auto left_side = [&](unsigned row) {
        const u64 at = (u64)blockIdx.x * pitch + row;
        if constexpr (KIND == Bounds) {
            return ((const float*)scores)[at];
        } else if constexpr (KIND == Floats) {
            return ((const float*)scores)[at] + query_weight * bias(margins, row_squares[row]);
        } else {
            const float cosine = from_half(((const unsigned short*)scores)[at]) * (1 / (HALF_LENGTH * HALF_LENGTH));
            const float lengths = query_length * length_of(margins, row_squares[row]);
            return (cosine + margins.rounding) * lengths + query_weight * bias(margins, row_squares[row]);
        }
    };
    const u64 list = (u64)blockIdx.x * gridDim.y + blockIdx.y;
    keys += list * k;

    u64* kept = k <= SHARED_K ? lists[0] : keys;
    u64* next = k <= SHARED_K ? lists[1] : spare + list * k;
    for (unsigned i = threadIdx.x; i < k; i += THREADS) kept[i] = sizes.first == 0 ? NO_HIT : keys[i];
    if (threadIdx.x == 0) passed = 0;
    __syncthreads();

    const unsigned each = (sizes.rows + gridDim.y - 1) / gridDim.y;
    const unsigned begin = blockIdx.y * each, stop = min(sizes.rows, begin + each);
    for (unsigned start = begin, end; start < stop; start = end) {
        // A round as long as all before it passes about k rows, so the first ones are short.
        end = min(stop, start + min(max(sizes.first / gridDim.y + start - begin, 32u), ROUND));
        const float least = limit(margins, square, kept[k - 1]);
        float sides[ROUND / THREADS];
#pragma unroll
        for (unsigned i = 0; i < ROUND / THREADS; i++) {
            if (start + i * THREADS < end) sides[i] = left_side(min(start + i * THREADS + threadIdx.x, end - 1));
        }
        bool any = false;
#pragma unroll
        for (unsigned i = 0; i < ROUND / THREADS; i++) {
            const unsigned row = start + i * THREADS + threadIdx.x;
            if (row >= end || sides[i] < least) continue;
            if (allowed && !(allowed[(sizes.first + row) / 32] >> (sizes.first + row) % 32 & 1)) continue;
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
        if (threadIdx.x == 0) {
            passed = 0;
            if (KIND == Halves) atomicAdd(ranked, count);
        }
        __syncthreads();
    }
    for (unsigned i = threadIdx.x; i < k; i += THREADS) keys[i] = kept[i];
}

#define KEEP_NEAREST(name, kind)                                                                                            \
    extern "C" __global__ void __launch_bounds__(THREADS, 2)                                                                \
    name(const void* scores, unsigned pitch, const float* rows, const float* row_squares, const float* queries,             \
         const float* query_squares, const unsigned* allowed, u64* keys, u64* spare, unsigned* ranked, const Sizes sizes,   \
         const Margins margins) {                                                                                           \
        keep_nearest<kind>(scores, pitch, rows, row_squares, queries, query_squares, allowed, keys, spare, ranked, sizes,   \
                           margins);                                                                                        \
    }

KEEP_NEAREST(screen_floats, Floats)
KEEP_NEAREST(screen_halves, Halves)
KEEP_NEAREST(screen_bounds, Bounds)
