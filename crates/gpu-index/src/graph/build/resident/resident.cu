// The steps of a build that follow the products, for points whose codes are on the GPU. `reservoir.rs` and
// `prune.rs` explain the rules. These kernels round as those do, and so choose the same links.

#define INLINE __device__ __forceinline__
#define NONE 0xffffffffu
#define INFINITE_BITS 0x7f800000u

typedef unsigned long long u64;

// A candidate's short distance, its slot and its hash, in that order from the top. So less is nearer.
typedef u64 Entry;
#define EMPTY (~0ull)

struct Scalars { float square, step; };
struct Codes { const unsigned* words; const Scalars* scalars; u64 words_each; };

// Reservoirs are interleaved in groups of 32, so that a warp's threads read neighbouring entries.
INLINE u64 entry_at(unsigned slot, unsigned position) { return ((u64)(slot / 32) * CAPACITY + position) * 32 + slot % 32; }

INLINE unsigned shorten(float distance) { return __float_as_uint(distance) >> 15 & 0xffffu; }

// A thread for each word of the codes in `slots`. NONE gives a point that is near to nothing.
extern "C" __global__ void __launch_bounds__(THREADS)
gather_codes(const Codes codes, const unsigned* __restrict__ slots, u64 count, unsigned* words, Scalars* scalars) {
    const u64 at = (u64)blockIdx.x * THREADS + threadIdx.x, point = at / codes.words_each, word = at % codes.words_each;
    if (point >= count) return;
    const unsigned slot = slots[point];
    words[at] = slot == NONE ? 0u : codes.words[slot * codes.words_each + word];
    if (word == 0) scalars[point] = slot == NONE ? Scalars{__uint_as_float(INFINITE_BITS), 0.0f} : codes.scalars[slot];
}

// A thread for each of the `k` nearest of each member of some leaves, which all have room for `leaf_len`.
// Each of a pair is offered to the other, by linking an offer to the front of that one's list.
extern "C" __global__ void __launch_bounds__(THREADS)
make_offers(const Codes codes, const unsigned* __restrict__ slots, const unsigned* __restrict__ nearest, unsigned count,
            unsigned leaf_len, unsigned k, Entry* offers, unsigned* following, unsigned* first_offers) {
    const unsigned pair = blockIdx.x * THREADS + threadIdx.x, member = pair / k;
    if (pair >= count || slots[member] == NONE || nearest[pair] >= INFINITE_BITS) return;
    const unsigned ends[2] = {slots[member], slots[member - member % leaf_len + (nearest[pair] & POSITION)]};
    const u64 distance = shorten(__uint_as_float(nearest[pair] & ~POSITION));

    unsigned hashes[2] = {USED, USED};
    for (unsigned direction = 0; direction < DIRECTION_BITS; direction++) {
        float projections[2];
#pragma unroll
        for (int end = 0; end < 2; end++) {
            const int steps = (int)(codes.words[ends[end] * codes.words_each + direction] & 0xffu) - BIAS;
            projections[end] = (float)steps * codes.scalars[ends[end]].step;
        }
        hashes[0] |= (unsigned)(projections[1] > projections[0]) << direction;
        hashes[1] |= (unsigned)(projections[0] > projections[1]) << direction;
    }
#pragma unroll
    for (int end = 0; end < 2; end++) {
        offers[2 * pair + end] = distance << 48 | (u64)ends[1 - end] << 16 | hashes[end];
        following[2 * pair + end] = atomicExch(first_offers + ends[end], 2 * pair + end + 1);
    }
}

// A thread for each point, which empties its list. Offers are numbered from 1 there, and come in any order,
// on which a reservoir's contents do not depend. Entries are stored inverted, so that zeros are empty.
extern "C" __global__ void __launch_bounds__(THREADS)
take_offers(const Entry* __restrict__ offers, const unsigned* __restrict__ following, unsigned* first_offers, unsigned count,
            Entry* reservoirs) {
    const unsigned slot = blockIdx.x * THREADS + threadIdx.x;
    if (slot >= count) return;
    for (unsigned number = first_offers[slot]; number != 0; number = following[number - 1]) {
        const Entry offer = offers[number - 1];
        Entry rival = 0;
        unsigned rival_position = 0;
        for (unsigned position = 0; position < CAPACITY; position++) {
            const Entry held = ~reservoirs[entry_at(slot, position)];
            const bool settles = held == EMPTY || (unsigned short)held == (unsigned short)offer;
            if (settles || held > rival) {
                rival = held;
                rival_position = position;
            }
            if (settles) break;
        }
        if (offer < rival) reservoirs[entry_at(slot, rival_position)] = ~offer;
    }
    first_offers[slot] = 0;
}

