//! The name of each fault, and what it does. A variant's comment is its description for users.

use clap::ValueEnum;
use clap::builder::PossibleValue;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Fault {
    // Bugs of real drivers and runtimes.
    /// Asking about a plain pointer is error -38, which also breaks 2D fills and 2D copies of plain memory
    PointerQueryPlain,
    /// A 2D copy fails if a side begins inside a shared allocation
    Copy2dSharedOffset,
    /// A launch with a group size and over 2^32 - 1 items in a dimension fails
    RangeLimit,
    /// A range loses all but 32 bits, and the launch succeeds
    RangeWraps,
    /// Timestamps work only on the first device that a process profiles
    ProfilingSecondDevice,
    /// A kernel fails on any but the first device of a context
    SecondDeviceError,
    /// A kernel hangs on any but the first device of a context
    SecondDeviceHang,
    /// Atomics at system scope work on a copy, which then overwrites what others did
    AtomicScope,
    /// Peer access is claimed and enabled, and a kernel that uses it fails
    PeerAccess,
    /// Asking about images prints a warning and aborts
    AspectQueryAborts,

    // The usual kinds.
    /// A 2D copy leaves out its last row
    Copy2dLastRow,
    /// A 2D copy reads with the destination's pitch and writes with the source's
    Copy2dSwappedPitches,
    /// A 2D copy writes one byte into the padding after its first row
    Copy2dPaddingByte,
    /// A 1D copy moves whole 4-byte words only
    CopyTail,
    /// A 1D fill repeats the first half of its pattern
    FillHalfPattern,
    /// A 2D fill ignores the pitch
    Fill2dIgnoresPitch,
    /// Shared memory is reported as host memory
    PointerQueryKind,
    /// The event of a copy or a fill is complete before the command has run
    EventEarly,
    /// From the third 2D copy of a process on, each fails
    LateError,
    /// A size that is given to a kernel loses all but 32 bits
    #[value(name = "size-32-bits")]
    Size32Bits,
    /// A range loses all but 16 bits in dimensions 1 and 2
    #[value(name = "range-16-bits")]
    Range16Bits,
    /// The first group of a 3D range runs twice
    RangeRepeatsGroup,
    /// An empty range runs one group
    RangeEmptyRuns,
    /// A launch that the driver refuses is reported as a success
    RangeErrorSwallowed,
    /// A command's start and end change places
    TimestampsReversed,
    /// Every command takes no time
    TimestampsFrozen,
    /// Durations are a thousand times too long
    TimestampsScaled,
    /// The device's clock is an hour ahead of its events
    ClockOffset,
    /// A queue profiles although it was not asked to
    ProfilingAlwaysOn,
    /// Every allocation is said to be on the first device of its context
    WrongOwner,
    /// Another device does not wait for a kernel's event
    PeerEventIgnored,
    /// A kernel that reads a peer's memory again sees what it held the first time
    PeerStaleRead,
    /// A copy between two devices does nothing
    PeerCopyDropped,
    /// One increment of a 32-bit atomic is lost
    AtomicLostUpdate,
    /// Atomics at device scope keep the updates of one group only
    AtomicDeviceScope,
    /// A 64-bit atomic changes its low half only
    Atomic64LowHalf,
    /// Results in double precision are rounded to single
    Fp64AsFp32,
    /// Half precision is claimed, and a program that uses it does not build
    Fp16FalseClaim,
    /// `exp` is too large by a millionth
    ExpInexact,
    /// `rint` rounds a tie away from zero
    RintTiesAway,
    /// `fmin` gives NaN if its first argument is NaN
    FminNan,
    /// A saturated conversion to `uchar` wraps around
    ConvertWraps,
    /// The lowest bit is flipped in the first element that a kernel changes
    ResultBit,
    /// The compiler takes `continue` for `break`
    ContinueBreaks,
    /// The compiler keeps only 8 bits in a cast to `short`
    ShortCastNarrows,

    // Of order, graphs, images, errors, programs and threads.
    /// A marker does not wait for its list
    MarkerIgnoresWaits,
    /// A marker with no list does not wait for the earlier commands of an out-of-order queue
    EmptyMarkerEarly,
    /// A barrier does not hold back the later commands of an out-of-order queue
    BarrierAsMarker,
    /// A kernel does not wait for an event of its own out-of-order queue
    KernelIgnoresWaits,
    /// Only the first 8 events of a wait list count
    LongWaitList,
    /// A user event is complete as soon as it is made
    UserEventComplete,
    /// A callback is called when it is set
    CallbackEarly,
    /// Finishing an out-of-order queue waits for nothing
    FinishEarly,
    /// A mapping does not wait for its list
    MapIgnoresWaits,
    /// The last 4 bytes that the host wrote to a mapping are lost
    UnmapLosesTail,
    /// A prefetch does not wait for its list
    PrefetchIgnoresWaits,
    /// A 3D copy ignores the slice pitch of its source
    Copy3dSlicePitch,
    /// A node of a graph waits for its last dependency only
    GraphJoinLost,
    /// The last of the graphs inside a graph does not run
    GraphChildLost,
    /// Commands run while they are captured
    GraphRunsInCapture,
    /// A graph runs the first time only
    GraphReplaysOnce,
    /// The replay of a graph does not wait for its list
    GraphIgnoresWaits,
    /// An updated graph keeps its old arguments
    GraphUpdateIgnored,
    /// A write to an image ignores the row pitch
    ImageRowPitch,
    /// A read of an image ignores the slice pitch
    ImageSlicePitch,
    /// A copy between images ignores the origin of its source
    ImageCopyOrigin,
    /// A fill of a BGRA image swaps red and blue
    ImageFillBgra,
    /// A kernel reads alpha as 0 from a format that has none
    ImageAlphaZero,
    /// A kernel reads the nearest edge where it should read the border
    ImageBorderAsEdge,
    /// A linear filter takes the nearest texel
    ImageFilterIgnored,
    /// A misaligned sub-buffer is accepted
    BadCallAccepted,
    /// A kernel that does not exist is "out of host memory"
    WrongError,
    /// After a launch is refused, its queue refuses every command
    RefusalSpoilsQueue,
    /// The size of an allocation is reported rounded up
    SizeRoundedUp,
    /// The binary of a program is empty
    BinaryEmpty,
    /// The driver refuses its own binary
    BinaryRefused,
    /// A global offset is ignored
    OffsetIgnored,
    /// A kernel that is queued again before it has run keeps its earlier scalars
    StaleArguments,
    /// A kernel gets a scalar that another thread set
    ThreadsShareArguments,
    /// The handle for another process leads to the allocation before the exported one
    ExportLosesOffset,
    /// Releasing a queue first cancels its commands
    ReleaseCancels,
    /// Memory that is released first is reused while a kernel still needs it
    FreedInUse,
    /// Released memory is never freed
    MemoryLeak,

    // For testing the runner.
    /// A 1D fill aborts the process
    Crash,
    /// A 2D fill never returns
    Hang,
    /// The first of every three 1D copies fails
    Flake,
    /// A 2D copy loses the device, for later processes too
    LostDevice,
}

impl Fault {
    pub fn all() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied()
    }

    pub fn name(self) -> String {
        self.value().get_name().into()
    }

    /// What it does, in a line.
    pub fn about(self) -> String {
        let value = self.value();
        value
            .get_help()
            .map(ToString::to_string)
            .unwrap_or_default()
    }

    fn value(self) -> PossibleValue {
        self.to_possible_value().expect("no fault is hidden")
    }
}
