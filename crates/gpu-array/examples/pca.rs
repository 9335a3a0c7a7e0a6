//! Principal components: finds the three directions along which noisy points in 50 dimensions vary.

use gpu_array::{ArrOgpuErr, ArrOgpuModule, linalg};

const POINTS: u32 = 10_000;

fn main() -> Result<(), ArrOgpuErr> {
    let mut random = ArrOgpuModule::default().random(0);
    let signal = random.normal::<f32>(&[POINTS, 3])?.matmul(&random.normal::<f32>(&[3, 50])?)?;
    let points = (&signal + &random.normal::<f32>(&[POINTS, 50])? * 0.1).eval()?;

    let centred = points.sub(&points.mean_axis(&[0])?)?;
    let components = linalg::truncated_svd(&centred, 5)?;
    let scores = centred.matmul(&components.vh.transpose()?)?;

    let shares = components.s.div(&centred.norm()?)?.square()?;
    for (index, share) in shares.to_vec()?.into_iter().enumerate() {
        println!("component {index} explains {:.2}% of the variance", 100.0 * share);
    }
    println!("the scores have the shape {:?}", scores.shape());
    Ok(())
}
