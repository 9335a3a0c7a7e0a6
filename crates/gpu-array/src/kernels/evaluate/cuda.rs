//! Writes a program as the CUDA function that `evaluate.cu` calls, and packs its arguments.
//!
//! The text depends only on the program's structure. Sizes, strides, addresses and scalars are
//! arguments, so a loop compiles each of its expressions once.

use std::fmt::Write;

use smallvec::SmallVec;

use crate::DType;
use crate::driver::Kernel;
use crate::driver::internal::KernelExt;
use crate::driver::internal::SliceExt;
use crate::error::Result;
use crate::kernels::operations::{self, Op};
use crate::kernels::program::{Access, Action, Program, Source, Step};
use crate::kernels::{Cuda, IndexWidth};

/// The widest load or store that a thread can issue.
const PACK_BYTES: usize = 16;
/// A longer program has enough loads in flight without packs, and repeating it would crowd the registers.
const MAX_PACKED_STEPS: usize = 40;
/// Likewise, a longer one is not repeated for several packs.
const MAX_REPEATED_STEPS: usize = 12;
/// Tiles whose elements have this many bytes together fit the 48 KiB that every GPU gives a block.
const MAX_TILED_BYTES: usize = 32;

/// How a thread reaches its elements of one array: `Mode` in `evaluate.cu`.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    Packed,
    Splat,
    Strided,
    Offsets,
    Tiled,
}

/// A program, with how its kernel will read each array.
pub(crate) struct Specialization<'p> {
    program: &'p Program<'p>,
    /// The consecutive points that a thread takes together.
    pub lanes: usize,
    pub width: IndexWidth,
    modes: SmallVec<[Mode; 8]>,
    /// The destination's address, if there is one.
    target: usize,
}

impl<'p> Specialization<'p> {
    /// Takes as many lanes as fit a pack, are allowed by `fits`, and do not straddle a row.
    pub fn packed(program: &'p Program<'p>, target: usize, fits: impl Fn(usize) -> bool) -> Self {
        let widest = program.steps.iter().map(|step| step.dtype.size()).max().unwrap_or(1);
        let most = if program.steps.len() > MAX_PACKED_STEPS { 1 } else { PACK_BYTES / widest };
        let whole_rows =
            |lanes: usize| program.shape.len() == 1 || program.row_len().is_multiple_of(lanes);
        let lanes = [16, 8, 4, 2]
            .into_iter()
            .find(|&lanes| lanes <= most && whole_rows(lanes) && fits(lanes))
            .unwrap_or(1);
        Self::new(program, target, lanes)
    }

    /// Passes the arrays that are transposed against the last two axes through shared memory.
    pub fn tiled(program: &'p Program<'p>, target: usize) -> Self {
        let mut specialization = Self::new(program, target, 1);
        let mut bytes = 0;
        for (mode, access) in specialization.modes.iter_mut().zip(&program.accesses) {
            if access.is_transposed(program.shape.len() - 2) {
                bytes += access.dtype.size().max(size_of::<f64>());
                if bytes <= MAX_TILED_BYTES {
                    *mode = Mode::Tiled;
                }
            }
        }
        specialization
    }

