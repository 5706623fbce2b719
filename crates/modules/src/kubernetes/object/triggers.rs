//! OpenShift fills in the images of containers that have an image trigger. `community.okd.k8s` leaves those as they are.

use std::sync::LazyLock;

use fancy_regex::Regex;
use value::{TextKind, Value, yaml};

const ANNOTATION: [&str; 3] = ["metadata", "annotations", "image.openshift.io/triggers"];
const CONTAINERS: [&str; 4] = ["spec", "template", "spec", "containers"];

/// The definition with what triggers have set in `live`; `None` if it has no triggers.
pub(crate) fn with_live_images(definition: &Value, live: &Value) -> Option<Value> {
    if live["kind"] == "DeploymentConfig" { by_spec(definition, live) } else { by_annotation(definition, live) }
}

fn by_spec(definition: &Value, live: &Value) -> Option<Value> {
    let mut triggers = definition["spec"]["triggers"].as_list()?.to_vec();
    let mut definition = definition.clone();
    for trigger in triggers.iter_mut().filter(|trigger| trigger["type"] == "ImageChange") {
        let wanted = trigger["imageChangeParams"].clone();
        for name in wanted["containerNames"].items() {
            keep_image(&mut definition, live, &CONTAINERS, |_, container| container["name"] == *name);
        }
        let mut others = live["spec"]["triggers"].items().iter().map(|trigger| &trigger["imageChangeParams"]);
        let Some(twin) = others.find(|twin| twin["containerNames"] == wanted["containerNames"]) else { continue };
        if twin["lastTriggeredImage"].is_truthy() {
            *trigger.entry(&["imageChangeParams", "lastTriggeredImage"]) = twin["lastTriggeredImage"].clone();
        }
        let (from, live_from) = (&wanted["from"], &twin["from"]);
        if from.get("namespace").is_none() && live_from["namespace"].is_truthy() && from["name"] == live_from["name"] {
            *trigger.entry(&["imageChangeParams", "from", "namespace"]) = live_from["namespace"].clone();
        }
    }
    *definition.entry(&["spec", "triggers"]) = triggers.into();
    Some(definition)
}

fn by_annotation(definition: &Value, live: &Value) -> Option<Value> {
    /// `spec.containers[0].image` or `spec.containers[?(@.name=="app")].image`.
    static FIELD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^(.*)\[(?:(\d+)|\?\(@\.name==["'\\]*([-a-z0-9]+))"#).expect("the pattern is valid")
    });
    let in_force = live.at(&ANNOTATION)?;
    let triggers = yaml::parse(definition.at(&ANNOTATION).unwrap_or(in_force).as_str()?, TextKind::Unsafe).ok()?;
    let mut definition = definition.clone();
    for field in triggers.items().iter().filter_map(|trigger| FIELD.captures(trigger["fieldPath"].as_str()?).ok()?) {
        let [path, index, name] = [1, 2, 3].map(|group| field.get(group).map_or("", |part| part.as_str()));
        let is_meant = |at: usize, container: &Value| index.parse() == Ok(at) || container["name"] == name;
        keep_image(&mut definition, live, &Vec::from_iter(path.split('.')), is_meant);
    }
    Some(definition)
}

/// `path` leads to a list of containers.
fn keep_image(definition: &mut Value, live: &Value, path: &[&str], is_meant: impl Fn(usize, &Value) -> bool) {
    let (Some(wanted), Some(live)) = (definition.at(path), live.at(path)) else { return };
    let find = |containers: &Value| containers.items().iter().enumerate().position(|(at, it)| is_meant(at, it));
    let (Some(at), Some(twin)) = (find(wanted), find(live)) else { return };
    let mut containers = wanted.items().to_vec();
    *containers[at].entry(&["image"]) = live[twin]["image"].clone();
    *definition.entry(path) = containers.into();
}

#[cfg(test)]
mod tests {
    use super::super::testing::yaml;
    use super::*;

    #[test]
    fn a_deployment_config_keeps_the_image_and_the_state_of_its_trigger() {
        let config = |image: &str, other: &str, params: &str| {
            yaml(&format!(
                "{{kind: DeploymentConfig, spec: {{
                  template: {{spec: {{containers: [{{name: a, image: {image}}}, {{name: b, image: {other}}}]}}}},
                  triggers: [{{type: ConfigChange}}, {{type: ImageChange, imageChangeParams: {{containerNames: [a], {params}}}}}]}}}}"
            ))
        };
        let state = "from: {name: app, namespace: shop}, lastTriggeredImage: built";
        let kept = with_live_images(&config("' '", "new", "from: {name: app}"), &config("built", "old", state));
        assert_eq!(kept, Some(config("built", "new", state)));
    }

    #[test]
    fn an_annotation_names_containers_by_index_or_name() {
        let triggers =
            r#"[{"fieldPath": "spec.containers[0].image"}, {"fieldPath": "spec.containers[?(@.name==\"c\")].image"}]"#;
        let pod = |[a, b, c]: [u8; 3]| {
            yaml(&format!("spec: {{containers: [{{image: {a}}}, {{image: {b}}}, {{name: c, image: {c}}}]}}"))
        };
        let mut live = pod([1, 1, 1]);
        assert_eq!(with_live_images(&pod([2, 2, 2]), &live), None);
        *live.entry(&ANNOTATION) = triggers.into();
        assert_eq!(with_live_images(&pod([2, 2, 2]), &live), Some(pod([1, 2, 1])));
    }
}
