//! The operating system: the dynamic loader, and a few calls more. On a target that we do not support, nothing opens.

use std::ffi::CStr;
use std::path::{Path, PathBuf};

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod target {
    use super::*;
    use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY, RTLD_LOCAL};
    use std::error::Error;
    use std::os::unix::ffi::OsStrExt;

    pub const SUPPORTED: bool = true;

    /// A library that is never unloaded: its objects and threads outlive any owner.
    pub struct SharedLibrary(std::mem::ManuallyDrop<Library>);

    impl SharedLibrary {
        /// Loads a library privately, so that its thousands of BLAS names shadow nobody's.
        pub fn open(path: &Path) -> Result<SharedLibrary, String> {
            // conda's MKL calls libm without linking it. A Python or C++ program has it in scope; a Rust one may not.
            Self::open_with("libm.so.6".as_ref(), RTLD_GLOBAL)?;
            Self::open_with(path, RTLD_LOCAL)
        }

        /// The copy that the process already holds.
        pub fn resident(name: &Path) -> Option<SharedLibrary> {
            Self::open_with(name, RTLD_LOCAL | libc::RTLD_NOLOAD).ok()
        }

        fn open_with(path: &Path, flags: i32) -> Result<SharedLibrary, String> {
            // SAFETY: loading runs the library's constructors, which whoever chose the path trusts.
            let library = unsafe { Library::open(Some(path), RTLD_LAZY | flags) };
            let reason =
                |error: libloading::Error| error.source().map_or(error.to_string(), |e| e.to_string());
            library.map(|library| SharedLibrary(std::mem::ManuallyDrop::new(library))).map_err(reason)
        }

        /// The address of a symbol, here or in a dependency.
        pub fn address(&self, name: &CStr) -> Option<usize> {
            // SAFETY: the symbol is taken as a bare address, and not used.
            let symbol = unsafe { self.0.get::<*const u8>(name) }.ok()?;
            Some(symbol.into_raw().expose_provenance()).filter(|&address| address != 0)
        }

        /// The file that defines a symbol.
        pub fn file_of(&self, name: &CStr) -> Option<PathBuf> {
            let address = std::ptr::with_exposed_provenance(self.address(name)?);
            let mut info = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
            // SAFETY: on success `dladdr` fills `info`, whose file name lives as long as the library.
            let file = unsafe {
                (libc::dladdr(address, info.as_mut_ptr()) != 0)
                    .then(|| CStr::from_ptr(info.assume_init().dli_fname))
            }?;
            std::fs::canonicalize(std::ffi::OsStr::from_bytes(file.to_bytes())).ok()
        }
    }

    pub fn physical_memory() -> usize {
        // SAFETY: `sysconf` has no preconditions.
        let (pages, page_size) =
            unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
        (pages as usize).saturating_mul(page_size as usize)
    }

    /// Whether code is in the program itself, and not in a shared library.
    pub fn is_in_executable(address: usize) -> bool {
        let base_of = |address: usize| {
            let mut info = std::mem::MaybeUninit::<libc::Dl_info>::uninit();
            let address = std::ptr::with_exposed_provenance(address);
            // SAFETY: on success `dladdr` fills `info`.
            unsafe { (libc::dladdr(address, info.as_mut_ptr()) != 0).then(|| info.assume_init().dli_fbase) }
        };
        // SAFETY: `getauxval` has no preconditions.
        base_of(address) == base_of(unsafe { libc::getauxval(libc::AT_PHDR) } as usize)
    }

    pub fn is_in_python() -> bool {
        SharedLibrary(std::mem::ManuallyDrop::new(Library::this())).address(c"Py_IsInitialized").is_some()
    }

    fn membarrier(command: libc::c_int) -> libc::c_long {
        // SAFETY: the call touches no memory of ours.
        unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) }
    }

    pub fn can_fence_every_thread() -> bool {
        static COMMANDS: std::sync::LazyLock<libc::c_long> =
            std::sync::LazyLock::new(|| membarrier(libc::MEMBARRIER_CMD_QUERY));
        *COMMANDS > 0 && *COMMANDS & libc::c_long::from(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED) != 0
    }

    /// Makes every running thread of this process execute a memory fence, where the kernel can.
    pub fn fence_every_thread() {
        membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
        membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED);
    }

    /// Has `exit` end the process at once, if other threads may be inside libtorch: its static destructors
    /// would free what they use. Handlers run last first, so the later this is called, the more it skips.
    pub fn guard_exit() {
        unsafe extern "C" {
            fn on_exit(handler: extern "C" fn(libc::c_int, usize), argument: usize) -> libc::c_int;
        }
        extern "C" fn handler(status: libc::c_int, _: usize) {
            if crate::access::gate::has_other_threads() {
                // SAFETY: a null stream means all of C's. Rust's standard output has been flushed already.
                unsafe {
                    libc::fflush(std::ptr::null_mut());
                    libc::_exit(status)
                }
            }
        }
        if is_in_executable(handler as *const () as usize) {
            // SAFETY: code in the executable is never unloaded.
            unsafe { on_exit(handler, 0) };
        }
    }

    /// Has the main thread guard the exit as it ends, which is just before the exit handlers run.
    /// A guard from load time alone would come after the statics that ops build at their first call.
    extern "C" fn guard_exit_of_main() {
        struct Ending;
        impl Drop for Ending {
            fn drop(&mut self) {
                guard_exit();
            }
        }
        thread_local!(static ENDING: Ending = const { Ending });
        ENDING.with(|_| ());
    }

    // SAFETY: the loader calls this section's entries as C functions, and this one needs nothing set up.
    #[unsafe(link_section = ".init_array")]
    #[used]
    static BEFORE_MAIN: extern "C" fn() = guard_exit_of_main;

    pub use libmimalloc_sys::{mi_any_heap_contains, mi_free, mi_malloc_aligned};
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod target {
    use super::*;
    use std::ffi::c_void;

    pub const SUPPORTED: bool = false;

    /// No library opens on this target.
    pub enum SharedLibrary {}

    #[allow(missing_docs)]
    impl SharedLibrary {
        pub fn open(_: &Path) -> Result<SharedLibrary, String> {
            Err(UNSUPPORTED.to_owned())
        }
        pub fn resident(_: &Path) -> Option<SharedLibrary> {
            None
        }
        pub fn address(&self, _: &CStr) -> Option<usize> {
            match *self {}
        }
        pub fn file_of(&self, _: &CStr) -> Option<PathBuf> {
            match *self {}
        }
    }

    pub fn physical_memory() -> usize {
        0
    }
    pub fn is_in_executable(_: usize) -> bool {
        true
    }
    pub fn is_in_python() -> bool {
        false
    }
    pub fn can_fence_every_thread() -> bool {
        false
    }
    pub fn fence_every_thread() {}
    pub fn guard_exit() {}
    pub unsafe extern "C" fn mi_free(_: *mut c_void) {}
    pub unsafe fn mi_any_heap_contains(_: *const c_void) -> bool {
        false
    }
    pub unsafe fn mi_malloc_aligned(_: usize, _: usize) -> *mut c_void {
        std::ptr::null_mut()
    }
}

pub use target::*;

pub const UNSUPPORTED: &str = "opforge loads libraries on x86-64 Linux only";

impl SharedLibrary {
    /// Opens a file, after refusing what would crash the loader: it maps a truncated file, then faults.
    pub fn open_file(path: &Path) -> Result<SharedLibrary, String> {
        use std::io::Read;
        let mut file = std::fs::File::open(path).map_err(|error| error.to_string())?;
        let mut header = [0; 64];
        if file.read_exact(&mut header).is_err() || !header.starts_with(b"\x7fELF\x02") {
            return Err("it is not a 64-bit ELF shared library".to_owned());
        }
        let field =
            |at: usize, bytes: usize| header[at..at + bytes].iter().rfold(0, |n, &b| n << 8 | u64::from(b));
        let section_table_end = field(0x28, 8).saturating_add(field(0x3a, 2) * field(0x3c, 2));
        let length = file.metadata().map_err(|error| error.to_string())?.len();
        if length < section_table_end {
            return Err(format!(
                "the file is truncated: it has {length} of at least {section_table_end} bytes"
            ));
        }
        SharedLibrary::open(&std::path::absolute(path).map_err(|error| error.to_string())?)
    }
}
