//! Adds an owner to an object in Kubernetes' protobuf encoding, knowing nothing of its kind.
//!
//! Every kind has its metadata in field 1, and protobuf merges a message field that comes twice. So the owner is
//! appended as a second metadata, and the object itself is never decoded.

use crate::ownership::Stamp;

const MAGIC: &[u8] = b"k8s\0";
const ENVELOPE_RAW: u8 = 2;
const OBJECT_METADATA: u8 = 1;
const METADATA_ANNOTATIONS: u8 = 12;
const METADATA_OWNER_REFERENCES: u8 = 13;
const LENGTH_DELIMITED: u8 = 2;

/// `None` if the body is not such an object.
pub(super) fn stamp(body: &[u8], stamp: &Stamp) -> Option<Vec<u8>> {
    let (mut rest, mut out, mut stamped) = (body.strip_prefix(MAGIC)?, MAGIC.to_vec(), false);
    while let Some((tag, after)) = rest.split_first() {
        // The envelope has four fields, all with a length.
        if tag & 0x87 != LENGTH_DELIMITED {
            return None;
        }
        let (length, after) = varint(after)?;
        let content;
        (content, rest) = after.split_at_checked(length)?;
        let addition = if tag >> 3 == ENVELOPE_RAW { field(OBJECT_METADATA, &metadata(stamp)) } else { Vec::new() };
        stamped |= !addition.is_empty();
        out.extend(field(tag >> 3, &[content, &addition].concat()));
    }
    stamped.then_some(out)
}

fn metadata(stamp: &Stamp) -> Vec<u8> {
    let message = |fields: &[(u8, &str)]| {
        fields.iter().flat_map(|(number, text)| field(*number, text.as_bytes())).collect::<Vec<_>>()
    };
    match stamp {
        Stamp::Reference { api_version, kind, name, uid } => {
            field(METADATA_OWNER_REFERENCES, &message(&[(1, kind), (3, name), (4, uid), (5, api_version)]))
        }
        Stamp::Annotations(annotations) => annotations
            .iter()
            .flat_map(|(name, text)| field(METADATA_ANNOTATIONS, &message(&[(1, name), (2, text)])))
            .collect(),
    }
}

fn field(number: u8, content: &[u8]) -> Vec<u8> {
    let (mut out, mut length) = (vec![number << 3 | LENGTH_DELIMITED], content.len());
    while length >= 0x80 {
        out.push(length as u8 | 0x80);
        length >>= 7;
    }
    out.push(length as u8);
    out.extend_from_slice(content);
    out
}

fn varint(bytes: &[u8]) -> Option<(usize, &[u8])> {
    let (digits, rest) = bytes.split_at(bytes.iter().take(5).position(|byte| byte & 0x80 == 0)? + 1);
    Some((digits.iter().rev().fold(0, |number, digit| number << 7 | usize::from(digit & 0x7f)), rest))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn annotations() -> Stamp {
        Stamp::Annotations([("a", "b".into()), ("c", "d".into())])
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_object_is_kept_and_only_added_to(object in prop::collection::vec(any::<u8>(), 0..400)) {
            let envelope = |raw: &[u8]| [MAGIC, &field(1, b"type"), &field(ENVELOPE_RAW, raw), &field(4, b"")].concat();
            let added = [&object[..], &field(OBJECT_METADATA, &metadata(&annotations()))].concat();
            prop_assert_eq!(stamp(&envelope(&object), &annotations()), Some(envelope(&added)));
        }

        #[test]
        fn a_body_cut_short_is_refused(length in 0_usize..200) {
            let body = [MAGIC, &field(ENVELOPE_RAW, &[7; 200])].concat();
            prop_assert_eq!(stamp(&body[..length], &annotations()), None);
        }
    }
}
