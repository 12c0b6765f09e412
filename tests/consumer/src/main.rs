//! Depends on `opforge` and a plugin crate alone, and prints what a declaration, a kernel and each kind of exception give.

use opforge::prelude::*;
use opforge_example_plugin as _;

#[op("neg")]
fn negated(input: &Tensor) -> Tensor;

mod unreferenced {
    use opforge::prelude::*;

    #[op("consumer::twice")]
    fn twice(input: &Tensor) -> Result<Tensor> {
        input * 2
    }
}

fn main() -> Result<()> {
    let x = Tensor::arange(3, ())?;
    println!("{} {}", negated_t(&x)?, call!("consumer::twice", &x)?);
    println!("{}", call!("example::rms_norm", [3., 4.], [1., 2.], 0)?);
    let on_worker =
        Tensor::zeros([100_000, 3], ())?.nll_loss_with(&Tensor::full([100_000], 7, ())?, |o| o.reduction(0));
    let failures = [
        x.select(0, 5).err(),
        x.tensor_split_sections(1 << 45).err(),
        Tensor::empty([1 << 50], ()).err(),
        on_worker.err(),
    ];
    println!("{:?}", failures.map(|error| error.map(|error| error.kind())));
    Ok(())
}
