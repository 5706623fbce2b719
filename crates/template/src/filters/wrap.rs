//! Python's `textwrap.wrap`, with tabs and other space left as they are.

pub(super) struct Wrapper {
    pub(super) width: usize,
    pub(super) break_long_words: bool,
    pub(super) break_on_hyphens: bool,
}

fn is_space(letter: char) -> bool {
    matches!(letter, ' ' | '\t'..='\r')
}

fn is_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn is_blank(chunk: &&[char]) -> bool {
    chunk.iter().all(|letter| value::python::is_space(*letter))
}

impl Wrapper {
    pub(super) fn wrap(&self, paragraph: &str) -> Vec<String> {
        let letters: Vec<char> = paragraph.chars().collect();
        let (mut pending, mut lines) = (self.chunks(&letters), Vec::new());
        pending.reverse();
        while !pending.is_empty() {
            pending.pop_if(|chunk| !lines.is_empty() && is_blank(chunk));
            let (mut line, mut room) = (Vec::new(), self.width);
            while let Some(chunk) = pending.pop_if(|chunk| chunk.len() <= room) {
                room -= chunk.len();
                line.push(chunk);
            }
            if let Some(long) = pending.last_mut().filter(|chunk| chunk.len() > self.width) {
                if self.break_long_words {
                    let head;
                    (head, *long) = long.split_at(self.cut(&long[..room]));
                    line.push(head);
                } else if line.is_empty() {
                    line.extend(pending.pop());
                }
            }
            line.pop_if(|chunk| is_blank(chunk));
            if !line.is_empty() {
                lines.push(line.concat().into_iter().collect());
            }
        }
        lines
    }

    /// How much of the part of a long word that fits goes on this line.
    fn cut(&self, fitting: &[char]) -> usize {
        let hyphen = fitting.iter().rposition(|letter| *letter == '-');
        let hyphen = hyphen.filter(|at| self.break_on_hyphens && fitting[..*at].iter().any(|letter| *letter != '-'));
        hyphen.map_or(fitting.len(), |at| at + 1)
    }

    fn chunks<'a>(&self, letters: &'a [char]) -> Vec<&'a [char]> {
        let mut chunks = Vec::new();
        for run in letters.chunk_by(|a, b| is_space(*a) == is_space(*b)) {
            let mut start = 0;
            for at in (1..run.len()).filter(|at| self.break_on_hyphens && may_break(run, *at)) {
                chunks.push(&run[start..at]);
                start = at;
            }
            chunks.push(&run[start..]);
        }
        chunks
    }
}

/// After the hyphen of a compound word, and on both sides of a dash between words.
fn may_break(word: &[char], at: usize) -> bool {
    let (before, after) = word.split_at(at);
    let letter = |letter: &char| is_word(*letter) && !letter.is_numeric();
    let compound = match before {
        [.., a, '-', b, '-'] | [.., a, b, '-'] => letter(a) && letter(b),
        _ => false,
    } && matches!(after, [a, '-', b, ..] | [a, b, ..] if letter(a) && letter(b));
    let dash_at = |start: usize| {
        let follows_word = start > 0 && (is_word(word[start - 1]) || "!\"'&.,?".contains(word[start - 1]));
        let length = if follows_word { word[start..].iter().take_while(|letter| **letter == '-').count() } else { 0 };
        length >= 2 && word.get(start + length).is_some_and(|next| is_word(*next))
    };
    let ends_dash = || {
        after[0] != '-'
            && before.iter().rposition(|letter| *letter != '-').is_some_and(|last| last + 1 < at && dash_at(last + 1))
    };
    compound || dash_at(at) || ends_dash()
}
