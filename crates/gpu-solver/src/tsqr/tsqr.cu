// The triangle of a tall matrix. Each block folds its share of the rows into a triangle of its own, and the
// stacked triangles are then folded in the same way, until one is left.
//
// All of it is computed in double precision, with each column scaled by a power of two so that its largest
// element is near one. `T`, `THREADS`, `SLOTS` and `HEIGHT` are defined ahead of this text.

#define INLINE __device__ __forceinline__

using Index = long long;
using Bits = unsigned long long;

constexpr int WARPS = THREADS / 32, TILE_ROWS = WARPS * HEIGHT;
constexpr Bits INFINITE = 0x7ffull << 52;
// What is left of a column is far below rounding error if its square is less, and is dropped.
constexpr double NEGLIGIBLE = 0x1p-900;

struct Part { const T* first; Index row_stride, column_stride; };

// The `count` rows of two matrices side by side, and below them the triangle so far.
struct Rows {
    Part left, right, triangle;
    Index count, left_columns, order;

    INLINE double operator()(Index row, int column) const {
        if (row >= count) return row - count <= column ? at(triangle, row - count, column) : 0.0;
        return column < left_columns ? at(left, row, column) : at(right, row, column - left_columns);
    }

    static INLINE double at(Part part, Index row, Index column) { return part.first[row * part.row_stride + column * part.column_stride]; }
};

// As integers, the bits of magnitudes have the same order, with NaN last.
INLINE Bits magnitude(double x) { return Bits(__double_as_longlong(x)) & ~0ull >> 1; }

INLINE double scale_of(Bits largest) { return __longlong_as_double((2046 - min(max(largest >> 52, 1ull), 2045ull)) << 52); }

// `largest` starts as zeros.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
find_largest(const Rows rows, Index block_rows, Bits* largest) {
    const Index end = min(rows.count + rows.order, (blockIdx.x + 1) * block_rows);
    for (int column = threadIdx.x % 32; column < rows.order; column += 32) {
        Bits own = 0;
        for (Index top = blockIdx.x * block_rows + threadIdx.x / 32 * HEIGHT; top < end; top += TILE_ROWS) {
#pragma unroll
            for (int i = 0; i < HEIGHT; ++i) own = max(own, magnitude(rows(min(top + i, end - 1), column)));
        }
        atomicMax(largest + column, own);
    }
}

// Folds the block's share of `count` rows into its row-major triangle, which starts as zeros.
//
// A tile of rows is in registers: a warp has HEIGHT of them, and a lane has every 32nd column. The
// reflection for column j involves only row j of the triangle, and the tile.
template <class Element> INLINE void fold(Element element, Index count, Index block_rows, int order, double* triangles) {
    __shared__ double pivot_column[WARPS][HEIGHT], products[2][WARPS][32 * SLOTS];
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    double* const r = triangles + Index(blockIdx.x) * order * order;
    const Index end = min(count, (blockIdx.x + 1) * block_rows);
    for (Index top = blockIdx.x * block_rows; top < end; top += TILE_ROWS) {
        double tile[SLOTS][HEIGHT];
#pragma unroll
        for (int slot = 0; slot < SLOTS; ++slot) {
#pragma unroll
            for (int i = 0; i < HEIGHT; ++i) {
                const Index row = top + warp * HEIGHT + i;
                tile[slot][i] = row < end && 32 * slot + lane < order ? element(row, 32 * slot + lane) : 0.0;
            }
        }
#pragma unroll
        for (int first = 0; first < SLOTS; ++first) {
#pragma unroll 1
            for (int j = 32 * first; j < min(order, 32 * first + 32); ++j) {
                if (lane == j % 32) {
#pragma unroll
                    for (int i = 0; i < HEIGHT; ++i) pivot_column[warp][i] = tile[first][i];
                }
                __syncwarp();
                double v[HEIGHT], heads[SLOTS];
#pragma unroll
                for (int i = 0; i < HEIGHT; ++i) v[i] = pivot_column[warp][i];
#pragma unroll
                for (int slot = first; slot < SLOTS; ++slot) {
                    double product = 0;
#pragma unroll
                    for (int i = 0; i < HEIGHT; ++i) product = fma(v[i], tile[slot][i], product);
                    products[j % 2][warp][32 * slot + lane] = product;
                    heads[slot] = 32 * slot + lane < order ? r[j * order + 32 * slot + lane] : 0.0;
                }
                const double alpha = r[j * order + j];
                __syncthreads();

                double square = 0;
                for (int other = 0; other < WARPS; ++other) square += products[j % 2][other][j];
                if (square < NEGLIGIBLE) continue;
                const double beta = -copysign(sqrt(fma(alpha, alpha, square)), alpha);
                const double lead = alpha - beta, inverse = 1 / (beta * lead);
#pragma unroll
                for (int slot = first; slot < SLOTS; ++slot) {
                    const int column = 32 * slot + lane;
                    double product = 0;
                    for (int other = 0; other < WARPS; ++other) product += products[j % 2][other][column];
                    const double weight = fma(lead, heads[slot], product) * inverse;
#pragma unroll
                    for (int i = 0; i < HEIGHT; ++i) tile[slot][i] = fma(weight, v[i], tile[slot][i]);
                    if (warp == 0 && column >= j && column < order) {
                        r[j * order + column] = column == j ? beta : fma(weight, lead, heads[slot]);
                    }
                }
            }
        }
        __syncthreads();
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
fold_rows(const Rows rows, Index block_rows, const Bits* largest, double* triangles) {
    const auto scaled = [&](Index row, int column) { return rows(row, column) * scale_of(largest[column]); };
    fold(scaled, rows.count + rows.order, block_rows, int(rows.order), triangles);
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
fold_triangles(const double* stacked, Index count, Index block_rows, Index order, double* triangles) {
    fold([&](Index row, int column) { return stacked[row * order + column]; }, count, block_rows, int(order), triangles);
}

// A block for each column of the result.
extern "C" __global__ void __launch_bounds__(THREADS)
unscale_triangle(const double* triangle, const Bits* largest, Index order, T* r, Index ld) {
    const Index row = threadIdx.x, column = blockIdx.x;
    const bool is_not_finite = __syncthreads_or(row < order && largest[row] >= INFINITE);
    if (row > column) return;
    const double value = triangle[row * order + column] / scale_of(largest[column]);
    r[column * ld + row] = T(is_not_finite ? __longlong_as_double(INFINITE | 1ull << 51) : value);
}
