//! PyTorch's enums, with its numbering and its spelling.

use crate::{Error, Result, error};
use std::fmt;
use std::str::FromStr;

macro_rules! torch_enum {
    ($(#[$doc:meta])* $name:ident, $noun:literal { $($variant:ident = $code:literal $text:literal $(| $alias:literal)*,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        #[non_exhaustive]
        pub enum $name {
            $(#[doc = concat!("`torch.", $text, "`")] $variant = $code,)*
        }

        impl $name {
            /// The value that libtorch numbers `code`.
            #[inline]
            pub const fn from_code(code: i64) -> Option<$name> {
                match code {
                    $($code => Some($name::$variant),)*
                    _ => None,
                }
            }

            /// PyTorch's spelling, without `torch.`.
            pub fn name(self) -> &'static str {
                match self {
                    $($name::$variant => $text,)*
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.name())
            }
        }

        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<$name> {
                match text.strip_prefix("torch.").unwrap_or(text) {
                    $($text $(| $alias)* => Ok($name::$variant),)*
                    _ => Err(error!(Value, "`{text}` is not a {}, such as {}", $noun, [$($text),*][0])),
                }
            }
        }
    };
}

torch_enum! {
    /// The type of a tensor's elements.
    DType, "dtype" {
        Float32 = 6 "float32" | "float",
        Float64 = 7 "float64" | "double",
        Float16 = 5 "float16" | "half",
        BFloat16 = 15 "bfloat16",
        Int8 = 1 "int8",
        Int16 = 2 "int16" | "short",
        Int32 = 3 "int32" | "int",
        Int64 = 4 "int64" | "long",
        UInt8 = 0 "uint8",
        UInt16 = 27 "uint16",
        UInt32 = 28 "uint32",
        UInt64 = 29 "uint64",
        Bool = 11 "bool",
        Complex32 = 8 "complex32" | "chalf",
        Complex64 = 9 "complex64" | "cfloat",
        Complex128 = 10 "complex128" | "cdouble",
        BComplex32 = 46 "bcomplex32",
        Float8E5M2 = 23 "float8_e5m2",
        Float8E4M3Fn = 24 "float8_e4m3fn",
        Float8E5M2Fnuz = 25 "float8_e5m2fnuz",
        Float8E4M3Fnuz = 26 "float8_e4m3fnuz",
        Float8E8M0Fnu = 44 "float8_e8m0fnu",
        Float8E5M3Fnu = 47 "float8_e5m3fnu",
        Float4E2M1FnX2 = 45 "float4_e2m1fn_x2",
        QInt8 = 12 "qint8",
        QUInt8 = 13 "quint8",
        QInt32 = 14 "qint32",
        QUInt4x2 = 16 "quint4x2",
        QUInt2x4 = 17 "quint2x4",
        Bits1x8 = 18 "bits1x8",
        Bits2x4 = 19 "bits2x4",
        Bits4x2 = 20 "bits4x2",
        Bits8 = 21 "bits8",
        Bits16 = 22 "bits16",
        UInt1 = 30 "uint1",
        UInt2 = 31 "uint2",
        UInt3 = 32 "uint3",
        UInt4 = 33 "uint4",
        UInt5 = 34 "uint5",
        UInt6 = 35 "uint6",
        UInt7 = 36 "uint7",
        Int1 = 37 "int1",
        Int2 = 38 "int2",
        Int3 = 39 "int3",
        Int4 = 40 "int4",
        Int5 = 41 "int5",
        Int6 = 42 "int6",
        Int7 = 43 "int7",
        Unknown = 127 "unknown",
    }
}

torch_enum! {
    /// How a tensor stores its elements.
    Layout, "layout" {
        Strided = 0 "strided",
        SparseCoo = 1 "sparse_coo",
        SparseCsr = 2 "sparse_csr",
        Mkldnn = 3 "_mkldnn",
        SparseCsc = 4 "sparse_csc",
        SparseBsr = 5 "sparse_bsr",
        SparseBsc = 6 "sparse_bsc",
        Jagged = 7 "jagged",
    }
}

torch_enum! {
    /// The order of a strided tensor's dimensions in memory.
    MemoryFormat, "memory format" {
        Contiguous = 0 "contiguous_format",
        Preserve = 1 "preserve_format",
        ChannelsLast = 2 "channels_last",
        ChannelsLast3d = 3 "channels_last_3d",
    }
}

torch_enum! {
    /// How a quantized tensor maps integers to reals.
    QScheme, "quantization scheme" {
        PerTensorAffine = 0 "per_tensor_affine",
        PerChannelAffine = 1 "per_channel_affine",
        PerTensorSymmetric = 2 "per_tensor_symmetric",
        PerChannelSymmetric = 3 "per_channel_symmetric",
        PerChannelAffineFloatQParams = 4 "per_channel_affine_float_qparams",
    }
}

impl DType {
    /// The bytes in one element.
    #[inline]
    pub const fn size(self) -> usize {
        use DType::*;
        match self {
            Complex128 => 16,
            Float64 | Int64 | UInt64 | Complex64 => 8,
            Float32 | Int32 | UInt32 | Complex32 | BComplex32 | QInt32 => 4,
            Float16 | BFloat16 | Int16 | UInt16 | Bits16 => 2,
            _ => 1,
        }
    }

    /// Whether elements are real floating-point numbers, of any width.
    pub fn is_floating_point(self) -> bool {
        self == DType::BFloat16 || self.name().starts_with("float")
    }

    /// Whether elements are complex numbers.
    pub fn is_complex(self) -> bool {
        matches!(self, DType::Complex32 | DType::Complex64 | DType::Complex128 | DType::BComplex32)
    }

    /// Whether elements are quantized reals.
    #[inline]
    pub fn is_quantized(self) -> bool {
        matches!(self, DType::QInt8 | DType::QUInt8 | DType::QInt32 | DType::QUInt4x2 | DType::QUInt2x4)
    }
}
