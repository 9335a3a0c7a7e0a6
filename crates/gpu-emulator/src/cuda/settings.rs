//! The `GPU_EMULATOR_*` environment variables, read once. The README describes them.

use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(Settings::from_environment);

pub struct Settings {
    /// The devices that `CUDA_VISIBLE_DEVICES` leaves, by ordinal.
    pub devices: Vec<VisibleDevice>,
    pub capability: Version,
    /// As the driver reports it: 1000 × major + 10 × minor.
    pub driver_version: i32,
    /// Of NVRTC, cuBLAS and cuSOLVER.
    pub toolkit: Version,
    pub order: Order,
    pub cache: PathBuf,
    pub sources: Option<PathBuf>,
    /// Entry points that do nothing but return a status.
    pub forced: Vec<(String, u32)>,
    /// Text of a kernel, and what it is replaced with.
    pub fault: Option<(String, String)>,
}

#[derive(Clone, Copy)]
pub struct VisibleDevice {
    /// The position among all devices, visible or not.
    pub index: usize,
    pub bytes: usize,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Version {
    pub major: i32,
    pub minor: i32,
}

impl Version {
    pub fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.')?;
        Some(Self { major: major.parse().ok()?, minor: minor.parse().ok()? })
    }
}

/// How to go through threads, blocks and streams, whose order CUDA leaves open.
#[derive(Clone, Copy)]
pub enum Order {
    Forward,
    Reverse,
}

impl Order {
    /// The numbers below `count`, in this order.
    pub fn indices(self, count: usize) -> impl Iterator<Item = usize> {
        (0..count).map(move |index| match self {
            Self::Forward => index,
            Self::Reverse => count - 1 - index,
        })
    }
}

impl Settings {
    fn from_environment() -> Self {
        let sizes = read("DEVICES", "1G", |text| list(text, bytes));
        Self {
            devices: visible(&sizes, env::var("CUDA_VISIBLE_DEVICES").ok().as_deref()),
            capability: read("COMPUTE_CAPABILITY", "9.0", Version::parse),
            driver_version: read("DRIVER_VERSION", "13000", |text| text.parse().ok()),
            toolkit: read("NVRTC_VERSION", "13.0", Version::parse),
            order: read("ORDER", "forward", |text| match text {
                "forward" => Some(Order::Forward),
                "reverse" => Some(Order::Reverse),
                _ => None,
            }),
            cache: folder("GPU_EMULATOR_CACHE").unwrap_or_else(default_cache),
            sources: folder("GPU_EMULATOR_SOURCES"),
            fault: read("FAULT", "", |text| match text.split_once(" => ") {
                Some((right, wrong)) => Some(Some((right.into(), wrong.into()))),
                None if text.is_empty() => Some(None),
                None => None,
            }),
            forced: read("FAIL", "", |text| {
                list(text, |item| {
                    let (name, status) = item.split_once('=')?;
                    Some((name.to_owned(), status.parse().ok()?))
                })
            }),
        }
    }
}

/// Aborts on a malformed value, which would otherwise leave a test checking the wrong thing.
fn read<T>(name: &str, default: &str, parse: impl Fn(&str) -> Option<T>) -> T {
    let text = env::var(format!("GPU_EMULATOR_{name}")).unwrap_or_else(|_| default.to_owned());
    parse(&text).unwrap_or_else(|| {
        eprintln!("gpu-emulator: cannot understand GPU_EMULATOR_{name}={text}: see its README");
        std::process::abort()
    })
}

fn list<T>(text: &str, parse: impl Fn(&str) -> Option<T>) -> Option<Vec<T>> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(parse).collect()
}

fn bytes(text: &str) -> Option<usize> {
    let (number, unit) = [('K', 1 << 10), ('M', 1 << 20), ('G', 1 << 30)]
        .into_iter()
        .find_map(|(suffix, unit)| Some((text.strip_suffix(suffix)?, unit)))
        .unwrap_or((text, 1));
    number.parse::<usize>().ok()?.checked_mul(unit)
}

/// As in CUDA, the first entry of `selection` that names no device ends the list.
fn visible(sizes: &[usize], selection: Option<&str>) -> Vec<VisibleDevice> {
    let visible_device = |index| Some(VisibleDevice { index, bytes: *sizes.get(index)? });
    match selection {
        Some(text) => {
            text.split(',').map_while(|item| visible_device(item.trim().parse().ok()?)).collect()
        }
        None => (0..).map_while(visible_device).collect(),
    }
}

fn folder(variable: &str) -> Option<PathBuf> {
    std::path::absolute(env::var_os(variable)?).ok()
}

fn default_cache() -> PathBuf {
    let caches = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")));
    caches.unwrap_or_else(env::temp_dir).join("gpu-emulator")
}
