//! Turns gpu-sys's table of CUDA entry points into its function tables and checked wrappers.

use std::fmt::Write as _;
use std::fs;
use std::io::Write as _;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

const TABLE: &str = "crates/gpu-sys/entry_points.txt";
const OUTPUT: &str = "crates/gpu-sys/src/generated";

struct Library {
    module: String,
    name: String,
    status: String,
    entries: Vec<Entry>,
}

pub struct Entry {
    pub symbol: String,
    /// Each one's name, and its type in Rust.
    pub parameters: Vec<(String, String)>,
}

/// Writes the generated files, or with `check` fails if they are not what would be written.
pub fn run(root: &Path, check: bool) -> Result<()> {
    let table = fs::read_to_string(root.join(TABLE)).context(TABLE)?;
    for library in parse(&table)? {
        let file = format!("{OUTPUT}/{}.rs", library.module);
        let source = rustfmt(&render(&library)?)?;
        if fs::read_to_string(root.join(&file)).is_ok_and(|old| old == source) {
            continue;
        }
        ensure!(!check, "{file} is stale: run `cargo xtask codegen`");
        fs::create_dir_all(root.join(OUTPUT))?;
        fs::write(root.join(&file), source).context(file)?;
    }
    Ok(())
}

/// Every entry point, with the type of its status.
pub fn entry_points(root: &Path) -> Result<Vec<(Entry, String)>> {
    let libraries = parse(&fs::read_to_string(root.join(TABLE)).context(TABLE)?)?;
    let with_status = |Library { entries, status, .. }| {
        entries.into_iter().map(move |entry| (entry, status.clone()))
    };
    Ok(libraries.into_iter().flat_map(with_status).collect())
}

fn parse(table: &str) -> Result<Vec<Library>> {
    let mut libraries: Vec<Library> = Vec::new();
    for (number, line) in (1..).zip(table.lines()) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        if line.starts_with('[') {
            let words: Vec<_> =
                line.trim_matches(['[', ']']).split(' ').map(String::from).collect();
            let Ok([module, name, status]) = <[String; 3]>::try_from(words) else {
                bail!("{TABLE}:{number}: expected `[module Type status]`");
            };
            libraries.push(Library { module, name, status, entries: Vec::new() });
            continue;
        }
        let library =
            libraries.last_mut().with_context(|| format!("{TABLE}:{number}: no library yet"))?;
        for signature in precisions(line) {
            let entry = parse_entry(&signature).with_context(|| {
                format!("{TABLE}:{number}: expected `name(parameter: type, ..)`")
            })?;
            library.entries.push(entry);
        }
    }
    Ok(libraries)
}

fn precisions(line: &str) -> Vec<String> {
    if !line.contains("{S,D}") {
        return vec![line.to_owned()];
    }
    let expand = |(letter, scalar)| line.replace("{S,D}", letter).replace(" T,", scalar);
    [("S", " f32,"), ("D", " f64,")].map(expand).into()
}

fn parse_entry(signature: &str) -> Option<Entry> {
    let (symbol, list) = signature.strip_suffix(')')?.split_once('(')?;
    let parameters = list
        .split_terminator(", ")
        .map(|parameter| parameter.split_once(": ").map(|(name, ty)| (name.into(), ty.into())))
        .collect::<Option<_>>()?;
    Some(Entry { symbol: symbol.into(), parameters })
}

fn render(library: &Library) -> Result<String> {
    let Library { module, name, status, entries } = library;
    let [mut fields, mut symbols, mut lookups, mut wrappers, mut checks] =
        [const { String::new() }; 5];
    for Entry { symbol, parameters } in entries {
        let list = |item: fn(&str, &str) -> String| {
            parameters.iter().map(|(name, ty)| item(name, ty)).collect::<Vec<_>>().join(", ")
        };
        let names = list(|name, _| name.into());
        let declared = list(|name, ty| format!("{name}: {ty}"));
        // A newer library may return a status that cudarc's enum lacks, so statuses stay integers.
        let as_integer = |text: &str| text.replace(status, "c_uint");
        let types = list(|_, ty| ty.into());
        let declared = as_integer(&declared);
        writeln!(fields, "{symbol}: unsafe extern \"C\" fn({}) -> c_uint,", as_integer(&types))?;
        writeln!(symbols, "\"{symbol}\",")?;
        writeln!(lookups, "{symbol}: library.function(\"{symbol}\")?,")?;
        writeln!(
            wrappers,
            "\n/// Calls `{symbol}`.\n#[inline]\n\
             pub unsafe fn {symbol}(&self, {declared}) -> Result<(), CallError> {{\n\
             // SAFETY: the caller keeps the entry point's contract.\n\
             let status = unsafe {{ (self.{symbol})({names}) }};\n\
             CallError::check(Self::LIBRARY, \"{symbol}\", status)\n}}"
        )?;
        // cudarc's CUDA 13 bindings have only the successor of this one, with the same signature.
        let bound = symbol.replace("cuEventElapsedTime", "cuEventElapsedTime_v2");
        writeln!(checks, "const _: unsafe fn({types}) -> {status} = {bound};")?;
    }
    Ok(format!(
        "// Written by `cargo xtask codegen` from `entry_points.txt`. Edit that file, not this one.\n\n\
         use std::ffi::*;\n\nuse crate::loader::{{Api, Opened}};\nuse crate::types::{module}::*;\n\
         use crate::{{CallError, Library, Unavailable}};\n\n\
         /// The entry points that this project calls in [`Library::{name}`], all resolved.\n///\n\
         /// # Safety\n///\n\
         /// Each method has the contract that NVIDIA documents for the function of its name.\n\
         #[derive(Debug)]\npub struct {name} {{\n{fields}}}\n\n\
         impl {name} {{\n/// The symbols that the loader verifies before the first call.\n\
         pub const ENTRY_POINTS: &[&str] = &[{symbols}];\n{wrappers}}}\n\n\
         impl Api for {name} {{\nconst LIBRARY: Library = Library::{name};\n\n\
         fn resolve(library: &Opened) -> Result<Self, Unavailable> {{\n\
         // SAFETY: each field has its symbol's C signature, as checked below.\n\
         unsafe {{ Ok(Self {{\n{lookups}}}) }}\n}}\n}}\n\n\
         /// Fails to compile where the table disagrees with cudarc's reading of NVIDIA's headers.\n\
         #[cfg(check_signatures)]\nmod signatures {{\n\
         use std::ffi::*;\n\nuse cudarc::{module}::sys::*;\n\n{checks}}}\n"
    ))
}

fn rustfmt(source: &str) -> Result<String> {
    let mut child = Command::new("rustfmt")
        .args(["--edition", "2024"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .context("cannot run rustfmt")?;
    child.stdin.take().context("rustfmt has no input")?.write_all(source.as_bytes())?;
    let output = child.wait_with_output()?;
    ensure!(output.status.success(), "rustfmt rejected the generated code");
    Ok(String::from_utf8(output.stdout)?)
}
