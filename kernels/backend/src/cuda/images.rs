//! CUDA's arrays, and the copies to, from and between them. Textures and surfaces are not used.
#![allow(unsafe_code)]

use super::Cuda;
use super::queue::{Object, Scoped, Stream, enqueue};
use super::raw::*;
use super::scheduling::copy_of;
use crate::ability::lacking;
use crate::{
    ChannelType, Channels, Image, ImageCommand, ImageLayout, ImagePart, ImageShape, Images, Order,
    Queue, Result,
};

/// An array of lines has its layers in the third dimension, where the image has them in the second.
fn arranged(shape: ImageShape, [x, y, z]: [usize; 3], none: usize) -> [usize; 3] {
    if shape == ImageShape::Lines {
        [x, none, y]
    } else {
        [x, y, z]
    }
}

/// The array, and where the part begins in bytes, rows and slices.
fn start(part: &ImagePart) -> (CUarray, [usize; 3]) {
    let [x, y, z] = arranged(part.image.layout.shape, part.origin, 0);
    (
        part.image.native::<Object>().handle,
        [x * part.image.layout.texel_size(), y, z],
    )
}

impl CUDA_MEMCPY3D {
    fn reading_part(self, part: &ImagePart) -> Self {
        let (array, [x, y, z]) = start(part);
        Self {
            srcMemoryType: CU_MEMORYTYPE_ARRAY,
            srcArray: array,
            srcXInBytes: x,
            srcY: y,
            srcZ: z,
            ..self
        }
    }

    fn writing_part(self, part: &ImagePart) -> Self {
        let (array, [x, y, z]) = start(part);
        Self {
            dstMemoryType: CU_MEMORYTYPE_ARRAY,
            dstArray: array,
            dstXInBytes: x,
            dstY: y,
            dstZ: z,
            ..self
        }
    }
}

impl Images for Cuda {
    fn image(&self, queue: &Queue, layout: ImageLayout, _writable: bool) -> Result<Image> {
        let format = match layout.channel_type {
            _ if matches!(layout.channels, Channels::A | Channels::Bgra) => {
                return Err(lacking("arrays of this format"));
            }
            ChannelType::Uint8 => CU_AD_FORMAT_UNSIGNED_INT8,
            ChannelType::Uint16 => CU_AD_FORMAT_UNSIGNED_INT16,
            ChannelType::Uint32 => CU_AD_FORMAT_UNSIGNED_INT32,
            ChannelType::Sint8 => CU_AD_FORMAT_SIGNED_INT8,
            ChannelType::Sint16 => CU_AD_FORMAT_SIGNED_INT16,
            ChannelType::Sint32 => CU_AD_FORMAT_SIGNED_INT32,
            ChannelType::Half => CU_AD_FORMAT_HALF,
            ChannelType::Float => CU_AD_FORMAT_FLOAT,
            _ => return Err(lacking("arrays of this format")),
        };
        let (shape, [width, height, depth]) =
            (layout.shape, arranged(layout.shape, layout.size, 0));
        let description = CUDA_ARRAY3D_DESCRIPTOR {
            Width: width,
            Height: if shape.dimensions() > 1 { height } else { 0 },
            Depth: if shape.dimensions() > 2 || shape.is_array() {
                depth
            } else {
                0
            },
            Format: format,
            NumChannels: layout.channels.parts().len() as _,
            Flags: if shape.is_array() {
                CUDA_ARRAY3D_LAYERED
            } else {
                0
            },
        };
        // SAFETY: `create` passes a place for the result.
        let create = |api: &Table, array| unsafe { api.cuArray3DCreate_v2(array, &description) };
        Ok(Image::new(
            queue,
            layout,
            Object::create(Scoped::of(queue.context()), Table::cuArrayDestroy, create)?,
        ))
    }

    fn enqueue_image(&self, queue: &Queue, command: &ImageCommand) -> Result<()> {
        command.admit(queue)?;
        let of = |part: &ImagePart| copy_of(arranged(part.image.layout.shape, part.bytes(), 1));
        let (mut copy, part) = match command {
            ImageCommand::Write { from, to } => (of(to).reading(from).writing_part(to), to),
            ImageCommand::Read { from, to } => (of(from).reading_part(from).writing(to), from),
            ImageCommand::Copy { from, to } => (of(to).reading_part(from).writing_part(to), to),
            _ => return Err(lacking("fills of arrays, and its textures are not checked")),
        };
        if part.image.layout.shape == ImageShape::Lines {
            (copy.srcHeight, copy.dstHeight) = (1, 1);
        }
        // SAFETY: an admitted command stays inside arrays and memory that its queue keeps alive.
        enqueue(queue, Order::default(), |Stream { api, stream }| unsafe {
            api.cuMemcpy3DAsync_v2(&copy, stream)
        })
        .map(drop)
    }
}
