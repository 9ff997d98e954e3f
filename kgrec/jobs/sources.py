"""The sources under which the graph store keeps statements, and whether the derived ones are up to date."""

from kgrec.stores.protocols import Kind, RecordStore

# Stated by the user. The rest of the name is an item's id, or a file's path.
COLUMNS = "item:"
FILE = "file:"
CURATION = "curation"  # merges undone and links blocked

# Derived by annotation, which can make them again from the stated ones and the documents.
DERIVED = "derived:"
TEXT = DERIVED + "text:"
CONCEPTS = DERIVED + "concepts"
FUSION = DERIVED + "fusion"

# STATE records. The first two are digests of all that the last full run of that stage rested on.
READ = "read"
WEIGHED = "weighed"
REQUESTED = "requested"  # the models that the last training was asked for
TRAINING = "training"  # a training has begun, so that a snapshot will follow


def mark_stale(records: RecordStore) -> None:
    """Call before changing part of what annotation made, so that training makes it afresh even after a crash."""
    records.delete(Kind.STATE, [READ, WEIGHED])
