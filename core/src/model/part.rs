//! One piece of a message or artifact.

use super::{Body, Emit, Field, Raw};
use crate::json::{Text, Value};

/// What a [`Part`] holds.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Content<'a> {
    /// Text.
    Text(Text<'a>),
    /// A file's bytes.
    Raw(Raw<'a>),
    /// Where a file is.
    Url(Text<'a>),
    /// Any JSON value.
    Data(Value<'a>),
}

/// One piece of a message or artifact.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Part<'a> {
    /// The content.
    pub content: Content<'a>,
    /// Its media type. Version 0.3 shows this only for files.
    pub media_type: Option<Text<'a>>,
    /// Its file name. Version 0.3 shows this only for files.
    pub filename: Option<Text<'a>>,
    /// A JSON object.
    pub metadata: Option<Value<'a>>,
}

impl<'a> Part<'a> {
    const fn new(content: Content<'a>) -> Self {
        Self { content, media_type: None, filename: None, metadata: None }
    }

    /// A text part.
    pub const fn text(text: &'a str) -> Self {
        Self::new(Content::Text(Text::new(text)))
    }

    /// A data part.
    pub const fn data(data: Value<'a>) -> Self {
        Self::new(Content::Data(data))
    }

    /// A file, by its bytes.
    pub const fn raw(bytes: &'a [u8], media_type: &'a str) -> Self {
        Self {
            media_type: Some(Text::new(media_type)),
            ..Self::new(Content::Raw(Raw::bytes(bytes)))
        }
    }

    /// A file, by its address.
    pub const fn url(url: &'a str) -> Self {
        Self::new(Content::Url(Text::new(url)))
    }

    /// The media type that the part states, else the one its content implies.
    pub fn media_type_or_default(&self) -> Text<'a> {
        self.media_type.unwrap_or(Text::new(match self.content {
            Content::Text(_) => "text/plain",
            Content::Data(_) => "application/json",
            Content::Raw(_) | Content::Url(_) => "application/octet-stream",
        }))
    }

    /// Reads the content as bytes: text and URLs as UTF-8, files decoded, data as JSON.
    pub fn reader(&self) -> ContentReader<'a> {
        ContentReader(match self.content {
            Content::Text(text) | Content::Url(text) => Source::Text(text),
            Content::Data(data) => Source::Raw(Raw::bytes(data.as_json().as_bytes())),
            Content::Raw(raw) => Source::Raw(raw),
        })
    }

    /// Whether streamed text may run on from this part or into it.
    pub(crate) const fn is_plain_text(&self) -> bool {
        matches!(self.content, Content::Text(_))
            && self.filename.is_none()
            && self.metadata.is_none()
    }

    pub(crate) fn fields(&self, emit: Emit<'_>) {
        let (field, body) = match self.content {
            Content::Text(text) => (Field::Text, Body::Text(text)),
            Content::Raw(raw) => (Field::Raw, Body::Raw(raw)),
            Content::Url(url) => (Field::Url, Body::Text(url)),
            Content::Data(data) if data.is_object() => (Field::Data, Body::Json(data)),
            Content::Data(data) => (Field::WrappedData, Body::Json(data)),
        };
        emit(field, body);
        let is_file = matches!(field, Field::Raw | Field::Url);
        if let Some(media_type) = self.media_type {
            emit(
                if is_file { Field::FileMediaType } else { Field::MediaType },
                Body::Id(media_type),
            );
        }
        if is_file {
            Field::FileName.text(self.filename, emit);
            Field::EndFile.mark(emit);
        } else {
            Field::Filename.text(self.filename, emit);
        }
        if field == Field::WrappedData {
            Field::WrappedMetadata.json(self.metadata, emit);
            match self.metadata.filter(|metadata| metadata.members().next().is_some()) {
                Some(metadata) => emit(Field::MarkedMetadata, Body::Members(metadata)),
                None => Field::WrappedMark.mark(emit),
            }
        } else {
            Field::Metadata.json(self.metadata, emit);
        }
        Field::End.mark(emit);
    }
}

/// Decodes a part's content a buffer at a time.
#[derive(Clone, Debug)]
pub struct ContentReader<'a>(Source<'a>);

#[derive(Clone, Debug)]
enum Source<'a> {
    Text(Text<'a>),
    Raw(Raw<'a>),
}

impl ContentReader<'_> {
    /// Fills the start of `buffer`, which must hold at least four bytes. Returns 0 at the end.
    pub fn read(&mut self, buffer: &mut [u8]) -> usize {
        match &mut self.0 {
            Source::Text(text) => text.read(buffer),
            Source::Raw(raw) => raw.read(buffer),
        }
    }
}
