// What the routines need around cuBLAS and cuSOLVER. The element type `T`, its least normal number
// `LEAST_NORMAL`, `THREADS` and `Layout` are defined ahead of this text.

// `side` is 1 for the upper triangle, -1 for the lower, and 0 for the whole matrix.
__device__ bool within(int side, Index row, Index column) { return side * (column - row) >= 0; }

__device__ Index first_item() { return Index(blockIdx.x) * THREADS + threadIdx.x; }
__device__ Index item_step() { return Index(gridDim.x) * THREADS; }
__device__ bool is_finite(T x) { return x - x == T(0); }

// Where there are scales, a matrix whose scale is zero becomes zero, whatever it held.
extern "C" __global__ void __launch_bounds__(THREADS)
copy_matrices(T* to, Layout target, int side, const T* from, Layout source, const T* scales) {
    const Index size = target.rows * target.columns;
    for (Index item = first_item(); item < size * target.count; item += item_step()) {
        const Index row = item % target.rows, column = item % size / target.rows, matrix = item / size;
        if (!within(side, row, column)) continue;
        const T scale = scales ? scales[matrix] : T(1);
        const T element = from[source.at(row, column, matrix)];
        to[target.at(row, column, matrix)] = scale == T(0) ? T(0) : element * scale;
    }
}

// Multiplies by `factor`, which clears even NaN if it is zero, and adds `shift` along the diagonal.
extern "C" __global__ void __launch_bounds__(THREADS)
scale_and_shift(T* a, Layout layout, T factor, T shift) {
    const Index size = layout.rows * layout.columns;
    for (Index item = first_item(); item < size * layout.count; item += item_step()) {
        const Index row = item % layout.rows, column = item % size / layout.rows;
        T& element = a[layout.at(row, column, item / size)];
        element = (factor == T(0) ? T(0) : factor * element) + (row == column ? shift : T(0));
    }
}

// For each matrix, the power of two that brings its largest element near one, or zero if it is not
// finite. A block takes one of a matrix's `parts`. If there are several, it gives only its part's
// largest element, or NaN, for a second launch to finish.
extern "C" __global__ void __launch_bounds__(THREADS)
find_scales(const T* a, Layout layout, int side, Index parts, T* scales) {
    __shared__ T largest[THREADS];
    for (Index task = blockIdx.x; task < layout.count * parts; task += gridDim.x) {
        const Index matrix = task / parts, size = layout.rows * layout.columns;
        T own_largest = 0, nan_if_not_finite = 0;
        for (Index item = task % parts * THREADS + threadIdx.x; item < size; item += parts * THREADS) {
            const Index row = item % layout.rows, column = item / layout.rows;
            const T element = within(side, row, column) ? a[layout.at(row, column, matrix)] : T(0);
            own_largest = fmax(own_largest, fabs(element));
            nan_if_not_finite += element - element;
        }
        largest[threadIdx.x] = own_largest + nan_if_not_finite;
        __syncthreads();
        if (threadIdx.x == 0) {
            for (int thread = 0; thread < THREADS; ++thread) {
                own_largest = fmax(own_largest, largest[thread]);
                nan_if_not_finite += largest[thread] - largest[thread];
            }
            own_largest = fmin(fmax(own_largest, LEAST_NORMAL), 1 / LEAST_NORMAL);
            T scale = 1;
            while (own_largest * scale >= 2) scale /= 2;
            while (own_largest * scale < 1) scale *= 2;
            scales[task] = parts > 1 ? own_largest + nan_if_not_finite : is_finite(nan_if_not_finite) ? scale : T(0);
        }
        __syncthreads();
    }
}

// Undoes the scales in each matrix's `len` values, and reports the matrices that were not finite.
extern "C" __global__ void __launch_bounds__(THREADS)
unscale(const T* scales, Index count, T* values, Index len, int* info, int not_finite) {
    for (Index matrix = first_item(); matrix < count; matrix += item_step()) {
        const T scale = scales[matrix];
        if (scale == T(0)) info[matrix] = not_finite;
        for (Index item = matrix * len; item < (matrix + 1) * len; ++item) values[item] /= scale;
    }
}

// Fills each matrix whose scale is zero with `value`, and its diagonal with `diagonal`.
extern "C" __global__ void __launch_bounds__(THREADS)
fill_not_finite(T* a, Layout layout, const T* scales, T value, T diagonal) {
    const Index size = layout.rows * layout.columns;
    for (Index item = first_item(); item < size * layout.count; item += item_step()) {
        const Index matrix = item / size;
        if (scales[matrix] != T(0)) continue;
        const Index row = item % layout.rows, column = item % size / layout.rows;
        a[layout.at(row, column, matrix)] = row == column ? diagonal : value;
    }
}

// Replaces what is not finite in a triangle so that Cholesky fails at the first leading minor that had
// it: the element becomes zero, and that minor's last diagonal element -1. Threads that meet at a
// diagonal element all write the same value.
extern "C" __global__ void __launch_bounds__(THREADS)
make_indefinite(T* a, Layout layout, int side) {
    const Index size = layout.rows * layout.columns;
    for (Index item = first_item(); item < size * layout.count; item += item_step()) {
        const Index row = item % layout.rows, column = item % size / layout.rows, matrix = item / size;
        if (!within(side, row, column) || is_finite(a[layout.at(row, column, matrix)])) continue;
        const Index last = row > column ? row : column;
        if (row != column) a[layout.at(row, column, matrix)] = T(0);
        a[layout.at(last, last, matrix)] = T(-1);
    }
}

// A thread takes a column. A pivot out of range, as a library may choose after an overflow, is passed
// over.
extern "C" __global__ void __launch_bounds__(THREADS)
exchange_rows(T* b, Layout layout, const int* pivots, Index pivot_step, int reversed) {
    for (Index item = first_item(); item < layout.columns * layout.count; item += item_step()) {
        const Index matrix = item / layout.columns;
        T* column = b + layout.at(0, item % layout.columns, matrix);
        for (Index step = 0; step < layout.rows; ++step) {
            const Index row = reversed ? layout.rows - 1 - step : step;
            const Index other = Index(pivots[matrix * pivot_step + row]) - 1;
            if (other < 0 || other >= layout.rows) continue;
            const T element = column[row];
            column[row] = column[other];
            column[other] = element;
        }
    }
}

// Lowers each `info` of a Cholesky factorisation to the first diagonal element that is not finite.
extern "C" __global__ void __launch_bounds__(THREADS)
check_diagonals(const T* a, Layout layout, int* info) {
    for (Index matrix = first_item(); matrix < layout.count; matrix += item_step()) {
        const Index factored = info[matrix] > 0 ? info[matrix] - 1 : layout.rows;
        Index row = 0;
        while (row < factored && is_finite(a[layout.at(row, row, matrix)])) ++row;
        if (row < factored) info[matrix] = int(row + 1);
    }
}

// Sets each `info` of an LU factorisation to its first zero pivot.
extern "C" __global__ void __launch_bounds__(THREADS)
find_zero_pivots(const T* a, Layout layout, int* info) {
    for (Index matrix = first_item(); matrix < layout.count; matrix += item_step()) {
        Index row = 0;
        while (row < layout.rows && a[layout.at(row, row, matrix)] != T(0)) ++row;
        info[matrix] = row < layout.rows ? int(row + 1) : 0;
    }
}
