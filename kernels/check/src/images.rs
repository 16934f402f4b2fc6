//! `image-transfer`, `image-read` and `image-write`, each for every claimed format of one kind.

use std::rc::Rc;

use harness_backend::{
    Addressing, Backend, Block, ChannelType, Channels, Color, ColorType, Coordinates, Error, Image,
    ImageCommand, ImageLayout, ImagePart, ImageShape, Images, Memory, MemoryKind, Queue, Sampler,
    Texels, trace,
};
use harness_series::Random;

use crate::series::compare;
use crate::{Check, Failure, Fixture, region, require};

/// The bytes that are watched before and after the texels in memory.
const GUARD: usize = 64;
/// The bounds of a floating channel. OpenCL leaves the precision of linear filtering open, so that bound
/// tells only whether the right texels were taken, in about the right shares.
const NEAREST_BOUND: f64 = 1e-6;
const LINEAR_BOUND: f64 = 1.0 / 32.0;

#[derive(clap::Args)]
#[group(skip)]
struct Formats {
    /// The image's shape
    #[arg(long, default_value = "2d")]
    shape: ImageShape,
    /// Only these channels [default: all]
    #[arg(long, value_delimiter = ',')]
    channels: Vec<Channels>,
    /// Only the formats that a kernel sees as this type [default: all]
    #[arg(long, value_name = "TYPE")]
    color: Option<ColorType>,
}

/// An image on the device, and its model.
struct Pair<'a> {
    image: Image,
    model: Texels,
    random: Random,
    images: &'a dyn Images,
    queue: &'a Queue,
    fixture: &'a Fixture,
    backend: Rc<dyn Backend>,
}

impl Formats {
    /// Runs `test` on an image of random texels in each claimed format. A failure names the format.
    fn each(
        &self,
        fixture: &mut Fixture,
        size: [usize; 3],
        writable: bool,
        test: impl Fn(&mut Pair) -> Result<(), Failure>,
    ) -> Result<String, Failure> {
        let (backend, queue) = (fixture.backend(), fixture.queue(fixture.device())?);
        let images = require(backend.abilities().images, "checks of images")?;
        let used = self.shape.dimensions() + usize::from(self.shape.is_array());
        let size = [0, 1, 2].map(|d| if d < used { size[d] } else { 1 });
        let mut count = 0;
        for &channels in Channels::ALL
            .iter()
            .filter(|it| self.channels.is_empty() || self.channels.contains(it))
        {
            for &channel_type in ChannelType::ALL
                .iter()
                .filter(|it| self.color.is_none_or(|color| color == it.color_type()))
            {
                let layout = ImageLayout {
                    shape: self.shape,
                    channels,
                    channel_type,
                    size,
                };
                let image = match images.image(&queue, layout, writable) {
                    Err(Error::Unsupported(_)) => continue,
                    image => image,
                };
                let random = Random(fixture.serial() << 8 | count);
                let pair = |image| Pair {
                    image,
                    model: Texels::new(layout),
                    random,
                    images,
                    queue: &queue,
                    fixture,
                    backend: backend.clone(),
                };
                let tested = image
                    .map_err(Failure::from)
                    .map(pair)
                    .and_then(|mut pair| pair.randomize().and_then(|()| test(&mut pair)));
                match tested {
                    Err(Failure::Wrong(why)) => {
                        return Err(Failure::Wrong(format!(
                            "{why}\nin a {} image of {channels} {channel_type}",
                            self.shape
                        )));
                    }
                    other => other?,
                }
                count += 1;
            }
        }
        match count {
            0 => Err(Failure::NotClaimed(
                "the device claims none of these formats".into(),
            )),
            _ => Ok(format!("{count} formats right")),
        }
    }
}

