//! The requests in the events of one of Inspect's samples.

use foldhash::HashSet;

use crate::formats::{ChatRole, Value};
use crate::scores::results::row::at;
use crate::scores::results::sent::{Message, Request};

/// A grader is meant to see the answer, so its calls are left out.
pub fn of_sample(sample: &Value) -> Vec<Request> {
    let message = |value: &Value| Message::of(&with_attachments(value, at(sample, "attachments")));
    let pool = Vec::from_iter(at(sample, "events_data.messages").items().iter().map(message));
    let (mut requests, mut graders, mut is_grading) = (Vec::new(), HashSet::default(), false);
    let mut known_tools = &Value::Null;
    for event in at(sample, "events").items() {
        let field = |name| at(event, name).scalar().unwrap_or_default();
        let is_scorer = ["scorer", "scorers"].contains(&field("type"));
        match field("event") {
            "span_begin" if is_scorer || graders.contains(field("parent_id")) => {
                graders.insert(field("id"));
            }
            // Old logs have steps, and no spans.
            "step" if is_scorer => is_grading = field("action") == "begin",
            "model" if !is_grading && !graders.contains(field("span_id")) => {
                let mut request = Vec::from_iter(at(event, "input").items().iter().map(message));
                for range in at(event, "input_refs").items() {
                    let end = |at: usize| range.items().get(at)?.scalar()?.parse::<usize>().ok();
                    let messages = end(0).zip(end(1)).and_then(|(start, end)| pool.get(start..end));
                    request.extend_from_slice(messages.unwrap_or_default());
                }
                let tools = at(event, "tools");
                if !tools.is_empty() && std::mem::replace(&mut known_tools, tools) != tools {
                    requests.push(vec![Message { role: ChatRole::System, ..message(tools) }]);
                }
                requests.extend((!request.is_empty()).then_some(request));
            }
            _ => {}
        }
    }
    requests
}

/// Inspect keeps each long text once, and refers to it by its hash.
fn with_attachments(value: &Value, attachments: &Value) -> Value {
    value.map_scalars(&|text| {
        let hash = text.scalar()?.strip_prefix("attachment://")?;
        Some(attachments.get(hash).cloned().unwrap_or_default())
    })
}
