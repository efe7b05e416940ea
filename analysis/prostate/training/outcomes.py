"""Biopsy results as people type them. Significant cancer is ISUP grade group 2 or higher."""

import re
from collections.abc import Iterable

HOW_TO_WRITE = "Write a grade group (ISUP 2), a Gleason score (3+4), significant, not significant or benign."
_GRADE_GROUP = r"\b(?:isup|ggg?|grade ?group|grade)[ :=]*([0-5])(?!\d)"
_PATTERNS = r"(?<!\d)([2-5]) ?\+ ?([2-5])(?!\d)"
_GLEASON_SUM = r"\b(?:gleason|gs)(?: score| sum)?[ :=]*(10|[6-9])(?!\d)"
_HEDGED = r"\b(no|not|below|under)\b|[<≤?]|\d ?(to|or|/|,| ) ?\d\b(?! ?[+%/])"  # a negation or a range
_CANCER = r"(?: (?:prostate )?(?:cancer|pca))?"
_WORDS = {
    rf"yes|y|true|cs ?pca|(?:clinically )?significant{_CANCER}": 1,
    r"no|n|false|negative|benign|normal|bph|prostatitis|no (?:cancer|tumou?r|malignancy)": 0,
    rf"(?:no|non|not) ?cs ?pca|(?:clinically )?(?:no|not|non|in) ?(?:clinically )?significant{_CANCER}": 0,
}


def read_outcomes(texts: Iterable[str]) -> dict[str, int | None]:
    """1, 0, or None where it is unclear, as "positive" is: that may be grade group 1.

    A bare 1 means yes, unless other bare numbers show that these are grade groups.
    """
    plain = {text: re.sub(r"[\s_-]+", " ", text.casefold()).strip(" .") for text in texts}
    numbers = {text: int(m[1]) for text in plain if (m := re.fullmatch(r"(\d|10)(?:[.,]0+)?", plain[text]))}
    scale = max(numbers.values(), default=0)
    least = 1 if scale <= 1 else 2 if scale <= 5 else 7
    is_mixed = least == 7 and any(0 < number < 6 for number in numbers.values())
    return {
        text: (None if is_mixed else int(numbers[text] >= least)) if text in numbers else _in_words(words)
        for text, words in plain.items()
    }


def _in_words(text: str) -> int | None:
    graded = [int(group) >= 2 for group in re.findall(_GRADE_GROUP, text)]
    graded += [int(first) + int(second) >= 7 for first, second in re.findall(_PATTERNS, text)]
    graded += [int(total) >= 7 for total in re.findall(_GLEASON_SUM, text)]
    if graded:  # the worst core counts
        return None if re.search(_HEDGED, text) else int(any(graded))
    return next((answer for pattern, answer in _WORDS.items() if re.fullmatch(pattern, text)), None)
