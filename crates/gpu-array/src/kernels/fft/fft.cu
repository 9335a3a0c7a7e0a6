// What cuFFT leaves to its caller. A thread takes one real number.

struct Rows { Index total, len, zeroed[2]; };

// cuFFT's result is undefined unless the terms at the ends of a half spectrum are real.
extern "C" __global__ void __launch_bounds__(THREADS)
copy_rows(const Element* __restrict__ from, Element* __restrict__ to, const Rows rows) {
    const Index at = thread_index();
    if (at >= rows.total) return;
    const Index column = at % rows.len;
    to[at] = column == rows.zeroed[0] || column == rows.zeroed[1] ? 0 : from[at];
}

extern "C" __global__ void __launch_bounds__(THREADS) scale_all(Element* numbers, double factor, Index total) {
    const Index at = thread_index();
    if (at < total) numbers[at] *= (Element)factor;
}
