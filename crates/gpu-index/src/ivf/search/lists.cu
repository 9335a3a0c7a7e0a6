// Lower bounds on the scores of a list's rows, for a group of the queries that probe it. `list.rs` has
// the layout, and this rounds as `screen.rs` does. The constants are defined ahead of this text.

typedef unsigned long long u64;

struct Visit { unsigned list; float base, slack, weight, reach; unsigned query, position; };
struct Task { const unsigned* lines; u64 rows; unsigned first_visit, visits; };
struct Scale { float gain, bias; };
struct Sizes { u64 is_filtered, code_len, width; };

// A block for each task, and a warp for each 32 rows in turn. Its threads read neighbouring bytes, and look them
// up in the same 32 bytes of each query's tables.
extern "C" __global__ void __launch_bounds__(THREADS)
score_lists(const Task* __restrict__ tasks, const Visit* __restrict__ visits, const unsigned char* __restrict__ tables,
            const Scale* __restrict__ scales, const unsigned* __restrict__ allowed, const Sizes sizes, float* scores) {
    const Task task = tasks[blockIdx.x];
    const unsigned lane = threadIdx.x % LANES, bytes = unsigned(sizes.code_len / 8);
    const unsigned char* own_tables[GROUP];
#pragma unroll
    for (unsigned at = 0; at < GROUP; ++at) {
        own_tables[at] = tables + visits[task.first_visit + min(at, task.visits - 1)].query * sizes.code_len * 4;
    }
    for (u64 row = threadIdx.x; row < task.rows; row += THREADS) {
        const unsigned* const block = task.lines + row / LANES * (BITS + bytes / 4) * LANES;
        const unsigned slot = block[SLOTS * LANES + lane];
        if (sizes.is_filtered && !(allowed[slot / 32] >> slot % 32 & 1)) continue;

        const unsigned char* const bits = (const unsigned char*)(block + BITS * LANES) + lane % 8 * 4 + lane / 8;
        unsigned totals[GROUP] = {};
#pragma unroll 8
        for (unsigned byte = 0; byte < bytes; ++byte) {
            const unsigned value = bits[byte * LANES], low = 32 * byte + (value & 15), high = 32 * byte + 16 + (value >> 4);
#pragma unroll
            for (unsigned at = 0; at < GROUP; ++at) totals[at] += own_tables[at][low] + own_tables[at][high];
        }

        const unsigned factors = block[FACTORS * LANES + lane];
        const float offset = __uint_as_float(block[OFFSETS * LANES + lane]);
        const float slope = __uint_as_float(factors & 0xffff0000u), error = __uint_as_float(factors << 16);
#pragma unroll
        for (unsigned at = 0; at < GROUP; ++at) {
            if (at >= task.visits) break;
            const Visit visit = visits[task.first_visit + at];
            const float product = float(totals[at]) * scales[visit.query].gain - scales[visit.query].bias;
            const float lower = offset * visit.weight + visit.base - error * visit.reach - slope * product;
            // NaN would be selected before any number.
            if (lower == lower) scores[visit.query * sizes.width + visit.position + row] = -lower;
        }
    }
}
