"""Every way to reach a connection, each tried with another team's id and with the team's own."""

import pytest

from tests.support.repo import dag, module

CALL = 'PythonOperator(task_id="work", python_callable=load)'
HELPER = "resources/finance/HELPER.py"


def task(body, top="", helper=None, files=None, **changes):
    return body, top, ({HELPER: module(helper)} if helper else {}) | (files or {}), changes


def called(top, helper=None, body=CALL, files=None):
    return task(body, top, helper, files)


def sql_file(text):
    operator = 'SQLExecuteQueryOperator(task_id="work", conn_id="finance_dwh", sql="HELPER.sql")'
    return task(operator, files={"data/finance/HELPER.sql": text})


def bash(command):
    return task(f'BashOperator(task_id="work", bash_command={command!r})')


OPERATOR = """
class Load(BaseOperator):
    def __init__(self, source="finance_unused", **kwargs):
        super().__init__(**kwargs)
        self.source = source

    def execute(self, context):
        self.hook().run("SELECT 1")

    def hook(self):
        return VerticaHook(self.source)
"""

# TEAM stands for the team whose connection is used, HELPER for a name that is unique to the case.
READABLE = {
    "argument": task('SQLExecuteQueryOperator(task_id="work", conn_id="TEAM_x", sql="SELECT 1")'),
    "any_conn_id": task('BigQueryInsertJobOperator(task_id="work", gcp_conn_id="TEAM_x", configuration={})'),
    "default_args": task(
        'SQLExecuteQueryOperator(task_id="work", sql="SELECT 1")', default_args='{"conn_id": "TEAM_x"}'
    ),
    "group_defaults": task(
        'with TaskGroup("g", default_args={"conn_id": "TEAM_x"}):\n'
        '    SQLExecuteQueryOperator(task_id="work", sql="SELECT 1")'
    ),
    "unpacked": task(
        'SQLExecuteQueryOperator(task_id="work", **COMMON)', 'COMMON = dict(conn_id="TEAM_x", sql="SELECT 1")'
    ),
    "partial": task('SQLExecuteQueryOperator.partial(task_id="work", conn_id="TEAM_x").expand(sql=["SELECT 1"])'),
    "expanded": task(
        'SQLExecuteQueryOperator.partial(task_id="work", sql="SELECT 1").expand(conn_id=["finance_a", "TEAM_x"])'
    ),
    "expanded_kwargs": task(
        'SQLExecuteQueryOperator.partial(task_id="work", sql="SELECT 1").expand_kwargs([{"conn_id": "TEAM_x"}])'
    ),
    "mapped_defaults": task(
        'SQLExecuteQueryOperator.partial(task_id="work").expand(sql=["SELECT 1"])', default_args='{"conn_id": "TEAM_x"}'
    ),
    "templated_id": task('SQLExecuteQueryOperator(task_id="work", conn_id="TEAM_x{{ ds }}", sql="SELECT 1")'),
    "only_in_production": task(
        'SQLExecuteQueryOperator(task_id="work", conn_id=DWH, sql="SELECT 1")',
        'import os\nDWH = "TEAM_x" if os.getenv("STAGE") == "live" else "finance_test"',
    ),
    "notifier": task(
        'BashOperator(task_id="work", bash_command="true", on_failure_callback=[SlackNotifier(slack_conn_id="TEAM_x")])'
    ),
    "dag_notifier": task(
        'BashOperator(task_id="work", bash_command="true")', on_failure_callback='SlackNotifier(slack_conn_id="TEAM_x")'
    ),
    "callback": task(
        'BashOperator(task_id="work", bash_command="true", on_retry_callback=lambda _: VerticaHook("TEAM_x"))'
    ),
    "dag_callback": task(
        'BashOperator(task_id="work", bash_command="true")',
        "from resources.finance.HELPER import alert",
        "def alert(channel):\n    def send(context):\n        HttpHook(http_conn_id=channel)\n    return send",
        on_failure_callback='alert("TEAM_x")',
    ),
    "macro": task(
        'BashOperator(task_id="work", bash_command="{{ host() }}")',
        user_defined_macros='{"host": lambda: BaseHook.get_connection("TEAM_x").host}',
    ),
    "hook": called('def load():\n    VerticaHook("TEAM_x")'),
    "hook_keyword": called('def load():\n    VerticaHook(vertica_conn_id="TEAM_x")'),
    "second_position": called('def load():\n    HttpHook("GET", "TEAM_x")'),
    "aliased": called(
        'from airflow.providers.vertica.hooks.vertica import VerticaHook as Db\ndef load():\n    Db("TEAM_x")'
    ),
    "module_alias": called(
        'from airflow.providers.sqlite.hooks import sqlite as lite\ndef load():\n    lite.SqliteHook("TEAM_x")'
    ),
    "late_import": called(
        'def load():\n    from airflow.providers.sqlite.hooks.sqlite import SqliteHook\n    SqliteHook("TEAM_x")'
    ),
    "not_installed": called(
        'def load():\n    from airflow.providers.oracle.hooks.oracle import OracleHook\n    OracleHook("TEAM_x")'
    ),
    "get_connection": called('def load():\n    BaseHook.get_connection("TEAM_x")'),
    "get_hook": called('def load():\n    BaseHook.get_hook(conn_id="TEAM_x")'),
    "from_secrets": called(
        'from airflow.models import Connection\ndef load():\n    Connection.get_connection_from_secrets("TEAM_x")'
    ),
    "context": called('def load(**context):\n    return context["conn"].TEAM_x.host'),
    "context_parameter": called('def load(conn):\n    return conn.get("TEAM_x")'),
    "local_constant": called('def load():\n    name = "TEAM" + "_x"\n    other = name\n    VerticaHook(other)'),
    "imported_constant": called(
        "from resources.finance.HELPER import DWH as D\ndef load():\n    VerticaHook(D)", 'DWH = "TEAM_x"'
    ),
    "late_constant": called(
        "def load():\n    from resources.finance import HELPER\n    VerticaHook(HELPER.DWH)", 'DWH = "TEAM_x"'
    ),
    "class_constant": called('class Ids:\n    DWH = "TEAM_x"\ndef load():\n    VerticaHook(Ids.DWH)'),
    "enum": called(
        'import enum\nclass Ids(enum.Enum):\n    DWH = "TEAM_x"\ndef load():\n    VerticaHook(Ids.DWH.value)'
    ),
    "dataclass": called(
        "import dataclasses\n@dataclasses.dataclass\nclass Source:\n    name: str\n"
        'S = Source("TEAM_x")\ndef load():\n    VerticaHook(S.name)'
    ),
    "lookup": called('IDS = {"it": "finance_it", "fr": "TEAM_x"}\ndef load(ds):\n    VerticaHook(IDS[ds])'),
    "loop": called('def load():\n    for name in ("finance_a", "TEAM_x"):\n        VerticaHook(name)'),
    "branch": called(
        'def load(ds):\n    name = "finance_a"\n    if ds > "2027":\n        name = "TEAM_x"\n    VerticaHook(name)'
    ),
    "handler": called('def load():\n    try:\n        return 1\n    except OSError:\n        VerticaHook("TEAM_x")'),
    "f_string": called('def load(ds):\n    VerticaHook(f"TEAM_x{ds}")'),
    "format": called('def load(ds):\n    VerticaHook("{}_x{day}".format("TEAM", day=ds))'),
    "percent": called('def load(ds):\n    VerticaHook("TEAM_x%s" % ds)'),
    "join": called('def load(ds):\n    VerticaHook("_".join(["TEAM", "x", ds]))'),
    "parameter_default": called('def load(name="TEAM_x"):\n    VerticaHook(name)'),
    "op_args": called(
        "def load(name):\n    VerticaHook(name)",
        body='PythonOperator(task_id="work", python_callable=load, op_args=["TEAM_x"])',
    ),
    "op_kwargs": called(
        'def load(**kwargs):\n    VerticaHook(kwargs["name"])',
        body='PythonOperator(task_id="work", python_callable=load, op_kwargs={"name": "TEAM_x"})',
    ),
    "functools_partial": called(
        'import functools\ndef fetch(name):\n    VerticaHook(name)\nload = functools.partial(fetch, "TEAM_x")'
    ),
    "closure": called('def make(name):\n    return lambda: VerticaHook(name)\nload = make("TEAM_x")'),
    "helper_chain": called(
        'from resources.finance.HELPER import fetch\ndef load():\n    fetch("TEAM_x")',
        "def fetch(name):\n    return connect(name)\ndef connect(which):\n    return VerticaHook(which)",
    ),
    "helper_is_callable": called("from resources.finance.HELPER import load", 'def load():\n    VerticaHook("TEAM_x")'),
    "shared_helper": called(
        'from resources.shared.HELPER import fetch\ndef load():\n    fetch("TEAM")',
        files={
            "resources/shared/HELPER.py": module(
                'def fetch(team):\n    VerticaHook(f"{team}_x")\ndef unused():\n    VerticaHook("risk_y")'
            )
        },
    ),
    "own_decorator": called(
        "import functools\ndef timed(f):\n    @functools.wraps(f)\n"
        "    def run(*a, **k):\n        return f(*a, **k)\n    return run\n"
        '@timed\ndef load():\n    VerticaHook("TEAM_x")'
    ),
    "cached_helper": called(
        "import functools\n@functools.cache\ndef hook(name):\n"
        '    return VerticaHook(name)\ndef load():\n    hook("TEAM_x")'
    ),
    "thread_pool": called(
        "from concurrent.futures import ThreadPoolExecutor\ndef fetch(name):\n    VerticaHook(name)\n"
        'def load():\n    with ThreadPoolExecutor() as pool:\n        pool.submit(fetch, "TEAM_x")'
    ),
    "client_class": called(
        "class Client:\n    def __init__(self, name):\n        self.name = name\n"
        "    def rows(self):\n        return VerticaHook(self.name)\n"
        'def load():\n    Client("TEAM_x").rows()'
    ),
    "module_level_hook": called('HOOK = VerticaHook("TEAM_x")\ndef load():\n    HOOK.run("SELECT 1")'),
    "hook_subclass": called('class Ours(VerticaHook):\n    pass\ndef load():\n    Ours("TEAM_x")'),
    "hook_subclass_default": called(
        'class Ours(VerticaHook):\n    default_conn_name = "TEAM_x"\ndef load():\n    Ours()'
    ),
    "operator_in_callable": called(
        'def load(**c):\n    SQLExecuteQueryOperator(task_id="in", conn_id="TEAM_x", sql="").execute(c)'
    ),
    "taskflow": task(
        'load("TEAM_x")', "from airflow.decorators import task\n@task\ndef load(name):\n    VerticaHook(name)"
    ),
    "taskflow_mapped": task(
        'load.partial(n=1).expand(name=["finance_a", "TEAM_x"])',
        "from airflow.decorators import task\n@task(retries=1)\ndef load(n, name):\n    VerticaHook(name)",
    ),
    "own_operator": task(
        'Load(task_id="work", source="TEAM_x")', "from resources.finance.HELPER import Load", OPERATOR
    ),
    "own_operator_mapped": task(
        'Load.partial(task_id="work").expand(source=["TEAM_x"])', "from resources.finance.HELPER import Load", OPERATOR
    ),
    "own_notifier": task(
        'BashOperator(task_id="work", bash_command="true", on_failure_callback=Page("TEAM_x"))',
        "from airflow.providers.common.compat.notifier import BaseNotifier\nclass Page(BaseNotifier):\n"
        "    def __init__(self, via):\n        super().__init__()\n        self.via = via\n"
        "    def notify(self, context):\n        HttpHook(http_conn_id=self.via)",
    ),
    "operator_subclass_default": task(
        'Ours(task_id="work", sql="SELECT 1")',
        "class Ours(SQLExecuteQueryOperator):\n    def __init__(self, **kwargs):\n"
        '        super().__init__(conn_id="TEAM_x", **kwargs)',
    ),
    "operator_overrides_hook": task(
        'Ours(task_id="work", sql="SELECT 1")',
        'class Ours(SQLExecuteQueryOperator):\n    def get_db_hook(self):\n        return VerticaHook("TEAM_x")',
    ),
    "pre_execute": task(
        'BashOperator(task_id="work", bash_command="true", pre_execute=lambda _: VerticaHook("TEAM_x"))'
    ),
    "default_callback": task(
        'BashOperator(task_id="work", bash_command="true")',
        'def alert(context):\n    VerticaHook("TEAM_x")',
        default_args='{"on_failure_callback": alert}',
    ),
    "decorated_sensor": task(
        "load()",
        'from airflow.decorators import task\n@task.sensor(timeout=60)\ndef load():\n    VerticaHook("TEAM_x")',
    ),
    "decorated_group": task(
        'loads("TEAM_x")',
        "from airflow.decorators import task, task_group\n@task_group\ndef loads(name):\n"
        "    @task\n    def load():\n        VerticaHook(name)\n    load()",
    ),
    "overridden_task": task(
        'for name in ("finance_a", "TEAM_x"):\n    load.override(task_id=name[-1])(name)',
        "from airflow.decorators import task\n@task\ndef load(name):\n    VerticaHook(name)",
    ),
    "virtualenv": task(
        "load()",
        "from airflow.decorators import task\n@task.virtualenv\ndef load():\n"
        '    from airflow.providers.sqlite.hooks.sqlite import SqliteHook\n    SqliteHook("TEAM_x")',
    ),
    "star_import": called(
        "from resources.finance.HELPER import *\ndef load():\n    VerticaHook(DWH)  # noqa", 'DWH = "TEAM_x"'
    ),
    "compat_hook": called(
        "from airflow.providers.common.compat import sdk  # not: import BaseHook\ndef load():\n"
        '    sdk.BaseHook.get_connection("TEAM_x")  # noqa'
    ),
    "lookup_on_hook": called('def load():\n    VerticaHook("finance_a").get_connection("TEAM_x")'),
    "lookup_alias": called('find = BaseHook.get_connection\ndef load():\n    find("TEAM_x")'),
    "hook_class_as_argument": called(
        'def make(kind, name):\n    return kind(name)\ndef load():\n    make(VerticaHook, "TEAM_x")'
    ),
    "google_hook": called(
        'from airflow.providers.google.cloud.hooks.gcs import GCSHook\ndef load():\n    GCSHook("TEAM_x")'
    ),
    "bigquery_hook": called(
        "from airflow.providers.google.cloud.hooks.bigquery import BigQueryHook\n"
        'def load():\n    BigQueryHook(gcp_conn_id="TEAM_x")'
    ),
    "sftp_hook": called('from airflow.providers.sftp.hooks.sftp import SFTPHook\ndef load():\n    SFTPHook("TEAM_x")'),
    "slack_function": task(
        'BashOperator(task_id="work", bash_command="true", on_failure_callback=send(slack_conn_id="TEAM_x", text="x"))',
        "from airflow.providers.slack.notifications.slack import send_slack_notification as send",
    ),
    "notifier_in_callback": called('def load(**context):\n    SlackNotifier(slack_conn_id="TEAM_x").notify(context)'),
    "bigquery_check": task(
        'Check(task_id="work", sql="SELECT 1", gcp_conn_id="TEAM_x")',
        "from airflow.providers.google.cloud.operators.bigquery import BigQueryCheckOperator as Check",
    ),
    "gke_pod": task(
        'Pod(task_id="work", image="x", location="l", cluster_name="c", gcp_conn_id="TEAM_x")',
        "from airflow.providers.google.cloud.operators.kubernetes_engine import GKEStartPodOperator as Pod",
    ),
    "hook_as_argument": task(
        'SFTPOperator(task_id="work", sftp_hook=SFTPHook("TEAM_x"), local_filepath="a", remote_filepath="b")',
        "from airflow.providers.sftp.hooks.sftp import SFTPHook\n"
        "from airflow.providers.sftp.operators.sftp import SFTPOperator",
    ),
    "comprehension": called('def load():\n    return len({n: VerticaHook(f"{n}_x") for n in ["finance", "TEAM"]})'),
    "context_manager": called(
        "import contextlib\n@contextlib.contextmanager\ndef session(name):\n    yield VerticaHook(name)\n"
        'def load():\n    with session("TEAM_x"):\n        pass'
    ),
    "coroutine": called(
        'import asyncio\nasync def go(name):\n    VerticaHook(name)\ndef load():\n    asyncio.run(go("TEAM_x"))'
    ),
    "dispatch_table": called('def a():\n    VerticaHook("TEAM_x")\nSTEPS = {"a": a}\ndef load(ds):\n    STEPS[ds]()'),
    "bound_method": called(
        'class Job:\n    name = "TEAM_x"\n    def run(self):\n        VerticaHook(self.name)\nload = Job().run'
    ),
    "after_early_return": called(
        "def load(ds):\n    for _ in range(3):\n        if ds:\n            break\n"
        '    else:\n        return\n    VerticaHook("TEAM_x")'
    ),
    "set_before_break": called(
        'def load(ds):\n    name = "finance_a"\n    for day in ("1", "2"):\n        if ds == day:\n'
        '            name = "TEAM_x"\n            break\n    VerticaHook(name)'
    ),
    "set_before_failure": called(
        'def load():\n    try:\n        name = "TEAM_x"\n        print(name)\n        name = "finance_a"\n'
        "    except OSError:\n        pass\n    VerticaHook(name)"
    ),
    "first_match_wins": called(
        'def load():\n    for name in ("TEAM_x", "finance_a"):\n        break\n    VerticaHook(name)'
    ),
    "flag_set_in_loop": called(
        'def load(params):\n    again = False\n    for _ in params["rows"]:\n        if again:\n'
        '            VerticaHook("TEAM_x")\n        again = True'
    ),
    "list_filled_elsewhere": called(
        "import heapq\ndef load(params):\n    todo = []\n    heapq.heappush(todo, 1)\n"
        '    for _ in todo:\n        VerticaHook("TEAM_x")'
    ),
    "empty_in_the_check": called(
        'import os\nNAMES = os.getenv("NAMES", "").split()\ndef load():\n'
        '    for _ in NAMES:\n        VerticaHook("TEAM_x")'
    ),
    "short_circuit": called(
        'import os\nLIVE = os.getenv("LIVE")\ndef load():\n    return LIVE and VerticaHook("TEAM_x")'
    ),
    "uncalled_function": task(
        'BashOperator(task_id="work", bash_command="true")', 'def spare():\n    VerticaHook("TEAM_x")'
    ),
    "while_parsing": task(
        'BashOperator(task_id="work", bash_command=HOST)', 'HOST = BaseHook.get_connection("TEAM_x").extra_dejson["a"]'
    ),
    "jinja_attribute": bash("echo {{ conn.TEAM_x.host }}"),
    "jinja_item": bash("echo {{ conn['TEAM_x'].host }}"),
    "jinja_get": bash("echo {{ conn.get('TEAM_x', {}).host }}"),
    "jinja_prefix": bash("echo {{ conn['TEAM_x' ~ ds].host }}"),
    "jinja_set": bash("{% set name = 'TEAM_x' %}echo {{ conn[name].host }}"),
    "sql_file": sql_file("SELECT 1\n{% if ds %}, '{{ conn.TEAM_x.login }}'{% endif %}"),
    "sql_include": task(
        'SQLExecuteQueryOperator(task_id="work", conn_id="finance_dwh", sql="{% include \'HELPER.sql\' %}")',
        files={"data/finance/HELPER.sql": "SELECT '{{ conn.TEAM_x.login }}'"},
    ),
    "one_decorator_thrice": called(
        "from resources.finance.HELPER import load",
        "def logged(function):\n    def wrapper():\n        return function()\n    return wrapper\n"
        '@logged\ndef connect():\n    VerticaHook("TEAM_x")\n'
        "@logged\ndef fetch():\n    connect()\n@logged\ndef load():\n    fetch()",
    ),
    "one_retrier_thrice": called(
        "from resources.finance.HELPER import load",
        'def retry(work):\n    return work()\ndef connect():\n    VerticaHook("TEAM_x")\n'
        "def fetch():\n    retry(connect)\ndef copy():\n    retry(fetch)\ndef load():\n    retry(copy)",
    ),
    "diamond": called(
        'class Job:\n    source = "finance_a"\nclass Daily(Job):\n    pass\nclass Ads(Job):\n    source = "TEAM_x"\n'
        "class DailyAds(Daily, Ads):\n    pass\ndef load():\n    VerticaHook(DailyAds().source)"
    ),
    "updated_sometimes": called(
        'def load(params):\n    options = {"vertica_conn_id": "TEAM_x"}\n    if params["trial"]:\n'
        '        options.update(vertica_conn_id="finance_a")\n    VerticaHook(**options)'
    ),
    "item_replaced": called('def load():\n    ids = ["finance_a"]\n    ids[0] = "TEAM_x"\n    VerticaHook(ids[0])'),
    "after_the_first_row": called(
        'def load(params):\n    for number, _ in enumerate(params["rows"]):\n        if number:\n'
        '            VerticaHook("TEAM_x")'
    ),
    "counted_from_one": called(
        'def load():\n    for number, name in enumerate(["TEAM_x"], start=1):\n        if number == 1:\n'
        "            VerticaHook(name)"
    ),
}
ONLY_WHEN_LOADED = {
    "from_config_file": called(
        "import json, pathlib\n"
        'IDS = json.loads(pathlib.Path("/home/airflow/gcs/data/finance/HELPER.json").read_text())\n'
        'def load():\n    VerticaHook(IDS["dwh"])',
        files={"data/finance/HELPER.json": '{"dwh": "TEAM_x"}'},
    ),
    "set_afterwards": task('work = SQLExecuteQueryOperator(task_id="work", sql="SELECT 1")\nwork.conn_id = "TEAM_x"'),
    "jinja_from_params": task('BashOperator(task_id="work", bash_command="true", params={"conn_id": "TEAM_x"})'),
}
SPELLINGS = READABLE | ONLY_WHEN_LOADED

