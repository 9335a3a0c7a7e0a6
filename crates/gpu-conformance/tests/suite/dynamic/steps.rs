//! Each step of those programs, as calls of the library. `python/dynamic_reference.py` has NumPy's side.

use std::fmt;

use gpu_array::internal::ApplyExt;
use gpu_array::internal::Op;
use gpu_array::internal::UpdateExt;
use gpu_array::linalg::{LstsqOptions, MatrixNorm, Triangle};
use gpu_array::{
    Axes, Bins, Complex, DType, DynArray, NewAxis, Operand, Overlap, Padding, Scalar, Selector,
    SliceRangeNegativeAble, fft, s,
};
use serde_json::Value as Json;

use super::{Result, module};

/// Where NumPy's side decides a rank.
const RTOL: f64 = 1e-5;

pub struct Step<'s> {
    op: &'s str,
    arguments: &'s [Json],
    registers: &'s [Option<DynArray>],
}

impl<'s> Step<'s> {
    pub fn new(json: &'s Json, registers: &'s [Option<DynArray>]) -> Self {
        Self {
            op: json["op"].as_str().unwrap(),
            arguments: json["arguments"].as_array().unwrap(),
            registers,
        }
    }

    pub fn run(&self) -> Result<Vec<DynArray>> {
        if let Some(op) = row(self.op) {
            let operands: Vec<_> = (0..op.arity()).map(|position| self.operand(position)).collect();
            return Ok(vec![DynArray::apply(op, &operands)?]);
        }
        let result = match self.op {
            "einsum" => DynArray::einsum(self.text(0), &self.arrays(1).iter().collect::<Vec<_>>()),
            "concatenate" => DynArray::concatenate(&self.arrays(0), self.axis(1)),
            "stack" => DynArray::stack(&self.arrays(0), self.axis(1)),
            _ => return self.on(&self.array(0)),
        };
        Ok(vec![result?])
    }

    /// The steps with several results, or with none of their own.
    fn on(&self, x: &DynArray) -> Result<Vec<DynArray>> {
        let y = || self.array(1);
        Ok(match self.op {
            "set_at" => x.set_at(&self.index(1), self.operand(2)).map(|()| vec![x.clone()])?,
            "add_at" => x.add_at(&self.index(1), self.operand(2)).map(|()| vec![x.clone()])?,
            "update" => {
                x.update(row(self.text(1)).unwrap(), self.operand(2)).map(|()| vec![x.clone()])?
            }
            "nonzero" => x.nonzero()?,
            "array_split" => x.array_split(self.size(1), self.axis(2))?,
            "split_at" => x.split_at(&self.list(1), self.axis(2))?,
            "searchsorted" => vec![x.searchsorted(y())?, x.searchsorted_right(y())?],
            "unique" => x
                .unique()
                .map(|all| vec![all.values, all.indices, all.inverse_indices, all.counts])?,
            "partition" => {
                let (rank, axis) = (self.whole(1), self.axis(2));
                let by_indices = x.take_along_axis(&x.argpartition(&[rank], axis)?, axis)?;
                let with_sorted_sides = |parted: DynArray| {
                    let sides = parted.split_at(&[rank, rank + 1], axis)?;
                    DynArray::concatenate(
                        &sides.iter().map(|side| side.sort(axis)).collect::<Result<Vec<_>>>()?,
                        axis,
                    )
                };
                vec![
                    with_sorted_sides(x.partition(&[rank], axis)?)?,
                    with_sorted_sides(by_indices)?,
                ]
            }
            "histogram" => {
                let (edges, bounds) = (self.numbers(1), self.numbers(2));
                let bins = match bounds[..] {
                    [low, high] => Bins::Range(self.size(1), low, high),
                    _ if edges.is_empty() => Bins::Count(self.size(1)),
                    _ => Bins::Edges(&edges),
                };
                x.histogram(bins, self.array_of(&self.arguments[3]).as_ref())
                    .map(<[_; 2]>::from)?
                    .into()
            }
            "fftshift" => vec![fft::fftshift(x, ..)?, fft::ifftshift(x, ..)?],
            "slogdet" => <[_; 2]>::from(x.slogdet()?).into(),
            "lu" => <[_; 3]>::from(x.lu()?).into(),
            "pinv" => vec![x.pinv(Some(RTOL))?, x.matrix_rank(Some(RTOL))?],
            "lstsq" => {
                let (solution, _, ranks) = x.lstsq(&y(), LstsqOptions::default().rtol(RTOL))?;
                vec![solution, DynArray::full(&module(), &[], ranks[0], DType::I64)?]
            }
            "qr" => {
                let (q, r) = if self.arguments[1] == true { x.qr_complete() } else { x.qr() }?;
                vec![q.matmul(&r)?, adjoint(&q)?.matmul(&q)?, r.abs()?]
            }
            "svd" => {
                let (u, s, vh) = if self.arguments[1] == true { x.svd_full() } else { x.svd() }?;
                let leading = Selector::from(..*s.shape().last().unwrap());
                let scaled = u.at(&[Selector::Ellipsis, leading.clone()])? * s.unsqueeze(-2)?;
                let product =
                    scaled.matmul(&vh.at(&[Selector::Ellipsis, leading, (..).into()])?)?;
                vec![product, s, adjoint(&u)?.matmul(&u)?, vh.matmul(&adjoint(&vh)?)?]
            }
            "eigh" => {
                let (values, vectors) = x.eigh()?;
                let product = (&vectors * values.unsqueeze(-2)?).matmul(&adjoint(&vectors)?)?;
                vec![values, product, adjoint(&vectors)?.matmul(&vectors)?]
            }
            "eig" => {
                let (values, vectors) = x.eig()?;
                let misses = x.matmul(&vectors)? - &vectors * values.unsqueeze(-2)?;
                vec![x.eigvals()?.abs()?.sort(-1)?, vectors.norm(-2)?, (misses + 1).checked()?]
            }
            _ => vec![self.single(x)?],
        })
    }

