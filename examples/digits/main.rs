//! Trains a classifier on UCI's handwritten digits. The README beside this file credits the data.

mod model;

use model::Model;
use opforge::prelude::*;

const PIXELS: i64 = 64;
const HELD_OUT: i64 = 360;
const BATCH: i64 = 64;
const EPOCHS: usize = 30;

fn main() -> Result<()> {
    opforge::manual_seed(0)?;
    let rows = shuffled(&read_rows()?)?;
    let (training, (test_images, test_digits)) = (rows.i(HELD_OUT..)?, split(&rows.i(..HELD_OUT)?)?);
    println!("training on {} images, with {HELD_OUT} held out", training.size(0)?);

    let mut model = Model::new([PIXELS, 128, 10])?;
    for epoch in 1..=EPOCHS {
        let (batches, mut loss) = (shuffled(&training)?.split(BATCH)?, 0.0);
        for batch in &batches {
            let (images, digits) = split(batch)?;
            loss += model.train(&images, &digits)? / batches.len() as f32;
        }
        println!("epoch {epoch:2}/{EPOCHS}  loss {loss:.4}");
    }

    let guesses = inference_mode(|| model.forward(&test_images)?.argmax_with(|o| o.dim(1)))?;
    let correct = guesses.eq(&test_digits)?.sum()?.item::<i64>()?;
    println!("accuracy {:.1}%", 100.0 * correct as f64 / HELD_OUT as f64);
    Ok(())
}

fn read_rows() -> Result<Tensor> {
    let cells = include_str!("digits.csv").lines().flat_map(|line| line.split(','));
    let numbers =
        cells.map(|cell| cell.parse().map_err(|_| opforge::error!(Format, "{cell:?} is not a number")));
    let numbers: Vec<i64> = numbers.collect::<Result<_>>()?;
    let count = numbers.len() as i64 / (PIXELS + 1);
    Tensor::from_vec(numbers, [count, PIXELS + 1])
}

fn shuffled(rows: &Tensor) -> Result<Tensor> {
    rows.i(Tensor::randperm(rows.size(0)?, ())?)
}

/// The images, with pixels from 0 to 1, and their digits.
fn split(rows: &Tensor) -> Result<(Tensor, Tensor)> {
    Ok(((rows.i((.., ..PIXELS))? / 16)?, rows.i((.., PIXELS))?))
}
