//! The protocol of `benches/drivers.py`, which tch's driver shares.

use std::time::Instant;

/// `make` builds a tensor from its bytes, shape and dtype. `run` declines a case that it cannot spell.
pub fn serve<T>(
    make: fn(&[u8], &[i64], &str) -> T,
    run: impl Fn(usize, usize, usize, &mut [Vec<T>]) -> Option<()>,
) {
    let mut inputs: Vec<Vec<T>> = Vec::new();
    for line in std::io::stdin().lines().map(Result::unwrap) {
        let (verb, request) = line.split_once(' ').unwrap();
        if verb == "run" {
            let numbers: Vec<_> = request.split(' ').map(|number| number.parse().unwrap()).collect();
            let start = Instant::now();
            let ran = run(numbers[0], numbers[1], numbers[2], &mut inputs);
            println!("{}", ran.map_or(-1, |()| start.elapsed().as_nanos() as i64));
            continue;
        }
        inputs.clear();
        for described in request.split_terminator(';') {
            let fields: Vec<_> = described.split_whitespace().collect();
            let shape: Vec<_> = fields[3..].iter().map(|size| size.parse().unwrap()).collect();
            inputs.resize_with(fields[0].parse::<usize>().unwrap() + 1, Vec::new);
            inputs.last_mut().unwrap().push(make(&std::fs::read(fields[2]).unwrap(), &shape, fields[1]));
        }
        println!("0");
    }
}