DEFAULTS = {
    "operator_default": ("google_cloud_default", task('BigQueryInsertJobOperator(task_id="work", configuration={})')),
    "mapped_default": (
        "google_cloud_default",
        task('BigQueryInsertJobOperator.partial(task_id="work").expand(configuration=[{}])'),
    ),
    "hook_default": ("vertica_default", called("def load():\n    VerticaHook()")),
    "hook_wrong_keyword": ("vertica_default", called('def load():\n    VerticaHook(conn_id="finance_dwh")')),
    "http_default": ("http_default", called('def load():\n    HttpHook("GET")')),
    "notifier_default": (
        "slack_api_default",
        task('BashOperator(task_id="w", bash_command="true", on_failure_callback=SlackNotifier())'),
    ),
    "lookalike": ("financeops_x", called('def load():\n    VerticaHook("financeops_x")')),
}
UNRESOLVED = {
    "from_params": called('def load(params):\n    VerticaHook(params["name"])'),
    "from_variable": called('def load():\n    VerticaHook(Variable.get("name"))'),
    "from_parse_variable": task(
        'SQLExecuteQueryOperator(task_id="work", conn_id=Variable.get("name"), sql="SELECT 1")'
    ),
    "from_environment": called('import os\ndef load():\n    VerticaHook(os.environ["NAME"])'),
    "from_xcom": task(
        'SQLExecuteQueryOperator(task_id="work", conn_id=pick(), sql="SELECT 1")',
        "from airflow.decorators import task\npick = task(lambda: 1, task_id='p')",
    ),
    "short_prefix": called('def load(ds):\n    VerticaHook(f"fin{ds}")'),
    "all_jinja": task('SQLExecuteQueryOperator(task_id="work", conn_id="{{ ds }}", sql="SELECT 1")'),
    "jinja_computed": bash("{{ conn[ds].host }}"),
    "unknown_keywords": called("def load(params):\n    VerticaHook(**params)"),
}
HARMLESS = {
    "shared": called('def load():\n    HttpHook(http_conn_id="company_slack")'),
    "pod": task('KubernetesPodOperator(task_id="work", image="busybox")'),
    "only_words": called('def load():\n    """Once used conn_id="marketing_x"."""\n    print("marketing_x")'),
    "other_get_connection": called(
        'def get_connection(name):\n    return name\ndef load():\n    get_connection("marketing_x")'
    ),
    "jinja_comment": sql_file("{# {{ conn.marketing_x }} #}{% raw %}{{ conn.marketing_y }}{% endraw %}"),
    "jinja_loop_variable": bash("{% for conn in [{'marketing_x': 1}] %}{{ conn.marketing_x }}{% endfor %}"),
    "other_branch_of_helper": called(
        'def hook(team):\n    if team == "marketing":\n        return VerticaHook("marketing_x")\n'
        '    return VerticaHook("finance_x")\n'
        'def load():\n    hook("finance")'
    ),
    "unused_default_arg": task(
        'BashOperator(task_id="work", bash_command="true")', default_args='{"owner": "finance"}'
    ),
    "recursion": called('def load(n=3):\n    return load(n - 1) if n else VerticaHook("finance_x")'),
}


