//! Random programs, eager and fused, against NumPy itself. `python/array_programs.py` writes and
//! judges them, and this runs them.

use std::any::Any;
use std::process::{Command, Stdio};

use gpu_array::internal::Op;
use gpu_array::{
    ArrayCompute, DType, Element, Expr, Float, GpuArray, GpuArrayView, Number, bf16, concatenate,
    f16, r, stack,
};
use serde_json::{Value as Json, json};

use super::reference::public_rows;
use super::samples::*;

/// `by_type!(name, T => expression)` evaluates the expression with `T` as the type of that name.
macro_rules! by_type {
    ($name:expr, $alias:ident => $body:expr) => {
        by_type!($name, [f32, f64, f16, bf16, i32, i64, u8, u32, bool], $alias => $body)
    };
    ($name:expr, [$($ty:ident),*], $alias:ident => $body:expr) => {
        match $name.as_str().unwrap() {
            $(stringify!($ty) => {
                type $alias = $ty;
                $body
            })*
            other => panic!("{other} is not among the step's types"),
        }
    };
}

/// The types that the judge knows. Those of `dynamic` are all that NumPy has.
const JUDGED: [DType; 9] = {
    use DType::*;
    [F32, F64, F16, BF16, I32, I64, U8, U32, Bool]
};

/// A step's result in both forms. The programs are small, so their arrays are simply leaked.
struct Forms<T: Element> {
    eager: &'static GpuArrayView<'static, GpuArray<T>>,
    fused: Expr<'static, T>,
}

/// The [`Forms`] for later steps, and what to tell the judge.
type Outcome = (Box<dyn Any>, Vec<Json>);

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

fn record<T: Element>(view: &GpuArrayView<'_, GpuArray<T>>) -> Result<Json> {
    let encode = |element| match is_float(T::DTYPE) {
        true => to_float(element).to_bits().cast_signed(),
        false => to_integer(element),
    };
    let data: Vec<i64> = view.to_vec()?.into_iter().map(encode).collect();
    Ok(json!({ "dtype": T::DTYPE.to_string(), "shape": view.shape(), "data": data }))
}

fn viewed<T: Element>(view: Result<GpuArrayView<'static, GpuArray<T>>>) -> Result<Outcome> {
    let eager = leak(view?);
    Ok((Box::new(Forms { eager, fused: eager.expr() }), vec![record(eager)?]))
}

fn owned<T: Element>(array: Result<GpuArray<T>>) -> Result<Outcome> {
    viewed(leak(array?).view())
}

/// A reduction, which ends an expression.
fn reduced<T: Element>(eager: Result<GpuArray<T>>, fused: Result<GpuArray<T>>) -> Result<Outcome> {
    let (forms, mut records) = owned(eager)?;
    records.push(record(&fused?.view()?)?);
    Ok((forms, records))
}

/// An elementwise step, which extends one.
fn extended<T: Element>(eager: Result<GpuArray<T>>, fused: Expr<'static, T>) -> Result<Outcome> {
    let (mut forms, records) = reduced(eager, fused.eval())?;
    forms.downcast_mut::<Forms<T>>().unwrap().fused = fused;
    Ok((forms, records))
}

fn integers(list: &Json) -> Vec<i64> {
    list.as_array().into_iter().flatten().map(|number| number.as_i64().unwrap()).collect()
}

fn sizes(list: &Json) -> Vec<u32> {
    integers(list).into_iter().map(|number| number as u32).collect()
}

struct Step<'s> {
    json: &'s Json,
    op: &'s str,
    earlier: &'s [Box<dyn Any>],
}

impl Step<'_> {
    fn argument<T: Element>(&self, position: usize) -> &Forms<T> {
        self.earlier[sizes(&self.json["arguments"])[position] as usize].downcast_ref().unwrap()
    }

    fn axis(&self) -> u32 {
        sizes(&self.json["numbers"])[0]
    }
}

/// Runs a reduction on both forms.
macro_rules! reduce {
    ($x:ident, $method:ident($($argument:expr),*)) => {
        reduced($x.eager.$method($($argument),*), $x.fused.$method($($argument),*))
    };
    ($x:ident, $step:ident, $dropping:ident, $keeping:ident) => {
        match (&sizes(&$step.json["numbers"]), $step.json["keep"] == true) {
            (axes, false) => reduce!($x, $dropping(axes)),
            (axes, true) => reduce!($x, $keeping(axes)),
        }
    };
}

