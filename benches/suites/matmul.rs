//! Matrix products in both precisions: square, skinny and batched.

use gpu_array::linalg::Real;
use gpu_benches::{Precision, Suite, array};

/// The shapes of the two factors. `python/matmul_peers.py` has the same.
const PRODUCTS: [(&[u32], &[u32]); 13] = [
    (&[64, 64], &[64, 64]),
    (&[256, 256], &[256, 256]),
    (&[1024, 1024], &[1024, 1024]),
    (&[2048, 2048], &[2048, 2048]),
    (&[4096, 4096], &[4096, 16]),
    (&[16, 4096], &[4096, 4096]),
    (&[2048, 32], &[32, 2048]),
    (&[64, 65536], &[65536, 64]),
    (&[4096, 4096], &[4096]),
    (&[4096], &[4096, 4096]),
    (&[4096, 16, 16], &[4096, 16, 16]),
    (&[256, 64, 64], &[256, 64, 64]),
    (&[16, 256, 256], &[16, 256, 256]),
];

fn main() {
    let mut suite = Suite::ours();
    rows::<f32>(&mut suite);
    rows::<f64>(&mut suite);
}

fn rows<T: Real + Precision>(suite: &mut Suite) {
    let text = |shape: &[u32]| shape.iter().map(u32::to_string).collect::<Vec<_>>().join("x");
    let len = |shape: &[u32]| shape.iter().product::<u32>() as usize;
    for (left, right) in PRODUCTS {
        let kind = match (left.len(), right.len()) {
            (1, _) | (_, 1) => "vector",
            (3, _) => "batched",
            _ if left == right => "square",
            _ => "skinny",
        };
        let name =
            format!("{} {kind} {} by {}", std::any::type_name::<T>(), text(left), text(right));
        suite.row(name, |row| {
            let [a, b] = [array(1, left), array(2, right)].map(|it| it.cast::<T>().unwrap());
            let inner = left[left.len() - 1] as usize;
            let columns = if let [.., _, columns] = right { *columns as usize } else { 1 };
            let outputs = len(left) / inner * columns;
            let [read, written] = [len(left) + len(right), outputs].map(|it| it * size_of::<T>());
            row.ours(|| a.matmul(&b)).computes::<T>(2.0 * (outputs * inner) as f64);
            match kind {
                "square" if size_of::<T>() == 4 && inner >= 256 => row.goal(1.1, "NumPy"),
                "square" => row,
                "vector" => row.memory_bound(read, written),
                _ => row.moves(read, written),
            };
        });
    }
}
