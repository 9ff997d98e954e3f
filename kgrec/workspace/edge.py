"""What an edge client downloads."""

from kgrec.workspace.base import Base, Id


class Edge(Base):
    def edge_bundle(self, user: Id) -> bytes:
        """All that `kgrec.edge.Client` needs to serve this user with no network, in under 2 MB."""
        from kgrec.jobs.bundle import make_bundle

        return make_bundle(self._context, self._live.view(), str(user))
