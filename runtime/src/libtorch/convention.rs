//! The x86-64 System V calling convention, and catching C++ exceptions. Another CPU is another such file.
//!
//! One naked function makes every call that can throw. It loads registers and stack from a [`Frame`] and
//! has its own unwind table, so no Rust frame is ever unwound and `panic = "abort"` builds work.

use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Release};

const INTEGER_REGISTERS: usize = 6;
const FLOAT_REGISTERS: usize = 8;
const FIRST_STACK_WORD: usize = INTEGER_REGISTERS + FLOAT_REGISTERS;
const STACK_WORDS: usize = 66;

/// The index of a word in a [`Frame`].
pub type Slot = u8;

/// The integer registers, the float registers, then the stack.
#[repr(C)]
pub struct Frame([MaybeUninit<u64>; FIRST_STACK_WORD + STACK_WORDS]);

/// What came back in registers.
pub struct Returned {
    pub integer: u64,
    pub float: f64,
}

/// An exception in flight, and the [`Clause`] that matched it.
#[repr(C)]
pub struct Thrown {
    pub exception: usize,
    clause: usize,
}

#[derive(PartialEq)]
pub enum Clause {
    TorchError,
    StdException,
    Anything,
}

impl Thrown {
    pub fn clause(&self) -> Clause {
        match self.clause as u32 {
            1 => Clause::TorchError,
            2 => Clause::StdException,
            _ => Clause::Anything,
        }
    }
}

impl Frame {
    #[inline(always)]
    pub fn new() -> Frame {
        Frame([const { MaybeUninit::uninit() }; _])
    }

    /// A frame of integers and pointers only, with its count of stack words.
    #[inline(always)]
    pub fn of_integers(words: &[u64]) -> (Frame, usize) {
        let (mut frame, mut placement) = (Frame::new(), Placement::default());
        words.iter().for_each(|&word| frame.set(placement.integers(1), word));
        (frame, placement.stack)
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, word: u64) {
        self.0[usize::from(slot)].write(word);
    }

    /// # Safety
    /// The frame and `stack_words` must hold valid arguments for `function`, and [`catch_with`] must have run.
    #[inline(always)]
    pub unsafe fn call(&mut self, function: usize, stack_words: usize) -> Result<Returned, Thrown> {
        // SAFETY: the caller vouches for the call. After a normal return `enter` has written both words.
        unsafe {
            let thrown = machine::enter(self, function, stack_words);
            if thrown.exception != 0 {
                return Err(thrown);
            }
            let float = f64::from_bits(self.0[INTEGER_REGISTERS].assume_init());
            Ok(Returned { integer: self.0[0].assume_init(), float })
        }
    }
}

/// Hands out slots, left to right, as a C++ compiler would.
#[derive(Default)]
pub struct Placement {
    integers: usize,
    floats: usize,
    stack: usize,
}

impl Placement {
    /// A value of one or two integer words. It is never split between registers and the stack.
    #[inline(always)]
    pub fn integers(&mut self, words: usize) -> Slot {
        if self.integers + words > INTEGER_REGISTERS {
            return self.memory(words);
        }
        self.integers += words;
        (self.integers - words) as Slot
    }

    pub fn float(&mut self) -> Slot {
        if self.floats == FLOAT_REGISTERS {
            return self.memory(1);
        }
        self.floats += 1;
        (INTEGER_REGISTERS + self.floats - 1) as Slot
    }

    /// A struct of a float and an integer.
    pub fn float_and_integer(&mut self) -> (Slot, Slot) {
        if self.floats == FLOAT_REGISTERS || self.integers == INTEGER_REGISTERS {
            return (self.memory(1), self.memory(1));
        }
        (self.float(), self.integers(1))
    }

    /// A trivially copyable value of more than two words.
    #[inline(always)]
    pub fn memory(&mut self, words: usize) -> Slot {
        self.stack += words;
        (FIRST_STACK_WORD + self.stack - words) as Slot
    }

    /// The words that go on the stack, if a frame has room for them.
    pub fn stack_words(&self) -> Option<usize> {
        (self.stack <= STACK_WORDS).then_some(self.stack)
    }
}

static PERSONALITY: AtomicUsize = AtomicUsize::new(0);

/// `enter`'s exception table. Filling it at run time needs no assembler label, so that two versions of this
/// crate can meet in one link.
static EXCEPTION_TABLE: [AtomicU8; 48] = [const { AtomicU8::new(0) }; _];

