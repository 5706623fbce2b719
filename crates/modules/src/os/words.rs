//! Splitting a command line as Python's `shlex.split` does, where `#` starts no comment.

pub(crate) fn split(line: &str) -> Result<Vec<String>, &'static str> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut letters = line.chars();
    while let Some(letter) = letters.next() {
        if quote.is_none() && matches!(letter, ' ' | '\t' | '\r' | '\n') {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match (letter, quote) {
            ('\'' | '"', None) => quote = Some(letter),
            _ if quote == Some(letter) => quote = None,
            ('\\', None | Some('"')) => {
                let escaped = letters.next().ok_or("No escaped character")?;
                word.extend((quote.is_some() && !matches!(escaped, '"' | '\\')).then_some('\\'));
                word.push(escaped);
            }
            _ => word.push(letter),
        }
    }
    words.extend(word);
    if quote.is_some() { Err("No closing quotation") } else { Ok(words) }
}
