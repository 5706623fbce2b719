//! The body of a `uri` request, in each `body_format`.

use engine::{Args, Failure, TaskCx};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use value::{Map, Value, json};

use crate::files;
use crate::os::paths;

/// Python sends this type with any body that names no other.
const FORM: &str = "application/x-www-form-urlencoded";

/// The bytes to send, if any, with their type.
pub(super) fn encode(cx: &TaskCx<'_>, args: &Args) -> Result<Option<(Vec<u8>, String)>, Failure> {
    let (body, format) = (args.value("body"), args.str("body_format"));
    let content_type = if format == "json" { "application/json" } else { FORM }.to_owned();
    if let Some(src) = args.opt_str("src") {
        let path = if args.bool("remote_src") { cx.resolve(src) } else { cx.find_file("files", src)? };
        return Ok(Some((files::source_content(cx, &path, false)?, content_type)));
    }
    let text = match (format, &body) {
        ("form-multipart", Value::Map(fields)) => return multipart(cx, fields).map(Some),
        ("form-multipart", _) => {
            return Err(Failure::new(format!("body must be mapping, cannot be type {}", body.type_name())));
        }
        (_, Value::Text(text)) => text.to_string(),
        ("json", _) => json::dump(&body, &json::Style::PYTHON)?,
        (_, Value::None) => return Ok(None),
        ("form-urlencoded", _) => form(&body)?,
        _ => {
            let failure =
                Failure::new(format!("a raw body must be text, not {}", body.type_name())).at(args.span("body"));
            return Err(failure.hint("add `body_format: json`"));
        }
    };
    Ok(Some((text.into_bytes(), content_type)))
}

fn form(body: &Value) -> Result<String, Failure> {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~').remove(b' ');
    let escape = |value: &Value| utf8_percent_encode(&value.to_text(), ESCAPED).to_string().replace(' ', "+");
    let pairs: Option<Vec<(&Value, &Value)>> = match body {
        Value::Map(map) => Some(map.iter().collect()),
        _ => body.items().iter().map(|pair| (pair.items().len() == 2).then(|| (&pair[0], &pair[1]))).collect(),
    };
    let pairs = pairs
        .ok_or_else(|| Failure::new("failed to parse body as form_urlencoded: expected pairs of key and value"))?;
    let mut fields = Vec::new();
    for (key, values) in pairs {
        let values = values.as_list().map_or(std::slice::from_ref(values), |values| values);
        fields.extend(
            values.iter().filter(|value| !value.is_none()).map(|value| format!("{}={}", escape(key), escape(value))),
        );
    }
    Ok(fields.join("&"))
}

fn multipart(cx: &TaskCx<'_>, fields: &Map) -> Result<(Vec<u8>, String), Failure> {
    let boundary = format!("{:016x}", getrandom::u64().map_err(|error| Failure::new(error.to_string()))?).repeat(2);
    let one_line = |text: &str| text.replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A");
    let mut fields = fields.clone();
    fields.sort_keys();
    let mut body = Vec::new();
    for (name, field) in fields.fields() {
        let file_name = field["filename"].as_str().filter(|name| !name.is_empty());
        let (content, usual_type) = match (field, file_name) {
            (Value::Text(text), _) => (text.as_bytes().to_vec(), "text/plain"),
            _ if field["content"].is_truthy() => {
                (field["content"].to_string().into_bytes(), "application/octet-stream")
            }
            (_, Some(path)) => {
                (files::source_content(cx, &cx.find_file("files", path)?, false)?, "application/octet-stream")
            }
            _ => {
                return Err(Failure::new(
                    "failed to parse body as form-multipart: at least one of filename or content must be provided",
                ));
            }
        };
        let file_name =
            file_name.map(|path| format!("; filename=\"{}\"", one_line(paths::basename(path)))).unwrap_or_default();
        let content_type = one_line(field["mime_type"].as_str().unwrap_or(usual_type));
        let disposition = format!("Content-Disposition: form-data; name=\"{}\"{file_name}", one_line(name));
        body.extend(format!("--{boundary}\r\nContent-Type: {content_type}\r\n{disposition}\r\n\r\n").bytes());
        body.extend(content.into_iter().chain(*b"\r\n"));
    }
    body.extend(format!("--{boundary}--\r\n").bytes());
    Ok((body, format!("multipart/form-data; boundary={boundary}")))
}
