//! OpenCL's images, and the kernels that read and write them.
#![allow(unsafe_code)]

use std::ptr::{null, null_mut};

use harness_source::{Language, Source};

use super::device::Device;
use super::queue::{Enqueue, Object, enqueue};
use super::raw::*;
use super::scheduling::handle;
use super::{OpenCl, program};
use crate::ability::lacking;
use crate::ffi::output;
use crate::{
    Addressing, Arg, Aspect, Block, ChannelType, Channels, Color, ColorType, Context, Coordinates,
    Image, ImageCommand, ImageLayout, ImagePart, ImageShape, Images, Order, Program, Queue, Result,
    Sampler,
};

const KERNELS: &str = include_str!("images.cl");

/// What was built for a shape, a type of color, and reading or writing.
pub type Programs = Vec<((ImageShape, ColorType, bool), Program)>;

pub fn format(layout: ImageLayout) -> cl_image_format {
    cl_image_format {
        image_channel_order: match layout.channels {
            Channels::R => CL_R,
            Channels::A => CL_A,
            Channels::Rg => CL_RG,
            Channels::Rgba => CL_RGBA,
            Channels::Bgra => CL_BGRA,
        },
        image_channel_data_type: match layout.channel_type {
            ChannelType::Unorm8 => CL_UNORM_INT8,
            ChannelType::Unorm16 => CL_UNORM_INT16,
            ChannelType::Snorm8 => CL_SNORM_INT8,
            ChannelType::Snorm16 => CL_SNORM_INT16,
            ChannelType::Half => CL_HALF_FLOAT,
            ChannelType::Float => CL_FLOAT,
            ChannelType::Uint8 => CL_UNSIGNED_INT8,
            ChannelType::Uint16 => CL_UNSIGNED_INT16,
            ChannelType::Uint32 => CL_UNSIGNED_INT32,
            ChannelType::Sint8 => CL_SIGNED_INT8,
            ChannelType::Sint16 => CL_SIGNED_INT16,
            ChannelType::Sint32 => CL_SIGNED_INT32,
        },
    }
}

pub fn description(ImageLayout { shape, size, .. }: ImageLayout) -> cl_image_desc {
    let within = |d: usize| if d < shape.dimensions() { size[d] } else { 0 };
    cl_image_desc {
        image_type: match shape {
            ImageShape::Line => CL_MEM_OBJECT_IMAGE1D,
            ImageShape::Plane => CL_MEM_OBJECT_IMAGE2D,
            ImageShape::Volume => CL_MEM_OBJECT_IMAGE3D,
            ImageShape::Lines => CL_MEM_OBJECT_IMAGE1D_ARRAY,
            ImageShape::Planes => CL_MEM_OBJECT_IMAGE2D_ARRAY,
        },
        image_width: within(0),
        image_height: within(1),
        image_depth: within(2),
        image_array_size: if shape.is_array() {
            size[shape.dimensions()]
        } else {
            0
        },
        ..cl_image_desc::default()
    }
}

/// Asks for an image, whether or not its format is claimed.
pub fn create(context: &Context, layout: ImageLayout, flags: cl_bitfield) -> Result<Object> {
    let Object { api, handle, .. } = *context.native();
    // SAFETY: the context is live, and no host memory is given.
    let create = |code| unsafe {
        api.clCreateImage(
            handle,
            flags,
            &format(layout),
            &description(layout),
            null_mut(),
            code,
        )
    };
    Object::create(api, "clCreateImage", Table::clReleaseMemObject, create)
}

fn is_claimed(context: &Context, layout: ImageLayout, flags: cl_bitfield) -> Result<bool> {
    let Object { api, handle, .. } = *context.native();
    let kind = description(layout).image_type;
    // SAFETY: the context is live, and there is room for as many formats as is said.
    let list = |room, formats, count| unsafe {
        api.clGetSupportedImageFormats(handle, flags, kind, room, formats, count)
    };
    let count = output(0, |count| list(0, null_mut(), count))?;
    let mut formats = vec![cl_image_format::default(); count as usize];
    if count > 0 {
        list(count, formats.as_mut_ptr(), null_mut())?;
    }
    let pair = |it: &cl_image_format| (it.image_channel_order, it.image_channel_data_type);
    Ok(formats.iter().any(|it| pair(it) == pair(&format(layout))))
}

