//! What `init` prints: one screen, which ends in the next step.

/// The most lines, with one to spare for a new key.
const SCREEN: usize = 30 - 1;
/// The three paragraphs, the heading of the remarks, and the blank lines.
const FRAME: usize = 9;

#[derive(Default)]
pub(super) struct Summary {
    pub headline: String,
    /// A line for each set, where there are several.
    pub sets: Vec<String>,
    /// The lines of each topic.
    remarks: Vec<Vec<String>>,
    pub written: String,
    pub next_step: String,
}

impl Summary {
    pub fn remark(&mut self, lines: impl IntoIterator<Item = String>) {
        self.remarks.push(lines.into_iter().collect());
    }

    /// Each of these is a topic of its own.
    pub fn remarks(&mut self, lines: impl IntoIterator<Item = String>) {
        self.remarks.extend(lines.into_iter().map(|line| vec![line]));
    }

    /// Shortens the longest lists until all fit on a screen.
    pub fn shorten(&mut self) {
        self.remarks.retain(|lines| !lines.is_empty());
        // Topics that cannot have a line each share the last one.
        let room = SCREEN - FRAME;
        let most_topics = room - usize::from(!self.sets.is_empty());
        if self.remarks.len() > most_topics {
            let rest = self.remarks.split_off(most_topics - 1);
            self.remarks.push(vec![rest.concat().join(" ")]);
        }
        let mut lists = Vec::from_iter(self.remarks.iter_mut().chain([&mut self.sets]));
        let fits = |most: &usize| lists.iter().map(|it| it.len().min(*most)).sum::<usize>() <= room;
        let most = (1..=room).rev().find(fits).unwrap_or(1);
        for lines in lists.iter_mut().filter(|lines| lines.len() > most) {
            let rest = lines.drain(most..).count();
            lines[most - 1] += &format!(" (And {rest} more.)");
        }
    }

    pub fn into_notes(self) -> Vec<String> {
        let item = |line: String| format!("- {}", line.replace('\n', " "));
        let remarks = self.remarks.concat();
        let heading = (!remarks.is_empty()).then(|| "Before you commit:".to_owned());
        let notes = [self.headline].into_iter().chain(self.sets.into_iter().map(item));
        let notes = notes.chain(heading).chain(remarks.into_iter().map(item));
        notes.chain([self.written, self.next_step]).filter(|note| !note.is_empty()).collect()
    }
}
