//! An XML report as a tree. Control characters are let through, since tests print them.

use std::path::Path;

use harness_model::{Diagnostic, Place};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

const DEEPEST: usize = 200;

#[derive(Debug, Default)]
pub struct Element {
    pub name: String,
    attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
    pub text: String,
}

impl Element {
    /// An attribute's value; empty if it is absent.
    pub fn get(&self, attribute: &str) -> &str {
        let found = self.attributes.iter().find(|(name, _)| name == attribute);
        found.map_or("", |(_, value)| value)
    }

    pub fn child(&self, name: &str) -> Option<&Element> {
        self.children.iter().find(|child| child.name == name)
    }

    /// The text of a child; empty if there is none.
    pub fn text_of(&self, name: &str) -> &str {
        self.child(name).map_or("", |child| &child.text)
    }

    /// The outermost elements of this name, itself included, in the order of the file.
    pub fn all(&self, name: &str) -> Vec<&Element> {
        if self.name == name {
            return vec![self];
        }
        let below = self.children.iter().flat_map(|child| child.all(name));
        below.collect()
    }

    fn opened(tag: &BytesStart) -> quick_xml::Result<Self> {
        let lossy = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let mut attributes = Vec::new();
        for attribute in tag.attributes() {
            let attribute = attribute?;
            attributes.push((lossy(attribute.key.0), attribute.unescape_value()?.into()));
        }
        Ok(Self {
            name: lossy(tag.name().0),
            attributes,
            ..Self::default()
        })
    }
}

pub fn parse(path: &Path, text: &str) -> Result<Element, Diagnostic> {
    let mut reader = Reader::from_str(text);
    reader.expand_empty_elements(true);
    read_root(&mut reader).map_err(|cause| {
        let at = reader.buffer_position().saturating_sub(1);
        let error = Diagnostic::new(format!("this XML cannot be read: {cause}"));
        error.at(Place::in_source(path, text, at..at + 1))
    })
}

fn read_root(reader: &mut Reader<&[u8]>) -> Result<Element, Box<dyn std::error::Error>> {
    let (mut open, mut root) = (Vec::<Element>::new(), None);
    loop {
        let depth = open.len();
        match (reader.read_event()?, open.last_mut()) {
            (Event::Start(_), _) if root.is_some() => return Err("it holds two reports".into()),
            (Event::Start(_), _) if depth == DEEPEST => return Err("it is nested too deep".into()),
            (Event::Start(tag), _) => open.push(Element::opened(&tag)?),
            (Event::End(_), _) => match (open.pop(), open.last_mut()) {
                (closed, Some(parent)) => parent.children.extend(closed),
                (closed, None) => root = closed,
            },
            (Event::CData(data), Some(element)) => element.text += &String::from_utf8_lossy(&data),
            (Event::Text(text), Some(element)) => element.text += text.unescape()?.trim(),
            (Event::Eof, _) => return root.ok_or("it is cut short".into()),
            _ => {}
        }
    }
}