fn input<T: Element>(step: &Step<'_>) -> Result<Outcome> {
    let decode = |bits: i64| match is_float(T::DTYPE) {
        true => from_float(f64::from_bits(bits.cast_unsigned())),
        false => from_integer(bits),
    };
    let elements: Vec<T> = integers(&step.json["data"]).into_iter().map(decode).collect();
    owned(module().array_from_slice(&elements, &sizes(&step.json["shape"])))
}

fn cast<T: Element, U: Element>(x: &Forms<T>) -> Result<Outcome> {
    extended(x.eager.cast::<U>(), x.fused.cast())
}

fn row<T: Element, U: Element>(step: &Step<'_>, op: Op) -> Result<Outcome> {
    let (mut eager, mut fused) = (Vec::<&dyn ArrayCompute<T>>::new(), Vec::new());
    for position in 0..op.arity() {
        let argument = step.argument::<T>(position);
        fused.push(argument.fused.clone());
        eager.push(argument.eager);
    }
    extended(op.apply_to_arrays::<T, U>(&eager), op.apply_to_expressions(&fused))
}

fn on_floats<T: Float>(step: &Step<'_>) -> Result<Outcome> {
    let x = step.argument::<T>(0);
    match step.op {
        "softmax" => reduce!(x, softmax(step.axis())),
        _ => reduce!(x, step, logsumexp_axis, logsumexp_axis_keep_dim),
    }
}

fn apply_to_primitives<T: Number>(step: &Step<'_>) -> Result<Outcome> {
    let (x, y) = (step.argument::<T>(0).eager, step.argument::<T>(1).eager);
    if step.op == "matmul" {
        return owned(x.matmul(y));
    }
    let mut sums = x.contiguous()?;
    sums.scatter_add(step.argument::<i64>(2).eager, y, step.axis())?;
    owned(Ok(sums))
}

fn on_elements<T: Element>(step: &Step<'_>) -> Result<Outcome> {
    let (x, other) = (step.argument::<T>(0), || step.argument::<T>(1));
    let (a, numbers, axes) =
        (x.eager, integers(&step.json["numbers"]), sizes(&step.json["numbers"]));
    match step.op {
        "cast" => by_type!(step.json["to"], U => cast::<T, U>(x)),
        "select" => {
            let (y, mask) = (other(), step.argument::<bool>(2));
            extended(
                mask.eager.select::<T, _, _>(a, y.eager),
                mask.fused.select(&x.fused, &y.fused),
            )
        }
        "sum" => reduce!(x, step, sum_axis, sum_axis_keep_dim),
        "prod" => reduce!(x, step, prod_axis, prod_axis_keep_dim),
        "mean" => reduce!(x, step, mean_axis, mean_axis_keep_dim),
        "var" => reduce!(x, step, var_axis, var_axis_keep_dim),
        "std" => reduce!(x, step, std_axis, std_axis_keep_dim),
        "norm" => reduce!(x, step, norm_axis, norm_axis_keep_dim),
        "min" => reduce!(x, step, min_axis, min_axis_keep_dim),
        "max" => reduce!(x, step, max_axis, max_axis_keep_dim),
        "any" => reduce!(x, step, any_axis, any_axis_keep_dim),
        "all" => reduce!(x, step, all_axis, all_axis_keep_dim),
        "count_nonzero" => reduce!(x, step, count_nonzero_axis, count_nonzero_axis_keep_dim),
        "argmin" if axes.is_empty() => reduce!(x, argmin()),
        "argmax" if axes.is_empty() => reduce!(x, argmax()),
        "argmin" => reduce!(x, argmin_axis(axes[0])),
        "argmax" => reduce!(x, argmax_axis(axes[0])),
        "permute" => viewed(a.permute(&axes)),
        "to_shape" => viewed(a.to_shape(&axes)),
        "broadcast" => viewed(a.broadcast(&axes)),
        "flip" => viewed(a.flip(&axes)),
        "diagonal" => viewed(a.diagonal()),
        "slicing" => {
            let mut entries = vec![r(..); axes[0] as usize];
            entries.push(r(numbers[1]..numbers[2]).step(numbers[3]));
            viewed(a.slicing(&entries))
        }
        "triu" => owned(a.triu(numbers[0])),
        "cumsum" => owned(a.cumsum(axes[0])),
        "cumprod" => owned(a.cumprod(axes[0])),
        "sort" => owned(a.sort(axes[0])),
        "argsort" => owned(a.argsort(axes[0])),
        "top_k" => owned(a.top_k(axes[1], axes[0]).map(|top| top.indices)),
        "unique" => owned(a.unique().map(|unique| unique.values)),
        "take" => owned(a.take(step.argument::<i64>(1).eager, axes[0])),
        "take_along_axis" => owned(a.take_along_axis(step.argument::<i64>(1).eager, axes[0])),
        "masked" => owned(a.masked(step.argument::<bool>(1).eager)),
        "concatenate" => owned(concatenate(&[a, other().eager], axes[0])),
        "stack" => owned(stack(&[a, other().eager], axes[0])),
        "roll" => owned(a.roll(numbers[1], axes[0])),
        "repeat" => owned(a.repeat(axes[1], axes[0])),
        "tile" => owned(a.tile(&axes)),
        name => match public_rows().find(|op| op.name() == name).unwrap() {
            op if op.result_type(T::DTYPE) == Some(DType::Bool) => row::<T, bool>(step, op),
            op => row::<T, T>(step, op),
        },
    }
}

