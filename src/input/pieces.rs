//! Works through the objects of a file in parallel, with only a few of them in memory.

use crdsmith_core::document::{File, Text};
use crdsmith_core::finding::Finding;
use crdsmith_core::yaml::{self, PIECE_BYTES, Piece};
use rayon::prelude::*;

/// What `work` makes of each piece of the text, in order. It also gets the number to add to the
/// piece's lines.
pub fn map_pieces<T: Send>(
    text: Text,
    work: impl Fn(&File, usize) -> T + Sync,
) -> Result<Vec<T>, Box<Finding>> {
    let pieces = yaml::pieces(&text.text, PIECE_BYTES);
    let of_piece = |piece: &Piece<'_>| Some(work(&text.parse_piece(piece)?, piece.lines_before));
    if pieces.len() > 1
        && let Some(results) = pieces.par_iter().map(of_piece).collect()
    {
        return Ok(results);
    }
    text.check_if_large()?;
    Ok(vec![work(&text.parse()?, 0)])
}
