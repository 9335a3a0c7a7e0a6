// The part of CUDA C++ that kernels may use, for the host. It includes nothing, to compile fast.
// Overloads are those that CUDA has, so that a call which NVRTC would refuse fails here too.

#define __global__ __attribute__((visibility("default")))
#define __device__
#define __host__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Blocks run one at a time, so one copy serves them all.
#define __shared__ static
// Other threads do write through such a pointer while this one waits at a barrier.
#define __restrict__

#define threadIdx (static_cast<const uint3&>(emulator::mailbox.thread))
#define blockIdx (static_cast<const uint3&>(emulator::mailbox.block))
#define blockDim (static_cast<const uint3&>(emulator::mailbox.block_size))
#define gridDim (static_cast<const uint3&>(emulator::mailbox.grid_size))
constexpr int warpSize = 32;

// Vector types

#define EMULATOR_PAIR(T, name)                           \
    struct __align__(2 * sizeof(T)) name##2 { T x, y; }; \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }
#define EMULATOR_VECTORS(T, name)                              \
    EMULATOR_PAIR(T, name)                                     \
    struct __align__(4 * sizeof(T)) name##4 { T x, y, z, w; }; \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
EMULATOR_VECTORS(int, int)
EMULATOR_VECTORS(unsigned, uint)
EMULATOR_VECTORS(float, float)
EMULATOR_PAIR(double, double)

// Barriers, votes and shuffles. The last parameter of each finds the caller's line.

#define EMULATOR_LINE unsigned line = __builtin_LINE()

inline int __syncthreads_count(int predicate, EMULATOR_LINE) {
    return emulator::ask(emulator::Barrier, line, 0, 0, predicate != 0);
}
inline int __syncthreads_or(int predicate, EMULATOR_LINE) {
    return __syncthreads_count(predicate, line) != 0;
}
inline int __syncthreads_and(int predicate, EMULATOR_LINE) {
    return !__syncthreads_or(!predicate, line);
}
inline void __syncthreads(EMULATOR_LINE) { __syncthreads_count(0, line); }

inline unsigned __ballot_sync(unsigned mask, int predicate, EMULATOR_LINE) {
    return emulator::ask(emulator::Vote, line, mask, 0, predicate != 0);
}
inline int __any_sync(unsigned mask, int predicate, EMULATOR_LINE) {
    return __ballot_sync(mask, predicate, line) != 0;
}
inline int __all_sync(unsigned mask, int predicate, EMULATOR_LINE) {
    return !__any_sync(mask, !predicate, line);
}
inline void __syncwarp(unsigned mask = ~0u, EMULATOR_LINE) { __ballot_sync(mask, 0, line); }

inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __trap(EMULATOR_LINE) { emulator::ask(emulator::Trap, line); }

namespace emulator {

enum Direction { Index, Up, Down, Xor };

// A warp is split into segments of `width` lanes. A lane whose source lies beyond its segment keeps
// its own value, except that an exclusive-or may reach into earlier segments.
inline size_t shuffle(Direction direction, unsigned mask, size_t bits, unsigned operand,
                      unsigned width, unsigned line) {
    if (width - 1 >= 32 || (width & (width - 1))) __trap(line);
    unsigned lane = mailbox.lane, first = lane & -width, source;
    operand %= 32;
    switch (direction) {
        case Index: source = first + operand % width; break;
        case Up: source = lane >= first + operand ? lane - operand : lane; break;
        case Down: source = lane + operand; break;
        default: source = lane ^ operand;
    }
    return ask(Shuffle, line, mask, source < first + width ? source : lane, bits);
}

}  // namespace emulator

// The type of `value * 1` promotes narrow integers to `int`, as CUDA's overloads do.
#define EMULATOR_SHUFFLE(name, direction)                                                       \
    template <class T> inline auto name(unsigned mask, T value, unsigned operand,               \
                                        int width = 32, EMULATOR_LINE) -> decltype(value * 1) { \
        union { size_t bits; decltype(value * 1) typed; } word = {0};                           \
        word.typed = value;                                                                     \
        word.bits = emulator::shuffle(direction, mask, word.bits, operand, width, line);        \
        return word.typed;                                                                      \
    }
EMULATOR_SHUFFLE(__shfl_sync, emulator::Index)
EMULATOR_SHUFFLE(__shfl_up_sync, emulator::Up)
EMULATOR_SHUFFLE(__shfl_down_sync, emulator::Down)
EMULATOR_SHUFFLE(__shfl_xor_sync, emulator::Xor)

// Integers

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __dp4a(int a, int b, int sum) {
    for (int bit = 0; bit < 32; bit += 8) sum += (signed char)(a >> bit) * (signed char)(b >> bit);
    return sum;
}
inline unsigned __umulhi(unsigned a, unsigned b) { return size_t(a) * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return static_cast<unsigned __int128>(a) * b >> 64;
}

#define EMULATOR_ORDER(R, A, B)                            \
    inline R min(A a, B b) { return (R)a < (R)b ? a : b; } \
    inline R max(A a, B b) { return (R)a < (R)b ? b : a; }
#define EMULATOR_INTEGER(T)                            \
    EMULATOR_ORDER(T, T, T)                            \
    EMULATOR_ORDER(unsigned T, unsigned T, unsigned T) \
    EMULATOR_ORDER(unsigned T, T, unsigned T)          \
    EMULATOR_ORDER(unsigned T, unsigned T, T)          \
    inline T abs(T x) { return x < 0 ? -x : x; }
EMULATOR_INTEGER(int)
EMULATOR_INTEGER(long)
EMULATOR_INTEGER(long long)

