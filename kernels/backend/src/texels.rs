//! An image on the host, which behaves as OpenCL's chapter "Image Addressing and Filtering" says.
//! It is the host devices' image, and the model against which the checks hold a driver's.

use half::f16;

use crate::{
    Addressing, ChannelType, Channels, Color, ColorType, Coordinates, ImageLayout, Sampler,
};

impl Channels {
    /// Which part of a color each channel holds.
    pub fn parts(self) -> &'static [usize] {
        match self {
            Self::R => &[0],
            Self::A => &[3],
            Self::Rg => &[0, 1],
            Self::Rgba => &[0, 1, 2, 3],
            Self::Bgra => &[2, 1, 0, 3],
        }
    }
}

impl ChannelType {
    pub fn size(self) -> usize {
        match self {
            Self::Unorm8 | Self::Snorm8 | Self::Uint8 | Self::Sint8 => 1,
            Self::Unorm16 | Self::Snorm16 | Self::Half | Self::Uint16 | Self::Sint16 => 2,
            Self::Float | Self::Uint32 | Self::Sint32 => 4,
        }
    }

    pub fn color_type(self) -> ColorType {
        match self {
            Self::Uint8 | Self::Uint16 | Self::Uint32 => ColorType::Uint,
            Self::Sint8 | Self::Sint16 | Self::Sint32 => ColorType::Int,
            _ => ColorType::Float,
        }
    }

    /// The stored number that stands for 1.0.
    fn scale(self) -> Option<f32> {
        match self {
            Self::Unorm8 => Some(255.0),
            Self::Unorm16 => Some(65535.0),
            Self::Snorm8 => Some(127.0),
            Self::Snorm16 => Some(32767.0),
            _ => None,
        }
    }

    fn decode(self, stored: u32) -> u32 {
        let unused = 32 - 8 * self.size() as u32;
        let number = match self {
            Self::Snorm8 | Self::Snorm16 | Self::Sint8 | Self::Sint16 => {
                ((stored << unused) as i32) >> unused
            }
            _ => ((stored << unused) >> unused) as i32,
        };
        match self.scale() {
            Some(scale) => (number as f32 / scale).max(-1.0).to_bits(),
            None if self == Self::Half => f16::from_bits(stored as u16).to_f32().to_bits(),
            None => number as u32,
        }
    }

    fn encode(self, value: u32) -> u32 {
        match self.scale() {
            Some(scale) => (f32::from_bits(value) * scale).round() as i32 as u32,
            None if self == Self::Half => f16::from_f32(f32::from_bits(value)).to_bits().into(),
            None => value,
        }
    }

    /// A value that the type holds exactly, made of random bits. A floating one is within -1 and 1.
    pub fn exact_value(self, random: u32) -> u32 {
        match self {
            Self::Half | Self::Float => ((random % 513) as f32 / 256.0 - 1.0).to_bits(),
            _ => self.decode(random),
        }
    }
}

impl ImageLayout {
    pub fn texel_size(&self) -> usize {
        self.channels.parts().len() * self.channel_type.size()
    }

    pub fn texels(&self) -> usize {
        self.size.iter().product()
    }

    /// The bytes of a texel of this color.
    pub fn encode(&self, color: Color) -> Vec<u8> {
        let stored = |&part: &usize| self.channel_type.encode(color[part]).to_le_bytes();
        let channels = self.channels.parts().iter().map(stored);
        channels
            .flat_map(|bytes| bytes.into_iter().take(self.channel_type.size()))
            .collect()
    }

    /// A missing channel is 0, but a missing alpha is 1.
    fn decode(&self, texel: &[u8]) -> Color {
        let is_float = self.channel_type.color_type() == ColorType::Float;
        let mut color = [0, 0, 0, if is_float { 1_f32.to_bits() } else { 1 }];
        for (&part, bytes) in self
            .channels
            .parts()
            .iter()
            .zip(texel.chunks(self.channel_type.size()))
        {
            let stored = bytes
                .iter()
                .rev()
                .fold(0, |word, &byte| word << 8 | u32::from(byte));
            color[part] = self.channel_type.decode(stored);
        }
        color
    }
}

#[derive(Clone)]
pub struct Texels {
    pub layout: ImageLayout,
    /// Without padding.
    pub bytes: Vec<u8>,
}

impl Texels {
    pub fn new(layout: ImageLayout) -> Self {
        Self {
            layout,
            bytes: vec![0; layout.texels() * layout.texel_size()],
        }
    }

