//! Images: their formats and shapes, and the commands on them.

use std::any::Any;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::scheduling::Block;
use crate::device::named;
use crate::{Error, Memory, Queue, Result};

named! {
    /// The channels of a texel, in the order of their bytes.
    Channels {
        R = "r",
        A = "a",
        Rg = "rg",
        Rgba = "rgba",
        Bgra = "bgra",
    }
}

named! {
    /// How one channel is stored.
    ChannelType {
        Unorm8 = "unorm8",
        Unorm16 = "unorm16",
        Snorm8 = "snorm8",
        Snorm16 = "snorm16",
        Half = "half",
        Float = "float",
        Uint8 = "uint8",
        Uint16 = "uint16",
        Uint32 = "uint32",
        Sint8 = "sint8",
        Sint16 = "sint16",
        Sint32 = "sint32",
    }
}

named! {
    /// What a kernel reads and writes a channel as.
    ColorType {
        Float = "float",
        Uint = "uint",
        Int = "int",
    }
}

named! {
    ImageShape {
        Line = "1d",
        Plane = "2d",
        Volume = "3d",
        Lines = "1d-array",
        Planes = "2d-array",
    }
}

named! {
    /// What a kernel reads outside the image.
    Addressing {
        /// Nothing is read outside
        None = "none",
        Edge = "edge",
        Border = "border",
        Repeat = "repeat",
        Mirror = "mirror",
    }
}

named! {
    Coordinates {
        Int = "int",
        Float = "float",
        Normalized = "normalized",
    }
}

/// Red, green, blue and alpha, as the bits of the format's [`ColorType`].
pub type Color = [u32; 4];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    pub addressing: Addressing,
    pub coordinates: Coordinates,
    pub linear: bool,
}

impl ImageShape {
    /// The dimensions in which it is sampled. An array's layers are in the next.
    pub fn dimensions(self) -> usize {
        match self {
            Self::Line | Self::Lines => 1,
            Self::Plane | Self::Planes => 2,
            Self::Volume => 3,
        }
    }

    pub fn is_array(self) -> bool {
        matches!(self, Self::Lines | Self::Planes)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageLayout {
    pub shape: ImageShape,
    pub channels: Channels,
    pub channel_type: ChannelType,
    /// In texels, and 1 in the dimensions that it lacks.
    pub size: [usize; 3],
}

#[derive(Clone)]
pub struct Image {
    native: Rc<dyn Any>,
    pub layout: ImageLayout,
    /// It outlives the native image.
    _context: crate::Context,
}

impl Image {
    pub(crate) fn new(queue: &Queue, layout: ImageLayout, native: impl Any) -> Self {
        Self {
            native: Rc::new(native),
            layout,
            _context: queue.context().clone(),
        }
    }

    pub(crate) fn native<T: Any>(&self) -> &T {
        crate::handle::downcast(&*self.native)
    }
}

/// A box of texels in an image.
#[derive(Clone)]
pub struct ImagePart {
    pub image: Image,
    pub origin: [usize; 3],
    pub region: [usize; 3],
}

impl ImagePart {
    /// The region in bytes, rows and slices.
    pub fn bytes(&self) -> [usize; 3] {
        let [width, rows, slices] = self.region;
        [width * self.image.layout.texel_size(), rows, slices]
    }

    fn admit(&self, queue: &Queue) -> Result<()> {
        queue.keep(self.image.clone());
        let inside = |d: usize| {
            self.region[d] > 0 && self.origin[d] + self.region[d] <= self.image.layout.size[d]
        };
        match (0..3).all(inside) {
            true => Ok(()),
            false => Err(Error::Invalid("the region is no part of the image".into())),
        }
    }
}

#[derive(Clone)]
pub enum ImageCommand {
    /// A block in a buffer has no padding.
    Write {
        from: Block,
        to: ImagePart,
    },
    Read {
        from: ImagePart,
        to: Block,
    },
    /// The two have one format and one region.
    Copy {
        from: ImagePart,
        to: ImagePart,
    },
    Fill {
        to: ImagePart,
        color: Color,
    },
    /// A kernel reads a color at each point, which is four floats. Both memories are of one size.
    Sample {
        image: Image,
        sampler: Sampler,
        points: Memory,
        colors: Memory,
    },
    /// A kernel writes a color to each texel, in the order of the texels.
    Store {
        image: Image,
        colors: Memory,
    },
}

impl ImageCommand {
    /// Validates it, and has the queue keep what it uses.
    pub(crate) fn admit(&self, queue: &Queue) -> Result<()> {
        let (image, colors, size) = match self {
            Self::Write {
                from: block,
                to: part,
            }
            | Self::Read {
                from: part,
                to: block,
            } => {
                return part.admit(queue).and(block.admit(queue, part.bytes()));
            }
            Self::Copy { from, to } => return from.admit(queue).and(to.admit(queue)),
            Self::Fill { to, .. } => return to.admit(queue),
            Self::Sample {
                image,
                points,
                colors,
                ..
            } => {
                queue.hold(points);
                (image, colors, points.size())
            }
            Self::Store { image, colors } => {
                (image, colors, image.layout.texels() * size_of::<Color>())
            }
        };
        queue.keep(image.clone());
        queue.hold(colors);
        colors.at(0).require(size)
    }
}

/// What the device does not claim is [`Error::Unsupported`].
pub trait Images {
    /// An image with unknown contents, which kernels may read, or with `writable` may write.
    fn image(&self, queue: &Queue, layout: ImageLayout, writable: bool) -> Result<Image>;

    fn enqueue_image(&self, queue: &Queue, command: &ImageCommand) -> Result<()>;
}
