// The table's longer CUDA expressions. `scalar.rs` has their Rust twins, and the reasons.

template <class T> INLINE T lesser(T x, T y) { return x < y || x != x ? x : y; }
template <class T> INLINE T greater(T x, T y) { return x > y || x != x ? x : y; }
template <class T> INLINE int sign(T x) { return x > 0 ? 1 : x == 0 ? 0 : -1; }

template <class T> struct Division { T quotient, remainder; };

template <class T> INLINE Division<T> integer_divide(T x, T y) {
    if (y == 0) return {0, 0};
    // The least integer divided by -1 overflows.
    if (sign(y) < 0 && y == (T)-1) return {(T)(0 - wrap(x)), 0};
    const T quotient = x / y, remainder = x % y;
    if (sign(remainder) * sign(y) < 0) return {(T)(quotient - 1), (T)(remainder + y)};
    return {quotient, remainder};
}

template <class T> INLINE Division<T> float_divide(T x, T y) {
    T remainder = fmod(x, y), quotient = (x - remainder) / y;
    if (remainder != 0 && (remainder < 0) != (y < 0)) {
        quotient -= 1;
        remainder += y;
    }
    const T whole = floor(quotient) + (quotient - floor(quotient) > (T)0.5);
    return {y == 0 ? x / y : copysign(whole, x / y), copysign(remainder, y)};
}

template <class T> INLINE T integer_power(T x, T y) {
    if (sign(y) < 0 && x != 1 && x != (T)-1) return 0;
    auto base = wrap(x), result = wrap((T)1);
    for (auto bits = sign(y) * wrap(y); bits != 0; bits >>= 1, base *= base) {
        if (bits & 1) result *= base;
    }
    return (T)result;
}

// In double, because the two terms may cancel.
template <class T> INLINE T log_add_exp(T x, T y) {
    return (T)(x == y ? x + 0.6931471805599453 : greater(x, y) + log1p(exp(-fabs((double)x - y))));
}

template <class T> INLINE T sigmoid(T x) {
    const T small = exp(-fabs(x));
    return (x < 0 ? small : 1) / (1 + small);
}

INLINE double gelu_tail(double x) {
    if (x < -40) return -0.0;
    const double square = x * x;
    double series = 0;
    for (int odd = 13; odd > 0; odd -= 2) series = -odd / square * (1 + series);
    series -= 0.5 * fma(x, x, -square) * (1 + series);
    return -exp(-0.5 * square) * fma(series, 0.3989422804014327, 0.3989422804014327);
}

INLINE double gelu(double x) {
    if (x < -37) return gelu_tail(x);
    const double t = -x * 0.7071067811865476;
    double tail = erfc(t);
    if (x < 0) {
        const double rounding = fma(-x, 0.7071067811865476, -t) + x * 4.833646656726457e-17;
        tail = fma(-rounding * (t + sqrt(t * t + 1.5)), tail, tail);
    }
    return x * (0.5 * tail);
}

// Far to the left, erfc magnifies the rounding of its argument, so there it is taken in double.
INLINE float gelu(float x) {
    if (x < -40) return -0.0f;
    return x < -0.5f ? (float)(x * (0.5 * erfc(x * -0.7071067811865476))) : x * (0.5f + 0.5f * erf(x * 0.70710678f));
}

INLINE double round_to_odd(double x) {
    const float nearest = (float)x;
    if (nearest == x || x != x) return x;
    return __uint_as_float((__float_as_uint(nearest) - (fabs((double)nearest) > fabs(x))) | 1u);
}

INLINE u64 threefry(u64 counter, u64 key) {
    const unsigned rotations[2][4] = {{13, 15, 26, 6}, {17, 29, 16, 24}};
    const unsigned low = (unsigned)key, high = (unsigned)(key >> 32);
    const unsigned keys[3] = {low, high, low ^ high ^ 0x1bd11bdau};
    unsigned a = (unsigned)counter + low, b = (unsigned)(counter >> 32) + high;
#pragma unroll
    for (unsigned group = 1; group < 6; group++) {
#pragma unroll
        for (int round = 0; round < 4; round++) {
            const unsigned by = rotations[(group - 1) % 2][round];
            a += b;
            b = (b << by | b >> (32 - by)) ^ a;
        }
        a += keys[group % 3];
        b += keys[(group + 1) % 3] + group;
    }
    return (u64)b << 32 | a;
}

template <class T> INLINE T order_key(T bits, T most) {
    const T greatest = (T)(~0ull >> (65 - 8 * sizeof(T)));
    return (bits & greatest) > most ? greatest : bits < 0 ? bits ^ greatest : bits;
}