impl Images for OpenCl {
    fn image(&self, queue: &Queue, layout: ImageLayout, writable: bool) -> Result<Image> {
        let (device, context) = (self.device(queue.device())?, queue.context());
        let flags = if writable {
            CL_MEM_WRITE_ONLY
        } else {
            CL_MEM_READ_ONLY
        };
        let is_barred =
            writable && layout.shape == ImageShape::Volume && !device.has("cl_khr_3d_image_writes");
        if !device.aspect(Aspect::Image)? || is_barred || !is_claimed(context, layout, flags)? {
            return Err(lacking("images of this format"));
        }
        Ok(Image::new(queue, layout, create(context, layout, flags)?))
    }

    fn enqueue_image(&self, queue: &Queue, command: &ImageCommand) -> Result<()> {
        command.admit(queue)?;
        let device = self.device(queue.device())?;
        let object = |object: &Object| Arg::from(object.handle as usize);
        let (image, writes, args, items) = match command {
            ImageCommand::Sample {
                image,
                sampler,
                points,
                colors,
            } => {
                let native = create_sampler(queue.context(), *sampler)?;
                let as_ints = u32::from(sampler.coordinates == Coordinates::Int);
                let args = vec![
                    object(image.native()),
                    object(&native),
                    points.into(),
                    colors.into(),
                    as_ints.into(),
                ];
                queue.keep(native);
                (
                    image,
                    false,
                    args,
                    [points.size() / size_of::<Color>(), 1, 1],
                )
            }
            ImageCommand::Store { image, colors } => (
                image,
                true,
                vec![object(image.native()), colors.into()],
                image.layout.size,
            ),
            _ => {
                // SAFETY: the command was admitted.
                let call = |on| unsafe { transfer(on, command) };
                return enqueue(queue, Order::default(), call).map(drop);
            }
        };
        let program = self.image_program(queue, device, image.layout, writes)?;
        let kernel = program::create_kernel(&program, if writes { "store" } else { "sample" })?;
        (0..)
            .zip(&args)
            .try_for_each(|(index, arg)| program::set_arg(device, kernel.handle, index, arg))?;
        // SAFETY: the range has three sizes, and the queue keeps the arguments.
        let launch = |Enqueue(api, queue, waits, after, event)| unsafe {
            api.clEnqueueNDRangeKernel(
                queue,
                kernel.handle,
                3,
                null(),
                items.as_ptr(),
                [1; 3].as_ptr(),
                waits,
                after,
                event,
            )
        };
        enqueue(queue, Order::default(), launch)?;
        queue.keep(kernel);
        Ok(())
    }
}

impl OpenCl {
    fn image_program(
        &self,
        queue: &Queue,
        device: &Device,
        layout: ImageLayout,
        writes: bool,
    ) -> Result<Program> {
        let key = (layout.shape, layout.channel_type.color_type(), writes);
        let mut built = self.image_programs.borrow_mut();
        let fits = |(of, program): &&(_, Program)| {
            *of == key && program.context() == queue.context() && program.device() == device.index
        };
        if let Some((_, program)) = built.iter().find(fits) {
            return Ok(program.clone());
        }
        let (image, coordinates) = match layout.shape {
            ImageShape::Line => ("image1d_t", "x"),
            ImageShape::Plane => ("image2d_t", "xy"),
            ImageShape::Volume => ("image3d_t", "xyzw"),
            ImageShape::Lines => ("image1d_array_t", "xy"),
            ImageShape::Planes => ("image2d_array_t", "xyzw"),
        };
        let (color, suffix) = match key.1 {
            ColorType::Float => ("float4", "f"),
            ColorType::Uint => ("uint4", "ui"),
            ColorType::Int => ("int4", "i"),
        };
        let access = if writes { "WRITE write" } else { "READ read" };
        let text = format!(
            "#define IMAGE {image}\n#define USED {coordinates}\n#define COLOR {color}\n#define {access}_image{suffix}\n{KERNELS}"
        );
        let source = Source::Text {
            language: Language::OpenClC,
            name: "images.cl",
            text: &text,
            options: &[],
        };
        built.push((key, program::build(queue.context(), device, &source)?));
        Ok(built[built.len() - 1].1.clone())
    }
}

