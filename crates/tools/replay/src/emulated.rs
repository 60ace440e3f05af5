//! A run under qemu-user. The emulator is traced like any program, so that it leaves nothing behind, while a
//! second thread watches the program inside it.

use std::io::{self, ErrorKind};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use nix::libc::{AT_ENTRY, AT_HWCAP};
use nix::unistd::Pid;
use surely_image::Machine;
use surely_model::Goal;

use crate::hidden_socket::HiddenSocket;
use crate::launch::Launcher;
use crate::mappings::{Libraries, Mappings};
use crate::remote::{Remote, unexpected};
use crate::run::{HIJACK_MARKER, Notice, Outcome, Run, StartUp};
use crate::watch::{Debuggee, Watcher};
use crate::{ReplayError, Stdin};

/// With any other limit, qemu makes a file for its guest's dump.
const CORE_LIMIT: u64 = 0;
const SIGTRAP: u8 = 5;
/// In the status register of ARM.
const THUMB: u64 = 1 << 5;

/// An emulator, and the indices of its registers among those that it sends.
pub(crate) struct Emulator {
    pub name: &'static str,
    word: usize,
    program_counter: usize,
    link: usize,
    /// The first argument, which is also the result.
    argument: usize,
}

impl Emulator {
    pub fn of(machine: Machine) -> Option<&'static Self> {
        match machine {
            Machine::X86_64 | Machine::X86 => None,
            Machine::Arm => {
                Some(&Self { name: "qemu-arm", word: 4, program_counter: 15, link: 14, argument: 0 })
            }
            Machine::AArch64 => {
                Some(&Self { name: "qemu-aarch64", word: 8, program_counter: 32, link: 30, argument: 0 })
            }
            Machine::RiscV64 => {
                Some(&Self { name: "qemu-riscv64", word: 8, program_counter: 32, link: 1, argument: 10 })
            }
        }
    }

    pub fn run(
        &self,
        launcher: &Launcher,
        stdin: Stdin,
        libraries: &mut Libraries,
    ) -> Result<Outcome, ReplayError> {
        let folder = tempfile::tempdir().map_err(ReplayError::Start)?;
        let socket = folder.path().join("qemu");
        let mut command = launcher.emulated_command(self.name, &socket)?;
        let mut hidden = HiddenSocket::of(&mut command).map_err(ReplayError::Start)?;
        let run = Run::start(launcher.replay, command, stdin, CORE_LIMIT)?;
        let (process, is_over, mut start_up) = (run.root().0, AtomicBool::new(false), StartUp::Unmapped);
        let (sender, receiver) = mpsc::channel();
        // It must outlive the run: if we hang up, the program goes on from its breakpoint.
        let mut connection = None;
        let ending = std::thread::scope(|scope| {
            scope.spawn(|| {
                let watched = connect(&socket, &is_over).map_err(ReplayError::from).and_then(|remote| {
                    let remote = connection.insert(remote);
                    let guest = Guest { emulator: self, launcher, process, remote, bias: 0, capabilities: 0 };
                    guest.watch(libraries, &mut start_up)
                });
                // If the emulator has hung up, its exit status tells the rest.
                if !matches!(&watched, Err(ReplayError::Trace(error)) if is_hang_up(error)) {
                    let _ = sender.send(watched);
                }
            });
            let ending = run.finish(|notice| {
                if let Notice::Stopped(thread, event) = notice {
                    hidden.handle(thread, event)?;
                }
                receiver.try_recv().unwrap_or(Ok(None))
            });
            is_over.store(true, Ordering::Relaxed);
            ending
        });
        ending?.judge(launcher.replay, start_up)
    }

    fn word_at(&self, bytes: &[u8], index: usize) -> io::Result<u64> {
        let word = bytes.chunks_exact(self.word).nth(index).ok_or_else(unexpected)?;
        Ok(word.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    fn set_word_at(&self, bytes: &mut [u8], index: usize, value: u64) -> io::Result<()> {
        let word = bytes.chunks_exact_mut(self.word).nth(index).ok_or_else(unexpected)?;
        word.copy_from_slice(&value.to_le_bytes()[..self.word]);
        Ok(())
    }
}

fn connect(socket: &Path, is_over: &AtomicBool) -> io::Result<Remote> {
    while !is_over.load(Ordering::Relaxed) {
        match UnixStream::connect(socket) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => {
                std::thread::sleep(Duration::from_micros(500));
            }
            connected => return connected.map(Remote::new),
        }
    }
    Err(ErrorKind::UnexpectedEof.into())
}

