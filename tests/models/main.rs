//! Exported models, against eager PyTorch.

#![cfg(feature = "cli")]

mod archives;
mod calls;
mod cli;
#[path = "../common/mod.rs"]
mod common;
mod cost;
mod device;
mod eager;
mod exports;
mod mutations;
mod replay;

use device::written;

#[test]
fn a_model_moves_to_the_cpu() {
    device::check_moved_model(opforge::Device::Cpu);
}

#[test]
fn a_model_moves_to_the_meta_device() {
    device::check_moved_model(opforge::Device::Meta);
}
