//! Migrates a file piece by piece, to the same result as if it were read whole.

mod joined;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use crdsmith_core::document::{Text, list_items};
use crdsmith_core::migration::{Direction, Effect, steps_of};
use crdsmith_core::yaml::{self, Document, PIECE_BYTES, Piece};
use rayon::prelude::*;

use self::joined::Joined;
use super::editor::{Habits, Indents, line_break};
use super::files::{Job, Mode};
use super::manifest::{Edited, Origin};
use super::stage::Stage;

/// Only tiny objects share a piece of this size.
const OBJECT_BYTES: usize = 256;
/// How much text is edited before it joins the result.
const ROUND_BYTES: usize = 1 << 20;

/// What the migrations make of one piece.
struct Part {
    /// Its `text` is that of the piece's own bytes alone.
    edited: Edited,
    items: usize,
    /// Whether it is of a typed list in which an item has no `kind`. Such a list is one object.
    is_bare: bool,
}

impl Job<'_> {
    /// The editor reads a piece again after each step that changes it. So with several steps, an
    /// object gets its own, and is read again only for the steps that change it.
    pub(super) fn piece_bytes(&self) -> usize {
        if steps_of(self.run.migrations).nth(1).is_some() { OBJECT_BYTES } else { PIECE_BYTES }
    }

    /// `None` if the text has to be read whole.
    pub(super) fn in_pieces(&self, source: &Text, bytes: usize) -> Option<Edited> {
        let pieces = Some(yaml::pieces(&source.text, bytes)).filter(|pieces| pieces.len() > 1)?;
        let of_file = LazyLock::new(|| indents(&pieces));
        let line_break = line_break(&source.text);
        let is_text_wanted = self.mode != Mode::Check || self.keeps_new;
        let mut joined = Joined::new(&source.text, is_text_wanted, self.mode == Mode::Show);
        for group in pieces.chunk_by(Piece::is_with) {
            let of_list = LazyLock::new(|| indents(group));
            let indents = |own: Indents| {
                let own = if group[0].is_list() { *of_list } else { own };
                if own.is_complete() { own } else { own.or(*of_file) }
            };
            let habits = Habits { line_break, indents: &indents };
            let (mut items_before, mut is_bare) = (0, None);
            for round in rounds(group) {
                let parts: Option<Vec<_>> =
                    round.par_iter().map(|it| self.part(source, it, habits)).collect();
                for (piece, mut part) in round.iter().zip(parts?) {
                    if *is_bare.get_or_insert(part.is_bare) != part.is_bare {
                        return None;
                    }
                    if part.is_bare && items_before > 0 {
                        part.edited.findings.retain(|(stage, _)| *stage < Stage::NearMisses);
                    }
                    joined.push(piece, part.edited, items_before);
                    items_before += part.items;
                }
            }
        }
        joined.finish()
    }

    fn part(&self, source: &Text, piece: &Piece<'_>, habits: Habits<'_>) -> Option<Part> {
        let (text, documents) = piece.read()?;
        source.check_lists(&documents).ok()?;
        let list = documents.first().filter(|_| piece.is_list()).map(|list| &list.value);
        let items = list.and_then(|list| list["items"].as_array()).map_or(0, Vec::len);
        let is_bare = list.is_some_and(|list| list_items(list).is_none());
        if piece.is_list() && self.affects_other_items(&documents) {
            return None;
        }
        let mut edited = self.edit(&source.with_text(text), documents, Origin::Piece(habits));
        if let Some(new) = &mut edited.text {
            *new = new.strip_prefix(piece.head())?.strip_suffix(piece.tail())?.to_owned();
        }
        (!is_bare || edited.matched == 0).then_some(Part { edited, items, is_bare })
    }

    /// Helm values in one item keep some steps for any document off all items of the list.
    fn affects_other_items(&self, documents: &[Document]) -> bool {
        let for_any = self.run.migrations.iter().filter(|one| one.target.is_any());
        for_any.flat_map(|one| &one.steps).any(|step| {
            self.run.direction != Direction::Forward
                || matches!(step.effect(), Effect::SetsField | Effect::AddsItem)
        }) && !self.run.charts.overrides_within(documents).is_empty()
    }
}

fn rounds<'a, 't>(pieces: &'a [Piece<'t>]) -> impl Iterator<Item = &'a [Piece<'t>]> {
    pieces.chunk_by(|a, b| a.own.start / ROUND_BYTES == b.own.start / ROUND_BYTES)
}

/// The first indents that the pieces show.
fn indents(pieces: &[Piece<'_>]) -> Indents {
    // A list in flow style shows its own in its head.
    let telling = pieces
        .chunk_by(Piece::is_with)
        .flat_map(|group| if group[0].head().ends_with('[') { &group[..1] } else { group });
    let mut found = Indents::default();
    for piece in telling {
        // Only a bracket at the start of a line can add to those of block style.
        let has_bracket = |text: &str| text.contains("\n{") || text.contains("\n[");
        if found.has_flow()
            || (found.is_complete() && !has_bracket(piece.head()) && !has_bracket(piece.own_text()))
        {
            continue;
        }
        let Some((text, documents)) = piece.read() else { break };
        found = found.or(Indents::of(&text, documents.iter().map(|one| &one.layout)));
    }
    found
}
