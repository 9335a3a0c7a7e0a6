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

template <class T> INLINE void add_atomically(T* to, T value) { atomicAdd(to, value); }

// The atomic addition of floats flushes subnormal operands and results to zero. With an addend of 2^-100 or more,
// that changes nothing: a subnormal total would be rounded away, and the sum is zero or at least 2^-124.
INLINE void add_atomically(float* to, float value) {
    if (fabs(value) >= 1e-30f) {
        atomicAdd(to, value);
        return;
    }
    unsigned* const bits = (unsigned*)to;
    unsigned seen = atomicOr(bits, 0u);
    while (true) {
        const unsigned sum = __float_as_uint(__uint_as_float(seen) + value);
        // Zeros are common, and need not compete for the element.
        if (sum == seen) return;
        const unsigned found = atomicCAS(bits, seen, sum);
        if (found == seen) return;
        seen = found;
    }
}

extern "C" __global__ void __launch_bounds__(THREADS)
scatter_add(const Element* __restrict__ from, const Position* __restrict__ indices, Element* to, const Sizes sizes) {
    Index own, partner;
    if (pair_up(sizes, indices, own, partner)) add_atomically(to + partner, from[own * sizes.value_step]);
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
