// The steps on either side of a batch of products. `cuda.rs` defines THREADS, BIAS, POSITION, and
// for each kernel one more name.

typedef unsigned long long u64;

#ifdef HALF
#if HALF
typedef unsigned short Factor;
// A small integer is an f16 exactly: it needs only its exponent rebased.
__device__ __forceinline__ Factor factor(int steps) {
    const unsigned bits = __float_as_uint((float)steps);
    return (Factor)(steps == 0 ? 0u : (bits >> 16 & 0x8000u) | ((bits & 0x7fffffffu) - 0x38000000u) >> 13);
}
#else
typedef float Factor;
__device__ __forceinline__ Factor factor(int steps) { return (float)steps; }
#endif

struct alignas(4 * sizeof(Factor)) Four { Factor values[4]; };

// A thread for each four bytes of code.
extern "C" __global__ void __launch_bounds__(THREADS)
widen(const unsigned* __restrict__ codes, Four* __restrict__ factors, unsigned count) {
    const unsigned at = blockIdx.x * THREADS + threadIdx.x;
    if (at >= count) return;
    const unsigned word = codes[at];
    Four four;
#pragma unroll
    for (int i = 0; i < 4; i++) four.values[i] = factor((int)(word >> 8 * i & 0xffu) - BIAS);
    factors[at] = four;
}
#endif

#ifdef KEPT
// Every task has room for `queries` and `targets`, and `points` in all: the targets come last.
struct Shape { unsigned queries, targets, points, k; };
// A point that only fills its task has an infinite square.
struct Scalars { float square, step; };

// A thread for each query, and a row of blocks for each task. A column of products is one target's, so
// a warp reads neighbouring ones. The sorted list of KEPT, which is at least k, stays in registers:
// asking for only one block at a time keeps the compiler from spilling it to fit more.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
keep_least(const float* __restrict__ products, const Scalars* __restrict__ scalars, unsigned* __restrict__ nearest,
           const Shape shape) {
    const unsigned query = blockIdx.x * THREADS + threadIdx.x, task = blockIdx.y;
    if (query >= shape.queries) return;
    const bool within = shape.points == shape.queries;
    products += (u64)task * shape.queries * shape.targets + query;
    scalars += (u64)task * shape.points;
    const Scalars own = scalars[query];
    scalars += shape.points - shape.targets;

    unsigned kept[KEPT];
#pragma unroll
    for (int i = 0; i < KEPT; i++) kept[i] = ~0u;
#pragma unroll 4
    for (unsigned target = 0; target < shape.targets; target++) {
        const Scalars other = scalars[target];
        const float scale = own.step * other.step;
        const float distance = (own.square + other.square) - (scale + scale) * products[target * shape.queries];
        unsigned key = (__float_as_uint(fmax(distance, 0.0f)) & ~POSITION) | target;
        if (key >= kept[KEPT - 1] || (within && target == query)) continue;
#pragma unroll
        for (int i = 0; i < KEPT; i++) {
            const unsigned held = kept[i];
            kept[i] = min(held, key);
            key = max(held, key);
        }
    }
    nearest += ((u64)task * shape.queries + query) * shape.k;
#pragma unroll
    for (unsigned i = 0; i < KEPT; i++)
        if (i < shape.k) nearest[i] = kept[i];
}
#endif
