//! Calls every safe op with seeded bad arguments, in child processes. Each call must give a result or an error.
//!
//! `SWEEP_CALLS` sets the calls per overload, `SWEEP_OPS` keeps the names that contain one of its words, and
//! `SWEEP_SHARD=0/2` takes a share. Beyond the default count, half the calls are PyTorch's own samples, changed.

#![allow(unsafe_code, reason = "it forks, and maps memory")]

#[path = "../common/mod.rs"]
mod common;
mod inputs;

use common::recording::{Call, Recording};
use inputs::{DEFAULT, Inputs};
use opforge::prelude::*;
use opforge::{Arg, Loader, Overload};
use std::collections::HashMap;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitCode, ExitStatus};

const QUICK_CALLS: u64 = 4;
const CALL_MILLISECONDS: i64 = 300;
const MEMORY_BYTES: u64 = 1 << 30;
const MOST_STOPS_PER_OP: usize = 6;

/// What a child leaves for its parent, in memory that they share.
struct Progress {
    call: u64,
    results: u64,
    errors: u64,
    input: [u8; 1500],
}

fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok()
}

fn describe(value: &Value) -> String {
    match value {
        Value::Tensor(tensor) => {
            let values = (tensor.dtype() == DType::Int64).then(|| tensor.to_vec::<i64>().ok()).flatten();
            let range =
                values.and_then(|all| Some(format!("<{}..={}>", all.iter().min()?, all.iter().max()?)));
            let kind = [
                tensor.layout().name(),
                tensor.device().kind(),
                if tensor.is_contiguous() { "" } else { "gapped" },
            ];
            let kind: String = kind
                .iter()
                .filter(|word| !["strided", "cpu", ""].contains(word))
                .map(|word| format!("{word}:"))
                .collect();
            format!("{kind}{}{:?}{}", tensor.dtype(), tensor.shape(), range.unwrap_or_default())
                .replace(' ', "")
        }
        Value::List(items) => format!("[{}]", Vec::from_iter(items.iter().map(describe)).join(",")),
        other => other.to_string(),
    }
}

fn arguments(overload: &Overload, samples: &[Call], call: u64) -> Vec<Value> {
    let schema = overload.schema();
    let seed =
        schema.full_name().bytes().fold(call, |seed, byte| seed.wrapping_mul(131).wrapping_add(byte.into()));
    if call < QUICK_CALLS || call % 2 == 0 || samples.is_empty() {
        return Inputs::new(seed).made_up(schema);
    }
    let sample = samples[seed as usize % samples.len()].arguments();
    let given = |(at, param): (usize, &opforge::schema::Param)| {
        let keyword = || sample.keywords.iter().find(|(name, _)| *name == param.name).map(|(_, value)| value);
        sample.positional.get(at).or_else(keyword).cloned().unwrap_or(DEFAULT)
    };
    Inputs::new(seed).mutated(schema, schema.params.iter().enumerate().map(given).collect())
}

