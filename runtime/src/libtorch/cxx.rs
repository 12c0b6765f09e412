//! libstdc++'s `std::string` and `std::vector`.

use super::symbol::{out, pointer, symbol, word};
use crate::{Result, ensure};
use std::ffi::CString;
use std::marker::PhantomData;

/// A `std::string`. A short one points into itself, so it is read where C++ put it.
#[repr(C)]
#[derive(Default)]
pub struct StdString {
    data: u64,
    length: usize,
    capacity_or_text: [u64; 2],
}

impl StdString {
    /// A string for a `const std::string&` parameter, valid while `text` lives.
    pub fn borrowing(text: &CString) -> StdString {
        let length = text.count_bytes();
        StdString { data: word(text.as_ptr()), length, capacity_or_text: [length as u64, 0] }
    }

    /// # Safety
    /// `call` must return a string through the pointer that it is given.
    pub unsafe fn returned_by(call: impl FnOnce(u64) -> Result<u64>) -> Result<String> {
        let mut string = StdString::default();
        call(out(&mut string))?;
        // SAFETY: the string is ours, and has not moved.
        Ok(unsafe { string.take() })
    }

    /// # Safety
    /// This must be a live string, where C++ built it.
    pub unsafe fn text(&self) -> String {
        // SAFETY: a live string has `length` bytes.
        String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(pointer(self.data), self.length) })
            .into_owned()
    }

    /// # Safety
    /// As for `text`. The string must be ours, and is dead afterwards.
    pub unsafe fn take(&mut self) -> String {
        // SAFETY: a string that does not point into itself owns a block from `operator new`.
        unsafe {
            let text = self.text();
            if self.data != word(&self.capacity_or_text) {
                delete(self.data);
            }
            text
        }
    }
}

pub fn c_text(text: &str) -> Result<CString> {
    ensure!(!text.contains('\0'), Value, "{text:?} holds a NUL character");
    Ok(CString::new(text).unwrap_or_default())
}

/// An owned `std::vector`.
#[repr(C)]
pub struct StdVector<T> {
    begin: u64,
    end: u64,
    capacity_end: u64,
    items: PhantomData<T>,
}

impl<T> StdVector<T> {
    pub fn empty() -> StdVector<T> {
        StdVector { begin: 0, end: 0, capacity_end: 0, items: PhantomData }
    }

    pub fn try_from_iter(items: impl ExactSizeIterator<Item = Result<T>>) -> Result<StdVector<T>> {
        let (count, mut vector) = (items.len(), StdVector::empty());
        let bytes = count * size_of::<T>();
        vector.begin = new(bytes)?;
        (vector.end, vector.capacity_end) = (vector.begin, vector.begin + bytes as u64);
        for item in items.take(count) {
            // SAFETY: the block has room for `count` items.
            unsafe { pointer::<T>(vector.end).write(item?) };
            vector.end += size_of::<T>() as u64;
        }
        Ok(vector)
    }

    /// The words of a `const std::vector&` that shows `items`.
    pub fn view(items: &[T]) -> [u64; 3] {
        let range = items.as_ptr_range();
        [word(range.start), word(range.end), word(range.end)]
    }

    pub fn as_mut_slice(&mut self) -> &mut [T] {
        match (self.end - self.begin) as usize / size_of::<T>() {
            0 => &mut [],
            // SAFETY: the vector owns that many items.
            length => unsafe { std::slice::from_raw_parts_mut(pointer(self.begin), length) },
        }
    }

    pub fn into_vec(mut self) -> Vec<T> {
        // SAFETY: each item is read once, and the vector then forgets them all.
        let items = self.as_mut_slice().iter().map(|item| unsafe { std::ptr::read(item) }).collect();
        self.end = self.begin;
        items
    }
}

impl<T> Drop for StdVector<T> {
    fn drop(&mut self) {
        if self.begin != 0 {
            // SAFETY: the vector owns its items, and a block from `operator new`.
            unsafe {
                std::ptr::drop_in_place(self.as_mut_slice());
                delete(self.begin);
            }
        }
    }
}

/// `operator new`, for memory that C++ will free.
pub fn new(bytes: usize) -> Result<u64> {
    // SAFETY: it takes a size.
    unsafe { symbol!(c"_Znwm").call(&[bytes as u64]) }
}

/// # Safety
/// `block` must be from `operator new`, and unused afterwards.
pub unsafe fn delete(block: u64) {
    // SAFETY: the caller's obligation. It cannot throw.
    let _ = unsafe { symbol!(c"_ZdlPv").call(&[block]) };
}
