//! The system calls that a traced process is stopped at, and what each of them means.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use libc::{c_long, pid_t, sock_filter};

use super::Access::{self, List, Look, Overwrite, Read, Rename, Replace, Run, Update};
use super::Event;

/// The kernel's AUDIT_ARCH of this machine. On any other, every call is an unknown one.
const ARCHITECTURE: u32 = if cfg!(target_arch = "x86_64") {
    0xc000_003e
} else if cfg!(target_arch = "aarch64") {
    0xc000_00b7
} else {
    0
};
/// The table below was made from the calls before this number, which is `fchmodat2`.
const FIRST_UNKNOWN: u32 = 452;
const GET_SYSCALL_INFO: c_long = 0x420e;

/// Which arguments name a file.
#[derive(Clone, Copy)]
enum Name {
    /// A path, from the working directory.
    Path(usize),
    /// A folder's descriptor, and then a path from there.
    At(usize),
    Descriptor(usize),
}
use Name::{At, Descriptor, Path};

#[derive(Clone, Copy)]
enum Meaning {
    One(Access, Name),
    Two([(Access, Name); 2]),
    /// With the position of its flags.
    Open(Name, usize),
    /// `openat2`, whose flags are in a structure.
    OpenWithStructure,
    SetTimes,
    Connect,
    Trace,
    Other(&'static str),
}
use Meaning::{One, Open, Other, Two};

const ATTRIBUTES: Meaning = Other("sets a file's owner, time or attributes");
const SPECIAL_FILE: Meaning = Other("makes a special file");
const SHARES: Meaning = Other("uses memory or a queue that is shared with other processes");
const MOUNTS: Meaning = Other("changes its view of the file system");
const NETWORK: Meaning = Other("uses a socket");

const CALLS: &[(c_long, Meaning)] = &[
    (libc::SYS_openat, Open(At(0), 2)),
    (libc::SYS_newfstatat, One(Look, At(0))),
    (libc::SYS_statx, One(Look, At(0))),
    (libc::SYS_faccessat, One(Look, At(0))),
    (libc::SYS_faccessat2, One(Look, At(0))),
    (libc::SYS_readlinkat, One(Look, At(0))),
    (libc::SYS_chdir, One(Look, Path(0))),
    (libc::SYS_statfs, One(Look, Path(0))),
    (libc::SYS_getxattr, One(Look, Path(0))),
    (libc::SYS_lgetxattr, One(Look, Path(0))),
    (libc::SYS_getdents64, One(List, Descriptor(0))),
    (libc::SYS_execve, One(Run, Path(0))),
    (libc::SYS_execveat, One(Run, At(0))),
    (libc::SYS_truncate, One(Update, Path(0))),
    (libc::SYS_fchmodat, One(Update, At(0))),
    (libc::SYS_unlinkat, One(Replace, At(0))),
    (libc::SYS_mkdirat, One(Rename, At(0))),
    (libc::SYS_symlinkat, One(Rename, At(1))),
    (libc::SYS_linkat, Two([(Read, At(0)), (Rename, At(2))])),
    (libc::SYS_renameat2, Two([(Rename, At(0)), (Rename, At(2))])),
    (libc::SYS_openat2, Meaning::OpenWithStructure),
    (libc::SYS_utimensat, Meaning::SetTimes),
    (libc::SYS_connect, Meaning::Connect),
    (libc::SYS_ptrace, Meaning::Trace),
    (libc::SYS_bind, NETWORK),
    (libc::SYS_sendto, NETWORK),
    (libc::SYS_fchownat, ATTRIBUTES),
    (libc::SYS_setxattr, ATTRIBUTES),
    (libc::SYS_lsetxattr, ATTRIBUTES),
    (libc::SYS_removexattr, ATTRIBUTES),
    (libc::SYS_lremovexattr, ATTRIBUTES),
    (libc::SYS_mknodat, SPECIAL_FILE),
    (libc::SYS_shmget, SHARES),
    (libc::SYS_msgget, SHARES),
    (libc::SYS_semget, SHARES),
    (libc::SYS_mq_open, SHARES),
    (libc::SYS_mount, MOUNTS),
    (libc::SYS_chroot, MOUNTS),
    (libc::SYS_pivot_root, MOUNTS),
    (libc::SYS_setns, MOUNTS),
    (libc::SYS_move_mount, MOUNTS),
    (libc::SYS_open_by_handle_at, MOUNTS),
    (libc::SYS_io_uring_setup, Other("uses io_uring")),
];

/// The calls that newer architectures do without.
#[cfg(target_arch = "x86_64")]
const OLDER_CALLS: &[(c_long, Meaning)] = &[
    (libc::SYS_open, Open(Path(0), 1)),
    (libc::SYS_stat, One(Look, Path(0))),
    (libc::SYS_lstat, One(Look, Path(0))),
    (libc::SYS_access, One(Look, Path(0))),
    (libc::SYS_readlink, One(Look, Path(0))),
    (libc::SYS_getdents, One(List, Descriptor(0))),
    (libc::SYS_creat, One(Overwrite, Path(0))),
    (libc::SYS_chmod, One(Update, Path(0))),
    (libc::SYS_unlink, One(Replace, Path(0))),
    (libc::SYS_rmdir, One(Replace, Path(0))),
    (libc::SYS_mkdir, One(Rename, Path(0))),
    (libc::SYS_symlink, One(Rename, Path(1))),
    (libc::SYS_link, Two([(Read, Path(0)), (Rename, Path(1))])),
    (
        libc::SYS_rename,
        Two([(Rename, Path(0)), (Replace, Path(1))]),
    ),
    (libc::SYS_renameat, Two([(Rename, At(0)), (Replace, At(2))])),
    (libc::SYS_chown, ATTRIBUTES),
    (libc::SYS_lchown, ATTRIBUTES),
    (libc::SYS_utime, ATTRIBUTES),
    (libc::SYS_utimes, ATTRIBUTES),
    (libc::SYS_futimesat, ATTRIBUTES),
    (libc::SYS_mknod, SPECIAL_FILE),
];
/// `renameat`, for which the libc crate has no name here.
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[(c_long, Meaning)] = &[(38, Two([(Rename, At(0)), (Replace, At(2))]))];

fn calls() -> impl Iterator<Item = &'static (c_long, Meaning)> {
    CALLS.iter().chain(OLDER_CALLS)
}

