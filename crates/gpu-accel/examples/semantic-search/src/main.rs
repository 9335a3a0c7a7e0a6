//! Searches the paragraphs of a folder of text by meaning.

mod model;

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result, bail, ensure};
use gpu_accel::prelude::*;

use crate::model::Model;

/// The paragraphs that go through the model together.
const BATCH: usize = 16;
/// Headings and the like say too little to be an answer.
const MIN_WORDS: usize = 5;
const ANSWERS: usize = 3;

struct Paragraph {
    file: PathBuf,
    line: usize,
    text: String,
}

fn main() -> Result<()> {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let [model, folder, questions @ ..] = &arguments[..] else {
        bail!("usage: semantic-search MODEL_FOLDER TEXT_FOLDER [QUESTION]...");
    };
    let model = Model::load(model.as_ref())?;
    let mut paragraphs = Vec::new();
    collect(folder.as_ref(), &mut paragraphs).with_context(|| format!("cannot read {folder}"))?;
    ensure!(!paragraphs.is_empty(), "{folder} has no paragraphs in .md or .txt files");
    // A batch is padded to its longest text.
    paragraphs.sort_by_key(|paragraph| paragraph.text.len());

    let mut builder =
        GpuIndexBuilder::new(GpuIndexBuilderConfig::default().metric(Metric::Cosine))?;
    for batch in paragraphs.chunks(BATCH) {
        let vectors = model.embed(batch.iter().map(|paragraph| &*paragraph.text).collect())?;
        builder.add_rows(&vectors)?;
    }
    let index = builder.build()?;
    eprintln!("Indexed {} paragraphs.", index.len());

    let answer = |question: &str| -> Result<()> {
        let query = model.embed(vec![question])?;
        println!("\n{question}");
        for hit in &index.search_batch(&query, ANSWERS, &SearchParams::default())?[0] {
            let Paragraph { file, line, text } = &paragraphs[hit.id as usize];
            println!("  {:.2}  {}:{line}  {text:.90}", 1.0 - hit.distance, file.display());
        }
        Ok(())
    };
    match questions {
        [] => io::stdin().lines().try_for_each(|question| answer(&question?)),
        _ => questions.iter().try_for_each(|question| answer(question)),
    }
}

/// Adds the paragraphs of the text files in `folder` and below it.
fn collect(folder: &Path, paragraphs: &mut Vec<Paragraph>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let file = entry.path();
        if entry.file_type()?.is_dir() {
            collect(&file, paragraphs)?;
        } else if file.extension().is_some_and(|it| it == "md" || it == "txt") {
            let content = String::from_utf8_lossy(&fs::read(&file)?).into_owned();
            let lines: Vec<_> = content.lines().zip(1..).collect();
            for lines in lines.split(|(text, _)| text.trim().is_empty()) {
                let words: Vec<_> = lines.iter().flat_map(|it| it.0.split_whitespace()).collect();
                if words.len() >= MIN_WORDS {
                    let file = file.clone();
                    let line = lines[0].1;
                    paragraphs.push(Paragraph { file, line, text: words.join(" ") });
                }
            }
        }
    }
    Ok(())
}