/// Points the unwind tables at libtorch's own C++ runtime and at the types to catch.
pub fn catch_with(personality: usize, torch_error: usize, std_exception: usize) {
    const ABSOLUTE: u8 = 0x00;
    const ULEB128: u8 = 0x01;
    // The landing pad is given as a base and an offset, and an offset of zero would mean none.
    let landing_base = (machine::landing_pad as *const () as usize - 1) as u64;
    let call_site = [0, 0xff, 0x7f, 1, 1]; // from 0, for 16,383 bytes: land at +1 and try action 1
    let actions = [1, 1, 2, 1, 3, 0]; // each a type, and the distance to the next action
    let types = [0, std_exception as u64, torch_error as u64].map(u64::to_le_bytes); // last to first
    let rest = [&[ULEB128, call_site.len() as u8][..], &call_site, &actions, types.as_flattened()].concat();
    let table = [&[ABSOLUTE][..], &landing_base.to_le_bytes(), &[ABSOLUTE, rest.len() as u8], &rest].concat();
    EXCEPTION_TABLE.iter().zip(table).for_each(|(cell, byte)| cell.store(byte, Release));
    PERSONALITY.store(personality, Release);
}

/// The integer arguments of a call from C++.
pub type Registers = [u64; INTEGER_REGISTERS];

/// Rust code that C++ calls, and that may throw once no Rust frame is left.
pub trait Target {
    /// If this returns 0, the call returns its first register. Otherwise it jumps to the returned function, with
    /// the registers as this left them.
    ///
    /// # Safety
    /// The registers must hold the arguments of the C++ function that this stands for.
    unsafe extern "C" fn body(registers: &mut Registers) -> usize;
}

/// The function to give to C++.
pub fn entry<T: Target>() -> u64 {
    machine::entry::<T> as *const () as u64
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod machine {
    use super::*;
    use core::arch::naked_asm;

    #[unsafe(naked)]
    pub unsafe extern "C" fn enter(frame: *mut Frame, function: usize, stack_words: usize) -> Thrown {
        naked_asm!(
            ".cfi_startproc",
            ".cfi_personality 0x9b, {personality}",
            ".cfi_lsda 0x1b, {table}",
            "push rbp",
            ".cfi_def_cfa_offset 16",
            ".cfi_offset rbp, -16",
            "mov rbp, rsp",
            ".cfi_def_cfa_register rbp",
            "push rbx",
            ".cfi_offset rbx, -24",
            "mov rbx, rdi",
            "mov r11, rsi",
            // Pad, so that the stack is 16-aligned once the words are on it.
            "test dl, 1",
            "jnz 2f",
            "push rax",
            "test rdx, rdx",
            "jz 3f",
            "2:",
            "push qword ptr [rbx + 8 * rdx + {before_stack}]",
            "dec rdx",
            "jnz 2b",
            "3:",
            "mov rdi, [rbx]",
            "mov rsi, [rbx + 8]",
            "mov rdx, [rbx + 16]",
            "mov rcx, [rbx + 24]",
            "mov r8, [rbx + 32]",
            "mov r9, [rbx + 40]",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            "movq xmm\\n, qword ptr [rbx + 48 + 8 * \\n]",
            ".endr",
            "call r11",
            "mov [rbx], rax",
            "movq qword ptr [rbx + 48], xmm0",
            "xor eax, eax",
            "mov rbx, [rbp - 8]",
            "leave",
            ".cfi_def_cfa rsp, 8",
            "ret",
            ".cfi_endproc",
            personality = sym PERSONALITY,
            table = sym EXCEPTION_TABLE,
            before_stack = const 8 * (FIRST_STACK_WORD - 1),
        )
    }

    /// Returns from `enter`. The unwinder leaves a [`Thrown`] in the two result registers.
    #[unsafe(naked)]
    pub unsafe extern "C" fn landing_pad() {
        naked_asm!("mov rbx, [rbp - 8]", "leave", "ret")
    }

    #[unsafe(naked)]
    pub unsafe extern "C" fn entry<T: Target>() {
        naked_asm!(
            ".cfi_startproc",
            ".irp register, rax, r9, r8, rcx, rdx, rsi, rdi",
            "push \\register",
            ".cfi_adjust_cfa_offset 8",
            ".endr",
            "mov rdi, rsp",
            "call {body}",
            ".irp register, rdi, rsi, rdx, rcx, r8, r9, r11",
            "pop \\register",
            ".cfi_adjust_cfa_offset -8",
            ".endr",
            "test rax, rax",
            "jz 2f",
            "jmp rax",
            "2:",
            "mov rax, rdi",
            "ret",
            ".cfi_endproc",
            body = sym T::body,
        )
    }
}

#[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
mod machine {
    pub unsafe fn enter(_: *mut super::Frame, _: usize, _: usize) -> super::Thrown {
        unreachable!("no library opens on this target")
    }

    pub fn landing_pad() {}

    pub fn entry<T: super::Target>() {}
}