/// The child's work: the calls from `progress.call` on.
fn run_calls(name: &str, overload: &Overload, samples: &[Call], calls: u64, progress: &mut Progress) {
    let mapped: u64 =
        std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').next().unwrap().parse().unwrap();
    let cap = libc::rlimit { rlim_cur: mapped * 4096 + MEMORY_BYTES, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: these take plain structs, and closing standard error silences libtorch's warnings.
    unsafe {
        libc::setrlimit(libc::RLIMIT_AS, &cap);
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
        if setting("SWEEP_OPS").is_none() {
            libc::close(2);
        }
    }
    while progress.call < calls {
        let values = arguments(overload, samples, progress.call);
        let args: Vec<_> = values
            .iter()
            .map(|value| if matches!(value, Value::Options(_)) { Arg::Default } else { value.as_arg() })
            .collect();
        let given = overload
            .schema()
            .params
            .iter()
            .zip(&values)
            .filter(|(_, value)| !matches!(value, Value::Options(_)));
        progress.input.fill(0);
        let _ = write!(
            &mut progress.input[..],
            "{}",
            Vec::from_iter(given.map(|(param, value)| format!("{}={}", param.name, describe(value))))
                .join(" ")
        );
        let [never, limit] =
            [0, CALL_MILLISECONDS * 1000].map(|tv_usec| libc::timeval { tv_sec: 0, tv_usec });
        // SAFETY: it takes a plain struct.
        unsafe {
            libc::setitimer(
                libc::ITIMER_PROF,
                &libc::itimerval { it_interval: never, it_value: limit },
                std::ptr::null_mut(),
            )
        };
        match opforge::call_with(name, &args, &[]) {
            Ok(result) => {
                // A result that points outside its memory shows only when it is read.
                let read =
                    |tensor: &Tensor| _ = (tensor.numel() < 1 << 20).then(|| tensor.to_dense()?.deep_clone());
                result.as_arg().for_each_tensor(&mut { read });
                progress.results += 1;
            }
            Err(_) => progress.errors += 1,
        }
        drop(values);
        progress.call += 1;
    }
}

fn main() -> ExitCode {
    // The C library's allocator notices more damage, and threads do not survive a fork.
    Loader::new().mimalloc(false).load().unwrap();
    opforge::set_num_threads(1).unwrap();
    let calls = setting("SWEEP_CALLS").map_or(QUICK_CALLS, |count| count.parse().unwrap());
    let shard = setting("SWEEP_SHARD")
        .map_or(vec![0, 1], |text| text.split('/').map(|part| part.parse().unwrap()).collect());
    let recording = (calls > QUICK_CALLS).then(|| Recording::by("record_opinfo.py"));
    let lines: HashMap<_, _> = recording.iter().flat_map(Recording::valid_lines_by_op).collect();
    opforge::find("add").unwrap();
    // Some ops write files.
    let scratch = tempfile::tempdir().unwrap();
    std::env::set_current_dir(&scratch).unwrap();

    // SAFETY: the mapping is zeroed, and a child writes to it only while the parent waits.
    let progress = unsafe {
        let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        libc::mmap(std::ptr::null_mut(), size_of::<Progress>(), access, flags, -1, 0).cast::<Progress>()
    };
    let (mut swept, mut unsafe_ops, mut slow, mut crashes) = (0, 0, 0, 0);
    let is_wanted = |name: &String| {
        setting("SWEEP_OPS").is_none_or(|words| words.split(' ').any(|word| name.contains(word)))
    };
    for name in opforge::list().unwrap().into_iter().filter(is_wanted).skip(shard[0]).step_by(shard[1]) {
        let name = if name.contains('.') { name } else { format!("{name}.default") };
        let overload = opforge::find(&name).unwrap().overloads().next().unwrap();
        // Those for several processes need a group of peers, and `_print` would fill the output.
        if overload.hazard().is_some()
            || ["c10d", "symm_mem", "_dtensor", "aten::_print"].iter().any(|word| name.contains(word))
        {
            unsafe_ops += usize::from(overload.hazard().is_some());
            continue;
        }
        swept += 1;
        let samples: Vec<_> = recording
            .iter()
            .flat_map(|all| lines.get(name.as_str()).into_iter().flatten().map(|line| all.call(line)))
            .collect();
        // SAFETY: this process has one thread, and each side uses `progress` only while the other waits or is gone.
        unsafe {
            (*progress).call = 0;
            for _ in 0..MOST_STOPS_PER_OP {
                let (child, mut status) = (libc::fork(), 0);
                if child == 0 {
                    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                        run_calls(&name, overload, &samples, calls, &mut *progress)
                    }));
                    libc::_exit(if outcome.is_ok() { 0 } else { 101 });
                }
                libc::waitpid(child, &mut status, 0);
                let Progress { call, input, .. } = &mut *progress;
                match libc::WTERMSIG(status) {
                    _ if status == 0 => break,
                    libc::SIGPROF => slow += 1,
                    _ => {
                        crashes += 1;
                        println!(
                            "{name}\tcall {call}, {}\t{}",
                            ExitStatus::from_raw(status),
                            String::from_utf8_lossy(input).trim_end_matches('\0')
                        );
                    }
                }
                *call += 1;
            }
        }
    }
    // SAFETY: no child is left.
    let Progress { results, errors, .. } = unsafe { &*progress };
    println!(
        "{swept} overloads swept and {unsafe_ops} unsafe: {results} results, {errors} errors, {slow} over the time limit"
    );
    println!("{} passed, {crashes} failed", results + errors);
    if crashes == 0 && results + errors > 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
