"""Documents in, items out. Each file becomes one record or one refusal."""

from kgrec_ingest.documents.finding import DocumentFile, find_documents
from kgrec_ingest.documents.reading import read_documents

__all__ = ["DocumentFile", "find_documents", "read_documents"]