fn create_sampler(context: &Context, sampler: Sampler) -> Result<Object> {
    let Object { api, handle, .. } = *context.native();
    let addressing = match sampler.addressing {
        Addressing::None => CL_ADDRESS_NONE,
        Addressing::Edge => CL_ADDRESS_CLAMP_TO_EDGE,
        Addressing::Border => CL_ADDRESS_CLAMP,
        Addressing::Repeat => CL_ADDRESS_REPEAT,
        Addressing::Mirror => CL_ADDRESS_MIRRORED_REPEAT,
    };
    let filter = if sampler.linear {
        CL_FILTER_LINEAR
    } else {
        CL_FILTER_NEAREST
    };
    let normalized = (sampler.coordinates == Coordinates::Normalized).into();
    // SAFETY: the context is live.
    let create =
        |code| unsafe { api.clCreateSampler(handle, normalized, addressing, filter, code) };
    Object::create(api, "clCreateSampler", Table::clReleaseSampler, create)
}

/// The row pitch and the slice pitch of host memory. An array of lines has a line in each slice.
fn pitches(part: &ImagePart, block: &Block) -> (usize, usize) {
    match part.image.layout.shape {
        ImageShape::Line | ImageShape::Plane => (block.row_pitch, 0),
        ImageShape::Lines => (block.row_pitch, block.row_pitch),
        ImageShape::Volume | ImageShape::Planes => (block.row_pitch, block.slice_pitch),
    }
}

/// # Safety
/// The command stays inside images and memory that live until it is complete.
unsafe fn transfer(
    Enqueue(api, queue, waits, after, event): Enqueue,
    command: &ImageCommand,
) -> Result<()> {
    let parts = |part: &ImagePart| {
        (
            part.image.native::<Object>().handle,
            part.origin.as_ptr(),
            part.region.as_ptr(),
        )
    };
    // SAFETY: the caller vouches for the memory, and each array is as long as the call takes it to be.
    unsafe {
        match command {
            ImageCommand::Write { from, to } => {
                let ((image, origin, region), (row, slice), start) =
                    (parts(to), pitches(to, from), &from.start);
                if start.memory.kind().is_buffer() {
                    return api.clEnqueueCopyBufferToImage(
                        queue,
                        handle(&start.memory),
                        image,
                        start.offset,
                        origin,
                        region,
                        waits,
                        after,
                        event,
                    );
                }
                api.clEnqueueWriteImage(
                    queue,
                    image,
                    CL_FALSE,
                    origin,
                    region,
                    row,
                    slice,
                    start.address() as _,
                    waits,
                    after,
                    event,
                )
            }
            ImageCommand::Read { from, to } => {
                let ((image, origin, region), (row, slice), start) =
                    (parts(from), pitches(from, to), &to.start);
                if start.memory.kind().is_buffer() {
                    return api.clEnqueueCopyImageToBuffer(
                        queue,
                        image,
                        handle(&start.memory),
                        origin,
                        region,
                        start.offset,
                        waits,
                        after,
                        event,
                    );
                }
                api.clEnqueueReadImage(
                    queue,
                    image,
                    CL_FALSE,
                    origin,
                    region,
                    row,
                    slice,
                    start.address() as _,
                    waits,
                    after,
                    event,
                )
            }
            ImageCommand::Copy { from, to } => {
                let ((src, src_origin, region), (dst, dst_origin, _)) = (parts(from), parts(to));
                api.clEnqueueCopyImage(
                    queue, src, dst, src_origin, dst_origin, region, waits, after, event,
                )
            }
            ImageCommand::Fill { to, color } => {
                let (image, origin, region) = parts(to);
                api.clEnqueueFillImage(
                    queue,
                    image,
                    color.as_ptr().cast(),
                    origin,
                    region,
                    waits,
                    after,
                    event,
                )
            }
            ImageCommand::Sample { .. } | ImageCommand::Store { .. } => {
                unreachable!("these are kernels")
            }
        }
    }
}