impl Pair<'_> {
    fn colors(&mut self, count: usize) -> Vec<Color> {
        let channel_type = self.image.layout.channel_type;
        (0..count)
            .map(|_| [0; 4].map(|_| channel_type.exact_value(self.random.word() as u32)))
            .collect()
    }

    fn texels(&mut self, region: [usize; 3]) -> Vec<u8> {
        let (layout, colors) = (self.image.layout, self.colors(region.iter().product()));
        colors
            .into_iter()
            .flat_map(|color| layout.encode(color))
            .collect()
    }

    fn part(&self, origin: [usize; 3], region: [usize; 3]) -> ImagePart {
        ImagePart {
            image: self.image.clone(),
            origin,
            region,
        }
    }

    fn whole(&self) -> ImagePart {
        self.part([0; 3], self.image.layout.size)
    }

    /// A box that touches no edge, in the dimensions that the image has.
    fn inner(&self) -> ImagePart {
        let size = self.image.layout.size;
        let origin = [0, 1, 2].map(|d| if size[d] > 1 { [3, 2, 1][d] } else { 0 });
        self.part(origin, [0, 1, 2].map(|d| (size[d] - origin[d] - 1).max(1)))
    }

    fn memory(&self, kind: MemoryKind, bytes: &[u8]) -> Result<Memory, Failure> {
        let memory = self.fixture.fresh_memory(self.queue, kind, bytes.len())?;
        self.backend.write(self.queue, &memory.at(0), bytes)?;
        Ok(memory)
    }

    /// Memory with room for a part between guards, and its bytes with `texels` in their places.
    /// Only with `holds_texels` does the memory hold those already.
    fn block(
        &self,
        part: &ImagePart,
        texels: &[u8],
        way: Way,
        holds_texels: bool,
    ) -> Result<(Block, Vec<u8>), Failure> {
        let ([width, rows, slices], texel) = (part.bytes(), self.image.layout.texel_size());
        let padded = usize::from(way == Way::Pitched);
        let row_pitch = width + 3 * texel * padded;
        let slice_pitch = row_pitch * (rows + 2 * padded);
        let background =
            region::background(self.fixture.serial(), 2 * GUARD + slices * slice_pitch);
        let mut filled = background.clone();
        for (row, bytes) in texels.chunks(width).enumerate() {
            filled[GUARD + row / rows * slice_pitch + row % rows * row_pitch..][..width]
                .copy_from_slice(bytes);
        }
        let kind = if way == Way::Buffer {
            self.fixture.kernel_memory(self.queue.device())
        } else {
            MemoryKind::Plain
        };
        let memory = self.memory(kind, if holds_texels { &filled } else { &background })?;
        Ok((
            Block {
                start: memory.at(GUARD),
                row_pitch,
                slice_pitch,
            },
            filled,
        ))
    }

    fn write(&mut self, to: ImagePart, way: Way) -> Result<(), Failure> {
        let texels = self.texels(to.region);
        let (from, _) = self.block(&to, &texels, way, true)?;
        self.model.set(to.origin, to.region, &texels);
        Ok(self
            .images
            .enqueue_image(self.queue, &ImageCommand::Write { from, to })?)
    }

    fn randomize(&mut self) -> Result<(), Failure> {
        self.write(self.whole(), Way::Packed)
    }

    /// Reads a part, and fails unless it and all around it is right. `what` names it.
    fn verify(&self, from: ImagePart, way: Way, what: &str) -> Result<(), Failure> {
        let (to, wanted) =
            self.block(&from, &self.model.get(from.origin, from.region), way, false)?;
        let (start, mut found) = (to.start.memory.at(0), vec![0; wanted.len()]);
        self.images
            .enqueue_image(self.queue, &ImageCommand::Read { from, to })?;
        self.backend.read(self.queue, &start, &mut found)?;
        compare(what, &found, &wanted)
    }

    fn kernel_memory(&self, colors: &[Color]) -> Result<Memory, Failure> {
        self.memory(
            self.fixture.kernel_memory(self.queue.device()),
            &bytes_of(colors),
        )
    }
}

fn bytes_of(colors: &[Color]) -> Vec<u8> {
    colors
        .as_flattened()
        .iter()
        .flat_map(|part| part.to_ne_bytes())
        .collect()
}

