// Sorts rows of `len` keys. A run is `run` consecutive keys of a row, or fewer at its end.

// Where slot `slot` of this block's tile is among the keys; false if it is only padding.
INLINE bool find_key(unsigned slot, Index len, unsigned run, Index runs, Index& at) {
    const Index each_row = (len - 1) / run + 1, number = (Index)blockIdx.x * (TILE / run) + slot / run;
    const Index start = number % each_row * run;
    at = number / each_row * len + start + slot % run;
    return number < runs && slot % run < len - start;
}

// A bitonic network over each run, whose length is a power of two. Short runs share a tile.
extern "C" __global__ void __launch_bounds__(THREADS) sort_runs(Element* keys, Index len, unsigned run, Index runs) {
    __shared__ Element tile[TILE];
    const Element greatest = (Element)(~0ull >> (65 - 8 * sizeof(Element)));
    Index at;
    for (unsigned slot = threadIdx.x; slot < TILE; slot += THREADS) {
        tile[slot] = find_key(slot, len, run, runs, at) ? keys[at] : greatest;
    }
    __syncthreads();
    for (unsigned size = 2; size <= run; size *= 2) {
        for (unsigned distance = size / 2; distance > 0; distance /= 2) {
            // Mirroring the first step of each merge lets every comparison point the same way.
            const unsigned flip = distance == size / 2 ? size - 1 : distance;
            for (unsigned pair = threadIdx.x; pair < TILE / 2; pair += THREADS) {
                const unsigned low = 2 * pair - (pair & (distance - 1)), high = low ^ flip;
                const Element x = tile[low], y = tile[high];
                tile[low] = min(x, y);
                tile[high] = max(x, y);
            }
            __syncthreads();
        }
    }
    for (unsigned slot = threadIdx.x; slot < TILE; slot += THREADS) {
        if (find_key(slot, len, run, runs, at)) keys[at] = tile[slot];
    }
}

// Merges pairs of sorted runs. Each thread counts the keys of the other run that come before its own.
extern "C" __global__ void __launch_bounds__(THREADS)
merge_runs(const Element* __restrict__ keys, Element* __restrict__ merged, Index len, Index run, Index total) {
    const Index at = thread_index();
    if (at >= total) return;
    const Index column = at % len, row = at - column;
    const Index own = column & ~(run - 1), other = own ^ run;
    const Element key = keys[at];

    Index before = 0;
    for (Index left = other < len ? min(run, len - other) : 0; left > 0; left /= 2) {
        const Index step = left - left / 2;
        const Element probe = keys[row + other + before + step - 1];
        if (probe < key || (probe == key && other < own)) before += step;
    }
    merged[row + min(own, other) + (column - own) + before] = key;
}
