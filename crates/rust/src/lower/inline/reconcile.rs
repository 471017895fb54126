//! Widens what a type reads by what it writes, since the server has to keep both.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem::{discriminant, take};
use std::rc::Rc;

use crate::lower::tree::{Field, Node, Object, Shape, Union, Variant};

pub struct Reconciler {
    /// Without it, this only notes where null is written.
    widens: bool,
    /// By the addresses of the read and the written fields.
    shared: HashMap<[*const Vec<Field>; 2], Reconciled>,
}

struct Reconciled {
    fields: Rc<Vec<Field>>,
    /// Keeps their addresses from being used again.
    _sources: [Rc<Vec<Field>>; 2],
}

impl Reconciler {
    pub fn new(widens: bool) -> Self {
        Self { widens, shared: HashMap::new() }
    }

    pub fn node(&mut self, read: &mut Node, written: &Node) {
        read.writes_null = written.reads_null;
        if discriminant(&read.shape) != discriminant(&written.shape)
            || read.keyword("type") != written.keyword("type")
        {
            if self.widens {
                self.either(read, written);
            }
            return;
        }
        let values = written.keyword("enum").and_then(|values| values.as_array());
        let values = values.filter(|_| self.widens);
        match (&mut read.shape, &written.shape) {
            (Shape::List(read), Shape::List(written))
            | (Shape::Wrapped(read), Shape::Wrapped(written)) => self.node(read, written),
            (Shape::Tuple(read), Shape::Tuple(written)) => self.each(read, written),
            (Shape::Object(read), Shape::Object(written)) => self.object(read, written),
            (Shape::Union(read), Shape::Union(written)) => self.union(read, written),
            _ => {}
        }
        let known = read.layers.iter_mut().rev().find_map(|layer| layer.keywords.get_mut("enum"));
        if let (Some(known), Some(values)) = (known.and_then(|known| known.as_array_mut()), values)
        {
            let read: HashSet<_> = known.iter().cloned().collect();
            known.extend(values.iter().filter(|value| !read.contains(*value)).cloned());
        }
    }

    fn each(&mut self, read: &mut [Node], written: &[Node]) {
        read.iter_mut().zip(written).for_each(|(read, written)| self.node(read, written));
    }

    fn written_only(&mut self, node: &Node) -> Node {
        let mut read = node.clone();
        self.node(&mut read, node);
        read
    }

    /// `#[serde(from, into)]` can give the two directions different shapes.
    fn either(&mut self, read: &mut Node, written: &Node) {
        let mut variants = [("read", take(read)), ("written", self.written_only(written))];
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

    fn object(&mut self, read: &mut Object, written: &Object) {
        let key = [&read.fields, &written.fields].map(Rc::as_ptr);
        if let Some(known) = self.shared.get(&key) {
            read.fields = known.fields.clone();
        } else {
            let is_shared = Rc::strong_count(&read.fields) > 1;
            let sources = is_shared.then(|| [read.fields.clone(), written.fields.clone()]);
            self.fields(Rc::make_mut(&mut read.fields), &written.fields);
            if let Some(_sources) = sources {
                self.shared.insert(key, Reconciled { fields: read.fields.clone(), _sources });
            }
        }
        if let (Some(read), Some(written)) = (&mut read.rest, &written.rest) {
            self.node(&mut read.values, &written.values);
        }
        self.each(&mut read.parts, &written.parts);
    }

    fn fields(&mut self, read: &mut Vec<Field>, written: &[Field]) {
        let widens = self.widens;
        let mut others: BTreeMap<_, _> =
            written.iter().map(|field| (field.key.as_str(), field)).collect();
        for field in read.iter_mut() {
            let Some(other) = others.remove(field.key.as_str()) else {
                field.omitted = widens && field.needed;
                continue;
            };
            field.omitted = widens && field.needed && !other.needed && field.source.may_be_skipped;
            self.node(&mut field.node, &other.node);
            field.node.writes_null &= other.needed || field.source.keeps_null;
        }
        for field in others.into_values().filter(|_| widens) {
            let mut node = self.written_only(&field.node);
            node.writes_null &= field.needed;
            read.push(Field { node, needed: false, ..field.clone() });
        }
    }

    fn union(&mut self, read: &mut Union, written: &Union) {
        let name =
            |variant: &Variant| (variant.name.clone(), variant.node.keyword("const").cloned());
        let mut unmatched: Vec<_> = read.variants.iter().map(name).map(Some).collect();
        for variant in &written.variants {
            let wanted = Some(name(variant));
            match unmatched.iter().position(|known| *known == wanted) {
                Some(at) => {
                    unmatched[at] = None;
                    self.node(&mut read.variants[at].node, &variant.node);
                }
                None if !self.widens => {}
                None => {
                    let node = self.written_only(&variant.node);
                    read.variants.push(Variant { name: variant.name.clone(), node });
                }
            }
        }
    }
}
