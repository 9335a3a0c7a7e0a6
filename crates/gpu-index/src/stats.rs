//! What a build measured.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// What a build measured. After a build on the CPU, the GPU's fields are zero and false.
///
/// With several GPUs, their times are added up, and the peak is the largest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GpuIndexBuildStats {
    /// The rows that went in.
    pub vectors_indexed: usize,
    /// The whole build, calibration included.
    pub build_time_ms: u64,
    /// The products, and the choice of the nearest from them, timed by events on the GPU.
    pub gpu_compute_time_ms: u64,
    /// The copies to and from the GPU for that work, timed by events.
    pub transfer_time_ms: u64,
    /// The CPU's pruning of the candidates, and its connecting and encoding of the links. In an
    /// `IvfIndex`, its placing and coding of the rows.
    pub graph_assembly_time_ms: u64,
    /// The batches of products, whether the GPU ran them or the CPU in its place.
    pub batches_processed: usize,
    /// The most that the GPU's allocator had in use while batches ran, over what it had before.
    pub peak_gpu_memory_bytes: usize,
    /// From 0 to 100: the share of the build in which the GPU computed, averaged over the GPUs.
    pub gpu_utilization_pct: f32,
    /// Rows a second. It is finite even for an instant build.
    pub throughput_vps: f64,
    /// Whether the products took `f16` factors.
    pub used_mixed_precision: bool,
    /// Whether they did so on a GPU with tensor cores, which cuBLAS uses for such products.
    pub used_tensor_cores: bool,
}

/// The statistics' numbers, as a file holds them.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct StatsRecord {
    /// The integers, in the order of their fields.
    counts: [u64; 7],
    utilization: f64,
    throughput: f64,
}

impl From<&GpuIndexBuildStats> for StatsRecord {
    fn from(stats: &GpuIndexBuildStats) -> Self {
        let counts = [
            stats.vectors_indexed as u64,
            stats.build_time_ms,
            stats.gpu_compute_time_ms,
            stats.transfer_time_ms,
            stats.graph_assembly_time_ms,
            stats.batches_processed as u64,
            stats.peak_gpu_memory_bytes as u64,
        ];
        Self {
            counts,
            utilization: stats.gpu_utilization_pct.into(),
            throughput: stats.throughput_vps,
        }
    }
}

impl StatsRecord {
    pub fn read(self, used_mixed_precision: bool, used_tensor_cores: bool) -> GpuIndexBuildStats {
        GpuIndexBuildStats {
            vectors_indexed: self.counts[0] as usize,
            build_time_ms: self.counts[1],
            gpu_compute_time_ms: self.counts[2],
            transfer_time_ms: self.counts[3],
            graph_assembly_time_ms: self.counts[4],
            batches_processed: self.counts[5] as usize,
            peak_gpu_memory_bytes: self.counts[6] as usize,
            gpu_utilization_pct: self.utilization as f32,
            throughput_vps: self.throughput,
            used_mixed_precision,
            used_tensor_cores,
        }
    }
}
