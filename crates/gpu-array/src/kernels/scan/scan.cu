// Scans the middle axis of [outer, len, inner], afresh every CHUNK entries. A chain is one chunk of
// one column.

struct Chain { Index first, count; };

INLINE Chain find_chain(Index chain, Index len, Index inner) {
    const Index chunks = (len - 1) / CHUNK + 1, cell = chain / inner, row = cell % chunks * CHUNK;
    return {(cell / chunks * len + row) * inner + chain % inner, min((Index)CHUNK, len - row)};
}

// A thread for each chain, so that neighbours read neighbouring columns.
extern "C" __global__ void __launch_bounds__(THREADS)
scan_columns(const Element* __restrict__ input, Element* __restrict__ out, Index len, Index inner, Index chains) {
    const Index thread = thread_index();
    if (thread >= chains) return;
    const Chain chain = find_chain(thread, len, inner);
    Element total = out[chain.first] = input[chain.first];
    for (unsigned row = 1; row < chain.count; row++) {
        const Index at = chain.first + row * inner;
        out[at] = total = combine(total, input[at]);
    }
}

#if SHUFFLES
// A warp for each chain, where there is one column.
extern "C" __global__ void __launch_bounds__(THREADS)
scan_rows(const Element* __restrict__ input, Element* __restrict__ out, Index len, Index inner, Index chains) {
    const Index warp = (Index)blockIdx.x * (THREADS / 32) + threadIdx.x / 32;
    const unsigned lane = threadIdx.x % 32;
    if (warp >= chains) return;
    const Chain chain = find_chain(warp, len, inner);
    Element carry = 0;
    for (unsigned done = 0; done < chain.count; done += 32) {
        const bool within = done + lane < chain.count;
        Element total = within ? input[chain.first + done + lane] : 0;
#pragma unroll
        for (unsigned distance = 1; distance < 32; distance *= 2) {
            const Element before = __shfl_up_sync(FULL_WARP, total, distance);
            if (lane >= distance) total = combine(before, total);
        }
        if (done > 0) total = combine(carry, total);
        if (within) out[chain.first + done + lane] = total;
        carry = __shfl_sync(FULL_WARP, total, 31);
    }
}
#endif
