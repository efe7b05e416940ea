"""Biopsy results as people type them. Significant cancer is ISUP grade group 2 or higher."""

import re
from collections.abc import Iterable

from analysis.core.terms import meaning_of, plain_term

HOW_TO_WRITE = "Write a grade group (ISUP 2), a Gleason score (3+4), significant, not significant or benign."
_GROUP = r"(?:isup(?: gg| grade(?: group)?)?|ggg?|(?:gleason )?grade ?group)[ :=]*"
_GLEASON = r"(?:gleason|gs)(?: score| sum| grade)?[ :=]*"
_CANCER = r"(?: (?:prostate )?(?:cancer|pca))?"
_BENIGN = r"benign|normal|bph|prostatitis|no (?:cancer|tumou?r|malignancy)"
_TERMS = {
    rf"yes|y|true|cs ?pca|(?:clinically )?significant{_CANCER}": 1,
    rf"no|n|false|negative|{_BENIGN}": 0,
    rf"(?:no|non|not) ?cs ?pca|(?:clinically )?(?:no|not|non|in) ?(?:clinically )?significant{_CANCER}": 0,
    rf"{_GROUP}[2-5]": 1,
    rf"{_GROUP}[01]": 0,
    rf"(?:{_GLEASON})?(?:(?:[4-6] )?[23]\+[23](?:=[4-6])?|0\+0)|{_GLEASON}6": 0,
    rf"(?:{_GLEASON})?(?:(?:[7-9]|10)[ab]? )?(?:3\+[45]|[45]\+[3-5])(?:=(?:[7-9]|10)[ab]?)?": 1,
    rf"{_GLEASON}(?:7[ab]?|8|9|10)": 1,
}
_SITE = r"(?:left|right|bilateral|apex|mid|base|pz|tz)"
_REMARK = rf"{_SITE}|(?:acinar )?adenocarcinoma|\d+ ?%(?: of(?: the)? cores?)?|\d+(?:/| of )\d+ cores"
_IMAGING = r"pi ?rads(?: grade| score| category)?[ :=]*[1-5]"  # says nothing of the biopsy


def read_outcomes(texts: Iterable[str]) -> dict[str, int | None]:
    """1, 0, or None where it is unclear, as "positive" is: that may be grade group 1.

    A bare 1 means yes, unless other bare numbers show that these are grade groups.
    """
    matches = {text: re.fullmatch(r"(\d|10)(?:[.,]0+)?", text.strip(" .")) for text in texts}
    numbers = {text: int(match[1]) for text, match in matches.items() if match}
    scale = max(numbers.values(), default=0)
    least = 1 if scale <= 1 else 2 if scale <= 5 else 7
    is_mixed = least == 7 and any(0 < number < 6 for number in numbers.values())
    return {
        text: (None if is_mixed else int(numbers[text] >= least)) if text in numbers else _in_words(text)
        for text in matches
    }


def _in_words(text: str) -> int | None:
    """Every clause must be a known term or a remark. The worst core counts."""
    compact = re.sub(r"\s*([+=])\s*", r"\1", plain_term(text))
    clauses = [plain_term(clause) for clause in re.split(r"[,;()]| and ", compact)]
    results = [
        re.sub(rf"^(?:{_SITE}:? )+|(?: {_SITE})+$", "", clause)
        for clause in clauses
        if clause and not re.fullmatch(f"{_REMARK}|{_IMAGING}", clause)
    ]
    meanings = {meaning_of(result, _TERMS) for result in results}
    denies = any(re.match("no|n$|false|negative|(clinically )?(no|in)", result) for result in results)
    if not meanings or None in meanings or (denies and 1 in meanings):
        return None
    return int(1 in meanings)
