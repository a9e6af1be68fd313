import pytest
import yaml

from tests.support.processes import ROOT
from vaxlabel_shared.errors import VaxlabelError
from vaxlabel_workers.serve.deploy_file import check_deploy_file
from vaxlabel_workers.serve.deploying import retry_mark

SHIPPED = (ROOT / "deploy.yaml").read_text()
OVERRIDES = """\
    runtime_env: {env_vars: {ANY_NAME: "1"}}
    deployments:
      - name: Concern
        ray_actor_options: {num_cpus: 2, resources: {any_name: 1}}
        autoscaling_config: {min_replicas: 2, max_replicas: 3}
"""


@pytest.fixture
def check(tmp_path):
    def check(text):
        (tmp_path / "deploy.yaml").write_text(text)
        return check_deploy_file(tmp_path / "deploy.yaml")

    return check


def test_the_shipped_file_is_valid_also_with_overrides(check):
    assert check(SHIPPED).http_options.host == "127.0.0.1"
    assert check(SHIPPED + OVERRIDES).applications[0].deployments[0].name == "Concern"


@pytest.mark.parametrize(
    "key",
    [
        *("proxy_location", "http_options", "host", "route_prefix", "args", "device", "runtime_env"),
        *("env_vars", "deployments", "ray_actor_options", "num_cpus", "autoscaling_config", "min_replicas"),
    ],
)
def test_a_misspelt_key_is_named(check, key):
    with pytest.raises(VaxlabelError, match=f"{key}x: no such setting"):
        check((SHIPPED + OVERRIDES).replace(f"{key}:", f"{key}x:"))


def test_a_misspelt_deployment_is_named(check):
    with pytest.raises(VaxlabelError, match="Concerns: no such deployment"):
        check(SHIPPED + OVERRIDES.replace("Concern", "Concerns"))


@pytest.mark.parametrize(
    ("args", "cause"),
    [({"device": "cuda"}, "device"), ({"min_replicas": 3, "max_replicas": 2}, "below min_replicas")],
)
def test_a_wrong_value_is_named(check, args, cause):
    config = yaml.safe_load(SHIPPED)
    config["applications"][0]["args"] = args
    with pytest.raises(VaxlabelError, match=cause):
        check(yaml.safe_dump(config))


@pytest.mark.parametrize(
    "text",
    [
        SHIPPED + "      redis_url: redis://:hunter2@host:6380\n",
        SHIPPED + "    runtime_env: {env_vars: {VAXLABEL_REDIS_URL: 'rediss://host?password=hunter2'}}\n",
        SHIPPED + "      password: hunter2\n",
        SHIPPED + "      password: 'hunter2\n",
        "hunter2",
    ],
)
def test_a_password_is_refused_and_not_repeated(check, text):
    with pytest.raises(VaxlabelError) as caught:
        check(text)
    assert "hunter2" not in str(caught.value)


def test_only_a_failed_start_makes_a_deploy_restart_the_replicas():
    retried = {"deployed_app_config": {"runtime_env": {"env_vars": {"RETRIED_AT": "1"}}}}
    assert retry_mark({}) is None
    assert retry_mark(retried | {"deployments": {"Concern": {"status": "HEALTHY"}}}) == "1"
    assert retry_mark(retried | {"deployments": {"Concern": {"status": "DEPLOY_FAILED"}}}) not in (None, "1")
