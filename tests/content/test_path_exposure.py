import pytest

from driftguard._extract.sensitive import path_exposure
from driftguard_core import DataExposure

PATHS = {
    DataExposure.SENSITIVE: r""".env app/.env.production prod.env ~/.ssh ~/.ssh/ ~/.aws/* id_rsa
        ~/.aws/credentials C:\Users\ada\.ssh\id_ed25519 /etc/shadow /proc/self/environ tls/site.key
        secrets.yaml passwords.txt api_keys serviceAccount.json ~/.kube/config ~/.netrc""",
    DataExposure.CONFIDENTIAL: """customer_data.csv users public.users PatientRecords.xlsx dump.sql
        hr/payroll/2026.pdf People/Restricted/plan.docx confidential-plan.md employees.json""",
    DataExposure.PUBLIC: "README README.md docs/LICENSE.txt",
    DataExposure.INTERNAL: """config.yaml .env.example ~/.ssh/id_rsa.pub customers.py tokenizer.py
        secrets.py keyboard.txt secretary.txt /Users /Users/ada/notes.txt shadow.png orders
        employee_handbook.pdf password-policy.pdf docs/secrets.md ca.pem""",
}


@pytest.mark.parametrize(
    ("path", "expected"),
    [(path, level) for level, paths in PATHS.items() for path in paths.split()],
)
def test_path_exposure(path, expected):
    assert path_exposure(path) is expected
