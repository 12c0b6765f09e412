//! The methods of `Tensor`, which take an op's required parameters under an unmangled name.

use crate::declaration::{Declaration, identifier};
use crate::rust_type;
use opforge_schema::Type;
use std::collections::BTreeMap;
use std::fmt;

/// Names that `Tensor` has by hand, with better types.
const INHERENT: &str = "arange cat dim empty eye full is_contiguous item linspace numel ones rand randint randn \
    randperm size stack storage_offset to zeros";

/// The overloads that take an op's bare name, best first, and those that serve them when given a number.
const PRINCIPAL: [&str; 8] = ["", "Tensor", "Tensor_Tensor", "int_Tensor", "self", "src", "input", "int"];
const FOR_NUMBERS: [&str; 4] = ["Tensor_Scalar", "Scalar", "int_Scalar", "value"];

/// Names that read better than the rule's.
const RENAMED: [(&str, &str); 3] =
    [("clone", "deep_clone"), ("norm_scalar", "norm"), ("sum_dim_intlist", "sum_dim")];

pub struct Method<'a> {
    name: String,
    pub target: &'a Declaration,
    /// The overload that serves when one tensor parameter is given a number, and that parameter's index.
    for_number: Option<(&'a Declaration, usize)>,
}

/// Methods for the everyday ops. An op that does not start with a tensor gets an associated function.
pub fn all(declarations: &[Declaration]) -> Vec<Method<'_>> {
    let mut by_op = BTreeMap::<&str, Vec<&Declaration>>::new();
    for declaration in declarations.iter().filter(|each| is_everyday(each)) {
        by_op.entry(declaration.schema.base_name()).or_default().push(declaration);
    }
    let mut methods = BTreeMap::new();
    for (op, overloads) in &by_op {
        let named = |names: &[&str]| {
            names.iter().find_map(|name| overloads.iter().find(|each| each.schema.overload == *name))
        };
        let principal = named(&PRINCIPAL).or(overloads.first().filter(|_| overloads.len() == 1));
        if let Some(&target) = principal {
            let for_number = named(&FOR_NUMBERS).and_then(|twin| Some((*twin, number_index(target, twin)?)));
            methods.insert(op.to_string(), (target, for_number));
        }
        let is_unsuffixed = |each: &Declaration| ["", "Tensor"].contains(&each.schema.overload.as_str());
        for &target in overloads
            .iter()
            .filter(|each| !principal.is_some_and(|p| std::ptr::eq(*p, **each) && is_unsuffixed(p)))
        {
            // An op's own name wins over another's overload.
            let name = format!("{op}_{}", target.schema.overload.to_lowercase());
            if !by_op.contains_key(name.as_str()) {
                methods.entry(name).or_insert((target, None));
            }
        }
    }
    methods.retain(|name, _| !INHERENT.split(' ').any(|inherent| inherent == name));
    for (by_rule, name) in RENAMED {
        methods.insert(name.to_owned(), methods[by_rule]);
    }
    methods.remove("clone");
    methods.into_iter().map(|(name, (target, for_number))| Method { name, target, for_number }).collect()
}

fn is_everyday(declaration: &Declaration) -> bool {
    let name = declaration.schema.base_name();
    let is_internal = name.starts_with('_') && !name.starts_with("_foreach_") || name.contains("_backward");
    !is_internal && !declaration.is_out_form() && declaration.hazard.is_none()
}

/// The one place where `twin` takes a number for `target`'s tensor, if they are otherwise alike.
fn number_index(target: &Declaration, twin: &Declaration) -> Option<usize> {
    let (ours, theirs) = (target.required(), twin.required());
    let differing: Vec<_> =
        (0..ours.len().min(theirs.len())).filter(|&at| ours[at].ty != theirs[at].ty).collect();
    let is_alike =
        ours.len() == theirs.len() && rust_type::results(target.schema) == rust_type::results(twin.schema);
    let &[index @ (1..)] = &differing[..] else { return None };
    (is_alike && ours[index].ty == Some(Type::Tensor) && theirs[index].ty == Some(Type::Scalar))
        .then_some(index)
}

impl Method<'_> {
    /// The parameters, and the arguments for the wrapper. The parameter at `operand` takes a number too.
    fn signature(&self, operand: Option<usize>) -> (Vec<String>, Vec<String>) {
        let parts = self.target.required().iter().enumerate().map(|(index, param)| {
            let (name, (ty, passed)) =
                (&param.name, rust_type::flexible_param(&param.name, param.ty.as_ref()));
            match index {
                0 if param.ty == Some(Type::Tensor) => ("&self".to_owned(), "self.as_tensor()".to_owned()),
                _ if operand == Some(index) => (format!("{name}: impl Operand"), name.clone()),
                _ => (format!("{name}: {ty}"), passed),
            }
        });
        parts.unzip()
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, name: &str, params: &[String], body: &str) -> fmt::Result {
        let (name, params, result) =
            (identifier(name), params.join(", "), rust_type::results(self.target.schema));
        writeln!(f, "    {}", self.target.docs().join("\n    "))?;
        writeln!(f, "    #[inline]\n    fn {name}({params}) -> Result<{result}> {{ {body} }}")
    }
}

impl fmt::Display for Method<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (params, args) = self.signature(self.for_number.map(|(_, index)| index));
        let call = |target: &Declaration| format!("{}({})", target.shortest_wrapper(), args.join(", "));
        let body = match self.for_number {
            None => call(self.target),
            Some((twin, index)) => {
                let (name, for_tensor, for_number) = (&args[index], call(self.target), call(twin));
                format!(
                    "match {name}.tensor_or_number() {{ Ok({name}) => {for_tensor}, Err({name}) => {for_number} }}"
                )
            }
        };
        self.write(f, &self.name, &params, &body)?;
        if self.target.required().len() == self.target.params.len() {
            return Ok(());
        }
        let ((mut params, mut args), with) =
            (self.signature(None), format!("{}_with", self.target.shortest_wrapper()));
        params.push(format!("set: impl FnOnce({with}) -> {with}"));
        args.push("set".to_owned());
        writeln!(f)?;
        self.write(f, &format!("{}_with", self.name), &params, &format!("{with}({})", args.join(", ")))
    }
}
