//! A request to a model, from whatever shape a harness records it in.

use std::sync::Arc;

use crate::formats::{ChatRole, Value, json};

#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub role: ChatRole,
    /// Shared, since an agent sends its history again with every call.
    pub text: Arc<str>,
}

pub type Request = Vec<Message>;

impl Message {
    /// What has no role is the user's.
    pub fn of(value: &Value) -> Self {
        let mut texts = Vec::new();
        collect_texts(value, &mut texts);
        Self { role: value.chat_role().unwrap_or(ChatRole::User), text: texts.join("\n").into() }
    }
}

fn collect_texts<'v>(value: &'v Value, texts: &mut Vec<&'v str>) {
    if let Some(content) = value.chat_content() {
        collect_texts(content, texts);
        return texts.extend(value.get("tool_calls").into_iter().flat_map(Value::leaves));
    }

    value.children().for_each(|part| collect_texts(part, texts));
    texts.extend(value.scalar());
}

/// The requests in a prompt, a list of messages, the body of a call, or a list of any of these.
pub fn requests_in(value: &Value) -> Vec<Request> {
    match value {
        _ if value.is_empty() => Vec::new(),
        Value::Text(text) if let Some(inner) = json::embedded(text).filter(is_chat) => {
            requests_in(&inner)
        }
        Value::List(items) if items.iter().any(|item| item.chat_role().is_some()) => {
            vec![items.iter().map(Message::of).collect()]
        }
        Value::List(items) => items.iter().flat_map(requests_in).collect(),
        Value::Object(fields) if is_chat(value) && value.chat_role().is_none() => {
            // A system prompt and tools stand beside the messages.
            let (chats, settings): (Vec<_>, Vec<_>) =
                fields.iter().map(|(_, it)| it).partition(|it| is_chat(it));
            let settings = settings
                .into_iter()
                .map(|it| Message { role: ChatRole::System, ..Message::of(it) });
            vec![settings.chain(chats.into_iter().flat_map(requests_in).flatten()).collect()]
        }
        _ => vec![vec![Message::of(value)]],
    }
}

fn is_chat(value: &Value) -> bool {
    value.chat_role().is_some() || value.children().any(is_chat)
}
