//! The generator's cipher and its distributions.

use std::f64::consts::SQRT_2;

use gpu_array::f16;
use gpu_array::internal::Op;

use super::samples::*;

/// From the Random123 library: counter, key and result, each with its first word in the low half.
const KNOWN_ANSWERS: [[u64; 3]; 3] = [
    [0, 0, 0x99ba4efe_6b200159],
    [u64::MAX, u64::MAX, 0xbb002be7_1cb996fc],
    [0x85a308d3_243f6a88, 0x03707344_13198a2e, 0x483df7a0_c4923a9c],
];

const DRAWS: u32 = 20_000;

#[test]
fn threefry_gives_its_known_answers() -> Result {
    let [counters, keys, answers] =
        [0, 1, 2].map(|column| vector(&KNOWN_ANSWERS.map(|row| row[column].cast_signed())));
    let results = Op::threefry.apply_to_arrays::<i64, i64>(&[&counters, &keys])?;
    assert_eq!(results.to_vec()?, answers.to_vec()?);

    let first = (KNOWN_ANSWERS[0][2] >> 11) as f64 / 2f64.powi(53);
    assert_eq!(module().random(0).uniform::<f64>(&[])?.item()?, first);
    Ok(())
}

#[test]
fn a_stream_goes_on_where_it_stopped() -> Result {
    let (mut random, whole) = (module().random(5), module().random(5).uniform::<f32>(&[12])?);
    let parts = [random.uniform::<f32>(&[5])?.to_vec()?, random.uniform(&[7])?.to_vec()?];
    assert_eq!(parts.concat(), whole.to_vec()?);
    assert_ne!(module().random(6).uniform::<f32>(&[12])?.to_vec()?, whole.to_vec()?);
    Ok(())
}

/// Kolmogorov and Smirnov's test, which a true sample fails once in a thousand seeds.
#[track_caller]
fn assert_follows<T: Into<f64>>(sample: Vec<T>, distribution: fn(f64) -> f64) {
    let mut chances: Vec<_> = sample.into_iter().map(|value| distribution(value.into())).collect();
    chances.sort_by(f64::total_cmp);
    let n = chances.len() as f64;
    let gaps = chances.iter().zip(0..).map(|(chance, rank)| (chance - f64::from(rank) / n).abs());
    let widest = gaps.fold(0.0, f64::max);
    assert!(widest < 1.95 / n.sqrt(), "the distributions are {widest} apart");
}

#[test]
fn numbers_follow_their_distributions() -> Result {
    let (mut random, normal) = (module().random(1), |x: f64| libm::erfc(-x / SQRT_2) / 2.0);
    assert_follows(random.uniform::<f32>(&[DRAWS])?.to_vec()?, |x| x);
    assert_follows(random.normal::<f32>(&[DRAWS])?.to_vec()?, normal);
    assert_follows(random.normal::<f64>(&[DRAWS])?.to_vec()?, normal);
    assert_follows(random.integers(-500..500, &[DRAWS])?.to_vec()?, |x| x / 1000.0 + 0.5);
    assert!(random.uniform::<f16>(&[DRAWS])?.to_vec()?.iter().all(|&value| value < f16::ONE));

    let mut shuffled = random.permutation(100)?.to_vec()?;
    assert!(!shuffled.is_sorted());
    shuffled.sort_unstable();
    assert_eq!(shuffled, Vec::from_iter(0..100));
    Ok(())
}
