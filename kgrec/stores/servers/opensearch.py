"""The annotation store through OpenSearch's own client."""

from opensearchpy import OpenSearch, OpenSearchException

from kgrec.stores.servers.annotations import SearchAnnotations
from kgrec.stores.servers.server import REQUEST_SECONDS


class OpenSearchAnnotations(SearchAnnotations):
    NAME, ERRORS = "OpenSearch", (OpenSearchException,)

    def _connect(self) -> OpenSearch:
        address = self.address
        return OpenSearch(
            self._node(),
            http_auth=(address.user, address.password) if address.user else None,
            ca_certs=address.options.get("ca_certs"),
            timeout=REQUEST_SECONDS,
            max_retries=0,
        )

    def _status(self, error: Exception) -> int | None:
        status = getattr(error, "status_code", None)
        return status if isinstance(status, int) else None
