//! Reads the subscripts of an `einsum`.

use crate::error::{ArrOgpuErr, Result, counted};
use crate::layout::MAX_RANK;

/// An axis's name. Those that an ellipsis stands for come first, so that the last of them is
/// `MAX_RANK - 1` in every operand, and then the letters in ASCII's order.
pub(super) type Label = usize;
pub(super) const LABELS: usize = MAX_RANK + (b'z' - b'A' + 1) as usize;

pub(super) struct Subscripts {
    pub inputs: Vec<Vec<Label>>,
    pub output: Vec<Label>,
}

impl Subscripts {
    /// For operands of these `ranks`.
    pub fn parse(text: &str, ranks: &[usize]) -> Result<Self> {
        let refuse =
            |reason: String| ArrOgpuErr::invalid("einsum", format!("in {text:?}, {reason}"));
        let compact: String = text.split_whitespace().collect();
        let (inputs, output) = match compact.split_once("->") {
            Some((inputs, output)) => (inputs, Some(output)),
            None => (&*compact, None),
        };
        let terms: Vec<_> = inputs.split(',').collect();
        if terms.len() != ranks.len() {
            let terms = counted(terms.len(), "term", "terms");
            let operands = counted(ranks.len(), "operand", "operands");
            return Err(refuse(format!("the input has {terms} for {operands}")));
        }

        let mut inputs = Vec::new();
        for (term, &rank) in terms.iter().zip(ranks) {
            let named = term.chars().filter(|&letter| letter != '.').count();
            let labels = labels(term, rank.saturating_sub(named)).map_err(refuse)?;
            if labels.len() != rank {
                let axes = counted(rank, "axis", "axes");
                return Err(refuse(format!("{term:?} is for an operand of {axes}")));
            }
            inputs.push(labels);
        }
        let uses = |label: Label| inputs.iter().flatten().filter(|&&used| used == label).count();
        let unnamed = (0..MAX_RANK).filter(|&label| uses(label) > 0).count();
        let Some(output) = output else {
            let is_kept =
                |&label: &Label| uses(label) == 1 || (label < MAX_RANK && uses(label) > 0);
            return Ok(Self { output: (0..LABELS).filter(is_kept).collect(), inputs });
        };

        if unnamed > 0 && !output.contains("...") {
            return Err(refuse("the output needs \"...\" for the axes that have no letter".into()));
        }
        let output = labels(output, unnamed).map_err(refuse)?;
        for (position, &label) in output.iter().enumerate() {
            if uses(label) == 0 || output[..position].contains(&label) {
                return Err(refuse(format!(
                    "the output's {} is repeated, or is in no input",
                    name(label)
                )));
            }
        }
        Ok(Self { inputs, output })
    }
}

/// The labels of one term, in which an ellipsis stands for `unnamed` axes.
fn labels(term: &str, unnamed: usize) -> Result<Vec<Label>, String> {
    let letters = |part: &str| -> Result<Vec<Label>, String> {
        let label = |letter: char| {
            if letter.is_ascii_alphabetic() {
                Ok(MAX_RANK + letter as usize - usize::from(b'A'))
            } else {
                Err(format!("{letter:?} is neither a letter nor part of a term's one \"...\""))
            }
        };
        part.chars().map(label).collect()
    };
    let Some((before, after)) = term.split_once("...") else { return letters(term) };
    Ok([letters(before)?, (MAX_RANK - unnamed..MAX_RANK).collect(), letters(after)?].concat())
}

pub(super) fn name(label: Label) -> String {
    match label.checked_sub(MAX_RANK) {
        Some(letter) => format!("{:?}", char::from(b'A' + letter as u8)),
        None => "\"...\"".into(),
    }
}
