//! The `gpu-accel` command. It reads arguments and prints results; the library does the work.

mod index;
mod info;
mod input;
mod lstsq;
#[cfg(unix)]
mod memory;
mod output;
mod progress;
mod search;

use std::io::{self, BufWriter, Write};
use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use gpu_accel::driver::{DeviceChoice, Settings};

/// Nearest-neighbour search and least squares on array files, on an NVIDIA GPU or on the CPU.
#[derive(Parser)]
#[command(
    name = "gpu-accel",
    version,
    after_help = "Examples:
  gpu-accel info
  gpu-accel search corpus.npy queries.npy -k 5
  gpu-accel index build corpus.npy --out corpus.index
  gpu-accel lstsq houses.csv --target price

An input may be a pipe, or - for standard input.
Results go to stdout, and progress to stderr if that is a terminal.
The exit status is 0 on success, 1 on failure and 2 on misuse."
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,

    /// Print one JSON object.
    #[arg(long, global = true)]
    json: bool,

    /// auto, cpu, cuda or cuda:N. With cuda, falling back to the CPU is an error [env: GPU_ACCEL_DEVICE]
    #[arg(long, global = true, value_parser = device_choice)]
    device: Option<DeviceChoice>,

    /// The most CPU threads to use [env: GPU_ACCEL_THREADS]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
enum Command {
    /// Show the devices and NVIDIA's libraries, and why any cannot be used.
    #[command(after_help = "Examples:
  gpu-accel info
  gpu-accel info --device cuda --json")]
    Info,
    /// Find each query's nearest rows, exactly.
    Search(search::Arguments),
    /// Build, search and update an index, for approximate search that is far quicker.
    #[command(
        subcommand,
        after_help = "Examples:
  gpu-accel index build corpus.npy --out corpus.index
  gpu-accel index search corpus.index queries.npy --recall 0.99"
    )]
    Index(index::Command),
    /// Fit a linear model by least squares, in f64, to files of any size.
    Lstsq(lstsq::Arguments),
    /// Print the script that gives a shell completions for this command.
    #[command(after_help = "Examples:
  source <(gpu-accel completions bash)
  gpu-accel completions fish > ~/.config/fish/completions/gpu-accel.fish")]
    Completions {
        /// The shell to write it for.
        shell: Shell,
    },
}

fn device_choice(text: &str) -> Result<DeviceChoice, &'static str> {
    text.parse().map_err(|_| "expected auto, cpu, cuda or cuda:N")
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader of the output, such as `head`, has closed it.
        Err(error) if is_broken_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            // The library's messages include their causes.
            let _ = writeln!(io::stderr(), "error: {}", input::message(&error));
            ExitCode::FAILURE
        }
    }
}

fn is_broken_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

fn run(Arguments { command, json, device, threads }: Arguments) -> Result<()> {
    let mut settings = Settings::default();
    if let Some(device) = device {
        settings = settings.device(device);
    }
    if let Some(threads) = threads {
        settings = settings.threads(threads);
    }
    settings.apply()?;
    input::exit_if_truncated();

    let mut out = BufWriter::new(io::stdout().lock());
    let outcome = match command {
        Command::Info => info::run(json, &mut out),
        Command::Search(arguments) => search::run(&arguments, json, &mut out),
        Command::Index(command) => index::run(&command, json, &mut out),
        Command::Lstsq(arguments) => lstsq::run(&arguments, json, &mut out),
        Command::Completions { shell } => completions(shell, json, &mut out),
    };
    // The command's own error comes first, so that a closed pipe cannot hide it.
    let flushed = out.flush();
    outcome?;
    Ok(flushed?)
}

fn completions(shell: Shell, json: bool, out: &mut impl Write) -> Result<()> {
    // The generator panics if a write fails, and one to memory cannot.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "gpu-accel", &mut script);
    let script = String::from_utf8(script)?;
    if json {
        writeln!(out, "{}", serde_json::json!({ "shell": shell.to_string(), "script": script }))?;
    } else {
        write!(out, "{script}")?;
    }
    Ok(())
}
