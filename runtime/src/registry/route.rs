//! One way to call an overload: the order, the count and the defaults of its arguments.

use super::Keywords;
use super::overload::Overload;
use super::resolve::Trust;
use super::spellings::Check;
use crate::value::Kinds;
use crate::{Arg, Result, Value};
use smallvec::SmallVec;

/// One argument per parameter, in the schema's order. ATen's longest has 30.
pub type Bound<'a> = SmallVec<[Arg<'a>; 32]>;

#[derive(Clone)]
pub struct Route {
    pub(super) overload: &'static Overload,
    /// How many outputs come first, where the schema has them last.
    outputs: usize,
    /// The fewest arguments, keywords included.
    least: usize,
    /// The most positional arguments.
    pub(super) most: usize,
    /// The most that Python would take by position.
    pub(super) most_in_python: usize,
    /// In the schema's order.
    defaults: Box<[Arg<'static>]>,
    /// In the caller's order.
    exact: Box<[Kinds]>,
    /// What an alias asks of the arguments.
    pub(super) check: Option<&'static Check>,
}

/// Why arguments do not bind, whatever their types.
pub enum Misfit<'a> {
    TooMany(usize),
    TooFew(usize),
    UnknownKeyword(&'a str),
    Repeated(&'a str),
    Missing(usize),
}

impl Route {
    /// By the overload's own name.
    pub(super) fn direct(overload: &'static Overload) -> Route {
        let most = overload.defaults.len();
        let (defaults, exact) = (overload.defaults.clone(), overload.exact.clone());
        let least = defaults.iter().filter(|default| matches!(default, Arg::Default)).count();
        Route { overload, outputs: 0, least, most, most_in_python: most, defaults, exact, check: None }
    }

    /// Among its siblings. Outputs need their keyword here, or a stray argument would be overwritten.
    pub(super) fn by_bare_name(overload: &'static Overload) -> Route {
        let (schema, direct) = (overload.schema(), Route::direct(overload));
        let most_in_python = schema.params.iter().take_while(|param| !param.keyword_only).count();
        Route { most: direct.most - schema.output_count(), most_in_python, ..direct }
    }

    /// Through a declaration, whose defaults start at the parameter `first_default`.
    pub(super) fn declared(
        overload: &'static Overload,
        first_default: usize,
        defaults: &[Arg<'static>],
    ) -> Route {
        let mut route = Route { outputs: overload.schema().output_count(), ..Route::direct(overload) };
        route.exact.rotate_right(route.outputs);
        for (position, default) in (first_default..route.most).zip(defaults) {
            if !matches!(default, Arg::Default) {
                route.defaults[route.place(position)] = *default;
            }
        }
        route.least = route.defaults.iter().filter(|default| matches!(default, Arg::Default)).count();
        route
    }

    /// By the name of the wrapper that takes `arity` arguments.
    pub(super) fn of_arity(&self, arity: usize) -> Route {
        let most = arity.min(self.most);
        // One letter stands for four optional parameters, so their count is free.
        let has_group = self.overload.schema().params.iter().any(|param| param.name == "pin_memory");
        Route { least: if has_group { self.least } else { most }, most, most_in_python: most, ..self.clone() }
    }

    pub(super) fn changes_defaults(&self) -> bool {
        let differ = |(ours, theirs): (&Arg, &Arg)| ours.literal() != theirs.literal();
        self.defaults.iter().zip(&self.overload.defaults).any(differ)
    }

    #[inline(always)]
    pub(super) fn run(&self, bound: &[Arg], trust: Trust) -> Result<Value> {
        if let Some(check) = self.check {
            check(bound)?;
        }
        self.overload.run(bound, trust)
    }

    /// The schema's index of a position.
    #[inline(always)]
    fn place(&self, position: usize) -> usize {
        position.checked_sub(self.outputs).unwrap_or_else(|| self.defaults.len() - self.outputs + position)
    }

    /// Whether the positional arguments all have their parameters' types already.
    #[inline(always)]
    pub(super) fn takes_as_given(&self, args: &[Arg]) -> bool {
        (self.least..=self.most).contains(&args.len())
            && args.iter().zip(&self.exact).all(|(arg, kinds)| kinds.has(arg))
    }

    /// Whether positional arguments are already one per parameter, in the schema's order.
    #[inline(always)]
    pub(super) fn is_complete(&self, args: &[Arg]) -> bool {
        args.len() == self.defaults.len() && self.outputs == 0
    }

    /// Puts arguments and defaults in the schema's order.
    #[inline(always)]
    pub(super) fn bind<'a>(
        &self,
        args: &[Arg<'a>],
        keywords: Keywords<'a>,
        bound: &mut Bound<'a>,
    ) -> Result<(), Misfit<'a>> {
        if args.len() > self.most {
            return Err(Misfit::TooMany(self.most));
        }
        bound.clear();
        bound.extend_from_slice(&self.defaults);
        let bound = &mut bound[..];
        for (position, arg) in args.iter().enumerate().filter(|(_, arg)| !matches!(arg, Arg::Default)) {
            bound[self.place(position)] = *arg;
        }
        if !keywords.is_empty() {
            self.bind_keywords(args.len(), keywords, bound)?;
        }
        match bound.iter().position(|arg| matches!(arg, Arg::Default)) {
            Some(index) => Err(Misfit::Missing(index)),
            None if args.len() + keywords.len() < self.least => Err(Misfit::TooFew(self.least)),
            None => Ok(()),
        }
    }

    fn bind_keywords<'a>(
        &self,
        given: usize,
        keywords: Keywords<'a>,
        bound: &mut [Arg<'a>],
    ) -> Result<(), Misfit<'a>> {
        let params = &self.overload.schema().params;
        let index_of = |keyword: &str| params.iter().position(|param| param.name == keyword);
        let mut taken = SmallVec::<[usize; 8]>::new();
        for &(keyword, arg) in keywords {
            // Python's functions call `self` `input`, and so do our wrappers.
            let index = index_of(keyword).or_else(|| index_of("self").filter(|_| keyword == "input"));
            let index = index.ok_or(Misfit::UnknownKeyword(keyword))?;
            if taken.contains(&index) || (0..given).any(|position| self.place(position) == index) {
                return Err(Misfit::Repeated(keyword));
            }
            taken.push(index);
            if !matches!(arg, Arg::Default) {
                bound[index] = arg;
            }
        }
        Ok(())
    }
}
