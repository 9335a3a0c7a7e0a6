// Each block stores one square of the last two axes. A transposed array is read down the square's
// columns into shared memory, so that its loads are coalesced as well as the stores.

#define SIDE 32

INLINE Point moved(Point point, unsigned down, unsigned across) {
    point.at[RANK - 2] += down;
    point.at[RANK - 1] += across;
    return point;
}

template <int I, class T, Mode MODE> struct Tile {
    INLINE void stage(const Arguments&, const Point&, unsigned, unsigned) {}

    INLINE T get(const Arguments& a, const Point& corner, unsigned row, unsigned column) const {
        return fetch<I, T, MODE, 1>(a, moved(corner, row, column)).at[0];
    }
};

template <int I, class T> struct Tile<I, T, Tiled> {
    // The extra column puts each row's elements of one column in a different bank.
    T at[SIDE][SIDE + 1];

    INLINE void stage(const Arguments& a, const Point& corner, unsigned row, unsigned column) {
        at[row][column] = fetch<I, T, Strided, 1>(a, moved(corner, row, column)).at[0];
    }

    INLINE T get(const Arguments&, const Point&, unsigned row, unsigned column) const { return at[row][column]; }
};

extern "C" __global__ void __launch_bounds__(THREADS) store_tiles(const Arguments a, Index) {
#define DECLARE(I, T, MODE) __shared__ Tile<I, T, MODE> tile##I;
#define STAGE(I, T, MODE) tile##I.stage(a, corner, lane, line);
#define GET(I, T, MODE) , tile##I.get(a, corner, line, lane)
    LOADS(DECLARE)
    const Index all_rows = a.len[RANK - 2], all_columns = a.len[RANK - 1];
    const Index down = (all_rows - 1) / SIDE + 1, across = (all_columns - 1) / SIDE + 1;
    const Index matrix = blockIdx.x / across / down;
    const Index top = blockIdx.x / across % down * SIDE, left = blockIdx.x % across * SIDE;
    const Index rows = all_rows - top, columns = all_columns - left;
    const Point corner = locate(a, (matrix * all_rows + top) * all_columns + left);
    const unsigned lane = threadIdx.x % SIDE;

#pragma unroll
    for (unsigned pass = 0; pass < SIDE; pass += THREADS / SIDE) {
        const unsigned line = pass + threadIdx.x / SIDE;
        if (lane < rows && line < columns) { LOADS(STAGE) }
    }
    __syncthreads();
    for (unsigned line = threadIdx.x / SIDE; line < SIDE; line += THREADS / SIDE) {
        if (line < rows && lane < columns) {
            ((Result*)a.pointer[0])[offset_of<0>(a, moved(corner, line, lane))] = compute(a.scalar LOADS(GET));
        }
    }
}
