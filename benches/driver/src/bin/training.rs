//! Prints the nanoseconds of one step of the digits example.

#[path = "../../../../examples/digits/model.rs"]
mod model;
#[path = "../timing.rs"]
mod timing;

use opforge::prelude::*;

fn main() -> Result<()> {
    let (images, digits) = (Tensor::rand([64, 64], ())?, Tensor::randint(0..10, [64], ())?);
    let mut model = model::Model::new([64, 128, 10])?;
    println!("{}", timing::best(50, || model.train(&images, &digits).unwrap()));
    Ok(())
}
