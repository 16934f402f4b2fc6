//! Faults of images. Each changes a command into another valid one.

use harness_backend::{
    Addressing, Channels, Image, ImageCommand, ImageLayout, Images, Queue, Result,
};

use crate::catalogue::Fault;
use crate::wrapper::{Faulty, OFFERED};

impl Faulty {
    fn images(&self) -> &dyn Images {
        self.target.inner.abilities().images.expect(OFFERED)
    }
}

impl Images for Faulty {
    fn image(&self, queue: &Queue, layout: ImageLayout, writable: bool) -> Result<Image> {
        self.images().image(queue, layout, writable)
    }

    fn enqueue_image(&self, queue: &Queue, command: &ImageCommand) -> Result<()> {
        let (has, mut command) = (
            |fault| self.target.has(fault, queue.device()),
            command.clone(),
        );
        match &mut command {
            ImageCommand::Write { from, to } if has(Fault::ImageRowPitch) => {
                from.row_pitch = to.bytes()[0]
            }
            ImageCommand::Read { from, to } if has(Fault::ImageSlicePitch) => {
                to.slice_pitch = to.row_pitch * from.region[1]
            }
            ImageCommand::Copy { from, .. } if has(Fault::ImageCopyOrigin) => from.origin = [0; 3],
            ImageCommand::Fill { to, color }
                if has(Fault::ImageFillBgra) && to.image.layout.channels == Channels::Bgra =>
            {
                color.swap(0, 2)
            }
            ImageCommand::Sample { sampler, .. }
                if has(Fault::ImageBorderAsEdge) && sampler.addressing == Addressing::Border =>
            {
                sampler.addressing = Addressing::Edge;
            }
            ImageCommand::Sample { sampler, .. } if has(Fault::ImageFilterIgnored) => {
                sampler.linear = false
            }
            _ => {}
        }
        self.images().enqueue_image(queue, &command)?;
        match &command {
            ImageCommand::Sample { image, colors, .. }
                if has(Fault::ImageAlphaZero) && !image.layout.channels.parts().contains(&3) =>
            {
                let mut alphas = (12..colors.size()).step_by(16);
                alphas.try_for_each(|at| self.target.inner.write(queue, &colors.at(at), &[0; 4]))
            }
            _ => Ok(()),
        }
    }
}
