//! Widens what a type reads by what it writes, since the server has to keep both.

use std::collections::{BTreeMap, HashSet};
use std::mem::{discriminant, take};

use crate::lower::tree::{Field, Node, Object, Shape, Union, Variant};

/// Unless it `widens`, this only notes where null is written.
pub fn with_written(read: &mut Node, written: Node, widens: bool) {
    read.writes_null = written.reads_null;
    let ty = |node: &Node| node.keyword("type").cloned();
    if discriminant(&read.shape) != discriminant(&written.shape) || ty(read) != ty(&written) {
        if widens {
            either(read, written);
        }
        return;
    }
    let values =
        written.keyword("enum").and_then(|values| values.as_array()).filter(|_| widens).cloned();
    match (&mut read.shape, written.shape) {
        (Shape::List(read), Shape::List(written))
        | (Shape::Wrapped(read), Shape::Wrapped(written)) => with_written(read, *written, widens),
        (Shape::Tuple(read), Shape::Tuple(written)) => each(read, written, widens),
        (Shape::Object(read), Shape::Object(written)) => object(read, written, widens),
        (Shape::Union(read), Shape::Union(written)) => union(read, written, widens),
        _ => {}
    }
    let known = read.layers.iter_mut().rev().find_map(|layer| layer.keywords.get_mut("enum"));
    if let (Some(known), Some(values)) = (known.and_then(|known| known.as_array_mut()), values) {
        let read: HashSet<_> = known.iter().cloned().collect();
        known.extend(values.into_iter().filter(|value| !read.contains(value)));
    }
}

fn each(read: &mut [Node], written: Vec<Node>, widens: bool) {
    read.iter_mut().zip(written).for_each(|(read, written)| with_written(read, written, widens));
}

fn written_only(node: Node) -> Node {
    let mut read = node.clone();
    with_written(&mut read, node, true);
    read
}

/// `#[serde(from, into)]` can give the two directions different shapes.
fn either(read: &mut Node, written: Node) {
    let mut variants = [("read", take(read)), ("written", written_only(written))];
    let (reads_null, writes_null) = (variants[0].1.reads_null, variants[0].1.writes_null);
    let mut layers = Vec::new();
    for (_, node) in variants.iter_mut().rev() {
        layers = node.layers.clone();
        node.layers.iter_mut().for_each(|layer| layer.doc = Default::default());
    }
    layers.iter_mut().for_each(|layer| layer.keywords.retain(|key, _| key == "default"));
    // The markers that could resolve these have moved out too.
    let disagreements = variants.iter_mut().flat_map(|(_, node)| take(&mut node.disagreements));
    let disagreements = disagreements.collect();
    let variants = variants.map(|(name, node)| Variant { name: name.to_owned(), node }).into();
    let shape = Shape::Union(Union { variants, ..Union::default() });
    *read = Node { shape, layers, reads_null, writes_null, disagreements, ..Node::default() };
}

fn object(read: &mut Object, written: Object, widens: bool) {
    let mut others: BTreeMap<_, _> =
        written.fields.into_iter().map(|field| (field.key.clone(), field)).collect();
    for field in &mut read.fields {
        let Some(other) = others.remove(&field.key) else {
            field.omitted = widens && field.needed;
            continue;
        };
        field.omitted = widens && field.needed && !other.needed && field.source.may_be_skipped;
        with_written(&mut field.node, other.node, widens);
        field.node.writes_null &= other.needed || field.source.keeps_null;
    }
    for field in others.into_values().filter(|_| widens) {
        let mut node = written_only(field.node);
        node.writes_null &= field.needed;
        read.fields.push(Field { node, needed: false, ..field });
    }
    if let (Some(read), Some(written)) = (&mut read.rest, written.rest) {
        with_written(&mut read.values, *written.values, widens);
    }
    each(&mut read.parts, written.parts, widens);
}

fn union(read: &mut Union, written: Union, widens: bool) {
    let name = |variant: &Variant| (variant.name.clone(), variant.node.keyword("const").cloned());
    let mut unmatched: Vec<_> = read.variants.iter().map(name).map(Some).collect();
    for variant in written.variants {
        match unmatched.iter().position(|known| *known == Some(name(&variant))) {
            Some(at) => {
                unmatched[at] = None;
                with_written(&mut read.variants[at].node, variant.node, widens);
            }
            None if !widens => {}
            None => read.variants.push(Variant { node: written_only(variant.node), ..variant }),
        }
    }
}
