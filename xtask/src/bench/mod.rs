//! Runs the suites, saves what they measure, and reports it. `benches/README.md` has the method.

mod chart;
mod clean_build;
mod goal;
mod index;
mod page;
mod programs;
mod results;
mod saved;
mod table;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};

use self::index::ivf;
use self::programs::{Inputs, Program};
pub use self::programs::{build_command, build_ours};
use self::results::Results;
use self::saved::{Log, Origin, Saved};
use crate::cargo;

/// The suites of a whole run, which compare CPU with CPU. Those of the indexes take longer than all of
/// them, so each has a run and a page of its own.
const SUITES: [&str; 10] = [
    PROGRAMS_SUITE,
    PYTHON_SUITE,
    "core",
    "array",
    "matmul",
    "linalg",
    "search",
    "calls",
    "start",
    clean_build::SUITE,
];

/// The suite whose peers are too large to install with the others.
const PROGRAMS_SUITE: &str = "programs";

/// The suite in which our side is Python too.
const PYTHON_SUITE: &str = "python";

/// The suite that needs a GPU.
pub const GPU_SUITE: &str = "gpu";

/// A suite's programs take this many turns each, so that a busy spell on the host decides no ratio.
const ROUNDS: usize = 3;

/// A suite that has been built, and has its data.
enum Prepared {
    Rows(Vec<Program>),
    CleanBuild,
    Index(Vec<Program>),
}

pub fn run(arguments: &[&str]) -> Result<()> {
    let words: Vec<_> = arguments.iter().copied().filter(|&word| word != "--no-run").collect();
    let (suites, filters) = match &words[..] {
        ["page"] => return write_page(false),
        ["page", "--mixed"] => return write_page(true),
        [index::SUITE, "page"] => return index::write_page(),
        [ivf::SUITE, "page"] => return ivf::write_page(),
        [] | ["all"] => (&SUITES[..], &[][..]),
        [suite, filters @ ..]
            if SUITES.contains(suite) || [index::SUITE, ivf::SUITE, GPU_SUITE].contains(suite) =>
        {
            (&words[..1], filters)
        }
        _ => bail!(
            "the suites are {}, index, ivf and {GPU_SUITE}, not {}",
            SUITES.join(", "),
            words.join(" ")
        ),
    };
    let is_whole = suites.len() > 1;

    // Whatever can fail early does, before the first timing.
    let origin = Origin::now([&["cargo xtask bench"], &words[..]].concat().join(" "))?;
    let inputs = Inputs::prepare(is_whole)?;
    let mut prepared = Vec::new();
    for &suite in suites {
        // A filtered run must not replace the results of a whole suite.
        let name = format!("{suite}{}", if filters.is_empty() { "" } else { "-part" });
        match suite {
            clean_build::SUITE => {
                prepared.push((name, clean_build::prepare().map(|()| Prepared::CleanBuild)?))
            }
            index::SUITE | ivf::SUITE => {
                let programs = if suite == ivf::SUITE { ivf::programs } else { index::programs };
                let sets = programs(filters)?.into_iter();
                prepared
                    .extend(sets.map(|(name, programs)| (name.into(), Prepared::Index(programs))));
            }
            _ => {
                prepared.push((name, Prepared::Rows(programs::of_suite(suite, filters, &inputs)?)))
            }
        }
    }
    if words.len() < arguments.len() {
        return Ok(());
    }

    let mut failures = Vec::new();
    for (suite, prepared) in prepared {
        let mut log = Log::create(&cargo::target("bench")?, &suite, &origin)?;
        let outcomes = [measure(prepared, &mut log), report(&suite, log.text())];
        for error in outcomes.into_iter().filter_map(Result::err) {
            eprintln!("{suite}: {error:#}");
            failures.push(format!("{suite}: {error:#}"));
        }
    }
    if is_whole {
        write_page(false)?;
    } else if words == [index::SUITE] {
        index::write_page()?;
    } else if words == [ivf::SUITE] {
        ivf::write_page()?;
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

fn measure(prepared: Prepared, log: &mut Log) -> Result<()> {
    match prepared {
        Prepared::Rows(programs) => programs::take_turns(programs, ROUNDS, log)?,
        Prepared::CleanBuild => log.add("cargo", &clean_build::measure()?)?,
        Prepared::Index(programs) => programs::take_turns(programs, 1, log)?,
    }
    log.finish()
}

fn report(suite: &str, records: &str) -> Result<()> {
    if suite.starts_with(ivf::SUITE) {
        println!("\n{}", ivf::markdown(records)?);
        return Ok(());
    }
    if suite.starts_with(index::SUITE) {
        println!("\n{}", index::Contests::parse(records)?.markdown());
        return Ok(());
    }
    let results = Results::parse(records)?;
    println!("\n{}", table::plain(&results));
    results.expect_agreement()
}

/// Makes the page and its chart from the saved results.
fn write_page(allow_mixed: bool) -> Result<()> {
    let saved = Saved::load(&cargo::target("bench")?, &SUITES)?;
    write_docs(page::files(&saved, allow_mixed)?)
}

fn write_docs(files: Vec<(&str, String)>) -> Result<()> {
    for (name, text) in files {
        fs::write(crate::root().join("docs").join(name), text).with_context(|| name.to_owned())?;
        eprintln!("Wrote docs/{name}");
    }
    Ok(())
}

/// The bundle's report, from the saved output of its programs. The JSON goes beside the first file.
pub fn table_of_files(files: &[&str]) -> Result<()> {
    let read = |file: &&str| fs::read_to_string(file).with_context(|| file.to_string());
    let results = Results::parse(&files.iter().map(read).collect::<Result<String>>()?)?;
    print!("{}", table::plain(&results));
    let json = PathBuf::from(files[0]).with_file_name("timings.json");
    fs::write(json, format!("{:#}\n", results.to_json()))?;
    results.expect_agreement()
}
