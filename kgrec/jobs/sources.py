"""The sources under which the graph store keeps statements, and whether the derived ones are up to date."""

from kgrec.stores.protocols import Kind, RecordStore

# Stated by the user. The rest of the name is an item's id, or a file's path.
COLUMNS = "item:"
FILE = "file:"

# Derived by annotation, which can make them again from the stated ones and the documents.
DERIVED = "derived:"
TEXT = DERIVED + "text:"
CONCEPTS = DERIVED + "concepts"
FUSION = DERIVED + "fusion"

ANNOTATED = "annotated"  # the STATE record that says how the last full annotation was made
TRAINING = "training"  # the STATE record that says a training has begun, so that a snapshot will follow


def mark_stale(records: RecordStore) -> None:
    """Call before changing items or the graph, so that training annotates afresh even after a crash."""
    records.delete(Kind.STATE, [ANNOTATED])
