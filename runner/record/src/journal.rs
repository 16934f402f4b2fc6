//! Writing a record.

use std::borrow::Cow;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use harness_model::{Detail, Device, FORMAT, Judgement, Problem, Slot};
use serde::Serialize;

use crate::entry::{Entry, Header, Opening};
use crate::{JOURNAL, Part, output};

/// A child that a killed runner was just starting shares its lock, until its own program runs.
const LOCK_WAIT: Duration = Duration::from_secs(1);

/// Locks a file of a run for this process. The error `WouldBlock` means that another has it.
pub fn lock_for_run(file: &File) -> io::Result<()> {
    let give_up = Instant::now() + LOCK_WAIT;
    // Some cluster file systems have no locks, and a record must still be written there.
    while let Err(TryLockError::WouldBlock) = file.try_lock() {
        if Instant::now() > give_up {
            let cause = "another harness is running it";
            return Err(io::Error::new(io::ErrorKind::WouldBlock, cause));
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

/// An open journal. It is locked, so that no second process runs the same record.
pub struct Journal {
    folder: PathBuf,
    file: File,
    pending: Vec<u8>,
    sync: bool,
    /// After a failed write the last line may be torn, and nothing may follow it.
    broken: bool,
}

impl Journal {
    /// Starts a record with its header and plan. The journal appears whole or not at all.
    pub fn create<'a>(
        folder: &Path,
        header: &Header,
        slots: impl IntoIterator<Item = &'a Slot>,
    ) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        if !folder.join(JOURNAL).exists() {
            crate::clean::refuse_strangers(folder)?;
        }
        let draft = folder.join(format!("{JOURNAL}.new"));
        let mut journal = Self::open(
            folder,
            File::options().create(true).append(true).open(&draft)?,
        )?;
        if folder.join(JOURNAL).exists() {
            fs::remove_file(&draft)?;
            return Err(io::Error::new(
                io::ErrorKind::AlreadyExists,
                "it already holds a record",
            ));
        }
        journal.file.set_len(0)?;
        let slots: Vec<_> = slots.into_iter().collect();
        let run = Header {
            planned: slots.len(),
            ..header.clone()
        };
        journal.push(&Opening {
            format: FORMAT,
            run,
        });
        for test in slots
            .chunk_by(|a, b| a.test == b.test)
            .flat_map(|test| test.chunks(4096))
        {
            journal.push(&plan_entry(test, &header.devices)?);
            if journal.pending.len() > 1 << 20 {
                journal.flush()?;
            }
        }
        journal.flush()?;
        fs::rename(draft, folder.join(JOURNAL))?;
        Ok(journal)
    }

    /// Locks the record in `folder` for a [`Journal::resume`].
    pub fn lock(folder: &Path) -> io::Result<Self> {
        Self::open(
            folder,
            File::options().append(true).open(folder.join(JOURNAL))?,
        )
    }

    /// Goes on after the last whole line of `part`, which was read under this lock.
    pub fn resume(&mut self, part: &Part, started: &str, node: &str) -> io::Result<()> {
        self.file.set_len(part.whole_bytes)?;
        self.push(&Entry::Resume {
            started: started.into(),
            node: node.into(),
        });
        self.flush()
    }

    fn open(folder: &Path, file: File) -> io::Result<Self> {
        lock_for_run(&file)?;
        Ok(Self {
            folder: folder.to_owned(),
            file,
            pending: Vec::new(),
            sync: false,
            broken: false,
        })
    }

    /// Makes what is written so far, and each later start, survive a power cut.
    pub fn make_durable(&mut self) -> io::Result<()> {
        self.sync = true;
        self.file.sync_all()?;
        let folders = std::path::absolute(&self.folder)?;
        folders
            .ancestors()
            .take(2)
            .try_for_each(|folder| File::open(folder)?.sync_all())
    }

    /// Records that these slots are about to run.
    pub fn start(&mut self, slots: impl IntoIterator<Item = usize>) -> io::Result<()> {
        slots
            .into_iter()
            .for_each(|slot| self.push(&Entry::Start(slot)));
        self.flush()?;
        self.sync_if_asked()
    }

    /// Adds that these slots, which have started, are not running for now. As with a result, that
    /// is on disk after the next [`Journal::flush`].
    pub fn wait(&mut self, slots: impl IntoIterator<Item = usize>) {
        slots
            .into_iter()
            .for_each(|slot| self.push(&Entry::Wait(slot)));
    }

    /// Adds a result, which is on disk after the next [`Journal::flush`]. A `log` that is not empty
    /// is stored beside the journal and named in the judgement.
    pub fn result(&mut self, slot: usize, judgement: &mut Judgement, log: &str) -> io::Result<()> {
        let mut stored = Ok(());
        let printed = (judgement.detail.as_mut()).and_then(|detail| detail.output.take());
        judgement
            .detail
            .take_if(|detail| **detail == Detail::default());
        if !log.is_empty() {
            let name = PathBuf::from(format!("logs/{slot}.log"));
            stored = fs::create_dir_all(self.folder.join("logs"))
                .and_then(|()| fs::write(self.folder.join(&name), log))
                .and_then(|()| output::store(&self.folder.join(&name), printed.as_deref()));
            judgement.detail_mut().log = stored.is_ok().then_some(name);
        }
        self.push(&Entry::Result(slot, Cow::Borrowed(judgement)));
        if let Some(log) = judgement
            .detail
            .as_mut()
            .and_then(|detail| detail.log.as_mut())
        {
            *log = self.folder.join(&log);
        }
        stored
    }

    /// Closes the run, with the reasons that arose during it why it is incomplete.
    pub fn end(&mut self, seconds: f64, problems: &[Problem]) -> io::Result<()> {
        self.push(&Entry::End {
            seconds,
            problems: problems.into(),
        });
        self.flush()?;
        self.sync_if_asked()
    }

    pub fn flush(&mut self) -> io::Result<()> {
        let written = if self.broken {
            Err(io::Error::other("an earlier write failed"))
        } else {
            self.file.write_all(&self.pending)
        };
        self.pending.clear();
        self.broken = written.is_err();
        written
    }

    fn sync_if_asked(&self) -> io::Result<()> {
        if self.sync {
            self.file.sync_data()
        } else {
            Ok(())
        }
    }

    fn push(&mut self, line: &impl Serialize) {
        serde_json::to_writer(&mut self.pending, line).expect("journal entries are plain data");
        self.pending.push(b'\n');
    }
}

fn plan_entry<'a>(slots: &[&'a Slot], devices: &[Device]) -> io::Result<Entry<'a>> {
    let position = |device: &Arc<Device>| {
        let found = devices.iter().position(|listed| {
            listed.id == device.id && listed.key == device.key && listed.driver == device.driver
        });
        found.ok_or_else(|| io::Error::other(format!("{} is not in the header", device.id)))
    };
    let planned = slots.iter().map(|slot| {
        let devices = slot
            .devices
            .iter()
            .map(position)
            .collect::<io::Result<_>>()?;
        Ok((slot.case.as_deref().map(Cow::Borrowed), devices))
    });
    let test = &slots[0].test;
    Ok(Entry::Plan {
        suite: test.suite.as_str().into(),
        test: test.name.as_str().into(),
        digest: test.digest.as_str().into(),
        slots: planned.collect::<io::Result<_>>()?,
    })
}
