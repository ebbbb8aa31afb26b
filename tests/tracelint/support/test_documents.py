import json

from hypothesis import given, settings
from hypothesis import strategies as st

from tracelint.support.documents import load_document

TEXTS = st.text('ab"\\{]:, é', max_size=3)
VALUES = st.recursive(
    st.none() | st.integers() | TEXTS,
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner),
    max_leaves=8,
)


def nodes(node):
    yield node
    yield node["absent"]
    if isinstance(node.value, dict | list):
        for key in node.value if isinstance(node.value, dict) else range(len(node.value)):
            yield from nodes(node[key])


@settings(max_examples=60, deadline=None)
@given(VALUES, st.sampled_from([None, 0, 2, "\t"]))
def test_a_part_of_a_json_file_is_on_the_line_that_the_yaml_parser_gives(tmp_path_factory, value, indent):
    path = tmp_path_factory.mktemp("documents") / "contracts.json"
    path.write_text(f"\n{json.dumps({'tools': value}, indent=indent)}\n")
    for node in nodes(load_document(path)):
        assert node.place == f"{path}:{node.source.find(node.keys)[0]}"
