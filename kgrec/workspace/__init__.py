"""The Python API: a thin facade over the jobs and the query layer, which it imports as they are needed."""

from kgrec.workspace.edge import Edge
from kgrec.workspace.graph import Graph
from kgrec.workspace.ingesting import Ingesting
from kgrec.workspace.lists import Lists
from kgrec.workspace.modelling import Modelling
from kgrec.workspace.people import People
from kgrec.workspace.portraits import Portraits
from kgrec.workspace.upkeep import Upkeep
from kgrec.workspace.visits import Visits


class Workspace(Ingesting, People, Modelling, Lists, Graph, Portraits, Visits, Edge, Upkeep):
    """Made by `kgrec.open`. Threads can share one, and any number of processes can open the same folder."""
