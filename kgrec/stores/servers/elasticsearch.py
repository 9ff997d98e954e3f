"""The annotation store through Elasticsearch's own client."""

from typing import Any

from elasticsearch import ApiError, Elasticsearch, TransportError

from kgrec.stores.servers.annotations import SearchAnnotations
from kgrec.stores.servers.server import REQUEST_SECONDS


class ElasticsearchAnnotations(SearchAnnotations):
    NAME, ERRORS = "Elasticsearch", (ApiError, TransportError)

    def _connect(self) -> Elasticsearch:
        address = self.address
        options: dict[str, Any] = {"ca_certs": address.options["ca_certs"]} if "ca_certs" in address.options else {}
        credentials = (address.user, address.password) if address.user else None
        return Elasticsearch(
            self._node(), basic_auth=credentials, request_timeout=REQUEST_SECONDS, max_retries=0, **options
        )

    def _status(self, error: Exception) -> int | None:
        return error.status_code if isinstance(error, ApiError) else None
