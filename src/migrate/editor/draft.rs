//! Removing, inserting and replacing members, in block and in flow style.

use crdsmith_core::path::Segment;
use crdsmith_core::yaml::{Node, NodeKind};

use super::lines::{self, is_space, line_start, next_line};
use super::piece::{Group, Member, Piece, Written, take_first_comment};
use super::render::Renderer;
use super::sharing::Shared;
use super::slot::{Slot, Under, is_flow, member_count};
use super::splice::Splices;
use super::style::Style;

/// One object's text, and the splices of one change to it.
pub struct Draft<'a> {
    pub text: &'a str,
    pub root: &'a Node,
    pub style: Style,
    pub splices: Splices,
}

#[derive(Clone, Copy)]
pub enum Position {
    Start,
    After(usize),
    End,
}

impl<'a> Draft<'a> {
    pub fn node(&self, path: &[Segment]) -> Result<&'a Node, Shared> {
        if path.is_empty() { Ok(self.root) } else { Ok(self.slot(path)?.value) }
    }

    pub fn slot(&self, path: &[Segment]) -> Result<Slot<'a>, Shared> {
        let (last, parent) = path.split_last().ok_or_else(Shared::default)?;
        let container = self.node(parent)?;
        Slot::named(self.text, container, last).ok_or_else(|| Shared::by(self.text, container))
    }

    /// Puts comments on lines of their own above the line of `at`.
    pub fn note_above(&mut self, at: usize, comments: Vec<String>) {
        if comments.is_empty() {
            return;
        }
        let line = line_start(self.text, at);
        let margin = &self.text[line..line + lines::indentation(&self.text[line..])];
        let comments = comments.into_iter().filter(|comment| !comment.is_empty());
        let text: String = comments.map(|comment| format!("{comment}\n{margin}")).collect();
        self.splices.insert(line + margin.len(), text);
    }

    /// Removes the member at `path` with all in its extent.
    pub fn remove(&mut self, path: &[Segment]) -> Result<(), Shared> {
        let slot = self.slot(path)?;
        if slot.under() == Under::Flow {
            self.remove_from_flow(&slot);
            return Ok(());
        }
        let (text, extent) = (self.text, slot.extent());
        let below = next_line(text, extent.end);
        if member_count(slot.container) == 1 {
            let empty = if slot.key.is_some() { "{}" } else { "[]" };
            let owner = self.slot(&path[..path.len() - 1]).ok().filter(|owner| owner.key.is_some());
            if let Some(owner) = owner {
                let has_properties =
                    lines::properties_end(text, owner.value) > owner.value.span.start;
                let at = if has_properties {
                    lines::properties_end(text, owner.value)
                } else {
                    owner.after_indicator()
                };
                self.splices.insert(at, format!(" {empty}"));
                self.splices.delete(extent.start..below);
            } else {
                self.splices.delete(slot.above());
                self.splices.replace(slot.start()..extent.end, empty);
            }
        } else if slot.starts_line() {
            if slot.previous().is_some_and(|one| {
                lines::keeps_blank_lines(text, one.value)
                    && next_line(text, one.end()) == extent.start
            }) {
                self.splices.delete(below..lines::past_blank_lines(text, below));
            }
            self.splices.delete(extent.start..below);
        } else {
            // It shares its line with a dash, which passes to whatever follows.
            let next = text.len() - text[below..].trim_start_matches(is_space).len();
            self.splices.delete(extent.start..next);
        }
        Ok(())
    }

    fn remove_from_flow(&mut self, slot: &Slot<'a>) {
        let (text, extent) = (self.text, slot.extent());
        let inside = lines::content_start(text, slot.container) + 1
            ..slot.container.span.end.saturating_sub(1);
        let is_bare = |gap: Option<&str>| gap.is_some_and(|gap| !gap.contains('#'));
        if member_count(slot.container) == 1
            && is_bare(text.get(inside.start..extent.start))
            && is_bare(text.get(extent.end..inside.end))
        {
            return self.splices.delete(inside);
        }
        let is_last = slot.index + 1 == member_count(slot.container);
        let comma_before =
            slot.previous().and_then(|previous| previous.comma()).filter(|_| is_last);
        if slot.rest_of_line().is_some() {
            if let Some(comma) = comma_before.filter(|_| slot.comma().is_none()) {
                self.splices.delete(comma..comma + 1);
            }
            return self.splices.delete(extent.start..next_line(text, extent.end));
        }
        match comma_before {
            Some(comma) if is_bare(text.get(comma..extent.start)) => {
                self.splices.delete(comma..extent.end);
            }
            _ => {
                self.splices.delete(slot.above());
                self.splices.delete(slot.start()..extent.end);
                if let Some(comma) = slot.comma() {
                    let rest = &text[comma + 1..];
                    let spaces = if lines::is_comment(rest) { 0 } else { lines::indentation(rest) };
                    self.splices.delete(comma..comma + 1 + spaces);
                } else if let Some(comma) = comma_before {
                    self.splices.delete(comma..comma + 1);
                }
            }
        }
    }

    /// Adds a member to the collection at `path`, which may also be null.
    pub fn insert(
        &mut self,
        path: &[Segment],
        position: Position,
        member: Member<'a>,
    ) -> Result<(), Shared> {
        let container = self.node(path)?;
        let neighbour = match position {
            Position::Start => 0,
            Position::After(index) => index,
            Position::End => member_count(container).saturating_sub(1),
        };
        match Slot::nth(self.text, container, neighbour) {
            None if container.kind == NodeKind::Alias => {
                return Err(Shared::by(self.text, container));
            }
            None => return self.fill_empty(path, member),
            Some(slot) if is_flow(container) => self.insert_in_flow(&slot, position, member),
            Some(slot) => self.insert_in_block(&slot, position, member),
        }
        Ok(())
    }

    fn fill_empty(&mut self, path: &[Segment], member: Member<'a>) -> Result<(), Shared> {
        let mut group = Group::of(vec![member]);
        let node = self.node(path)?;
        group.properties = node.anchor.as_ref().map(|name| format!("&{name}")).unwrap_or_default();
        if path.is_empty() {
            let mut renderer = Renderer::new(&self.style);
            let text = renderer.flow_value(Piece::Group(group), None);
            let inside = lines::comments(self.text, node.span.clone(), &[node]);
            self.note_above(node.span.start, [inside, renderer.above].concat());
            self.splices.replace(node.span.clone(), text);
            return Ok(());
        }
        let slot = self.slot(path)?;
        let mut old = Written::of(&slot);
        group.remark = take_first_comment(&mut old.trail);
        group.below = old.comments();
        self.replace_value(&slot, Piece::Group(group));
        Ok(())
    }

    fn insert_in_block(&mut self, neighbour: &Slot<'a>, position: Position, member: Member<'a>) {
        let (column, keeps_blank_lines) = (neighbour.column(), member.value.keeps_blank_lines());
        let mut renderer = Renderer::new(&self.style);
        let text = renderer.block_member(member, column);
        let margin = self.style.margin(column);
        let at = match position {
            Position::Start if !neighbour.starts_line() => {
                self.note_above(neighbour.start(), renderer.above);
                return self.splices.insert(neighbour.start(), format!("{text}\n{margin}"));
            }
            Position::Start => neighbour.above().start,
            _ => next_line(self.text, neighbour.end()),
        };
        let at = if keeps_blank_lines { lines::past_blank_lines(self.text, at) } else { at };
        self.splices.insert(at, format!("{}{margin}{text}\n", renderer.take_lines(column)));
    }

    fn insert_in_flow(&mut self, neighbour: &Slot<'a>, position: Position, member: Member<'a>) {
        let (column, gap) = (neighbour.starts_line().then(|| neighbour.column()), self.style.gap);
        let mut renderer = Renderer::new(&self.style);
        let text = renderer.flow_member(member, column);
        let (Some(column), Some(rest)) = (column, neighbour.rest_of_line()) else {
            self.note_above(neighbour.start(), renderer.above);
            return match position {
                Position::Start => self.splices.insert(neighbour.start(), format!("{text},{gap}")),
                _ => self.splices.insert(neighbour.end(), format!(",{gap}{text}")),
            };
        };
        let line = format!("{}{}{text}", renderer.take_lines(column), self.style.margin(column));
        match (position, neighbour.comma()) {
            (Position::Start, _) => self.splices.insert(neighbour.above().start, line + ",\n"),
            (_, Some(_)) => self.splices.insert(next_line(self.text, rest.end), line + ",\n"),
            (_, None) => {
                self.splices.insert(neighbour.end(), ",");
                self.splices.insert(next_line(self.text, rest.end), line + "\n");
            }
        }
    }

    /// Drops the blank lines below a slot if they would become part of its new value.
    fn clear_below(&mut self, slot: &Slot<'a>, value: &Piece<'a>) {
        if slot.under() != Under::Flow && value.keeps_blank_lines() {
            let below = next_line(self.text, slot.end());
            self.splices.delete(below..lines::past_blank_lines(self.text, below));
        }
    }

    /// Puts `member` in place of all in the slot's extent.
    pub fn replace(&mut self, slot: &Slot<'a>, member: Member<'a>) {
        self.clear_below(slot, &member.value);
        let mut renderer = Renderer::new(&self.style);
        let text = match slot.under() {
            Under::Flow => renderer.flow_member(member, slot.starts_line().then(|| slot.column())),
            _ => renderer.block_member(member, slot.column()),
        };
        self.splices.delete(slot.above());
        self.note_above(slot.start(), renderer.above);
        self.splices.replace(slot.start()..slot.end(), text);
        self.splices.delete(slot.rest_of_line().unwrap_or_default());
    }

    /// Puts `piece` in place of `Written::of(slot)`.
    pub fn replace_value(&mut self, slot: &Slot<'a>, piece: Piece<'a>) {
        self.clear_below(slot, &piece);
        let mut renderer = Renderer::new(&self.style);
        let (range, text) = match slot.under() {
            Under::Flow => {
                let text = renderer.flow_value(piece, slot.starts_line().then(|| slot.column()));
                let space = if slot.value.span.is_empty() { " " } else { "" };
                (slot.value.span.clone(), format!("{space}{text}"))
            }
            under => (
                slot.after_indicator()..slot.end(),
                renderer.block_value(piece, under, slot.column()),
            ),
        };
        self.note_above(slot.start(), renderer.above);
        self.splices.replace(range, text);
    }
}
