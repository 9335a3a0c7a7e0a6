// Sorting in shared memory, by a bitonic network.

// The keys that a block reads between two checks of whether its tile is full.
#define ROUND (TILE / 2)

// A row of `len` keys is cut into `parts` of `part_len`, and a block takes one.
struct Split { Index len, part_len, parts; };

INLINE Element greatest() { return (Element)(~0ull >> (65 - 8 * sizeof(Element))); }

// Sorts each `run` of the first `len` keys. Both are powers of two, and a barrier comes before this.
INLINE void sort_runs(Element* tile, unsigned len, unsigned run) {
    for (unsigned size = 2; size <= run; size *= 2) {
        for (unsigned distance = size / 2; distance > 0; distance /= 2) {
            // Mirroring the first step of each merge lets every comparison point the same way.
            const unsigned flip = distance == size / 2 ? size - 1 : distance;
            for (unsigned pair = threadIdx.x; pair < len / 2; pair += THREADS) {
                const unsigned low = 2 * pair - (pair & (distance - 1)), high = low ^ flip;
                const Element x = tile[low], y = tile[high];
                tile[low] = min(x, y);
                tile[high] = max(x, y);
            }
            __syncthreads();
        }
    }
}

// Each row is padded to a power of two, and several share a tile.
extern "C" __global__ void __launch_bounds__(THREADS)
sort_short_rows(Element* keys, unsigned len, unsigned padded, Index rows) {
    __shared__ Element tile[TILE];
    const Index first = (Index)blockIdx.x * (TILE / padded);
    const unsigned slots = (unsigned)min(rows - first, (Index)(TILE / padded)) * padded;
    keys += first * len;
    for (unsigned slot = threadIdx.x; slot < slots; slot += THREADS) {
        tile[slot] = slot % padded < len ? keys[slot / padded * len + slot % padded] : greatest();
    }
    __syncthreads();
    sort_runs(tile, slots, padded);
    for (unsigned slot = threadIdx.x; slot < slots; slot += THREADS) {
        if (slot % padded < len) keys[slot / padded * len + slot % padded] = tile[slot];
    }
}

// Writes the least `k` keys of each part, in order and `pitch` apart. Keys that are below the kth so far
// gather in the tile, in any order. Before it can overflow, it is sorted and cut back to `k`.
extern "C" __global__ void __launch_bounds__(THREADS)
keep_least(const Element* keys, Element* least, const Split split, Index pitch, unsigned k) {
    __shared__ Element tile[TILE];
    __shared__ unsigned gathered;
    keys += blockIdx.x / split.parts * split.len;
    const Index begin = blockIdx.x % split.parts * split.part_len, end = min(split.len, begin + split.part_len);
    Element limit = greatest();
    if (threadIdx.x == 0) gathered = 0;
    __syncthreads();

    for (Index start = begin; start < end; start += ROUND) {
        Element own[ROUND / THREADS];
#pragma unroll
        for (unsigned i = 0; i < ROUND / THREADS; i++) {
            const Index at = start + i * THREADS + threadIdx.x;
            own[i] = at < end ? keys[at] : greatest();
        }
        bool must_sort = end - start <= ROUND;
#pragma unroll
        for (unsigned i = 0; i < ROUND / THREADS; i++) {
            if (own[i] >= limit) continue;
            const unsigned slot = atomicAdd(&gathered, 1u);
            tile[slot] = own[i];
            must_sort |= slot >= TILE - ROUND - 1;
        }
        if (!__syncthreads_or(must_sort)) continue;

        const unsigned count = gathered, padded = 1u << (32 - __clz(max(count, k) - 1));
        for (unsigned slot = count + threadIdx.x; slot < padded; slot += THREADS) tile[slot] = greatest();
        __syncthreads();
        if (threadIdx.x == 0) gathered = k;
        sort_runs(tile, padded, padded);
        limit = tile[k - 1];
        __syncthreads();
    }
    for (unsigned slot = threadIdx.x; slot < k; slot += THREADS) least[blockIdx.x * pitch + slot] = tile[slot];
}
