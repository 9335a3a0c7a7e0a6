//! Fits a logistic model by gradient descent.

use gpu_array::{ArrOgpuErr, ArrOgpuModule, s};

const SAMPLES: u32 = 25_000;
const TRAINING: u32 = 20_000;
const FEATURES: u32 = 6;
const RATE: f32 = 2.0;

fn main() -> Result<(), ArrOgpuErr> {
    let module = ArrOgpuModule::default();
    println!("Running on {}", module.device()?);

    // A column of ones makes the first weight the intercept.
    let mut random = module.random(1);
    let mut features = random.normal::<f32>(&[SAMPLES, FEATURES])?;
    features.slicing_mut(s![.., 0])?.assign(&1.0)?;
    let truth = module.linspace(-2.0, 3.0, FEATURES)?;
    let labels = features.matmul(&truth)?.sigmoid()?.greater(&random.uniform(&[SAMPLES])?)?;

    let x = features.slicing(s![..TRAINING])?;
    let y = labels.slicing(s![..TRAINING])?.cast::<f32>()?;
    let mut weights = module.zeros::<f32>(&[FEATURES])?;
    for step in 0..=300 {
        let logits = x.matmul(&weights)?;
        if step % 50 == 0 {
            let loss = (logits.expr().logaddexp(0.0) - &y * &logits).mean()?;
            println!("step {step:3}: loss {loss:.4}");
        }
        let errors = (logits.expr().sigmoid() - &y).eval()?;
        weights -= &errors.matmul(&x)? * (RATE / TRAINING as f32);
    }

    let guesses = features.slicing(s![TRAINING..])?.matmul(&weights)?.greater(&0.0)?;
    let accuracy = guesses.equal(&labels.slicing(s![TRAINING..])?)?.mean()?;
    println!("true weights   {truth:.2}\nfitted weights {weights:.2}");
    println!("accuracy on held-out samples: {accuracy:.3}");
    Ok(())
}
