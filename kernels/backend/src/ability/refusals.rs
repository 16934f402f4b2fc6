//! Calls that an API promises to refuse, and questions whose answers are known beforehand.
//!
//! The back ends validate what they send, so these go to the driver by a way of their own. None has an
//! undefined result: each is an error that the specification names.

use serde::{Deserialize, Serialize};

use crate::device::named;
use crate::{Queue, Result};

named! {
    BadCall {
        /// An allocation of no bytes
        EmptyAllocation = "empty-allocation",
        /// An allocation larger than the device's limit
        HugeAllocation = "huge-allocation",
        /// A buffer that is both read-only and write-only
        ConflictingFlags = "conflicting-flags",
        /// A buffer copied from a null pointer
        MissingHostPointer = "missing-host-pointer",
        /// A host pointer that no flag asks for
        NeedlessHostPointer = "needless-host-pointer",
        /// A sub-buffer that ends past its buffer
        SubBufferOutside = "sub-buffer-outside",
        /// A sub-buffer of no bytes
        SubBufferEmpty = "sub-buffer-empty",
        /// A sub-buffer at an odd origin
        SubBufferMisaligned = "sub-buffer-misaligned",
        /// A sub-buffer of a sub-buffer
        SubBufferNested = "sub-buffer-nested",
        /// A writable sub-buffer of a read-only buffer
        SubBufferWiderAccess = "sub-buffer-wider-access",
        /// A read that ends past the buffer
        ReadOutside = "read-outside",
        /// A write that ends past the buffer
        WriteOutside = "write-outside",
        /// A read into a null pointer
        ReadNull = "read-null",
        /// A read of a buffer that the host may not read
        ReadForbidden = "read-forbidden",
        /// A write to a buffer that the host may not write
        WriteForbidden = "write-forbidden",
        /// A copy that reads past its source
        CopySourceOutside = "copy-source-outside",
        /// A copy that writes past its destination
        CopyDestinationOutside = "copy-destination-outside",
        /// A copy between overlapping parts of a buffer
        CopyOverlap = "copy-overlap",
        /// A copy between overlapping sub-buffers
        CopyOverlapSubBuffers = "copy-overlap-sub-buffers",
        /// A copy from a buffer of another context
        CopyOtherContext = "copy-other-context",
        /// A 2D copy whose last row is past the buffer
        RectOutside = "rect-outside",
        /// A 2D copy with no rows
        RectEmpty = "rect-empty",
        /// A 2D copy whose pitch is less than its width
        RectSmallPitch = "rect-small-pitch",
        /// A 2D copy between overlapping rectangles
        RectOverlap = "rect-overlap",
        /// A fill that ends past the buffer
        FillOutside = "fill-outside",
        /// A fill with a pattern of 3 bytes
        FillOddPattern = "fill-odd-pattern",
        /// A fill with a pattern of 256 bytes
        FillLongPattern = "fill-long-pattern",
        /// A fill that starts inside a pattern
        FillMisaligned = "fill-misaligned",
        /// A fill that ends inside a pattern
        FillPartialPattern = "fill-partial-pattern",
        /// A mapping that ends past the buffer
        MapOutside = "map-outside",
        /// A mapping of no bytes
        MapEmpty = "map-empty",
        /// A mapping for writing of a buffer that the host may not write
        MapForbidden = "map-forbidden",
        /// Unmapping a pointer that was not mapped
        UnmapUnmapped = "unmap-unmapped",
        /// A migration of no objects
        MigrateNothing = "migrate-nothing",
        /// A copy between overlapping parts of SVM
        SvmCopyOverlap = "svm-copy-overlap",
        /// A fill of SVM that starts inside a pattern
        SvmFillMisaligned = "svm-fill-misaligned",
        /// An argument past the last
        ArgumentIndex = "argument-index",
        /// Three bytes for an int
        ArgumentSize = "argument-size",
        /// Eight bytes for an int
        ArgumentSizeWider = "argument-size-wider",
        /// Four bytes for a buffer
        ArgumentMemorySize = "argument-memory-size",
        /// No value for an int
        ArgumentNullValue = "argument-null-value",
        /// A value for local memory
        ArgumentLocalValue = "argument-local-value",
        /// A launch with an argument that was never set
        ArgumentUnset = "argument-unset",
        /// A launch in no dimensions
        NoDimensions = "no-dimensions",
        /// A launch in more dimensions than the device has
        ManyDimensions = "many-dimensions",
        /// A group size that does not divide the range, where it must
        UnevenGroups = "uneven-groups",
        /// A group of more items than the device's limit
        LargeGroup = "large-group",
        /// A group size other than the one that the kernel requires
        RequiredGroup = "required-group",
        /// A global offset that overflows with the range
        OffsetOverflow = "offset-overflow",
        /// A kernel that the program does not have
        KernelName = "kernel-name",
        /// A kernel of a program that was not built
        KernelUnbuilt = "kernel-unbuilt",
        /// A program with a syntax error
        BuildError = "build-error",
        /// A build option that does not exist
        BuildOption = "build-option",
        /// Building a program again that has kernels
        BuildWithKernels = "build-with-kernels",
        /// Linking a program that calls a function that nothing defines
        LinkUndefined = "link-undefined",
        /// A wait list with a length and no events
        WaitListNull = "wait-list-null",
        /// A wait list with events and a length of 0
        WaitListEmpty = "wait-list-empty",
        /// A wait list with an event of another context
        WaitOtherContext = "wait-other-context",
        /// Waiting for no events
        WaitForNothing = "wait-for-nothing",
        /// Setting a user event twice
        UserEventTwice = "user-event-twice",
        /// Setting a user event to "running"
        UserEventStatus = "user-event-status",
        /// Setting the status of a command's event
        UserEventCommand = "user-event-command",
        /// A callback that is null
        CallbackNull = "callback-null",
        /// Asking the time of an event that is not complete
        TimeIncomplete = "time-incomplete",
        /// A query that does not exist
        QueryUnknown = "query-unknown",
        /// A query with too little room for its answer
        QuerySmall = "query-small",
        /// A device past the last
        DeviceUnknown = "device-unknown",
        /// An image with no width
        ImageEmpty = "image-empty",
        /// An image wider than the device's limit
        ImageHuge = "image-huge",
        /// A read that ends past the image
        ImageReadOutside = "image-read-outside",
        /// A copy between images of two formats
        ImageCopyFormats = "image-copy-formats",
        /// A copy between overlapping parts of an image
        ImageCopyOverlap = "image-copy-overlap",
        /// A fill that ends past the image
        ImageFillOutside = "image-fill-outside",
        /// Replaying a graph that is still being recorded
        GraphUnfinished = "graph-unfinished",
        /// Ending the recording of a graph twice
        GraphFinishedTwice = "graph-finished-twice",
        /// Waiting for a queue that is being captured
        GraphWaitInCapture = "graph-wait-in-capture",
        /// Ending a capture that another queue has not joined
        GraphUnjoined = "graph-unjoined",
    }
}

