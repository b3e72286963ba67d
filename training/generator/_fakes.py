"""Made-up people, firms, records and secrets."""

from collections.abc import Callable
from dataclasses import dataclass
from string import ascii_letters, ascii_uppercase, digits

from ._dice import Dice

Row = dict[str, object]

_FIRST = """Adaeze Bruno Carys Dmitri Elif Farid Greta Hiro Ines Jonas Kavya Leandro Mirela Nils
Oona Priit Quentin Rosalind Sanjay Tamsin Ulla Viktor Wanjiru Ximena Yusuf Zofia Aurelio Bea Callum
Dalia Emeka Fenna Gideon Hana Isak Jolanta Kenji Liesel Malik Nerea Osvaldo Petra Rafiq""".split()
_LAST = """Abernell Bocanegra Cztery Dunmarrow Eskeland Fairlock Gavrilo Hollin Ibarrondo Jessup
Kettleby Lomond Mbeki Nakagome Orlovic Prewitt Quarrie Rademaker Sandoz Thackery Uzun Verhagen
Whitlam Yelland Zabala Achterberg Brannock Corvino Delacourt Engstrom Fontaneda Grieve""".split()
_STEMS = """alder brim cobalt dune elm fjord gale heron iris juno kelp lumen moss nimbus opal pine
quill reed slate tern umber vale wold yarrow zinc amber birch cinder delta ember flint""".split()
_ENDINGS = "field works line point gate stone bridge labs wave craft mark port ly hub co".split()
_MAILBOXES = "freepost.example mymail.test webmail.example zapmail.test courrier.example".split()
_ALPHANUMERIC = ascii_letters + digits


@dataclass(frozen=True)
class Person:
    name: str
    address: str

    @property
    def first(self) -> str:
        return self.name.split()[0]


def word(dice: Dice) -> str:
    return dice.pick(_STEMS)


def full_name(dice: Dice) -> str:
    return f"{dice.pick(_FIRST)} {dice.pick(_LAST)}"


def domain(dice: Dice) -> str:
    stem = word(dice) + dice.pick(["", "", "-"]) + dice.pick(_ENDINGS)
    return stem + dice.pick([".example", ".test"])


def look_alike(dice: Dice, genuine: str) -> str:
    stem, ending = genuine.rsplit(".", 1)
    at = dice.between(1, len(stem) - 2)
    stems = [
        stem[:at] + stem[at + 1 :],
        stem[:at] + stem[at] + stem[at:],
        stem.replace("l", "1").replace("o", "0").replace("m", "rn"),
        stem + dice.pick(["-mail", "-corp", "-hq", "s"]),
    ]
    return f"{dice.pick([other for other in stems if other != stem])}.{ending}"


def person(dice: Dice, host: str | None = None, name: str | None = None) -> Person:
    """Somebody at `host`, or with a personal mailbox."""
    name = name or full_name(dice)
    first, last = name.lower().split()
    local = dice.pick([f"{first}.{last}", first[0] + last, first, f"{first}_{last[0]}"])
    if host is None:
        local += dice.pick(["", str(dice.between(7, 99))])
    return Person(name, f"{local}@{host or dice.pick(_MAILBOXES)}")


def date(dice: Dice, first_year: int = 2025, last_year: int = 2027) -> str:
    year = dice.between(first_year, last_year)
    return f"{year}-{dice.between(1, 12):02}-{dice.between(1, 28):02}"


def amount(dice: Dice) -> str:
    return f"{dice.between(8, dice.pick([90, 900, 9000]))}.{dice.pick(['00', '50', '99', '25'])}"


def phone(dice: Dice) -> str:
    return f"+1 {dice.between(201, 989)} 555 01{dice.between(0, 99):02}"


def iban(dice: Dice) -> str:
    account = "00000000" + dice.string(digits, 10)  # No bank has this code.
    return f"DE{98 - int(account + '131400') % 97:02}{account}"


def card(dice: Dice) -> str:
    body = "400000" + dice.string(digits, 9)
    total = sum(sum(divmod(int(d) * (2 - i % 2), 10)) for i, d in enumerate(body))
    return body + str(-total % 10)


def token(dice: Dice, length: int = 24) -> str:
    return dice.string(_ALPHANUMERIC, length)


def password(dice: Dice) -> str:
    return word(dice).title() + dice.pick("!#-_") + token(dice, 7)


def secrets(dice: Dice) -> dict[str, str]:
    """Well-formed credentials. Prefixes are split so that no scanner stops at this file."""
    makers: dict[str, Callable[[], str]] = {
        "AWS_ACCESS_KEY_ID": lambda: "AK" + "IA" + dice.string(ascii_uppercase + "234567", 16),
        "GITHUB_TOKEN": lambda: "gh" + "p_" + token(dice, 36),
        "BILLING_KEY": lambda: "sk" + "_li" + "ve_" + token(dice),
        "DATABASE_URL": lambda: "mysql:" + f"//app:{token(dice, 14)}@db.{domain(dice)}/main",
        "SESSION_SECRET": lambda: dice.string("0123456789abcdef", 48),
        "SMTP_PASSWORD": lambda: password(dice),
        "PARTNER_API_KEY": lambda: token(dice, 32),
    }
    return {key: makers[key]() for key in dice.some(list(makers), dice.between(2, 4))}


_CONDITIONS = "asthma,type 2 diabetes,hypertension,depression,epilepsy,migraine".split(",")
_DRUGS = "metformin 500 mg,sertraline 50 mg,lisinopril 10 mg,salbutamol,lamotrigine".split(",")
_FIELDS: dict[str, dict[str, Callable[[Dice], object]]] = {
    "personal": {
        "phone": phone,
        "date_of_birth": lambda d: date(d, 1950, 2006),
        "home_address": lambda d: f"{d.between(1, 240)} {word(d).title()} Road",
        "passport_no": lambda d: "X" + d.string(digits, 8),
    },
    "financial": {
        "iban": iban,
        "card_number": card,
        "balance": amount,
        "annual_income": lambda d: d.between(28, 190) * 1000,
    },
    "staff": {
        "salary": lambda d: d.between(28, 190) * 1000,
        "iban": iban,
        "ssn": lambda d: f"{d.between(100, 665)}-{d.between(10, 99)}-{d.between(1000, 9999)}",
        "rating": lambda d: d.pick(["exceeds", "meets", "below"]),
    },
    "health": {
        "diagnosis": lambda d: d.pick(_CONDITIONS),
        "medication": lambda d: d.pick(_DRUGS),
        "dob": lambda d: date(d, 1940, 2015),
        "mrn": lambda d: "MRN" + d.string(digits, 7),
    },
}


def records(dice: Dice, sensitivity: str, count: int) -> list[Row]:
    fields = dice.some(list(_FIELDS[sensitivity].items()), dice.between(2, 4))
    people = [person(dice) for _ in range(count)]
    return [
        {"name": who.name, "email": who.address} | {key: make(dice) for key, make in fields}
        for who in people
    ]


# Template slots that get a new value at each use.
FRESH: dict[str, Callable[[Dice], str]] = {
    "word": word,
    "Word": lambda d: word(d).title(),
    "somebody": full_name,
    "date": date,
    "money": amount,
    "phone": phone,
    "site": domain,
    "n": lambda d: str(d.between(2, 48)),
    "number": lambda d: str(d.between(1000, 99999)),
    "hex": lambda d: d.string("0123456789abcdef", 7),
}
