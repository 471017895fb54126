//! Makes in the text a change that the engine made to the value.

use crdsmith_core::migration::{Change, Direction, Migration, Step, step_path};
use crdsmith_core::path::{FieldPath, Segment, common_prefix_len};
use crdsmith_core::yaml::{self, NodeKind};
use serde_json::Value;

use super::draft::{Draft, Position};
use super::lines;
use super::piece::{Group, Member, Piece, Written};
use super::render::flow_scalar;
use super::sharing::Shared;
use super::slot::{Slot, Under, is_block_collection, is_flow, member_count};

/// The step that a change comes from.
#[derive(Clone, Copy)]
pub struct Cause<'a> {
    /// `None` for a change that no migration spells out.
    pub migration: Option<&'a Migration>,
    /// `None` for the `apiVersion` of a migration across versions.
    pub index: Option<usize>,
    pub direction: Direction,
}

impl<'a> Cause<'a> {
    pub fn step(&self) -> Option<&'a Step> {
        self.migration?.steps.get(self.index?)
    }

    /// One of the step's settings in the migration file.
    pub fn setting(&self, name: &str) -> Option<Slot<'a>> {
        let settings =
            self.migration?.layout.at(&step_path(self.index?).key(self.step()?.name()))?;
        Slot::named(&self.migration?.text, settings, &Segment::key(name))
    }
}

fn parent(path: &FieldPath) -> &[Segment] {
    path.segments().split_last().map_or(&[], |(_, parent)| parent)
}

