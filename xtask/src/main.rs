//! The project's own chores: `cargo xtask --help` lists them.

mod codegen;

fn main() -> anyhow::Result<()> {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    codegen::run(&root, std::env::args().any(|argument| argument == "--check"))
}
