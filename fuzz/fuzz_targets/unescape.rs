//! Unescapes and folds any bytes, as the leak search does. Every word must map back into them.
#![no_main]

use heldout::text::{Folder, unescape};

libfuzzer_sys::fuzz_target!(|raw: &[u8]| {
    drop(unescape(raw));
    let mut folder = Folder::default();
    let folded = folder.fold(raw);
    let mut previous_start = 0;
    for word in folded.words(0..folded.symbols.len()) {
        let bytes = folded.bytes_of(&word.symbols);
        assert!(previous_start <= bytes.start && bytes.start < bytes.end && bytes.end <= raw.len());
        previous_start = bytes.start;
    }
});
