//! The first and last moments of a process. Each case is this program again, with the case's name in `PROCESS_CASE`.

use opforge::prelude::*;
use std::process::{Command, ExitCode};
use std::sync::Barrier;
use std::thread;

const OWN_STATUS: u8 = 42;
const RUNS: usize = 8;
type Case = (&'static str, fn() -> Result<()>);
const CASES: [Case; 3] = [
    ("sixteen threads race on the first load, call and registration", race_to_start),
    ("main returns while other threads are in ops", || {
        Tensor::ones([1], ()).and_then(|_| leave_threads_running())
    }),
    ("main returns without ever calling an op itself", leave_threads_running),
];

fn race_to_start() -> Result<()> {
    let start = &Barrier::new(16);
    let run = move |index: i64| {
        start.wait();
        let name = format!("race::op{index}");
        opforge::kernel::register(&format!("{name}() -> int"), move |_| Ok(index.into()))?;
        assert_eq!(call!("add", [1, 2], [10, 20], alpha = 2)?.into_tensor()?.to_vec::<i64>()?, [21, 42]);
        assert_eq!(call!(&name)?.extract::<i64>()?, index);
        Ok::<_, opforge::Error>(
            opforge::kernel::register("race::contested() -> ()", |_| Ok(Value::None)).is_ok(),
        )
    };
    let wins = thread::scope(|scope| {
        let threads: Vec<_> = (0..16).map(|index| scope.spawn(move || run(index))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap().map(usize::from)).sum::<Result<usize>>()
    })?;
    Ok(assert_eq!(wins, 1))
}

fn leave_threads_running() -> Result<()> {
    static STARTED: Barrier = Barrier::new(5);
    let step = || {
        let x = Tensor::randn([64, 64], ())?.set_requires_grad(true)?;
        call!("linalg_inv", x.matmul(&x)?)?.into_tensor()?.softmax(0)?.sum()?.backward()
    };
    for _ in 0..4 {
        thread::spawn(move || {
            step().unwrap();
            STARTED.wait();
            loop {
                step().unwrap();
            }
        });
    }
    STARTED.wait();
    // Stands for a static that libtorch builds at an op's first call: destroying a real one crashes only now and then.
    extern "C" fn late_destructor() {
        eprintln!("a destructor ran beside threads that are in ops");
    }
    #[allow(unsafe_code, reason = "the standard library has no exit handlers")]
    // SAFETY: the handler is in the executable, so it is there at exit.
    let status = unsafe { libc::atexit(late_destructor) };
    Ok(assert_eq!(status, 0))
}

fn main() -> ExitCode {
    if let Ok(wanted) = std::env::var("PROCESS_CASE") {
        CASES.iter().find(|(name, _)| *name == wanted).unwrap().1().unwrap();
        print!("unfinished line");
        return OWN_STATUS.into();
    }
    for (name, _) in CASES {
        for _ in 0..RUNS {
            let output =
                Command::new(std::env::current_exe().unwrap()).env("PROCESS_CASE", name).output().unwrap();
            let is_clean = output.stdout == b"unfinished line" && output.stderr.is_empty();
            assert!(is_clean && output.status.code() == Some(OWN_STATUS.into()), "{name}: {output:?}");
        }
        println!("test {name} ... ok");
    }
    ExitCode::SUCCESS
}