def files_of(name, case, team="finance"):
    body, top, files, changes = case
    both = dag(f"finance_{name}", body, top, **changes) | files
    return {
        path.replace("HELPER", name): text.replace("HELPER", name).replace("TEAM", team) for path, text in both.items()
    }


@pytest.fixture(scope="module")
def reports(module_repo):
    for name, case in SPELLINGS.items():
        module_repo.write(files_of(f"bad_{name}", case, "marketing"), files_of(f"own_{name}", case))
    for name, case in (UNRESOLVED | HARMLESS | {name: case for name, (_, case) in DEFAULTS.items()}).items():
        module_repo.write(files_of(name, case))
    return {"loaded": module_repo.check(), "static": module_repo.check("--static")}


def about(report, name, case):
    found = report.of(*files_of(name, case))
    return [f for f in found if f["severity"] == "error" or f["rule"] == "unresolved-connection"]


MODES = [("loaded", name) for name in SPELLINGS] + [("static", name) for name in READABLE]


@pytest.mark.parametrize(("mode", "name"), MODES)
def test_another_teams_connection_is_an_error(reports, mode, name):
    found = about(reports[mode], f"bad_{name}", SPELLINGS[name])
    assert [f["rule"] for f in found if "marketing_x" in f["message"]] == ["foreign-connection"], found


