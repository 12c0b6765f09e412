//! The spellings of ops' names.

use super::declaration::{self, Declaration};
use super::route::Route;
use super::spellings;
use super::table::{self, join};
use crate::libtorch::dispatcher;
use crate::{Error, Result, ensure, error, library};
use std::collections::BTreeSet;

/// Far above any real name, and low enough that a refusal is quick.
const MAX_NAME_BYTES: usize = 256;

/// The routes that a spelling stands for, in the order to try them.
pub fn resolve(spelling: &str) -> Result<Vec<Route>> {
    ensure!(spelling.len() <= MAX_NAME_BYTES, UnknownOp, "no op has a name of over {MAX_NAME_BYTES} bytes");
    let (name, overload) = split(spelling);
    if spelling.contains('\0') {
        return Err(unknown(spelling, &name));
    }
    if let Some(overload) = overload {
        return match table::overload(&name, overload)? {
            Some(found) => Ok(vec![Route::direct(found)]),
            None => Err(unknown(spelling, &name)),
        };
    }
    let mut overloads = table::overloads(&name)?;
    if overloads.is_empty() {
        let Some(alias) = spellings::all().find_map(|family| (family.resolve)(spelling)) else {
            return wrapper(spelling, &name).map(|route| vec![route]);
        };
        let (mut routes, check) =
            (resolve(&alias.op)?, alias.check.map(|check| &*Box::leak(Box::new(check))));
        routes.iter_mut().for_each(|route| route.alias(check, &alias.defaults));
        return Ok(routes);
    }
    if overloads.len() > 1 && overloads.iter().any(|overload| overload.live().is_some()) {
        let order = dispatcher::python_order(&name)?;
        overloads
            .sort_by_key(|each| order.iter().position(|op| Some(*op) == each.live()).unwrap_or(usize::MAX));
    }
    Ok(overloads.into_iter().map(Route::by_bare_name).collect())
}

/// The name with its namespace, and the overload if one is spelled.
fn split(spelling: &str) -> (String, Option<&str>) {
    let (namespace, rest) = match spelling.strip_prefix("torch.ops.") {
        Some(path) => path.split_once('.'),
        None => spelling.split_once("::"),
    }
    .unwrap_or(("aten", spelling));
    let (base, overload) =
        rest.split_once('.').map_or((rest, None), |(base, overload)| (base, Some(overload)));
    (
        format!("{namespace}::{base}"),
        overload.map(|overload| if overload == "default" { "" } else { overload }),
    )
}

/// The route of a typed wrapper, by the wrapper's name. A namespace before it is optional.
fn wrapper(spelling: &str, name: &str) -> Result<Route> {
    let (namespace, wrapper) = name.split_once("::").unwrap_or_default();
    let in_namespace =
        |each: &&Declaration| spelling == wrapper || each.name.split("::").next() == Some(namespace);
    let declarations = declaration::all().filter(|each| each.wrappers.contains(wrapper)).filter(in_namespace);
    let mut found: Vec<_> = declarations.filter_map(|each| Some((each, each.arity_of(wrapper)?))).collect();
    found.sort_by_key(|(declaration, _)| declaration.location);
    let (routes, errors): (Vec<_>, Vec<_>) = found
        .iter()
        .map(|&(declaration, arity)| Ok((declaration, declaration.route()?.of_arity(arity))))
        .partition(Result::is_ok);
    let routes: Vec<(&Declaration, Route)> = routes.into_iter().flatten().collect();
    // Declaring an op again is fine. If the defaults differ, the schema's own win.
    let Some((first, route)) = routes.iter().min_by_key(|(_, route)| route.changes_defaults()) else {
        return Err(errors.into_iter().find_map(Result::err).unwrap_or_else(|| unknown(spelling, name)));
    };
    match routes.iter().find(|(_, other)| !std::ptr::eq(other.overload, route.overload)) {
        None => Ok(route.clone()),
        Some((second, _)) => Err(error!(
            Clash,
            "`{spelling}` names a wrapper of {} in {}, and one of {} in {}",
            first.name,
            first.location,
            second.name,
            second.location
        )),
    }
}

fn unknown(spelling: &str, name: &str) -> Error {
    let (Ok(known), Ok(library)) = (table::full_names(), library()) else {
        return library().err().unwrap_or_else(|| error!(UnknownOp, "unknown op `{spelling}`"));
    };
    let mut message = format!("unknown op `{}` in libtorch {}", spelling.escape_debug(), library.version());
    let overloads: Vec<_> =
        known.iter().filter(|(n, _)| n == name).map(|(n, o)| spell_exactly(n, o)).collect();
    let near = nearest(name, known.iter().map(|(name, _)| name.as_str()).collect());
    if !overloads.is_empty() {
        message += &format!(". Its overloads are {}", overloads.join(", "));
    } else if !near.is_empty() {
        message += &format!(". Did you mean {}?", near.join(", "));
    }
    if overloads.is_empty() && !name.starts_with("aten::") {
        message += "\nIf it is from a plugin crate, name that crate in your source: `use my_plugin as _;`";
    }
    error!(UnknownOp, "{message}")
}

fn nearest(name: &str, known: BTreeSet<&str>) -> Vec<String> {
    let base = |name: &str| name.rsplit("::").next().unwrap_or(name).to_lowercase();
    let wanted = base(name);
    let allowed = wanted.len() / 4 + 1;
    let wrappers = declaration::all().flat_map(Declaration::wrapper_names).map(|(wrapper, _)| wrapper);
    let candidates = known.into_iter().map(|name| (false, name)).chain(wrappers.map(|name| (true, name)));
    let namespace = |name: &str| name.split_once("::").map_or("aten", |(namespace, _)| namespace).to_owned();
    let mut scored: Vec<_> = candidates
        .filter(|(_, each)| each.rsplit("::").next().unwrap_or(each).len().abs_diff(wanted.len()) <= allowed)
        .map(|(is_wrapper, each)| (strsim::osa_distance(&wanted, &base(each)), is_wrapper, each))
        .filter(|&(distance, ..)| distance <= allowed)
        .map(|(distance, is_wrapper, each)| {
            (distance + usize::from(namespace(each) != namespace(name)), is_wrapper, short(each))
        })
        .collect();
    scored.sort();
    scored.dedup();
    scored.iter().take(4).map(|(.., name)| format!("`{name}`")).collect()
}

fn short(name: &str) -> &str {
    name.strip_prefix("aten::").unwrap_or(name)
}

fn spell_exactly(name: &str, overload: &str) -> String {
    format!("{}.{}", short(name), if overload.is_empty() { "default" } else { overload })
}

/// Every overload's full name, such as `aten::add.Tensor`, sorted.
pub fn list() -> Result<Vec<String>> {
    Ok(table::full_names()?.iter().map(|(name, overload)| join(name, overload)).collect())
}

/// Every spelling that [`find`](crate::find) accepts, sorted.
pub fn all_names() -> Result<Vec<String>> {
    let mut names = BTreeSet::new();
    for (name, overload) in table::full_names()? {
        let overload = if overload.is_empty() { "default" } else { &overload };
        for prefix in [short(&name), &name, &format!("torch.ops.{}", name.replace("::", "."))] {
            names.extend([prefix.to_owned(), format!("{prefix}.{overload}")]);
        }
    }
    names.extend(spellings::all().flat_map(|family| (family.list)()));
    let available = declaration::all().filter(|declaration| declaration.route().is_ok());
    names.extend(available.flat_map(Declaration::wrapper_names).map(|(wrapper, _)| wrapper.to_owned()));
    Ok(names.into_iter().collect())
}
