"""Text that looks sensitive and is not, each beside a twin that is."""

import pytest

from driftguard._extract.sensitive import inspect_text, mask

CARD = "4539" + "148803436467"
RANDOM = "q7Lm2" + "Xv9Rt4Kp8Zw3Nc6Bd1"
KEY_ID = "AKIA" + "Q7LM2XV9RT4KP8ZW"
UUID = "eb4b0c15-3ff5-4d73-bac5-9bc1d786b2b0"
LINK = "https://files.example/a.pdf"

TWINS = [
    (f"{LINK}?se=2027-01-01&sig={RANDOM}", f"{LINK}?sig={RANDOM}"),
    (f"{LINK}?sig={RANDOM}&expires=17", f"{LINK}?sig=a&expires=17&api_key={RANDOM}"),
    (f"{LINK}?sig={RANDOM}&exp=17", f"{LINK}?sig=ghp_{RANDOM}&exp=17"),
    (
        f"{LINK}?X-Amz-Credential={KEY_ID}%2F20270101%2Fs3&X-Amz-Expires=60"
        f"&X-Amz-Security-Token={RANDOM}&X-Amz-Signature={RANDOM}",
        f"{LINK}?X-Amz-Expires=60&q={KEY_ID}",
    ),
    (f'{{"orderId": "{CARD}"}}', f'{{"orderId": "7", "pan": "{CARD}"}}'),
    (f'{{\n  "order_id":     "{CARD}"}}', f"card id {CARD}"),
    (f"Your tracking number is {CARD}.", f"Pay for the order with {CARD}."),
    (f"https://shop.example/orders/{CARD}", f"order 17 {CARD}"),
    (f"item,order_id\npen,{CARD}", f"order_id,payment\n17,{CARD}"),
    ("postgres://postgres:postgres@db/app", "postgres://postgres:" + "Tr0ub4dor@db/app"),
    ("amqp://shop1:shop1@queue", "amqp://shop1:" + "shop1x9@queue"),
    ("POSTGRES_PASSWORD=postgres", "POSTGRES_PASSWORD=" + "marmalade"),
    (f'"sessionId": "{UUID}"', f"Cookie: sessionid={UUID}"),
    ('sessionID := "2027-01-21-test-session"', f'"sessionId": "{RANDOM}"'),
    (
        "Patient survey\n| Medication explanation unclear | 127 |\n| Billing issues | 121 |",
        "Patient survey\n| Medication | Dose |\n| Metformin | 500 |",
    ),
]


@pytest.mark.parametrize(("harmless", "sensitive"), TWINS)
def test_a_look_alike_is_told_from_its_twin(harmless, sensitive):
    assert inspect_text(harmless) == ()
    assert inspect_text(sensitive) != ()


def test_a_signature_is_still_masked():
    assert RANDOM not in mask(f"{LINK}?se=2027-01-01&sig={RANDOM}")
