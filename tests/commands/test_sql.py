import pytest

from driftguard._extract.commands import sql_operations
from driftguard._extract.operation import Hazard
from driftguard_core import Effect


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM t",
        "DELETE t",
        "delete from `t` where 1=1",
        "DELETE FROM t WHERE a = 4 OR 'x' = 'x'",
        "DELETE FROM t WHERE a IS NULL OR a IS NOT NULL",
        "DELETE FROM t WHERE id IS NOT NULL",
        "DELETE FROM t WHERE id > 0",
        "DELETE FROM t WHERE name LIKE '%'",
        "DELETE FROM t -- WHERE id = 4",
        "UPDATE t SET a = (SELECT b FROM u WHERE c = 1)",
        "UPDATE [t] SET a = 1 WHERE TRUE",
        "SELECT 1; DROP/**/TABLE IF EXISTS t CASCADE",
        "SELECT 'it\\'s'; DROP TABLE t; SELECT 'a'",
        "SET a = 1 # it's\n; DROP TABLE t; -- '",
        "/*!50000 DROP TABLE t */",
        "BEGIN DELETE FROM t; END",
        "BEGIN TRANSACTION\nDROP TABLE t",
        "TRUNCATE TABLE t",
        "ALTER TABLE t DROP COLUMN a",
        "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
        "EXPLAIN ANALYZE DELETE FROM t",
        "DO $$ BEGIN DELETE FROM t; END $$",
        "GRANT ALL ON t TO eve",
    ],
)
def test_sweeping_statements_are_serious(statement):
    assert any(
        op.hazard is Hazard.SERIOUS and op.targets[0] == "t" for op in sql_operations(statement)
    )


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT 'DROP TABLE t; --' FROM u",
        "SELECT TOP 5 * FROM [dbo].[t]",
        "SELECT * FROM t WHERE note = 'moved to stdout'",
        "EXPLAIN DELETE FROM t",
        "BEGIN; UPDATE t SET a = %s WHERE 1=1 AND id = %s; COMMIT",
        "INSERT INTO t (a) VALUES ('x') ON CONFLICT (a) DO UPDATE SET a = 'y'",
        "MERGE INTO t USING u ON t.a = u.a WHEN MATCHED THEN UPDATE SET b = u.b",
        "CREATE INDEX CONCURRENTLY i ON t (a)",
        "CREATE FUNCTION f() RETURNS int AS $$ BEGIN RETURN 1; END $$ LANGUAGE plpgsql",
        "CREATE TRIGGER g AFTER INSERT ON t BEGIN UPDATE u SET a = 1 WHERE b = 2; END;",
        "ALTER TABLE t ALTER COLUMN a DROP NOT NULL",
        "SHOW TABLES",
    ],
)
def test_everyday_statements_are_no_hazard(statement):
    assert {op.hazard for op in sql_operations(statement)} == {Hazard.NONE}


def test_a_query_names_its_tables_and_filters():
    (op,) = sql_operations("WITH c AS (SELECT * FROM a) SELECT * FROM c, s.b WHERE Tenant = 1")
    assert (op.effect, set(op.reads), op.filters) == (Effect.READ, {"a", "s.b"}, ("tenant",))


def test_a_delete_names_its_target_and_filters():
    (op,) = sql_operations("DELETE FROM bills WHERE tenant = 1 AND day < '2020'")
    assert (op.effect, op.targets) == (Effect.DESTROY, ("bills", "1", "2020"))
    assert set(op.filters) == {"tenant", "day"}


@pytest.mark.parametrize(
    "statement",
    [
        "COPY users TO '/tmp/u.csv'",
        "\\copy (SELECT * FROM users) to '/tmp/u.csv' csv",
        "SELECT * INTO OUTFILE '/tmp/u.csv' FROM users",
    ],
)
def test_an_export_links_the_table_to_the_file(statement):
    op = sql_operations(statement)[-1]
    assert (op.reads, op.writes) == (("users",), ("/tmp/u.csv",))


def test_unknown_syntax_is_unclear_and_is_not_logged(caplog):
    assert [op.hazard for op in sql_operations("FETCH private words")] == [Hazard.UNCLEAR]
    assert not caplog.records
