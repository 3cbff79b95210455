//! The files that dumps and profiles are written to.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::sink::{WithinLimit, naming};

/// A file that is removed again unless all of its contents reach it.
pub(crate) struct NewFile {
    file: File,
    path: PathBuf,
    is_whole: bool,
}

impl NewFile {
    /// Refusing what exists also rules out a pipe, whose reader could hold up a pause.
    pub fn create(path: &Path) -> io::Result<NewFile> {
        let file = File::create_new(path).map_err(|error| naming(path, error))?;
        Ok(NewFile { file, path: path.to_owned(), is_whole: false })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn fill<T>(
        &mut self,
        write: impl FnOnce(&mut BufWriter<WithinLimit<'_>>) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut out = BufWriter::with_capacity(256 << 10, WithinLimit(&self.file));
        let written = write(&mut out).and_then(|result| out.flush().map(|()| result));
        self.is_whole = written.is_ok();
        written.map_err(|error| naming(&self.path, error))
    }
}

impl Drop for NewFile {
    fn drop(&mut self) {
        if !self.is_whole {
            let _ = fs::remove_file(&self.path);
        }
    }
}