// A block for each of `slots`, and a thread for each of its entries.
extern "C" __global__ void __launch_bounds__(CAPACITY)
gather_reservoirs(const Entry* __restrict__ reservoirs, const unsigned* __restrict__ slots, Entry* gathered) {
    gathered[(u64)blockIdx.x * CAPACITY + threadIdx.x] = ~reservoirs[entry_at(slots[blockIdx.x], threadIdx.x)];
}

// Four bytes of code, each less its bias.
INLINE int in_steps(unsigned word) { return (int)(((word | 0x80808080u) - BIAS * 0x01010101u) ^ 0x80808080u); }

INLINE float distance_between(const Codes& codes, unsigned from, unsigned to) {
    const uint4* const a = (const uint4*)(codes.words + from * codes.words_each);
    const uint4* const b = (const uint4*)(codes.words + to * codes.words_each);
    int steps = 0;
#pragma unroll 4
    for (unsigned i = 0; i < codes.words_each / 4; i++) {
        const uint4 x = a[i], y = b[i];
        steps = __dp4a(in_steps(x.x), in_steps(y.x), __dp4a(in_steps(x.y), in_steps(y.y), steps));
        steps = __dp4a(in_steps(x.z), in_steps(y.z), __dp4a(in_steps(x.w), in_steps(y.w), steps));
    }
    const Scalars own = codes.scalars[from], other = codes.scalars[to];
    return fmax(own.square + other.square - 2.0f * (own.step * other.step) * (float)steps, 0.0f);
}

// A score that is not negative, and a node, which order as one integer.
INLINE u64 scored(float score, unsigned node) { return (u64)__float_as_uint(score) << 32 | node; }

// How many of the block's keys are less than this thread's.
INLINE unsigned rank_of(u64 key) {
    __shared__ u64 keys[CAPACITY];
    keys[threadIdx.x] = key;
    __syncthreads();
    unsigned rank = 0;
    for (unsigned other = 0; other < CAPACITY; other++) rank += keys[other] < key;
    return rank;
}

// A block for each point, and a thread for each candidate. A point is unresolved if codes cannot tell
// its candidates apart.
extern "C" __global__ void __launch_bounds__(CAPACITY)
prune(const Codes codes, const Entry* __restrict__ reservoirs, unsigned* links, unsigned char* is_unresolved) {
    __shared__ u64 sorted[CAPACITY];
    __shared__ float redundancies[CAPACITY];
    const unsigned node = blockIdx.x, own = threadIdx.x;
    links += (u64)node * DEGREE;

    const Entry entry = ~reservoirs[entry_at(node, own)];
    const float step = codes.scalars[node].step;
    const float resolution = RESOLVING_RATIO * 2.0f * (step * step / 12.0f) * (float)(4 * codes.words_each);
    const unsigned count = __syncthreads_count(entry != EMPTY);
    const unsigned within = __syncthreads_count(entry != EMPTY && entry >> 48 <= shorten(resolution));
    if (own == 0) is_unresolved[node] = within >= RESOLVING_RANK || 2 * within >= max(count, 1u);

    const unsigned slot = (unsigned)(entry >> 16);
    const u64 key = entry == EMPTY ? EMPTY : scored(distance_between(codes, node, slot), slot);
    const unsigned rank = rank_of(key);
    if (entry != EMPTY) sorted[rank] = key;
    redundancies[own] = 0.0f;
    __syncthreads();
    const unsigned candidate = own < count ? (unsigned)sorted[own] : node;
    if (count <= DEGREE) {
        if (own < DEGREE) links[own] = candidate;
        return;
    }

    unsigned linked = 0;
    for (unsigned index = 0; index < count; index++) {
        if (redundancies[index] > 1.0f) continue;
        if (own == index) links[linked] = candidate;
        if (++linked == DEGREE) return;
        if (own > index && own < count && redundancies[own] < MAX_REDUNDANCY) {
            const float score = __uint_as_float((unsigned)(sorted[own] >> 32));
            redundancies[own] = fmax(redundancies[own], score / distance_between(codes, (unsigned)sorted[index], candidate));
        }
        __syncthreads();
    }
    const bool is_spare = redundancies[own] > 1.0f;
    const unsigned position = linked + rank_of(is_spare ? scored(redundancies[own], candidate) : EMPTY);
    if (is_spare && position < DEGREE) links[position] = candidate;
}
