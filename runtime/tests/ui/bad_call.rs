extern crate opforge_runtime as opforge;
use opforge::call;

fn main() {
    let _ = call!("add", alpha = 1, 2);
    let _ = call!("add", alpha = 1, alpha = 2);
}
