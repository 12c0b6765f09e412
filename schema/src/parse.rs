//! Reads schemas as libtorch prints them.

use crate::{Literal, Param, Schema, Type};
use std::fmt;
use std::str::FromStr;

/// The deepest nesting of types and of default values. ATen's deepest is two.
const MAX_DEPTH: usize = 16;

/// Text that is not a schema.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError(String);

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for ParseError {}

impl FromStr for Schema {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Schema, ParseError> {
        let mut reader = Reader { rest: text };
        reader.schema(text).map_err(|expected| {
            let column = text.len() - reader.rest.len() + 1;
            ParseError(format!("expected {expected} at column {column} of the schema `{text}`"))
        })
    }
}

/// The error says what was expected at the reader's position.
type Parsed<T> = Result<T, &'static str>;

struct Reader<'a> {
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn schema(&mut self, text: &str) -> Parsed<Schema> {
        let full_name = self.take_while(|c| is_word(c) || c == ':' || c == '.');
        let (name, overload) = full_name.split_once('.').unwrap_or((full_name, ""));
        if name.is_empty() {
            return Err("a name");
        }
        self.expect("(")?;
        let params = self.params()?;
        self.expect("->")?;
        let results = if self.eat("(") { self.params()? } else { vec![self.param(false)?] };
        if !self.rest.trim_start().is_empty() {
            return Err("the end");
        }
        Ok(Schema { name: name.into(), overload: overload.into(), params, results, text: text.into() })
    }

    /// Reads up to and including the closing parenthesis.
    fn params(&mut self) -> Parsed<Vec<Param>> {
        let (mut params, mut keyword_only) = (Vec::new(), false);
        while !self.eat(")") {
            if self.eat("*") {
                keyword_only = true;
            } else {
                params.push(self.param(keyword_only)?);
            }
            if !self.eat(",") {
                self.expect(")")?;
                break;
            }
        }
        Ok(params)
    }

    fn param(&mut self, keyword_only: bool) -> Parsed<Param> {
        let (ty, written) = self.annotated_type()?;
        let name = self.take_while(is_word).to_owned();
        let default = if self.eat("=") { Some(self.literal(0)?) } else { None };
        Ok(Param { name, ty, written, default, keyword_only })
    }

    /// Reads a type, and whether its alias annotations mark it as written.
    fn annotated_type(&mut self) -> Parsed<(Type, bool)> {
        let name = self.take_while(|c| is_word(c) || c == '.');
        let mut ty = match name {
            "" | "Dict" | "Future" | "Await" | "RRef" | "Union" => {
                Type::Other(format!("{name}{}", self.parenthesised().ok_or("a type")?))
            }
            _ => Type::named(name),
        };
        let mut written = false;
        for _ in 0..MAX_DEPTH {
            if let Some(annotation) = self.parenthesised() {
                written |= annotation.contains('!');
            } else if self.eat("?") {
                ty = ty.optional();
            } else if self.eat("[") {
                let length = self.take_while(|c| c.is_ascii_digit()).parse::<u8>().ok();
                self.expect("]")?;
                ty = Type::List(Box::new(ty), length.map(usize::from));
            } else {
                return Ok((ty, written));
            }
        }
        Err("a type that is nested less deeply")
    }

    fn parenthesised(&mut self) -> Option<&'a str> {
        self.rest.strip_prefix('(')?;
        let mut depth = 0usize;
        let end = self.rest.find(|c| {
            depth = depth + usize::from(c == '(') - usize::from(c == ')');
            depth == 0
        })?;
        Some(self.advance(end + 1))
    }

    fn literal(&mut self, depth: usize) -> Parsed<Literal> {
        if depth == MAX_DEPTH {
            return Err("a default that is nested less deeply");
        }
        if self.eat("[") {
            let mut items = Vec::new();
            while !self.eat("]") {
                items.push(self.literal(depth + 1)?);
                self.eat(",");
            }
            return Ok(Literal::List(items));
        }
        if self.eat("\"") {
            return self.string();
        }
        Ok(match self.take_while(|c| is_word(c) || "+-.:".contains(c)) {
            "" => return Err("a default value"),
            "None" => Literal::None,
            "True" => Literal::Bool(true),
            "False" => Literal::Bool(false),
            // A device is printed without quotes.
            word => (word.parse().map(Literal::Int))
                .or_else(|_| word.parse().map(Literal::Float))
                .unwrap_or_else(|_| Literal::Str(word.into())),
        })
    }

    fn string(&mut self) -> Parsed<Literal> {
        let (mut text, mut chars) = (String::new(), self.rest.chars());
        loop {
            match chars.next().ok_or("a closing quote")? {
                '"' => break,
                '\\' => text.push(match chars.next().ok_or("a closing quote")? {
                    'n' => '\n',
                    't' => '\t',
                    'r' => '\r',
                    other => other,
                }),
                other => text.push(other),
            }
        }
        self.rest = chars.as_str();
        Ok(Literal::Str(text))
    }

    fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        self.rest = self.rest.trim_start();
        self.advance(self.rest.find(|c| !keep(c)).unwrap_or(self.rest.len()))
    }

    fn advance(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        taken
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.trim_start().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, token: &'static str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(token) }
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_part() {
        let text = r#"ns::f.out(Tensor(a -> *) self, Tensor?[] at, int[2]? k=[1, -2], str s="a\"b", *, float e=1e-05, Tensor(b!)[] out) -> (Tensor(b!) x, int)"#;
        let schema: Schema = text.parse().unwrap();
        assert_eq!((schema.full_name().as_str(), schema.base_name()), ("ns::f.out", "f"));
        let types: Vec<_> = schema.params.iter().map(|param| param.ty.to_string()).collect();
        assert_eq!(types, ["Tensor", "Tensor?[]", "int[2]?", "str", "float", "Tensor[]"]);
        let defaults: Vec<_> =
            schema.params.iter().flat_map(|p| &p.default).map(Literal::to_string).collect();
        assert_eq!(defaults, ["[1, -2]", r#""a\"b""#, "1e-5"]);
        assert_eq!(schema.outputs_first().next().unwrap().name, "out");
        assert_eq!((schema.results.len(), schema.results[0].written), (2, true));
        assert_eq!(schema.to_string(), text);
    }

    #[test]
    fn keeps_script_types_by_spelling() {
        let schema: Schema = "a::b(__torch__.c.D[] d, ...) -> Dict(Tensor, Tensor)".parse().unwrap();
        assert_eq!(schema.params[0].ty, Type::Other("__torch__.c.D".into()).list());
        assert_eq!(schema.results[0].ty.to_string(), "Dict(Tensor, Tensor)");
    }

    #[test]
    fn says_where_it_stopped() {
        let error = "a::b(int x=) -> ()".parse::<Schema>().unwrap_err().to_string();
        assert!(error.starts_with("expected a default value at column 12"), "{error}");
        let deep = format!("a::b(int x={}) -> ()", "[".repeat(100_000));
        assert!(deep.parse::<Schema>().unwrap_err().to_string().contains("nested less deeply"));
    }
}