/// How texels lie in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Way {
    Packed,
    Pitched,
    Buffer,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Transfer {
    /// From host memory with pitches
    Write,
    /// To host memory with pitches
    Read,
    /// From the device's memory
    FromBuffer,
    /// To the device's memory
    ToBuffer,
    /// From another image, at another origin
    Copy,
    Fill,
}

/// Move texels to or from an image, whole and in part, and verify them and all around them
#[derive(clap::Args)]
pub struct ImageTransfer {
    #[command(flatten)]
    formats: Formats,
    /// What moves them
    #[arg(long)]
    command: Transfer,
}

impl Check for ImageTransfer {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        self.formats.each(fixture, [13, 7, 5], false, |pair| {
            self.transfer(pair, pair.inner(), "a part")?;
            self.transfer(pair, pair.whole(), "the whole")
        })
    }
}

impl ImageTransfer {
    fn transfer(&self, pair: &mut Pair, to: ImagePart, extent: &str) -> Result<(), Failure> {
        match self.command {
            Transfer::Read => {
                return pair.verify(
                    to,
                    Way::Pitched,
                    &format!("host memory after a read of {extent}"),
                );
            }
            Transfer::ToBuffer => {
                return pair.verify(
                    to,
                    Way::Buffer,
                    &format!("a buffer after a copy of {extent}"),
                );
            }
            Transfer::Write => pair.write(to, Way::Pitched)?,
            Transfer::FromBuffer => pair.write(to, Way::Buffer)?,
            Transfer::Fill => {
                let color = pair.colors(1)[0];
                pair.model.fill(to.origin, to.region, color);
                pair.images
                    .enqueue_image(pair.queue, &ImageCommand::Fill { to, color })?;
            }
            Transfer::Copy => {
                let layout = pair.image.layout;
                let (image, random) = (
                    pair.images.image(pair.queue, layout, false)?,
                    Random(pair.random.word()),
                );
                let mut other = Pair {
                    image,
                    model: Texels::new(layout),
                    random,
                    backend: pair.backend.clone(),
                    ..*pair
                };
                other.randomize()?;
                let from = other.part([0, 1, 2].map(|d| layout.size[d] - to.region[d]), to.region);
                pair.model.set(
                    to.origin,
                    to.region,
                    &other.model.get(from.origin, from.region),
                );
                pair.images
                    .enqueue_image(pair.queue, &ImageCommand::Copy { from, to })?;
            }
        }
        pair.verify(
            pair.whole(),
            Way::Packed,
            &format!("the image after a change to {extent}"),
        )
    }
}

/// Read an image in a kernel, inside it and around it, and verify each color
#[derive(clap::Args)]
pub struct ImageRead {
    #[command(flatten)]
    formats: Formats,
    /// What is read outside the image
    #[arg(long, default_value = "edge")]
    addressing: Addressing,
    /// Filter between texels. Only formats of floats can be
    #[arg(long)]
    linear: bool,
}

impl Check for ImageRead {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        if self.linear && self.formats.color != Some(ColorType::Float) {
            return Err(Failure::Usage("--linear needs --color float".into()));
        }
        let is_defined = |coordinates: &&Coordinates| match coordinates {
            Coordinates::Normalized => true,
            Coordinates::Int if self.linear => false,
            _ => !matches!(self.addressing, Addressing::Repeat | Addressing::Mirror),
        };
        // With sizes that are powers of two, normalized coordinates are exact.
        self.formats.each(fixture, [8, 4, 2], false, |pair| {
            let mut samplers = Coordinates::ALL
                .iter()
                .filter(is_defined)
                .map(|&coordinates| Sampler {
                    addressing: self.addressing,
                    coordinates,
                    linear: self.linear,
                });
            samplers.try_for_each(|sampler| sample(pair, sampler))
        })
    }
}

