//! Einstein's summation, as a sequence of batched matrix products.

use super::path::{Labels, next_pair, remaining};
use super::subscripts::{LABELS, Label, Subscripts, name};
use crate::DType;
use crate::core::DynArray;
use crate::error::{ArrOgpuErr, Result};
use crate::layout::{AxisSet, Shape};

/// NumPy's limit. Choosing an order takes time that grows with a power of the count.
const MAX_OPERANDS: usize = 64;

/// An array with a different label for each axis, and no axis of length 1.
struct Term {
    array: DynArray,
    labels: Vec<Label>,
}

impl DynArray {
    /// Sums the operands' products over the letters that the output lacks, in NumPy's notation. It
    /// multiplies them two at a time, in the order that takes the least work.
    ///
    /// ```
    /// # use gpu_array::DynArray;
    /// # let module = gpu_array::ArrOgpuModule::default();
    /// let a = DynArray::from_slice(&module, &[1, 2, 3, 4], &[2, 2])?;
    /// assert_eq!(DynArray::einsum("ij,kj->ik", &[&a, &a])?.to_vec::<i32>()?, [5, 11, 11, 25]);
    /// assert_eq!(DynArray::einsum("ii", &[&a])?.item::<i32>()?, 5);
    /// # Ok::<(), gpu_array::ArrOgpuErr>(())
    /// ```
    pub fn einsum(subscripts: &str, operands: &[&Self]) -> Result<Self> {
        if !(1..=MAX_OPERANDS).contains(&operands.len()) {
            let reason =
                format!("it takes from 1 to {MAX_OPERANDS} operands, not {}", operands.len());
            return Err(ArrOgpuErr::invalid("einsum", reason));
        }
        operands
            .iter()
            .try_for_each(|operand| operands[0].expect_same_device(operand, "einsum"))?;
        let ranks: Vec<_> = operands.iter().map(|operand| operand.dim()).collect();
        let Subscripts { inputs, output } = Subscripts::parse(subscripts, &ranks)?;
        let lens = label_lens(&inputs, operands)?;
        let shape: Shape = output.iter().map(|&label| lens[label]).collect();
        operands[0].mode.checked_len(&shape)?;

        let dtype = operands.iter().map(|operand| operand.dtype).fold(DType::Bool, DType::promote);
        let term = |(operand, labels): (&&Self, Vec<Label>)| {
            Term::new(operand.local(), labels, dtype.wide())
        };
        let mut terms = operands.iter().zip(inputs).map(term).collect::<Result<Vec<_>>>()?;
        let kept = set_of(&output);
        while terms.len() > 1 {
            let sets: Vec<_> = terms.iter().map(|term| set_of(&term.labels)).collect();
            let (left, right) = next_pair(&sets, kept, &lens);
            let needed = remaining(&sets, kept, |position| position == left || position == right);
            let right = terms.remove(right);
            let product = terms.remove(left).times(right, needed)?;
            terms.insert(left, product);
        }

        let Term { array, labels } = terms.remove(0).summed_to(kept)?;
        let order: Shape =
            output.iter().filter_map(|label| labels.iter().position(|own| own == label)).collect();
        let result =
            array.with_layout(array.layout.permuted(&order)).to_shape(&shape)?.converted(dtype)?;
        drop(array);
        operands[0].factory().adopt(result)
    }
}

/// The length of each label's axes. One of length 1 broadcasts, unless its own operand repeats the label.
fn label_lens(inputs: &[Vec<Label>], operands: &[&DynArray]) -> Result<[usize; LABELS]> {
    let mut lens = [1; LABELS];
    for (labels, operand) in inputs.iter().zip(operands) {
        for (axis, (&label, &len)) in labels.iter().zip(operand.shape()).enumerate() {
            let twin = labels[..axis].iter().position(|&earlier| earlier == label);
            let other = twin.map_or(lens[label], |twin| operand.shape()[twin]);
            if other != len && (twin.is_some() || (other != 1 && len != 1)) {
                let reason = format!("{} has the lengths {other} and {len}", name(label));
                return Err(ArrOgpuErr::bad_shape("einsum", operand.shape(), reason));
            }
            if len != 1 {
                lens[label] = len;
            }
        }
    }
    Ok(lens)
}

fn set_of(labels: &[Label]) -> Labels {
    labels.iter().fold(0, |set, label| set | 1 << label)
}

impl Term {
    /// A repeated label means a diagonal.
    fn new(array: DynArray, mut labels: Vec<Label>, dtype: DType) -> Result<Self> {
        let mut layout = array.layout.clone();
        for axis in (0..labels.len()).rev() {
            let label = labels[axis];
            if layout.shape()[axis] == 1 {
                layout = layout.without(AxisSet::only(axis));
            } else if let Some(twin) = labels[..axis].iter().position(|&earlier| earlier == label) {
                layout = layout.diagonal(twin, axis);
            } else {
                continue;
            }
            labels.remove(axis);
        }
        Ok(Self { array: array.with_layout(layout).converted(dtype)?, labels })
    }

    /// The axes whose labels are in `set`, in the order of the labels.
    fn axes(&self, set: Labels) -> Shape {
        let mut axes: Shape =
            (0..self.labels.len()).filter(|&axis| set >> self.labels[axis] & 1 == 1).collect();
        axes.sort_by_key(|&axis| self.labels[axis]);
        axes
    }

    /// Sums over the labels that are not `needed`.
    fn summed_to(self, needed: Labels) -> Result<Self> {
        let summed: Vec<_> = self.axes(!needed).iter().map(|&axis| axis as isize).collect();
        if summed.is_empty() {
            return Ok(self);
        }
        let Self { array, mut labels } = self;
        labels.retain(|label| needed >> label & 1 == 1);
        Ok(Self { array: array.sum(summed)?.converted(array.dtype)?, labels })
    }

    /// Contracts two terms as one batched matrix product, keeping only the `needed` labels.
    fn times(self, other: Self, needed: Labels) -> Result<Self> {
        let shared = set_of(&self.labels) & set_of(&other.labels);
        let (left, right) = (self.summed_to(needed | shared)?, other.summed_to(needed | shared)?);
        let batch = left.axes(shared & needed);
        let summed = left.axes(shared & !needed);
        // An operand's own axes stay in their order, so that they merge without a copy.
        let [mut rows, mut columns] = [left.axes(!shared), right.axes(!shared)];
        rows.sort_unstable();
        columns.sort_unstable();
        // The batch axes are not merged, since the BLAS steps along them as they lie.
        let matrices = |term: &Self, first: &[usize], second: &[usize]| {
            let batch = term.axes(shared & needed);
            term.array.grouped(&batch.chunks(1).chain([first, second]).collect::<Vec<_>>())
        };
        let a = matrices(&left, &rows, &summed)?;
        let b = matrices(&right, &right.axes(shared & !needed), &columns)?;
        let product = if summed.is_empty() { a.mul(b) } else { a.matmul(&b) }?;

        let left_axes = [&batch[..], &rows].concat();
        let shape = [left.array.lens(&left_axes), right.array.lens(&columns)].concat();
        let labels = left_axes
            .iter()
            .map(|&axis| left.labels[axis])
            .chain(columns.iter().map(|&axis| right.labels[axis]));
        Ok(Self { array: product.to_shape(&shape)?, labels: labels.collect() })
    }
}