    fn new(program: &'p Program<'p>, target: usize, lanes: usize) -> Self {
        let mode = |access: &Access<'_>| {
            let address = match &access.source {
                Source::Memory(bytes) => bytes.address(),
                Source::Target => target,
                Source::Offsets => return Mode::Offsets,
            };
            let first = address / access.dtype.size() + access.offset;
            let outer_strides = &access.strides[..access.strides.len() - 1];
            let rows_are_aligned = first.is_multiple_of(lanes)
                && outer_strides.iter().all(|stride| stride.unsigned_abs().is_multiple_of(lanes));
            match access.inner_stride() {
                _ if lanes == 1 => Mode::Strided,
                1 if rows_are_aligned => Mode::Packed,
                0 => Mode::Splat,
                _ => Mode::Strided,
            }
        };
        let reaches = program.accesses.iter().map(|access| access.reach(&program.shape));
        let width = IndexWidth::reaching(reaches.fold(program.len(), usize::max));
        Self { program, lanes, width, modes: program.accesses.iter().map(mode).collect(), target }
    }

    /// The packs that a thread loads before it uses any, so that it waits for them together.
    pub fn packs_in_flight(&self) -> usize {
        let steps = &self.program.steps;
        let is_slow = |step: &Step| match step.action {
            Action::Apply(op) => op.kernel(step.dtype).is_some_and(|(_, info)| info.cost > 1),
            _ => false,
        };
        match steps.len() {
            _ if steps.iter().any(is_slow) || self.lanes > 4 => 1,
            ..=4 => 4,
            5..=MAX_REPEATED_STEPS => 2,
            _ => 1,
        }
    }

    /// Compiles the function `name` from the source that `kernel` returns, or finds it in the
    /// cache. `key` must differ whenever that source does.
    pub fn kernel(&self, name: &str, key: &[u8], kernel: impl Fn() -> String) -> Result<Kernel> {
        let Program { device, shape, steps, .. } = self.program;
        // The cache key: everything that the generated source depends on.
        let mut numbers = SmallVec::<[u16; 128]>::new();
        let mut add = |number: usize| numbers.push(number as u16);
        name.bytes().chain([0]).chain(key.iter().copied()).for_each(|byte| add(byte.into()));
        [shape.len(), self.lanes, self.width as usize, self.modes.len()]
            .into_iter()
            .for_each(&mut add);
        self.modes.iter().for_each(|&mode| add(mode as usize));
        for step in steps {
            let (kind, index) = match step.action {
                Action::Load(access) => (0, access),
                Action::Scalar(word) => (1, word),
                Action::Cast => (2, 0),
                Action::Reinterpret => (3, 0),
                Action::Select => (4, 0),
                Action::Real => (5, 0),
                Action::Imaginary => (6, 0),
                Action::Complex => (7, 0),
                Action::Apply(op) => (8, op as usize),
                Action::FoldRow(fold) => (9, fold as usize),
            };
            [kind, index, step.dtype as usize].into_iter().for_each(&mut add);
            step.arguments.iter().for_each(|&argument| add(argument));
        }
        let source = || {
            let definitions = self.definitions();
            let evaluate = include_str!("evaluate.cu");
            let packs = format!("#define PACKS {}\n", self.packs_in_flight());
            Cuda::source(
                self.width,
                &[operations::CUDA_SUPPORT, &packs, &definitions, evaluate, &kernel()],
            )
        };
        Ok(Kernel::cached(&device.context, bytemuck::cast_slice(&numbers), name, source)?)
    }

    /// The bytes of `Arguments` in `evaluate.cu`. Making them orders the reads on the stream.
    pub fn arguments(&self) -> Result<Vec<u8>> {
        let Program { device, shape, accesses, scalars, .. } = self.program;
        let mut words = SmallVec::<[u64; 32]>::new();
        for access in accesses {
            words.push(match &access.source {
                Source::Memory(memory) => memory.device_ptr(device.stream())?.addr() as u64,
                Source::Target | Source::Offsets => self.target as u64,
            });
        }
        words.extend(scalars.iter().copied().chain([0]));
        words.extend(shape.iter().map(|&len| (u64::MAX / len as u64).wrapping_add(1)));
        let offsets = accesses.iter().map(|access| access.offset);
        let strides = accesses.iter().flat_map(|access| &access.strides);
        let indices =
            shape.iter().copied().chain(offsets).chain(strides.map(|&stride| stride as usize));
        Ok([bytemuck::cast_slice(&words), &self.width.bytes(indices)[..]].concat())
    }

    /// The macros that `evaluate.cu` needs, and the function `compute`, with one statement for each
    /// step.
    fn definitions(&self) -> String {
        let Program { shape, accesses, scalars, steps, .. } = self.program;
        let [mut functions, mut loads, mut folds, mut parameters, mut body] =
            [const { String::new() }; 5];
        let mut function = |op: Op, dtype: DType| {
            let name = format!("{}_{dtype:?}", op.name());
            let definition = op.cuda_function(&name, dtype);
            if !functions.contains(&definition) {
                functions += &definition;
            }
            name
        };
        for (index, step) in steps.iter().enumerate() {
            let ty = step.dtype.cuda();
            let arguments: Vec<_> =
                step.arguments.iter().map(|argument| format!("v{argument}")).collect();
            let value = match step.action {
                Action::Load(access) => {
                    let _ = write!(loads, " X({access}, {ty}, {:?})", self.modes[access]);
                    let _ = write!(parameters, ", {ty} v{index}");
                    continue;
                }
                Action::Scalar(word) => format!("read_scalar<{ty}>(scalar + {word})"),
                Action::Cast => format!("Convert<{ty}>::from({})", arguments[0]),
                Action::Reinterpret => format!("reinterpret<{ty}>({})", arguments[0]),
                Action::Select => format!("{} ? {} : {}", arguments[0], arguments[1], arguments[2]),
                Action::Real => format!("{}.re", arguments[0]),
                Action::Imaginary => format!("{}.im", arguments[0]),
                Action::Complex => format!("{{{}}}", arguments.join(", ")),
                Action::Apply(op) => {
                    let name = function(op, steps[step.arguments[0]].dtype);
                    format!("{name}({})", arguments.join(", "))
                }
                Action::FoldRow(fold) => {
                    let combine = function(fold.op(), step.dtype);
                    let _ = write!(
                        folds,
                        " X({index}, {ty}, {combine}, {})",
                        fold.cuda_identity(step.dtype)
                    );
                    let total = format!("totals.at{index}");
                    let combined = format!("{total} = {combine}({total}, {})", arguments[0]);
                    let _ = writeln!(body, "    if (pass == {index}) return {combined}, Result();");
                    total
                }
            };
            let _ = writeln!(body, "    const {ty} v{index} = {value};");
        }
        // A program that folds rows is run once for each fold, and then once more for its result.
        let (totals, passes) = if folds.is_empty() {
            (String::new(), "")
        } else {
            (
                format!(
                    "#define FOLDS(X){folds}\n#define TOTAL(I, T, COMBINE, IDENTITY) T at##I;\n\
                     struct Totals {{ FOLDS(TOTAL) }};\n"
                ),
                "int pass, Totals& totals, ",
            )
        };
        format!(
            "#define RANK {}\n#define ACCESSES {}\n#define SCALARS {}\n#define LANES {}\n\
             #define FIRST_MODE {:?}\n#define LOADS(X){loads}\ntypedef {} Result;\n{totals}\n{functions}\n\
             INLINE Result compute({passes}const u64* scalar{parameters}) {{\n{body}    return v{};\n}}\n\n",
            shape.len(),
            accesses.len(),
            scalars.len(),
            self.lanes,
            self.modes[0],
            self.program.dtype().cuda(),
            steps.len() - 1,
        )
    }
}
