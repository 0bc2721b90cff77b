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
