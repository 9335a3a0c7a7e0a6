// Kernels with one fault each. All are launched as one block of 64 threads on 64 floats.

#define KERNEL(name) extern "C" __global__ void __launch_bounds__(64) name(float* data)

struct __align__(16) Four { float of[4]; };

KERNEL(reads_past_the_end) { data[threadIdx.x] = data[threadIdx.x + 1]; }
KERNEL(writes_before_the_start) { data[int(threadIdx.x) - 1] = 0; }
KERNEL(misaligns_a_vector) { *(Four*)(data + 8) = *(const Four*)(data + 1); }
KERNEL(overruns_shared_memory) {
    __shared__ float tile[64];
    tile[threadIdx.x + 1] = 0;
    data[0] = tile[threadIdx.x];
}
KERNEL(divides_by_zero) { data[0] = 1 / threadIdx.x; }
KERNEL(exits_before_a_barrier) { if (threadIdx.x > 0) __syncthreads(); }
KERNEL(splits_at_a_barrier) {
    if (threadIdx.x < 32) __syncthreads();
    else __syncthreads();
}
KERNEL(shuffles_with_an_exited_lane) { if (threadIdx.x != 5) __shfl_sync(~0u, 1, 0); }
KERNEL(disagrees_on_a_mask) { __ballot_sync(threadIdx.x ? ~0u : 3, 1); __syncthreads(); }

KERNEL(drops_a_barrier) {
    __shared__ float first;
    if (threadIdx.x == 0) first = 1;
    data[threadIdx.x] = first;
}
