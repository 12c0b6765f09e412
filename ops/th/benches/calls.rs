//! Times TH calls beside their ATen equivalents, for `benches/th.py`. A line is a group, a label and nanoseconds.

use opforge_ops as ops;
use opforge_runtime::{DType, Device, Result, Tensor, call};
use opforge_th::{self as th, THDoubleTensor};
use std::hint::black_box;
use std::time::Instant;

extern crate opforge_runtime as opforge;

const ROUNDS: usize = 60;
const ROUND_NANOSECONDS: f64 = 5e5;

/// Prints each one's best time per call. They take turns, so noise reaches them alike.
fn report(group: &str, label: &str, runs: &[&dyn Fn(usize)]) {
    let mut best = vec![f64::INFINITY; runs.len()];
    for _ in 0..ROUNDS {
        for (run, best) in runs.iter().zip(&mut best) {
            let (count, start) = ((ROUND_NANOSECONDS / *best).max(1.0), Instant::now());
            run(count as usize);
            *best = best.min(start.elapsed().as_nanos() as f64 / count.floor());
        }
    }
    println!("{group}\t{label}\t{}", best.iter().map(f64::to_string).collect::<Vec<_>>().join("\t"));
}

macro_rules! time {
    ($group:expr; $($label:literal: $($call:expr),+;)*) => {$(
        report($group, $label, &[$(&|count| (0..count).for_each(|_| _ = black_box($call.unwrap()))),+]);
    )*};
}

fn beside_aten(side: i64) -> Result<()> {
    let matrix = || Tensor::rand([side, side], ());
    let (a, b, r, row) = (&matrix()?, &matrix()?, &matrix()?, &Tensor::zeros([side], ())?);
    let (index, places) = (&Tensor::arange(side, DType::Int64)?, &Tensor::zeros([side], DType::Int64)?);
    let (grid, order) =
        (&Tensor::zeros([side, side], DType::Int64)?, &Tensor::zeros([side, side], DType::Int64)?);
    let (bools, bytes) = (&ops::lt_tt(a, b)?, &ops::lt_tt(a, b)?.to(DType::UInt8)?);
    let (view, two) = (&th::new(DType::Float32, Device::Cpu)?, &Tensor::from_scalar(2f32)?);
    time! { &format!("one {side}");
        "cadd": th::cadd(r, a, 2, b), ops::add_out_ttts(r, a, b, 2);
        "cmul": th::cmul(r, a, b), ops::mul_out_ttt(r, a, b);
        "cdiv": th::cdiv(r, a, b), ops::div_out_ttt(r, a, b);
        "mul": th::mul(r, a, 2), ops::mul_out_tts(r, a, 2);
        "mul, against a 0-d tensor": th::mul(r, a, 2), ops::mul_out_ttt(r, a, two);
        "addcmul": th::addcmul(r, a, 2, a, b), ops::addcmul_out_tttts(r, a, a, b, 2);
        "clamp": th::clamp(r, a, 0.2, 0.8), ops::clamp_out_ttss(r, a, 0.2, 0.8);
        "neg": th::neg(r, a), ops::neg_out_tt(r, a);
        "sigmoid": th::sigmoid(r, a), ops::sigmoid_out_tt(r, a);
        "fill": th::fill(r, 2), ops::fill__ts(r, 2);
        "ltTensor": th::ltTensor(bytes, a, b), ops::lt_out_ttt(bytes, a, b);
        "addmm": th::addmm(r, 1, a, 1, a, b), ops::addmm_out_ttttss(r, a, a, b, 1, 1);
        "sum": th::sum(row, a, 1, false), ops::sum_out_ttlbs(row, a, Some(&[1]), false, None);
        "max": th::max(row, places, a, 1, false), ops::max_out_tttlb(row, places, a, 1, false);
        "cumsum": th::cumsum(r, a, 1), ops::cumsum_out_ttls(r, a, 1, None);
        "sort": th::sort(r, order, a, 1, false), ops::sort_out_tttlb(r, order, a, 1, false);
        "indexSelect": th::indexSelect(r, a, 0, index), ops::index_select_out_ttlt(r, a, 0, index);
        "gather": th::gather(r, a, 1, grid), ops::gather_out_ttlt(r, a, 1, grid);
        "scatter": th::scatter(r, 1, grid, a), ops::scatter__tltt(r, 1, grid, a);
        "tril": th::tril(r, a, 0), ops::tril_out_ttl(r, a, 0);
        "sumall": th::sumall(a), ops::sum_ts(a, Some(DType::Float64)).and_then(|sum| sum.scalar());
        "newNarrow": th::newNarrow(a, 0, 1, 2), ops::narrow_tlll(a, 0, 1, 2);
        "newSelect": th::newSelect(a, 0, 1), ops::select_tll(a, 0, 1);
        "set": th::set(view, a), ops::set__tt(view, a);
        "cadd, by its C name": th::THFloatTensor::cadd(r, a, 2.0, b), ops::add_out_ttts(r, a, b, 2);
        "cadd, by name": call!("th::cadd", r, a, 2, b), call!("add.out", a, b, 2, r);
    }
    time! { &format!("several {side}");
        "maskedFill": th::maskedFill(r, bytes, 2), ops::masked_fill__tts(r, bools, 2);
        "round": th::round(r, a), ops::round_out_tt(r, a);
        "narrow": th::narrow(view, a, 0, 1, 2), ops::narrow_tlll(a, 0, 1, 2);
    }
    Ok(())
}

fn main() -> Result<()> {
    let (line, block) = (&THDoubleTensor::newWithSize1d(8)?, &THDoubleTensor::newWithSize4d(3, 4, 5, 6)?);
    let turned = &th::newTranspose(block, 0, 3)?;
    time! { "element";
        "get1d": th::get1d(line, 3), THDoubleTensor::get1d(line, 3), call!("th::get1d", line, 3);
        "set1d": th::set1d(line, 3, 1.5), THDoubleTensor::set1d(line, 3, 1.5), call!("th::set1d", line, 3, 1.5);
        "get4d, transposed":
            th::get4d(turned, 1, 2, 1, 2),
            THDoubleTensor::get4d(turned, 1, 2, 1, 2),
            call!("th::get4d", turned, 1, 2, 1, 2);
        "set4d, transposed":
            th::set4d(turned, 1, 2, 1, 2, 1.5),
            THDoubleTensor::set4d(turned, 1, 2, 1, 2, 1.5),
            call!("th::set4d", turned, 1, 2, 1, 2, 1.5);
    }
    [4, 128].into_iter().try_for_each(beside_aten)
}
