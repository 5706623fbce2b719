//! The names that the driver makes from a resource's id and name. Live resources bear them, so they never change.

/// The keys in `system_properties` of each name that [`generated`] gives.
pub(crate) const KEYS: [&[&str]; 6] = [
    &["resource_label", "resourceLabel"],
    &["resource_subdomain", "resourceSubdomain", "resource_sd", "resourceSd"],
    &["resource_name_label", "resourceNameLabel"],
    &["resource_name_subdomain", "resourceNameSubdomain", "resource_name_sd", "resourceNameSd"],
    &["resource_id_label", "resourceIdLabel"],
    &["resource_id_subdomain", "resourceIdSubdomain", "resource_id_sd", "resourceIdSd"],
];

/// `None` stands where no valid name can be made.
pub(crate) fn generated(id: &str, name: &str) -> [Option<String>; 6] {
    let alone = spellings(name);
    let joined = alone.each_ref().map(|name| format!("{name}-{id}"));
    [
        joined.iter().find_map(|it| label(it)).or_else(|| label(id)),
        joined.iter().find_map(|it| subdomain(it)).or_else(|| clean(id, false, MAX_SUBDOMAIN)),
        alone.iter().find_map(|it| label(it)),
        alone.iter().find_map(|it| subdomain(it)),
        label(id),
        subdomain(id),
    ]
}

pub(crate) fn keg(id: &str, name: &str) -> Option<String> {
    let joined = spellings(name).map(|name| format!("keg-{name}-{id}"));
    joined.iter().find_map(|it| label(it)).or_else(|| label(&format!("keg-{id}")))
}

const MAX_LABEL: usize = 63;
const MAX_SUBDOMAIN: usize = 253;

/// The name, then ever shorter forms of it.
fn spellings(name: &str) -> [String; 3] {
    let parts: Vec<_> = name.split("__").collect();
    let ends = if let [first, .., last] = parts[..] { vec![first, last] } else { parts };
    [name.into(), ends.join("-"), ends.into_iter().map(squeeze).collect::<Vec<_>>().join("-")]
}

fn squeeze(part: &str) -> String {
    let consonants = part.replace(['a', 'e', 'i', 'o', 'u', 'A', 'E', 'I', 'O', 'U'], "");
    let letters: Vec<_> = part.chars().collect();
    match letters.len() {
        _ if !consonants.is_empty() && consonants != part => consonants,
        0..=3 => part.into(),
        count => [0, count / 2, count - 1].map(|index| letters[index]).iter().collect(),
    }
}

fn label(text: &str) -> Option<String> {
    clean(text, false, MAX_LABEL)
}

fn subdomain(text: &str) -> Option<String> {
    clean(text, true, MAX_SUBDOMAIN)
}

fn clean(text: &str, keep_dots: bool, longest: usize) -> Option<String> {
    let letter = |letter: char| match letter {
        '.' if keep_dots => Some('.'),
        ' ' | '_' | '.' | '-' => Some('-'),
        _ => letter.is_ascii_alphanumeric().then_some(letter),
    };
    let kept: String = text.to_lowercase().chars().filter_map(letter).collect();
    let name = kept.replace("--", "-").replace("..", ".");
    let is_alphanumeric = |letter: char| letter.is_ascii_alphanumeric();
    (name.starts_with(is_alphanumeric) && name.ends_with(is_alphanumeric) && name.len() <= longest).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    const UUID: &str = "0b9f6a52-3c1d-4e7a-9f08-5d2c7e41ab63";

    #[test]
    fn names_are_the_drivers() {
        let long = "strengthsandweaknessesofthenorthwestcluster";
        for (id, name, label, subdomain) in [
            ("42", "My App.v2 (EU)", "my-app-v2-eu-42", "my-app.v2-eu-42"),
            ("A_1", "a___b..c", "a--b-c-a-1", "a--b.c-a-1"),
            (UUID, "edge__region-west__zone-b__cache", "edge-cache-U", "edge-region-west-zone-b-cache-U"),
            (
                UUID,
                "telecommunications__x__loadbalancer",
                "tlcmmnctns-ldblncr-U",
                "telecommunications-x-loadbalancer-U",
            ),
            (UUID, "bcdfghjklmnpqrstvwxyzbcdfghjkl__db", "btl-db-U", "bcdfghjklmnpqrstvwxyzbcdfghjkl-db-U"),
            (UUID, long, "U", &format!("{long}-U")),
        ] {
            let [made_label, made_subdomain, ..] = generated(id, name);
            assert_eq!(made_label.unwrap(), label.replace('U', UUID));
            assert_eq!(made_subdomain.unwrap(), subdomain.replace('U', UUID));
            assert_eq!(keg(id, name).unwrap(), format!("keg-{}", label.replace('U', UUID)));
        }
    }

    #[test]
    fn a_name_that_cannot_be_made_leaves_the_others() {
        let names = generated("7", "web_").map(Option::unwrap_or_default);
        assert_eq!(names, ["web-7", "web-7", "", "", "7", "7"]);
    }
}
