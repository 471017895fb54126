//! Gives a value's text its new shape, with each comment kept by what it was about.

use crdsmith_core::migration::{Reshape, Step};
use crdsmith_core::path::{FieldPath, Segment};
use crdsmith_core::yaml::{self, NodeKind};
use serde_json::Value;

use super::draft::Draft;
use super::lines::gap_lines;
use super::piece::{Group, Member, Piece, Written, take_first_comment};
use super::sharing::Shared;
use super::slot::{Slot, Under, is_block_collection, is_flow};
use super::transcribe::Cause;

impl<'a> Draft<'a> {
    pub fn reshape(
        &mut self,
        path: &FieldPath,
        old: &Value,
        how: &Reshape,
        cause: Cause<'a>,
    ) -> Result<(), Shared> {
        let slot = self.slot(path.segments())?;
        let written = Written::of(&slot);
        let piece = match how {
            Reshape::IntoList => wrap(written, None, Vec::new()),
            Reshape::IntoObject { key } => {
                wrap(written, Some(self.style.string(key, "")), self.further_fields(cause))
            }
            Reshape::OutOfList => self.unwrap(&slot, &Segment::Index(0))?,
            Reshape::OutOfObject { key } => self.unwrap(&slot, &Segment::key(key))?,
            Reshape::ListToMap { key } => self.list_to_map(written, old, key)?,
            Reshape::MapToList { key } => self.map_to_list(written, key)?,
        };
        self.replace_value(&slot, piece);
        Ok(())
    }

    /// The `with` of `wrapObject`.
    fn further_fields(&self, cause: Cause<'a>) -> Vec<Member<'a>> {
        let Some(Step::WrapObject { with, .. }) = cause.step() else { return Vec::new() };
        match Piece::spelled(cause.setting("with"), &with.clone().into(), &self.style) {
            Piece::Group(group) => group.members,
            _ => Vec::new(),
        }
    }

    fn unwrap(&mut self, slot: &Slot<'a>, inner: &Segment) -> Result<Piece<'a>, Shared> {
        let (mut group, index) = self.open_at(Written::of(slot), inner)?;
        let mut kept = group.members.remove(index);
        let mut comments = Vec::new();
        kept.value = match kept.value {
            Piece::Written(value)
                if !group.remark.is_empty() && is_block_collection(value.node) =>
            {
                let inner = value.open();
                comments = gap_lines(inner.remark);
                Piece::Group(Group { remark: group.remark, ..inner })
            }
            Piece::Written(value) if value.trail.is_empty() && value.simple_scalar().is_some() => {
                Piece::Written(Written { trail: group.remark, ..value })
            }
            other => {
                comments = gap_lines(group.remark);
                other
            }
        };
        comments.extend(kept.above);
        comments.extend(group.members.into_iter().flat_map(Member::into_comments));
        self.note_above(slot.start(), [comments, group.below].concat());
        Ok(kept.value)
    }

    /// A collection taken apart, and the index of one member that has to be written out in it.
    fn open_at(
        &self,
        written: Written<'a>,
        member: &Segment,
    ) -> Result<(Group<'a>, usize), Shared> {
        match Slot::named(self.text, written.node, member) {
            Some(slot) => Ok((written.open(), slot.index)),
            None => Err(Shared::by(self.text, written.node)),
        }
    }

    fn list_to_map(&self, list: Written<'a>, old: &Value, key: &str) -> Result<Piece<'a>, Shared> {
        if list.node.kind == NodeKind::Alias {
            return Err(Shared::by(self.text, list.node));
        }
        let mut group = Group { is_list: false, ..list.open() };
        let entry = |(index, mut item): (usize, Member<'a>)| {
            let Piece::Written(written) = item.value else { return Err(Shared::default()) };
            let (mut fields, at) = self.open_at(written, &Segment::key(key))?;
            let mut name = fields.members.remove(at);
            let mut spelling = None;
            if let Piece::Written(written) = &mut name.value {
                spelling = written.simple_scalar().map(str::to_owned);
                if fields.remark.is_empty() {
                    fields.remark = take_first_comment(&mut written.trail);
                }
            }
            item.above.extend(name.into_comments());
            let respelled = || self.style.string(old[index][key].as_str().unwrap_or_default(), "");
            let key = Some(spelling.unwrap_or_else(respelled));
            Ok(Member { key, value: Piece::Group(fields), ..item })
        };
        group.members =
            group.members.into_iter().enumerate().map(entry).collect::<Result<_, _>>()?;
        Ok(Piece::Group(group))
    }

    fn map_to_list(&self, map: Written<'a>, key: &str) -> Result<Piece<'a>, Shared> {
        let entries = match &map.node.kind {
            NodeKind::Mapping { entries, .. } if entries.iter().all(|entry| !entry.is_merge) => {
                entries
            }
            _ => return Err(Shared::by(self.text, map.node)),
        };
        let mut group = Group { is_list: true, ..map.open() };
        let item = |(mut member, entry): (Member<'a>, &yaml::Entry)| {
            let Piece::Written(written) = member.value else { return Err(Shared::default()) };
            if written.node.kind == NodeKind::Alias {
                return Err(Shared::by(self.text, written.node));
            }
            let mut fields = written.open();
            if fields.members.is_empty() && written.under != Under::Flow && !is_flow(map.node) {
                fields.is_flow = false;
            }
            let spelling = member.key.take().unwrap_or_default();
            if written.node.entry(key).is_none() {
                // `80` is a name as a key, but would be a number as a value.
                let is_text = spelling.starts_with(['"', '\''])
                    || (spelling == entry.name && !yaml::reads_as_non_string(&spelling));
                let name = if is_text { spelling } else { self.style.string(&entry.name, "") };
                let remark = if fields.is_flow { "" } else { std::mem::take(&mut fields.remark) };
                let field =
                    Member::new(Some(self.style.string(key, "")), Piece::Scalar(name, remark));
                fields.members.insert(0, field);
            }
            Ok(Member { value: Piece::Group(fields), ..member })
        };
        group.members =
            group.members.into_iter().zip(entries.iter()).map(item).collect::<Result<_, _>>()?;
        Ok(Piece::Group(group))
    }
}

fn wrap<'a>(mut value: Written<'a>, key: Option<String>, further: Vec<Member<'a>>) -> Piece<'a> {
    let remark = value.take_remark();
    let members = [Member::new(key, Piece::Written(value))].into_iter().chain(further);
    Piece::Group(Group { remark, ..Group::of(members.collect()) })
}
