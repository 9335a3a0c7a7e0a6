// Folds the middle axis of a program's points, seen as [outer, len, inner].
//
// A team of threads, `width` across by `team_size / width` down, takes one segment of the axis for
// one tile of the columns. Neighbouring threads read neighbouring packs: along the axis if `inner`
// is 1 (ALONG_ROWS), else across it. Each thread folds its own rows, and the team then merges them by
// shuffles within a warp and through shared memory between warps.

struct Split { Index len, inner, segments, segment_len, tiles, width, team_size, teams; };

#define COLUMNS (ALONG_ROWS ? 1 : LANES)
#define NO_INDEX 0xffffffffu

// The compiler drops the index where nothing reads it. An axis that is searched has fewer than 2^32 entries.
struct State { Result value; unsigned index; };

INLINE State merge(State x, State y) {
    const Result chosen = combine(x.value, y.value);
    const unsigned from_x = x.value == chosen || x.value != x.value ? x.index : NO_INDEX;
    const unsigned from_y = y.value == chosen || y.value != y.value ? y.index : NO_INDEX;
    return {chosen, FINDS_INDEX ? min(from_x, from_y) : 0u};
}

INLINE State exchange(State state, unsigned distance) {
    // Unary plus promotes the one-byte types, which have no shuffle.
    state.value = (Result)__shfl_xor_sync(FULL_WARP, +state.value, distance);
    if (FINDS_INDEX) state.index = __shfl_xor_sync(FULL_WARP, state.index, distance);
    return state;
}

// `values` and `indices` may each be null. With `origins`, an index is looked up there first.
// Unless told that two blocks at a time will do, the compiler may spill to get down to 32 registers.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
reduce(const Arguments a, const Split split, const unsigned* origins, Result* values, unsigned* indices) {
    const unsigned width = split.width, team_size = split.team_size, member = threadIdx.x % team_size;
    const Index team = (Index)blockIdx.x * (THREADS / team_size) + threadIdx.x / team_size;
    const Index cell = team / split.tiles, outer = cell / split.segments;
    const Index first = cell % split.segments * split.segment_len;
    const Index pack = team % split.tiles * width + member % width, column = pack * COLUMNS;
    const unsigned down = member / width, height = team_size / width;
    const bool busy = team < split.teams && pack < split.inner / COLUMNS;
    const unsigned rows = busy ? (unsigned)min(split.segment_len, split.len - first) : 0u;
    const Index start = (outer * split.len + first) * split.inner + column;

    State states[LANES];
#pragma unroll
    for (int lane = 0; lane < LANES; lane++) states[lane] = {IDENTITY, NO_INDEX};

    const unsigned step = LANES / COLUMNS;
    for (unsigned top = down * step; top + step <= rows; top += PACKS * height * step) {
        Pack<Result, LANES> items[PACKS];
        // A pack past the end repeats the first, so that no branch comes between the loads.
#pragma unroll
        for (int i = 0; i < PACKS; i++) {
            const unsigned row = top + i * height * step;
            items[i] = evaluate<LANES>(a, locate(a, start + (row + step <= rows ? row : top) * split.inner));
        }
#pragma unroll
        for (int i = 0; i < PACKS; i++) {
            const unsigned row = top + i * height * step;
#pragma unroll
            for (int lane = 0; lane < LANES; lane++) {
                const State merged = merge(states[lane], {items[i].at[lane], (unsigned)first + row + (ALONG_ROWS ? lane : 0)});
                states[lane] = row + step <= rows ? merged : states[lane];
            }
        }
    }
#if ALONG_ROWS && LANES > 1
    for (unsigned row = rows - rows % LANES + down; row < rows; row += height) {
        states[0] = merge(states[0], {evaluate<1>(a, locate(a, start + row)).at[0], (unsigned)first + row});
    }
#pragma unroll
    for (int lane = 1; lane < LANES; lane++) states[0] = merge(states[0], states[lane]);
#endif

    __shared__ State shared[COLUMNS][THREADS];
#pragma unroll
    for (int lane = 0; lane < COLUMNS; lane++) {
        for (unsigned distance = width; distance < min(team_size, 32u); distance *= 2) {
            states[lane] = merge(states[lane], exchange(states[lane], distance));
        }
        if (team_size > 32) shared[lane][threadIdx.x] = states[lane];
    }
    if (team_size > 32) __syncthreads();
    if (!busy || down != 0) return;

#pragma unroll
    for (int lane = 0; lane < COLUMNS; lane++) {
        State state = states[lane];
        for (unsigned warp = 32; warp < team_size; warp += 32) state = merge(state, shared[lane][threadIdx.x + warp]);
        const Index entry = cell * split.inner + column + lane;
        if (values) values[entry] = state.value;
        if (indices) indices[entry] = origins ? origins[(outer * split.len + state.index) * split.inner + column + lane] : state.index;
    }
}
