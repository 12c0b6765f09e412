//! An exported model, moved to the GPU.

#[path = "../models/device.rs"]
mod device;

#[test]
fn a_model_moves_to_the_gpu() {
    crate::support::gpu().into_iter().for_each(device::check_moved_model);
}
