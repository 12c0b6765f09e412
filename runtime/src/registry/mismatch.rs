//! Says why no overload accepts a call.

use super::Keywords;
use super::convert::Conversion;
use super::resolve::convert_all;
use super::route::{Bound, Misfit, Route};
use crate::{Arg, Error, error};

#[cold]
pub fn explain(routes: &[Route], args: &[Arg], keywords: Keywords) -> Error {
    let named = keywords.iter().map(|(keyword, arg)| format!("{keyword}={}", arg.describe()));
    let given: Vec<_> = args.iter().map(|arg| arg.describe()).chain(named).collect();
    let candidate =
        |route: &Route| format!("\n  {}\n    {}", route.overload.schema(), reason(route, args, keywords));
    let name = routes.first().map_or("", |route| &route.overload.schema().name);
    let candidates: String = routes.iter().map(candidate).collect();
    error!(Arguments, "no overload of {name} accepts ({}). The candidates:{candidates}", given.join(", "))
}

fn reason(route: &Route, args: &[Arg], keywords: Keywords) -> String {
    let (schema, mut bound) = (route.overload.schema(), Bound::new());
    match route.bind(args, keywords, &mut bound) {
        Err(Misfit::TooMany(most)) => format!("it takes at most {most} by position, not {}", args.len()),
        Err(Misfit::TooFew(least)) => format!("this name takes {least} arguments"),
        Err(Misfit::UnknownKeyword(keyword)) => format!("it has no parameter `{keyword}`"),
        Err(Misfit::Repeated(keyword)) => format!("`{keyword}` is given twice"),
        Err(Misfit::Missing(index)) => format!("`{}` is missing", schema.params[index].name),
        Ok(()) => match convert_all(route, &bound, &mut Conversion::for_call(schema, &bound)) {
            Err((index, Some(error))) => format!("`{}`: {error}", schema.params[index].name),
            Err((index, None)) => {
                let param = &schema.params[index];
                format!("`{}` takes {}, not {}", param.name, param.ty, bound[index].describe())
            }
            Ok(_) => "an argument changed during the call".to_owned(),
        },
    }
}
