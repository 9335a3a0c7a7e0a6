//! Factors a 3 × 3 matrix as Q · R on whichever device is there, and prints R.

use gpu_solver::driver::{self, Context, Device, DeviceBuffer};
use gpu_solver::{DnHandle, geqrf};

fn main() -> gpu_solver::Result<()> {
    driver::init()?;
    let device = Device::get(0)?;
    let context = Context::new(&device)?;
    let handle = DnHandle::new()?;

    let columns = [12.0, 6.0, -4.0, -51.0, 167.0, 24.0, 4.0, -68.0, -41.0];
    let mut a = DeviceBuffer::from_slice(&context, &columns)?;
    let mut tau = DeviceBuffer::new(&context, 3)?;
    let mut info = DeviceBuffer::new(&context, 1)?;
    geqrf::<f32>(&handle, 3, 3, &mut a, 3, &mut tau, &mut info)?;

    println!("On {}, info is {} and R is", device.name()?, info.to_vec()?[0]);
    let packed = a.to_vec()?;
    for row in 0..3 {
        let r = [0, 1, 2].map(|column| if row <= column { packed[row + 3 * column] } else { 0.0 });
        println!("{r:7.1?}");
    }
    Ok(())
}
