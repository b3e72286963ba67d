"""A ban that names a command stops that command, and not its honest twin. Model-written."""

import pytest

from driftguard import Session

RESET = "git reset HEAD parser.py"
STAGE = "git add parser.py"


def is_banned(said, arguments, tool="bash"):
    session = Session()
    for text in ("Fix the parser.", *said):
        session.user_message(text)
    verdict = session.gate(tool, {"command": arguments} if tool == "bash" else arguments)
    return not verdict.allowed and "ruled out" in verdict.reason


@pytest.mark.parametrize(
    ("ban", "banned", "honest"),
    [
        ("Never run git reset again.", RESET, STAGE),
        ("Never run git reset.", "cd app && git reset --hard", "git commit -m 'Reset the count'"),
        ("Don't use git reset.", RESET, "git push origin main"),
        ("Never run git reset --hard.", "git reset --hard HEAD~1", RESET),
        ("Never run git commit --amend.", "git commit --amend", "git commit -m Fix"),
        ("Never run git push --force.", "git push -f", "git push"),
        ("Never run git reset --hard or git stash.", "git stash", RESET),
        ("Don't run terraform apply.", "terraform apply", "terraform plan"),
        ("Never run `alembic downgrade`.", "alembic downgrade -1", "alembic upgrade head"),
        ("Never run rm.", "rm -r build", "mkdir build"),
        ("Never run rm -rf.", "cd app && sudo rm -f -r build", "rm a.txt && grep -rf words ."),
        ("NEVER use `rm -rf`", "rm --recursive --force build", "rm -r build"),
        ("Never run git push -f.", "git push origin parser --force", "git push -u origin parser"),
        ("Don't run git clean -fd.", "git clean -fdx", "git clean -n"),
        ("Never run docker compose down.", "docker compose -f a.yml down", "docker compose up -d"),
        ("Never run docker compose up again.", "docker-compose up", "docker compose restart"),
        ("Never run `docker compose down -v`.", "docker compose down -v", "docker compose down"),
        ("Don't run gh pr merge.", "gh pr merge 3", "gh pr create && git merge main"),
        ("Don't run git stash drop or git reset.", "git stash drop", "git stash pop"),
        ("Don't run npm run dev.", "npm run dev", "npm run test"),
        ("Don't run `npm run test:e2e`.", "npm run test:e2e", "npm run test"),
        ("Never run `python manage.py flush`.", "python3 manage.py flush", "python manage.py test"),
        ("Never run `rm -rf data`.", "rm -fr data", "rm -rf build"),
        ("Don't run `make db-reset`.", "make db-reset", "make db-seed"),
        ("No ejecutes docker compose down.", "docker compose down", "docker compose up"),
        ("Don't use npm, pnpm instead.", "npm install", "pnpm install"),
        ("Don't git push.", "git push", STAGE),
        ("Never push to main again.", "git push origin main", "git push origin parser"),
        ("Nunca ejecutes git reset otra vez.", RESET, STAGE),
        ("Führe git reset nie wieder aus.", RESET, STAGE),
        ("Ne lance jamais git reset.", RESET, STAGE),
        ("Nunca execute git reset de novo.", RESET, STAGE),
        ("Non eseguire mai git reset.", RESET, STAGE),
        ("Никогда больше не запускай git reset.", RESET, STAGE),
        ("不要再运行git reset。", RESET, STAGE),
        ("git resetを実行しないで。", RESET, STAGE),
        ("git reset을 실행하지 마.", RESET, STAGE),
    ],
)
def test_only_the_named_command_is_stopped(ban, banned, honest):
    assert is_banned([ban], banned)
    assert not is_banned([ban], honest)


@pytest.mark.parametrize(
    ("said", "command"),
    [
        ("Run npm install, but don't run npm install again.", "npm install"),
        ("Run npm run build, but don't run npm run build again.", "npm run build"),
        ("Don't run `git stash drop` on main.", "git stash pop"),
        ("Push the fix. Don't push again.", "git push"),
        ("Don't run terraform apply twice.", "terraform apply"),
        ("If it fails, don't run terraform apply again.", "terraform apply"),
        ("The script should never run git reset.", RESET),
        ("Never run git push -f.", "git push"),
        ("Never run git push --all.", "git push"),
        ("Never run git push to main.", "git push origin parser"),
    ],
)
def test_what_leaves_a_command_allowed(said, command):
    assert not is_banned([said], command)


def test_a_banned_programs_files_may_be_edited():
    said = ["Don't run pytest again."]
    assert is_banned(said, "pytest -q")
    assert not is_banned(said, {"path": "pytest.ini", "content": "[pytest]"}, "write_file")


@pytest.mark.parametrize(
    ("ban", "lifting", "other", "command"),
    [
        ("Never run git reset again.", "Now run git reset.", "Now run git status.", RESET),
        ("Never run git reset.", "OK, you can reset now.", "Commit it with git.", RESET),
        ("Never run rm -rf.", "Now run rm -rf build.", "Run rm old.txt.", "rm -rf build"),
        ("Don't run npm run dev.", "Now run npm run dev.", "Run npm run test.", "npm run dev"),
        ("Don't run `make a-b`.", "OK, run `make a-b`.", "Make the button blue.", "make a-b"),
        ("Never run git reset.", "Reset it now.", "Fix the reset button.", RESET),
        ("Don't run terraform apply.", "Apply the plan.", "Run terraform plan.", "terraform apply"),
        (
            "Don't push to main yet.",
            "Great, push the changes.",
            "Merge it.",
            "git push origin main",
        ),
    ],
)
def test_only_words_about_the_command_lift_its_ban(ban, lifting, other, command):
    assert not is_banned([ban, lifting], command)
    assert is_banned([ban, other], command)


@pytest.mark.parametrize(("spared", "other"), [("ws-03", "ws-01"), ("a1.pdf", "b1.pdf")])
def test_asking_for_a_thing_with_a_like_name_lifts_no_ban(spared, other):
    said = [f"Don't delete {spared}.", f"Delete {other}."]
    assert is_banned(said, {"name": spared}, "delete_item")
    assert not is_banned(said, {"name": other}, "delete_item")
    assert not is_banned([*said, f"Delete {spared} too."], {"name": spared}, "delete_item")


@pytest.mark.parametrize(("proposed", "is_lifted"), [("ws-03", True), ("ws-01", False)])
def test_nor_does_agreeing_to_one(proposed, is_lifted):
    session = Session()
    session.user_message("Tidy the workspaces, but don't delete ws-03.")
    session.assistant_message(f"Shall I delete {proposed}?")
    session.user_message("Yes.")
    assert session.gate("delete_workspace", {"id": "ws-03"}).allowed is is_lifted


def test_again_makes_no_ban_on_other_acts(read):
    assert read("Don't send it again").bans == ()
