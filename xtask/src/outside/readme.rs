//! Takes the samples out of a README.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Its Rust blocks, each of which is a whole program.
pub fn programs(readme: &Path) -> Result<Vec<String>> {
    read(readme, "rust")
}

/// Its Python blocks, likewise.
pub fn scripts(readme: &Path) -> Result<Vec<String>> {
    read(readme, "python")
}

/// Each command in its `console` blocks, with the output that is shown for it, if any.
pub fn session(readme: &Path) -> Result<Vec<(String, String)>> {
    Ok(commands(&read(readme, "console")?.concat()))
}

fn read(readme: &Path, language: &str) -> Result<Vec<String>> {
    let text = fs::read_to_string(readme).with_context(|| readme.display().to_string())?;
    let blocks = blocks(&text, language);
    ensure!(!blocks.is_empty(), "{} has no {language} block", readme.display());
    Ok(blocks)
}

fn blocks(markdown: &str, language: &str) -> Vec<String> {
    let fenced = markdown.split("```").skip(1).step_by(2);
    let bodies = fenced.filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n'));
    bodies.map(String::from).collect()
}

fn commands(session: &str) -> Vec<(String, String)> {
    let mut commands = Vec::<(String, String)>::new();
    for line in session.split_inclusive('\n') {
        if let Some(command) = line.strip_prefix("$ ") {
            commands.push((command.trim_end().into(), String::new()));
        } else if let Some((_, output)) = commands.last_mut() {
            output.push_str(line);
        }
    }
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_blocks_of_the_language_are_taken() {
        let markdown =
            "```sh\nls\n```\nrust\n```rust\none\n```\n```rusty\nno\n```\n```rust\ntwo\n```";
        assert_eq!(blocks(markdown, "rust"), ["one\n", "two\n"]);
    }

    #[test]
    fn output_belongs_to_the_command_above_it() {
        let expected = [("true", ""), ("cat a", "1\n\n2\n")].map(|(a, b)| (a.into(), b.into()));
        assert_eq!(commands("$ true\n$ cat a\n1\n\n2\n"), expected);
    }
}
