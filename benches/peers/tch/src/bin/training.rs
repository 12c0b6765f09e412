//! Prints the nanoseconds of one step of the digits example, as tch's users would write it.

#[rustfmt::skip]
#[path = "../timing.rs"]
mod timing;

use tch::nn::{self, Module, OptimizerConfig};
use tch::{Device, Kind, Tensor};

fn main() {
    let store = nn::VarStore::new(Device::Cpu);
    let first = nn::linear(store.root() / "first", 64, 128, Default::default());
    let second = nn::linear(store.root() / "second", 128, 10, Default::default());
    let mut adam = nn::Adam::default().build(&store, 3e-3).unwrap();
    let images = Tensor::rand([64, 64], (Kind::Float, Device::Cpu));
    let digits = Tensor::randint(10, [64], (Kind::Int64, Device::Cpu));
    let step = || {
        let loss = second.forward(&first.forward(&images).relu()).cross_entropy_for_logits(&digits);
        adam.backward_step(&loss);
        loss.double_value(&[])
    };
    println!("{}", timing::best(50, step));
}