@pytest.mark.parametrize(("mode", "name"), MODES)
def test_the_teams_own_connection_passes(reports, mode, name):
    assert about(reports[mode], f"own_{name}", SPELLINGS[name]) == []
    assert f"finance_own_{name}" in reports[mode].ids


@pytest.mark.parametrize("name", DEFAULTS)
def test_a_default_connection_is_judged_too(reports, name):
    connection, case = DEFAULTS[name]
    assert [f["subject"] for f in about(reports["loaded"], name, case)] == [connection]


@pytest.mark.parametrize("mode", ["loaded", "static"])
@pytest.mark.parametrize("name", UNRESOLVED)
def test_an_id_that_cannot_be_worked_out_is_a_warning(reports, mode, name):
    assert [(f["rule"], f["severity"]) for f in about(reports[mode], name, UNRESOLVED[name])] == [
        ("unresolved-connection", "warning")
    ]


@pytest.mark.parametrize("mode", ["loaded", "static"])
@pytest.mark.parametrize("name", HARMLESS)
def test_no_false_alarm(reports, mode, name):
    assert about(reports[mode], name, HARMLESS[name]) == []


def test_a_finding_in_shared_code_lands_on_the_dag_that_reaches_it(reports):
    (finding,) = reports["loaded"].of("dags/finance_bad_shared_helper.py", rule="foreign-connection")
    assert "resources/shared/bad_shared_helper.py:3" in finding["message"]
    assert finding["owner"] == "finance"


def test_the_report_lists_each_dags_connections(reports):
    listed = {each["id"]: each for each in reports["loaded"]["dags"]}["finance_own_sql_file"]
    assert listed == {
        "id": "finance_own_sql_file",
        "path": "dags/finance_own_sql_file.py",
        "team": "finance",
        "connections": ["finance_dwh", "finance_x"],
    }


def test_the_longest_team_name_owns_a_connection(repo):
    hook = "def load(ds):\n    VerticaHook({})".format
    report = repo.write(
        dag("data_takes", CALL, hook('"data_science_dwh"')),
        dag("data_might_take", CALL, hook('f"data_{ds}"')),
        dag("data_own", CALL, hook('f"data_lake_{ds}"')),
        dag("data_science_own", CALL, hook('"data_science_dwh"')),
    ).check()
    assert {(f["path"], f["rule"]) for f in report["findings"]} == {
        ("dags/data_takes.py", "foreign-connection"),
        ("dags/data_might_take.py", "unresolved-connection"),
    }
