//! cuBLAS's enums, with its numbering.

use opforge::{Arg, DType, Result, ToArg, error};

/// One of the enums, as data.
#[derive(Debug)]
pub struct Choices {
    /// Its name in C.
    pub c_type: &'static str,
    /// Each value's name here, its name in C, and its number.
    pub values: &'static [(&'static str, &'static str, i32)],
}

impl Choices {
    /// The number for either name, in any case, or for the number itself.
    pub(super) fn code(&self, param: &str, arg: Arg) -> Result<i64> {
        let found = self.values.iter().find(|(name, c_name, code)| match arg {
            Arg::Int(number) => number == i64::from(*code),
            Arg::Str(text) => text.eq_ignore_ascii_case(name) || text.eq_ignore_ascii_case(c_name),
            _ => false,
        });
        found.map(|value| value.2.into()).ok_or_else(|| {
            let names: Vec<_> = self.values.iter().map(|value| value.0).collect();
            error!(Value, "`{param}` is {arg}, but must be one of {}", names.join(", "))
        })
    }
}

macro_rules! c_enums {
    ($($(#[$doc:meta])* $name:ident $c_type:literal $prefix:literal { $($variant:ident = $code:literal $c_name:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(i32)]
        pub enum $name {
            $(#[doc = concat!("`", $prefix, $c_name, "`")] $variant = $code,)*
        }

        impl $name {
            /// The enum as data.
            pub const CHOICES: &'static Choices = &Choices {
                c_type: $c_type,
                values: &[$((stringify!($variant), concat!($prefix, $c_name), $code)),*],
            };

            /// The value that cuBLAS numbers `code`.
            pub fn from_code(code: i64) -> Option<$name> {
                match code {
                    $($code => Some($name::$variant),)*
                    _ => None,
                }
            }
        }

        /// A call by name takes the value's name.
        impl ToArg for $name {
            fn to_arg(&self) -> Arg<'_> {
                Arg::Str(match self {
                    $($name::$variant => stringify!($variant),)*
                })
            }
        }

        impl From<$name> for i64 {
            fn from(value: $name) -> i64 {
                value as i64
            }
        }
    )*};
}

c_enums! {
    /// Whether a matrix is taken as it is, transposed, or transposed and conjugated.
    Operation "cublasOperation_t" "CUBLAS_OP_" { N = 0 "N", T = 1 "T", C = 2 "C", }

    /// The triangle that is read or written.
    Fill "cublasFillMode_t" "CUBLAS_FILL_MODE_" { Lower = 0 "LOWER", Upper = 1 "UPPER", }

    /// Whether a triangle's diagonal is read, or taken as ones.
    Diagonal "cublasDiagType_t" "CUBLAS_DIAG_" { NonUnit = 0 "NON_UNIT", Unit = 1 "UNIT", }

    /// The side on which the square matrix stands.
    Side "cublasSideMode_t" "CUBLAS_SIDE_" { Left = 0 "LEFT", Right = 1 "RIGHT", }

    /// The type of a buffer's elements. A complex one is named by the width of each part.
    DataType "cudaDataType" "CUDA_" {
        F32 = 0 "R_32F", F64 = 1 "R_64F", F16 = 2 "R_16F", BF16 = 14 "R_16BF", I8 = 3 "R_8I", I32 = 10 "R_32I",
        C32 = 4 "C_32F", C64 = 5 "C_64F", CI8 = 7 "C_8I",
    }

    /// The precision of a product's arithmetic.
    Compute "cublasComputeType_t" "CUBLAS_COMPUTE_" {
        F16 = 64 "16F", F16Pedantic = 65 "16F_PEDANTIC", F32 = 68 "32F", F32Pedantic = 69 "32F_PEDANTIC",
        F64 = 70 "64F", F64Pedantic = 71 "64F_PEDANTIC", I32 = 72 "32I", I32Pedantic = 73 "32I_PEDANTIC",
        F32FastF16 = 74 "32F_FAST_16F", F32FastBF16 = 75 "32F_FAST_16BF", F32FastTF32 = 77 "32F_FAST_TF32",
    }

    /// How a product's kernel is chosen. The numbered ones do nothing from Ampere on, and `Autotune` needs cuBLAS 13.
    Algorithm "cublasGemmAlgo_t" "CUBLAS_GEMM_" {
        Default = -1 "DEFAULT", Autotune = 999 "AUTOTUNE",
        Algo0 = 0 "ALGO0", Algo1 = 1 "ALGO1", Algo2 = 2 "ALGO2", Algo3 = 3 "ALGO3",
        Algo4 = 4 "ALGO4", Algo5 = 5 "ALGO5", Algo6 = 6 "ALGO6", Algo7 = 7 "ALGO7",
        Algo8 = 8 "ALGO8", Algo9 = 9 "ALGO9", Algo10 = 10 "ALGO10", Algo11 = 11 "ALGO11",
        Algo12 = 12 "ALGO12", Algo13 = 13 "ALGO13", Algo14 = 14 "ALGO14", Algo15 = 15 "ALGO15",
        Algo16 = 16 "ALGO16", Algo17 = 17 "ALGO17", Algo18 = 18 "ALGO18", Algo19 = 19 "ALGO19",
        Algo20 = 20 "ALGO20", Algo21 = 21 "ALGO21", Algo22 = 22 "ALGO22", Algo23 = 23 "ALGO23",
    }
}

impl DataType {
    /// The type of a tensor's elements, if cuBLAS has it.
    pub fn of(dtype: DType) -> Result<DataType> {
        use DataType::*;
        let found = [F32, F64, F16, BF16, C32, C64, I8, I32].into_iter().find(|each| each.dtype() == dtype);
        found.ok_or_else(|| error!(Type, "cuBLAS has no type for {dtype}"))
    }

    /// The dtype of a tensor that holds these. Complex bytes are held as pairs of `int8`.
    pub fn dtype(self) -> DType {
        match self {
            DataType::F32 => DType::Float32,
            DataType::F64 => DType::Float64,
            DataType::F16 => DType::Float16,
            DataType::BF16 => DType::BFloat16,
            DataType::I8 | DataType::CI8 => DType::Int8,
            DataType::I32 => DType::Int32,
            DataType::C32 => DType::Complex64,
            DataType::C64 => DType::Complex128,
        }
    }

    /// The bytes in one element, which is also its alignment.
    pub fn size(self) -> usize {
        if self == DataType::CI8 { 2 } else { self.dtype().size() }
    }

    /// The type that vector routines calculate in.
    pub(crate) fn widened(self) -> DataType {
        if matches!(self, DataType::F16 | DataType::BF16) { DataType::F32 } else { self }
    }

    /// The type of each part.
    pub(crate) fn real(self) -> DataType {
        match self {
            DataType::C32 => DataType::F32,
            DataType::C64 => DataType::F64,
            DataType::CI8 => DataType::I8,
            real => real,
        }
    }
}
