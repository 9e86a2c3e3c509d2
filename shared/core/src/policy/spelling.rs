//! Spelling normalization and typo suggestions.

use std::fmt::Display;

/// `text` without letter case, spaces, `-` or `_`.
pub(super) fn normalize(text: &str) -> String {
    normalize_chars(text).collect()
}

fn normalize_chars(text: &str) -> impl Iterator<Item = char> {
    let kept = text.chars().filter(|c| !c.is_whitespace() && !matches!(c, '-' | '_'));
    kept.map(|c| c.to_ascii_lowercase())
}

pub(super) fn is_same_word(a: &str, b: &str) -> bool {
    normalize_chars(a).eq(normalize_chars(b))
}

/// The word with the smallest edit distance from `input`, if that is at most `max_distance`.
pub(super) fn find_nearest<W: AsRef<str>>(
    input: &str,
    words: impl IntoIterator<Item = W>,
    max_distance: usize,
) -> Option<W> {
    let input = normalize(input);
    let with_distance = |word: W| {
        let normalized = normalize(word.as_ref());
        let distance = (normalized.len().abs_diff(input.len()) <= max_distance)
            .then(|| strsim::osa_distance(&input, &normalized))?;
        (distance <= max_distance).then_some((distance, word))
    };
    words
        .into_iter()
        .filter_map(with_distance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, word)| word)
}

/// The suggested fix for an `input` that is not in `words`.
pub(super) fn suggest_fix(input: &str, words: &[impl Display]) -> String {
    let words: Vec<_> = words.iter().map(ToString::to_string).collect();
    match find_nearest(input, &words, 2) {
        Some(word) => format!("did you mean `{word}`?"),
        None => format!("use one of {}", words.join(", ")),
    }
}