    fn single(&self, x: &DynArray) -> Result<DynArray> {
        let (y, axes) = (|| self.array(1), || self.axes(1, self.arguments[2] == true));
        match self.op {
            "look" => Ok(x.clone()),
            "copy" => x.copy(),
            "cast" => x.cast(dtype(self.text(1))),
            "select" => x.select(self.operand(1), self.operand(2)),
            "isclose" => x.isclose(y(), 0.25, 0.5),
            "conj" => x.conj(),
            "real" => x.real(),
            "imag" => x.imag(),
            "angle" => x.angle(),
            "nextafter" => x.nextafter(y()),
            "nan_to_num" => x.nan_to_num(),

            "sum" => x.sum(axes()),
            "prod" => x.prod(axes()),
            "min" => x.min(axes()),
            "max" => x.max(axes()),
            "any" => x.any(axes()),
            "all" => x.all(axes()),
            "count_nonzero" => x.count_nonzero(axes()),
            "mean" => x.mean(axes()),
            "var" => x.var(axes(), 0.0),
            "std" => x.std(axes(), 0.0),
            "median" => x.median(axes()),
            "argmin" => x.argmin(axes()),
            "argmax" => x.argmax(axes()),
            "nansum" => x.nansum(axes()),
            "nanprod" => x.nanprod(axes()),
            "nanmin" => x.nanmin(axes()),
            "nanmax" => x.nanmax(axes()),
            "nanmean" => x.nanmean(axes()),
            "nanvar" => x.nanvar(axes(), 0.0),
            "nanstd" => x.nanstd(axes(), 0.0),
            "nanmedian" => x.nanmedian(axes()),
            "nanargmin" => x.nanargmin(axes()),
            "nanargmax" => x.nanargmax(axes()),
            "cumsum" => x.cumsum(self.axis(1)),
            "cumprod" => x.cumprod(self.axis(1)),
            "nancumsum" => x.nancumsum(self.axis(1)),
            "quantiles" => x.quantiles(&self.numbers(1), self.axes(2, false)),
            "nanquantiles" => x.nanquantiles(&self.numbers(1), self.axes(2, false)),
            "softmax" => x.softmax(self.axis(1)),
            "cov" => x.cov(self.whole(1) as f64),
            "corrcoef" => x.corrcoef(),

            "at" => x.at(&self.index(1)),
            "take" => x.take(&y(), self.axis(2)),
            "sort" => x.sort(self.axis(1)),
            "argsort" => x.argsort(self.axis(1)),
            "isin" => x.isin(&y()),
            "flatnonzero" => x.flatnonzero(),
            "bincount" => x.bincount(self.array_of(&self.arguments[1]).as_ref(), self.size(2)),

            "reshape" => x.reshape(&self.list(1)),
            "transpose" => x.transpose(),
            "moveaxis" => x.moveaxis(self.axis(1), self.axis(2)),
            "swapaxes" => x.swapaxes(self.axis(1), self.axis(2)),
            "diagonal" => x.diagonal(self.whole(1)),
            "triu" => x.triu(self.whole(1)),
            "tril" => x.tril(self.whole(1)),
            "tile" => x.tile(&self.list(1)),
            "roll" => x.roll(self.whole(1), self.axis(2)),
            "repeat" => x.repeat(self.size(1), self.axis(2)),
            "diff" => x.diff(self.axis(1)),
            "sliding_windows" => x.sliding_windows(self.size(1), self.axis(2)),
            "pad" => x.pad(&self.list(1), self.padding(2)),
            "convolve" => x.convolve(
                &y(),
                self.choice(
                    2,
                    [("full", Overlap::Full), ("same", Overlap::Same), ("valid", Overlap::Valid)],
                ),
            ),
            "interp" => x.interp(&y(), &self.array(2)),

            "matmul" => x.matmul(&y()),
            "dot" => x.dot(&y()),
            "vecdot" => x.vecdot(&y()),
            "tensordot" => x.tensordot(&y(), &self.list(2), &self.list(3)),
            "outer" => x.outer(&y()),
            "cross" => x.cross(&y()),
            "solve" => x.solve(&y()),
            "solve_triangular" => x.solve_triangular(
                &y(),
                if self.arguments[2] == true { Triangle::Lower } else { Triangle::Upper },
            ),
            "inv" => x.inv(),
            "det" => x.det(),
            "cond" => x.cond(),
            "cholesky" => x.cholesky(),
            "eigvalsh" => x.eigvalsh(),
            "svdvals" => x.svdvals(),
            "matrix_power" => x.matrix_power(self.whole(1)),
            "vector_norm" => {
                x.vector_norm(self.axes(1, false), number(&self.arguments[2]).to_f64())
            }
            "matrix_norm" => x.matrix_norm(self.matrix_norm(1)),
            _ => self.transform(x),
        }
    }

