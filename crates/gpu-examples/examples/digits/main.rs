//! Reads handwritten digits in two ways: by least squares, and by their nearest neighbours, which
//! it finds both exactly and through an index.
//!
//! Run it with `cargo run --release --example digits`. `CREDIT.md` says whose work the digits are.

use std::error::Error;
use std::time::Instant;

use gpu_accel::prelude::*;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/digits");
/// The first digits are for learning from, and the rest for testing.
const TRAINING: u32 = 1500;

fn main() -> Result<(), Box<dyn Error>> {
    // The first GPU, or the CPU if there is none. Nothing below depends on which.
    let module = ArrOgpuModule::default();
    println!("Device: {}", module.device()?.name()?);

    // Each digit is a row of 8 × 8 pixels. Slices are views, so they copy nothing.
    let pixels = module.load(format!("{FOLDER}/digits_u8.npy"))?;
    let labels = module.load_as::<u32>(format!("{FOLDER}/digits_labels.npy"))?;
    let train_labels = labels.slicing(s![..TRAINING])?;
    let test_labels = labels.slicing(s![TRAINING..])?;
    println!("Digits: {} to learn from, {} to test", train_labels.len(), test_labels.len());

    // Centre each pixel and scale them all alike. Operators build an expression, which runs as one pass.
    let seen = pixels.slicing(s![..TRAINING])?;
    let features = ((&pixels - &seen.mean_axis(&[0])?) / &seen.std()?).eval()?;
    let train = features.slicing(s![..TRAINING])?;
    let test = features.slicing(s![TRAINING..])?;

    // Least squares, by QR: the weights that best turn pixels into a 1 for the right digit and 0 for the
    // other nine. Some pixels are always blank, so the matrix lacks full rank; `lstsq` copes.
    let start = Instant::now();
    let one_hot = train_labels.unsqueeze(1)?.equal(&module.arange(0, 10, 1)?)?.cast::<f32>()?;
    let fit = linalg::lstsq(&train, &one_hot)?;
    let intercepts = one_hot.mean_axis(&[0])?;
    let guesses = (&test.matmul(&fit.solution)? + &intercepts).argmax_axis(1)?;
    let accuracy = 100.0 * guesses.equal(&test_labels)?.mean()?.item()?;
    println!(
        "Least squares:     {accuracy:.1}% right in {:.1?} (rank {} of 64)",
        start.elapsed(),
        fit.rank
    );

    // Nearest neighbours: give each test digit the label of the training digit that is most like it.
    let start = Instant::now();
    let neighbors = knn(&train, &test, 4, Metric::L2)?;
    let nearest: Vec<u32> = neighbors.iter().map(|hits| hits[0].id as u32).collect();
    let guesses = train_labels.take(&module.array_from_slice(&nearest, test_labels.shape())?, 0)?;
    let accuracy = 100.0 * guesses.equal(&test_labels)?.mean()?.item()?;
    println!("Nearest neighbour: {accuracy:.1}% right in {:.1?}", start.elapsed());

    // The same through an index, which compares a query with only a few of the digits.
    let mut builder = GpuIndexBuilder::new(GpuIndexBuilderConfig::default())?;
    builder.add_rows(&train)?;
    let index = builder.build()?;
    let start = Instant::now();
    let found = index.search_batch(&test, 1, &SearchParams::recall(0.99))?;
    let elapsed = start.elapsed();
    let same = found.iter().zip(&neighbors).filter(|(found, exact)| found[0] == exact[0]).count();
    println!(
        "Graph index:       the same neighbour for {same} of {} in {elapsed:.1?} (built in {} ms)",
        found.len(),
        index.stats().build_time_ms
    );

    let pixels = pixels.to_vec()?;
    let labels = labels.to_vec()?;
    for (query, hits) in neighbors.iter().enumerate().take(3) {
        let row = TRAINING as usize + query;
        let mut pictures = vec![(row, format!("a test {}", labels[row]))];
        for hit in hits {
            pictures.push((
                hit.id as usize,
                format!("a {} at {:.2}", labels[hit.id as usize], hit.distance),
            ));
        }
        draw(&pixels, &pictures);
    }
    Ok(())
}

/// Prints rows of `pixels` side by side, each under its caption.
fn draw(pixels: &[f32], pictures: &[(usize, String)]) {
    let shade = |&ink: &f32| ["  ", "..", "++", "##", "@@"][(ink / 4.0).round() as usize];
    println!(
        "\n{}",
        pictures.iter().map(|(_, caption)| format!("{caption:^18}")).collect::<String>()
    );
    for line in 0..8 {
        let stroke = |(row, _): &(usize, String)| {
            pixels[row * 64 + line * 8..][..8].iter().map(shade).collect::<String>()
        };
        println!(" {}", pictures.iter().map(stroke).collect::<Vec<_>>().join("  "));
    }
}
