//! `GPUAccelerator`, on whichever devices are selected.

#![cfg(feature = "candle")]

use gpu_accel::array::Element;
use gpu_accel::candle_core::{DType, Tensor, WithDType};
use gpu_accel::driver::DeviceChoice;
use gpu_accel::ndarray::{Array1, Array2, array, s};
use gpu_accel::prelude::*;

#[test]
fn it_describes_the_devices_that_the_driver_has() {
    fn shareable<T: Clone + std::fmt::Debug + Default + Send + Sync>(value: &T) -> T {
        value.clone()
    }
    let mut accelerator = shareable(GPUAccelerator::global());
    let devices = Device::all().unwrap();
    assert_eq!(
        (accelerator.device_count(), accelerator.all_devices().len()),
        (devices.len(), devices.len())
    );
    assert_eq!(accelerator.is_gpu_enabled(), devices[0].is_gpu());
    assert_eq!(*accelerator.device_type() == DeviceType::CUDA, devices[0].is_gpu());
    assert_eq!(accelerator.is_multi_gpu_available(), devices.len() > 1);
    assert_eq!(
        accelerator.device().is_cuda(),
        devices[0].is_gpu() && cfg!(feature = "candle-cuda")
    );

    accelerator.switch_device(devices.len() - 1).unwrap();
    assert!(
        accelerator
            .switch_device(devices.len())
            .unwrap_err()
            .contains(&format!("no device {}", devices.len()))
    );
    assert_eq!(accelerator.current_device_index(), devices.len() - 1);
    assert!(accelerator.memory_info().starts_with(&devices[devices.len() - 1].name().unwrap()));
    assert!(accelerator.benchmark().unwrap().is_normal());
}

#[test]
fn tensors_keep_the_logical_order_of_any_layout() {
    let accelerator = GPUAccelerator::new().unwrap();
    let matrix = array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
    let tensor = accelerator.array2_to_tensor(&matrix.clone().reversed_axes()).unwrap();
    assert_eq!(tensor.to_vec2::<f32>().unwrap(), [[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]]);
    assert_eq!(
        accelerator.tensor_to_array2(&tensor.t().unwrap().to_dtype(DType::F64).unwrap()).unwrap(),
        matrix
    );

    let backwards =
        accelerator.array_to_tensor(&array![1.0, 2.0, 3.0].slice_move(s![..;-1])).unwrap();
    assert_eq!(accelerator.tensor_to_array(&backwards).unwrap(), array![3.0, 2.0, 1.0]);
    assert!(
        accelerator.tensor_to_array(&tensor).is_err()
            && accelerator.tensor_to_array2(&backwards).is_err()
    );

    let empty = Tensor::zeros((0, 3), DType::F32, accelerator.device()).unwrap();
    assert_eq!(accelerator.tensor_to_array2(&empty).unwrap().dim(), (0, 3));
}

#[test]
fn our_arrays_and_tensors_convert_in_any_layout_and_shared_type() {
    fn check<T: Element + WithDType>() -> Result<(), Box<dyn std::error::Error>> {
        let accelerator = GPUAccelerator::global();
        let of = |values: &[u8]| values.iter().map(|&x| T::from_f64(x.into())).collect::<Vec<_>>();
        let array = ArrOgpuModule::default().array_from_slice(&of(&[1, 2, 3, 4, 5, 6]), &[2, 3])?;
        let tensor = accelerator.gpu_array_to_tensor(&array.flip(&[0])?.transpose()?)?;
        assert_eq!(tensor.to_vec2::<T>()?, [of(&[4, 1]), of(&[5, 2]), of(&[6, 3])]);

        for (view, expected) in [
            (tensor.t()?, of(&[4, 5, 6, 1, 2, 3])),
            (tensor.narrow(0, 1, 2)?, of(&[5, 2, 6, 3])),
            (tensor.narrow(1, 1, 1)?.broadcast_as((1, 3, 2))?, of(&[1, 1, 2, 2, 3, 3])),
            (tensor.get(2)?.get(1)?, of(&[3])),
            (tensor.narrow(0, 1, 0)?, of(&[])),
        ] {
            let array = accelerator.tensor_to_gpu_array::<T>(&view)?;
            assert_eq!(array.to_vec()?, expected);
            assert_eq!(accelerator.gpu_array_to_tensor(&array)?.dims(), view.dims());
        }
        Ok(())
    }
    let floats = [check::<f32>, check::<f64>, check::<f16>, check::<bf16>];
    let integers = [check::<i32>, check::<i64>, check::<u8>, check::<u32>];
    floats.into_iter().chain(integers).for_each(|check| check().unwrap());

    let accelerator = GPUAccelerator::global();
    let doubles = Tensor::zeros(2, DType::F64, accelerator.device()).unwrap();
    let error = accelerator.tensor_to_gpu_array::<f32>(&doubles).unwrap_err().to_string();
    assert!(error.contains("F32") && error.contains("F64"), "{error}");
}