    fn transform(&self, x: &DynArray) -> Result<DynArray> {
        let norms = [
            ("backward", fft::Norm::Backward),
            ("ortho", fft::Norm::Ortho),
            ("forward", fft::Norm::Forward),
        ];
        let mut options = fft::Options::default().norm(self.choice(3, norms));
        if !self.arguments[1].is_null() {
            options = options.lens(&self.list(1));
        }
        if !self.arguments[2].is_null() {
            options = options.axes(&self.list(2));
        }
        let transform = match self.op {
            "fft" => fft::fft_with,
            "ifft" => fft::ifft_with,
            "rfft" => fft::rfft_with,
            "irfft" => fft::irfft_with,
            "hfft" => fft::hfft_with,
            "ihfft" => fft::ihfft_with,
            "fftn" => fft::fftn_with,
            "ifftn" => fft::ifftn_with,
            "rfftn" => fft::rfftn_with,
            "irfftn" => fft::irfftn_with,
            other => panic!("there is no step {other}"),
        };
        transform(x, &options)
    }

    fn array_of(&self, json: &Json) -> Option<DynArray> {
        match (json["file"].as_str(), json["step"].as_u64()) {
            (Some(file), _) => Some(strewn(DynArray::load(&module(), file).unwrap(), file)),
            (_, step) => self.registers[step? as usize].clone(),
        }
    }

    fn array(&self, position: usize) -> DynArray {
        self.array_of(&self.arguments[position]).unwrap()
    }

    fn arrays(&self, position: usize) -> Vec<DynArray> {
        self.arguments[position]
            .as_array()
            .unwrap()
            .iter()
            .filter_map(|json| self.array_of(json))
            .collect()
    }