/// A point that is well away from the edges between texels, so that no rounding decides.
fn point(pair: &mut Pair, sampler: Sampler) -> [f32; 4] {
    let ImageLayout { shape, size, .. } = pair.image.layout;
    let mut point = [0.0; 4];
    for (d, &size) in size
        .iter()
        .enumerate()
        .take(shape.dimensions() + usize::from(shape.is_array()))
    {
        let strays = sampler.addressing != Addressing::None && pair.random.below(3) == 0;
        let texel = match strays {
            true => pair.random.below(5 * size) as f32 - 2.0 * size as f32,
            // A filter also reads the next texel.
            false => pair.random.below(size - usize::from(sampler.linear)) as f32,
        };
        point[d] = match sampler.coordinates {
            _ if d == shape.dimensions() => texel,
            Coordinates::Int => texel,
            Coordinates::Float => texel + 0.75,
            Coordinates::Normalized => (texel + 0.75) / size as f32,
        };
    }
    point
}

fn sample(pair: &mut Pair, sampler: Sampler) -> Result<(), Failure> {
    let points: Vec<_> = (0..64).map(|_| point(pair, sampler)).collect();
    let wanted: Vec<_> = points
        .iter()
        .map(|&point| pair.model.sample(sampler, point))
        .collect();
    let colors = pair.kernel_memory(&vec![[0x5555_5555; 4]; points.len()])?;
    let at = pair.kernel_memory(
        &points
            .iter()
            .map(|point| point.map(f32::to_bits))
            .collect::<Vec<_>>(),
    )?;
    let command = ImageCommand::Sample {
        image: pair.image.clone(),
        sampler,
        points: at,
        colors: colors.clone(),
    };
    pair.images.enqueue_image(pair.queue, &command)?;
    let mut found = vec![0; colors.size()];
    pair.backend.read(pair.queue, &colors.at(0), &mut found)?;

    let is_float = pair.image.layout.channel_type.color_type() == ColorType::Float;
    let bound = if sampler.linear {
        LINEAR_BOUND
    } else {
        NEAREST_BOUND
    };
    let value = |bits: u32| {
        if is_float {
            f32::from_bits(bits).into()
        } else {
            f64::from(bits as i32)
        }
    };
    let values = found
        .as_chunks()
        .0
        .iter()
        .map(|word| u32::from_ne_bytes(*word))
        .zip(wanted.as_flattened());
    let mut values = values
        .map(|(found, wanted)| (value(found), value(*wanted)))
        .enumerate();
    let wrong =
        values.find(|(_, (found, wanted))| found.is_nan() || (found - wanted).abs() > bound);
    match is_float {
        true => trace::expect_close(
            "the colors",
            &found,
            &bytes_of(&wanted),
            trace::Closeness {
                size: 4,
                ulp: None,
                abs: Some(bound),
            },
            wrong.is_none(),
        ),
        false => trace::expect("the colors", &found, &bytes_of(&wanted)),
    }
    let Some((at, (found, wanted))) = wrong else {
        return Ok(());
    };
    let (channel, point) = (
        ["red", "green", "blue", "alpha"][at % 4],
        &points[at / 4][..3],
    );
    Err(Failure::Wrong(format!(
        "a kernel reads {channel} as {found:.4}, and must read {wanted:.4}\nat {point:?}, in {} coordinates",
        sampler.coordinates
    )))
}

/// Write every texel in a kernel, and verify them with a read that is queued behind it
#[derive(clap::Args)]
pub struct ImageWrite {
    #[command(flatten)]
    formats: Formats,
}

impl Check for ImageWrite {
    fn run(&self, fixture: &mut Fixture) -> Result<String, Failure> {
        self.formats.each(fixture, [13, 7, 5], true, |pair| {
            let (layout, image) = (pair.image.layout, pair.image.clone());
            let colors = pair.colors(layout.texels());
            pair.model.bytes = colors
                .iter()
                .flat_map(|&color| layout.encode(color))
                .collect();
            pair.images.enqueue_image(
                pair.queue,
                &ImageCommand::Store {
                    image,
                    colors: pair.kernel_memory(&colors)?,
                },
            )?;
            pair.verify(pair.whole(), Way::Packed, "the image that a kernel wrote")
        })
    }
}