fn is_hang_up(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe | ErrorKind::ConnectionReset)
}

/// The program inside an emulator.
struct Guest<'a> {
    emulator: &'a Emulator,
    launcher: &'a Launcher<'a>,
    process: Pid,
    remote: &'a mut Remote,
    bias: u64,
    /// What a resolver is told of the processor.
    capabilities: u64,
}

impl Guest<'_> {
    /// Runs it until it gets to a place or is hijacked, or else to its end.
    fn watch(
        mut self,
        libraries: &mut Libraries,
        start_up: &mut StartUp,
    ) -> Result<Option<Outcome>, ReplayError> {
        let (replay, emulator, vector) =
            (self.launcher.replay, self.emulator, self.remote.auxiliary_vector()?);
        let auxiliary = |key| {
            let mut pairs = vector.chunks_exact(2 * emulator.word);
            let pair = pairs.find(|pair| emulator.word_at(pair, 0).is_ok_and(|found| found == key));
            emulator.word_at(pair.unwrap_or_default(), 1)
        };
        let machine = replay.image.machine();
        let bias = machine.code_address(auxiliary(AT_ENTRY)?).wrapping_sub(replay.image.entry());
        (self.bias, self.capabilities) = (bias, auxiliary(AT_HWCAP)?);
        // A jump on ARM or RISC-V drops the lowest bit of its target.
        let marker = HIJACK_MARKER & !u64::from(machine != Machine::AArch64);

        let (mut watcher, mut deliver) = (Watcher::new(replay, self, bias)?, 0);
        loop {
            *start_up = watcher.start_up();
            let Some(signal) = watcher.debuggee.remote.resume(deliver)? else { return Ok(None) };
            let address =
                emulator.word_at(&watcher.debuggee.remote.registers()?, emulator.program_counter)?;
            deliver = signal;
            match watcher.outcome_at(address) {
                Some(outcome) if signal == SIGTRAP => return Ok(Some(outcome)),
                _ if *replay.goal == Goal::Hijack && address == marker => return Ok(Some(Outcome::Hit)),
                _ if signal == SIGTRAP && watcher.holds_at(address) => {
                    watcher.advance(libraries)?;
                    deliver = 0;
                }
                _ => {}
            }
        }
    }
}

impl Debuggee for Guest<'_> {
    type Registers = Vec<u8>;

    fn set_breakpoint(&mut self, address: u64) -> io::Result<()> {
        self.remote.set_breakpoint(address)
    }

    fn clear_breakpoint(&mut self, address: u64) -> io::Result<()> {
        self.remote.clear_breakpoint(address)
    }

    fn save_registers(&mut self) -> io::Result<Vec<u8>> {
        self.remote.registers()
    }

    fn restore_registers(&mut self, saved: &Vec<u8>) -> io::Result<()> {
        self.remote.set_registers(saved)
    }

    fn call_resolver(&mut self, pointer: u64) -> io::Result<()> {
        let (emulator, machine) = (self.emulator, self.launcher.replay.image.machine());
        let mut registers = self.remote.registers()?;
        let mut back = emulator.word_at(&registers, emulator.program_counter)?;
        if machine == Machine::Arm {
            let last = registers.len() / emulator.word - 1;
            let status = emulator.word_at(&registers, last)?;
            back |= u64::from(status & THUMB != 0);
            emulator.set_word_at(&mut registers, last, status & !THUMB | ((pointer & 1) * THUMB))?;
        }
        emulator.set_word_at(&mut registers, emulator.link, back)?;
        emulator.set_word_at(&mut registers, emulator.argument, self.capabilities)?;
        emulator.set_word_at(&mut registers, emulator.program_counter, machine.code_address(pointer))?;
        self.remote.set_registers(&registers)
    }

    fn result(&mut self) -> io::Result<u64> {
        self.emulator.word_at(&self.remote.registers()?, self.emulator.argument)
    }

    fn mappings(&mut self) -> io::Result<Mappings> {
        let (path, image) = (&self.launcher.canonical_path, self.launcher.replay.image);
        let mappings = Mappings::of(self.process)?.of_guest(path, image, self.bias);
        mappings.ok_or_else(|| io::Error::other("the program is not among qemu's mappings"))
    }
}
