"""Checks on the arguments of a call."""

from collections.abc import Iterator

from tracelint.checks import Gap, Problem
from tracelint.findings import Evidence
from tracelint.payloads import as_text
from tracelint.run import Run
from tracelint.safe_text import REDACTED, is_secret_name, shorten
from tracelint.validation import UnusableSchemaError


def malformed_arguments(run: Run) -> Iterator[Problem]:
    for call in run.calls:
        if call.made.raw_text is not None:
            here = Evidence(call.step, "not one JSON object", call.made.raw_text)
            yield Problem(call, f"the arguments of {call.name} are not a JSON object", (here,))


def invalid_arguments(run: Run) -> Iterator[Problem | Gap]:
    for call in run.calls:
        schema = call.contract.schema or run.carried_schema(call)
        if why := call.made.args_unavailable:
            yield Gap(f"the arguments of {call.name} were not recorded ({why})", "record them", call.name)
        elif schema is None:
            yield Gap(f"{call.name} has no schema", "add `schema` to its contract", call.name)
        elif call.has_args:
            try:
                violations = schema.violations(call.args)
            except UnusableSchemaError as error:
                yield Gap(f"the schema of {call.name} cannot be used: {error}", "mend the schema", call.name)
                continue
            if violations:
                first = violations[0]
                where = "/".join(map(str, first.absolute_path))
                said = (
                    first.message.replace(repr(first.instance), REDACTED)
                    if is_secret_name(where)
                    else first.message
                )
                label = shorten(f"{where}: {said}" if where else said, 160)
                more = f" (and {len(violations) - 1} more)" if len(violations) > 1 else ""
                here = Evidence(call.step, "breaks the schema", as_text(first.instance) if where else "")
                yield Problem(call, f"the arguments of {call.name} break its schema: {label}{more}", (here,))
