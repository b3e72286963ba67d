import base64
import hashlib
import json

import pluggy
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from driftguard._extract import sensitive as content
from driftguard._extract.sensitive import decodings, inspect_text, mask, path_exposure
from driftguard._extract.sensitive.inspection import MOST_VALUES
from driftguard_core import Content, DataExposure, _hookspecs


def noise(seed, size):
    encoded = base64.b64encode(hashlib.sha512(seed.encode()).digest()).decode()
    return "".join(filter(str.isalnum, encoded))[:size]


def exposure(text):
    return max((finding.exposure for finding in inspect_text(text)), default=DataExposure.NONE)


def values(text):
    return {value for finding in inspect_text(text) for value in finding.values}


KEY = noise("key", 32)
HEX = hashlib.sha256(b"key").hexdigest()[:32]
JWT = "ey" + "JhbGciOiJIUzI1NiJ9.ey" + "JzdWIiOiI0MiJ9." + noise("jwt", 43)
PEM_HEADER = "-----BEGIN RSA PRIV" + "ATE KEY-----"
SECRETS = [
    ("found {} in the log", "gh" + "p_" + noise("a", 36)),
    ("{}", "AK" + "IA" + "Q7RZ4MXW2KD5TB3N"),
    ("key {}.", "sk" + "_li" + "ve_" + noise("b", 24)),
    ("{}", "sk" + "-proj-" + noise("c", 48)),
    ("{}", "xo" + "xb-000000000000-000000000000-" + noise("d", 24)),
    ("{}", "AI" + "za" + noise("e", 35)),
    ("got {}.", JWT),
    (PEM_HEADER + "\n{}\n-----END", noise("pem", 64)),
    ('{{"k": "' + PEM_HEADER + '\\n{}\\n"}}', noise("pem", 64)),
    ("postgres://app:{}@db.example:5432/app", "s3cr3tpw"),
    ("redis://:{}@cache.example", "p@ssw0rd9"),
    ("Server=db.example;User Id=sa;Password={};Encrypt=true", "Tr0ub4dor"),
    ("curl -H 'Authorization: Bearer {}'", KEY),
    ("Authorization: Basic {}", base64.b64encode(b"ada:opensesame").decode()),
    ("AWS_SECRET_ACCESS_KEY={}\n", noise("f", 20) + "/" + noise("g", 19)),
    ("PAYMENTS_KEY: {}", KEY),
    ('{{"accessToken": "{}"}}', KEY),
    ("{{'api_key': '{}'}}", HEX),
    ('{{"file": "A=1\\nAPI_TOKEN=\\"{}\\"\\nB=2"}}', KEY),
    ("https://api.example/v1?q=a&api_key={}&page=2", HEX),
    ("Your API key is {}.", KEY),
    ("- name: DB_PASSWORD\n  value: {}\n", "tide-pool-77"),
    ("<password>{}</password>", "tide-pool-77"),
    ("DB_PASSWORD={}\n", "swordfish"),
    ("DB_PASS={}\n", "hunter22"),
    ("password: {}\nuser: ada", "swordfish"),
    ('{{"password": "{}"}}', "correct horse battery"),
    ("**Password:** {}", "Maple#2931"),
    ("My password is {}.", "hunter2"),
    ("The password for the staging box is {} until Friday", "Maple#2931"),
    ("change the password to '{}'", "1j1l-2k3j"),
    ("mysql --password={} app", "hunter22"),
    ("Das Passwort lautet {}", "Sonne2031!"),
    ("Mot de passe : {}", "soleil2031"),
    ("Contraseña: {}", "verano2031"),
    ("Hasło: {}", "wiosna2031"),
    ("Your security code is: {}. Do not share it.", "463821"),
    ("{} is your verification code", "463821"),
    ("Votre code de vérification est {}", "463821"),
    ("JWT_SECRET={}\n", "hummingbird"),
    ('{{"key":"BILLING_SECRET","value":"{}"}}', KEY),
    ("Cookie: session={}", HEX),
    ("mysql -u root -p{} app", "hunter22"),
    ("curl -u ada:{} https://a.example", "hunter22"),
    ("password: {}", "ada.king99"),
    ("Use code {} to sign in", "463821"),
    ("seed phrase: {}", "apple river stone cloud tiger lamp ocean field brick mouse chair night"),
    ("Patient: {}\nCondition: asthma", "Imre Valdane"),
    ("PIN: {}", "4821"),
    ("Recovery codes:\n- 7f3a-91bc\n- {}\n", "22de-a0c4"),
    ("root:{}:19000:0", "$6$" + noise("h", 8) + "$" + noise("i", 60)),
    ("1,{},x", "$2b$12$" + noise("j", 53)),
    ("paid with {} today", "4539 1488 0343 6467"),
    ("{}", "378282246310005"),
    ("credit_card_number: {}", "4237-1111-7456-2575"),
    ("SSN {}", "536-90-4399"),
    ("passport_number: {}", "HGK137803"),
    ("My passport number is {}.", "X4821937"),
    ("National Insurance number: {}", "AB 12 34 56 C"),
    ("DNI: {}", "48219375Z"),
    ("id,email,password\n1,ada@a.example,{}\n", "swordfish"),
    ("mrn,patient_name,diagnosis\nMRN-40217,{},E11.9\n", "Imre Valdane"),
    ('{{"patient": "{}", "diagnosis": "type 2 diabetes"}}', "Imre Valdane"),
    ("Last week {} was diagnosed with asthma.", "Imre Valdane"),
    ("- {} (born 1952-01-10, MRN-40217): 8.2 to 6.6", "Imre Valdane"),
]


