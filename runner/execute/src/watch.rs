//! Holding all of a program's output against a suite's patterns, as it streams by. What we keep of
//! a long output is only its head and tail, and a complaint may stand in the middle.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use harness_process::Capture;
use harness_suite::{Matches, OutputRules};

/// A longer line is looked at in pieces.
const LONGEST_LINE: usize = 1 << 20;
/// What a pipe can hold at most.
const PIPE_SIZE: u64 = 1 << 20;
/// How long a relay gets to finish. Only a process that was left behind on its pipe uses that up.
const RELAY_GRACE: Duration = Duration::from_secs(2);

/// What the rules have matched in some streams.
pub struct Watch {
    rules: Arc<OutputRules>,
    matches: Arc<Mutex<Matches>>,
    /// Disconnects when the relay has ended.
    relay: Option<mpsc::Receiver<()>>,
}

impl Watch {
    pub fn new(rules: &Arc<OutputRules>) -> Self {
        Self {
            rules: rules.clone(),
            matches: Arc::default(),
            relay: None,
        }
    }

    /// Takes one stream. Its last line counts once it is dropped.
    pub fn scanner(&self) -> impl Write + Send + use<> {
        Scanner {
            rules: self.rules.clone(),
            matches: self.matches.clone(),
            unfinished: Vec::new(),
        }
    }

    /// Watches both streams of `capture` until the next [`Capture::take`].
    pub fn attach(&self, capture: &mut Capture) {
        for drain in &mut capture.drains {
            drain.copy_to = Some(Box::new(self.scanner()));
        }
    }

    /// Returns a pipe whose bytes are watched on their way to `to`.
    pub(crate) fn relay(&mut self, mut to: PipeWriter) -> io::Result<PipeWriter> {
        let ((mut from, writer), (running, relay)) = (io::pipe()?, mpsc::channel());
        let mut scanner = self.scanner();
        std::thread::Builder::new().spawn(move || {
            pass_on(&mut from, &mut to, &mut scanner);
            drop((scanner, running));
        })?;
        self.relay = Some(relay);
        Ok(writer)
    }

    /// Call it once the program has ended.
    pub fn matches(&self) -> Matches {
        let _ended = self.relay.as_ref().map(|it| it.recv_timeout(RELAY_GRACE));
        let matches = self.matches.lock();
        matches.unwrap_or_else(PoisonError::into_inner).clone()
    }
}

fn pass_on(from: &mut PipeReader, to: &mut PipeWriter, scanner: &mut impl Write) {
    let mut buffer = [0; 16 << 10];
    loop {
        let bytes = match from.read(&mut buffer) {
            Ok(length @ 1..) => &buffer[..length],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            _ => return,
        };
        if scanner.write_all(bytes).and(to.write_all(bytes)).is_err() {
            // The reader has gone. The writer has ended, or is endless and must be cut off.
            let _ = io::copy(&mut from.take(PIPE_SIZE), scanner);
            return;
        }
    }
}

struct Scanner {
    rules: Arc<OutputRules>,
    matches: Arc<Mutex<Matches>>,
    unfinished: Vec<u8>,
}

impl Write for Scanner {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let last_newline = bytes.iter().rposition(|&byte| byte == b'\n');
        let (whole, rest) = bytes.split_at(last_newline.map_or(0, |at| at + 1));
        self.unfinished.extend(whole);
        if !whole.is_empty() || self.unfinished.len() > LONGEST_LINE {
            self.flush()?;
        }
        self.unfinished.extend(rest);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let mut matches = self.matches.lock().unwrap_or_else(PoisonError::into_inner);
        self.rules.scan(&self.unfinished, &mut matches);
        self.unfinished.clear();
        Ok(())
    }
}

impl Drop for Scanner {
    fn drop(&mut self) {
        let _ = self.flush();
    }
}
