// Evaluates the generated `compute` at a program's points. `LOADS` lists its array arguments, each
// as X(index in Arguments, type, Mode).
//
// Index arithmetic wraps, so a backward stride is its two's complement.

enum Mode {
    Packed,     // Side by side and aligned: one wide access.
    Splat,      // The same element for every lane.
    Strided,    // One access for each lane.
    Offsets,    // No access: the values are the offsets.
    Tiled,      // Through shared memory.
};

struct Arguments {
    void* pointer[ACCESSES];
    u64 scalar[SCALARS + 1];
    u64 reciprocal[RANK];  // 2^64 / len, rounded up.
    Index len[RANK];
    Index offset[ACCESSES];
    Index stride[ACCESSES][RANK];
};

struct Point { Index at[RANK]; };

// Division by a length is a multiplication, exact for every 32-bit index (Lemire, Kaser and Kurz).
INLINE Point locate(const Arguments& a, Index index) {
    Point point;
#pragma unroll
    for (int axis = RANK - 1; axis > 0; axis--) {
        const u64 reciprocal = a.reciprocal[axis];
        const Index quotient = sizeof(Index) > 4
            ? index / a.len[axis]
            : ((reciprocal >> 32) * index + __umulhi((unsigned)reciprocal, (unsigned)index)) >> 32;
        point.at[axis] = index - quotient * a.len[axis];
        index = quotient;
    }
    point.at[0] = index;
    return point;
}

template <int I> INLINE Index offset_of(const Arguments& a, const Point& point) {
    Index sum = a.offset[I];
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) sum += point.at[axis] * a.stride[I][axis];
    return sum;
}

// Array I's elements at N points along the last axis.
template <int I, class T, Mode MODE, int N> INLINE Pack<T, N> fetch(const Arguments& a, const Point& point) {
    const Index first = offset_of<I>(a, point);
    Pack<T, N> pack;
    if constexpr (MODE == Packed) {
        pack = *(const Pack<T, N>*)((const T*)a.pointer[I] + first);
    } else {
#pragma unroll
        for (int lane = 0; lane < N; lane++) {
            const Index at = first + lane * (MODE == Splat ? 0u : a.stride[I][RANK - 1]);
            if constexpr (MODE == Offsets) pack.at[lane] = at;
            else pack.at[lane] = ((const T*)a.pointer[I])[at];
        }
    }
    return pack;
}

#ifndef FOLDS
// The program's values at N points along the last axis. All loads are issued before any is used.
template <int N> INLINE Pack<Result, N> evaluate(const Arguments& a, const Point& point) {
#define FETCH(I, T, MODE) const Pack<T, N> loaded##I = fetch<I, T, MODE, N>(a, point);
#define LANE(I, T, MODE) , loaded##I.at[lane]
    LOADS(FETCH)
    Pack<Result, N> values;
#pragma unroll
    for (int lane = 0; lane < N; lane++) values.at[lane] = compute(a.scalar LOADS(LANE));
    return values;
}
#endif

