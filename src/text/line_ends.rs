//! One spelling of a line's end. The hash depends on it.

use std::borrow::Cow;

pub fn unix_line_ends(text: &str) -> Cow<'_, str> {
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text.into()
    }
}
