using Index = long long;

// The sizes of a batch, and the strides of its rows, columns and matrices.
struct Layout {
    Index rows, columns, count, row_stride, column_stride, matrix_stride;

    __device__ Index at(Index row, Index column, Index matrix) const {
        return row * row_stride + column * column_stride + matrix * matrix_stride;
    }
};
