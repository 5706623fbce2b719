//! A play's `hosts`.

use template::regex::{Flags, Regex};
use value::{Text, Value};

use super::{Inventory, LOCALHOST, extend_distinct, is_localhost};

impl Inventory {
    /// The hosts that `patterns` name: a text such as `web:!old`, or a list of such.
    pub(crate) fn select(&self, patterns: &Value) -> Vec<Text> {
        let texts: Vec<_> =
            patterns.as_list().map_or(std::slice::from_ref(patterns), |list| list).iter().map(Value::to_text).collect();
        let split =
            texts.iter().flat_map(|text| text.split(if text.contains(',') || is_localhost(text) { ',' } else { ':' }));
        let terms: Vec<_> = split.map(str::trim).filter(|term| !term.is_empty()).collect();

        let mut wanted = terms.iter().filter(|term| !term.starts_with(['&', '!'])).peekable();
        let mut hosts = if wanted.peek().is_none() { self.members("all") } else { Vec::new() };
        wanted.for_each(|term| extend_distinct(&mut hosts, &self.matching(term)));
        for term in terms.iter().filter(|term| term.starts_with(['&', '!'])) {
            let named = self.matching(&term[1..]);
            hosts.retain(|host| named.contains(host) == term.starts_with('&'));
        }
        hosts
    }

    fn matching(&self, term: &str) -> Vec<Text> {
        if is_localhost(term) {
            return vec![LOCALHOST.into()];
        }
        if let Some((group, index)) = term.strip_suffix(']').and_then(|term| term.rsplit_once('['))
            && let Ok(index) = index.parse::<usize>()
        {
            return self.matching(group).into_iter().skip(index).take(1).collect();
        }
        let from_glob = || template::regex::escape(term).replace(r"\*", ".*").replace(r"\?", ".") + "$";
        let is_plain = !term.starts_with('~') && !term.contains(['*', '?']);
        let pattern = (!is_plain).then(|| term.strip_prefix('~').map_or_else(from_glob, str::to_owned));
        let regex = pattern.and_then(|pattern| Regex::new(&pattern, Flags::default()).ok());
        let fits =
            |name: &str| regex.as_ref().map_or(name == term, |regex| matches!(regex.match_start(name), Ok(Some(_))));

        let mut hosts: Vec<_> = self.members("all").into_iter().filter(|host| fits(host)).collect();
        self.group_names().filter(|name| fits(name)).for_each(|name| extend_distinct(&mut hosts, &self.members(name)));
        hosts
    }
}
