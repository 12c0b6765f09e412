//! Itanium C++ name mangling, for the types that ops take.

use std::ffi::CString;

/// A C++ type.
#[derive(Clone, PartialEq)]
pub enum Cpp {
    /// A built-in type or a literal, already mangled. It is never abbreviated.
    Builtin(String),
    /// A name in a namespace, and its template arguments.
    Class(&'static str, &'static str, Vec<Cpp>),
    Const(Box<Cpp>),
    Reference(Box<Cpp>),
}

/// What an earlier part of the name has spelled out, and later parts refer to by number.
#[derive(PartialEq)]
enum Seen {
    Namespace(&'static str),
    Template(&'static str),
    Type(Cpp),
    /// A part that no parameter repeats.
    Other,
}

/// The symbol of `at::_ops::NAME::call(params...)`.
pub fn op_symbol(name: &str, params: &[Cpp]) -> CString {
    let text = format!("_ZN2at4_ops{}{name}4callE", name.len());
    let mut mangler = Mangler { text, seen: vec![Seen::Namespace("at"), Seen::Other, Seen::Other] };
    params.iter().for_each(|param| mangler.write(param));
    if params.is_empty() {
        mangler.text.push('v');
    }
    CString::new(mangler.text).unwrap_or_default()
}

struct Mangler {
    text: String,
    seen: Vec<Seen>,
}

impl Mangler {
    fn write(&mut self, ty: &Cpp) {
        if let Cpp::Builtin(code) = ty {
            return self.text += code;
        }
        self.abbreviate_or(Seen::Type(ty.clone()), |this| match ty {
            Cpp::Const(inner) | Cpp::Reference(inner) => {
                this.text.push(if matches!(ty, Cpp::Const(_)) { 'K' } else { 'R' });
                this.write(inner);
            }
            Cpp::Class(namespace, name, arguments) => this.class(namespace, name, arguments),
            Cpp::Builtin(_) => {}
        });
    }

    fn class(&mut self, namespace: &'static str, name: &'static str, arguments: &[Cpp]) {
        let is_nested = namespace != "std";
        self.text.extend(is_nested.then_some('N'));
        let qualified = |this: &mut Mangler| {
            if is_nested {
                this.abbreviate_or(Seen::Namespace(namespace), |this| this.identifier(namespace));
            } else {
                this.text += "St";
            }
            this.identifier(name);
        };
        if arguments.is_empty() {
            qualified(self);
        } else {
            self.abbreviate_or(Seen::Template(name), qualified);
            self.text.push('I');
            arguments.iter().for_each(|argument| self.write(argument));
            self.text.push('E');
        }
        self.text.extend(is_nested.then_some('E'));
    }

    fn identifier(&mut self, name: &str) {
        self.text += &format!("{}{name}", name.len());
    }

    fn abbreviate_or(&mut self, part: Seen, spell: impl FnOnce(&mut Mangler)) {
        let Some(index) = self.seen.iter().position(|seen| *seen == part) else {
            spell(self);
            return self.seen.push(part);
        };
        // S_, then S0_ onwards in base 36.
        let digit = |value: usize| char::from_digit(value as u32 % 36, 36).map(|c| c.to_ascii_uppercase());
        let number = index.checked_sub(1);
        self.text.push('S');
        self.text.extend(number.filter(|&n| n >= 36).and_then(|n| digit(n / 36)));
        self.text.extend(number.and_then(digit));
        self.text.push('_');
    }
}
