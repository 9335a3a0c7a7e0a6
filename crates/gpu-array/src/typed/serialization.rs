//! serde: an array is a struct of its `shape` and its `data` in row-major order.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use super::{ArrayBase, GpuArray, Storage};
use crate::{ArrOgpuModule, Element};

#[derive(Serialize, Deserialize)]
#[serde(rename = "GpuArray")]
struct Record<T> {
    shape: Vec<u32>,
    data: Vec<T>,
}

/// A struct of `shape` and `data`, the elements in row-major order.
///
/// ```
/// # let module = gpu_array::ArrOgpuModule::default();
/// let text = serde_json::to_string(&module.eye::<u8>(2)?)?;
/// assert_eq!(text, r#"{"shape":[2,2],"data":[1,0,0,1]}"#);
/// assert_eq!(serde_json::from_str::<gpu_array::GpuArray<u8>>(&text)?.shape(), &[2, 2]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
impl<T: Element + Serialize, S: Storage<Element = T>> Serialize for ArrayBase<S> {
    fn serialize<W: Serializer>(&self, serializer: W) -> Result<W::Ok, W::Error> {
        Record { shape: self.shape().clone(), data: self.to_vec().map_err(ser::Error::custom)? }
            .serialize(serializer)
    }
}

/// The array is made on the default device.
impl<'de, T: Element + Deserialize<'de>> Deserialize<'de> for GpuArray<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let Record { shape, data } = Record::deserialize(deserializer)?;
        ArrOgpuModule::default().array_from_slice(&data, &shape).map_err(de::Error::custom)
    }
}
