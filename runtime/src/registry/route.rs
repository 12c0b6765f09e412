//! One way to call an overload: the order, the count and the defaults of its arguments.

use super::Keywords;
use super::convert;
use super::overload::Overload;
use super::resolve::Trust;
use super::spellings::Check;
use crate::value::{Kinds, Reply};
use crate::{Arg, Result, Value};
use smallvec::SmallVec;

/// One argument per parameter, in the schema's order. ATen's longest has 30.
pub type Bound<'a> = SmallVec<Arg<'a>, 32>;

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
    /// In the caller's order: the kinds that are exact, or that a strict conversion might take.
    possible: Box<[Kinds]>,
    /// The fewest positional arguments that leave only defaults to fill in.
    enough: usize,
    /// What an alias asks of the arguments.
    check: Option<&'static Check>,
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
        let possible =
            overload.schema().params.iter().map(|param| convert::possible_kinds(&param.ty)).collect();
        let route = Route {
            overload,
            outputs: 0,
            least: 0,
            most,
            most_in_python: most,
            defaults,
            exact,
            possible,
            enough: 0,
            check: None,
        };
        route.counted()
    }

    fn counted(self) -> Route {
        let required = || {
            (0..self.defaults.len())
                .filter(|&position| matches!(self.defaults[self.place(position)], Arg::Default))
        };
        Route { least: required().count(), enough: required().next_back().map_or(0, |last| last + 1), ..self }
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
        route.possible.rotate_right(route.outputs);
        for (position, default) in (first_default..route.most).zip(defaults) {
            if !matches!(default, Arg::Default) {
                route.defaults[route.place(position)] = *default;
            }
        }
        route.counted()
    }

    /// By the name of the wrapper that takes `arity` arguments.
    pub(super) fn of_arity(&self, arity: usize) -> Route {
        let most = arity.min(self.most);
        // One letter stands for four optional parameters, so their count is free.
        let has_group = self.overload.schema().params.iter().any(|param| param.name == "pin_memory");
        let least = if has_group { self.least } else { most };
        Route { least, enough: self.enough.max(least), most, most_in_python: most, ..self.clone() }
    }

    /// Takes on an alias's check and defaults.
    pub(super) fn alias(&mut self, check: Option<&'static Check>, defaults: &[(&str, Arg<'static>)]) {
        self.check = check;
        for (param, default) in self.overload.schema().params.iter().zip(&mut self.defaults) {
            if let Some((_, given)) = defaults.iter().find(|(keyword, _)| *keyword == param.name) {
                self.least -= usize::from(matches!(default, Arg::Default));
                *default = *given;
            }
        }
    }

    pub(super) fn changes_defaults(&self) -> bool {
        let differ = |(ours, theirs): (&Arg, &Arg)| ours.literal() != theirs.literal();
        self.defaults.iter().zip(&self.overload.defaults).any(differ)
    }

    #[inline(always)]
    pub(super) fn run(&self, bound: &[Arg], trust: Trust, other: &mut Value) -> Result<Reply> {
        if let Some(check) = self.check {
            check(bound)?;
        }
        self.overload.run(bound, trust, other)
    }

    /// The schema's index of a position.
    #[inline(always)]
    fn place(&self, position: usize) -> usize {
        position.checked_sub(self.outputs).unwrap_or_else(|| self.defaults.len() - self.outputs + position)
    }

    /// Whether the positional arguments are enough, and all have their parameters' types already.
    #[inline(always)]
    pub(super) fn takes_as_given(&self, args: &[Arg]) -> bool {
        (self.enough..=self.most).contains(&args.len()) && all_have(args, &self.exact)
    }

    /// A quick test that rules most overloads out.
    #[inline(always)]
    pub(super) fn might_take(&self, args: &[Arg], keywords: Keywords) -> bool {
        args.len() <= self.most && args.len() + keywords.len() >= self.least && all_have(args, &self.possible)
    }

    /// Runs arguments that the route [takes as given](Route::takes_as_given).
    #[inline(always)]
    pub(super) fn run_as_given(&self, args: &[Arg], trust: Trust, other: &mut Value) -> Result<Reply> {
        const SHORT: usize = 8;
        let (mut short, mut long);
        let bound = match self.defaults.len() {
            count if count == args.len() && self.outputs == 0 => args,
            count @ ..=SHORT => {
                short = [Arg::None; SHORT];
                self.fill(args, &mut short[..count])
            }
            _ => {
                long = Bound::from(&*self.defaults);
                self.fill(args, &mut long)
            }
        };
        self.run(bound, trust, other)
    }

    #[inline(always)]
    fn fill<'a, 'b>(&self, args: &[Arg<'a>], bound: &'b mut [Arg<'a>]) -> &'b [Arg<'a>] {
        for position in 0..bound.len() {
            let place = self.place(position);
            bound[place] = *args.get(position).unwrap_or(&self.defaults[place]);
        }
        bound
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
        bound.extend_from_slice_copy(&self.defaults);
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
        let mut taken = SmallVec::<usize, 8>::new();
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

#[inline(always)]
fn all_have(args: &[Arg], kinds: &[Kinds]) -> bool {
    args.iter().zip(kinds).all(|(arg, kinds)| kinds.has(arg))
}
