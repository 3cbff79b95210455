//! A heap's settings: the builder, and HotSpot's flags.
//!
//! Start from [`HeapConfig::builder`]. The manual's `flags.md` lists every flag.

mod builder;
mod error;
mod flags;
mod log;
mod machine;
mod resolve;
mod settings;
mod table;
#[cfg(test)]
mod tests;
mod value;
mod words;

use std::fmt;
use std::str::FromStr;

pub use builder::HeapConfigBuilder;
pub use error::ConfigError;
pub(crate) use machine::Machine;
pub(crate) use settings::*;
use table::Options;

use crate::os::HAS_FILES;

/// The checked settings of a heap.
///
/// Make one with [`builder`](Self::builder), or parse HotSpot's flags. It prints as flags that parse
/// back to an equal value. The default leaves every choice to the heap, and ignores the environment.
///
/// ```
/// use tenure::HeapConfig;
///
/// let built = HeapConfig::builder().max_size(1 << 30).survivor_ratio(6).build()?;
/// assert_eq!(built, "-Xmx1g -XX:SurvivorRatio=6".parse()?);
/// assert_eq!(built.to_string(), "-Xmx1g -XX:SurvivorRatio=6");
/// # Ok::<(), tenure::config::ConfigError>(())
/// ```
#[derive(Clone, PartialEq)]
pub struct HeapConfig {
    options: Options,
    settings: Settings,
}

/// The largest size of each space, in bytes. See [`HeapConfig::capacities`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Capacities {
    /// Where new objects are allocated.
    pub eden: usize,
    /// One of the two survivor spaces.
    pub survivor: usize,
    /// The old generation, before it borrows from the young one.
    pub old: usize,
}

impl HeapConfig {
    /// A builder with nothing set. It reads the environment only in [`env`](HeapConfigBuilder::env).
    ///
    /// ```
    /// # use tenure::HeapConfig;
    /// let config = HeapConfig::builder().max_size(256 << 20).g1_gc(true).build()?;
    /// assert_eq!(config, "-Xmx256m -XX:+UseG1GC".parse()?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn builder() -> HeapConfigBuilder {
        HeapConfigBuilder::default()
    }

    /// Parses the flags in the environment variable `TENURE_OPTIONS`, which may be unset.
    ///
    /// # Errors
    ///
    /// If a flag is unknown or malformed, or two of them conflict.
    #[doc(alias = "TENURE_OPTIONS")]
    pub fn from_env() -> Result<Self, ConfigError> {
        if HAS_FILES { Self::builder().env().build() } else { Ok(Self::default()) }
    }

    /// A builder that starts from these settings.
    pub fn to_builder(&self) -> HeapConfigBuilder {
        HeapConfigBuilder::with_options(self.options.clone())
    }

    /// How the maximum heap size is divided. Eden, two survivors and old add up to it.
    ///
    /// ```
    /// let config: tenure::HeapConfig = "-Xmx60m -Xmn30m -XX:SurvivorRatio=4".parse()?;
    /// let spaces = config.capacities();
    /// assert_eq!((spaces.eden, spaces.survivor, spaces.old), (20 << 20, 5 << 20, 30 << 20));
    /// # Ok::<(), tenure::config::ConfigError>(())
    /// ```
    #[must_use]
    pub fn capacities(&self) -> Capacities {
        let Settings { max_size, max_young_size, survivor_ratio, .. } = *self.settings();
        let (eden, survivor) = split_young(max_young_size, survivor_ratio);
        Capacities { eden, survivor, old: max_size - max_young_size }
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }
}

impl Default for HeapConfig {
    fn default() -> Self {
        let options = Options::default();
        Self { settings: resolve::with_defaults(&options, Machine::this()), options }
    }
}

impl FromStr for HeapConfig {
    type Err = ConfigError;

    fn from_str(flags: &str) -> Result<Self, ConfigError> {
        Self::builder().flags(flags).build()
    }
}

impl fmt::Display for HeapConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&flags::print(&self.options))
    }
}

impl fmt::Debug for HeapConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("HeapConfig").field(&self.to_string()).finish()
    }
}
