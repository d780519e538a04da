"""The month tables and regex fragments that the date parsers share. All are for lower-case text.

The parsers have different contracts: `dates` parses one unambiguous date and removes dates from text, and
`date_candidates` finds every date that a text may mean.
"""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

ENGLISH_ORDINAL_SUFFIXES = "st|nd|rd|th"
ORDINAL_SUFFIXES = f"{ENGLISH_ORDINAL_SUFFIXES}|er"
MONTH_NAME = r"(?P<month>[^\W\d_]{3,})\.?"
"""Matches any word that may be a month name. Look it up with `load_month_numbers`."""
DAY_MONTH_SEPARATOR = r"[ -]?(?:of |de )?"
TRAILING_YEAR = r"[ ,-]+(?:del? )?(?P<year>\d{4})"
YEAR_SEPARATOR = r" ?[-/.年년] ?"
MONTH_SEPARATOR = r" ?[-/.月월] ?"
OPTIONAL_SECONDS = r"(?::\d\d(?:\.\d+)?)?"
MERIDIEM = r"[ap]\.?m\b"
CAPTURED_MERIDIEM = r"(?P<meridiem>[ap])\.?m\b\.?"

# A literal table, because date removal runs on every page and babel is slow to import. Abbreviations that
# are also common words, such as "set" and "out", are omitted: "Set 2031" is a product.
_MONTH_AND_WEEKDAY_TEXT = """
    january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec okt dez mrz mär dic janv févr avr juil déc
    monday tuesday wednesday thursday friday saturday sunday mon tue tues wed thu thur thurs fri sat sun
    januar jänner februar märz mai juni juli oktober dezember
    montag dienstag mittwoch donnerstag freitag samstag sonntag
    janvier février mars avril juin juillet août septembre octobre novembre décembre
    lundi mardi mercredi jeudi vendredi samedi dimanche
    enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre
    lunes martes miércoles jueves viernes sábado domingo
    gennaio febbraio aprile maggio giugno luglio settembre ottobre dicembre
    lunedì martedì mercoledì giovedì venerdì sabato domenica
    janeiro fevereiro março maio junho julho setembro outubro novembro dezembro
    segunda terça quarta quinta sexta feira
    januari februari maart mei augustus maandag dinsdag woensdag donderdag vrijdag zaterdag zondag
    maj augusti marts desember måndag tisdag onsdag torsdag fredag lördag söndag mandag tirsdag lørdag søndag
    styczeń luty marzec kwiecień czerwiec lipiec sierpień wrzesień październik listopad grudzień
    stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada grudnia
    poniedziałek wtorek środa czwartek piątek sobota niedziela
    ocak şubat mart nisan mayıs haziran temmuz ağustos eylül ekim kasım aralık
    pazartesi salı çarşamba perşembe cuma cumartesi pazar
    январь февраль март апрель май июнь июль август сентябрь октябрь ноябрь декабрь
    января февраля марта апреля мая июня июля августа сентября октября ноября декабря
    понедельник вторник среда четверг пятница суббота воскресенье
    يناير فبراير مارس أبريل مايو يونيو يوليو أغسطس سبتمبر أكتوبر نوفمبر ديسمبر
    الأحد الاثنين الثلاثاء الأربعاء الخميس الجمعة السبت"""
MONTH_AND_WEEKDAY_NAMES = frozenset(_MONTH_AND_WEEKDAY_TEXT.split())


@lru_cache(maxsize=64)
def load_month_numbers(languages: str, normalize: Callable[[str], str] = str.casefold) -> dict[str, set[int]]:
    """Return the month numbers for each month name in `languages`, a space-separated list of codes.

    `normalize` is applied to the names. One name can have several numbers: `listopad` is November in Polish
    and October in Croatian. Unknown language codes are ignored.
    """
    from babel import UnknownLocaleError  # Imported lazily: it is slow, and most fields are not dates.
    from babel.dates import get_month_names

    month_numbers = defaultdict(set, sept={9})
    for language in languages.split():
        with suppress(UnknownLocaleError):
            for width in ("wide", "abbreviated"):
                for context in ("format", "stand-alone"):
                    for number, name in get_month_names(width, context, language).items():
                        month_numbers[normalize(name).rstrip(".")].add(number)
    return month_numbers


def to_24_hour(hour: int, meridiem: str | None) -> int:
    """Convert `hour` to the 24-hour clock. `meridiem` is `a`, `p`, or None if no conversion is needed."""
    if not meridiem:
        return hour
    return hour % 12 + (12 if meridiem == "p" else 0)
