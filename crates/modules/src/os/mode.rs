//! Permission bits, written in octal or as `chmod` takes them.

use std::sync::LazyLock;

/// Permissions with the setuid, setgid and sticky bits.
pub(crate) const BITS: u32 = 0o7777;

/// The one way to ask for the umask changes it, which other threads would see. A new file shows it as well.
pub(crate) fn umask() -> u32 {
    static UMASK: LazyLock<u32> = LazyLock::new(|| {
        use std::os::unix::fs::PermissionsExt;
        let probe = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o777)).tempfile();
        let metadata = probe.and_then(|file| file.as_file().metadata());
        metadata.map_or(0o022, |metadata| !metadata.permissions().mode() & 0o777)
    });
    *UMASK
}

/// The mode that `written` asks for on a file that has `current`. The error is the clause that makes no sense.
pub(crate) fn parse(written: &str, current: u32, is_dir: bool) -> Result<u32, &str> {
    let octal = written.trim();
    if let Ok(mode) = u32::from_str_radix(octal.strip_prefix("0o").unwrap_or(octal), 8) {
        return Ok(mode);
    }
    written.split(',').try_fold(current & BITS, |mode, clause| apply(clause, mode, is_dir).ok_or(clause))
}

/// One clause, such as `ug+rw-x`.
fn apply(clause: &str, mut mode: u32, is_dir: bool) -> Option<u32> {
    const OPERATORS: [char; 3] = ['+', '-', '='];
    let mut parts = clause.split(OPERATORS);
    let who = parts.next()?;
    let (classes, allowed) = match who {
        "" => ("ugo", !umask()),
        "a" => ("ugo", BITS),
        _ => (who, BITS),
    };
    let classes: Vec<u32> = classes.chars().map(class_bits).collect::<Option<_>>()?;
    for (operator, letters) in clause.matches(OPERATORS).zip(parts) {
        for class in &classes {
            let bits = letters.chars().try_fold(0, |bits, letter| Some(bits | letter_bits(letter, mode, is_dir)?))?;
            let bits = bits & class & allowed;
            mode = match operator {
                "+" => mode | bits,
                "-" => mode & !bits,
                _ => mode & !class | bits,
            };
        }
    }
    Some(mode)
}

fn class_bits(class: char) -> Option<u32> {
    match class {
        'u' => Some(0o4700),
        'g' => Some(0o2070),
        'o' => Some(0o1007),
        _ => None,
    }
}

/// The bits that a letter stands for, in every class.
fn letter_bits(letter: char, mode: u32, is_dir: bool) -> Option<u32> {
    Some(match letter {
        'r' => 0o444,
        'w' => 0o222,
        'x' => 0o111,
        'X' if is_dir || mode & 0o111 != 0 => 0o111,
        'X' => 0,
        's' => 0o6000,
        't' => 0o1000,
        'u' => (mode >> 6 & 7) * 0o111,
        'g' => (mode >> 3 & 7) * 0o111,
        'o' => (mode & 7) * 0o111,
        _ => return None,
    })
}
