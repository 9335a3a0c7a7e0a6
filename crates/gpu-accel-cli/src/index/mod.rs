//! `gpu-accel index`: approximate search, on an index that is built once and kept in a file.

mod build;
mod eval;
mod info;
mod kinds;
mod precision;
mod query;
mod search;
mod tune;
mod update;
mod vectors;

use std::io::Write;

use anyhow::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build an index of a file's rows.
    Build(build::Arguments),
    /// Find each query's nearest rows in an index.
    Search(search::Arguments),
    /// Add a file's rows to an index.
    Add(update::Add),
    /// Remove rows from an index.
    Remove(update::Remove),
    /// Fit an index to a sample of your queries, so that searches need fewer recall audits at first.
    Tune(tune::Tune),
    /// Build an index anew from the rows that it has.
    Rebuild(tune::Rebuild),
    /// Measure an index's recall and speed on your own queries.
    Eval(eval::Arguments),
    /// Check an index's file, and describe it.
    Info(info::Arguments),
}

pub fn run(command: &Command, json: bool, out: &mut impl Write) -> Result<()> {
    match command {
        Command::Build(arguments) => build::run(arguments, json, out),
        Command::Search(arguments) => search::run(arguments, json, out),
        Command::Add(arguments) => update::add(arguments, json, out),
        Command::Remove(arguments) => update::remove(arguments, json, out),
        Command::Tune(arguments) => tune::tune(arguments, json, out),
        Command::Rebuild(arguments) => tune::rebuild(arguments, json, out),
        Command::Eval(arguments) => eval::run(arguments, json, out),
        Command::Info(arguments) => info::run(arguments, json, out),
    }
}
