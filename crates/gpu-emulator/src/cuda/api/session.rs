//! What the libraries share: handles, the checks on operands, and the queueing of a routine.

use std::ffi::{c_int, c_uint};

use super::{Code, Out, in_context, non_null};
use crate::cuda::linalg::{Operand, Side};
use crate::cuda::machine::{Machine, Plan, Session};
use crate::cuda::memory::Memory;
use crate::cuda::status::{Library, Result, require, violation};
use crate::cuda::streams::Work;
use crate::cuda::table::Handle;

pub fn session(
    machine: &mut Machine,
    library: Library,
    device: usize,
    handle: Handle,
) -> Result<&mut Session> {
    let session = machine.sessions.get(device, handle)?;
    require!(session.library == library, InvalidHandle, "the handle is another library's");
    Ok(session)
}

pub fn create(library: Library, name: &str, handle: Out<Handle>) -> Code {
    in_context(library, name, |machine, device| {
        let handle = non_null(handle)?;
        machine.failures.allow_allocation()?;
        handle.write(
            machine.sessions.insert(device, Session { library, stream: 0, plan: Plan::default() }),
        );
        Ok(())
    })
}

pub fn destroy(library: Library, name: &str, handle: Handle) -> Code {
    in_context(library, name, |machine, device| {
        session(machine, library, device, handle)?;
        machine.sessions.remove(device, handle)
    })
}

pub fn set_stream(library: Library, name: &str, handle: Handle, stream: Handle) -> Code {
    in_context(library, name, |machine, device| {
        machine.check_stream(device, stream)?;
        session(machine, library, device, handle)?.stream = stream;
        Ok(())
    })
}

/// One call of a routine, whose operands are checked as they are named.
pub struct Call<'a> {
    machine: &'a mut Machine,
    name: &'a str,
    device: usize,
    stream: Handle,
    addresses: Vec<usize>,
    pub plan: Plan,
}

/// Wraps an entry point that takes a handle.
pub fn call(
    library: Library,
    name: &str,
    handle: Handle,
    body: impl FnOnce(Call) -> Result,
) -> Code {
    in_context(library, name, |machine, device| {
        let Session { stream, plan, .. } = *session(machine, library, device, handle)?;
        body(Call { machine, name, device, stream, addresses: Vec::new(), plan })
    })
}

impl Call<'_> {
    /// A matrix whose shape is legal. Its memory is checked by [`Self::uses`], as a routine may
    /// leave an operand alone.
    pub fn matrix<T>(
        &self,
        name: &'static str,
        address: usize,
        (rows, columns): (c_int, c_int),
        leading: c_int,
    ) -> Result<Operand<T>> {
        require!(rows >= 0 && columns >= 0, InvalidValue, "{name} is {rows} by {columns}");
        require!(
            leading >= rows.max(1),
            InvalidValue,
            "the leading dimension of {name} is {leading}, less than max(1, {rows})"
        );
        let shape = (rows as usize, columns as usize);
        Ok(Operand::new(name, self.device, address, shape, leading as usize))
    }

    pub fn vector<T>(&self, name: &'static str, address: usize, len: c_int) -> Result<Operand<T>> {
        self.matrix(name, address, (len, 1), len.max(1))
    }

    /// An output of `int`s, which have the size and alignment of an `f32`.
    pub fn integers(
        &mut self,
        name: &'static str,
        address: usize,
        len: c_int,
    ) -> Result<Operand<f32>> {
        let operand = self.vector(name, address, len)?;
        self.uses(&[], &[operand]).map(|()| operand)
    }

    /// Checks that the operands lie in the device's memory, and that no output overlaps another
    /// operand.
    pub fn uses<T>(&mut self, inputs: &[Operand<T>], outputs: &[Operand<T>]) -> Result {
        for operand in inputs.iter().chain(outputs) {
            operand.check(&self.machine.memory)?;
            self.addresses.extend(operand.first_address());
        }
        for (index, output) in outputs.iter().enumerate() {
            for other in inputs.iter().chain(&outputs[..index]) {
                output.check_disjoint(other)?;
            }
        }
        Ok(())
    }

    pub fn enqueue(self, job: impl FnOnce(&mut Memory) -> Result + Send + 'static) -> Result {
        let name = format!("queued {}", self.name);
        let work = Work { name, addresses: self.addresses, job: Box::new(job) };
        self.machine.enqueue(self.device, self.stream, work)?;
        self.machine.count(self.device, |counters| counters.library_calls += 1);
        Ok(())
    }
}

/// Decodes an enumeration whose values count up from zero.
pub fn decode_enum<T: Copy>(name: &str, value: c_uint, meanings: &[T]) -> Result<T> {
    match meanings.get(value as usize) {
        Some(meaning) => Ok(*meaning),
        None => violation!(InvalidValue, "{value} is not a legal value of {name}"),
    }
}

pub fn side(value: c_uint) -> Result<Side> {
    decode_enum("side", value, &[Side::Left, Side::Right])
}

pub fn is_upper(uplo: c_uint) -> Result<bool> {
    decode_enum("uplo", uplo, &[false, true])
}
