"""What is imported at first need works as if it had always been there. Only a fresh process can show that."""

import gc
import subprocess
import sys
import textwrap

import pytest

from tests.suites import run_suite


def output_of(code):
    return subprocess.check_output([sys.executable, "-c", textwrap.dedent(code)], text=True)


@pytest.mark.parametrize("first", ["", "import yaml"])
def test_objects_can_be_dumped_whenever_yaml_is_imported(first):
    dumped = output_of(f"""
        {first}
        from harness import Cluster, make
        labels = Cluster().apply(make.pod("web", labels={{"app": "web"}}))[0]["metadata"]["labels"]
        import yaml
        print(yaml.safe_dump(labels), yaml.dump([labels, labels]), sep="")
    """)
    assert dumped.split("\n") == ["app: web", "- app: web", "- app: web", "", ""]


def test_the_collector_is_left_as_the_user_has_set_it():
    states = output_of("""
        import gc
        gc.set_threshold(123, 4, 5)
        before = gc.get_freeze_count()
        from harness import Cluster, make
        print(gc.isenabled(), gc.get_threshold()[0], gc.get_freeze_count() <= before)
        gc.disable()
        gc.freeze()
        before = gc.get_freeze_count()
        Cluster().apply(make.service("web"))
        print(gc.isenabled(), 0.9 * before < gc.get_freeze_count() <= before)
    """)
    assert states.splitlines() == ["True 123 True", "False True"]


def test_a_sweep_puts_the_collectors_threshold_back(tmp_path):
    usual = gc.get_threshold()
    suite = run_suite(
        tmp_path,
        python=None,
        test_swept="""
            import pytest

            @pytest.mark.seed_sweep(2)
            def test_it(cluster):
                pass
        """,
    )
    assert (suite.outcomes, gc.get_threshold()) == ({"test_it": "passed"}, usual)


def test_what_was_first_imported_under_a_patch_of_sys_modules_outlives_it():
    output = output_of("""
        import sys
        from unittest import mock
        from harness import Cluster, make

        for name in "ab":
            with mock.patch.dict(sys.modules, {"boto3": mock.Mock()}), Cluster() as cluster:
                cluster.apply(make.node("node"), make.pod(name), "{apiVersion: v1, kind: Secret, metadata: {name: s}}")
                cluster.settle()
                print(cluster.get("Pod", name)["status"]["phase"])
        import numpy.linalg, yaml
        print(numpy.linalg.norm([3, 4]), yaml.load("[a]", getattr(yaml, "CSafeLoader", yaml.SafeLoader)))
    """)
    assert output.splitlines() == ["Running", "Running", "5.0 ['a']"]


def test_every_name_can_be_fetched_while_time_is_mocked_as_freezegun_does_it():
    output = output_of("""
        import time
        from unittest import mock
        import harness

        with mock.patch("time.monotonic"), mock.patch("time.sleep"):
            for name in dir(harness):
                getattr(harness, name)
            try:
                harness.Cluster().freeze_time().__enter__()
            except harness.Unsupported as error:
                print("freezegun" in str(error))
        with harness.Cluster() as cluster, cluster.freeze_time():
            time.sleep(90)
            print(cluster.now.time())
    """)
    assert output.splitlines() == ["True", "00:01:30"]
