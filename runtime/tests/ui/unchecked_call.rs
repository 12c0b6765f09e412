fn main() {
    let _ = opforge::call_unchecked!("add", 1, 2);
}

extern crate opforge_runtime as opforge;
