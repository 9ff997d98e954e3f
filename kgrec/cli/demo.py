"""kgrec demo"""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from kgrec.cli.options import open_workspace
from kgrec.cli.output import print_results
from kgrec.errors import WorkspaceError

SAMPLE = Path(__file__).parents[1] / "sample"
MARKER = "this-is-the-demo"
USER, GROUP, ITEM = "ann", "design-team", "ITEM"
NEXT = (
    f"recommend {USER} --topic 'corrugated board'",
    f"recommend --members {USER},bo",
    f"similar {ITEM}",
    f"show {ITEM}",
    "search 'keeping medicines cold'",
    "sparql 'SELECT DISTINCT ?name { ?company pack:hasProduct [] ; skos:prefLabel ?name }'",
    "facts",
    "status",
)


def demo(
    context: typer.Context,
    workspace: Annotated[
        Path | None, typer.Option("--workspace", "-w", metavar="FOLDER", help="[default: ./kgrec-demo]")
    ] = None,
) -> None:
    """Ingest a sample from the packaging industry, train, and recommend."""
    from kgrec_ontology.triples import PACKAGING_FILE

    # KGREC_WORKSPACE is not heeded: the sample must never mix with real data.
    folder = Path(workspace or context.find_root().params["workspace"] or "kgrec-demo")
    ws = open_workspace(folder, must_exist=False)
    if not (folder / MARKER).exists() and any(ws.status().values()):
        raise WorkspaceError(f"{folder} holds other data: give the demo a new folder with --workspace")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / MARKER).touch()

    def say(message: object) -> None:
        print(message, file=sys.stderr)

    say("The sample is model-written, its companies and people are fictional, and its log is simulated.")
    say(f"graph:     {ws.ingest_graph(PACKAGING_FILE, SAMPLE / 'vocabulary.ttl')}")
    say(f"documents: {ws.ingest_documents(SAMPLE / 'documents')}")
    say(f"users:     {ws.ingest_users(SAMPLE / 'users.csv')}")
    say(f"groups:    {ws.ingest_groups(SAMPLE / 'groups.csv')}")
    say(f"events:    {ws.ingest_events(SAMPLE / 'events.csv')}")
    say(f"{ws.train()}\n")
    results = ws.recommend(USER, 5) + ws.recommend(GROUP, 5)
    print_results(results, "table", ())
    print("\nTry next:")
    started_as = [sys.executable, "-m", "kgrec"] if sys.argv[0].endswith(".py") else [sys.argv[0]]
    program = "kgrec" if shutil.which("kgrec") == sys.argv[0] else shlex.join(started_as)
    for command in NEXT:
        print(f"  {program} -w {shlex.quote(str(folder))} {command.replace(ITEM, results[0].item)}")
