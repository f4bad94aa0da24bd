"""What the resolved names of Airflow and of the standard library mean to the checker."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from dagyard.core.connections import CONNECTION_ARGUMENT as CONNECTION_ARGUMENT
from dagyard.facts.source.sources import LIBRARY_PACKAGE


class _Names:
    """A pattern that remembers its answers: each call meets each pattern, and the same few names keep coming."""

    def __init__(self, pattern: str) -> None:
        self.fullmatch = lru_cache(maxsize=4096)(re.compile(pattern).fullmatch)


INTERVAL_NAMES = ("data_interval_start", "data_interval_end")

_SDK = r"(providers\.common\.compat\.)?sdk"
TEAM_DAG = f"{LIBRARY_PACKAGE}dags.team_dag"
WAIT_FOR = f"{LIBRARY_PACKAGE}checkpoints.wait_for"
DAG_CLASS = _Names(rf"airflow(\.models(\.dag)?|\.{_SDK}(\.definitions\.dag)?)?\.DAG")
DAG_DECORATOR = _Names(rf"airflow\.(decorators|models\.dag|{_SDK}(\.definitions\.(dag|decorators))?)\.dag")
TASK_DECORATOR = _Names(
    rf"airflow\.(decorators|{_SDK}(\.definitions\.decorators)?|.*DAG\(\))\.task(\.(?P<flavour>\w+))?"
)
GROUP_DECORATOR = _Names(rf"airflow\.(decorators|{_SDK})(\.\w+)*\.task_group")
GROUP_CLASS = _Names(r"airflow(\.\w+)+\.TaskGroup")
CURRENT_CONTEXT = _Names(r"airflow(\.\w+)+\.get_current_context")
CONNECTION_CLASS = _Names(r"airflow(\.\w+)+\.Connection")
CONNECTION_LOOKUP = _Names(
    r"airflow.*(Hook(\(\))?\.a?get_(connections?|hook)|Connection\.((async_)?get|get_connection_from_secrets))"
)
VARIABLE_READ = _Names(r"airflow(\.\w+)+\.Variable\.(get|setdefault)")
ENVIRONMENT_READ = _Names(r"os\.(getenv|environ\.get)")

CLOCK = _Names(
    r"datetime\.(datetime\.(now|utcnow|today)|date\.today)|pendulum\.(DateTime\.)?(now|today|yesterday|tomorrow)"
    r"|time\.(time|time_ns|localtime|gmtime)|arrow\.(now|utcnow)|pandas\.Timestamp\.(now|today)"
    r"|airflow(\.\w+)+\.(utcnow|days_ago)"
)
CHANCE = _Names(r"random\.\w+|secrets\.\w+|uuid\.uuid[14]|os\.urandom")
NETWORK = _Names(
    r"(requests|httpx)\.(get|post|put|patch|delete|head|request)|urllib\.request\.url(open|retrieve)"
    r"|socket\.(create_connection|gethostbyname)"
)
BULK_RESULT = re.compile(
    r"(\.(get_pandas_df|get_df|get_records|fetchall|to_dataframe|download_as_bytes)|^pandas\.read_\w+)"
    r"(\(\)\.(to_(dict|json|csv|records)|values\.tolist))?$"
)

LEAVES_NO_TRACE = _Names(
    r"airflow(\.\w+)*\.([A-Z]\w*|dag|task(\.\w+)?|task_group|chain\w*|cross_downstream|days_ago|send_\w+|literal)"
    r"|airflow.*\.(partial|expand|expand_kwargs|set_upstream|set_downstream|as_setup|as_teardown|Variable\.get)"
    r"|(datetime|json|math|re|itertools|typing|dataclasses|textwrap|os\.path|kubernetes\.client)\..*"
    r"|pendulum\.(datetime|timezone|parse|now|today).*|os\.(getenv|environ\.get|listdir)|glob\.glob|yaml\.safe_load"
    r"|logging\.getLogger(\(\)\.(debug|info|warning))?|functools\.(wraps|cache|lru_cache)"
    r"|builtins\.(abs|all|any|isinstance|open|open\(\)\.read|print|repr|round|sum|\w+Error)"
    rf"|{re.escape(LIBRARY_PACKAGE)}(?!(.*\.)?[A-Z_]+\.).*"
)
"""Calls after which another file may be loaded by the same process."""


@dataclass(frozen=True)
class ConnectionParameters:
    """How a hook or an operator is told its connections."""

    positional: tuple[str, ...] = ()
    defaults: dict[str, str | None] = field(default_factory=dict)
    """The connection used for each parameter that is left out; None when there is one but it is not known."""
    names: tuple[str, ...] = ()


def guess_connection_parameters(name: str) -> ConnectionParameters:
    """For a class that cannot be imported: hooks take their connection first, and have a default."""
    class_name = name.rpartition(".")[2]
    if not class_name.endswith("Hook") or class_name in ("BaseHook", "SubprocessHook", "PackageIndexHook"):
        return ConnectionParameters()
    if class_name in ("FSHook", "KubernetesHook"):
        return ConnectionParameters(("conn_id",))
    return ConnectionParameters(("method", "conn_id") if "Http" in class_name else ("conn_id",), {"conn_id": None})