// Atomics. No other thread runs between the read and the write.

#define EMULATOR_ATOMIC(name, T, result) \
    inline T name(T* at, T value) { T old = *at; *at = result; return old; }
#define EMULATOR_EXTREMES(T)                       \
    EMULATOR_ATOMIC(atomicMin, T, min(old, value)) \
    EMULATOR_ATOMIC(atomicMax, T, max(old, value))
#define EMULATOR_ATOMICS(T)                                    \
    EMULATOR_EXTREMES(T)                                       \
    EMULATOR_ATOMIC(atomicAdd, T, size_t(old) + size_t(value)) \
    EMULATOR_ATOMIC(atomicAnd, T, old & value)                 \
    EMULATOR_ATOMIC(atomicOr, T, old | value)                  \
    EMULATOR_ATOMIC(atomicXor, T, old ^ value)                 \
    EMULATOR_ATOMIC(atomicExch, T, value)                      \
    inline T atomicCAS(T* at, T expected, T value) {           \
        return atomicExch(at, *at == expected ? value : *at);  \
    }
EMULATOR_ATOMICS(int)
EMULATOR_ATOMICS(unsigned)
EMULATOR_ATOMICS(unsigned long long)
EMULATOR_EXTREMES(long long)
namespace emulator {
// What a GPU's atomic addition of floats in global memory does to its operands and its result.
inline float flushed(float x) { return __builtin_fabsf(x) < __FLT_MIN__ ? __builtin_copysignf(0, x) : x; }
}  // namespace emulator
EMULATOR_ATOMIC(atomicAdd, float, emulator::flushed(emulator::flushed(old) + emulator::flushed(value)))
EMULATOR_ATOMIC(atomicAdd, double, old + value)

// Floating point

#define EMULATOR_CAST(name, From, To) \
    inline To name(From x) { return __builtin_bit_cast(To, x); }
EMULATOR_CAST(__float_as_int, float, int)
EMULATOR_CAST(__float_as_uint, float, unsigned)
EMULATOR_CAST(__int_as_float, int, float)
EMULATOR_CAST(__uint_as_float, unsigned, float)
EMULATOR_CAST(__double_as_longlong, double, long long)
EMULATOR_CAST(__longlong_as_double, long long, double)

// Each function comes for `double`, for `float`, and for `float` with a suffix.
#define EMULATOR_MATH(name, doubles, floats, arguments)                \
    inline double name doubles { return __builtin_##name arguments; }  \
    inline float name floats { return __builtin_##name##f arguments; } \
    inline float name##f floats { return __builtin_##name##f arguments; }
#define EMULATOR_UNARY(name) EMULATOR_MATH(name, (double x), (float x), (x))
#define EMULATOR_BINARY(name) EMULATOR_MATH(name, (double x, double y), (float x, float y), (x, y))
EMULATOR_UNARY(fabs) EMULATOR_UNARY(sqrt) EMULATOR_UNARY(cbrt)
EMULATOR_UNARY(floor) EMULATOR_UNARY(ceil) EMULATOR_UNARY(trunc)
EMULATOR_UNARY(rint) EMULATOR_UNARY(round)
EMULATOR_UNARY(sin) EMULATOR_UNARY(cos) EMULATOR_UNARY(tan)
EMULATOR_UNARY(asin) EMULATOR_UNARY(acos) EMULATOR_UNARY(atan)
EMULATOR_UNARY(sinh) EMULATOR_UNARY(cosh) EMULATOR_UNARY(tanh)
EMULATOR_UNARY(asinh) EMULATOR_UNARY(acosh) EMULATOR_UNARY(atanh)
EMULATOR_UNARY(exp) EMULATOR_UNARY(exp2) EMULATOR_UNARY(expm1)
EMULATOR_UNARY(log) EMULATOR_UNARY(log2) EMULATOR_UNARY(log10) EMULATOR_UNARY(log1p)
EMULATOR_UNARY(erf) EMULATOR_UNARY(erfc)
EMULATOR_BINARY(pow) EMULATOR_BINARY(atan2) EMULATOR_BINARY(hypot) EMULATOR_BINARY(fmod)
EMULATOR_BINARY(fmin) EMULATOR_BINARY(fmax) EMULATOR_BINARY(copysign) EMULATOR_BINARY(nextafter)
EMULATOR_MATH(fma, (double x, double y, double z), (float x, float y, float z), (x, y, z))

#define EMULATOR_REAL(T)                                        \
    inline T rsqrt(T x) { return 1 / sqrt(double(x)); }         \
    inline T abs(T x) { return fabs(x); }                       \
    inline T min(T a, T b) { return fmin(a, b); }               \
    inline T max(T a, T b) { return fmax(a, b); }               \
    inline bool isnan(T x) { return __builtin_isnan(x); }       \
    inline bool isinf(T x) { return __builtin_isinf(x); }       \
    inline bool isfinite(T x) { return __builtin_isfinite(x); } \
    inline bool signbit(T x) { return __builtin_signbit(x); }
EMULATOR_REAL(float)
EMULATOR_REAL(double)
inline float rsqrtf(float x) { return rsqrt(x); }

inline float __double2float_rn(double x) { return x; }
inline float __double2float_ru(double x) {
    float nearest = x;
    return nearest < x ? nextafter(nearest, __builtin_inff()) : nearest;
}
inline float __double2float_rd(double x) { return -__double2float_ru(-x); }

// Memory

#define memcpy __builtin_memcpy
template <class T> inline T __ldg(const T* at) { return *at; }
