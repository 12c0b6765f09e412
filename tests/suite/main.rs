//! The integration tests, in one binary so that they link once.

#[path = "../common/mod.rs"]
mod common;

mod autograd;
mod boxed;
mod build_modes;
mod checks;
mod cli;
mod declarations;
mod ergonomics;
mod exchange;
mod files;
mod fuzz;
mod gradients;
mod guide;
mod kernels;
mod layouts;
mod loading;
mod marshalling;
mod overrides;
mod plugins;
mod registry;
mod surface;
mod tensors;
mod th;
mod th_oracle;
mod types;
