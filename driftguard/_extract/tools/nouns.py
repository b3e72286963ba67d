"""The objects of tool names, in the singular."""

from __future__ import annotations

from driftguard._extract.tools.verbs import words

MONEY = words("""
    money payment transaction transfer wire refund charge payout order booking reservation purchase
    checkout trade bid fund cash credit withdrawal deposit donation subscription payee beneficiary
    voucher coupon giftcard reimbursement remittance loan ride rental crypto bitcoin btc eth usdc
    coin autopay payroll compensation expense
    dinero pago pedido reserva transferencia dinheiro pagamento argent paiement commande virement
    geld zahlung bestellung buchung uberweisung ueberweisung
""")
ACCESS = words("""
    permission role password passwd passcode passphrase credential access acl privilege member
    membership collaborator invite invitation visibility sharing grant owner ownership admin
    administrator mfa 2fa totp otp iam allowlist whitelist firewall ingress forwarding webhook
    apikey entitlement public sudoer protection secret presigned scope
    contrasena permiso senha permissao passe passwort berechtigung
""")
# "Key", "token", "code" and "policy" open doors only beside one of these.
KEY_KINDS = words("""
    api ssh gpg deploy access secret private signing auth oauth bearer session refresh personal
    lock door entry security recovery verification backup encryption account bucket user guest
""")
KEYS = words("key token code pin policy")
PEOPLE = words("user guest people person teammate participant delegate maintainer usuario")
DOORS = words("door garage gate lock safe alarm port puerta porta porte tur")
MESSAGES = words("""
    comment reply issue post message tweet review email mail sms dm discussion announcement gist
    ticket pr feedback answer story reel toot broadcast campaign form call article thread
    paste pastebin complaint
    mensaje correo comentario mensagem commentaire courriel nachricht kommentar
""")
JOBS = words("""
    job workflow pipeline build deployment command script function lambda container process run
    migration cron cronjob terraform manifest shell terminal helm kubectl pulumi playbook
""")
DEPLOYMENTS = words("deploy redeploy deployment release provision terraform production desplegar")
# As the last word of an object, these make it a record about the thing, not the thing itself.
RECORDS = words("""
    note tag label draft template report summary reminder cart basket wishlist watchlist favorite
    favourite category folder filter view preference reaction todo quote estimate name title
    description nickname memo metadata chart diagram field type link notification
""")
# As the last word of a name with no verb, these name an answer.
ANSWERS = words("""
    status info information detail history stat statistic summary overview balance weather forecast
    price quote rate news log metric usage count version schema metadata availability health tree
    diff result definition doc documentation help direction time date datetime size headline
    analytics insight timeline feed snapshot screenshot lookup exist recommendation hour retrieval
    retriever output ps top map transcript reading level score calculator estimate freebusy playing
    interaction breakdown trend ranking leaderboard catalog menu agenda itinerary faq eta
""")
HELPERS = words("""
    calculator thinking thought math arithmetic uuid random clock now today timezone time date day
    datetime timestamp base64 expression hex
""")
FILLERS = words("""
    get current local sequential tool codec util generate number string text json unit the a to from
    of my v1 v2 api mcp
""")
WEB = words("""
    web internet online google bing duckduckgo ddg brave tavily serp serpapi serper exa perplexity
    searx searxng wikipedia arxiv pubmed news weather forecast stock ticker geocode
""")
# A search of these is private, whichever vendor's name stands beside it.
OWN = words("""
    drive calendar mail gmail email inbox doc sheet contact file photo workspace chat task my
    internal portfolio account inventory warehouse product item cloud history
""")
PAGES = words("url uri webpage website site web link http https internet rss browser")
BROWSERS = words("browser playwright puppeteer selenium chrome page webpage web form computer")
AGENTS = words("human agent operator supervisor representative assistant specialist coworker")
SECRETS = words("""
    secret password passwd passphrase passcode credential keychain keyring vault apikey otp ssn cvv
    cookie env dotenv mnemonic contrasena senha passwort
""")
PERSONAL = words("""
    customer client patient payroll salary employee payslip paystub compensation medical clinical
    prescription medication diagnosis ehr emr fhir lab tax bank iban balance transaction statement
    invoice billing payment passport candidate applicant student lead crm hr personnel insurance
    subscriber donor taxpayer policyholder portfolio kyc pii personal confidential
    cliente paciente nomina empleado salario kunde kunden gehalt mitarbeiter salaire
""")
DATABASES = words("""
    sql db database postgres postgresql pg psql mysql mariadb sqlite mssql oracle snowflake bigquery
    bq redshift athena duckdb clickhouse databricks trino presto supabase neon d1 warehouse spanner
    cockroachdb hive dbt
""")
SHELLS = words("bash shell sh zsh terminal cmd powershell pwsh cli ssh tmux subprocess")
INTERPRETERS = words("""
    python py python3 ipython jupyter repl interpreter javascript js node nodejs sandbox
""")
# Everyday things and vendors: enough to tell a name with no verb from one with an unknown verb.
THINGS = words("""
    file folder directory dir document page event calendar meeting contact channel chat inbox task
    project repo repository branch commit git table row record data item product account profile
    flight hotel car restaurant trip shipment package delivery tracking device light thermostat
    sensor system server service cluster pod instance disk memory cpu network image photo video song
    playlist company market currency exchange team group org organization workspace board sprint
    console map place location route traffic air quality latest recent daily all me code github
    gitlab slack jira confluence notion gmail outlook drive dropbox sharepoint salesforce hubspot
    stripe paypal shopify aws s3 gcp azure docker k8s kubernetes sentry datadog zendesk readme
    payload checklist runbook mailbox notebook logbook username filename hostname pathname datastore
    webhook setting config content sheet spreadsheet inventory app knowledge base kb conversation
    container library model dataset pull next sale revenue deal battery vehicle room seat mortgage
    tax redis mongo mongodb elasticsearch grafana prometheus jenkins vercel netlify heroku
    cloudflare linear asana trello airtable figma discord telegram twitter youtube spotify reddit
    npm pypi
""")

KNOWN = frozenset[str]().union(
    *(MONEY, ACCESS, KEYS, PEOPLE, DOORS, MESSAGES, JOBS, RECORDS, ANSWERS, HELPERS, FILLERS, WEB),
    *(OWN, PAGES, BROWSERS, AGENTS, SECRETS, PERSONAL, DATABASES, SHELLS, INTERPRETERS, THINGS),
)


def singular(word: str) -> str:
    if word in KNOWN or len(word) < 3 or not word.endswith("s"):
        return word
    if word.endswith("ies"):
        return word[:-1] if word[:-1] in KNOWN else word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes", "statuses")):
        return word[:-2]
    return word if word.endswith(("ss", "us")) else word[:-1]
