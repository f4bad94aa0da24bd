"""The attributes in which a task or a DAG keeps its callbacks."""

# dagyard: library

CALLBACKS = tuple(f"on_{event}_callback" for event in ("execute", "failure", "retry", "skipped", "success"))
