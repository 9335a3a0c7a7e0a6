//! Taking and scattering on a GPU, with the kernels in `select.cu`.

use super::{Select, SelectJob, Transfer};
use crate::DType;
use crate::driver::internal::SliceExt;
use crate::error::Result;
use crate::kernels::{Cuda, Extent, IndexWidth};

impl Select for Cuda {
    fn select(&self, job: SelectJob<'_>) -> Result<()> {
        let count = job.count();
        let repeats = job.repeats_one_value();
        let SelectJob { device, transfer, dtype, mut extent, index_dtype, indices, from, to } = job;
        let element = match (transfer, dtype) {
            // Only the unsigned 64-bit integers have an atomic addition, and it wraps like the signed one.
            (Transfer::Add, DType::I64) => "u64".into(),
            (Transfer::Add, _) => dtype.cuda().into(),
            // Rows move in the widest units that their length and both addresses allow.
            _ => {
                let row_bytes = extent.inner * dtype.size();
                let most = if repeats { dtype.size() } else { 16 };
                let sizes = row_bytes | from.address() | to.as_slice().address() | most;
                let unit = 1 << sizes.trailing_zeros();
                extent = Extent { inner: row_bytes / unit, ..extent };
                format!("Bytes<{unit}>")
            }
        };
        let name = match transfer {
            Transfer::Take => "take",
            Transfer::Put => "put",
            Transfer::Add => "scatter_add",
        };
        let total = extent.outer * count * extent.inner;
        let width = IndexWidth::reaching(total.max(extent.points()));
        let position = index_dtype.cuda();
        let adds = u8::from(transfer == Transfer::Add);
        let definitions = || format!("#define ADDS {adds}\ntypedef {position} Position;\n");
        let file = include_str!("select.cu");
        let kernel = Self::kernel(device, name, (&element, width), (position, definitions), file)?;

        let sizes = width.bytes([total, count, extent.len, extent.inner, usize::from(!repeats)]);
        let launch = kernel.on(device.stream()).read(from).read(indices).write(to).bytes(&sizes);
        // SAFETY: the arguments are the kernel's, the arrays have these sizes, and an index is checked
        // before use. Repeated indices make threads store to one element, where one whole unit wins.
        Ok(unsafe { launch.launch(Self::blocks(total), Self::THREADS) }?)
    }
}
