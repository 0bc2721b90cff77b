from janitor import main

from harness import make


def test_a_week_of_nightly_jobs_leaves_the_last_two(cluster):
    nightly = make.cron_job("report", "0 2 * * *")
    nightly["spec"]["successfulJobsHistoryLimit"] = 100
    cluster.image("*", runs_for="10m")
    cluster.apply(make.node("a"), nightly)
    janitor = cluster.start(main)

    cluster.advance("7d")

    assert [job["status"]["startTime"] for job in cluster.list("Job")] == [
        "2025-01-06T02:00:00Z",
        "2025-01-07T02:00:00Z",
    ]
    assert [action.time.hour for action in janitor.actions.where("api.delete")] == [3] * 5
    assert janitor.is_running
