"""The one table of how cells are spelt. The one-cell and the bulk parsers are both built on it.

Patterns that the bulk parser uses must suit polars too, which has no look-around or references.
"""

from ...core.data.dates import MONTHS
from .style import Reading

# Gaps. Among categories they are levels, since NA is also Namibia.

GAPS = frozenset(
    r"""
    na n/a n.a. n.a n/d n.d. <na> nan -nan nat null (null) none undefined (blank) \n
    ? ?? ??? . .. ... … : - -- --- #n/a #div/0! #value! #ref! #name? #num! #null! #spill! #calc!
    #error! #nv #wert! #bezug! #zahl! #n/d #n/b #valeur! #¡valor! #¡div/0!
    """.split()
) | {"\u2013", "\u2014", "(na)", "[x]", "0000-00-00", "0000-00-00 00:00:00"}
INFINITIES = {sign + word for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")}

# Numbers.


def digits(decimal: str, group: str) -> str:
    """An unsigned number: ungrouped, in threes, or in the twos and a three of India."""
    threes = "|".join(f"(?:[{mark}][0-9]{{3}})+" for mark in f"{group} '")
    indian = f"[1-9][0-9]?(?:[{group}][0-9]{{2}})+[{group}][0-9]{{3}}"
    return f"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:{threes})|{indian})(?:[{decimal}][0-9]*)?"


def shows_marks(decimal: str, group: str) -> str:
    """Found within a number whose marks cannot be the other way round, unlike those of 1,200."""
    not_three = f"[{decimal}](?:[0-9]{{1,2}}|[0-9]{{4,}})(?:[^0-9]|$)"
    no_group = f"(?:(?:^|[^0-9])0|[0-9]{{4}})[{decimal}][0-9]"
    return f"{not_three}|{no_group}|[0-9][{group}][0-9]+[.,][0-9]"


# The decimal mark and the group mark of a number's two readings.
MARKS: dict[Reading, tuple[str, str]] = {"usual": (".", ","), "other": (",", ".")}
DIGITS = {reading: digits(*marks) for reading, marks in MARKS.items()}
EXPONENT = "[eE][+-]?[0-9]{1,4}"
PLAIN = f"[+-]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:{EXPONENT})?"
ZERO_PADDED = "^0[0-9]+$"
# What may follow a whole amount of money, as in 1.200,- and 1200/-.
NO_CENTS = (",-", ".-", ",--", ".--", "/-", ".\u2013", ",\u2013")

CURRENCY_SIGNS = "$€£¥₹₩₽₺₪₫฿₴₱₦₡₵₸₾₼₨₭₮₲৳¢円元"
CURRENCY_WORDS = frozenset(
    """
    aed ars aud bdt bgn bhd brl cad chf clp cny cop czk dkk dzd egp eur gbp ghs hkd huf idr ils
    inr irr isk jod jpy kes krw kwd kzt lkr mad mxn myr ngn nok npr nzd omr pen php pkr pln qar
    rmb ron rsd rub sar sek sgd thb tnd try twd tzs uah ugx usd vnd xaf xof zar
    dkr dollar euro fr kč kr ksh lei nkr rm rp rs sfr skr tk tl yen zł
    """.split()
)
# Powers of ten. Beside money they are always that; alone, 5 m is metres and 300 K is kelvin.
MAGNITUDES = {
    **dict.fromkeys(["k", "thousand", "tsd"], 3),
    **dict.fromkeys(["lakh", "lac"], 5),
    **dict.fromkeys(["m", "mn", "mm", "mio", "mln", "million"], 6),
    "crore": 7,
    **dict.fromkeys(["b", "bn", "mrd", "billion"], 9),
}
# Only for rupees, since L is also litres and CR a credit.
RUPEE_MAGNITUDES = {"L": 5, "Cr": 7, "cr": 7}

# Units. After a number, any word will do. These are also taken before one, where most words
# make a label, such as Zone 3; and they show a row of units for what it is.

MEASURES = frozenset(
    """
    % ‰ ° °c °f degc degf k mm cm m km in ft yd mi m2 km2 ft2 acre ha m3 cc ml l gal mg g kg t lb
    oz w kw MW wh kwh Mwh gwh hp bhp ps nm rpm v kv a ma mah hz khz Mhz ghz pa hpa kpa bar mbar psi
    kb mb gb tb km/h m/s mph kn mpg kmpl km/l km/kg l/100km ppm ppb db ph kcal kj ct px mp pc
    ms s min h day week month year
    """.split()
)
# The words that begin a unit of two.
QUALIFIERS = "sq square cu cubic fl deg degree degrees metric nautical per".split()
SYNONYMS = {
    spelling: unit
    for unit, spellings in {
        "$": "usd us$ $usd dollar",
        "€": "eur euro",
        "£": "gbp",
        "¥": "jpy yen 円",
        "₹": "inr rs ₨",
        "%": "percent pct",
        "°c": "degc oc",
        "°f": "degf of",
        "m": "meter metre",
        "km": "kilometer kilometre",
        "mi": "mile",
        "in": 'inch inche "',
        "ft": "foot feet",
        "m2": "sqm squaremeter squaremetre qm",
        "ft2": "sqft sf squarefoot squarefeet",
        "km/h": "kmh kph kmph",
        "l": "liter litre ltr",
        "s": "sec second",
        "min": "minute",
        "h": "hr hour",
        "day": "d",
        "week": "wk",
        "month": "mo mth",
        "year": "y yr",
    }.items()
    for spelling in spellings.split()
}

# Durations. In one, m is minutes, unless it stands among years.

SECONDS = {
    "ms": 0.001,
    "s": 1,
    "m": 60,
    "min": 60,
    "h": 3_600,
    "day": 86_400,
    "w": 604_800,
    "week": 604_800,
    "month": 2_629_800,
    "year": 31_557_600,
}

# Dates. Each field has its pattern, and its directive where polars can read it.

MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate(MONTHS, 1)
    for spelling in (name.lower(), name[:3].lower())
} | {"sept": 9}
DATE_FIELDS = {
    "year": ("[0-9]{4}", "%Y"),
    "short_year": ("[0-9]{2}", None),
    "quarter": ("[1-4]", None),
    "week": ("[0-9]{2}", None),
    "weekday": ("[1-7]", None),
    "month": ("[0-9]{1,2}", "%m"),
    "name": ("[A-Za-z]{3,9}", "%B"),
    "day": ("[0-9]{1,2}", "%d"),
    # The month and the day, in either order.
    "first": ("[0-9]{1,2}", "%m"),
    "second": ("[0-9]{1,2}", "%d"),
    "hour": ("[0-9]{1,2}", "%H"),
    "minute": ("[0-5][0-9]", "%M"),
    "seconds": ("[0-5][0-9]|60", "%S"),
    "fraction": ("[.,][0-9]{1,9}", "%.f"),
    "half": ("[AaPp][.]?[Mm][.]?", "%p"),
}
ZONE = (
    r"(?: ?(?:utc|gmt)?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
    r"(?: ?(?P<zone>z|utc|gmt|(?-i:[A-Z]{2,5})|[a-z]+/[\w/+-]+|[a-z ]+ time|[(\[].+[)\]]))?"
)
# In these, {any_year} has two digits or four, and {time} may be absent.
_DAY_NAME = "(?:[a-z]{3,9}[.,]? )?"
_ORDINAL = "(?:st|nd|rd|th|[.])?"
DATES = (
    r"{year}(?P<mark>[-/.]){month}(?P=mark){day}{time}",
    r"{first}(?P<mark>[-/.]){second}(?P=mark){any_year}{time}",
    r"(?=\d{8}[t _]){year}{month}{day}{time}",
    _DAY_NAME + "{day}" + _ORDINAL + "[ /-]?{name}[.,]?[ /-]?{any_year}{time}",
    _DAY_NAME + "{name}[.]?(?: +|[/-]){day}" + _ORDINAL + "(?:,? |[,/-]){any_year}{time}",
    _DAY_NAME + "{name} +{day}{time} {year}",
    "{year}[ /-]{name}(?:[ /-]{day}{time})?",
    "{year}[-/](?=..$){month}",
    "(?=19|20){year}(?-i:M){month}",
    "{month}[-/](?=19|20){year}",
    "{name}[.,]?[ /-]?{year}",
    "{name}(?:-| ?'){short_year}",
    "{year}[ :/-]?q{quarter}",
    "q{quarter}[ ,'/-]{0,2}{any_year}",
    "{quarter}q[ '-]?{any_year}",
    "{year}[ -]?w{week}(?:-?{weekday})?",
    "{year}[年년] ?{month}[月월](?: ?{day}[日일]{time})?",
)
TIME = "(?:[t_:]|,? +| at ){hour}(?:[:.]?{minute}(?:[:.]?{seconds}{fraction}?)?)? ?{half}?" + ZONE
# In lower case, each has this in it. Looking for it spares most text the trying of them all.
HINT_OF_DATE = "|".join(
    [
        r"^\d+(?:[-/.]\d|[ :/-]?[qwm年년]|[t _]\d)|^q[1-4]",
        *(name for name in MONTH_NUMBERS if len(name) == 3),
    ]
)
# Dates that are whole numbers. A spreadsheet's serial counts days from 1899-12-30.
YYYYMMDD, SERIAL = "%Y%m%d", "serial"
DIGIT_DATES = (YYYYMMDD, "%Y%m", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S", SERIAL)

# Text that is none of the above, but looks meant as a date or a number, or as a label.

_MONTH = rf"(?:{'|'.join(MONTH_NUMBERS)})"
LIKE_A_DATE = (
    r"\D{0,12}\d{1,4}(?P<mark>[-/.])\d\d?(?P=mark)\d{1,4}\b.*|\d\d?/\d\d?"
    rf"|.*(?:\d[-/. ]*{_MONTH}\b|\b{_MONTH}[-/.' ]*\d).*"
    r"|(?!\d{4} ?[-/] ?\d{2,4}$)\D{0,10}(?:\d\d?\D{1,15})?(?:19|20)\d\d(?:\D{1,3}\d.*)?"
)
LIKE_A_LABEL = (
    r"\W{0,2}\d[\d.,]*k? ?(?:-|to|/|, |\u2013) ?\W?[\d.,]*\D*"
    r"|\d[\d.,]*k?(?:\+|st|nd|rd|th)\D*|\d\d?[.)_:-] ?[a-z].*"
)
LIKE_A_NUMBER = r"(?!0x|[0-9a-f-]{16,}$)\W{0,3}\d.*|[^\W\d_]{1,8}[.:]? \W?\d[\d.,' ]{2,}\D{0,8}"
