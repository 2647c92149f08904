import pytest

from tests.harness.rows import counted


def test_charts_show_a_tenant_only_its_own_tasks(sqlite, owner, outsider, operator):
    counted(2, tenant="acme")
    counted(5, tenant="rival")

    def submitted(client, **query):
        return sum(point["submitted"] for point in client.get("/api/charts", **query).json()["points"])

    assert (submitted(owner), submitted(outsider), submitted(operator)) == (2, 5, 7)
    assert submitted(operator, tenant="acme") == 2
    assert len(owner.get("/api/charts", minutes=1440).json()["points"]) == 1440


@pytest.mark.parametrize("minutes", ["0", "1441", "soon"])
def test_charts_refuse_a_span_that_is_not_kept(sqlite, owner, minutes):
    assert "minutes" in owner.get("/api/charts", minutes=minutes).json()["fields"]
