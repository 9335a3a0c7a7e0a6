//! Lists the devices, and times a copy within each.

use gpu_driver::{Context, Device, DeviceBuffer, Event};

fn main() -> gpu_driver::Result<()> {
    if let Some(reason) = Device::why_no_gpu() {
        println!("No GPU: {reason}");
    }
    for device in Device::all()? {
        let context = Context::new(&device)?;
        let stream = context.default_stream();
        let from = DeviceBuffer::from_slice(&context, &vec![1u8; 64 << 20])?;
        let mut to = DeviceBuffer::zeros(&context, from.len())?;

        let (start, end) = (Event::new(&context)?, Event::new(&context)?);
        start.record(stream)?;
        to.as_slice_mut().copy_from(&from, stream)?;
        end.record(stream)?;
        println!(
            "{device}: {} copies 64 MiB in {:.1?}",
            device.name()?,
            end.elapsed_since(&start)?
        );
    }
    Ok(())
}
