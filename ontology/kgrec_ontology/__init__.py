"""The Turtle and SHACL files, and the code that reads an ontology."""
