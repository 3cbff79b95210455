//! The builder. Its method for each single flag is generated in `table`.

use std::env::{self, VarError};

use super::machine::Machine;
use super::table::Options;
use super::{ConfigError, HeapConfig, flags, log, resolve};

const VARIABLE: &str = "TENURE_OPTIONS";

/// Collects settings for a [`HeapConfig`]. Sizes are in bytes, and the last setting wins.
///
/// What you set is obeyed; what you leave open adapts to the program. A bad value is reported by
/// [`build`](Self::build), even if a later call replaces it.
///
/// ```
/// use tenure::HeapConfig;
///
/// let config = HeapConfig::builder()
///     .max_size(256 << 20)
///     .young_size(32 << 20)
///     .flags("-Xmx1g") // or `.env()`, to let whoever runs the program override it
///     .build()?;
/// assert_eq!(config.to_string(), "-Xmx1g -Xmn32m");
/// # Ok::<(), tenure::config::ConfigError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use = "a builder does nothing until `build` is called"]
pub struct HeapConfigBuilder {
    options: Options,
    first_error: Option<ConfigError>,
}

impl HeapConfigBuilder {
    pub(super) fn with_options(options: Options) -> Self {
        Self { options, first_error: None }
    }

    pub(super) fn change(mut self, change: impl FnOnce(&mut Options) -> Result<(), String>) -> Self {
        if self.first_error.is_none() {
            self.first_error = change(&mut self.options).err().map(ConfigError::new);
        }
        self
    }

    /// Applies HotSpot-style flags, which override the settings so far. Any whitespace separates them.
    ///
    /// ```
    /// # use tenure::HeapConfig;
    /// let config = HeapConfig::builder().max_size(1 << 30).flags("-Xmx64m").build()?;
    /// assert_eq!(config.to_string(), "-Xmx64m");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn flags(self, text: impl AsRef<str>) -> Self {
        self.change(|options| flags::apply(options, text.as_ref()))
    }

    /// Applies the flags in the environment variable `TENURE_OPTIONS`, if it is set. They override the
    /// settings so far.
    #[doc(alias = "TENURE_OPTIONS")]
    pub fn env(self) -> Self {
        if !crate::os::HAS_FILES {
            return self;
        }
        self.change(|options| match env::var(VARIABLE) {
            Ok(text) => flags::apply(options, &text).map_err(|why| format!("in {VARIABLE}: {why}")),
            Err(VarError::NotPresent) => Ok(()),
            Err(VarError::NotUnicode(_)) => Err(format!("{VARIABLE} is not valid Unicode")),
        })
    }

    /// Adds a GC log, described by what follows `-Xlog:`, such as `gc` or `gc*:file=gc.log`.
    #[doc(alias("Xlog", "Xloggc", "verbose:gc"))]
    pub fn log(self, description: impl AsRef<str>) -> Self {
        let description = description.as_ref();
        self.change(|options| {
            log::apply(&mut options.logs, description).map_err(|why| format!("-Xlog (`log`): {why}"))
        })
    }

    /// Checks the settings against each other.
    ///
    /// ```
    /// # use tenure::HeapConfig;
    /// assert!(HeapConfig::builder().max_size(8 << 20).young_size(16 << 20).build().is_err());
    /// ```
    ///
    /// # Errors
    ///
    /// If a flag was unknown, a value was out of range, two settings conflict, or a setting needs
    /// another that is off.
    pub fn build(self) -> Result<HeapConfig, ConfigError> {
        if let Some(error) = self.first_error {
            return Err(error);
        }
        let settings = resolve::settings(&self.options, Machine::this()).map_err(ConfigError::new)?;
        Ok(HeapConfig { options: self.options, settings })
    }
}

impl From<HeapConfig> for HeapConfigBuilder {
    fn from(config: HeapConfig) -> Self {
        Self::with_options(config.options)
    }
}
