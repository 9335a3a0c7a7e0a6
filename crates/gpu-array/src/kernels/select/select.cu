// A thread for each element of an [outer, count, inner] array. Its partner is the element of an
// [outer, len, inner] array whose middle index is `indices[middle index]`.

// `value_step` is 0 where one value is written to every index, and otherwise 1.
struct Sizes { Index total, count, len, inner, value_step; };

// False if the thread has no element, or its index is beyond the axis.
INLINE bool pair_up(const Sizes& sizes, const Position* indices, Index& own, Index& partner) {
    own = thread_index();
    if (own >= sizes.total) return false;
    const Index row = own / sizes.inner;
    const u64 index = indices[row % sizes.count];
    partner = (row / sizes.count * sizes.len + (Index)index) * sizes.inner + own % sizes.inner;
    return index < sizes.len;
}

#if ADDS

extern "C" __global__ void __launch_bounds__(THREADS)
scatter_add(const Element* __restrict__ from, const Position* __restrict__ indices, Element* to, const Sizes sizes) {
    Index own, partner;
    if (pair_up(sizes, indices, own, partner)) atomicAdd(to + partner, from[own * sizes.value_step]);
}

#else

extern "C" __global__ void __launch_bounds__(THREADS)
take(const Element* __restrict__ from, const Position* __restrict__ indices, Element* to, const Sizes sizes) {
    Index own, partner;
    if (pair_up(sizes, indices, own, partner)) to[own] = from[partner];
}

extern "C" __global__ void __launch_bounds__(THREADS)
put(const Element* __restrict__ from, const Position* __restrict__ indices, Element* to, const Sizes sizes) {
    Index own, partner;
    if (pair_up(sizes, indices, own, partner)) to[partner] = from[own * sizes.value_step];
}

#endif
