//! `hidden_fields`: paths such as `a.b`, `a[0]` and `a[x.y/z]` that are cut from a result.

use value::Value;

/// Parents that are left empty go too. Indexes count in the list as it was.
pub(crate) fn without(object: &Value, paths: &[Value]) -> Value {
    if paths.is_empty() {
        return object.clone();
    }
    let paths: Vec<Vec<&str>> = paths.iter().filter_map(Value::as_str).map(steps).collect();
    cut(object, &paths.iter().map(Vec::as_slice).collect::<Vec<_>>())
}

fn steps(mut path: &str) -> Vec<&str> {
    let mut steps = Vec::new();
    while !path.is_empty() {
        let (step, rest) = match path.strip_prefix('[') {
            Some(inner) => inner.split_once(']').unwrap_or((inner, "")),
            None => path.split_at(path.find(['.', '[']).unwrap_or(path.len())),
        };
        steps.push(step);
        path = rest.strip_prefix('.').unwrap_or(rest);
    }
    steps
}

fn cut(value: &Value, paths: &[&[&str]]) -> Value {
    let kept = |step: &str, child: &Value| {
        let below: Vec<&[&str]> = paths.iter().filter_map(|path| path.strip_prefix(&[step])).collect();
        if below.is_empty() {
            return Some(child.clone());
        }
        let child = below.iter().all(|rest| !rest.is_empty()).then(|| cut(child, &below))?;
        (child.is_truthy() || !matches!(child, Value::Map(_) | Value::List(_))).then_some(child)
    };
    match value {
        Value::Map(map) => {
            map.iter().filter_map(|(key, child)| Some((key.clone(), kept(&key.to_text(), child)?))).collect()
        }
        Value::List(items) => {
            items.iter().enumerate().filter_map(|(index, item)| kept(&index.to_string(), item)).collect()
        }
        scalar => scalar.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::yaml;
    use super::*;

    #[test]
    fn paths_are_cut_and_so_are_the_parents_left_empty() {
        let object = yaml("{a: {x.y/z: 1}, env: [{v: 1}, {v: 2, w: 0}, 3], empty: {}, n: 0}");
        let paths = yaml("['a[x.y/z]', 'env[0].v', 'env[1].v', 'env[2]', 'env[7]', missing.b, n.deeper]");
        assert_eq!(without(&object, paths.items()), yaml("{env: [{w: 0}], empty: {}, n: 0}"));
    }
}
