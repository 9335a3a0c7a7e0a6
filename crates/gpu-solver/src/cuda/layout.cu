using Index = long long;

// The sizes of a batch, and the steps between its rows, columns and matrices.
struct Layout {
    Index rows, columns, count, row_step, column_step, matrix_step;

    __device__ Index at(Index row, Index column, Index matrix) const {
        return row * row_step + column * column_step + matrix * matrix_step;
    }
};