/// From now on, this process and its descendants stop at the calls above, and at unknown ones.
pub(super) fn install_filter() {
    let instruction = |code: u32, k: u32, jt: usize, jf: usize| sock_filter {
        code: code as u16,
        jt: jt as u8,
        jf: jf as u8,
        k,
    };
    let load = |offset| instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    let (count, equals) = (calls().count(), libc::BPF_JMP | libc::BPF_JEQ);
    // The offsets are those of `arch` and `nr` in `seccomp_data`. Each jump is to the last instruction.
    let mut program = vec![
        load(4),
        instruction(equals, ARCHITECTURE, 0, count + 3),
        load(0),
        instruction(libc::BPF_JMP | libc::BPF_JGE, FIRST_UNKNOWN, count + 1, 0),
    ];
    let tests = calls().enumerate();
    program
        .extend(tests.map(|(at, (number, _))| instruction(equals, *number as u32, count - at, 0)));
    let actions = [libc::SECCOMP_RET_ALLOW, libc::SECCOMP_RET_TRACE];
    program.extend(actions.map(|action| instruction(libc::BPF_RET, action, 0, 0)));
    let filter = libc::sock_fprog {
        len: program.len() as u16,
        filter: program.as_mut_ptr(),
    };
    // SAFETY: `filter` and its instructions outlive the call, which copies them. The flag keeps the
    // kernel from turning on a mitigation that would slow the compiler down.
    unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize);
        let (mode, flags) = (
            libc::SECCOMP_SET_MODE_FILTER,
            libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW,
        );
        libc::syscall(libc::SYS_seccomp, mode, flags, &filter);
    }
}

/// The kernel's `ptrace_syscall_info`, as far as a stop by seccomp needs it.
#[repr(C)]
#[derive(Default)]
struct SyscallInfo {
    _operation: u32,
    architecture: u32,
    _pointers: [u64; 2],
    number: u64,
    arguments: [u64; 6],
}

/// Reports the call at which `pid` is stopped.
pub(super) fn describe(pid: pid_t, observe: &mut dyn FnMut(Event)) {
    let (mut info, size) = (SyscallInfo::default(), size_of::<SyscallInfo>());
    // SAFETY: the kernel writes at most `size` bytes, and any bytes are a valid `SyscallInfo`.
    unsafe { libc::syscall(libc::SYS_ptrace, GET_SYSCALL_INFO, pid, size, &raw mut info) };
    let call = Call {
        pid,
        arguments: info.arguments,
    };
    let known = calls().find(|(number, _)| *number as u64 == info.number);
    match known.filter(|_| info.architecture == ARCHITECTURE) {
        Some((_, meaning)) if call.report(*meaning, observe).is_some() => {}
        Some(_) => observe(Event::Other("names a file in a way that we cannot read")),
        None => observe(Event::Other("makes a system call that we do not know")),
    }
}