named! {
    /// What a set of queries is about.
    Subject {
        Buffer = "buffer",
        SubBuffer = "sub-buffer",
        Alignment = "alignment",
        Queue = "queue",
        Event = "event",
        Program = "program",
        Kernel = "kernel",
        Arguments = "arguments",
        Image = "image",
    }
}

/// What came of a bad call.
pub struct Attempt {
    pub outcome: Result<()>,
    /// The names of the errors that the API allows. If there are none, any error will do.
    pub promised: &'static [&'static str],
}

impl Attempt {
    /// Call it straight after the driver, so that a reproducer demands the same of that call.
    pub(crate) fn new(outcome: Result<()>, promised: &'static [&'static str]) -> Result<Self> {
        if let Err(crate::Error::MissingSymbol(name)) = outcome {
            return Err(super::scheduling::lacking(name));
        }
        let attempt = Self { outcome, promised };
        crate::trace::expect_error(promised, attempt.is_as_promised());
        Ok(attempt)
    }

    pub fn is_as_promised(&self) -> bool {
        let name = self
            .outcome
            .as_ref()
            .err()
            .and_then(crate::Error::native_name);
        name.is_some_and(|name| self.promised.is_empty() || self.promised.contains(&name))
    }
}

/// A query, what the driver said, and the truth.
pub struct Answer {
    pub question: String,
    pub found: String,
    pub wanted: String,
}

impl Answer {
    pub(crate) fn new(question: &str, found: impl ToString, wanted: impl ToString) -> Self {
        Self {
            question: question.into(),
            found: found.to_string(),
            wanted: wanted.to_string(),
        }
    }
}

/// Both methods are [`crate::Error::Unsupported`] where the API promises nothing.
pub trait Refusals {
    /// Makes the call on the queue, or in its context. An error is one of the preparations.
    fn attempt(&self, queue: &Queue, call: BadCall) -> Result<Attempt>;

    /// Makes objects in the queue's context, and asks about them.
    fn ask(&self, queue: &Queue, subject: Subject) -> Result<Vec<Answer>>;
}

pub(crate) fn unpromised<T>(what: impl std::fmt::Display) -> Result<T> {
    Err(crate::Error::Unsupported(format!(
        "this API promises nothing for `{what}`"
    )))
}
