//! Devices and their streams.

use crate::{Error, Result, error};
use std::fmt;
use std::str::FromStr;

/// Where a tensor's elements are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Device {
    /// Main memory.
    #[default]
    Cpu,
    /// An NVIDIA GPU, by index. The text `cuda` is `Cuda(0)`.
    Cuda(u8),
    /// Nowhere: the tensor has a shape and a dtype only.
    Meta,
    /// A back end that another library added, by libtorch's numbers for it.
    #[non_exhaustive]
    #[allow(missing_docs)]
    Other { kind: u8, index: i8 },
}

impl Device {
    /// The name without an index: `cpu`, `cuda` or `meta`.
    pub fn kind(self) -> &'static str {
        match self {
            Device::Cpu => "cpu",
            Device::Cuda(_) => "cuda",
            Device::Meta => "meta",
            Device::Other { .. } => "other",
        }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Device::Cuda(index) => write!(f, "cuda:{index}"),
            Device::Cpu | Device::Meta => f.write_str(self.kind()),
            Device::Other { kind, index } => write!(f, "device{kind}:{index}"),
        }
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Device> {
        let (kind, index) = text.split_once(':').unwrap_or((text, "0"));
        match (kind, index.parse()) {
            ("cpu", Ok(0)) => Ok(Device::Cpu),
            ("meta", Ok(0)) => Ok(Device::Meta),
            ("cuda", Ok(index)) => Ok(Device::Cuda(index)),
            _ => Err(error!(Value, "`{text}` is not a device: write cpu, cuda, cuda:1 or meta")),
        }
    }
}

/// A queue of work on a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stream {
    pub(crate) device: Device,
    pub(crate) id: i64,
}

impl Stream {
    /// The stream that a device's work goes to unless another is made current.
    pub fn default_for(device: Device) -> Stream {
        Stream { device, id: 0 }
    }

    /// The device that runs the stream's work.
    pub fn device(self) -> Device {
        self.device
    }
}
