//! Runs the programs that `python/dynamic_programs.py` writes, and compares each result with NumPy's.

use std::process::{Command, Stdio};

use gpu_array::{Complex, DType, DynArray};
use serde_json::Value as Json;

use super::module;
use super::steps::Step;

/// Each kind of program, and one in how many of them the emulator runs, where each kernel costs a compile.
macro_rules! kinds {
    ($($test:ident: $kind:literal, $every:literal;)*) => {$(
        #[test]
        #[ignore = "needs NumPy and SciPy"]
        fn $test() {
            check($kind, if gpu_conformance::is_reduced() { $every } else { 1 });
        }
    )*};
}

kinds! {
    elementwise_work_matches_numpy: "elementwise", 37;
    reductions_match_numpy: "reductions", 37;
    sorting_and_indexing_match_numpy: "selections", 53;
    shapes_and_signals_match_numpy: "shapes_and_signals", 11;
    products_match_numpy: "products", 7;
    transforms_match_numpy: "transforms", 5;
    linear_algebra_matches_numpy: "linear_algebra", 17;
    programs_with_aliasing_writes_match_numpy: "aliasing", 125;
}

fn check(kind: &str, every: usize) {
    let every = std::env::var("GPU_CONFORMANCE_EVERY").unwrap_or(every.to_string());
    let python = std::env::var_os("GPU_ACCEL_PYTHON").expect("GPU_ACCEL_PYTHON names a Python");
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(python);
    command.args(["-B", concat!(env!("CARGO_MANIFEST_DIR"), "/python/dynamic_programs.py"), kind]);
    let output = command.arg(folder.path()).arg(every).stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success());

    let programs: Vec<Vec<Json>> = serde_json::from_slice(&output.stdout).unwrap();
    let faults =
        programs.iter().enumerate().filter_map(|(index, steps)| Some((index, run(steps).err()?)));
    let faults: Vec<_> = faults.map(|(index, fault)| format!("program {index}: {fault}")).collect();
    assert!(
        faults.is_empty(),
        "{} of {} failed:\n{}",
        faults.len(),
        programs.len(),
        faults.join("\n")
    );
    assert!(programs.len() >= 5);
}

fn run(steps: &[Json]) -> Result<(), String> {
    let mut registers = Vec::new();
    for (position, json) in steps.iter().enumerate() {
        let step = Step::new(json, &registers);
        let fault = |what: String| format!("step {position}, {step}: {what}");
        let results = match (step.run(), json["refused"] == true) {
            (Err(_), true) => return Ok(()),
            (Err(error), false) => return Err(fault(error.to_string())),
            (Ok(_), true) => return Err(fault("NumPy refuses it".into())),
            (Ok(results), false) => results,
        };
        if let Some(files) = json["expected"].as_array() {
            assert_eq!(files.len(), results.len(), "{step}");
            for (index, (result, file)) in results.iter().zip(files).enumerate() {
                let expected = DynArray::load(&module(), file.as_str().unwrap()).unwrap();
                compare(result, &expected, json)
                    .map_err(|what| fault(format!("result {index} {what}")))?;
            }
        }
        // An array that no later step names is dropped, as a user's temporary would be.
        registers.push(results.into_iter().next());
        for (earlier, register) in registers.iter_mut().enumerate() {
            let name = format!("{{\"step\":{earlier}}}");
            if register.is_some()
                && !steps[position + 1..]
                    .iter()
                    .any(|later| later["arguments"].to_string().contains(&name))
            {
                *register = None;
            }
        }
    }
    Ok(())
}

fn compare(ours: &DynArray, expected: &DynArray, step: &Json) -> Result<(), String> {
    if (ours.dtype(), ours.shape()) != (expected.dtype(), expected.shape()) {
        return Err(format!("is {ours:?}, not {expected:?}"));
    }
    let Some(limits) = ours.dtype().float_info() else {
        let bits = |array: &DynArray| match array.dtype() {
            DType::U64 => array.reinterpret(DType::I64).unwrap().to_vec::<i64>().unwrap(),
            _ => array.to_vec::<i64>().unwrap(),
        };
        return if bits(ours) == bits(expected) {
            Ok(())
        } else {
            Err(format!("is {ours}, not {expected}"))
        };
    };

    let [ours, expected] = [ours, expected].map(|array| array.to_vec::<Complex<f64>>().unwrap());
    let size = |number: &Complex<f64>| number.re.abs().max(number.im.abs());
    let largest = expected.iter().filter(|number| number.is_finite()).map(size).fold(1.0, f64::max);
    let least = if step["normwise"] == true { largest } else { limits.smallest_normal };
    let share = step["ulps"].as_f64().unwrap() * limits.epsilon;
    let agrees = |(ours, expected): (&Complex<f64>, &Complex<f64>)| {
        let tolerance = share * size(expected).max(least).min(limits.max);
        let is_near = |x: f64, y: f64| x == y || (x - y).abs() <= tolerance;
        if expected.is_nan() {
            ours.is_nan()
        } else {
            is_near(ours.re, expected.re) && is_near(ours.im, expected.im)
        }
    };
    match ours.iter().zip(&expected).position(|pair| !agrees(pair)) {
        None => Ok(()),
        Some(at) => Err(format!("has {:e} at {at}, not {:e}", ours[at], expected[at])),
    }
}