#[test]
fn similarities_come_in_row_order() {
    let accelerator = GPUAccelerator::global();
    let vectors = array![[3.0, 0.0, -1.0, 0.0, 1e-25], [4.0, 0.0, 0.0, 2.0, 0.0]].reversed_axes();
    for search in
        [GPUAccelerator::cosine_similarity_batch, GPUAccelerator::multi_gpu_similarity_search]
    {
        assert_eq!(
            search(accelerator, &array![2.0, 0.0], &vectors).unwrap(),
            array![0.6, 0.0, -1.0, 0.0, 1.0]
        );
        assert_eq!(
            search(accelerator, &array![0.0, 0.0], &vectors).unwrap(),
            Array1::<f32>::zeros(5)
        );
        assert!(search(accelerator, &array![1.0, 0.0], &Array2::zeros((0, 2))).unwrap().is_empty());
        let error = search(accelerator, &array![1.0], &vectors).unwrap_err().to_string();
        assert!(error.contains("length of a query is 1, and must be 2"), "{error}");
    }
}

#[test]
fn products_and_sums_match_ndarray() {
    let accelerator = GPUAccelerator::global();
    let a =
        Array2::from_shape_fn((5, 7), |(row, column)| (row * 3 + column) as f32).reversed_axes();
    let b = Array2::from_shape_fn((5, 4), |(row, column)| row as f32 - column as f32);
    assert_eq!(accelerator.matmul(&a, &b).unwrap(), a.dot(&b));
    assert!(accelerator.matmul(&b, &a).unwrap_err().to_string().contains("[5, 4]"));

    let vectors =
        [array![1.0, 2.0], array![20.0, 10.0].slice_move(s![..;-1]), array![100.0, 200.0]];
    assert_eq!(accelerator.add_vectors(&vectors).unwrap(), array![111.0, 222.0]);
    assert!(
        accelerator.add_vectors(&[]).is_err()
            && accelerator.add_vectors(&[array![1.0], array![]]).is_err()
    );
}

#[test]
fn batches_keep_their_order_and_report_their_device() {
    let accelerator = GPUAccelerator::global();
    let data = Vec::from_iter(0..100);
    let doubled = accelerator
        .multi_gpu_batch_process(&data, |chunk, _| Ok(chunk.iter().map(|x| 2 * x).collect()));
    assert_eq!(doubled.unwrap(), (0..200).step_by(2).collect::<Vec<_>>());
    let devices = accelerator.multi_gpu_batch_process(&data, |_, device| Ok(vec![device]));
    assert_eq!(devices.unwrap(), (0..accelerator.device_count()).collect::<Vec<_>>());
    assert_eq!(
        accelerator.multi_gpu_batch_process(&data, |_, _| Err("full".into())),
        Err("device 0: full".into())
    );
}

#[test]
fn rows_split_over_all_devices_score_as_on_one() {
    let accelerator = GPUAccelerator::global();
    // On the emulated driver, a third of these is more than the smallest GPU holds.
    let vectors = Array2::from_shape_fn((1601, 512), |(i, j)| ((i * j + i) % 23) as f32 - 11.0);
    let query = vectors.row(5).to_owned();
    let alone = accelerator.cosine_similarity_batch(&query, &vectors).unwrap();
    assert_eq!(accelerator.multi_gpu_similarity_search(&query, &vectors).unwrap(), alone);
    for (row, score) in vectors.rows().into_iter().zip(alone) {
        let lengths = (row.dot(&row) * query.dot(&query)).sqrt().max(f32::MIN_POSITIVE);
        assert!((score - row.dot(&query) / lengths).abs() < 1e-6);
    }
    if DeviceChoice::current().unwrap().requires_gpu() {
        for device in Device::all().unwrap() {
            let memory = Context::new(&device).unwrap().memory_info().unwrap();
            assert!(memory.peak_in_use > 1 << 16, "{device} had no rows");
        }
    }
}

#[test]
fn a_batch_is_computed_on_every_device_and_a_panic_names_its_own() {
    let accelerator = GPUAccelerator::global();
    let data: Vec<_> = (0..1000u16).map(f32::from).collect();
    let squares = accelerator.multi_gpu_batch_process(&data, |chunk, device| {
        GpuArrayOps::multiply_arrays(chunk, chunk, device as u32).map_err(|error| error.to_string())
    });
    assert_eq!(squares.unwrap(), data.iter().map(|x| x * x).collect::<Vec<_>>());

    let last = accelerator.device_count() - 1;
    let outcome = accelerator.multi_gpu_batch_process(&data, |chunk, device| {
        assert!(device != last, "lost");
        Ok(chunk.to_vec())
    });
    assert_eq!(outcome, Err(format!("device {last}: panicked: lost")));
}