    /// Where the bytes of each row of a box are.
    fn rows(&self, origin: [usize; 3], region: [usize; 3]) -> Vec<std::ops::Range<usize>> {
        let (size, [width, height, _]) = (self.layout.texel_size(), self.layout.size);
        let row = |y: usize, z: usize| {
            let start = (((origin[2] + z) * height + origin[1] + y) * width + origin[0]) * size;
            start..start + region[0] * size
        };
        (0..region[2])
            .flat_map(|z| (0..region[1]).map(move |y| row(y, z)))
            .collect()
    }

    /// The bytes of a box, without padding.
    pub fn get(&self, origin: [usize; 3], region: [usize; 3]) -> Vec<u8> {
        let rows = self.rows(origin, region).into_iter();
        rows.flat_map(|row| &self.bytes[row]).copied().collect()
    }

    pub fn set(&mut self, origin: [usize; 3], region: [usize; 3], bytes: &[u8]) {
        let width = region[0] * self.layout.texel_size();
        for (row, bytes) in self
            .rows(origin, region)
            .into_iter()
            .zip(bytes.chunks(width))
        {
            self.bytes[row].copy_from_slice(bytes);
        }
    }

    pub fn fill(&mut self, origin: [usize; 3], region: [usize; 3], color: Color) {
        self.set(
            origin,
            region,
            &self.layout.encode(color).repeat(region.iter().product()),
        );
    }

    /// The border is a texel of zeros.
    fn texel(&self, at: [i64; 3]) -> Color {
        match (0..3).all(|d| (0..self.layout.size[d] as i64).contains(&at[d])) {
            true => self
                .layout
                .decode(&self.get(at.map(|at| at as usize), [1; 3])),
            false => self.layout.decode(&vec![0; self.layout.texel_size()]),
        }
    }

    /// The one or two texels that a coordinate stands for along a dimension, with their weights.
    fn neighbours(&self, sampler: Sampler, d: usize, coordinate: f32) -> Vec<(i64, f32)> {
        let size = self.layout.size[d] as i64;
        if d >= self.layout.shape.dimensions() {
            return vec![(
                (coordinate.round_ties_even() as i64).clamp(0, size - 1),
                1.0,
            )];
        }
        let at = match (sampler.coordinates, sampler.addressing) {
            (Coordinates::Int | Coordinates::Float, _) => coordinate,
            (_, Addressing::Repeat) => (coordinate - coordinate.floor()) * size as f32,
            (_, Addressing::Mirror) => {
                (coordinate - 2.0 * (coordinate / 2.0).round_ties_even()).abs() * size as f32
            }
            _ => coordinate * size as f32,
        };
        let address = |index: f32| match sampler.addressing {
            Addressing::None | Addressing::Border => index as i64,
            Addressing::Edge | Addressing::Mirror => (index as i64).clamp(0, size - 1),
            Addressing::Repeat => (index as i64).rem_euclid(size),
        };
        if !sampler.linear {
            return vec![(address(at.floor()), 1.0)];
        }
        let low = (at - 0.5).floor();
        let weight = at - 0.5 - low;
        vec![(address(low), 1.0 - weight), (address(low + 1.0), weight)]
    }

    pub fn sample(&self, sampler: Sampler, point: [f32; 4]) -> Color {
        let [xs, ys, zs] = [0, 1, 2].map(|d| self.neighbours(sampler, d, point[d]));
        if !sampler.linear {
            return self.texel([xs[0].0, ys[0].0, zs[0].0]);
        }
        let mut sum = [0.0; 4];
        for &(z, depth) in &zs {
            for &(y, height) in &ys {
                for &(x, width) in &xs {
                    for (sum, bits) in sum.iter_mut().zip(self.texel([x, y, z])) {
                        *sum += f32::from_bits(bits) * width * height * depth;
                    }
                }
            }
        }
        sum.map(f32::to_bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ImageShape;

    #[test]
    fn a_line_is_sampled_as_the_specification_says() {
        let layout = ImageLayout {
            shape: ImageShape::Line,
            channels: Channels::R,
            channel_type: ChannelType::Unorm8,
            size: [4, 1, 1],
        };
        let line = Texels {
            layout,
            bytes: vec![255, 0, 0, 51],
        };
        for (addressing, linear, at, red) in [
            (Addressing::Edge, false, -0.3, 1.0),
            (Addressing::Border, false, 1.1, 0.0),
            (Addressing::Repeat, false, -0.1, 0.2),
            (Addressing::Mirror, false, 1.1, 0.2),
            (Addressing::Border, true, 0.0, 0.5),
            (Addressing::Repeat, true, 0.0, 0.6),
        ] {
            let sampler = Sampler {
                addressing,
                coordinates: Coordinates::Normalized,
                linear,
            };
            let color = line
                .sample(sampler, [at, 0.0, 0.0, 0.0])
                .map(f32::from_bits);
            assert_eq!(color, [red, 0.0, 0.0, 1.0], "{sampler:?} at {at}");
        }
    }
}
