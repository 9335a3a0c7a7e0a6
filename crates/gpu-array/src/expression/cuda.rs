//! Writes a program as the CUDA function that `evaluate.cu` calls, and packs its arguments.
//!
//! The text depends only on the program's structure. Sizes, strides, addresses and scalars are
//! arguments, so a loop compiles each of its expressions once.

use std::fmt::Write;

use smallvec::SmallVec;

use super::program::{Access, Action, Program, Source};
use crate::backend::Cuda;
use crate::driver::Kernel;
use crate::error::Result;
use crate::operations;

/// The widest load or store that a thread can issue.
const PACK_BYTES: usize = 16;
/// A longer program has enough loads in flight without packs, and repeating it would crowd the registers.
const MOST_PACKED_STEPS: usize = 40;
/// The shared memory of this many `f64` tiles fits the 48 KiB that every GPU gives a block.
const MOST_TILES: usize = 4;

/// How a thread reaches its elements of one array: `Mode` in `evaluate.cu`.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Mode {
    Packed,
    Splat,
    Strided,
    Positions,
    Tiled,
}

/// A program, with how its kernel will read each array.
pub(crate) struct Variant<'p> {
    program: &'p Program<'p>,
    /// The consecutive points that a thread takes together.
    pub lanes: usize,
    modes: SmallVec<[Mode; 8]>,
    /// The destination's address, if there is one.
    target: usize,
}

impl<'p> Variant<'p> {
    /// Takes as many lanes as fit a pack, are allowed by `fits`, and do not straddle a row.
    pub fn packed(program: &'p Program<'p>, target: usize, fits: impl Fn(usize) -> bool) -> Self {
        let widest = program.steps.iter().map(|step| step.dtype.size()).max().unwrap_or(1);
        let most = if program.steps.len() > MOST_PACKED_STEPS { 1 } else { PACK_BYTES / widest };
        let whole_rows = |lanes: usize| {
            matches!(program.shape[..], [_])
                || program.shape.last().is_some_and(|len| len.is_multiple_of(lanes as u32))
        };
        let lanes = [16, 8, 4, 2]
            .into_iter()
            .find(|&lanes| lanes <= most && whole_rows(lanes) && fits(lanes))
            .unwrap_or(1);
        Self::new(program, target, lanes)
    }

    /// Passes the arrays that are transposed against the last two axes through shared memory.
    pub fn tiled(program: &'p Program<'p>, target: usize) -> Self {
        let mut variant = Self::new(program, target, 1);
        let modes = variant.modes.iter_mut().zip(&program.accesses);
        let transposed = modes.filter(|(_, access)| access.is_transposed(program.shape.len() - 2));
        transposed.take(MOST_TILES).for_each(|(mode, _)| *mode = Mode::Tiled);
        variant
    }

    fn new(program: &'p Program<'p>, target: usize, lanes: usize) -> Self {
        let mode = |access: &Access<'_>| {
            let address = match &access.source {
                Source::Memory(bytes) => bytes.address(),
                Source::Target => target,
                Source::Positions => return Mode::Positions,
            };
            let first = address / access.dtype.size() + access.offset as usize;
            let rows =
                access.strides[..access.strides.len() - 1].iter().map(|&stride| stride as usize);
            match access.inner_stride() {
                _ if lanes == 1 => Mode::Strided,
                1 if rows.chain([first]).all(|elements| elements.is_multiple_of(lanes)) => {
                    Mode::Packed
                }
                0 => Mode::Splat,
                _ => Mode::Strided,
            }
        };
        Self { program, lanes, modes: program.accesses.iter().map(mode).collect(), target }
    }

    /// The function `name` of the text that `kernel` gives, which `key` must determine.
    pub fn kernel(&self, name: &str, key: &[u8], kernel: impl Fn() -> String) -> Result<Kernel> {
        let Program { site, shape, steps, .. } = self.program;
        let mut full_key = SmallVec::<[u8; 128]>::from_slice(name.as_bytes());
        full_key.extend([0, shape.len() as u8, self.lanes as u8, self.modes.len() as u8]);
        full_key.extend(key.iter().copied().chain(self.modes.iter().map(|&mode| mode as u8)));
        for step in steps {
            let (kind, index) = match step.action {
                Action::Load(access) => (0, access),
                Action::Scalar(scalar) => (1, scalar),
                Action::Cast => (2, 0),
                Action::Reinterpret => (3, 0),
                Action::Select => (4, 0),
                Action::Apply(op) => (5, op as usize),
            };
            // Staging keeps every index below 256.
            full_key.extend(
                [kind, index, step.dtype as usize]
                    .into_iter()
                    .chain(step.arguments.iter().copied())
                    .map(|number| number as u8),
            );
        }
        let source = || {
            Cuda::source(&[
                operations::CUDA_SUPPORT,
                &self.definitions(),
                include_str!("evaluate.cu"),
                &kernel(),
            ])
        };
        Ok(Kernel::cached(&site.context, &full_key, name, source)?)
    }

    /// The bytes of `Arguments` in `evaluate.cu`. Making them orders the reads on the stream.
    pub fn arguments(&self) -> Result<Vec<u8>> {
        let Program { site, shape, accesses, scalars, .. } = self.program;
        let mut bytes = Vec::with_capacity(256);
        for access in accesses {
            let address = match &access.source {
                Source::Memory(memory) => memory.device_ptr(site.stream())?.addr(),
                Source::Target | Source::Positions => self.target,
            };
            bytes.extend((address as u64).to_ne_bytes());
        }
        bytes.extend(scalars.iter().flatten().chain(&[0; 8]));
        bytes.extend(
            shape.iter().flat_map(|&len| (u64::MAX / u64::from(len)).wrapping_add(1).to_ne_bytes()),
        );
        let words = shape.iter().chain(accesses.iter().map(|access| &access.offset));
        bytes.extend(
            words
                .chain(accesses.iter().flat_map(|access| &access.strides))
                .flat_map(|word| word.to_ne_bytes()),
        );
        Ok(bytes)
    }

    fn definitions(&self) -> String {
        let Program { shape, accesses, scalars, steps, .. } = self.program;
        let [mut functions, mut loads, mut parameters, mut body] = [const { String::new() }; 4];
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
                Action::Scalar(scalar) => format!("reinterpret<{ty}>(scalar[{scalar}])"),
                Action::Cast => format!("Convert<{ty}>::from({})", arguments[0]),
                Action::Reinterpret => format!("reinterpret<{ty}>({})", arguments[0]),
                Action::Select => format!("{} ? {} : {}", arguments[0], arguments[1], arguments[2]),
                Action::Apply(op) => {
                    let dtype = steps[step.arguments[0]].dtype;
                    let name = format!("{}_{dtype}", op.name());
                    let function = op.cuda_function(&name, dtype);
                    if !functions.contains(&function) {
                        functions += &function;
                    }
                    format!("{name}({})", arguments.join(", "))
                }
            };
            let _ = writeln!(body, "    const {ty} v{index} = {value};");
        }
        format!(
            "#define RANK {}\n#define ACCESSES {}\n#define SCALARS {}\n#define LANES {}\n\
             #define FIRST_MODE {:?}\n#define LOADS(X){loads}\ntypedef {} Result;\n\n{functions}\n\
             INLINE Result compute(const u64* scalar{parameters}) {{\n{body}    return v{};\n}}\n\n",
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
