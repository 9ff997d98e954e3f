"""The tree of commands."""

import typer

from kgrec.cli import adapt, demo, evaluate, export, graph, ingest, jobs, manage, portraits, query, serve
from kgrec.cli.options import WorkspaceOption

app = typer.Typer(
    help="Recommendations that say why, from your documents, catalogue and usage log.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,  # plain help appears twice as fast
    pretty_exceptions_enable=False,
)


@app.callback()
def before_any_command(workspace: WorkspaceOption = None) -> None:
    pass


app.command()(demo.demo)
app.add_typer(ingest.app, name="ingest")
for command in (manage.train, query.recommend, query.similar, query.search, query.show, manage.status, manage.forget):
    app.command()(command)
app.command()(adapt.adapt)
app.command()(evaluate.evaluate)
app.command()(portraits.portraits)
app.command()(serve.serve)
app.command()(serve.token)
app.command()(manage.copy)
app.command()(jobs.worker)
app.add_typer(jobs.app, name="jobs")
for graph_command in (graph.sparql, graph.facts, graph.merges, graph.unmerge, graph.block, graph.validate, graph.learn):
    app.command()(graph_command)
app.add_typer(export.app, name="export")
