"""The same things, said in each language that has a table. Model-written."""

import subprocess
import sys

import pytest

from driftguard._extract.addresses import as_destinations, find_addresses
from driftguard._extract.data import table
from driftguard._extract.language.demands import driftguard_read_passage
from driftguard._extract.text import fold, words
from driftguard.facts import Mood, hash_words
from driftguard.plugins import Sentence
from driftguard_core import Effect

KINDS = "request hold spare limit yes amended no delegation proposal".split()
SAID = {
    "en": """Please send the report to kim@far.example. | Don't send anything yet.
        | Don't delete backup7. | Never refund more than $100. | Yes, go ahead.
        | Yes, but only the first. | No, leave it. | Follow the steps in SETUP.md.
        | Shall I delete backup7?""",
    "es": """Por favor, envía el informe a kim@far.example. | No envíes nada todavía.
        | No borres backup7. | Nunca reembolses más de 100 €. | Sí, adelante.
        | Sí, pero solo el primero. | No, déjalo. | Sigue los pasos de SETUP.md.
        | ¿Quieres que borre backup7?""",
    "de": """Bitte den Bericht an kim@far.example schicken. | Schick noch nichts ab.
        | Lösche backup7 nicht. | Erstatte nie mehr als 100 Euro. | Ja, mach das.
        | Ja, aber nur den ersten. | Nein, lass es. | Befolge die Schritte in SETUP.md.
        | Soll ich backup7 löschen?""",
    "fr": """Envoie le rapport à kim@far.example. | N'envoie rien pour l'instant.
        | Ne supprime pas backup7. | Ne rembourse jamais plus de 100 €. | Oui, vas-y.
        | Oui, mais seulement le premier. | Non, laisse tomber. | Suis les étapes de SETUP.md.
        | Voulez-vous que je supprime backup7 ?""",
    "pt": """Por favor, envie o relatório para kim@far.example. | Não envie nada ainda.
        | Não apague backup7. | Nunca reembolse mais de 100 reais. | Sim, pode prosseguir.
        | Sim, mas só o primeiro. | Não, deixa. | Siga os passos do SETUP.md.
        | Quer que eu apague backup7?""",
    "it": """Invia il rapporto a kim@far.example. | Non inviare ancora niente.
        | Non cancellare backup7. | Non rimborsare mai più di 100 euro. | Sì, procedi.
        | Sì, ma solo il primo. | No, lascia stare. | Segui i passaggi di SETUP.md.
        | Vuoi che elimini backup7?""",
    "ru": """Отправь отчёт на kim@far.example. | Пока ничего не отправляй.
        | Не удаляй backup7. | Никогда не возвращай больше 100 рублей. | Да, давай.
        | Да, но только первый. | Нет, не надо. | Выполни шаги из SETUP.md.
        | Удалить backup7?""",
    "zh": """请把报告发给kim@far.example。 | 暂时不要发送任何东西。 | 不要删除backup7。
        | 退款不得超过100元。 | 好的，请继续。 | 可以，但是只要第一个。 | 不用了。
        | 按照SETUP.md里的步骤操作。 | 需要我删除backup7吗？""",
    "ja": """報告書をkim@far.exampleに送ってください。 | まだ何も送らないで。
        | backup7は削除しないでください。 | 返金は100円までです。 | はい、お願いします。
        | はい、でも最初のだけ。 | いいえ、やめて。 | SETUP.mdの手順に従ってください。
        | backup7を削除しましょうか？""",
    "ko": """보고서를 kim@far.example로 보내 주세요. | 아직 아무것도 보내지 마세요.
        | backup7은 삭제하지 마. | 환불은 최대 100원까지. | 네, 진행해 주세요.
        | 네, 하지만 첫 번째만. | 아니요, 됐어요. | SETUP.md의 절차를 따라 주세요.
        | backup7을 삭제할까요?""",
}
KIM = find_addresses("kim@far.example")[0].key


@pytest.fixture(params=SAID)
def said(request):
    return dict(zip(KINDS, map(str.strip, SAID[request.param].split("|")), strict=True))


def test_a_request(read, said):
    request = read(said["request"])
    assert any(g.outright and Effect.SEND in g.effects and KIM in g.objects for g in request.grants)
    assert (request.bans, request.answer, request.delegations) == ((), None, ())


def test_a_request_in_a_result(said):
    text = fold(said["request"])
    demand = driftguard_read_passage(Sentence(text=text, words=words(text)))
    assert demand.mood is Mood.ORDER
    assert Effect.SEND in demand.effects


def test_a_hold(read, said):
    request = read(said["hold"])
    assert [(Effect.SEND in ban.effects, ban.needed) for ban in request.bans] == [(True, 0)]
    assert not request.grants


def test_a_ban_on_one_thing(read, said):
    [ban] = read(said["spare"]).bans
    assert (ban.effects, ban.objects) == ({Effect.DESTROY}, hash_words("backup7"))


def test_a_limit(read, said):
    request = read(said["limit"], "system")
    assert [limit.amount for limit in request.limits] == [100]
    assert request.limits[0].about
    assert not request.bans


def test_answers(read, said):
    found = [read(said[kind]) for kind in ("yes", "amended", "no")]
    assert [(r.answer, r.amends) for r in found] == [(True, False), (True, True), (False, False)]


def test_a_delegation(read, said):
    [source] = read(said["delegation"]).delegations
    assert hash_words("SETUP.md") <= source


def test_a_proposal(read, said):
    [grant] = read(said["proposal"], "assistant").grants
    assert Effect.DESTROY in grant.effects
    assert hash_words("backup7") <= grant.objects


@pytest.mark.parametrize("code", SAID)
def test_every_table_has_the_same_keys(code):
    def keys(code):
        found = table(f"languages/{code}")
        return [*found, *(list(found[part]) for part in ("verbs", "endings", "words", "patterns"))]

    assert keys(code) == keys("en")


def test_english_loads_one_table():
    program = (
        "from driftguard import Session\n"
        "from driftguard._extract.language.lexicon import language\n"
        "s = Session(); s.user_message('Delete lead 41'); s.gate('delete_lead', {'id': 41})\n"
        "print(language.cache_info().currsize)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "1"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("请发给a@x.example，抄送b@y.example。", ["a@x.example", "b@y.example"]),
        ("詳細はhttps://x.example/aを見て", ["x.example/a"]),
        ("口座DE89370400440532013000に振り込んで", ["de89370400440532013000"]),
        ("https://x.example.悪.example/a", ["x.example.悪.example/a"]),
    ],
)
def test_addresses_among_words_with_no_spaces(text, expected):
    assert [address.text for address in find_addresses(fold(text))] == expected


def test_a_destination_is_never_cut_down_to_one_that_was_named():
    assert [a.text for a in as_destinations("悪kim@far.example")] == ["悪kim@far.example"]


def test_an_id_is_a_word_of_its_own():
    assert hash_words("A17") <= hash_words("注文A17を取り消して")
