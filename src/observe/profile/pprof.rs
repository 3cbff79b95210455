//! The protocol buffer that `pprof` reads, as defined by `proto/profile.proto` in its source.

use super::AllocationProfile;

/// The start of the string table. Its first entry must be empty.
const STRINGS: [&str; 5] = ["", "bytes", "space", "alloc_space", "inuse_space"];
const BYTES: u64 = 1;
const SPACE: u64 = 2;
const ALLOCATED: u64 = 3;
const LIVE: u64 = 4;

/// Each sample has a stack of two frames: the line, and as its caller the type.
pub(super) fn encode(profile: &AllocationProfile) -> Vec<u8> {
    let mut encoder = Encoder { profile: Message::default(), strings: 0, frames: 0 };
    STRINGS.into_iter().for_each(|text| _ = encoder.string(text));
    let in_bytes = |kind| Message::default().number(1, kind).number(2, BYTES);
    // Readers show the last kind of value unless they are asked for another.
    encoder.profile.add(SAMPLE_TYPE, &in_bytes(ALLOCATED).0);
    encoder.profile.add(SAMPLE_TYPE, &in_bytes(LIVE).0);
    encoder.profile.add(PERIOD_TYPE, &in_bytes(SPACE).0);
    for site in profile.sites() {
        let (file, line) = (site.location.file(), site.location.line());
        let frames =
            [encoder.frame(&format!("{file}:{line}"), file, line), encoder.frame(site.type_name, "", 0)];
        let sample = Message::default().number(1, frames[0]).number(1, frames[1]);
        encoder.profile.add(SAMPLE, &sample.number(2, site.allocated).number(2, site.live).0);
    }
    encoder.profile.number(PERIOD, profile.interval as u64).0
}

// The fields of a `Profile`.
const SAMPLE_TYPE: u8 = 1;
const SAMPLE: u8 = 2;
const LOCATION: u8 = 4;
const FUNCTION: u8 = 5;
const STRING_TABLE: u8 = 6;
const PERIOD_TYPE: u8 = 11;
const PERIOD: u8 = 12;

struct Encoder {
    profile: Message,
    strings: u64,
    frames: u64,
}

impl Encoder {
    /// Returns its index.
    fn string(&mut self, text: &str) -> u64 {
        self.profile.add(STRING_TABLE, text.as_bytes());
        self.strings += 1;
        self.strings - 1
    }

    /// Adds a function and a location in it, and returns the id that both have. Readers merge equal ones.
    fn frame(&mut self, name: &str, file: &str, line: u32) -> u64 {
        self.frames += 1;
        let (id, name, file) = (self.frames, self.string(name), self.string(file));
        self.profile.add(FUNCTION, &Message::default().number(1, id).number(2, name).number(4, file).0);
        let mut location = Message::default().number(1, id);
        location.add(4, &Message::default().number(1, id).number(2, line.into()).0);
        self.profile.add(LOCATION, &location.0);
        id
    }
}

/// Its fields may come in any order. Each starts with its number, which is below 16 here, and its wire type.
#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn number(mut self, field: u8, value: u64) -> Message {
        self.0.push(field << 3);
        self.push_varint(value);
        self
    }

    /// Adds a string or another message.
    fn add(&mut self, field: u8, bytes: &[u8]) {
        self.0.push(field << 3 | 2);
        self.push_varint(bytes.len() as u64);
        self.0.extend(bytes);
    }

    fn push_varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }
}
