//! What stands in for a cubin and for PTX: the source, under a line that says what it is built for.

use std::fmt;

use crate::cuda::settings::{SETTINGS, Version};
use crate::cuda::status::{Result, Status};

const MAGIC: &str = "//gpu-emulator";

/// `sm_90`, for which there is machine code, or `compute_90`, for which there is only PTX.
#[derive(Clone, Copy)]
pub struct Target {
    pub is_virtual: bool,
    pub architecture: i32,
}

impl Target {
    pub fn parse(text: &str) -> Option<Self> {
        let (kind @ ("sm" | "compute"), number) = text.split_once('_')? else { return None };
        Some(Self { is_virtual: kind == "compute", architecture: number.parse().ok()? })
    }
}

pub struct Image {
    pub target: Target,
    pub toolkit: Version,
    pub source: String,
}

impl Image {
    /// Returns `None` for anything but an undamaged image.
    pub fn parse(text: &str) -> Option<Self> {
        let (label, source) = text.split_once('\n')?;
        let mut words = label.split(' ').skip(1);
        let target = Target::parse(words.next()?)?;
        let toolkit = Version::parse(words.next()?)?;
        let image = Self { target, toolkit, source: source.to_owned() };
        (image.to_string() == text).then_some(image)
    }

    /// Machine code runs on later minor versions of its architecture, and on any driver of its
    /// toolkit's major version. PTX runs on any later architecture, but on no older driver.
    pub fn check_compatible(&self) -> Result {
        let (Target { is_virtual, architecture }, driver) = (self.target, SETTINGS.driver_version);
        let built = Version { major: architecture / 10, minor: architecture % 10 };
        let driver = Version { major: driver / 1000, minor: driver % 1000 / 10 };
        let device = SETTINGS.capability;
        if built > device || (!is_virtual && built.major != device.major) {
            Err(Status::NoBinaryForGpu.into())
        } else if is_virtual && self.toolkit > driver {
            Err(Status::UnsupportedPtxVersion.into())
        } else if self.toolkit.major > driver.major {
            Err(Status::InvalidImage.into())
        } else {
            Ok(())
        }
    }
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { target, toolkit: Version { major, minor }, source } = self;
        let kind = if target.is_virtual { "compute" } else { "sm" };
        let number = target.architecture;
        write!(f, "{MAGIC} {kind}_{number} {major}.{minor} {}\n{source}", digest(source))
    }
}

/// 128-bit FNV-1a, which unlike the standard hasher is the same in every build.
pub fn digest(text: &str) -> String {
    const BASIS: u128 = 0x6c62_272e_07bb_0142_62b8_2175_6295_c58d;
    const PRIME: u128 = (1 << 88) + 0x13b;
    let hash = text.bytes().fold(BASIS, |hash, byte| (hash ^ u128::from(byte)).wrapping_mul(PRIME));
    format!("{hash:032x}")
}
