//! Seeded damage to real archives gives a result or an error. `OPFORGE_MUTATIONS` sets how many of each to try.

use crate::exports::{SMALL, small_path};
use crate::written::{self, Archive, GRAPH, WEIGHTS};
use opforge::{Arg, Program, Result};
use serde_json::{Value as Json, json};

/// None has a loop, which a mutation could make endless.
const MODELS: [&str; 9] = [
    "mlp",
    "symbolic",
    "branches",
    "wrappers",
    "guarded",
    "counter.decomposed",
    "constants",
    "structured",
    "layouts",
];

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % bound
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }
}

/// Loads and runs what `damage` makes of each model. Some must get through, or the damage tests only the first check.
fn survive(damage: impl Fn(&[u8], &mut Random) -> Vec<u8>) {
    let rounds = std::env::var("OPFORGE_MUTATIONS").map_or(100, |text| text.parse().unwrap());
    let (mut ran, mut refused) = (0, 0);
    for name in MODELS {
        let bytes = std::fs::read(small_path(name)).unwrap();
        let recorded = SMALL.join(name.trim_end_matches(".decomposed")).with_extension("safetensors");
        let recorded = opforge::io::read_safetensors(recorded).unwrap();
        let inputs = recorded.iter().filter(|(key, _)| key.starts_with("in.0."));
        let args = Vec::from_iter(
            inputs.map(|(_, each)| if each.dim() == 0 { Arg::Int(3) } else { Arg::Tensor(each) }),
        );
        let run =
            |program: Program| -> Result<_> { Ok((program.call_with(&args, &[])?, format!("{program:?}"))) };
        for seed in 0..rounds {
            let damaged = damage(&bytes, &mut Random(seed));
            let attempt = std::panic::AssertUnwindSafe(|| written::load(&damaged).and_then(run));
            match std::panic::catch_unwind(attempt)
                .unwrap_or_else(|_| panic!("{name} panicked with seed {seed}"))
            {
                Ok(_) => ran += 1,
                Err(_) => refused += 1,
            }
        }
    }
    assert!(ran > rounds / 4 && refused > rounds / 4, "{ran} ran, and {refused} were refused");
}

#[test]
fn changed_bytes() {
    survive(|bytes, random| {
        let mut bytes = bytes.to_vec();
        for _ in 0..=random.below(4) {
            // The directory, at the end, has most of the structure.
            let reach = *random.pick(&[100, 1500, bytes.len()]);
            let at = bytes.len() - 1 - random.below(reach);
            bytes[at] = *random.pick(&[0, 1, 0x7f, 0xff, bytes[at] ^ 0x10]);
        }
        bytes
    });
}

fn pointers(json: &Json, path: String, found: &mut Vec<String>) {
    match json {
        Json::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| pointers(item, format!("{path}/{at}"), found))
        }
        Json::Object(fields) => {
            fields.iter().for_each(|(key, field)| pointers(field, format!("{path}/{key}"), found))
        }
        _ => {}
    }
    found.push(path);
}

#[test]
fn changed_fields() {
    survive(|bytes, random| {
        let (archive, name) = (Archive::read(bytes), *random.pick(&[GRAPH, GRAPH, GRAPH, WEIGHTS]));
        let (mut json, mut all) = (archive.json(name), Vec::new());
        pointers(&json, String::new(), &mut all);
        for _ in 0..=random.below(3) {
            let place = random.pick(&all);
            // A field of the same name from elsewhere usually still parses.
            let kin =
                Vec::from_iter(all.iter().filter(|each| each.rsplit('/').next() == place.rsplit('/').next()));
            let borrowed = json.pointer(random.pick(&kin).as_str()).cloned().unwrap_or_default();
            let Some(field) = json.pointer_mut(place) else { continue };
            match (field, random.below(2)) {
                (field @ Json::Number(_), 0) => {
                    *field = json!(random.pick(&[0, -1, 1, 5, 33, i64::MAX, i64::MIN]))
                }
                (Json::Array(items), 0) if !items.is_empty() => drop(items.remove(random.below(items.len()))),
                (Json::String(text), 0) if text.is_ascii() => {
                    let at = random.below(text.len() + 1);
                    text.replace_range(
                        at..text.len().min(at + 1),
                        random.pick::<&str>(&["", "(", ")", "-", "[", "0", "é", "**"]),
                    );
                }
                (field, _) => *field = borrowed,
            }
        }
        archive.with(name, json).bytes()
    });
}
