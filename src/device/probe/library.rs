//! One of ROCm's libraries, loaded in the worker.
#![allow(unsafe_code)]

use std::fmt::Display;

use libloading::os::unix;

use super::question::Fault;

pub struct Library {
    pub handle: unix::Library,
    /// As it was given to the loader.
    pub name: String,
}

impl Library {
    /// # Safety
    /// `F` is the function's type.
    pub unsafe fn function<F: Copy>(&self, name: &str) -> Result<F, Fault> {
        // SAFETY: promised by the caller, and the library stays mapped.
        let symbol = unsafe { self.handle.get::<F>(name) };
        symbol.map(|symbol| *symbol).map_err(|_| self.fault(format!("it lacks {name}")))
    }

    pub fn fault(&self, cause: impl Display) -> Fault {
        Fault::Failed(format!("{}: {cause}", self.name))
    }
}
