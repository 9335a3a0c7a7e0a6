// One pass of a radix sort, lowest digit first: count each part's digits, scan the counts, and move the
// keys. These are three launches, so no block ever waits for another.

#define DIGITS 256
#define WARPS (THREADS / 32)
#define ITEMS (TILE / THREADS)

static_assert(THREADS == DIGITS, "a thread stands for a digit");

// A row of `len` keys is cut into `parts` of `part_len`, and a block takes one.
struct Split { Index len, part_len, parts; };

struct Digit {
    unsigned shift, sign_bit;

    INLINE unsigned of(Element key) const { return (unsigned)((wrap(key) + (wrap((Element)1) << sign_bit)) >> shift) % DIGITS; }
};

// The sum over this lane and those before it.
template <class T> INLINE T warp_scan(T value) {
#pragma unroll
    for (unsigned distance = 1; distance < 32; distance *= 2) {
        const T before = __shfl_up_sync(FULL_WARP, value, distance);
        if (threadIdx.x % 32 >= distance) value += before;
    }
    return value;
}

// The sum over the threads before this one. A barrier must come between two calls.
INLINE Index block_scan(Index value) {
    __shared__ Index warp_totals[WARPS];
    Index sum = warp_scan(value);
    if (threadIdx.x % 32 == 31) warp_totals[threadIdx.x / 32] = sum;
    __syncthreads();
    for (unsigned warp = 0; warp < threadIdx.x / 32; warp++) sum += warp_totals[warp];
    return sum - value;
}

extern "C" __global__ void __launch_bounds__(THREADS)
count_digits(const Element* __restrict__ keys, const Split split, const Digit digit, Index* counts) {
    __shared__ unsigned found[WARPS][DIGITS];
    keys += blockIdx.x / split.parts * split.len;
    const Index begin = blockIdx.x % split.parts * split.part_len, end = min(split.len, begin + split.part_len);
    for (unsigned warp = 0; warp < WARPS; warp++) found[warp][threadIdx.x] = 0;
    __syncthreads();
    for (Index start = begin + threadIdx.x; start < end; start += TILE) {
        Element own[ITEMS];
#pragma unroll
        for (unsigned i = 0; i < ITEMS; i++) own[i] = keys[min(start + i * THREADS, end - 1)];
#pragma unroll
        for (unsigned i = 0; i < ITEMS; i++) {
            if (start + i * THREADS < end) atomicAdd(&found[threadIdx.x / 32][digit.of(own[i])], 1u);
        }
    }
    __syncthreads();
    Index count = 0;
    for (unsigned warp = 0; warp < WARPS; warp++) count += found[warp][threadIdx.x];
    counts[(Index)blockIdx.x * DIGITS + threadIdx.x] = count;
}

// A warp for each digit of each row. A part's count becomes that of the parts before it.
extern "C" __global__ void __launch_bounds__(THREADS) scan_counts(Index* counts, const Split split, Index* totals) {
    const Index entry = thread_index() / 32, lane = threadIdx.x % 32;
    counts += entry / DIGITS * split.parts * DIGITS + entry % DIGITS;
    Index total = 0;
    for (Index first = 0; first < split.parts; first += 32) {
        const Index part = first + lane, count = part < split.parts ? counts[part * DIGITS] : 0;
        const Index sum = total + warp_scan(count);
        if (part < split.parts) counts[part * DIGITS] = sum - count;
        total = __shfl_sync(FULL_WARP, sum, 31);
    }
    if (lane == 0) totals[entry] = total;
}

// The lanes that have this one's digit.
INLINE unsigned peers_of(unsigned value) {
    unsigned peers = FULL_WARP;
#pragma unroll
    for (unsigned bit = 1; bit < DIGITS; bit *= 2) {
        const unsigned with_bit = __ballot_sync(FULL_WARP, value & bit);
        peers &= value & bit ? with_bit : ~with_bit;
    }
    return peers;
}

// Equal digits keep their order. Each tile is sorted in shared memory first, so that neighbouring threads
// write neighbouring keys. `earlier` is null if a row is one part.
extern "C" __global__ void __launch_bounds__(THREADS, 2)
scatter_keys(const Element* __restrict__ keys, const Split split, const Digit digit, const Index* totals, const Index* earlier,
             Element* __restrict__ sorted) {
    __shared__ Element tile[TILE];
    __shared__ unsigned slots[WARPS][DIGITS];
    // What is added to a key's slot in the tile, to give its offset in the row.
    __shared__ Index offsets[DIGITS];
    const unsigned warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const Index row = blockIdx.x / split.parts;
    const Index begin = blockIdx.x % split.parts * split.part_len, end = min(split.len, begin + split.part_len);
    keys += row * split.len;
    sorted += row * split.len;
    // Where the next key with this thread's digit goes.
    Index next = block_scan(totals[row * DIGITS + threadIdx.x]);
    if (earlier) next += earlier[(Index)blockIdx.x * DIGITS + threadIdx.x];

    for (Index start = begin; start < end; start += TILE) {
        const unsigned len = (unsigned)min(end - start, (Index)TILE), first = warp * 32 * ITEMS + lane;
        Element own[ITEMS];
        unsigned ranks[ITEMS];
#pragma unroll
        for (unsigned i = 0; i < ITEMS; i++) own[i] = keys[start + min(first + 32 * i, len - 1)];
        for (unsigned other = 0; other < WARPS; other++) slots[other][threadIdx.x] = 0;
        __syncthreads();

        // Each key's rank among those of its warp that have its digit.
#pragma unroll
        for (unsigned i = 0; i < ITEMS; i++) {
            if (first - lane + 32 * i >= len) break;
            const unsigned value = digit.of(own[i]), present = len - (first - lane + 32 * i);
            const unsigned peers = peers_of(value) & FULL_WARP >> (32 - min(present, 32u));
            const unsigned before = slots[warp][value];
            ranks[i] = before + __popc(peers & ((1u << lane) - 1));
            __syncwarp();
            if (peers >> lane == 1) slots[warp][value] = ranks[i] + 1;
            __syncwarp();
        }
        __syncthreads();

        unsigned count = 0;
        for (unsigned other = 0; other < WARPS; other++) count += slots[other][threadIdx.x];
        unsigned slot = (unsigned)block_scan(count);
        offsets[threadIdx.x] = next - slot;
        next += count;
        for (unsigned other = 0; other < WARPS; other++) {
            const unsigned in_warp = slots[other][threadIdx.x];
            slots[other][threadIdx.x] = slot;
            slot += in_warp;
        }
        __syncthreads();

#pragma unroll
        for (unsigned i = 0; i < ITEMS; i++) {
            if (first + 32 * i < len) tile[slots[warp][digit.of(own[i])] + ranks[i]] = own[i];
        }
        __syncthreads();
        for (unsigned at = threadIdx.x; at < len; at += THREADS) sorted[offsets[digit.of(tile[at])] + at] = tile[at];
    }
}
