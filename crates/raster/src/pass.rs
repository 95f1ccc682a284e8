//! Draws into one set of attachments.

use crate::draw::Draw;
use crate::exchange::TileLayout;
use crate::rect::Rect;
use crate::render::{Context, Frame, Renderer, Stopped};
use crate::state::{MAX_COLOR_ATTACHMENTS, MAX_SIZE};
use crate::tile::{Surface, TilePlane};

#[derive(Clone)]
pub struct Attachment {
    pub surface: Surface,
    /// The bytes of the texel that it starts as. Without them it keeps its contents.
    pub clear: Option<Vec<u8>>,
    /// Whether its contents are wanted after the pass.
    pub store: bool,
    /// It gets the mean of each pixel's colours, and of anything else the first sample.
    pub resolve: Option<Surface>,
}

#[derive(Clone, Default)]
pub struct Target {
    pub area: Rect,
    /// With no views, draws go to the first, and the others are only cleared and resolved.
    pub layers: u32,
    /// A bit for each layer that every draw is repeated in, with that `ViewIndex`.
    pub view_mask: u32,
    pub colors: [Option<Attachment>; MAX_COLOR_ATTACHMENTS],
    pub depth: Option<Attachment>,
    pub stencil: Option<Attachment>,
}

impl Target {
    /// In the order of a tile's planes.
    fn attachments(&self) -> impl Iterator<Item = &Option<Attachment>> {
        self.colors.iter().chain([&self.depth, &self.stencil])
    }

    fn samples(&self) -> Option<u32> {
        self.attachments().flatten().next().map(|attachment| attachment.surface.samples())
    }

    /// The layers that it works on, where it would be `layers` with no views.
    pub fn layers_among(&self, layers: std::ops::Range<u32>) -> Vec<u32> {
        match self.view_mask {
            0 => (layers.start..layers.end.min(self.layers)).collect(),
            views => (0..u32::BITS).filter(|view| views >> view & 1 == 1).collect(),
        }
    }
}

/// Nothing is drawn until it is flushed, so that each tile is loaded and stored once.
pub struct Pass {
    target: Target,
    draws: Vec<Draw>,
    has_begun: bool,
}

impl Pass {
    pub fn new(mut target: Target) -> Self {
        // Past an attachment's edge a tile holds what its last user left, which must decide no test.
        let sizes = target.attachments().flatten().map(|attachment| attachment.surface.size()).chain([[MAX_SIZE; 2]]);
        target.area = sizes.fold(target.area, |area, size| area.intersection(Rect::new([0; 2], size)));
        Self { target, draws: Vec::new(), has_begun: false }
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Whether a draw with this many samples can join those that wait. If not, the pass must be flushed first.
    pub fn takes_samples(&self, samples: u32) -> bool {
        self.target.samples().is_some() || self.draws.first().is_none_or(|first| first.samples == samples)
    }

    pub fn draw(&mut self, draw: Draw) {
        if draw.count > 0 && draw.instances > 0 {
            self.draws.push(draw);
        }
    }

    pub fn waiting_draws(&self) -> usize {
        self.draws.len()
    }

    /// Brings the attachments up to date, as something else is about to read or write them.
    pub fn flush(&mut self, renderer: &mut Renderer, context: Context<'_>) -> Result<(), Stopped> {
        self.render(renderer, context, false)
    }

    pub fn finish(&mut self, renderer: &mut Renderer, context: Context<'_>) -> Result<(), Stopped> {
        self.render(renderer, context, true)
    }

    fn render(&mut self, renderer: &mut Renderer, context: Context<'_>, is_last: bool) -> Result<(), Stopped> {
        let (target, mut draws) = (&self.target, std::mem::take(&mut self.draws));
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        let samples = target.samples().or(draws.first().map(|draw| draw.samples)).filter(|it| [2, 4, 8].contains(it));
        let mut formats = [None; _];
        for (format, attachment) in formats.iter_mut().zip(target.attachments()) {
            *format = attachment.as_ref().map(|attachment| attachment.surface.format());
        }
        let layout = TileLayout::new(samples.unwrap_or(1), formats);
        if layout.formats == [None; _] && draws.is_empty() {
            return Ok(());
        }
        for layer in target.layers_among(0..target.layers) {
            let mut planes = Vec::new();
            for (number, attachment) in target.attachments().enumerate() {
                let Some(Attachment { surface, clear, store, resolve }) = attachment else { continue };
                planes.push(TilePlane {
                    number,
                    surface: surface.layer(layer),
                    clear: if is_first { clear.as_deref() } else { None },
                    store: *store || !is_last,
                    resolve: if is_last { resolve.as_ref().map(|it| it.layer(layer)) } else { None },
                });
            }
            let draws = if target.view_mask != 0 || layer == 0 { &mut draws[..] } else { &mut [] };
            renderer.render(context, Frame { area: target.area, layout, view: layer, planes }, draws)?;
        }
        Ok(())
    }
}
