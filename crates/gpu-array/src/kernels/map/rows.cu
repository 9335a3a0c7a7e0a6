// A team of TEAM threads, a warp or a whole block, takes one row of the last axis. It passes over the
// row once for each of the program's folds, and once more to store. Only the first pass reads memory:
// the others find the row in the cache. Array 0 is the destination.

#define LAST_PASS (-1)

// Gives every member the same combination of all their values.
template <class T, class Combine> INLINE T across_team(T value, Combine combine) {
#pragma unroll
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        value = combine(value, __shfl_xor_sync(FULL_WARP, value, distance));
    }
#if TEAM > 32
    // Each fold has a `Combine` type, and so an array, of its own.
    __shared__ T of_warps[TEAM / 32];
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = value;
    __syncthreads();
    value = of_warps[0];
#pragma unroll
    for (int warp = 1; warp < TEAM / 32; warp++) value = combine(value, of_warps[warp]);
#endif
    return value;
}

// The compiler drops the loads and the steps that a pass does not reach.
template <int PASS> INLINE void pass_over_row(const Arguments& a, Point point, Totals& totals) {
#define ELEMENT(I, T, MODE) , fetch<I, T, MODE, 1>(a, point).at[0]
    for (Index column = threadIdx.x % TEAM; column < a.len[RANK - 1]; column += TEAM) {
        point.at[RANK - 1] = column;
        const Result value = compute(PASS, totals, a.scalar LOADS(ELEMENT));
        if (PASS == LAST_PASS) ((Result*)a.pointer[0])[offset_of<0>(a, point)] = value;
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, 2) store_rows(const Arguments a, Index len) {
    const Index row = (Index)blockIdx.x * (THREADS / TEAM) + threadIdx.x / TEAM;
    if (row >= len / a.len[RANK - 1]) return;
    const Point start = locate(a, row * a.len[RANK - 1]);
    Totals totals = {};
#define FOLD(I, T, COMBINE, IDENTITY)      \
    totals.at##I = IDENTITY;            \
    pass_over_row<I>(a, start, totals); \
    totals.at##I = across_team(totals.at##I, [](T x, T y) { return COMBINE(x, y); });
    FOLDS(FOLD)
    pass_over_row<LAST_PASS>(a, start, totals);
}