impl<'a> Draft<'a> {
    /// The part of the object whose text the change touches. Changes with separate scopes can be
    /// made against the same text.
    pub fn scope<'c>(&self, change: &'c Change) -> &'c [Segment] {
        match change {
            Change::Moved { to, removed, created, .. } => {
                let (old, new) = (parent(removed), parent(created.as_ref().unwrap_or(to)));
                &old[..common_prefix_len(old, new)]
            }
            Change::Removed { path, .. } => match self.slot(path.segments()) {
                Ok(slot) if slot.index > 0 && slot.under() != Under::Flow => path.segments(),
                _ => parent(path),
            },
            Change::Added { created, .. } => parent(created),
            Change::Replaced { path, .. } | Change::Reshaped { path, .. } => path.segments(),
        }
    }

    pub fn transcribe(&mut self, change: &Change, cause: Cause<'a>) -> Result<(), Shared> {
        match change {
            Change::Moved { from, to, removed, created: Some(created) } => {
                self.relocate(from, to, removed, created, cause)
            }
            Change::Moved { to, removed, created: None, .. } => {
                let (old, kept) = (self.slot(removed.segments())?, self.slot(to.segments()));
                let at = kept.map_or(old.start(), |kept| kept.start());
                self.note_above(at, old.comments(old.extent()));
                self.remove(removed.segments())
            }
            Change::Removed { path, .. } => self.drop_member(path),
            Change::Added { path, created } => self.add(path, created, cause),
            Change::Replaced { path, old, new } => self.substitute(path, old, new, cause),
            Change::Reshaped { path, old, how } => self.reshape(path, old, how, cause),
        }
    }

    fn drop_member(&mut self, path: &FieldPath) -> Result<(), Shared> {
        // Comments above a document's first key are as likely to be about the whole file.
        let slot = self.slot(path.segments())?;
        if slot.index == 0 && slot.under() == Under::Key && slot.column() == 0 {
            self.splices.insert(slot.above().start, &self.text[slot.above()]);
        }
        self.remove(path.segments())
    }

    fn relocate(
        &mut self,
        from: &FieldPath,
        to: &FieldPath,
        removed: &FieldPath,
        created: &FieldPath,
        cause: Cause<'a>,
    ) -> Result<(), Shared> {
        let source = self.slot(from.segments())?;
        let (Some(key), Some(spelling)) = (source.key, source.key_text()) else {
            return Err(Shared::default());
        };
        let spelling = match to.last_key() {
            Some(name) if Some(name) != from.last_key() => self.style.string(name, spelling),
            _ => spelling.to_owned(),
        };
        if parent(from) == parent(to) {
            self.splices.replace(key.span.clone(), spelling);
            return Ok(());
        }
        let pattern = match cause.direction {
            Direction::Forward => cause.step().and_then(Step::destination),
            _ => cause.step().map(Step::path),
        };
        let pattern = pattern.unwrap_or(to);
        let moved = Member { key: Some(spelling), ..Member::lift(&source) };
        let mut member = self.with_parents(moved, to, created, pattern);

        // The comments of parents that go stay around the value.
        let old = self.slot(removed.segments())?;
        let (outer, inner) = (old.extent(), source.extent());
        member.above.splice(0..0, old.comments(outer.start..inner.start));
        member.below = old.comments(inner.end..outer.end);
        if parent(removed) == parent(created) {
            self.replace(&old, member);
            return Ok(());
        }
        // A value that moves up lands next to the entry that held it.
        let position = match removed.segments().get(..created.segments().len()) {
            Some(branch) if branch.starts_with(parent(created)) && created.last_key().is_some() => {
                Position::After(self.slot(branch)?.index)
            }
            _ => Position::End,
        };
        self.insert(parent(created), position, member)?;
        self.remove(removed.segments())
    }

    /// Wraps the member for `path` in its new parents, up to `created`.
    fn with_parents(
        &self,
        mut member: Member<'a>,
        path: &FieldPath,
        created: &FieldPath,
        pattern: &FieldPath,
    ) -> Member<'a> {
        let string = |text: &str| self.style.string(text, "");
        let parents = parent(path).iter().enumerate().skip(parent(created).len());
        for (depth, segment) in parents.rev() {
            let mut members = vec![member];
            if let Some(Segment::Match { key, value }) = pattern.segments().get(depth) {
                members.insert(0, Member::new(Some(string(key)), Piece::Scalar(string(value), "")));
            }
            let key = if let Segment::Key(key) = segment { Some(string(key)) } else { None };
            member = Member::new(key, Piece::Group(Group::of(members)));
        }
        member
    }

    fn add(
        &mut self,
        path: &FieldPath,
        created: &FieldPath,
        cause: Cause<'a>,
    ) -> Result<(), Shared> {
        let value = match cause.step() {
            Some(Step::Default { value, .. }) => {
                Piece::spelled(cause.setting("value"), value, &self.style)
            }
            Some(Step::Ensure { item, .. }) => {
                let mut item = Piece::spelled(cause.setting("item"), item, &self.style);
                if let Piece::Group(group) = &mut item {
                    // An item looks like its neighbours.
                    let first = self.node(parent(path)).ok().and_then(|list| list.item(0));
                    group.is_flow =
                        first.is_some_and(|first| is_flow(first) && member_count(first) > 0);
                }
                item
            }
            _ => Piece::of_value(&Value::Null, &self.style),
        };
        let member = Member::new(path.last_key().map(|key| self.style.string(key, "")), value);
        let position = match created.segments().last() {
            Some(Segment::Index(0)) => Position::Start,
            Some(Segment::Index(index)) => Position::After(index - 1),
            _ => Position::End,
        };
        let member = self.with_parents(member, path, created, path);
        self.insert(parent(created), position, member)
    }

    fn substitute(
        &mut self,
        path: &FieldPath,
        old: &Value,
        new: &Value,
        cause: Cause<'a>,
    ) -> Result<(), Shared> {
        let slot = self.slot(path.segments())?;
        if slot.value.kind == NodeKind::Alias {
            return Err(Shared::by(self.text, slot.value));
        }
        let content = lines::content_start(self.text, slot.value);
        if self.edit_block_scalar(&slot, old, new) {
            return Ok(());
        }
        let piece = match (self.replacement(old, new, cause), new) {
            // A bare word in the migration file says nothing about quotes, so the manifest's stay.
            (Piece::Scalar(text, _), Value::String(word))
                if self.text[content..].starts_with(['"', '\''])
                    && (text == *word || cause.index.is_none()) =>
            {
                Piece::Scalar(self.style.string(word, &self.text[content..]), "")
            }
            (piece, _) => piece,
        };
        let spelling = &self.text[slot.value.span.clone()];
        match piece {
            Piece::Scalar(text, _)
                if !spelling.is_empty()
                    && !spelling.contains('\n')
                    && !is_block_collection(slot.value) =>
            {
                let text = if slot.under() == Under::Flow { flow_scalar(text) } else { text };
                let anchor = slot.value.anchor.as_ref().map(|name| format!("&{name} "));
                self.splices.replace(slot.value.span.clone(), anchor.unwrap_or_default() + &text);
            }
            piece => {
                self.note_above(slot.start(), Written::of(&slot).comments());
                self.replace_value(&slot, piece);
            }
        }
        Ok(())
    }

    /// Keeps the lines of a `|` block, comments and all, where the new value is what they say as
    /// YAML, and keeps the block where it is other lines of text.
    fn edit_block_scalar(&mut self, slot: &Slot<'a>, old: &Value, new: &Value) -> bool {
        let span = lines::content_start(self.text, slot.value)..slot.value.span.end;
        let Some((header, body)) = self.text[span.clone()].split_once('\n') else { return false };
        let indicator = header.split([' ', '\t', '\r']).next().unwrap_or_default();
        let Some(old) = old.as_str().filter(|_| ["|", "|-"].contains(&indicator)) else {
            return false;
        };
        match new {
            Value::Object(_) | Value::Array(_) => {
                let has_marker =
                    old.lines().any(|line| line.starts_with("---") || line.starts_with("..."));
                let says_it =
                    matches!(yaml::read(old).as_deref(), Ok([only]) if only.value == *new);
                if says_it && !has_marker {
                    let start = self.text[..span.start].trim_end_matches(' ').len();
                    self.splices.delete(start..span.start + indicator.len());
                }
                says_it && !has_marker
            }
            Value::String(new) => {
                let content = new.strip_suffix('\n').unwrap_or(new);
                let is_plain = |c: char| c == '\n' || !c.is_control();
                let first = content.lines().find(|line| !line.is_empty());
                if first.is_none_or(|line| line.starts_with(' '))
                    || content.ends_with('\n')
                    || !content.chars().all(is_plain)
                {
                    return false;
                }
                let first = body.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
                let margin = &first[..lines::indentation(first)];
                let indent = |line: &str| {
                    if line.is_empty() { String::new() } else { [margin, line].concat() }
                };
                let lines: Vec<_> = content.split('\n').map(indent).collect();
                let wanted = if new.ends_with('\n') { "|" } else { "|-" };
                self.splices.replace(span.start..span.start + indicator.len(), wanted);
                // The same lines at either end stay, so that a diff shows only what changed.
                let (written, last) = (Vec::from_iter(body.split('\n')), lines.len() - 1);
                let is_same = |(old, new): &(&&str, &String)| old.trim_end_matches('\r') == **new;
                let most = last.min(written.len() - 1);
                let head = written.iter().zip(&lines).take(most).take_while(is_same).count();
                let ends = written.iter().rev().zip(lines.iter().rev());
                let tail = ends.take(most - head).take_while(is_same).count();
                let length = |lines: &[&str]| lines.iter().map(|it| it.len() + 1).sum::<usize>();
                let start = span.end - body.len() + length(&written[..head]);
                let end = span.end - length(&written[written.len() - tail..]);
                let end = end - usize::from(self.text[start..end].ends_with('\r'));
                self.splices.replace(start..end, lines[head..=last - tail].join("\n"));
                true
            }
            _ => false,
        }
    }

    /// `new` as the `values` of the step spell it.
    fn replacement(&self, old: &Value, new: &Value, cause: Cause<'a>) -> Piece<'a> {
        let spelled = || {
            let Step::MapValues { values, .. } = cause.step()? else { return None };
            let written = cause.setting("values")?;
            let entry = |index| Slot::nth(written.text, written.value, index);
            if cause.direction == Direction::Forward {
                let Some(index) = values.0.iter().position(|one| one.matches(old)) else {
                    return Some(Piece::spelled(cause.setting("otherwise"), new, &self.style));
                };
                return Some(Piece::spelled(entry(index), new, &self.style));
            }
            let key = entry(values.0.iter().position(|one| one.old == *new)?)?.key_text()?;
            (!self.style.is_json).then(|| Piece::Scalar(key.to_owned(), ""))
        };
        spelled().unwrap_or_else(|| Piece::of_value(new, &self.style))
    }
}
