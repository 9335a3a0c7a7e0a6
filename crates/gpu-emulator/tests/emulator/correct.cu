// Kernels that use all that the emulator offers, and use it correctly.

template <class T> __device__ __forceinline__ T block_sum(T value) {
    __shared__ T partial[32];
#pragma unroll
    for (int step = 16; step > 0; step /= 2) value += __shfl_down_sync(~0u, value, step);
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
    __syncthreads();
    value = threadIdx.x % 32 < blockDim.x / 32 ? partial[threadIdx.x % 32] : 0;
    for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(~0u, value, step);
    return value;
}

constexpr int WARPS = 8;

extern "C" __global__ void __launch_bounds__((WARPS * 32), 2)
sum(const float* __restrict__ in, double* out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    double total = block_sum<double>(i < n ? in[i] : 0);
    if (threadIdx.x == 0) atomicAdd(out, total);
}

struct Weights { char unused; int of[6]; };

extern "C" __global__ void place(Weights weights, int* out) {
    unsigned at[] = {threadIdx.x, threadIdx.y, threadIdx.z, blockIdx.x, blockIdx.y, blockIdx.z};
    int index = 0;
    for (int axis = 0; axis < 6; axis++) index += at[axis] * weights.of[axis];
    out[index] = index + gridDim.z * blockDim.y;
}

// Writes the line of an expectation that fails.
#define EXPECT(...) if (!(__VA_ARGS__)) *failed = __LINE__
#define KERNEL(name) extern "C" __global__ void name(int* failed, float zero)

__device__ const int PRIMES[] = {2, 3, 5};
__device__ int third(const int* values, int offset) { return values[2 + offset]; }

KERNEL(intrinsics) {
    int lane = threadIdx.x % 32;
    long long wide = (1ll << 40) + lane;
    EXPECT(__shfl_sync(~0u, wide, 3) == (1ll << 40) + 3);
    EXPECT(__shfl_sync(~0u, lane, 9, 8) == lane / 8 * 8 + 1);
    EXPECT(__shfl_up_sync(~0u, lane + 0.5f, 2, 16) == (lane % 16 < 2 ? lane : lane - 2) + 0.5f);
    EXPECT(__shfl_down_sync(~0u, lane, 2, 16) == (lane % 16 > 13 ? lane : lane + 2));
    EXPECT(__ballot_sync(~0u, lane % 2) == 0xaaaaaaaa);
    if (lane < 4) EXPECT(__shfl_xor_sync(0xf, lane, 1) == (lane ^ 1));
    __syncwarp();
    EXPECT(__syncthreads_count(lane < 3) == 6);
    EXPECT(__syncthreads_or(threadIdx.x == 63));
    EXPECT(!__syncthreads_and(threadIdx.x != 63));

    __shared__ unsigned least, fresh;
    EXPECT(isnan(__uint_as_float(atomicOr(&fresh, 0))));
    if (threadIdx.x == 0) least = 100;
    __syncthreads();
    atomicMin(&least, threadIdx.x + 7);
    __syncthreads();
    EXPECT(atomicCAS(&least, 8, 0) == 7);

    EXPECT(__popc(0xf0) == 4 && __ffs(8) == 4 && __umulhi(1u << 31, 6) == 3);
    EXPECT(min(-1, 1) == -1 && max(1ull, 2ull) == 2 && third(PRIMES, zero) == 5);
    EXPECT(__double2float_ru(1 + 1e-12 + zero) == 1 + 0x1p-23f);
    EXPECT(__double2float_rd(1 - 1e-12 + zero) == 1 - 0x1p-24f);
    EXPECT(sizeof(sin(zero)) == 4 && cos(zero) == 1 && expf(zero) == 1 && erfc(zero + 0.0) == 1);
    EXPECT(rsqrt(zero + 4) == 0.5f && pow(zero + 2, 3.0f) == 8 && isinf(log(zero)));
    EXPECT(fmax(sqrt(zero - 1), 2.0f) == 2 && fma(zero, zero, 1.0f) == 1);
}
