//! Gives a tensor's numbers one notation and one width, chosen as PyTorch chooses them.

#[derive(Clone, Copy)]
enum Notation {
    /// `3.`
    Whole,
    /// `3.1416`
    Fixed,
    /// `3.1416e+00`
    Scientific,
}

/// The texts of the numbers, padded on the left, and the width that they were padded to.
pub struct Column {
    pub texts: Vec<String>,
    pub width: usize,
}

impl Column {
    pub fn of_texts(texts: Vec<String>) -> Column {
        Column::padded(texts.iter().map(String::len).max(), texts)
    }

    /// Zeros, infinities and NaNs have no say in the notation or the width.
    pub fn of_floats(values: &[f64], precision: usize) -> Column {
        let telling = || values.iter().filter(|value| value.is_finite() && **value != 0.0);
        let (least, most) =
            telling().fold((f64::INFINITY, 0f64), |(a, b), value| (a.min(value.abs()), b.max(value.abs())));
        let notation = if most / least > 1000.0 || most > 1e8 || least < 1e-4 {
            Notation::Scientific
        } else if telling().all(|value| value.fract() == 0.0) {
            Notation::Whole
        } else {
            Notation::Fixed
        };
        let text = |value: &f64| text(*value, notation, precision);
        Column::padded(telling().map(|value| text(value).len()).max(), values.iter().map(text).collect())
    }

    pub fn of_complex(real: Column, imaginary: Column) -> Column {
        let join = |(real, imaginary): (&String, &String)| match imaginary.trim_start() {
            negative if negative.starts_with('-') => format!("{real}{negative}j"),
            other => format!("{real}+{other}j"),
        };
        Column {
            texts: real.texts.iter().zip(&imaginary.texts).map(join).collect(),
            width: real.width + imaginary.width + 1,
        }
    }

    fn padded(width: Option<usize>, texts: Vec<String>) -> Column {
        let width = width.unwrap_or(1);
        Column { texts: texts.into_iter().map(|text| format!("{text:>width$}")).collect(), width }
    }
}

fn text(value: f64, notation: Notation, precision: usize) -> String {
    match notation {
        _ if !value.is_finite() => value.to_string().to_lowercase(),
        Notation::Whole => format!("{value:.0}."),
        Notation::Fixed => format!("{value:.precision$}"),
        Notation::Scientific => {
            let text = format!("{value:.precision$e}");
            let (digits, exponent) = text.split_once('e').unwrap_or_default();
            format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or_default())
        }
    }
}
