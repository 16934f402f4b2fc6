//! The host devices' images, in every format.
#![allow(unsafe_code)]

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::Host;
use super::memory::address;
use super::queue::Work;
use super::scheduling::push;
use crate::{
    Address, Block, Color, Image, ImageCommand, ImageLayout, ImagePart, Images, Order, Queue,
    Result, Texels,
};

#[derive(Clone)]
struct Shared(Arc<Mutex<Texels>>);

impl Shared {
    fn of(image: &Image) -> Self {
        image.native::<Self>().clone()
    }

    fn lock(&self) -> MutexGuard<'_, Texels> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Rows of memory that an admitted command uses, and that its queue keeps.
struct Rows {
    starts: Vec<usize>,
    width: usize,
}

impl Rows {
    fn of(block: &Block, part: &ImagePart) -> Self {
        let starts = block
            .rows(part.bytes())
            .map(|offset| address(&block.start.memory.at(offset)));
        Self {
            starts: starts.collect(),
            width: part.bytes()[0],
        }
    }

    fn line(start: &Address, width: usize) -> Self {
        Self {
            starts: vec![address(start)],
            width,
        }
    }

    fn get(&self) -> Vec<u8> {
        // SAFETY: each row is inside live memory, which nothing else writes while this command runs.
        let row =
            |&start: &usize| unsafe { std::slice::from_raw_parts(start as *const u8, self.width) };
        self.starts.iter().flat_map(row).copied().collect()
    }

    fn set(&self, bytes: &[u8]) {
        for (&start, row) in self.starts.iter().zip(bytes.chunks(self.width)) {
            // SAFETY: as in `get`.
            unsafe {
                row.as_ptr()
                    .copy_to_nonoverlapping(start as *mut u8, row.len())
            }
        }
    }

    fn colors(&self) -> Vec<Color> {
        let words: Vec<_> = self
            .get()
            .as_chunks()
            .0
            .iter()
            .map(|word| u32::from_ne_bytes(*word))
            .collect();
        words.as_chunks().0.into()
    }
}

fn work(change: impl FnOnce() + Send + 'static) -> Work {
    Box::new(move || {
        change();
        Ok(())
    })
}

impl Images for Host {
    fn image(&self, queue: &Queue, layout: ImageLayout, _writable: bool) -> Result<Image> {
        Ok(Image::new(
            queue,
            layout,
            Shared(Arc::new(Texels::new(layout).into())),
        ))
    }

    fn enqueue_image(&self, queue: &Queue, command: &ImageCommand) -> Result<()> {
        command.admit(queue)?;
        let parts = |part: &ImagePart| (Shared::of(&part.image), part.origin, part.region);
        let work = match command {
            ImageCommand::Write { from, to } => {
                let (rows, (image, origin, region)) = (Rows::of(from, to), parts(to));
                work(move || image.lock().set(origin, region, &rows.get()))
            }
            ImageCommand::Read { from, to } => {
                let (rows, (image, origin, region)) = (Rows::of(to, from), parts(from));
                work(move || rows.set(&image.lock().get(origin, region)))
            }
            ImageCommand::Copy { from, to } => {
                let ((src, start, region), (dst, origin, _)) = (parts(from), parts(to));
                work(move || {
                    let bytes = src.lock().get(start, region);
                    dst.lock().set(origin, region, &bytes);
                })
            }
            &ImageCommand::Fill { ref to, color } => {
                let (image, origin, region) = parts(to);
                work(move || image.lock().fill(origin, region, color))
            }
            &ImageCommand::Sample {
                ref image,
                sampler,
                ref points,
                ref colors,
            } => {
                let (image, [points, colors]) = (
                    Shared::of(image),
                    [points, colors].map(|it| Rows::line(&it.at(0), points.size())),
                );
                work(move || {
                    let read =
                        |point: Color| image.lock().sample(sampler, point.map(f32::from_bits));
                    colors.set(
                        &points
                            .colors()
                            .into_iter()
                            .flat_map(read)
                            .flat_map(u32::to_ne_bytes)
                            .collect::<Vec<_>>(),
                    );
                })
            }
            ImageCommand::Store { image, colors } => {
                let (layout, image) = (image.layout, Shared::of(image));
                let colors = Rows::line(&colors.at(0), layout.texels() * size_of::<Color>());
                work(move || {
                    image.lock().bytes = colors
                        .colors()
                        .into_iter()
                        .flat_map(|color| layout.encode(color))
                        .collect()
                })
            }
        };
        push(queue, work, Order::default());
        Ok(())
    }
}
