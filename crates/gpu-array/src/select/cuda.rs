//! Taking and scattering on a GPU, with the kernels in `select.cu`.

use super::{Scatter, Select};
use crate::DType;
use crate::array::memory::Dense;
use crate::backend::{Cuda, Extent};
use crate::driver::{DeviceSlice, DeviceSliceMut};
use crate::error::Result;
use crate::module::Site;

impl Select for Cuda {
    fn take(
        &self,
        source: DeviceSlice<'_, u8>,
        extent: Extent,
        indices: DeviceSlice<'_, u32>,
        out: &mut Dense,
    ) -> Result<()> {
        let (site, size) = (out.memory.site, out.memory.dtype.size());
        copy(site, "take", size, source, indices, extent, out.memory.bytes_mut()?)
    }

    fn scatter(
        &self,
        Scatter { site, dtype, add, values, indices, extent, destination }: Scatter<'_>,
    ) -> Result<()> {
        if !add {
            return copy(site, "put", dtype.size(), values, indices, extent, destination);
        }
        // Only the unsigned 64-bit integers have an atomic addition, and it wraps like the signed one.
        let element = if dtype == DType::I64 { "u64" } else { dtype.cuda() };
        launch(site, "scatter_add", element, values, indices, extent, destination)
    }
}

/// Moves rows in the widest units that their length and both addresses allow.
fn copy(
    site: &Site,
    name: &str,
    size: usize,
    from: DeviceSlice<'_, u8>,
    indices: DeviceSlice<'_, u32>,
    extent: Extent,
    to: DeviceSliceMut<'_, u8>,
) -> Result<()> {
    let row_bytes = extent.inner * size;
    let unit = 1 << (row_bytes | from.address() | to.as_slice().address() | 16).trailing_zeros();
    launch(
        site,
        name,
        &format!("Bytes<{unit}>"),
        from,
        indices,
        Extent { inner: row_bytes / unit, ..extent },
        to,
    )
}

fn launch(
    site: &Site,
    name: &str,
    element: &str,
    from: DeviceSlice<'_, u8>,
    indices: DeviceSlice<'_, u32>,
    extent: Extent,
    to: DeviceSliceMut<'_, u8>,
) -> Result<()> {
    let adds = || format!("#define ADDS {}\n", u8::from(name == "scatter_add"));
    let kernel = Cuda::kernel(site, name, element, ("", adds), include_str!("select.cu"))?;
    let total = extent.outer * indices.len() * extent.inner;
    let sizes = [total, indices.len(), extent.len, extent.inner].map(|size| size as u32);
    let launch = kernel.on(site.stream()).read(from).read(indices).write(to).value(sizes);
    // SAFETY: the arguments are the kernel's, the arrays have these sizes, and an index is checked
    // before use. Repeated indices make threads store to one place, where one whole unit wins.
    Ok(unsafe { launch.launch(Cuda::blocks(total), Cuda::THREADS) }?)
}