/// The records of each step.
fn run(program: &Json) -> Vec<Vec<Json>> {
    let (mut earlier, mut results) = (Vec::new(), Vec::new());
    for json in program.as_array().unwrap() {
        let (step, dtype) =
            (&Step { json, op: json["op"].as_str().unwrap(), earlier: &earlier }, &json["dtype"]);
        let outcome = match step.op {
            "input" => by_type!(dtype, T => input::<T>(step)),
            "softmax" | "logsumexp" => {
                by_type!(dtype, [f32, f64, f16, bf16], T => on_floats::<T>(step))
            }
            "matmul" | "scatter_add" => {
                by_type!(dtype, [f32, f64, f16, bf16, i32, i64, u8, u32], T => apply_to_primitives::<T>(step))
            }
            _ => by_type!(dtype, T => on_elements::<T>(step)),
        };
        let (forms, records) = outcome
            .unwrap_or_else(|error| (Box::new(()), vec![json!({ "error": error.to_string() })]));
        results.push(records);
        if forms.is::<()>() {
            break;
        }
        earlier.push(forms);
    }
    results
}

fn ask_python(arguments: &[&str], request: &Json) -> Json {
    let python = std::env::var_os("GPU_ACCEL_PYTHON").expect("GPU_ACCEL_PYTHON names a Python");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, request.to_string()).unwrap();
    let output = Command::new(python)
        .args(["-B", concat!(env!("CARGO_MANIFEST_DIR"), "/python/array_programs.py")])
        .args(arguments)
        .stdin(file.reopen().unwrap())
        .stderr(Stdio::inherit())
        .output()
        .unwrap();
    assert!(output.status.success());
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
#[ignore = "needs NumPy and SciPy"]
fn random_programs_match_numpy() {
    let rows = |&dtype: &DType| {
        let rows = public_rows().filter(|op| op.result_type(dtype).is_some());
        (dtype.to_string(), rows.map(|op| json!([op.name(), op.arity()])).collect::<Json>())
    };
    let (count, longest) = if gpu_conformance::is_reduced() { ("200", "2") } else { ("5000", "7") };
    let programs = ask_python(&["write", count, longest], &JUDGED.iter().map(rows).collect());

    let with_results = |program| json!([program, run(program)]);
    let verdict =
        ask_python(&["judge"], &programs.as_array().unwrap().iter().map(with_results).collect());
    println!("{}", verdict["tally"]);
    assert!(verdict["faults"] == json!([]), "{:#}", verdict["faults"]);
    assert_eq!(verdict["tally"]["programs"].to_string(), count);
}
