// The element types, and conversion between them. No header is included, since users may have none.

#define INLINE __device__ __forceinline__
#define FULL_WARP 0xffffffffu

typedef unsigned long long u64;

INLINE Index thread_index() { return (Index)blockIdx.x * THREADS + threadIdx.x; }

// N elements that move in one instruction.
template <class T, int N> struct alignas(sizeof(T) * N) Pack { T at[N]; };

// N bytes that are only moved.
template <int N> struct Word { typedef Pack<unsigned, N / 4> Type; };
template <> struct Word<2> { typedef unsigned short Type; };
template <> struct Word<1> { typedef unsigned char Type; };
template <int N> using Bytes = typename Word<N>::Type;

// Signed overflow is undefined, so integers are computed unsigned and narrowed again.
INLINE unsigned wrap(int x) { return x; }
INLINE unsigned wrap(unsigned x) { return x; }
INLINE u64 wrap(long long x) { return x; }
INLINE u64 wrap(u64 x) { return x; }
INLINE float wrap(float x) { return x; }
INLINE double wrap(double x) { return x; }

// Kernels only add, subtract and multiply complex numbers. All else is composed from their parts.
template <class T> struct alignas(2 * sizeof(T)) Complex {
    T re, im;

    INLINE Complex operator+(Complex y) const { return {re + y.re, im + y.im}; }
    INLINE Complex operator-(Complex y) const { return {re - y.re, im - y.im}; }
    INLINE Complex operator*(Complex y) const { return {re * y.re - im * y.im, re * y.im + im * y.re}; }
};

// The half types are only stored, and converted to and from float. Rounding is to nearest even.
struct Half { unsigned short bits; };
struct Brain { unsigned short bits; };

template <class To> struct Convert {
    template <class T> static INLINE To from(T x) { return (To)x; }

    static INLINE To from(Brain x) { return __uint_as_float((unsigned)x.bits << 16); }

    static INLINE To from(Half x) {
        const unsigned sign = (x.bits & 0x8000u) << 16, rest = (x.bits & 0x7fffu) << 13;
        // Multiplying by 2^112 moves the exponent's bias, and normalises subnormals with it.
        const unsigned finite = __float_as_uint(__uint_as_float(rest) * 0x1p112f);
        return __uint_as_float(sign | (rest >= 0x0f800000u ? rest | 0x7f800000u : finite));
    }
};

template <> struct Convert<Half> {
    static INLINE Half from(float value) {
        const unsigned all = __float_as_uint(value), x = all & 0x7fffffffu;
        unsigned bits;
        if (x >= 0x47800000u) bits = x > 0x7f800000u ? 0x7e00u : 0x7c00u;
        // Adding a half lines a subnormal's digits up with the end of the significand.
        else if (x < 0x38800000u) bits = __float_as_uint(__uint_as_float(x) + 0.5f) - 0x3f000000u;
        else bits = (x - 0x38000000u + 0xfffu + (x >> 13 & 1u)) >> 13;
        return {(unsigned short)(bits | (all >> 16 & 0x8000u))};
    }
};

template <> struct Convert<Brain> {
    static INLINE Brain from(float x) {
        const unsigned bits = __float_as_uint(x);
        return {(unsigned short)(x != x ? bits >> 16 | 0x40u : (bits + 0x7fffu + (bits >> 16 & 1u)) >> 16)};
    }
};

// A float becomes an integer as in Rust: toward zero, saturating, and NaN as 0.
#define SATURATING(To, least, most)                                     \
    template <> struct Convert<To> {                                    \
        template <class T> static INLINE To clamped(T x) {              \
            if (x != x) return 0;                                       \
            if (x <= (T)(least)) return least;                          \
            return x >= (T)(most) ? (To)(most) : (To)x;                 \
        }                                                               \
        static INLINE To from(float x) { return clamped(x); }           \
        static INLINE To from(double x) { return clamped(x); }          \
        template <class T> static INLINE To from(T x) { return (To)x; } \
    };

SATURATING(int, -2147483647 - 1, 2147483647)
SATURATING(long long, -9223372036854775807ll - 1, 9223372036854775807ll)
SATURATING(unsigned char, 0, 255)
SATURATING(unsigned, 0u, 4294967295u)
SATURATING(u64, 0ull, 18446744073709551615ull)

// The first bytes of `x`, as another type.
template <class To, class T> INLINE To reinterpret(T x) {
    To result;
    memcpy(&result, &x, sizeof(To));
    return result;
}

template <class T> INLINE T read_scalar(const u64* words) {
    if constexpr (sizeof(T) > sizeof(u64)) return {reinterpret<double>(words[0]), reinterpret<double>(words[1])};
    else return reinterpret<T>(words[0]);
}

