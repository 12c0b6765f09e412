//! Validates the arguments that libtorch would crash on. `checks.tsv` gives ops their rules, each with an input that
//! shows why.

mod elements;
mod rules;
mod shapes;
mod sparse;

use super::route::Bound;
use crate::{Arg, DType, Result, Tensor, Value, error};
use opforge_schema::Schema;
use smallvec::SmallVec;

const TABLE: &str = include_str!("../checks.tsv");

/// What a word in the table stands for. Each sees the arguments of the parameters that follow the word.
#[derive(Clone, Copy)]
enum Rule {
    /// May put another tensor in place of the first, before the call claims anything.
    Replace(fn(&Given) -> Result<Option<Tensor>>),
    /// Runs while the call holds its claims, so no other thread can change what it has seen. In the text, `#`
    /// stands for the rule's count.
    Require(&'static str, fn(&Given) -> bool),
    /// Sees the result before the caller does.
    After(fn(&Tensor) -> Result<()>),
}

/// An overload's rules, with the places of their parameters. A parameter that it lacks is left out.
pub struct Checks(Box<[(Rule, Subject)]>);

struct Subject {
    places: Vec<usize>,
    count: usize,
}

impl Checks {
    pub fn of(schema: &Schema) -> Checks {
        let names = [schema.name.clone(), schema.full_name()];
        let is_own = |op: &str| names.iter().any(|own| op == own.trim_start_matches("aten::"));
        let place = |word: &str| {
            schema.params.iter().position(|param| word.split('|').any(|name| name == param.name))
        };
        let is_needed = |before: Option<u32>| {
            before.is_none_or(|minor| crate::library().is_ok_and(|library| library.is_before(minor)))
        };
        let own = entries().filter(|entry| entry.ops.split(' ').any(is_own) && is_needed(entry.before));
        let bind = |Entry { word, params, .. }: Entry| {
            let count = params.clone().find_map(|word| word.parse().ok()).unwrap_or_default();
            Some((rules::named(word)?, Subject { places: params.filter_map(place).collect(), count }))
        };
        Checks(own.filter_map(bind).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Makes a call under the rules. `call` must claim the arguments that it is given, and then [`require`](Self::require).
    pub fn around(&self, args: &[Arg], call: impl FnOnce(&[Arg]) -> Result<Value>) -> Result<Value> {
        let mut replacements = Vec::new();
        for (rule, subject) in &self.0 {
            if let (Rule::Replace(replace), Some(&first)) = (rule, subject.places.first()) {
                replacements.extend(replace(&Given::of(subject, args))?.map(|tensor| (first, tensor)));
            }
        }
        let result = if replacements.is_empty() {
            call(args)?
        } else {
            let mut args = Bound::from(args);
            replacements.iter().for_each(|(place, tensor)| args[*place] = Arg::Tensor(tensor));
            call(&args)?
        };
        for (rule, _) in &self.0 {
            if let (Rule::After(see), Value::Tensor(tensor)) = (rule, &result) {
                see(tensor)?;
            }
        }
        Ok(result)
    }

    pub fn require(&self, schema: &Schema, args: &[Arg]) -> Result<()> {
        for (rule, subject) in &self.0 {
            if let Rule::Require(requirement, holds) = rule
                && !holds(&Given::of(subject, args))
            {
                let show = |&at: &usize| format!("`{}` is {}", schema.params[at].name, args[at].describe());
                let shown = Vec::from_iter(subject.places.iter().map(show)).join(", ");
                return Err(error!(
                    Value,
                    "{}, but {shown}",
                    requirement.replace('#', &subject.count.to_string())
                ));
            }
        }
        Ok(())
    }
}

/// One rule of a row: `word param param…`, where a number is a count for the word. As `word<12`, it is for the
/// releases before 2.12.
struct Entry {
    ops: &'static str,
    word: &'static str,
    before: Option<u32>,
    params: std::str::Split<'static, char>,
}

fn entries() -> impl Iterator<Item = Entry> {
    TABLE.lines().skip(1).filter_map(|row| row.split_once('\t')).flat_map(|(ops, rest)| {
        rest.split('\t').take(1).flat_map(|rules| rules.split("; ")).map(move |rule| {
            let mut params = rule.split(' ');
            let mut head = params.next().unwrap_or_default().split('<');
            let (word, before) =
                (head.next().unwrap_or_default(), head.next().and_then(|minor| minor.parse().ok()));
            Entry { ops, word, before, params }
        })
    })
}

/// The arguments that one rule is about.
struct Given<'a> {
    args: SmallVec<Arg<'a>, 6>,
    tensors: SmallVec<&'a Tensor, 6>,
    count: usize,
}

impl<'a> Given<'a> {
    fn of(subject: &Subject, all: &[Arg<'a>]) -> Given<'a> {
        let args: SmallVec<_, _> = subject.places.iter().map(|&at| all[at]).collect();
        let mut tensors = SmallVec::new();
        args.iter().for_each(|arg: &Arg<'a>| arg.for_each_tensor(&mut |tensor| tensors.push(tensor)));
        Given { args, tensors, count: subject.count }
    }

    fn all(&self, test: impl Fn(&Tensor) -> bool) -> bool {
        self.tensors.iter().copied().all(test)
    }

    /// The numbers, those in lists too.
    fn numbers(&self) -> impl Iterator<Item = f64> {
        let flat =
            self.args.iter().flat_map(|&arg| std::iter::once(arg).chain(arg.items().into_iter().flatten()));
        flat.filter_map(|each| each.scalar()?.to_f64())
    }

    fn list_lengths(&self) -> impl Iterator<Item = usize> {
        self.args.iter().filter_map(|arg| Some(arg.items()?.len()))
    }

    /// The first number, or 0.
    fn number(&self) -> i64 {
        self.numbers().next().unwrap_or_default() as i64
    }

    /// The result's, given as a dtype or as a tensor.
    fn dtype(&self) -> Option<DType> {
        match self.args.last()? {
            Arg::DType(dtype) => Some(*dtype),
            _ => self.tensors.last().map(|out| out.dtype()),
        }
    }

    /// The first tensor's.
    fn shape(&self) -> Vec<i64> {
        self.tensors.first().map_or(Vec::new(), |first| first.shape())
    }

    /// The first number, as a dimension of the first tensor.
    fn dim(&self) -> usize {
        let rank = self.tensors.first().map_or(0, |first| first.dim() as i64);
        (self.number() + if self.number() < 0 { rank } else { 0 }) as usize
    }

    /// Whether each tensor after the first has this many elements.
    fn others_count(&self, count: Option<i64>) -> bool {
        count.is_some_and(|count| self.tensors.iter().skip(1).all(|tensor| tensor.numel() == count))
    }
}

#[test]
fn every_word_in_the_table_is_a_rule() {
    let unknown: Vec<_> =
        entries().map(|entry| entry.word).filter(|word| rules::named(word).is_none()).collect();
    assert_eq!(unknown, [""; 0]);
}