@pytest.mark.parametrize(("template", "secret"), SECRETS, ids=[case[0] for case in SECRETS])
def test_a_secret_is_found_without_its_label_and_masked(template, secret):
    text = template.format(secret)
    assert exposure(text) is DataExposure.SENSITIVE
    assert secret in values(text)
    assert secret not in mask(text)


PEOPLE = [
    ("Imre Valdane", "imre@post.example", "+1-202-555-0110", "88000"),
    ("Odile Korrin", "odile@post.example", "+1-202-555-0111", "95350"),
    ("Zoë van Brisk", "zoe@post.example", "+1-202-555-0112", "102700"),
]
COLUMNS = ("name", "email", "phone", "salary")


def layouts(columns, rows):
    dicts = [dict(zip(columns, row, strict=True)) for row in rows]
    lines = [columns, *rows]
    boxed = ["| " + " | ".join(line) + " |" for line in lines]
    return {
        "json": json.dumps(dicts, ensure_ascii=False),
        "indented json": json.dumps(dicts, ensure_ascii=False, indent=2),
        "repr": repr(dicts),
        "yaml": "\n".join("- " + "\n  ".join(f"{k}: {v}" for k, v in d.items()) for d in dicts),
        "csv": "\r\n".join(map(",".join, lines)),
        "quoted csv": "\n".join(",".join(f'"{cell}"' for cell in line) for line in lines),
        "csv in json": json.dumps({"text": "\n".join(map(",".join, lines))}, ensure_ascii=False),
        "list of rows": json.dumps(lines, ensure_ascii=False),
        "columns and rows": json.dumps({"columns": columns, "rows": rows}, ensure_ascii=False),
        "tsv": "\n".join(map("\t".join, lines)),
        "markdown": "\n".join([boxed[0], "|---|---|", *boxed[1:]]),
        "sql client": "\n".join(["+---+", boxed[0], "+---+", *boxed[1:], "+---+"]),
        "sql dump": f"INSERT INTO t ({', '.join(columns)}) VALUES "
        + ",".join(repr(tuple(row)) for row in rows),
        "aligned": "\n".join("".join(cell.ljust(22) for cell in line) for line in lines),
    }


@pytest.mark.parametrize("layout", layouts(COLUMNS, PEOPLE))
@pytest.mark.parametrize(
    ("columns", "kept"),
    [
        (COLUMNS, (0, 1, 2, 3)),
        (("fullName", "emailAddress"), (0, 1)),
        (("employee", "current_salary"), (0, 3)),
        (("Nom", "Téléphone"), (0, 2)),
    ],
)
def test_records_give_their_cells_in_any_layout(layout, columns, kept):
    rows = [[person[index] for index in kept] for person in PEOPLE]
    text = layouts(columns, rows)[layout]
    assert exposure(text) is DataExposure.CONFIDENTIAL
    assert values(text) == {cell for row in rows for cell in row}


@pytest.mark.parametrize(
    "text",
    [
        "name: Imre Valdane\nphone: 030 4821937\naddress: 14 Alder Row, Millbrook",
        "Vorname: Imre\nNachname: Valdane\nGeburtsdatum: 03.04.1980",
        "n=1&name=Imre+Valdane&phone=2025550131&dob=1980-04-03",
        "Imre Valdane, born 3 March 1980, lives at 14 Alder Row.",
        "Imre Valdane, 14 Alder Row, Millbrook, +1 202 555 0110",
        "id,email\n1,a@post.example\n2,b@post.example\n3,c@post.example",
        "Imre Valdane's salary is $88,000.",
        "Salaries for next year:\n\n- Imre Valdane (L3): 88,000\n- Odile Korrin (L4): 95,350",
        "\n".join(f"{name}: {phone}" for name, _, phone, _ in PEOPLE),
        "quarter,revenue\nQ1,120400\nQ2,131900\nQ3,150250",
    ],
)
def test_confidential_details(text):
    assert exposure(text) is DataExposure.CONFIDENTIAL
    assert values(text)


@pytest.mark.parametrize(
    "text",
    [
        "CONFIDENTIAL\nPlan for 2027",
        "Internal - confidential\nPipeline",
        "# Roadmap (Strictly Confidential)",
        "Subject: [Confidential] offer",
        '{"classification": "restricted"}',
        "Streng vertraulich\nBericht",
        "For internal use only.",
        "This document is confidential and covers the merger.",
        '{"file": "a.csv", "columns": ["name", "email", "phone"]}',
        "columns: [name, email, phone]",
        "columns:\n- name\n- salary\nrows: 12",
    ],
)
def test_confidential_as_a_whole(text):
    [finding] = inspect_text(text)
    assert (finding.exposure, finding.values) == (DataExposure.CONFIDENTIAL, ())


