// Each thread stores one pack of consecutive points. Array 0 is the destination.

template <int N> INLINE void store_pack(const Arguments& a, Index index) {
    const Point point = locate(a, index);
    const Pack<Result, N> values = evaluate<N>(a, point);
    Result* const out = (Result*)a.pointer[0];
    const Index first = offset_of<0>(a, point);
    if constexpr (FIRST_MODE == Packed) {
        *(Pack<Result, N>*)(out + first) = values;
    } else {
#pragma unroll
        for (int lane = 0; lane < N; lane++) out[first + lane * a.stride[0][RANK - 1]] = values.at[lane];
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) store(const Arguments a, Index len) {
    const Index thread = thread_index();
    if (thread < len / LANES) store_pack<LANES>(a, thread * LANES);
#if LANES > 1 && RANK == 1
    // Only a flat program can end within a pack.
    if (thread < len % LANES) store_pack<1>(a, len - 1 - thread);
#endif
}
