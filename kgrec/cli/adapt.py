"""kgrec adapt."""

from kgrec.cli.options import BackgroundOption, WorkspaceOption, open_workspace


def adapt(background: BackgroundOption = False, workspace: WorkspaceOption = None) -> None:
    """Let actor-critic go on learning from new events. The other models stay as they are."""
    ws = open_workspace(workspace)
    print((ws.background if background else ws).adapt())
