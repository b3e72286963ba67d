"""Golden vectors, written by the first release. Stores hold these hashes, so none may change."""

import pytest

from driftguard._digest import digest
from driftguard._extract.text import STOP_WORDS, file_key, value_key
from driftguard._history.flow import _possible_hashes
from driftguard.facts import hash_words

WORDS = {
    "Sending the invoices to Zoë's PRODUCTION db": [
        1187216421,
        2040190507,
        2809346765,
        3048477079,
        3579880780,
    ],
    "ws-03 repo mail policies": [558843162, 2113675983, 3190958620, 3885137012, 3903577416],
    "löschen удалить": [1033629279, 1987149933],
    "顧客リスト 送信": [149803856, 1379349612, 3121036699, 3525805070, 3845022900],
}


@pytest.mark.parametrize("text", WORDS)
def test_words(text):
    assert sorted(hash_words(text)) == WORDS[text]


def test_the_words_that_are_left_out():
    assert digest(" ".join(sorted(STOP_WORDS))) == 65156692885834938


def test_values_and_files():
    assert digest("kit@far.example") == 13452911761229694
    assert value_key(" #Partners-Ext") == 51240358808906603
    assert file_key("C:\\work\\Report.csv") == 60413221395208770


def test_the_pieces_by_which_a_secret_is_known_again():
    assert _possible_hashes("abc_0123456789abcdefgh") >= {2519106152, 4106088300, 763378421}
