"""Requests that Schemathesis makes from the OpenAPI description, well formed and not."""

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

EXAMPLES = 12
ENDLESS = "/api/recommendations/stream"  # it takes the parameters that a single list takes
SLOW = {("post", "/api/train"), ("post", "/api/evaluation")}  # asked only for models that do not exist
KNOWN = {"id": "ann", "item": "guide", "iri": "http://example.org/board"}


def test_no_request_causes_a_server_error(server):
    schema = schemathesis.openapi.from_dict(server.client().get("/openapi.json").json())
    operations = [found.ok() for found in schema.get_all_operations() if found.ok().path != ENDLESS]
    assert len(operations) > 25
    for operation in operations:

        @settings(
            max_examples=EXAMPLES,
            derandomize=True,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(st.one_of(operation.as_strategy(mode) for mode in GenerationMode), st.booleans(), st.booleans())
        def ask(case, is_admin, is_known):
            query = dict(case.query or {})
            if is_known:  # so that it gets past "not found"
                query |= {name: KNOWN[name] for name in query.keys() & KNOWN.keys()}
            if (case.method.lower(), case.path) in SLOW:
                query["model"] = "none of them"
            case.query = query
            headers = server.headers(None if is_admin else "ann")
            response = case.call(base_url=server.url, headers=headers, proxies={"no_proxy": "127.0.0.1"})
            case.validate_response(response, checks=[not_a_server_error, response_schema_conformance])

        ask()
