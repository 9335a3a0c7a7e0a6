// A thread for each element of an [outer, count, inner] array. Its partner is the element of an
// [outer, len, inner] array whose middle index is `indices[middle index]`.

struct Sizes { unsigned total, count, len, inner; };

// False if the thread has no element, or its index is beyond the axis.
INLINE bool pair_up(const Sizes& sizes, const unsigned* indices, unsigned& own, unsigned& partner) {
    own = blockIdx.x * THREADS + threadIdx.x;
    if (own >= sizes.total) return false;
    const unsigned row = own / sizes.inner, index = indices[row % sizes.count];
    partner = (row / sizes.count * sizes.len + index) * sizes.inner + own % sizes.inner;
    return index < sizes.len;
}

#if ADDS

extern "C" __global__ void __launch_bounds__(THREADS)
scatter_add(const Element* __restrict__ from, const unsigned* __restrict__ indices, Element* to, const Sizes sizes) {
    unsigned own, partner;
    if (pair_up(sizes, indices, own, partner)) atomicAdd(to + partner, from[own]);
}

#else

extern "C" __global__ void __launch_bounds__(THREADS)
take(const Element* __restrict__ from, const unsigned* __restrict__ indices, Element* to, const Sizes sizes) {
    unsigned own, partner;
    if (pair_up(sizes, indices, own, partner)) to[own] = from[partner];
}

extern "C" __global__ void __launch_bounds__(THREADS)
put(const Element* __restrict__ from, const unsigned* __restrict__ indices, Element* to, const Sizes sizes) {
    unsigned own, partner;
    if (pair_up(sizes, indices, own, partner)) to[partner] = from[own];
}

#endif
