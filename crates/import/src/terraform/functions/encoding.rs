//! Encoding functions.

use std::io::{self, Read, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::read::MultiGzDecoder;
use flate2::write::GzEncoder;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{csv, invalid, unsupported, yaml_decode, yaml_encode};
use crate::budget::Budget;
use crate::terraform::convert::{self, EvalResult, string};
use crate::value::{Value, json};

/// What a URL's query escapes. A space becomes `+` instead.
const QUERY: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~').remove(b' ');
/// Deflate cannot shrink data by more than this factor.
const MAX_COMPRESSION: usize = 1032;
/// The memory that a compressor or a decompressor allocates, whatever its input.
const GZIP_STATE: usize = 320 << 10;

pub(super) fn call(name: &str, arguments: &[Value], budget: &Budget) -> EvalResult<Option<Value>> {
    let undecodable = || invalid(name, "cannot decode its argument");
    let from_base64 = |text: &Value| {
        BASE64_STANDARD.decode(string(text)?.replace(['\r', '\n'], "")).map_err(|_| undecodable())
    };
    let to_text = |bytes| String::from_utf8(bytes).map(Value::from).map_err(|_| undecodable());
    Ok(Some(match (name, arguments) {
        ("jsonencode", [value]) => convert::to_json(value)?.into(),
        ("jsondecode", [it]) => {
            let text = string(it)?;
            budget.charge(json::parsed_size(&text))?;
            serde_json::from_str(&text).map_err(|_| invalid(name, "is given invalid JSON"))?
        }
        ("yamlencode", [value]) => yaml_encode::encode(value, budget)?.into(),
        ("yamldecode", [text]) => yaml_decode::decode(&string(text)?, budget)?,
        ("csvdecode", [text]) => csv::decode(&string(text)?, budget)?,
        ("base64encode", [text]) => BASE64_STANDARD.encode(string(text)?).into(),
        ("base64decode", [text]) => to_text(from_base64(text)?)?,
        ("base64gzip", [text]) => {
            budget.charge(GZIP_STATE + 8 * text.size())?;
            let bytes = gzip(&string(text)?).map_err(|_| unsupported(name, "this text"))?;
            BASE64_STANDARD.encode(bytes).into()
        }
        ("base64gunzip", [text]) => {
            let (compressed, mut bytes) = (from_base64(text)?, Vec::new());
            budget.charge(GZIP_STATE + MAX_COMPRESSION.saturating_mul(compressed.len()))?;
            MultiGzDecoder::new(&*compressed).read_to_end(&mut bytes).map_err(|_| undecodable())?;
            to_text(bytes)?
        }
        ("textencodebase64", [text, charset]) => (Charset::of(name, charset)?
            .encode(&string(text)?))
        .map(|bytes| BASE64_STANDARD.encode(bytes))
        .ok_or_else(|| invalid(name, "is given a character that the encoding lacks"))?
        .into(),
        ("textdecodebase64", [text, charset]) => {
            Charset::of(name, charset)?.decode(from_base64(text)?).ok_or_else(undecodable)?.into()
        }
        ("urlencode", [text]) => {
            utf8_percent_encode(&string(text)?, QUERY).to_string().replace(' ', "+").into()
        }
        ("urldecode", [text]) => {
            let text = string(text)?.replace('+', " ");
            let is_escape = |it: &str| it.get(..2).is_some_and(|it| hex::decode(it).is_ok());
            if !text.split('%').skip(1).all(is_escape) {
                return Err(undecodable());
            }
            to_text(percent_decode_str(&text).collect())?
        }
        _ => return Ok(None),
    }))
}

/// The result decompresses to the same text as Terraform's, but Go's compressor picks other bytes.
fn gzip(text: &str) -> io::Result<Vec<u8>> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(text.as_bytes())?;
    encoder.finish()
}

#[derive(Clone, Copy)]
enum Charset {
    Utf8,
    Utf16 { to_bytes: fn(u16) -> [u8; 2], from_bytes: fn([u8; 2]) -> u16 },
    Latin1,
}

impl Charset {
    fn of(function: &str, name: &Value) -> EvalResult<Self> {
        Ok(match &*string(name)?.to_ascii_uppercase() {
            "UTF-8" => Self::Utf8,
            "UTF-16LE" => {
                Self::Utf16 { to_bytes: u16::to_le_bytes, from_bytes: u16::from_le_bytes }
            }
            "UTF-16BE" => {
                Self::Utf16 { to_bytes: u16::to_be_bytes, from_bytes: u16::from_be_bytes }
            }
            "ISO-8859-1" | "LATIN1" => Self::Latin1,
            _ => return Err(unsupported(function, "this character encoding")),
        })
    }

    fn encode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Self::Utf8 => Some(text.into()),
            Self::Utf16 { to_bytes, .. } => Some(text.encode_utf16().flat_map(to_bytes).collect()),
            Self::Latin1 => text.chars().map(|it| it.try_into().ok()).collect(),
        }
    }

    fn decode(self, bytes: Vec<u8>) -> Option<String> {
        match self {
            Self::Utf8 => String::from_utf8(bytes).ok(),
            Self::Utf16 { from_bytes, .. } => {
                let (pairs, []) = bytes.as_chunks() else { return None };
                char::decode_utf16(pairs.iter().copied().map(from_bytes)).map(Result::ok).collect()
            }
            Self::Latin1 => Some(bytes.into_iter().map(char::from).collect()),
        }
    }
}