/// Reports what the kernel itself has just opened to start a program: its file and its loader.
pub(super) fn describe_loaded(pid: pid_t, observe: &mut dyn FnMut(Event)) {
    let Ok(maps) = fs::read(format!("/proc/{pid}/maps")) else {
        return observe(Event::Other("starts a program that we cannot look into"));
    };
    for line in maps.split(|&byte| byte == b'\n') {
        if let Some(start) = line.iter().position(|&byte| byte == b'/') {
            let path = OsString::from_vec(line[start..].to_vec());
            observe(Event::Path(Read, path.into()));
        }
    }
}

struct Call {
    pid: pid_t,
    arguments: [u64; 6],
}

impl Call {
    /// `None` if its arguments cannot be read.
    fn report(&self, meaning: Meaning, observe: &mut dyn FnMut(Event)) -> Option<()> {
        let mut one = |access, name| {
            match self.path(name)? {
                Some(path) => observe(Event::Path(access, path)),
                // It is about an open file, whose opening was reported.
                None if matches!(access, Look | Update) => {}
                None => return None,
            }
            Some(())
        };
        match meaning {
            One(access, name) => one(access, name)?,
            Two(both) => both
                .into_iter()
                .try_for_each(|(access, name)| one(access, name))?,
            Open(name, flags) => one(access_of(self.arguments[flags] as i32), name)?,
            Meaning::OpenWithStructure => {
                let flags = u64::from_ne_bytes(self.bytes(self.arguments[2], 8)?.try_into().ok()?);
                one(access_of(flags as i32), At(0))?;
            }
            // Without times it is a `touch`.
            Meaning::SetTimes if self.arguments[2] == 0 => one(Update, At(0))?,
            Meaning::SetTimes => self.report(ATTRIBUTES, observe)?,
            // The C library looks for a name service's socket, which is a failed look-up as a rule.
            Meaning::Connect => match self.socket_path() {
                Some(path) => observe(Event::Path(Read, path)),
                None => self.report(NETWORK, observe)?,
            },
            Meaning::Trace => observe(Event::Trace),
            Other(what) => observe(Event::Other(what)),
        }
        Some(())
    }

    /// The inner `None` is an empty path.
    fn path(&self, name: Name) -> Option<Option<PathBuf>> {
        let (folder, text) = match name {
            Descriptor(at) => return self.folder(self.arguments[at] as i32).map(Some),
            Path(at) => (libc::AT_FDCWD, self.arguments[at]),
            At(at) => (self.arguments[at] as i32, self.arguments[at + 1]),
        };
        let path = if text == 0 {
            PathBuf::new()
        } else {
            self.string(text)?
        };
        Some(match path {
            _ if path.as_os_str().is_empty() => None,
            _ if path.is_absolute() => Some(path),
            _ => Some(self.folder(folder)?.join(path)),
        })
    }

    fn folder(&self, descriptor: i32) -> Option<PathBuf> {
        let link = match descriptor {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.pid),
            _ => format!("/proc/{}/fd/{descriptor}", self.pid),
        };
        fs::read_link(link).ok().filter(|path| path.is_absolute())
    }

    fn socket_path(&self) -> Option<PathBuf> {
        let family = self.bytes(self.arguments[1], 2)?;
        let is_local = family == (libc::AF_UNIX as u16).to_ne_bytes();
        let path = is_local.then(|| self.string(self.arguments[1] + 2))??;
        path.is_absolute().then_some(path)
    }

    fn string(&self, mut address: u64) -> Option<PathBuf> {
        // A piece never crosses the end of a page, since the next one may not be mapped.
        const PIECE: u64 = 512;
        let mut text = Vec::new();
        while text.len() <= libc::PATH_MAX as usize {
            let piece = self.bytes(address, (PIECE - address % PIECE) as usize)?;
            let end = piece.iter().position(|&byte| byte == 0);
            text.extend(&piece[..end.unwrap_or(piece.len())]);
            if end.is_some() {
                return Some(OsString::from_vec(text).into());
            }
            address += piece.len() as u64;
        }
        None
    }

    fn bytes(&self, address: u64, length: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0u8; length];
        let span = |iov_base| libc::iovec {
            iov_base,
            iov_len: length,
        };
        let (ours, theirs) = (span(bytes.as_mut_ptr().cast()), span(address as *mut _));
        // SAFETY: `ours` is a buffer of that length, and the kernel checks the other address.
        let read = unsafe { libc::process_vm_readv(self.pid, &ours, 1, &theirs, 1, 0) };
        (read == length as isize).then_some(bytes)
    }
}

fn access_of(flags: i32) -> Access {
    match flags {
        _ if flags & libc::O_PATH != 0 || flags & libc::O_TMPFILE == libc::O_TMPFILE => Look,
        _ if flags & (libc::O_TRUNC | libc::O_EXCL) == libc::O_TRUNC => Overwrite,
        _ if flags & (libc::O_ACCMODE | libc::O_CREAT) != 0 => Update,
        _ => Read,
    }
}
