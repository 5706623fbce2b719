use crate::{Error, Json, Result};

/// The entry of `status.conditions` that has this type, or null.
pub fn condition<'a>(object: &'a Json, kind: &str) -> &'a Json {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == kind).unwrap_or(&Json::Null)
}

/// What was read from YAML, as the API server takes it.
pub fn to_json(value: &value::Value) -> Result<Json> {
    serde_json::from_str(&value::json::to_string(value)).map_err(|err| Error::cannot("send this as JSON", err))
}
