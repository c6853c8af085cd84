//! The event stream parser.

use a2a_mote_core::wire::client::SseParser;

fn events<'a>(pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<String> {
    let (mut parser, mut data, mut events) = (SseParser::default(), Vec::new(), Vec::new());
    for mut piece in pieces {
        while parser.feed(&mut piece, &mut |bytes| data.extend_from_slice(bytes)) {
            events.push(String::from_utf8(std::mem::take(&mut data)).unwrap());
        }
        assert!(piece.is_empty());
    }
    events
}

#[test]
fn a_stream_reads_the_same_wherever_it_is_split() {
    let cases: [(&str, &[&str]); 10] = [
        ("data: one\n\ndata: twö\n\n", &["one", "twö"]),
        ("data: a\r\ndata: b\r\n\r\ndata: c\r\rdata: d\n\r\n", &["a\nb", "c", "d"]),
        ("data:tight\n\ndata:  wide \n\n", &["tight", " wide "]),
        (
            ": ping\n\nid: 1\nevent: error\ndata: a\n: data: no\nretry: 5\ndata: b:c\n\n",
            &["a\nb:c"],
        ),
        ("data\n\ndata:\ndata\n\n", &["", "\n"]),
        ("dat: a\ndatum: b\ndata2: c\nData: d\n data: e\ndata : f\n\n", &[]),
        ("\u{feff}data: \u{feff}a\n\n\u{feff}data: b\n\n", &["\u{feff}a"]),
        ("\n\r\n\rdata: a\n\n\n\n", &["a"]),
        ("data: whole\n\ndata: never ended\n", &["whole"]),
        ("", &[]),
    ];
    for (stream, expected) in cases {
        let bytes = stream.as_bytes();
        assert_eq!(events(bytes.chunks(1)), expected, "{stream:?} by the byte");
        for second in 0..=bytes.len() {
            for first in 0..=second {
                let pieces = [&bytes[..first], &bytes[first..second], &bytes[second..]];
                assert_eq!(events(pieces), expected, "{stream:?} split at {first} and {second}");
            }
        }
    }
}
