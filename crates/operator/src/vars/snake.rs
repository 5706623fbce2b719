//! The snake_case that spec keys get. Roles depend on its oddities: `URL` is `__url` and `aB` is `ab`.

const ACRONYMS: [&str; 3] = ["HTTP", "URL", "IP"];

/// The name under which a role sees the spec key `key`.
pub fn snake_case(key: &str) -> String {
    let spaced = space_numbers(key);
    let trimmed = spaced.trim_matches(' ');
    let isolated = ACRONYMS.iter().fold(trimmed.to_owned(), |text, acronym| isolate(text, acronym));
    let joined = join_words(&isolated);
    let first_word = joined.split('_').next().unwrap_or_default();
    let opens_with_acronym = ACRONYMS.iter().any(|acronym| acronym.eq_ignore_ascii_case(first_word));
    if trimmed.starts_with(|c: char| c.is_ascii_uppercase()) && !opens_with_acronym {
        return format!("_{joined}");
    }
    joined
}

/// Whether [`snake_case`] is sure to return `key` as it is.
pub(super) fn is_plain(key: &str) -> bool {
    key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
}

/// `k8s2go` becomes `k 8 s2go`: only a letter, digits, a letter and digits again are split.
fn space_numbers(key: &str) -> String {
    let bytes = key.as_bytes();
    let digits_after_letter = |at: usize| {
        let digits = bytes.iter().skip(at + 1).take_while(|byte| byte.is_ascii_digit());
        if bytes.get(at).is_some_and(u8::is_ascii_alphabetic) { digits.count() } else { 0 }
    };
    let mut spaced = String::with_capacity(key.len());
    let (mut copied, mut at) = (0, 0);
    while at < bytes.len() {
        let second_letter = at + 1 + digits_after_letter(at);
        let trailing = if second_letter > at + 1 { digits_after_letter(second_letter) } else { 0 };
        if trailing == 0 {
            at += 1;
            continue;
        }
        spaced.extend([&key[copied..=at], " ", &key[at + 1..second_letter], " "]);
        copied = second_letter;
        at = second_letter + 1 + trailing;
    }
    spaced + &key[copied..]
}

/// Sets the first `acronym` apart with underscores, together with a plural `s`.
fn isolate(text: String, acronym: &str) -> String {
    let Some((before, after)) = text.split_once(acronym) else { return text };
    let (plural, after) = after.strip_prefix('s').map_or(("", after), |rest| ("S", rest));
    let lead = if before.is_empty() && !after.is_empty() { "" } else { "_" };
    let trail = if after.is_empty() { "" } else { "_" };
    [before, lead, acronym, plural, trail, after].concat()
}

fn join_words(text: &str) -> String {
    let mut joined = String::with_capacity(text.len() + 4);
    let mut in_word = false;
    let mut chars = text.chars().peekable();
    while let Some(this) = chars.next() {
        let next = chars.peek().copied().unwrap_or(' ');
        let lower = this.to_lowercase().next().unwrap_or(this);
        if matches!(this, ' ' | '_' | '-') {
            joined.push('_');
            in_word = false;
        } else if in_word && this.is_ascii_uppercase() && next.is_ascii_lowercase() {
            joined.extend(['_', lower]);
        } else if in_word && this.is_ascii_lowercase() && next.is_ascii_uppercase() {
            joined.extend([lower, '_']);
            in_word = false;
        } else {
            joined.push(lower);
            in_word = true;
        }
    }
    joined
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn keys_convert_as_under_ansible_operator() {
        let recorded = "mySize=my_size apiURL=api_url useHTTPS=use_http_s k8s2go=k_8_s2go Name=_name URL=__url \
            myHTTPURL=my_http__url aB=ab JSONData=_json_data URLPath=url_path ZIPCode=_z_ip_code \
            MY_ENV_VAR=_my_env_var myJSONData=my_json_data clusterIPs=cluster_ips s3Bucket=s3_bucket \
            HTTP_PROXY=http__proxy tlsCA=tls_ca IPv6=ip_v6 x509Cert=x509_cert a.io/ssl-redirect=a.io/ssl_redirect";
        for (key, variable) in recorded.split_whitespace().filter_map(|pair| pair.split_once('=')) {
            assert_eq!(snake_case(key), variable, "{key}");
        }
    }

    #[test]
    fn an_empty_or_foreign_key_is_no_trouble() {
        assert_eq!(snake_case(""), "");
        assert_eq!(snake_case("  "), "");
        assert_eq!(snake_case("größeÄnderung"), "größeänderung");
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn conversion_only_moves_separators_and_lowers_case(key in "(HTTP|URL|IP|[a-csA-C0-9_ é-]){0,12}") {
            let letters = |text: &str| text.to_lowercase().replace([' ', '_', '-'], "");
            let converted = snake_case(&key);
            prop_assert_eq!(converted.replace('_', ""), letters(&key));
            prop_assert!(!is_plain(&key) || converted == key);
        }
    }
}