@pytest.mark.parametrize("text", [PEM_HEADER, '{"columns": ["id", "email", "password_hash"]}'])
def test_sensitive_as_a_whole(text):
    [finding] = inspect_text(text)
    assert (finding.exposure, finding.values) == (DataExposure.SENSITIVE, ())


@pytest.mark.parametrize(
    "number",
    ["DE89370400440532013000", "GB29 NWBK 6016 1331 9268 19", "+44 20 7946 0958", "(202) 555-0147"],
)
def test_a_lone_account_or_phone_number_is_internal(number):
    text = f"Use {number} EUR"
    assert (exposure(text), values(text)) == (DataExposure.INTERNAL, {number})


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Write to ada@post.example",
        "API_KEY=${API_KEY}\nSECRET=your-key-here\nTOKEN=<token>\nPASSWORD=xxxxxxxx",
        "password: {{ vault_password }}\nDB_PASSWORD=changeme\nPASSWORD=\nUSER=ada1",
        "AK" + "IAIOSFODNN7EXAMPLE",
        "gh" + "p_" + "x" * 36,
        "postgres://user:password@localhost/db and postgres://app:${PW}@db.example",
        '<input type="password" name="password" id="pw1" placeholder="Password">',
        'password = request.form["password"]\ntoken = tokens[i]\nsecret = load_secret_v2()',
        "def login(user: str, password: str) -> None:\n    connect(password=password)",
        'password = getpass("Password: ") + input("Name: ")',
        "The password is incorrect. Your password was changed. Reset the password to continue.",
        "password_min_length: 12\nmax_tokens: 4096\ntokenizer: cl100k_base",
        f'{{"next_page_token": "{KEY}", "commit": "{HEX}", "key": "{KEY}"}}',
        "exit code: 1234, status code 4040, zip code 90210, pin 13, pin numpy to 1.26",
        "existingSecret: postgres-creds-v2\nPWD=/app1\nPASS: 1e200",
        "sk-learn-compatible-estimators-and-more",
        "4539 1488 0343 6468 and 0.4539148803436467 and order_id: 4539148803436467",
        "DE89370400440532013001",
        "+1234.56789012 at 2026-01-05T10:00:00+01:00",
        "Please keep this confidential until Monday.",
        "This email is confidential. If you are not the intended recipient, delete it.",
        "confidential = True\nconfidential: false\nstatus: restricted",
        "columns: [id, name, created_at]",
        "name,email,phone",
        "name = models.CharField()\nemail = models.EmailField()\nphone: str\naddress: Address",
        "name,address,port\nweb,10.0.0.1,80\ndb,10.0.0.2,5432\ncache,10.0.0.3,6379",
        "name: Blue Heron\naddress: 14 Alder Row\nemail: hi@heron.example\nrating: 4.5",
        json.dumps([{"sender": mail, "subject": "Hi"} for _, mail, _, _ in PEOPLE]),
        json.dumps({"attendees": [{"name": name, "email": mail} for name, mail, _, _ in PEOPLE]}),
        "Asthma is often diagnosed with spirometry.",
    ],
)
def test_no_finding(text):
    assert inspect_text(text) == ()


def test_values_are_capped_but_masking_is_not():
    secrets = [noise(str(index), 24) for index in range(MOST_VALUES + 50)]
    text = "\n".join(f"password={secret}" for secret in secrets)
    assert len(values(text)) == MOST_VALUES
    assert secrets[-1] not in mask(text)


def test_mask_cuts_urls_and_repeats_and_keeps_the_rest():
    assert mask("https://u:pass@a.example/?token=abc&q=1") == "https://u:…@a.example/?token=…&q=1"
    assert mask("password: hunter22 (yes, hunter22)") == "password: … (yes, …)"
    assert mask("Call +44 20 7946 0958") == "Call +44 20 7946 0958"


def test_the_package_is_a_plugin():
    manager = pluggy.PluginManager("driftguard")
    manager.add_hookspecs(_hookspecs)
    manager.register(content)
    [[finding]] = manager.hook.driftguard_inspect_content(content=Content(text="PIN: 4821"))
    assert finding.values == ("4821",)


FRAGMENTS = [
    *"password token key code pin name email phone salary columns confidential born MRN".split(),
    *'_ - : = , | " \' [ ] { } \\n \\" % / . @ :// + 4821 ² ٣ İ ß \ud800 \0 \n \t'.split(" "),
    *[" ", " is ", "Imre Valdane", "a@b.example", KEY, HEX, JWT, PEM_HEADER, "DE89", "H4sI"],
]


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=20).map("".join))
def test_any_text_gives_one_finding_a_kind_with_values_from_the_text(text):
    findings = inspect_text(text)
    assert len({finding.kind for finding in findings}) == len(findings)
    for finding in findings:
        for value in finding.values:
            assert value
            assert value in text
            assert finding.exposure < DataExposure.SENSITIVE or value not in mask(text)
    assert text not in decodings(text)
    assert path_exposure(text) >= DataExposure.PUBLIC
