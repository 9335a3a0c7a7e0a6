//! One row for each layer: elementwise work, a reduction, a product, QR and exact search.

use gpu_benches::{Suite, uniform};
use gpu_solver::driver::{Context, DeviceBuffer};
use gpu_solver::{DnHandle, geqrf};

fn main() {
    let mut suite = Suite::ours();
    suite.row("geqrf 4096 x 1024", |row| {
        let (context, handle) = (Context::current().unwrap(), DnHandle::new().unwrap());
        let a = DeviceBuffer::from_slice(&context, &uniform(1, 4096 * 1024)).unwrap();
        let mut tau = DeviceBuffer::new(&context, 1024).unwrap();
        let mut info = DeviceBuffer::new(&context, 1).unwrap();
        let factor = |packed: &mut DeviceBuffer<f32>| {
            packed.as_slice_mut().copy_from(&a, context.default_stream())?;
            geqrf(&handle, 4096, 1024, packed, 4096, &mut tau, &mut info)
        };
        let packed = DeviceBuffer::new(&context, a.len()).unwrap();
        row.ours_in_place(packed, factor, |packed| packed.to_vec().unwrap()).goal(0.8, "SciPy");
    });
}
