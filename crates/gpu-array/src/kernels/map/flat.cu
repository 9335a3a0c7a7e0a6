// Each thread stores PACKS packs of consecutive points, a block's width apart. Array 0 is the destination.

template <int N> INLINE void store_pack(const Arguments& a, const Point& point, const Pack<Result, N>& values) {
    Result* const out = (Result*)a.pointer[0];
    const Index first = offset_of<0>(a, point);
    if constexpr (FIRST_MODE == Packed) {
        *(Pack<Result, N>*)(out + first) = values;
    } else {
#pragma unroll
        for (int lane = 0; lane < N; lane++) out[first + lane * a.stride[0][RANK - 1]] = values.at[lane];
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, 1) store(const Arguments a, Index len) {
    const Index first = (Index)blockIdx.x * THREADS * PACKS + threadIdx.x, packs = len / LANES;
    if (first < packs) {
        Point points[PACKS];
        Pack<Result, LANES> values[PACKS];
        // A pack past the end repeats the first, so that no branch comes between the loads.
#pragma unroll
        for (int i = 0; i < PACKS; i++) {
            points[i] = locate(a, (first + i * THREADS < packs ? first + i * THREADS : first) * LANES);
            values[i] = evaluate<LANES>(a, points[i]);
        }
#pragma unroll
        for (int i = 0; i < PACKS; i++) {
            if (first + i * THREADS < packs) store_pack(a, points[i], values[i]);
        }
    }
#if LANES > 1 && RANK == 1
    // Only a flat program can end within a pack.
    if (first < len % LANES) {
        const Point last = locate(a, len - 1 - first);
        store_pack(a, last, evaluate<1>(a, last));
    }
#endif
}