    fn operand(&self, position: usize) -> Operand<'static> {
        let json = &self.arguments[position];
        self.array_of(json).map_or_else(|| number(json).into(), Operand::from)
    }

    fn index(&self, position: usize) -> Vec<Selector> {
        let entry = |json: &Json| match (json, json["slice"].as_array()) {
            (Json::Null, _) => NewAxis.into(),
            (Json::String(_), _) => Selector::Ellipsis,
            (Json::Number(index), _) => index.as_i64().unwrap().into(),
            (_, Some(slice)) => SliceRangeNegativeAble::new(
                slice[0].as_i64(),
                slice[1].as_i64(),
                slice[2].as_i64().unwrap(),
            )
            .into(),
            _ => self.array_of(json).unwrap().into(),
        };
        self.arguments[position].as_array().unwrap().iter().map(entry).collect()
    }

    /// A list, or one entry for a list of it alone.
    fn list<T: serde::de::DeserializeOwned>(&self, position: usize) -> Vec<T> {
        let json = self.arguments[position].clone();
        serde_json::from_value(if json.is_array() { json } else { Json::Array(vec![json]) })
            .unwrap()
    }

    fn numbers(&self, position: usize) -> Vec<f64> {
        self.arguments[position]
            .as_array()
            .into_iter()
            .flatten()
            .map(|json| number(json).to_f64())
            .collect()
    }

    fn whole(&self, position: usize) -> i64 {
        self.arguments[position].as_i64().unwrap()
    }

    fn axis(&self, position: usize) -> isize {
        self.whole(position) as isize
    }

    fn size(&self, position: usize) -> usize {
        self.whole(position) as usize
    }

    fn text(&self, position: usize) -> &str {
        self.arguments[position].as_str().unwrap()
    }

    fn axes(&self, position: usize, keep: bool) -> Axes {
        let axes = if self.arguments[position].is_null() {
            Axes::from(..)
        } else {
            self.list::<isize>(position).into()
        };
        if keep { Axes::keep(axes) } else { axes }
    }

    fn choice<T>(
        &self,
        position: usize,
        choices: impl IntoIterator<Item = (&'static str, T)>,
    ) -> T {
        let name = self.arguments[position].to_string();
        choices.into_iter().find(|choice| choice.0 == name.trim_matches('"')).unwrap().1
    }

    fn padding(&self, position: usize) -> Padding {
        use Padding::*;
        self.choice(
            position,
            [
                ("constant", Constant(0.into())),
                ("edge", Edge),
                ("reflect", Reflect),
                ("symmetric", Symmetric),
                ("wrap", Wrap),
            ],
        )
    }

    fn matrix_norm(&self, position: usize) -> MatrixNorm {
        use MatrixNorm::*;
        self.choice(
            position,
            [
                ("fro", Frobenius),
                ("nuc", Nuclear),
                ("1", One),
                ("-1", MinusOne),
                ("2", Two),
                ("-2", MinusTwo),
            ],
        )
    }
}

impl fmt::Display for Step<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |json: &Json| {
            self.array_of(json)
                .map_or(json.to_string(), |array| format!("{}{:?}", array.dtype(), array.shape()))
        };
        write!(f, "{}({})", self.op, self.arguments.iter().map(text).collect::<Vec<_>>().join(", "))
    }
}

/// The same values, for some of the files as a backward view into a longer array.
fn strewn(array: DynArray, file: &str) -> DynArray {
    if array.dim() == 0 || !file.ends_with("3.npy") && !file.ends_with("8.npy") {
        return array;
    }
    array.flip(0).and_then(|flipped| flipped.repeat(2, 0)?.slicing(s![..;-2])).unwrap()
}

fn row(name: &str) -> Option<Op> {
    Op::ALL.iter().copied().find(|op| op.name() == name)
}

fn adjoint(a: &DynArray) -> Result<DynArray> {
    a.conj()?.matrix_transpose()
}

fn number(json: &Json) -> Scalar {
    let part = |part: usize| json["number"][part].as_str().unwrap().parse::<f64>().unwrap();
    match json {
        Json::Bool(truth) => (*truth).into(),
        Json::Number(whole) => Scalar::Int(whole.as_i128().unwrap()),
        _ if json["is_complex"] == true => Complex::new(part(0), part(1)).into(),
        _ => part(0).into(),
    }
}

fn dtype(name: &str) -> DType {
    let ours = match name {
        "complex64" => "Complex<f32>".into(),
        "complex128" => "Complex<f64>".into(),
        _ => name.replace("uint", "u").replace("int", "i").replace("float", "f"),
    };
    DType::ALL.iter().copied().find(|dtype| dtype.to_string() == ours).unwrap()
}
