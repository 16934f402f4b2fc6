//! Kernels on the host devices. Bundled ones are in the binary; others need a C compiler.
#![allow(unsafe_code)]

use std::ffi::OsString;
use std::hash::Hash;
use std::os::unix::fs::MetadataExt;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs, io, thread};

use harness_source::{C_FLAGS, Dialect, Language, Source, compile_once};

use super::Host;
use super::device::{GRID, Refusal, THREADS};
use super::memory::{address, kernel_can_use};
use super::queue::Work;
use super::raw::{self, Entry};
use crate::ffi::{Library, c_string};
use crate::grid::Piece;
use crate::{Arg, Compiler, Context, Error, Kernel, Launch, Program, Queue, Result};

/// A launch of fewer items stays on its queue's thread.
const ITEMS_WORTH_THREADS: u64 = 1024;

/// For a user's kernels. A helper function is its own, though the C library may have its name, and
/// one that is missing is an error now rather than a crash when it is called.
const LIBRARY_FLAGS: [&str; 6] = [
    "-O2",
    "-shared",
    "-fPIC",
    "-fgnu89-inline",
    "-Werror=implicit-function-declaration",
    "-Wl,-Bsymbolic,--no-undefined",
];

enum HostProgram {
    Bundled(&'static str),
    Compiled(Library),
}

fn compiler() -> Command {
    let mut command = Command::new(env::var_os("CC").unwrap_or_else(|| OsString::from("cc")));
    command.stdin(Stdio::null());
    command
}

/// A test may name a compiler of its own by a path, and another test a different file by the same.
fn compiler_identity() -> impl Hash {
    let name = env::var_os("CC");
    let file = name.as_ref().and_then(|name| fs::metadata(name).ok());
    (name, file.map(|it| (it.ino(), it.ctime(), it.ctime_nsec())))
}

pub fn can_build(language: Language) -> Result<()> {
    static FOUND: LazyLock<io::Result<()>> = LazyLock::new(|| {
        // That it starts is enough, and waiting for its answer would delay every run.
        let mut started = compiler()
            .arg("--version")
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()?;
        let _if_it_still_runs = started.kill();
        started.wait().map(drop)
    });
    if language != Language::Portable {
        return Err(Error::Unsupported(format!(
            "the host devices cannot run {language}"
        )));
    }
    FOUND.as_ref().copied().map_err(|error| {
        Error::Unsupported(format!(
            "the host devices need a C compiler, `cc` or $CC: {error}"
        ))
    })
}

pub fn build(context: &Context, device: usize, source: &Source) -> Result<Program> {
    context.require(device)?;
    let native = match source {
        Source::Bundled(file) => HostProgram::Bundled(file.name),
        _ => HostProgram::Compiled(load(&Host.compile(device, source)?)?),
    };
    Ok(Program::new(context, device, source, native))
}

fn failed(error: io::Error) -> Error {
    let log = format!("cannot compile for the host: {error}");
    Error::Build { log }
}

impl Compiler for Host {
    fn compile(&self, _device: usize, source: &Source) -> Result<Vec<u8>> {
        can_build(source.language())?;
        let text = source.text_for(Dialect::C).unwrap_or_default();
        compile_once(&text, source.options(), compiler_identity(), || {
            let folder = tempfile::tempdir().map_err(failed)?;
            let [input, output] = ["kernel.c", "output.so"].map(|name| folder.path().join(name));
            fs::write(&input, &text).map_err(failed)?;
            let mut command = compiler();
            command.args(C_FLAGS).args(LIBRARY_FLAGS);
            command.args(source.options()).arg(input);
            let ran = command.args(["-lm", "-o"]).arg(&output).output();
            let ran = ran.map_err(failed)?;
            if !ran.status.success() {
                let log = String::from_utf8_lossy(&ran.stderr).into_owned();
                return Err(Error::Build { log });
            }
            fs::read(&output).map_err(failed)
        })
    }
}

fn load(code: &[u8]) -> Result<Library> {
    let folder = tempfile::tempdir().map_err(failed)?;
    let library = folder.path().join("kernel.so");
    fs::write(&library, code).map_err(failed)?;
    Library::open(&[library]).map_err(|error| Error::Build {
        log: error.to_string(),
    })
}

pub fn kernel(program: &Program, name: &str) -> Result<Kernel> {
    let entry = match program.native() {
        HostProgram::Bundled(file) => raw::bundled_entry(file, name),
        HostProgram::Compiled(library) => {
            let symbol = library.symbol(&c_string(format!("harness_run_{name}"))?);
            // SAFETY: the prelude gives every symbol of this name that type, and null is `None`.
            unsafe { std::mem::transmute::<*mut std::ffi::c_void, Option<Entry>>(symbol) }
        }
    };
    let entry = entry.ok_or(Refusal::InvalidKernel.of("host_kernel"))?;
    Ok(Kernel::new(program, name, None, entry))
}

/// The work of a launch that was admitted to `queue`.
pub fn work(queue: &Queue, launch: &Launch) -> Result<Work> {
    let mut args = Vec::new();
    for arg in &launch.args {
        args.push(match arg {
            Arg::Memory(memory) => {
                Refusal::InvalidMemory.unless(kernel_can_use(queue, memory), "host_launch")?;
                address(&memory.at(0)).to_ne_bytes().into()
            }
            scalar => scalar.bytes(),
        });
    }
    let pieces = GRID.pieces(launch)?;
    pieces.iter().try_for_each(within_limits)?;
    let items = launch
        .range
        .iter()
        .fold(1, |all, size| size.saturating_mul(all));
    let threads = if items < ITEMS_WORTH_THREADS {
        1
    } else {
        *THREADS
    };
    let entry = *launch.kernel.native::<Entry>();
    Ok(Box::new(move || {
        let share = |thread| run_share(entry, &pieces, &args, thread, threads);
        let all_ran = thread::scope(|scope| {
            let others: Vec<_> = (1..threads)
                .map(|thread| scope.spawn(move || share(thread)))
                .collect();
            share(0)
                & others
                    .into_iter()
                    .all(|other| other.join().unwrap_or(false))
        });
        Refusal::OutOfResources.unless(all_ran, "host_launch")
    }))
}

fn within_limits(piece: &Piece) -> Result<()> {
    let within = |sizes: [u64; 3], most: [u64; 3]| (0..3).all(|d| sizes[d] <= most[d]);
    let group =
        within(piece.group, GRID.group) && piece.group.iter().product::<u64>() <= GRID.group_total;
    Refusal::InvalidGroup.unless(group, "host_launch")?;
    Refusal::InvalidGrid.unless(within(piece.groups, GRID.groups), "host_launch")
}

/// Runs one thread's share of each piece's groups.
fn run_share(entry: Entry, pieces: &[Piece], args: &[Vec<u8>], thread: u64, threads: u64) -> bool {
    let args: Vec<_> = args.iter().map(|bytes| bytes.as_ptr()).collect();
    pieces.iter().all(|piece| {
        let groups = u128::from(piece.groups.iter().product::<u64>());
        let [first, end] =
            [thread, thread + 1].map(|n| (groups * u128::from(n) / u128::from(threads)) as u64);
        // SAFETY: the arguments fit the kernel's signature, and the queue keeps their memory alive.
        // What a kernel does with them is its own affair, as on any device.
        first == end || unsafe { entry(piece, args.as_ptr(), first, end) } == 0
    })
}
